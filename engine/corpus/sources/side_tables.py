"""Tables that lie beside folders of audio and describe their speakers or their files."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path, PurePosixPath

from engine.core.grouping import group_pairs
from engine.core.names import column_key, name_key
from engine.corpus.sources.columns import AGE, PATH, SEX, SPEAKER
from engine.corpus.sources.source import read_corpus_text
from engine.formats.tables.layout import Column, matching_keys
from engine.formats.tables.reader import open_table, within_limits
from engine.formats.tables.table import Row, TableError

_ABOUT_SPEAKERS = re.compile(r"speaker|spkr?|talker|participant|informant", re.IGNORECASE)
_PLAIN_IDS = ("id", ";id", "name", "code", "folder")
_NUMBERED = re.compile(r"([ps]?)0*(\d+)")
_COMMENT = re.compile(r"\s*(\(.*\))$")


@dataclass(frozen=True)
class SideTable:
    path: Path
    heading: str
    """The heading of the column that names the speaker or the file."""
    rows: Mapping[str, Mapping[str, str]]
    """Each row's cells by heading, under the `name_key` of its speaker or file."""
    notes: tuple[str, ...]

    def row_of(self, name: str) -> Mapping[str, str] | None:
        """VCTK's first release lists its speaker p225 as 225, and spreadsheets make 007 into 7."""
        keys = [name_key(name)]
        if numbered := _NUMBERED.fullmatch(keys[0]):
            keys += [numbered[2]] if numbered[1] else [numbered[2], f"p{numbered[2]}"]
        return next((self.rows[key] for key in keys if key in self.rows), None)


def is_named_for_speakers(file: Path) -> bool:
    return bool(_ABOUT_SPEAKERS.search(file.stem))


def may_list_speakers(file: Path) -> bool:
    """Whether a text file may hold a table of speakers: `speaker-info.txt`, or a README."""
    is_named = is_named_for_speakers(file) or file.stem.lower() == "readme"
    return is_named and file.suffix.lower() in (".txt", ".md")


def speaker_tables(path: Path, chosen: str | None) -> Iterator[SideTable]:
    """Each way to read the file with a row for each speaker. `chosen` is the user's heading."""
    for keys, rows, notes in _candidate_tables(path, SPEAKER):
        names = [column_key(chosen or ""), *SPEAKER.sure_headings]
        if is_named_for_speakers(path) or matching_keys(
            [*SEX.sure_headings, *AGE.sure_headings], keys
        ):
            names += _PLAIN_IDS
        for key in matching_keys(names, keys):
            if listed := _by_name((row.get(keys[key], "") for row in rows), rows):
                yield SideTable(path, keys[key], listed, notes)


def file_details(path: Path, audio: Sequence[Path]) -> Mapping[Path, Mapping[str, str]]:
    """The other cells of each audio file that a table lists, by its path or by a unique name."""
    for keys, rows, _ in _candidate_tables(path, PATH):
        for heading in (keys[key] for key in matching_keys(PATH.usual, keys)):
            by_name = group_pairs(
                (name_key(name), file)
                for file in audio
                if file.is_relative_to(path.parent)
                for name in {file.relative_to(path.parent).as_posix(), file.name, file.stem}
            )
            names = (str(PurePosixPath(row.get(heading, "").replace("\\", "/"))) for row in rows)
            if details := {
                files[0]: {key: cell for key, cell in row.items() if key != heading}
                for name, row in _by_name(names, rows).items()
                if len(files := by_name.get(name, [])) == 1
            }:
                return details
    return {}


def _by_name(names: Iterable[str], rows: Sequence[dict[str, str]]) -> dict[str, dict[str, str]]:
    """Rows by name. Empty if two rows of one name differ, since it then lists something else."""
    listed: dict[str, dict[str, str]] = {}
    for name, row in zip(map(name_key, names), rows, strict=True):
        if name and listed.setdefault(name, row) != row:
            return {}
    return listed


def _candidate_tables(
    path: Path, column: Column
) -> Iterator[tuple[dict[str, str], list[dict[str, str]], tuple[str, ...]]]:
    """The headings by key, the rows and the notes of each way to read a file as a table."""
    with suppress(TableError):
        wanted = [*column.sure_headings, *_PLAIN_IDS]
        file = open_table(path, lambda keys: len(matching_keys(wanted, keys)))
        lines = (Row(n, dict(zip(file.headings, cells, strict=False))) for n, cells in file.lines())
        rows = [row.cells for row in within_limits(lines, path.name)]
        yield {column_key(h): h for h in file.headings if h}, rows, file.notes
    if path.suffix.lower() in (".txt", ".md"):
        with suppress(TableError):
            text, notes = read_corpus_text(path)
            filled = [line.strip() for line in text.splitlines()]
            for headings, *body in (*_markdown_tables(filled), *_spaced_table(filled)):
                rows = [dict(zip(headings, row, strict=False)) for row in body]
                yield {column_key(h): h for h in headings}, rows, notes


def _markdown_tables(lines: Sequence[str]) -> Iterator[list[list[str]]]:
    for is_table, block in groupby(lines, lambda line: "|" in line):
        if is_table:
            yield [[cell.strip(" *`") for cell in line.strip("|").split("|")] for line in block]


def _spaced_table(lines: Sequence[str]) -> Iterator[list[list[str]]]:
    """A table with spaces between its columns, like VCTK's. The last may hold spaces or be missing.

    A last column of comments is in brackets, and the one before it may then hold spaces too.
    """
    lines = [line for line in lines if line]
    wanted = {*SPEAKER.sure_headings, *_PLAIN_IDS}
    top = next((n for n, line in enumerate(lines) if column_key(line.split()[0]) in wanted), None)
    if top is None:
        return
    headings = lines[top].split()
    has_comments = column_key(headings[-1]) == "comments"
    width = len(headings) - has_comments
    rows = [headings]
    for line in lines[top + 1 :]:
        comment = _COMMENT.search(line) if has_comments else None
        cells = line[: comment.start() if comment else None].split(maxsplit=width - 1)
        cells += [""] * (width - len(cells)) + [comment[1] if comment else ""]
        rows.append([" ".join(cell.split()) for cell in cells])
    yield rows
