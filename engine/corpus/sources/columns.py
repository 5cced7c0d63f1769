"""A manifest's columns, and the headings that published corpora and toolkits use for them.

A table's cells are used to rule out headings that only seem to hold a column.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from itertools import product

from engine.corpus.cells import is_given
from engine.corpus.paths import ANNOTATIONS, names_a_transcript
from engine.formats.tables.layout import Column, TableSchema, matching_keys, option
from engine.formats.tables.view import TableView

_UNITS = ("", "_s", "_sec", "_secs", "_seconds", "_(s)", "ms", "_ms", "_msec", "_(ms)", "[ms]")

_TIME = re.compile(r"(?!\d+[-/.]\d+[-/.]\d)[-+.,]?\d")
"""The beginning of a number or a clock time, but not of a date."""
_CHANNEL = re.compile(r"\d\d?([.,]0)?|[ablr]|left|right", re.IGNORECASE)
_CODE = re.compile(r"[!-~]*[\d_][!-~]*")


def _spelled(*names: str) -> tuple[str, ...]:
    """Each name with other separators: `speaker_id`, `speakerid`, `speaker-id`, `speaker.id`."""
    return tuple(
        dict.fromkeys(name.replace("_", mark) for name in names for mark in ("_", "", "-", "."))
    )


def _times(*names: str) -> tuple[str, ...]:
    return tuple(name + unit for name, unit in product(_spelled(*names), _UNITS))


def _files(*names: str) -> tuple[str, ...]:
    endings = ("", "_path", "_file", "_filepath", "_filename", "_file_name", "_file_path")
    return _spelled(*(name + ending for name, ending in product(names, endings)))


OFFSETS = _times("offset", "offset_time")
"""NeMo's word for a start, and a phonetician's for an end."""
ONSETS = _times("onset", "onset_time")

PATH = Column(
    "path",
    "the audio file",
    required=True,
    usual=(*_files("audio", "wav", "sound"), *_spelled("file", "file_name", "file_path")),
    doubtful=("recording", "clip", "media"),
)
SPEAKER = Column(
    "speaker",
    "who is speaking",
    required=True,
    usual=_spelled(
        *("speaker_id", "speaker_name", "speaker_code", "spk", "spk_id"),
        *("client_id", "talker", "talker_id", "informant", "informant_id"),
        *("participant", "participant_id", "subject", "subject_id"),
    ),
)
LABEL = Column(
    "label",
    "the group to tell apart",
    required=True,
    usual=_spelled(
        *("accent", "accents", "dialect", "variety", "language", "lang", "locale"),
        *("native_language", "first_language", "l1", "group", "class"),
    ),
    doubtful=("region", "country", "city", "birthplace"),
)
SEX = Column("sex", "the speaker's sex", usual=("gender", "speaker_sex", "speaker_gender"))
AGE = Column("age", "the speaker's age", usual=("speaker_age",))

MANIFEST = TableSchema(
    [
        PATH,
        SPEAKER,
        LABEL,
        SEX,
        AGE,
        Column(
            "transcript",
            "the words",
            usual=(*_files("transcript", "transcription", "text", "txt"), "sentence"),
            doubtful=("normalized_text", "raw_text", "orthography"),
        ),
        Column(
            "alignment",
            "the annotation file",
            usual=_files(
                "alignment", "annotation", "textgrid", "eaf", "elan", "rttm", "ctm", "phn"
            ),
        ),
        Column("tier", "the speaker's tier in the annotation", usual=("tier_name", "speaker_tier")),
        Column(
            "start",
            "where the recording starts in the file",
            usual=(
                *_times("start", "start_time", "segment_start", "begin", "begin_time", "tmin"),
                *ONSETS,
            ),
        ),
        Column(
            "end",
            "where it ends",
            usual=_times("end", "end_time", "segment_end", "stop", "stop_time", "tmax"),
        ),
        Column("duration", "how long it lasts", usual=_times("duration", "dur")),
        Column(
            "channel",
            "which side of a call or stereo file",
            usual=("chan", "channel_number", "audio_channel"),
        ),
        Column("split", "train, dev or test"),
        Column("synthetic", "whether the speech is synthesised"),
    ]
)
RELATED = {
    "transcript": (
        "*transcri*", "*_text", "text_*", "orthograph*", "utterance", "words", "wrd", "prompt"
    ),
    "alignment": ("*textgrid*",),
    "start": ("start_*", "*_start", "begin_*", "xmin", "from", "t0"),
    "end": ("end_*", "*_end", "xmax", "to", "t1"),
    "channel": ("channel_*", "side"),
}  # fmt: skip
"""Headings that might describe the audio or the text, and are never used without asking.

The user is asked about them or, in a table that has the required headings, given a note.
"""
REQUIRED = tuple(column.name for column in MANIFEST.columns if column.required)
NAMES = frozenset(column.name for column in MANIFEST.columns)


def has_required_headings(keys: Collection[str]) -> bool:
    return set(REQUIRED).issubset(keys)


def narrowed_schema(view: TableView) -> TableSchema:
    """The view's schema, without the headings whose cells show that they hold something else.

    A `sentence` that is a number is no transcript, and a `language` that never varies is no label.
    """
    keys = view.layout.headings.index
    columns = _with_offsets({column.name: column for column in view.schema.columns}, keys)
    if has_required_headings(keys):  # Other headings are then metadata, unless about the speech.
        columns["sex"] = replace(columns["sex"], usual=("gender",))
        columns["age"] = replace(columns["age"], usual=())
    else:
        for name, patterns in RELATED.items():
            doubtful = (*columns[name].doubtful, *matching_keys(patterns, keys))
            columns[name] = replace(columns[name], doubtful=doubtful)
    settled = {*keys, *view.layout.decided}
    tests = {
        key: test
        for name, column in columns.items()
        if name not in settled
        for key in matching_keys(column.other_headings, keys)
        if (test := _cell_test(column, key, keys))
    }
    unlikely = _failing_keys(view, tests)
    if unlikely.issuperset(labels := matching_keys(columns["label"].usual, keys)):
        unlikely.difference_update(labels)
    return TableSchema(
        [
            replace(
                column,
                usual=[key for key in column.usual if key not in unlikely],
                doubtful=[key for key in column.doubtful if key not in unlikely],
            )
            for column in columns.values()
        ],
        view.schema.presets,
    )


def inference_notes(view: TableView, filled: Collection[str]) -> list[str]:
    """Notes on inferred columns, and on `filled` columns that were unused despite their names."""
    layout, shown = view.layout, view.layout.headings.shown
    guesses = [
        f"{name} from {shown[key]!r}"
        for name, key in layout.columns.items()
        if name not in layout.decided and key not in (name, "gender")
    ]
    notes = []
    if guesses:
        notes.append(
            f"{view.file.name}: read {', '.join(guesses)}; change any with --column NAME=HEADING"
        )
    for column in MANIFEST.columns:
        if column.name in RELATED and column.name not in {*layout.decided, *layout.columns}:
            notes += [
                f"{view.file.name}: {shown[key]!r} is only kept as metadata; if it is the "
                f"{column.name}, give {option('column', column.name, shown[key])}"
                for key in matching_keys([*column.usual, *RELATED[column.name]], filled)[:1]
            ]
    return notes


def _with_offsets(columns: dict[str, Column], keys: Collection[str]) -> dict[str, Column]:
    """An offset is an end beside an onset, and a start beside a duration. Otherwise, ask."""
    start, end = columns["start"], columns["end"]
    if matching_keys(ONSETS, keys):
        end = replace(end, usual=(*end.usual, *OFFSETS))
    elif matching_keys(start.usual, keys):
        end = replace(end, doubtful=(*end.doubtful, *OFFSETS))
    elif matching_keys((*columns["duration"].usual, "audio_filepath"), keys):
        start = replace(start, usual=(*start.usual, *OFFSETS))
    else:
        start = replace(start, doubtful=(*start.doubtful, *OFFSETS))
    return columns | {"start": start, "end": end}


def _cell_test(column: Column, key: str, keys: Collection[str]) -> Callable[[str], object] | None:
    """A test that at least one cell under `key` must pass, for that heading to hold `column`."""
    match column.name:
        case "label" if len(matching_keys(column.other_headings, keys)) > 1:
            seen: set[str] = set()

            def varies(cell: str) -> bool:
                seen.add(cell)
                return len(seen) > 1

            return varies
        case "transcript" if has_required_headings(keys) or key not in column.usual:
            return lambda cell: " " in cell or not cell.isascii() or names_a_transcript(cell)
        case "transcript":
            return lambda cell: not _CODE.fullmatch(cell) or names_a_transcript(cell)
        case "alignment":
            return lambda cell: cell.lower().endswith((*ANNOTATIONS, ".ctm", ".mlf", ".lab"))
        case "start" | "end" | "duration":
            return _TIME.match
        case "channel":
            return _CHANNEL.fullmatch
    return None


def _failing_keys(view: TableView, tests: Mapping[str, Callable[[str], object]]) -> set[str]:
    """The keys for which no cell passes its test. Reading stops once all have passed."""
    pending, index = set(tests), view.layout.headings.index
    for _, cells in view.lines():
        if not pending:
            break
        if view.accepts(cells):
            pending -= {k for k in pending if is_given(c := cells[index[k]]) and tests[k](c)}
    return pending
