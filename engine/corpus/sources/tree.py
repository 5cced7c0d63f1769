"""Reads folders of audio, labelled by the folders' names or by a table of speakers."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from engine.core.grouping import group_pairs
from engine.core.names import column_key, name_key
from engine.corpus import cells
from engine.corpus.paths import common_folder, has_turns, is_audio
from engine.corpus.sources import levels
from engine.corpus.sources.columns import LABEL, MANIFEST, SPEAKER
from engine.corpus.sources.companions import MICROPHONE, Companions, choice_notes, find_companions
from engine.corpus.sources.levels import PathFields
from engine.corpus.sources.side_tables import SideTable, file_details, speaker_tables
from engine.corpus.sources.source import CorpusSource, table_from_records
from engine.formats.tables.layout import Preset, TableSchema, matching_keys, option
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.reader import MAX_ROWS
from engine.formats.tables.table import Row, TableError, quoted_list
from engine.formats.tables.view import TableView

_EXPECTED = (
    "a manifest with path, speaker and label columns, audio in folders as LABEL/SPEAKER/FILE, or "
    "a folder for each speaker beside a table with speaker and label columns that names them"
)

_LABEL_FOLDER = "label_folder"
"""The column that holds the name of the folder above each speaker's."""
_MICROPHONE_RANK = "mic_number"
"""The column that numbers the files of one utterance from 1, where there are several."""


class NoTreeError(TableError):
    """A folder has no audio whose speaker can be identified."""


@dataclass
class _Tree(CorpusSource):
    speakers: SideTable | None = None

    def rows(self, view: TableView) -> Iterator[Row]:
        """Unlabelled speakers are reported as one problem, and not once for each file."""
        labels, bad_sexes = defaultdict(set), set()
        for row in view.rows():
            labels[row.cells["speaker"]].add(row.cells["label"])
            try:
                cells.sex(row.cells.get("sex", ""))
            except ValueError:
                bad_sexes.add(row.cells.pop("sex"))
            if row.cells["label"] or not self.speakers:
                yield row
        unlabelled = [name for name, given in labels.items() if "" in given]
        if self.speakers and unlabelled:
            self.problems.append(
                f"{self.speakers.path.name} gives no label for {quoted_list(unlabelled)}; add "
                "theirs, or choose the labels to use with --rows label=VALUE"
            )
        if shared := sorted(name for name, given in labels.items() if len(given - {""}) > 1):
            self.notes.append(
                f"speaker folders of the same name under several labels, such as {shared[0]!r}, "
                "count as one person; if they are different people, give the folders different "
                "names"
            )
        if bad_sexes:
            self.notes.append(
                f"the sexes {quoted_list(sorted(bad_sexes))} are not understood, and count as "
                "unknown; write female, male or other"
            )
        headings = view.layout.headings
        others = matching_keys(LABEL.usual, headings.index)
        if others and view.layout.columns["label"] == _LABEL_FOLDER:
            self.notes.append(
                "the labels are the folders; to use the table's instead, give "
                + option("column", "label", headings.shown[others[0]])
            )


def read_tree(
    root: Path, files: Sequence[Path], tables: Sequence[Path], mapping: ColumnMapping
) -> CorpusSource:
    """`files` are all that lie in `root`, and `tables` those that may describe the audio."""
    audio, notes = _audio_files(files)
    top = common_folder(audio)
    speakers, fields = _speakers_and_fields(root, audio, tables, mapping)
    unplaced = [repr(file.relative_to(top).as_posix()) for file in audio if file not in fields]
    more = f" and {len(unplaced) - 3:,} more" if len(unplaced) > 3 else ""
    fault = f"no folder names the speaker of {', '.join(unplaced[:3])}{more}: give {_EXPECTED}"
    if not fields:
        raise NoTreeError(fault)
    details = _file_details(tables, speakers, list(fields), notes)
    companions = find_companions({file: fields[file].folder for file in fields}, files)
    problems = [fault] if unplaced else []
    for column in ("transcript", "alignment"):
        if column not in mapping.columns:
            notes += choice_notes(companions.values(), column)
    if "alignment" not in mapping.columns:
        problems += _stray_annotations(root, fields, companions, files)
    records = list(_records(top, fields, speakers, details, companions))
    notes += speakers.notes if speakers else ()
    name, heading = (speakers.path.name, speakers.heading) if speakers else (root.name, "speaker")
    offered = {column_key(companion.heading) for companion in chain(*companions.values())}
    return _Tree(
        table_from_records(name, lambda: records, notes),
        top,
        _schema(records, heading, has_details=bool(details)),
        named_by="path",
        problems=problems,
        hidden={_LABEL_FOLDER, *offered},
        has_table=bool(speakers or details),
        speakers=speakers,
    )


def _records(
    top: Path,
    fields: Mapping[Path, PathFields],
    speakers: SideTable | None,
    details: Mapping[Path, Mapping[str, str]],
    companions: Companions,
) -> Iterator[dict[str, str]]:
    """A row for each file. Cells from tables take priority over those from the path."""
    microphones = _microphone_ranks(list(fields))
    for file, parsed in fields.items():
        record = {"path": _relative(file, top)}
        named = {speakers.heading if speakers else "speaker": parsed.speaker}
        listed = (speakers and speakers.row_of(parsed.speaker)) or {}
        inferred = {_LABEL_FOLDER: parsed.label, "split": parsed.split, "sex": parsed.sex}
        inferred[_MICROPHONE_RANK] = microphones.get(file, "")
        for other in reversed(companions.get(file, [])):
            inferred[other.column] = inferred[other.heading] = _relative(other.file, top)
        for given in (details.get(file, {}), named, listed, inferred):
            record |= {h: cell for h, cell in given.items() if h and cell and h not in record}
        yield record


def _stray_annotations(
    root: Path, audio: Iterable[Path], companions: Companions, files: Sequence[Path]
) -> Iterator[str]:
    """Report misnamed annotations, without which the interviewer's speech would be kept."""
    matched = {companion.file for companion in chain(*companions.values())}
    strays = [f for f in files if has_turns(f.name) and f not in matched]
    unannotated = [f for f in audio if all(c.column != "alignment" for c in companions.get(f, []))]
    if strays and unannotated:
        yield (
            f"no audio has the name of {quoted_list((_relative(f, root) for f in strays), 3)}, and "
            f"{_relative(unannotated[0], root)!r} has no annotation; give each annotation its "
            "audio's name and put it in the same folder, or use none with --column alignment="
        )


def _audio_files(files: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """The audio files, and notes. Converted copies such as TIMIT's SA1.WAV.wav are left out."""
    candidates = dict.fromkeys(file for file in files if is_audio(file.name))
    if not candidates:
        raise NoTreeError(f"no corpus was found: give {_EXPECTED}")
    if len(candidates) > MAX_ROWS:
        raise TableError(f"the folder holds more than the limit of {MAX_ROWS:,} recordings")
    audio = [file for file in candidates if file.with_suffix("") not in candidates]
    if len(audio) == len(candidates):
        return audio, []
    copy = next(file for file in candidates if file.with_suffix("") in candidates)
    count = len(candidates) - len(audio)
    return audio, [f"converted copies ({count:,}, such as {copy.name!r}) are left out"]


def _speakers_and_fields(
    root: Path, audio: Sequence[Path], tables: Sequence[Path], mapping: ColumnMapping
) -> tuple[SideTable | None, dict[Path, PathFields]]:
    """Of several tables of speakers, one that has labels is preferred, and a README comes last."""
    fitting = [
        (table, depth)
        for path in tables
        for table in speaker_tables(path, mapping.columns.get("speaker"))
        if (depth := levels.speaker_depth(audio, table, root)) is not None
    ]
    if not fitting:
        return None, levels.fields_from_folders(audio)
    wanted = [column_key(mapping.columns.get("label", "label")), *LABEL.usual]

    def preference(table: SideTable) -> tuple[bool, bool]:
        keys = {column_key(heading) for row in table.rows.values() for heading in row}
        return not matching_keys(wanted, keys), table.path.stem.lower() == "readme"

    table, depth = min(fitting, key=lambda fit: preference(fit[0]))
    return table, levels.fields_from_table(audio, table, depth)


def _file_details(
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


def _microphone_ranks(audio: Sequence[Path]) -> dict[Path, str]:
    """Numbers the files, such as VCTK's _mic1 and _mic2, that record one utterance."""
    marked = (file for file in audio if MICROPHONE.search(file.stem))
    takes = group_pairs(((file.parent, MICROPHONE.sub("", file.stem)), file) for file in marked)
    if all(len(files) == 1 for files in takes.values()):
        return {}
    return {file: str(n) for files in takes.values() for n, file in enumerate(files, start=1)}


def _relative(file: Path, top: Path) -> str:
    relative = Path(os.path.relpath(file, top))
    if any("\ud800" <= letter <= "\udfff" for letter in str(relative)):
        raise TableError(f"the name {os.fsencode(relative)!r} is not UTF-8; rename it")
    return relative.as_posix()


def _schema(
    records: Sequence[Mapping[str, str]], speaker: str, *, has_details: bool
) -> TableSchema:
    """`speaker` is the heading of the speakers. With `has_details`, a table lists the files."""
    keys = {column_key(heading): heading for heading in {h for row in records for h in row}}
    columns = {"speaker": [column_key(speaker)]}
    if has_details:
        usual = matching_keys(SPEAKER.usual, keys)
        columns["speaker"][:0] = [key for key in usual if all(keys[key] in r for r in records)]
    else:  # A table of speakers says nothing of where their files start and end.
        columns |= {column: [] for column in ("start", "end", "duration", "channel")}
    label = LABEL
    if _LABEL_FOLDER in keys:
        pairs = ((row.get(keys.get("label", "")), row.get(_LABEL_FOLDER, "")) for row in records)
        if any(listed and name_key(listed) != name_key(folder) for listed, folder in pairs):
            label = replace(LABEL, rivals=(_LABEL_FOLDER,))
        else:
            columns["label"] = [_LABEL_FOLDER]
    preset = Preset("folders", (), columns, rows={_MICROPHONE_RANK: ["1", ""]})
    return TableSchema([label if c is LABEL else c for c in MANIFEST.columns], [preset])
