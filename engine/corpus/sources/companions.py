"""The transcripts and annotations that share their names with audio files."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.corpus.paths import ANNOTATIONS, TRANSCRIPTS
from engine.corpus.sources.source import read_text
from engine.corpus.table_text import first_bytes
from engine.corpus.tables import named
from engine.names import name_key
from engine.text import Decoded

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
    def rank(self) -> tuple[int, int, str]:
        place = 0 if not self.folder else 1 if _USUAL_FOLDERS.fullmatch(self.folder) else 2
        return place, (*ANNOTATIONS, *TRANSCRIPTS).index(self.file.suffix.lower()), self.folder


def read_transcript(path: Path) -> Decoded:
    text, notes = read_text(path)
    return Decoded(_TIMIT_SPAN.sub("", " ".join(text.split())), notes)


def find_companions(
    speakers: Mapping[Path, Path | None], files: Sequence[Path]
) -> dict[Path, list[Companion]]:
    """The companions among `files` of each audio file in `speakers`, best first.

    `speakers` gives each audio file its speaker's folder. A companion lies beside its audio, or in
    a folder with no audio that stands in for one of the audio's: `txt/p225` for `wav48/p225`.
    """
    holders = {folder for parent in {file.parent for file in speakers} for folder in _up(parent)}
    above_speakers = {folder.parent for folder in speakers.values() if folder}
    under: dict[tuple[Path, tuple[str, ...], str], list[Path]] = defaultdict(list)
    for audio in speakers:
        for folder, rest in _views(audio.parent):
            for stem in _stems(audio):
                under[folder, rest, stem].append(audio)
    found = defaultdict(list)
    for file in files:
        if file.suffix.lower() not in (*TRANSCRIPTS, *ANNOTATIONS):
            continue
        nearest = next((folder for folder in _up(file.parent) if folder in holders), None)
        if nearest is None:
            continue
        side, *rest = file.parent.parts[len(nearest.parts) :] or [""]
        if side and nearest in above_speakers and not _USUAL_FOLDERS.fullmatch(side):
            continue  # It could be a speaker whose audio is not there.
        alike = under.get((nearest, tuple(map(name_key, rest)), name_key(file.stem)), [])
        for audio in _owners(alike, file, side):
            found[audio].append(Companion(file, _column(file), side))
    return {audio: sorted(own, key=lambda c: c.rank) for audio, own in found.items()}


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
        with named(file.name):
            if _TIMED_LABELS.match(first_bytes(file, 500)):
                return "alignment"
    return "transcript" if file.suffix.lower() in TRANSCRIPTS else "alignment"
