"""Computes an uploaded comparison's tables without one speaker's rows, or some listeners'."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from pathlib import Path, PurePosixPath

from app.comparison.uploads.stored import COLUMNS, JUDGEMENTS, RECEIVED, SCORES, is_plain_text
from app.corpora.orm import StoredRecording
from engine.comparison.reading.recordings import RecordingIndex
from engine.core.files import read_if_present
from engine.core.names import name_key
from engine.formats.tables.delimited import GZIP, delimited_rows
from engine.formats.tables.reader import read_table
from engine.formats.tables.table import Row, Table, TableError
from engine.formats.tables.workbooks import WORKBOOK, XLS
from engine.formats.tables.writing import write_csv

_HEADER_WITHIN = 50  # Lines.
_UNSEARCHABLE = ""
"""What `_search` returns for a file that it cannot unpack, which could name anyone."""


@dataclass(frozen=True)
class RemainingTables:
    tables: Mapping[str, bytes] = field(default_factory=dict)
    """The tables that change. Empty if nothing of the comparison remains."""
    erased: Mapping[str, int] = field(default_factory=dict)
    """How many "speakers" or "listeners" were removed."""
    damaged: bool = False
    """A table is missing or unreadable, so the whole comparison must be deleted."""


def names_any(recordings: Sequence[StoredRecording], folder: Path) -> bool:
    return _names_any(recordings, _readable_tables(folder).values())


def without_speaker(recordings: Sequence[StoredRecording], folder: Path) -> RemainingTables | None:
    """None unless the tables hold the speaker of these recordings, or are damaged and might."""
    speaker = name_key(recordings[0].speaker)
    find_recording = _recording_finder([recording.name for recording in recordings])
    contents, tables = _contents(folder), _readable_tables(folder)
    named = _names_any(recordings, tables.values())
    if len(tables) < len(COLUMNS):
        stems = (PurePosixPath(recording.name).stem for recording in recordings)
        # If the scores are unreadable, a recording's name is enough to suspect the tables.
        # Otherwise the judgements must name the speaker too.
        judgements = (data for name, data in contents.items() if name != SCORES)
        attributed = SCORES not in tables or _search([recordings[0].speaker], *judgements)
        suspected = attributed and _search(stems, *contents.values())
        return RemainingTables(damaged=True) if named or suspected else None
    if not named:
        return None
    owners = {row.cells["recording"]: name_key(row.cells["speaker"]) for row in tables[SCORES].rows}
    scored = _recording_finder(list(owners))

    def is_theirs(row: Row) -> bool:
        if name := scored(recording := row.cells["recording"]):
            return owners[name] == speaker
        return name_key(row.cells.get("speaker", "")) == speaker or bool(find_recording(recording))

    tables[SCORES] = _with_fixed_labels(tables[SCORES], is_theirs)
    kept = {name: _csv_without(table, is_theirs) for name, table in tables.items()}
    return RemainingTables(kept, {"speakers": 1}) if all(kept.values()) else RemainingTables()


def without_listeners(pseudonyms: Collection[str], folder: Path) -> RemainingTables | None:
    """Remove every row that holds one of the pseudonyms. None if no table holds one.

    A listener is waiting for this, so a table is parsed only if its bytes hold a pseudonym.
    """
    contents = _contents(folder) if pseudonyms else {}
    matches = {name: _search(pseudonyms, data) for name, data in contents.items()}
    listeners = set().union(*matches.values())
    if not listeners:
        return None
    if not all(contents.values()) or _UNSEARCHABLE in listeners:
        return RemainingTables(damaged=True)
    pattern = _pattern(listeners)
    try:
        kept = {
            name: _lines_without(folder / name, name, contents[name], pattern)
            for name in COLUMNS
            if matches[name]
        }
    except TableError:
        return RemainingTables(damaged=True)
    erased = {"listeners": len(listeners)}
    return RemainingTables(kept, erased) if all(kept.values()) else RemainingTables()


def _contents(folder: Path) -> dict[str, bytes]:
    """The bytes of both tables and any unconfirmed files, whose names are searched too."""
    contents = {name: read_if_present(folder / name) or b"" for name in (JUDGEMENTS, SCORES)}
    for path in filter(Path.is_file, (folder / RECEIVED).rglob("*")):
        name = path.relative_to(folder).as_posix()
        contents |= {name: read_if_present(path) or b"", f"name of {name}": name.encode()}
    return contents


def _readable_tables(folder: Path) -> dict[str, Table]:
    tables = {}
    for name, columns in COLUMNS.items():
        with suppress(TableError):
            tables[name] = read_table(folder / name, required=columns)
    return tables


def _names_any(recordings: Sequence[StoredRecording], tables: Iterable[Table]) -> bool:
    """Whether a row gives one of these recordings to the same speaker.

    Either name alone, such as 001, could belong to another corpus.
    """
    speakers = {name_key(recording.speaker) for recording in recordings}
    find_recording = _recording_finder([recording.name for recording in recordings])
    rows = (row.cells for table in tables for row in table.rows)
    return any(
        name_key(row.get("speaker", "")) in speakers and find_recording(row["recording"])
        for row in rows
    )


def _search(names: Iterable[str], *files: bytes) -> set[str]:
    """The names, in upper case, that occur anywhere in the files, even damaged ones."""
    pattern, matches = _pattern(names), set()
    for data in files:
        if data.startswith((GZIP, XLS)):
            matches.add(_UNSEARCHABLE)
        try:
            texts = _unpacked(data) if data.startswith(WORKBOOK) else [data.replace(b"\0", b"")]
            matches |= {name.decode() for text in texts for name in pattern.findall(text.upper())}
        except (zipfile.BadZipFile, zlib.error, EOFError):
            matches.add(_UNSEARCHABLE)
    return matches


def _unpacked(workbook: bytes) -> Iterable[bytes]:
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        yield from map(archive.read, archive.namelist())


def _pattern(names: Iterable[str]) -> re.Pattern[bytes]:
    return re.compile(b"|".join(re.escape(name.encode().upper()) for name in names))


def _with_fixed_labels(scores: Table, is_erased: Callable[[Row], bool]) -> Table:
    """If a label would lose its last recording, add an empty p_LABEL column for every label.

    Otherwise the answers that give that label would no longer be read.
    """
    labels = {name_key(row.cells["label"]): row.cells["label"] for row in scores.rows}
    remaining = {name_key(row.cells["label"]) for row in scores.rows if not is_erased(row)}
    if remaining == labels.keys() or any(key.startswith("p_") for key in scores.columns):
        return scores
    added = {f"p_{key}": f"p_{label}" for key, label in labels.items()}
    rows = [replace(row, cells=row.cells | dict.fromkeys(added, "")) for row in scores.rows]
    return replace(scores, columns=scores.columns | added, rows=rows)


def _csv_without(table: Table, is_erased: Callable[[Row], bool]) -> bytes:
    """The table as CSV without the erased rows. Empty if no row is left."""
    if not (rows := [row.cells.values() for row in table.rows if not is_erased(row)]):
        return b""
    write_csv(text := io.StringIO(), table.columns.values(), rows)
    return text.getvalue().encode()


def _lines_without(path: Path, name: str, data: bytes, pattern: re.Pattern[bytes]) -> bytes:
    """Plain text keeps its other rows byte for byte, which is much quicker than parsing them."""
    lines = data.splitlines(keepends=True)
    headings = [column.encode() for column in COLUMNS[name]]
    headers = (
        line
        for line in islice(lines, _HEADER_WITHIN)
        if all(heading in line.lower() for heading in headings)
    )
    if not is_plain_text(data) or (header := next(headers, None)) is None:
        table = read_table(path, required=COLUMNS[name])
        return _csv_without(
            table, lambda row: bool(pattern.search(" ".join(row.cells.values()).encode().upper()))
        )
    # Any encoding's line ends and quotation marks survive being read as Latin-1.
    text = io.StringIO(data.decode("latin-1"), newline=None)
    delimiter = max(",;\t|", key=lambda mark: header.count(mark.encode()))
    starts = [number - 1 for number, _ in delimited_rows(text, delimiter)]
    rows = (b"".join(lines[start:end]) for start, end in pairwise([*starts, len(lines)]))
    kept = [row for row in rows if not pattern.search(row.upper())]
    below = kept[kept.index(header) + 1 :] if header in kept else kept
    return b"".join(kept) if any(row != header and re.search(rb"\w", row) for row in below) else b""


def _recording_finder(names: Sequence[str]) -> Callable[[str], str | None]:
    """Match names as a comparison does, but give None for a blank or ambiguous one."""
    candidates = RecordingIndex(names).candidates
    return lambda text: matches[0] if text and len(matches := candidates(text)) == 1 else None
