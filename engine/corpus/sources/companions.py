"""Finds companions: the transcripts and annotations that share a name with an audio file."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeAlias

from engine.core.grouping import group_pairs
from engine.core.names import name_key
from engine.corpus.manifest_options import ManifestOptions
from engine.corpus.paths import (
    ANNOTATIONS,
    TRANSCRIPTS,
    TURN_ANNOTATIONS,
    FileLocator,
    has_turns,
    is_audio,
)
from engine.corpus.sources.source import CorpusSource, read_corpus_text
from engine.formats.tables.delimited import first_bytes
from engine.formats.tables.layout import option
from engine.formats.tables.mapping import NONE
from engine.formats.tables.table import Row, Table, naming_errors
from engine.formats.text import DecodedText

MICROPHONE = re.compile(r"[_-]mic\d$", re.IGNORECASE)

_USUAL_FOLDERS = re.compile(
    r"(trans(cript(ion)?)?|te?xt|lab|textgrid|align(ment)?|eaf|elan|rttm|phn)s?", re.IGNORECASE
)
_TIMED_LABELS = re.compile(rb"\s*(#\s|(\d+(\.\d+)?[ \t]+){2}\S+.*\s+\d+(\.\d+)?[ \t]+\d)")
_TIMIT_SPAN = re.compile(r"^0 \d{4,} ")  # TIMIT's transcripts begin with a range of samples.

_SUFFIXES = (".textgrid", *TURN_ANNOTATIONS)


@dataclass(frozen=True)
class Companion:
    file: Path
    column: str
    """The manifest's column for it: transcript or alignment."""
    folder: str
    """The name of the folder of such files that it is in, or blank if it is beside its audio."""

    @property
    def heading(self) -> str:
        """Its name in --column, to choose it over another: `eaf` or `annotation.textgrid`."""
        return f"{self.folder}{self.file.suffix.lower()}".lstrip(".")

    @property
    def is_in_a_usual_place(self) -> bool:
        return not self.folder or bool(_USUAL_FOLDERS.fullmatch(self.folder))

    @property
    def rank(self) -> tuple[bool, bool, int, str]:
        order = (*ANNOTATIONS, *TRANSCRIPTS).index(self.file.suffix.lower())
        return bool(self.folder), not self.is_in_a_usual_place, order, self.folder


Companions: TypeAlias = Mapping[Path, Sequence[Companion]]
"""The companions of each audio file, best first."""


def read_transcript(path: Path) -> DecodedText:
    text, notes = read_corpus_text(path)
    return DecodedText(_TIMIT_SPAN.sub("", " ".join(text.split())), notes)


def find_companions(speakers: Mapping[Path, Path | None], files: Sequence[Path]) -> Companions:
    """The companions among `files` of each audio file in `speakers`, best first.

    `speakers` gives each audio file its speaker's folder. A companion lies beside its audio, or in
    a parallel folder that holds no audio: `txt/p225` for `wav48/p225`.
    """
    audio_in = group_pairs((audio.parent, audio) for audio in speakers)
    speaker_folders = {folder for folder in speakers.values() if folder}
    above_speakers = {folder.parent for folder in speaker_folders}
    mirrored = group_pairs((path, folder) for folder in audio_in for path in _mirror_paths(folder))

    @cache
    def audio_by_stem(above: Path, below: tuple[str, ...]) -> dict[str, list[Path]]:
        audio = (file for folder in mirrored.get((above, below), ()) for file in audio_in[folder])
        return group_pairs((stem, file) for file in audio for stem in _stems(file))

    companions = defaultdict(list)
    texts = (file for file in files if file.suffix.lower() in (*TRANSCRIPTS, *ANNOTATIONS))
    for folder, held in group_pairs((file.parent, file) for file in texts).items():
        nearest = next(above for above in (folder, *folder.parents) if (above, ()) in mirrored)
        side, *below = folder.parts[len(nearest.parts) :] or ("",)
        is_plain = _USUAL_FOLDERS.fullmatch(side) or nearest.joinpath(*below[:1]) in speaker_folders
        if side and nearest in above_speakers and not is_plain:
            continue  # It could be a speaker whose audio is not there.
        by_stem = audio_by_stem(nearest, tuple(map(name_key, below)))
        for file in held:
            for audio in _matching_audio(by_stem.get(name_key(file.stem), []), file, side):
                companions[audio].append(Companion(file, _column(file), side))
    return {audio: sorted(companions[audio], key=lambda c: c.rank) for audio in companions}


def choice_notes(companions: Collection[Sequence[Companion]], column: str) -> list[str]:
    """A note on which files fill `column`, if there were alternatives or the folder is unusual."""
    ranked = [[c for c in candidates if c.column == column] for candidates in companions]
    for first, *others in filter(None, ranked):
        # A .WRD file is read with its .PHN file, so it is no alternative.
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


def _mirror_paths(folder: Path) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Each ancestor of `folder`, with the paths below it that a parallel folder may have.

    A parallel folder repeats the whole path, the path without its first folder, or none of it.
    """
    for above in (folder, *folder.parents):
        below = tuple(map(name_key, folder.parts[len(above.parts) :]))
        yield from ((above, rest) for rest in {below, below[1:], ()})


def _stems(audio: Path) -> set[str]:
    return {name_key(audio.stem), name_key(MICROPHONE.sub("", audio.stem))}


def _matching_audio(alike: Collection[Path], file: Path, side: str) -> Collection[Path]:
    """The audio that a companion belongs to: that beside it, or that in the only such folder."""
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


def complete_annotations(
    table: Table, locate: FileLocator, options: ManifestOptions, source: CorpusSource
) -> None:
    if "alignment" not in table.columns and options.mapping.columns.get("alignment") != NONE:
        _use_adjacent(table.rows, locate, bool(options.tier), source)
    tier = options.tier.strip()
    annotated = [row for row in table.rows if row.cells.get("alignment")]
    if not tier and not any(has_turns(row.cells["alignment"]) for row in annotated):
        return
    for row in annotated:
        row.cells["tier"] = row.cells.get("tier") or tier
    if not annotated:
        source.problems.append(
            f"tier {tier!r} is asked for, but no recording has an annotation; put each beside its "
            "audio under the same name, or name it in an alignment column"
        )
    elif whole := len(table.rows) - len(annotated):
        example = next(row for row in table.rows if not row.cells.get("alignment")).cells["path"]
        source.notes.append(
            f"recordings with no annotation ({whole:,}, such as {example!r}) are used whole, "
            "whoever speaks in them"
        )


def _use_adjacent(
    rows: list[Row], locate: FileLocator, has_tier: bool, source: CorpusSource
) -> None:
    """Use .eaf and .rttm files beside the audio, unless the row selects a stretch or channel.

    A TextGrid may be there for other work, so it is used only if a tier is asked for.
    """

    @cache
    def annotations_in(folder: str) -> dict[str, str]:
        with suppress(ValueError, OSError):
            files = (f for f in locate(folder or ".").iterdir() if f.suffix.lower() in _SUFFIXES)
            return {name_key(file.name): folder + file.name for file in files}
        return {}

    used, unused = [], []
    for row in rows:
        folder, slash, name = row.cells["path"].replace("\\", "/").rpartition("/")
        stem = name_key(name.rpartition(".")[0] if is_audio(name) else name)
        listing = annotations_in(folder + slash)
        paths = [listing[stem + suffix] for suffix in _SUFFIXES if stem + suffix in listing]
        wants_tier = has_tier or bool(row.cells.get("tier"))
        is_whole = not any(row.cells.get(column) for column in ("start", "end", "channel"))
        if usable := [path for path in paths if wants_tier or (is_whole and has_turns(path))]:
            row.cells["alignment"] = usable[0]
            used.append(usable[0])
        elif paths:
            unused.append(paths[0])
    advice = "to use them, name them in an alignment column, or give --tier NAME"
    for paths, outcome in ((used, "used"), (unused, f"not used; {advice}")):
        if paths:
            examples = f"{len(paths):,}, such as {paths[0]!r}"
            source.notes.append(f"the annotations beside the audio ({examples}) are {outcome}")
