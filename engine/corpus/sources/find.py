"""Detects which form a corpus is in, and opens it."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engine.core.names import column_key
from engine.corpus import cells
from engine.corpus.manifest_options import ManifestOptions
from engine.corpus.paths import common_folder, files_in, shallowest
from engine.corpus.sources import common_voice, lhotse
from engine.corpus.sources.columns import LABEL, MANIFEST, PATH, SPEAKER
from engine.corpus.sources.kaldi import read_kaldi
from engine.corpus.sources.side_tables import is_named_for_speakers, may_list_speakers
from engine.corpus.sources.source import TABLE_COLUMN, CorpusSource, stack_tables
from engine.corpus.sources.tree import NoTreeError, read_tree
from engine.formats.tables.layout import Column, matching_keys
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.table import MemoryTable, TableError, TableInput, TableStream
from engine.formats.tables.view import TableView, open_with_schema
from engine.formats.tables.workbooks import WORKBOOK_SUFFIXES

_SPREADSHEETS = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
_TABLE_NAME = re.compile(r"\.(xlsx|(csv|tsv|jsonl?)(\.gz)?)$", re.IGNORECASE)
_MOST_TRIED = 50


def find_source(
    path: TableInput, options: ManifestOptions, *, confined: bool, any_size: bool
) -> CorpusSource:
    """Open a table, or the corpus in a folder. When `confined`, no link is followed.

    With `any_size`, a table may be past the limits, since only some of its rows will be kept.
    """
    mapping = options.mapping

    def opened(paths: Sequence[Path]) -> dict[Path, TableStream]:
        return {p: open_with_schema(p, MANIFEST, mapping, filtered=any_size) for p in paths}

    if isinstance(path, MemoryTable):
        folder, table = path.folder.absolute(), TableView(path, MANIFEST, mapping).file
        return _from_tables({folder / "table": table}, folder, mapping)
    if not os.path.isdir(path):  # noqa: PTH112 (never raises)
        described = _tree_of_speakers(path, mapping, follow_links=not confined)
        return described or _from_tables(opened([path]), path.parent, mapping)
    files = files_in(path, follow_links=not confined)
    tables = [file for file in files if _TABLE_NAME.search(file.name)]
    # An .xls or .ods file beside another table is usually the original that it was exported from.
    tables = tables or [file for file in files if file.suffix.lower() in WORKBOOK_SUFFIXES]
    sheets = [file for file in tables if file.suffix.lower() in _SPREADSHEETS]
    if named := shallowest([file for file in sheets if file.stem.lower() == "manifest"]):
        return _from_tables(opened(named), path, mapping)
    if main := shallowest([file for file in tables if common_voice.is_main_table(file.name)]):
        return common_voice.read_common_voice(opened(main), mapping)
    tried = [*shallowest(sheets), *sorted(tables, key=lambda file: len(file.parts))[:_MOST_TRIED]]
    keys = {table: _heading_keys(table, mapping) for table in dict.fromkeys(tried)}
    if with_paths := [table for table in shallowest(sheets) if "path" in keys[table]]:
        return _from_tables(opened(with_paths), path, mapping)
    if scripts := shallowest([file for file in files if file.name == "wav.scp"]):
        if len(scripts) > 1:
            raise _ambiguity_error([s.parent for s in scripts], path, "Kaldi data directories")
        return read_kaldi(scripts[0].parent, set(files), boundary=path if confined else None)
    for kind in ("supervisions", "cuts"):
        named = [table for table in keys if re.search(rf"{kind}.*\.jsonl?(\.gz)?$", table.name)]
        if manifests := [table for table in named if lhotse.is_lhotse(keys[table])]:
            return _from_tables(opened(shallowest(manifests)), path, mapping)

    def with_columns(*columns: Column) -> list[Path]:
        return shallowest([t for t in keys if all(_holds(c, keys[t], mapping) for c in columns)])

    if complete := with_columns(PATH, SPEAKER, LABEL):
        return _from_tables(opened(complete), path, mapping)
    beside = [table for table in keys if table in shallowest(sheets) or keys[table]]
    texts = sorted(filter(may_list_speakers, files), key=lambda file: len(file.parts))
    try:
        return read_tree(path, files, [*beside, *texts[:_MOST_TRIED]], mapping)
    except NoTreeError as error:
        if with_paths := with_columns(PATH):
            return _from_tables(opened(with_paths), path, mapping)
        if not sheets:
            raise
        # Its headings may be unknown, or it may be a table of speakers that fits no folders.
        unknown = _from_tables(opened(shallowest(sheets)), path, mapping)
        return replace(unknown, problems=[str(error)])


def _tree_of_speakers(
    table: Path, mapping: ColumnMapping, *, follow_links: bool
) -> CorpusSource | None:
    """For a table of speakers, such as `speaker-info.txt`, the tree of folders beside it."""
    if not is_named_for_speakers(table) or not table.is_file():
        return None
    if not _holds(PATH, _heading_keys(table, mapping), mapping):
        with suppress(TableError):
            files = files_in(table.parent, follow_links=follow_links)
            if (tree := read_tree(table.parent, files, [table], mapping)).has_table:
                return tree
    return None


def _heading_keys(table: Path, mapping: ColumnMapping) -> set[str]:
    """The keys of a file's headings. Empty unless it is a table with a corpus's columns."""
    with suppress(TableError):
        keys = set(TableView(table, MANIFEST, mapping).layout.headings.index)
        if lhotse.is_lhotse(keys) or any(_holds(c, keys, mapping) for c in (PATH, SPEAKER, LABEL)):
            return keys
    return set()


def _holds(column: Column, keys: set[str], mapping: ColumnMapping) -> bool:
    """Whether one of a table's headings holds `column`."""
    if chosen := mapping.columns.get(column.name):
        return column_key(chosen) in keys
    return bool(matching_keys(column.sure_headings, keys))


def _from_tables(
    tables: Mapping[Path, TableStream], root: Path, mapping: ColumnMapping
) -> CorpusSource:
    """A source from one table, or from one table for each split."""
    (path, file), *others = tables.items()
    keys = [column_key(heading) for heading in file.headings]
    splits = {table: _split_of(table.relative_to(root)) for table in tables}
    if others and ("" in splits.values() or len(set(splits.values())) < len(tables)):
        raise _ambiguity_error(list(tables), root, "manifests")
    if not others and common_voice.is_common_voice(keys):
        return common_voice.read_common_voice(tables, mapping)
    named_by = None
    if lhotse.is_lhotse(keys) and not _holds(PATH, set(keys), mapping):
        tables = {table: lhotse.read_lhotse(table, file) for table, file in tables.items()}
        named_by = "supervision"
    if not others:
        return CorpusSource(tables[path], path.parent, named_by=named_by)
    stacked, top = stack_tables(tables, "split", splits.__getitem__), common_folder(tables)
    return CorpusSource(stacked, top, named_by=named_by or "path", hidden=[TABLE_COLUMN])


def _split_of(table: Path) -> str:
    """The split in a name such as `train/metadata.csv` or `manifest_dev.json`, or blank."""
    words = re.findall(r"[a-z]+", str(table).lower())
    return cells.split(next(filter(cells.names_a_split, reversed(words)), "")) or ""


def _ambiguity_error(paths: Sequence[Path], root: Path, kind: str) -> TableError:
    names = ", ".join(repr(path.relative_to(root).as_posix()) for path in paths[:5])
    return TableError(f"the folder holds {len(paths)} {kind} ({names}); give just one of them")
