"""Reads Common Voice's tables of read or spontaneous speech, each beside its audio folder."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Set
from dataclasses import replace
from pathlib import Path

from engine.core.names import column_key, name_key
from engine.corpus.paths import common_folder
from engine.corpus.sources.columns import MANIFEST
from engine.corpus.sources.source import (
    MIN_SPEAKERS,
    TABLE_COLUMN,
    CorpusSource,
    stack_tables,
    with_table_folder,
)
from engine.formats.tables.layout import Preset, TableSchema, matching_keys
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.table import Row, TableError, TableStream
from engine.formats.tables.view import TableView

_AUDIO_FOLDERS = {"path": "clips", "audio_file": "audios"}
"""By the heading of the audio's column, which differs in the Spontaneous Speech release."""
_ACCENTS = ("accents", "accent")
_LANGUAGES = ("locale", "language")
_NO_SPLIT = ("", "unassigned")
_ENGLISH_PRESETS = {
    name_key(accent): accent
    for accent in (
        "Australian English",
        "Canadian English",
        "England English",
        "Filipino",
        "Hong Kong English",
        "India and South Asia (India, Pakistan, Sri Lanka)",
        "Irish English",
        "Malaysian English",
        "New Zealand English",
        "Scottish English",
        "Singaporean English",
        "South Atlantic (Falkland Islands, Saint Helena)",
        "Southern African (South Africa, Zimbabwe, Namibia)",
        "United States English",
        "Welsh English",
        "West Indies and Bermuda (Bahamas, Bermuda, Jamaica, Trinidad)",
    )
}
_ACCENT = re.compile(r"(?:\([^()]*\)|[^,|])+")
"""Accents are separated by commas or, in later releases, bars, except inside brackets."""


class _CommonVoice(CorpusSource):
    def rows(self, view: TableView) -> Iterator[Row]:
        columns = view.layout.columns
        folder = _AUDIO_FOLDERS.get(columns["path"], "clips")
        has_splits = "split" in columns and self._has_splits(view)
        for row in self._with_accents(view) if columns["label"] in _ACCENTS else view.rows():
            if (name := row.cells["path"]) and "/" not in name and "\\" not in name:
                row.cells["path"] = f"{folder}/{name}"
            if columns["label"] == "locale":
                row.cells["label"] = row.cells["label"] or self.folder.name
            if not has_splits:
                row.cells.pop("split", None)
            yield with_table_folder(row)

    def _has_splits(self, view: TableView) -> bool:
        unassigned = Counter(row.cells["split"].lower() in _NO_SPLIT for row in view.rows())
        if unassigned[True] and unassigned[False]:
            self.notes.append(
                f"{unassigned[True]:,} of {unassigned.total():,} clips are in no split, so the "
                "splits are not used; to use them, choose train, dev and test with --rows "
                "split=VALUE"
            )
        return not unassigned[True]

    def _with_accents(self, view: TableView) -> Iterator[Row]:
        """The rows whose accents give a label. Contributors may give none, several or free text."""
        speakers, clips = defaultdict(set), Counter[str]()
        for row in view.rows():
            speakers[row.cells["label"]].add(row.cells["speaker"])
            clips[row.cells["label"]] += 1
        labels = _accent_labels(speakers)
        if labels and not any(labels.values()):
            raise TableError(
                f"{view.file.name}: no accent has {MIN_SPEAKERS} or more speakers; choose the "
                "labels with --column label=HEADING, or give a folder that holds several languages"
            )
        reasons = {
            "": f"have no accent or one with fewer than {MIN_SPEAKERS} speakers",
            None: "list two accents, either of which could be the label",
        }
        for label, reason in reasons.items():
            if count := sum(clips[text] for text in labels if labels[text] == label):
                self.notes.append(
                    f"the labels are the accents; {count:,} of {clips.total():,} clips are left "
                    f"out, since they {reason}"
                )
        for row in view.rows():
            if label := labels[row.cells["label"]]:
                row.cells["label"] = label
                yield row


def is_common_voice(keys: Collection[str]) -> bool:
    return "client_id" in keys and "speaker" not in keys and any(k in keys for k in _AUDIO_FOLDERS)


def is_main_table(name: str) -> bool:
    return name == "validated.tsv" or (name.startswith("ss-corpus-") and name.endswith(".tsv"))


def read_common_voice(tables: Mapping[Path, TableStream], mapping: ColumnMapping) -> CorpusSource:
    file, *others = tables.values()
    if others:
        stacked = stack_tables(tables, "locale", lambda path: path.parent.name)
        file = replace(stacked, name=file.name)
    schema = _schema([] if "label" in mapping.columns else _label_heading(file, mapping))
    named_by = "path" if others else None
    return _CommonVoice(file, common_folder(tables), schema, named_by, hidden=[TABLE_COLUMN])


def _schema(label: list[str]) -> TableSchema:
    columns = {
        "path": list(_AUDIO_FOLDERS),
        "speaker": ["client_id"],
        "label": label,
        "transcript": ["transcript", "sentence", "transcription"],
        "duration": [],
    }
    lists = dict.fromkeys(_ACCENTS, _accents_in)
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


def _accent_labels(speakers: Mapping[str, Set[str]]) -> dict[str, str | None]:
    """The label for each list of accents. `speakers` has the speakers who gave each list.

    The label is the list's preset accent or else an accent that enough speakers give on its own.
    It is None if there are two such accents, and blank if it has too few speakers.
    """
    listed = {text: _accents_in(text) for text in sorted(speakers, reverse=True)}
    alone = _speakers_of({t: min(a) for t, a in listed.items() if len(a) == 1}, speakers)
    common = {key for key, people in alone.items() if len(people) >= MIN_SPEAKERS}
    spellings: dict[str, str] = {}
    keys: dict[str, str] = {}
    for text, accents in listed.items():
        spellings |= accents | {name_key(text): text}
        candidates = accents.keys() & _ENGLISH_PRESETS.keys() or accents.keys() & common
        if len(candidates) <= 1:
            keys[text] = min(candidates, default=name_key(text))
    spellings |= _ENGLISH_PRESETS
    labelled = _speakers_of(keys, speakers)
    labels: dict[str, str | None] = dict.fromkeys(speakers)
    for text, key in keys.items():
        labels[text] = spellings[key] if len(labelled[key]) >= MIN_SPEAKERS else ""
    return labels


def _accents_in(text: str) -> dict[str, str]:
    """The accents in a list, by their `name_key`."""
    return {name_key(accent): accent.strip() for accent in _ACCENT.findall(text) if accent.strip()}


def _speakers_of(keys: Mapping[str, str], speakers: Mapping[str, Set[str]]) -> dict[str, set[str]]:
    people: dict[str, set[str]] = defaultdict(set)
    for text, key in keys.items():
        people[key] |= speakers[text]
    return people
