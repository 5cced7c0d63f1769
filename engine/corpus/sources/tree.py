"""A corpus that is folders of audio, labelled by the folders or by a table of its speakers."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from engine.core.names import column_key
from engine.corpus.paths import is_audio
from engine.corpus.sources import levels
from engine.corpus.sources.companions import (
    MICROPHONE,
    Companion,
    choice_notes,
    find_companions,
    stray_annotations,
)
from engine.corpus.sources.headings import LABEL
from engine.corpus.sources.levels import Place
from engine.corpus.sources.side_tables import SideTable, file_details, speaker_tables
from engine.corpus.sources.source import CorpusSource, table_of
from engine.corpus.sources.tree_rows import LABEL_FOLDER, MICROPHONE_RANK, tree_kind, tree_rows
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.reader import MAX_ROWS
from engine.formats.tables.schema import matching_keys
from engine.formats.tables.table import TableError, quoted_list

_EXPECTED = (
    "a manifest with path, speaker and label columns, audio in folders as LABEL/SPEAKER/FILE, or "
    "a folder for each speaker beside a table with speaker and label columns that names them"
)


class NoTreeError(TableError):
    """No audio in a folder has a speaker."""


def read_tree(
    root: Path, files: Sequence[Path], tables: Sequence[Path], mapping: ColumnMapping
) -> CorpusSource:
    """`files` are all that lie in `root`, and `tables` those that may describe the audio."""
    audio, notes = _audio(files)
    top = levels.top_of(audio)
    speakers, places = _places(root, audio, tables, mapping)
    loose = [repr(file.relative_to(top).as_posix()) for file in audio if file not in places]
    more = f" and {len(loose) - 3:,} more" if len(loose) > 3 else ""
    fault = f"no folder names the speaker of {', '.join(loose[:3])}{more}: give {_EXPECTED}"
    if not places:
        raise NoTreeError(fault)
    details = _details(tables, speakers, list(places), notes)
    companions = find_companions({file: place.folder for file, place in places.items()}, files)
    problems = [fault] if loose else []
    for column in ("transcript", "alignment"):
        if column not in mapping.columns:
            notes += choice_notes(companions.values(), column)
    if "alignment" not in mapping.columns:
        problems += _strays(root, places, companions, files)
    records = list(_records(top, places, speakers, details, companions))
    notes += speakers.notes if speakers else ()
    table = table_of(speakers.path.name if speakers else root.name, lambda: records, notes)
    offered = {column_key(each.heading) for own in companions.values() for each in own}
    return CorpusSource(
        table,
        top,
        tree_kind(records, speakers.heading if speakers else "speaker", has_details=bool(details)),
        named_by="path",
        rows=partial(tree_rows, speakers=speakers),
        problems=tuple(problems),
        hidden=frozenset({LABEL_FOLDER, *offered}),
        has_table=bool(speakers or details),
    )


def _records(
    top: Path,
    places: Mapping[Path, Place],
    speakers: SideTable | None,
    details: Mapping[Path, Mapping[str, str]],
    companions: Mapping[Path, Sequence[Companion]],
) -> Iterator[dict[str, str]]:
    """A row for each file. What the tables say comes before what the folders say."""
    microphones = _microphones(list(places))
    for file, place in places.items():
        record = {"path": _text(file, top)}
        named = {speakers.heading if speakers else "speaker": place.speaker}
        listed = (speakers and speakers.row_of(place.speaker)) or {}
        found = {LABEL_FOLDER: place.label, "split": place.split, "sex": place.sex}
        found[MICROPHONE_RANK] = microphones.get(file, "")
        for companion in reversed(companions.get(file, [])):
            found[companion.column] = found[companion.heading] = _text(companion.file, top)
        for cells in (details.get(file, {}), named, listed, found):
            record |= {h: cell for h, cell in cells.items() if h and cell and h not in record}
        yield record


def _strays(
    root: Path,
    audio: Iterable[Path],
    companions: Mapping[Path, Sequence[Companion]],
    files: Sequence[Path],
) -> list[str]:
    """An annotation under another name than its audio would leave the interviewer in."""
    strays = stray_annotations(companions, files)
    bare = [f for f in audio if all(c.column != "alignment" for c in companions.get(f, []))]
    if not strays or not bare:
        return []
    return [
        f"no audio has the name of {quoted_list((_text(file, root) for file in strays), 3)}, and "
        f"{_text(bare[0], root)!r} has no annotation; give each annotation its audio's name and "
        "put it in the same folder, or use none with --column alignment="
    ]


def _audio(files: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """Some copies of TIMIT have SA1.WAV.wav, which is SA1.WAV converted."""
    found = dict.fromkeys(file for file in files if is_audio(file.name))
    if not found:
        raise NoTreeError(f"no corpus was found: give {_EXPECTED}")
    if len(found) > MAX_ROWS:
        raise TableError(f"the folder holds more than the limit of {MAX_ROWS:,} recordings")
    audio = [file for file in found if file.with_suffix("") not in found]
    if len(audio) == len(found):
        return audio, []
    copy = next(file for file in found if file.with_suffix("") in found)
    count = len(found) - len(audio)
    return audio, [f"converted copies ({count:,}, such as {copy.name!r}) are left out"]


def _places(
    root: Path, audio: Sequence[Path], tables: Sequence[Path], mapping: ColumnMapping
) -> tuple[SideTable | None, dict[Path, Place]]:
    """Of several tables of speakers, one that has labels is preferred, and a README comes last."""
    fitting = [
        (table, depth)
        for path in tables
        for table in speaker_tables(path, mapping.columns.get("speaker"))
        if (depth := levels.speaker_depth(audio, table, root)) is not None
    ]
    if not fitting:
        return None, levels.plain_places(audio)
    wanted = [column_key(mapping.columns.get("label", "label")), *LABEL.usual]

    def preference(table: SideTable) -> tuple[bool, bool]:
        keys = {column_key(heading) for row in table.rows.values() for heading in row}
        return not matching_keys(wanted, keys), table.path.stem.lower() == "readme"

    table, depth = min(fitting, key=lambda fit: preference(fit[0]))
    return table, levels.listed_places(audio, table, depth)


def _details(
    tables: Sequence[Path], speakers: SideTable | None, audio: Sequence[Path], notes: list[str]
) -> dict[Path, Mapping[str, str]]:
    details: dict[Path, Mapping[str, str]] = {}
    unused = []
    for path in tables:
        if path.suffix.lower() in (".txt", ".md") or (speakers and path == speakers.path):
            continue
        if listed := file_details(path, audio):
            details |= {file: {**row, **details.get(file, {})} for file, row in listed.items()}
        else:
            unused.append(
                f"{path.name!r} has no 'path' column, so it is not a manifest, and it is not used "
                "as a table of the speakers"
            )
    notes += unused[:3]
    return details


def _microphones(audio: Sequence[Path]) -> dict[Path, str]:
    """Numbers the files, such as VCTK's _mic1 and _mic2, that record one utterance."""
    takes = defaultdict(list)
    for file in audio:
        if MICROPHONE.search(file.stem):
            takes[file.parent, MICROPHONE.sub("", file.stem)].append(file)
    if all(len(files) == 1 for files in takes.values()):
        return {}
    return {file: str(n) for files in takes.values() for n, file in enumerate(files, start=1)}


def _text(file: Path, top: Path) -> str:
    place = Path(os.path.relpath(file, top))
    if any("\ud800" <= letter <= "\udfff" for letter in str(place)):
        raise TableError(f"the name {os.fsencode(place)!r} is not UTF-8; rename it")
    return place.as_posix()
