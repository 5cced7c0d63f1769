"""Reads Common Voice's tables of read or spontaneous speech, each beside its audio folder."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from pathlib import Path

from engine.core.names import column_key
from engine.corpus.sources.accents import accent_labels, accents_in
from engine.corpus.sources.headings import MANIFEST
from engine.corpus.sources.source import (
    MIN_SPEAKERS,
    TABLE_COLUMN,
    CorpusSource,
    SourceMessages,
    stack_tables,
    with_table_folder,
)
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.schema import Preset, TableSchema, matching_keys
from engine.formats.tables.table import Row, TableError, TableStream
from engine.formats.tables.view import TableView

_AUDIO_FOLDERS = {"path": "clips", "audio_file": "audios"}
"""By the heading of the audio's column, which differs in the Spontaneous Speech release."""
_ACCENTS = ("accents", "accent")
_LANGUAGES = ("locale", "language")
_NO_SPLIT = ("", "unassigned")


def is_common_voice(keys: Collection[str]) -> bool:
    return (
        "client_id" in keys and "speaker" not in keys and bool(matching_keys(_AUDIO_FOLDERS, keys))
    )


def is_main_table(name: str) -> bool:
    return name == "validated.tsv" or (name.startswith("ss-corpus-") and name.endswith(".tsv"))


def read_common_voice(tables: Mapping[Path, TableStream], mapping: ColumnMapping) -> CorpusSource:
    top = Path(os.path.commonpath([path.parent for path in tables]))
    parts = [
        (table, {"locale": path.parent.name, TABLE_COLUMN: path.relative_to(top).as_posix()})
        for path, table in tables.items()
    ]
    file = parts[0][0] if len(parts) == 1 else stack_tables(parts[0][0].name, parts)
    label = [] if "label" in mapping.columns else _label_heading(file, mapping)
    return CorpusSource(
        file,
        top,
        _schema(label),
        named_by="path" if len(tables) > 1 else None,
        rows=partial(_rows, language=top.name),
        hidden=frozenset({TABLE_COLUMN}),
    )


def _schema(label: list[str]) -> TableSchema:
    columns = {
        "path": list(_AUDIO_FOLDERS),
        "speaker": ["client_id"],
        "label": label,
        "transcript": ["transcript", "sentence", "transcription"],
        "duration": [],
    }
    lists = dict.fromkeys(_ACCENTS, accents_in)
    preset = Preset("Common Voice", (), columns, quoted_tabs=False, lists=lists)
    return TableSchema(MANIFEST.columns, [preset])


def _label_heading(table: TableStream, mapping: ColumnMapping) -> list[str]:
    """The label's heading: `label` if present, the language if it varies, or else the accent."""
    keys = [column_key(heading) for heading in table.headings]
    if "label" in keys:
        return ["label"]
    language, accent = matching_keys(_LANGUAGES, keys)[:1], matching_keys(_ACCENTS, keys)[:1]
    view = TableView(table, _schema([]), mapping)
    languages, has_accents = set[str](), False
    for row in view.rows():
        languages.update(row.cells[key] for key in language)
        has_accents = has_accents or any(row.cells[key] for key in accent)
        if len(languages - {""}) > 1:
            return language
    return accent if has_accents else language or accent


def _rows(view: TableView, messages: SourceMessages, *, language: str) -> Iterator[Row]:
    columns = view.layout.columns
    folder = _AUDIO_FOLDERS.get(columns["path"], "clips")
    rows = _with_accents(view, messages) if columns["label"] in _ACCENTS else view.rows()
    has_splits = "split" in columns and _has_splits(view, messages)
    for row in rows:
        if (name := row.cells["path"]) and "/" not in name and "\\" not in name:
            row.cells["path"] = f"{folder}/{name}"
        if columns["label"] == "locale":
            row.cells["label"] = row.cells["label"] or language
        if not has_splits:
            row.cells.pop("split", None)
        yield with_table_folder(row)


def _has_splits(view: TableView, messages: SourceMessages) -> bool:
    unassigned = Counter(row.cells["split"].lower() in _NO_SPLIT for row in view.rows())
    if unassigned[True] and unassigned[False]:
        messages.notes.append(
            f"{unassigned[True]:,} of {unassigned.total():,} clips are in no split, so the splits "
            "are not used; to use them, choose train, dev and test with --rows split=VALUE"
        )
    return not unassigned[True]


def _with_accents(view: TableView, messages: SourceMessages) -> Iterator[Row]:
    """The rows whose accents give a label. Contributors may give none, several or free text."""
    speakers, clips = defaultdict(set), Counter[str]()
    for row in view.rows():
        speakers[row.cells["label"]].add(row.cells["speaker"])
        clips[row.cells["label"]] += 1
    labels = accent_labels(speakers)
    if labels and not any(labels.values()):
        raise TableError(
            f"{view.file.name}: no accent has {MIN_SPEAKERS} or more speakers; choose the labels "
            "with --column label=HEADING, or give a folder that holds several languages"
        )
    reasons = {
        "": f"have no accent or one with fewer than {MIN_SPEAKERS} speakers",
        None: "list two accents, either of which could be the label",
    }
    for label, reason in reasons.items():
        if count := sum(clips[text] for text in labels if labels[text] == label):
            messages.notes.append(
                f"the labels are the accents; {count:,} of {clips.total():,} clips are left out, "
                f"since they {reason}"
            )
    for row in view.rows():
        if label := labels[row.cells["label"]]:
            row.cells["label"] = label
            yield row
