"""A manifest's columns, and the headings that published corpora and toolkits use for them."""

from itertools import product

from engine.formats.tables.schema import Column, TableSchema

_UNITS = ("", "_s", "_sec", "_secs", "_seconds", "_(s)", "ms", "_ms", "_msec", "_(ms)", "[ms]")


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
OPTIONAL = tuple(column.name for column in MANIFEST.columns if not column.required)
