"""The transcripts and annotations that share their names with audio files."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from engine.core.names import name_key
from engine.corpus.paths import ANNOTATIONS, OF_TURNS, TRANSCRIPTS
from engine.corpus.sources.source import read_corpus_text
from engine.formats.tables.delimited import first_bytes
from engine.formats.tables.layout import option
from engine.formats.tables.table import naming_errors
from engine.formats.text import DecodedText

MICROPHONE = re.compile(r"[_-]mic\d$", re.IGNORECASE)

_USUAL_FOLDERS = re.compile(
    r"(trans(cript(ion)?)?|te?xt|lab|textgrid|align(ment)?|eaf|elan|rttm|phn)s?", re.IGNORECASE
)
_TIMED_LABELS = re.compile(rb"\s*(#\s|(\d+(\.\d+)?[ \t]+){2}\S+.*\s+\d+(\.\d+)?[ \t]+\d)")
_TIMIT_SPAN = re.compile(r"^0 \d{4,} ")  # TIMIT's transcripts begin with a range of samples.


@dataclass(frozen=True)
class Companion:
    file: Path
    column: str
    """The manifest's column for it: transcript or alignment."""
    folder: str
    """The name of the folder of such files that it is in, or blank if it is beside its audio."""

    @property
    def heading(self) -> str:
        """What the user calls it, to choose it over another: `eaf` or `annotation.textgrid`."""
        return f"{self.folder}{self.file.suffix.lower()}".lstrip(".")

    @property
    def is_in_a_usual_place(self) -> bool:
        return not self.folder or bool(_USUAL_FOLDERS.fullmatch(self.folder))

    @property
    def rank(self) -> tuple[bool, bool, int, str]:
        order = (*ANNOTATIONS, *TRANSCRIPTS).index(self.file.suffix.lower())
        return bool(self.folder), not self.is_in_a_usual_place, order, self.folder


def read_transcript(path: Path) -> DecodedText:
    text, notes = read_corpus_text(path)
    return DecodedText(_TIMIT_SPAN.sub("", " ".join(text.split())), notes)


def find_companions(
    speakers: Mapping[Path, Path | None], files: Sequence[Path]
) -> dict[Path, list[Companion]]:
    """The companions among `files` of each audio file in `speakers`, best first.

    `speakers` gives each audio file its speaker's folder. A companion lies beside its audio, or in
    a folder with no audio that stands in for one of the audio's: `txt/p225` for `wav48/p225`.
    """
    audio_in = _by_folder(speakers)
    speaker_folders = {folder for folder in speakers.values() if folder}
    above_speakers = {folder.parent for folder in speaker_folders}
    mirrored = defaultdict(list)
    for folder in audio_in:
        for view in _views(folder):
            mirrored[view].append(folder)

    @cache
    def audio_by_stem(above: Path, below: tuple[str, ...]) -> dict[str, list[Path]]:
        by_stem = defaultdict(list)
        for folder in mirrored.get((above, below), ()):
            for audio in audio_in[folder]:
                for stem in _stems(audio):
                    by_stem[stem].append(audio)
        return by_stem

    found = defaultdict(list)
    texts = (file for file in files if file.suffix.lower() in (*TRANSCRIPTS, *ANNOTATIONS))
    for folder, held in _by_folder(texts).items():
        nearest = next(above for above in _up(folder) if (above, ()) in mirrored)
        side, *below = folder.parts[len(nearest.parts) :] or ("",)
        is_plain = _USUAL_FOLDERS.fullmatch(side) or nearest.joinpath(*below[:1]) in speaker_folders
        if side and nearest in above_speakers and not is_plain:
            continue  # It could be a speaker whose audio is not there.
        by_stem = audio_by_stem(nearest, tuple(map(name_key, below)))
        for file in held:
            for audio in _owners(by_stem.get(name_key(file.stem), []), file, side):
                found[audio].append(Companion(file, _column(file), side))
    return {audio: sorted(own, key=lambda c: c.rank) for audio, own in found.items()}


def choice_notes(companions: Collection[Sequence[Companion]], column: str) -> list[str]:
    """Says which files fill `column`, if others could have, or if their folder's name is new."""
    ranked = [[each for each in own if each.column == column] for own in companions]
    for first, *others in filter(None, ranked):
        # A .PHN file brings its .WRD with it.
        if rivals := [other for other in others if other.file.suffix.lower() != ".wrd"]:
            return [
                f"the {column}s are the {first.heading} files where there are also "
                f"{rivals[0].heading} files; to use those instead, give "
                + option("column", column, rivals[0].heading)
            ]
        if not first.is_in_a_usual_place:
            return [
                f"the {column}s are the files in {first.folder!r}; to use none, give "
                f"--column {column}="
            ]
    return []


def stray_annotations(
    companions: Mapping[Path, Sequence[Companion]], files: Sequence[Path]
) -> list[Path]:
    """The files that say who speaks when and belong to no audio."""
    owned = {each.file for own in companions.values() for each in own}
    return [file for file in files if file.suffix.lower() in OF_TURNS and file not in owned]


def _by_folder(files: Iterable[Path]) -> dict[Path, list[Path]]:
    by_folder = defaultdict(list)
    for file in files:
        by_folder[file.parent].append(file)
    return by_folder


def _up(folder: Path) -> tuple[Path, ...]:
    return folder, *folder.parents


def _views(folder: Path) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Each folder from `folder` up, with the ways that a folder in it may repeat the path down.

    That is in whole, less its first folder, or not at all.
    """
    for above in _up(folder):
        below = tuple(map(name_key, folder.parts[len(above.parts) :]))
        yield from ((above, rest) for rest in {below, below[1:], ()})


def _stems(audio: Path) -> set[str]:
    return {name_key(audio.stem), name_key(MICROPHONE.sub("", audio.stem))}


def _owners(alike: Collection[Path], file: Path, side: str) -> Collection[Path]:
    """A name that audio has in several folders belongs to none, unless the file is beside one."""
    if not side and (beside := [audio for audio in alike if audio.parent == file.parent]):
        return beside
    return alike if len({audio.parent for audio in alike}) == 1 else ()


def _column(file: Path) -> str:
    """A .lab file holds words for the Montreal aligner, but times and phones for HTK."""
    if file.suffix.lower() == ".lab":
        with naming_errors(file.name):
            if _TIMED_LABELS.match(first_bytes(file, 500)):
                return "alignment"
    return "transcript" if file.suffix.lower() in TRANSCRIPTS else "alignment"
