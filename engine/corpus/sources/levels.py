"""Infers which levels of a folder tree name the split, the label and the speaker."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.core.grouping import group_pairs
from engine.corpus import cells
from engine.corpus.paths import common_folder
from engine.corpus.sources.side_tables import SideTable

_AUDIO_FOLDER = re.compile(r"wav(s|e|\d.*)?|audios?|flac|mp3|sph|recordings|clips", re.IGNORECASE)
_TIMIT = re.compile(r"dr[1-8]/([fm])[a-z]{3}\d", re.IGNORECASE)
_FILE_NAME = -1


@dataclass(frozen=True)
class PathFields:
    """The fields that an audio file's path gives. A level that the tree lacks is blank."""

    speaker: str
    folder: Path | None
    """The speaker's folder, or None if the file itself is named after the speaker."""
    label: str = ""
    split: str = ""

    @property
    def sex(self) -> str:
        """TIMIT's speakers, such as DR1/FCJF0, begin with their sex."""
        match = _TIMIT.fullmatch(f"{self.label}/{self.speaker}")
        return match[1] if match else ""


def fields_from_folders(audio: Sequence[Path]) -> dict[Path, PathFields]:
    """Read paths as LABEL/SPEAKER or SPLIT/LABEL/SPEAKER. Shallower files are left out."""
    split, label = _first_levels(audio)
    depth = label + 1
    if all(map(_AUDIO_FOLDER.fullmatch, _names_at(audio, depth))):
        depth += 1
    return dict(_parse_paths(audio, split, label, depth))


def speaker_depth(audio: Sequence[Path], table: SideTable, root: Path) -> int | None:
    """The level with the most names that the table lists, if it lists over half of them.

    If no level of folders qualifies, the names of the files are tried.
    """
    deepest = max(len(file.parts) for file in audio) - 1
    for depths in (range(len(root.parts), deepest), [_FILE_NAME]):
        counts = {}
        for depth in depths:
            names = _names_at(audio, depth)
            if 2 * (count := sum(table.row_of(name) is not None for name in names)) > len(names):
                counts[depth] = count
        if counts:
            return max(counts, key=counts.__getitem__)
    return None


def fields_from_table(
    audio: Sequence[Path], table: SideTable, depth: int
) -> dict[Path, PathFields]:
    """Read paths whose speakers are at `depth`. A level above that may hold the labels."""
    split, label = _first_levels(audio)
    above = depth if depth != _FILE_NAME else min(len(file.parts) for file in audio) - 1
    has_labels = label < above and not all(map(_AUDIO_FOLDER.fullmatch, _names_at(audio, label)))
    fields = dict(_parse_paths(audio, split, label if has_labels else None, depth))
    # L2-ARCTIC keeps one more recording of each speaker in a common folder, under their name.
    by_row = group_pairs((id(table.row_of(f.speaker)), f) for f in set(fields.values()))
    for file in audio:
        is_listed = file in fields and table.row_of(fields[file].speaker)
        if not is_listed and not file.stem.isdigit() and (row := table.row_of(file.stem)):
            if len(speaker_fields := by_row.get(id(row), [])) == 1:
                fields[file] = speaker_fields[0]
            else:
                fields[file] = PathFields(row[table.heading], None)
    return fields


def _first_levels(audio: Sequence[Path]) -> tuple[int | None, int]:
    """The depth of the split folders, if every top folder is one, and of the next level."""
    depth = len(common_folder(audio).parts)
    if all(cells.names_a_split(file.parts[depth]) for file in audio):
        return depth, depth + 1
    return None, depth


def _names_at(audio: Iterable[Path], depth: int) -> set[str]:
    if depth == _FILE_NAME:
        return {file.stem for file in audio}
    return {file.parts[depth] for file in audio if len(file.parts) > depth + 1}


def _parse_paths(
    audio: Sequence[Path], split: int | None, label: int | None, speaker: int
) -> Iterator[tuple[Path, PathFields]]:
    """Read each field at its depth. Files that are too shallow to have a speaker are left out."""
    for file in audio:
        if len(file.parts) > speaker + 1:
            above = ["" if depth is None else file.parts[depth].strip() for depth in (label, split)]
            folder = None if speaker == _FILE_NAME else Path(*file.parts[: speaker + 1])
            yield file, PathFields(folder.name.strip() if folder else file.stem, folder, *above)
