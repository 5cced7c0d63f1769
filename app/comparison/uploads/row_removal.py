"""An uploaded comparison's two tables, without one speaker's rows or some listeners'."""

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
from engine.comparison.reading.recordings import Recordings
from engine.core.files import read_if_present
from engine.core.names import name_key
from engine.formats.tables.delimited import GZIP, delimited_rows
from engine.formats.tables.reader import read_table
from engine.formats.tables.table import Row, Table, TableError
from engine.formats.tables.workbooks import WORKBOOK
from engine.formats.tables.writing import write_csv

_HEADER_WITHIN = 50  # Lines.
_UNSEARCHABLE = ""
"""What a search finds in a file that it cannot unpack, which could hold anyone."""


@dataclass(frozen=True)
class RemainingTables:
    tables: Mapping[str, bytes] = field(default_factory=dict)
    """Those that change. With none, no comparison is left."""
    erased: Mapping[str, int] = field(default_factory=dict)
    """How many "speakers" or "listeners" were taken out."""
    damaged: bool = False
    """A table is missing or unreadable, so the rows can go only with the whole comparison."""


def names_any(recordings: Sequence[StoredRecording], folder: Path) -> bool:
    return _names_any(recordings, _sound_tables(folder).values())


def without_speaker(theirs: Sequence[StoredRecording], folder: Path) -> RemainingTables | None:
    """None unless the tables hold them, or are damaged and may."""
    speaker, ours = name_key(theirs[0].speaker), _finder([recording.name for recording in theirs])
    contents, tables = _contents(folder), _sound_tables(folder)
    named = _names_any(theirs, tables.values())
    if len(tables) < len(COLUMNS):
        stems = (PurePosixPath(recording.name).stem for recording in theirs)
        # Sound scores would say whose each recording is. Without them, its name is enough.
        judgements = (data for name, data in contents.items() if name != SCORES)
        attributed = SCORES not in tables or _found([theirs[0].speaker], *judgements)
        suspected = attributed and _found(stems, *contents.values())
        return RemainingTables(damaged=True) if named or suspected else None
    if not named:
        return None
    owners = {row.cells["recording"]: name_key(row.cells["speaker"]) for row in tables[SCORES].rows}
    scored = _finder(list(owners))

    def is_theirs(row: Row) -> bool:
        if name := scored(row.cells["recording"]):
            return owners[name] == speaker
        return name_key(row.cells.get("speaker", "")) == speaker or bool(
            ours(row.cells["recording"])
        )

    tables[SCORES] = _with_fixed_labels(tables[SCORES], is_theirs)
    kept = {name: _csv_without(table, is_theirs) for name, table in tables.items()}
    return RemainingTables(kept, {"speakers": 1}) if all(kept.values()) else RemainingTables()


def without_listeners(pseudonyms: Collection[str], folder: Path) -> RemainingTables | None:
    """None unless a table holds one of the pseudonyms. Every row that does is struck.

    Someone is waiting for this, so a table is parsed only if its bytes hold a pseudonym.
    """
    contents = _contents(folder) if pseudonyms else {}
    found = {name: _found(pseudonyms, data) for name, data in contents.items()}
    listeners = set().union(*found.values())
    if not listeners:
        return None
    if not all(contents.values()) or _UNSEARCHABLE in listeners:
        return RemainingTables(damaged=True)
    pattern = _pattern(listeners)
    try:
        kept = {
            name: _lines_without(folder / name, name, contents[name], pattern)
            for name in COLUMNS
            if found[name]
        }
    except TableError:
        return RemainingTables(damaged=True)
    return (
        RemainingTables(kept, {"listeners": len(listeners)})
        if all(kept.values())
        else RemainingTables()
    )


def _contents(folder: Path) -> dict[str, bytes]:
    """With any files that wait to be confirmed, whose names can hold a pseudonym too."""
    contents = {name: read_if_present(folder / name) or b"" for name in (JUDGEMENTS, SCORES)}
    for path in filter(Path.is_file, (folder / RECEIVED).rglob("*")):
        name = path.relative_to(folder).as_posix()
        contents |= {name: read_if_present(path) or b"", f"name of {name}": name.encode()}
    return contents


def _sound_tables(folder: Path) -> dict[str, Table]:
    tables = {}
    for name, columns in COLUMNS.items():
        with suppress(TableError):
            tables[name] = read_table(folder / name, required=columns)
    return tables


def _names_any(recordings: Sequence[StoredRecording], tables: Iterable[Table]) -> bool:
    """Whether a row gives one of these recordings to the same speaker.

    Either name alone, such as 001, could belong to another corpus.
    """
    speakers, ours = (
        {name_key(r.speaker) for r in recordings},
        _finder([r.name for r in recordings]),
    )
    rows = (row.cells for table in tables for row in table.rows)
    return any(
        name_key(row.get("speaker", "")) in speakers and ours(row["recording"]) for row in rows
    )


def _found(names: Iterable[str], *files: bytes) -> set[str]:
    """Those of the names, in capitals, that are anywhere in the files, even damaged ones."""
    pattern, found = _pattern(names), set()
    for data in files:
        if data.startswith(GZIP):
            found.add(_UNSEARCHABLE)
        try:
            texts = _unpacked(data) if data.startswith(WORKBOOK) else [data.replace(b"\0", b"")]
            found |= {name.decode() for text in texts for name in pattern.findall(text.upper())}
        except (zipfile.BadZipFile, zlib.error, EOFError):
            found.add(_UNSEARCHABLE)
    return found


def _unpacked(workbook: bytes) -> Iterable[bytes]:
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        yield from map(archive.read, archive.namelist())


def _pattern(names: Iterable[str]) -> re.Pattern[bytes]:
    return re.compile(b"|".join(re.escape(name.encode().upper()) for name in names))


def _with_fixed_labels(scores: Table, struck: Callable[[Row], bool]) -> Table:
    """If a label would lose its last recording, add an empty p_LABEL column for every label.

    Otherwise the answers that give that label would no longer be read.
    """
    labels = {name_key(row.cells["label"]): row.cells["label"] for row in scores.rows}
    left = {name_key(row.cells["label"]) for row in scores.rows if not struck(row)}
    if left == labels.keys() or any(key.startswith("p_") for key in scores.columns):
        return scores
    added = {f"p_{key}": f"p_{label}" for key, label in labels.items()}
    rows = [replace(row, cells=row.cells | dict.fromkeys(added, "")) for row in scores.rows]
    return replace(scores, columns=scores.columns | added, rows=rows)


def _csv_without(table: Table, struck: Callable[[Row], bool]) -> bytes:
    """Empty if no row is left."""
    if not (rows := [row.cells.values() for row in table.rows if not struck(row)]):
        return b""
    write_csv(text := io.StringIO(), table.columns.values(), rows)
    return text.getvalue().encode()


def _lines_without(path: Path, name: str, data: bytes, pattern: re.Pattern[bytes]) -> bytes:
    """Plain text keeps its other rows byte for byte, which is much quicker than reading them."""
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
    text = data.decode("latin-1")  # Any encoding's line ends and quotation marks survive it.
    delimiter = max(",;\t|", key=lambda mark: header.count(mark.encode()))
    starts = [
        number - 1 for number, _ in delimited_rows(io.StringIO(text, newline=None), delimiter)
    ]
    rows = (b"".join(lines[start:end]) for start, end in pairwise([*starts, len(lines)]))
    kept = [row for row in rows if not pattern.search(row.upper())]
    below = kept[kept.index(header) + 1 :] if header in kept else kept
    return b"".join(kept) if any(row != header and re.search(rb"\w", row) for row in below) else b""


def _finder(names: Sequence[str]) -> Callable[[str], str | None]:
    """As a comparison matches names, but with None for one that is blank or could be several."""
    recordings = Recordings(names)

    def find(text: str) -> str | None:
        try:
            return recordings(text)
        except ValueError:
            return None

    return find
