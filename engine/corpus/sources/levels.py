"""Which folders on the way to an audio file name its split, its label and its speaker."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.corpus import cells
from engine.corpus.sources.side_tables import SideTable

_AUDIO_FOLDER = re.compile(r"wav(s|e|\d.*)?|audios?|flac|mp3|sph|recordings|clips", re.IGNORECASE)
_TIMIT = re.compile(r"dr[1-8]/([fm])[a-z]{3}\d", re.IGNORECASE)
_FILE = -1


@dataclass(frozen=True)
class Place:
    """What an audio file's path says of it. A level that the tree lacks is blank."""

    speaker: str
    folder: Path | None
    """The speaker's, unless it is the file that is named after them."""
    label: str = ""
    split: str = ""

    @property
    def sex(self) -> str:
        """TIMIT's speakers, such as DR1/FCJF0, begin with their sex."""
        match = _TIMIT.fullmatch(f"{self.label}/{self.speaker}")
        return match[1] if match else ""


def top_of(audio: Sequence[Path]) -> Path:
    """The folder where the tree starts, under any that merely wrap it."""
    return Path(os.path.commonpath({file.parent for file in audio}))


def plain_places(audio: Sequence[Path]) -> dict[Path, Place]:
    """By LABEL/SPEAKER or SPLIT/LABEL/SPEAKER. A file that is not so deep has no place."""
    split, label = _first_levels(audio)
    depth = label + 1
    if all(map(_AUDIO_FOLDER.fullmatch, _names_at(audio, depth))):
        depth += 1
    return {
        file: _place(file, split, label, depth) for file in audio if len(file.parts) > depth + 1
    }


def speaker_depth(audio: Sequence[Path], table: SideTable, root: Path) -> int | None:
    """The level of which the table lists the most names, if that is over half of them.

    Failing every level of folders, the names of the files are tried.
    """
    deepest = max(len(file.parts) for file in audio) - 1
    for depths in (range(len(root.parts), deepest), [_FILE]):
        counts = {}
        for depth in depths:
            names = _names_at(audio, depth)
            if 2 * (count := sum(table.row_of(name) is not None for name in names)) > len(names):
                counts[depth] = count
        if counts:
            return max(counts, key=counts.__getitem__)
    return None


def listed_places(audio: Sequence[Path], table: SideTable, depth: int) -> dict[Path, Place]:
    """With the speakers at `depth`. There are label folders only if there is room for them."""
    split, label = _first_levels(audio)
    above = depth if depth != _FILE else min(len(file.parts) for file in audio) - 1
    has_labels = label < above and not all(map(_AUDIO_FOLDER.fullmatch, _names_at(audio, label)))
    places = {
        file: _place(file, split, label if has_labels else None, depth)
        for file in audio
        if len(file.parts) > depth + 1
    }
    # L2-ARCTIC keeps one more recording of each speaker in a common folder, under their name.
    by_row = defaultdict(list)
    for place in set(places.values()):
        by_row[id(table.row_of(place.speaker))].append(place)
    for file in audio:
        is_listed = file in places and table.row_of(places[file].speaker)
        if not is_listed and not file.stem.isdigit() and (row := table.row_of(file.stem)):
            if len(own := by_row[id(row)]) == 1:
                places[file] = own[0]
            else:
                places[file] = Place(row[table.heading], None)
    return places


def _first_levels(audio: Sequence[Path]) -> tuple[int | None, int]:
    """The depths of the splits, if every top folder is named like one, and of the level under."""
    depth = len(top_of(audio).parts)
    if all(cells.names_a_split(file.parts[depth]) for file in audio):
        return depth, depth + 1
    return None, depth


def _names_at(audio: Iterable[Path], depth: int) -> set[str]:
    if depth == _FILE:
        return {file.stem for file in audio}
    return {file.parts[depth] for file in audio if len(file.parts) > depth + 1}


def _place(file: Path, split: int | None, label: int | None, speaker: int) -> Place:
    def name(depth: int | None) -> str:
        return "" if depth is None else file.parts[depth].strip()

    if speaker == _FILE:
        return Place(file.stem, None, name(label), name(split))
    return Place(name(speaker), Path(*file.parts[: speaker + 1]), name(label), name(split))
