"""A manifest's columns, and the headings that published corpora and toolkits use for them."""

from itertools import product

from engine.corpus.table_kinds import Column, TableKind

_UNITS = ("", "_s", "_sec", "_secs", "_seconds", "_(s)", "_ms", "_msec", "_(ms)", "[ms]")


def _times(*names: str) -> tuple[str, ...]:
    return tuple(name + unit for name, unit in product(names, _UNITS))


def _files(*names: str) -> tuple[str, ...]:
    endings = ("", "_path", "_file", "_filepath", "_filename", "_file_name", "_file_path")
    return tuple(name + ending for name, ending in product(names, endings))


OFFSETS = _times("offset")
"""NeMo's word for a start, and a phonetician's for an end."""
ONSETS = _times("onset")

PATH = Column(
    "path",
    "the audio file",
    required=True,
    usual=(
        *_files("audio", "wav", "sound"),
        *("file", "filename", "file_name", "filepath", "file_path", "audiofile", "soundfile"),
        "audio.path",
    ),
    doubtful=("recording", "clip", "media"),
)
SPEAKER = Column(
    "speaker",
    "who is speaking",
    required=True,
    usual=(
        *("speaker_id", "speakerid", "speaker_name", "speaker_code", "spk", "spk_id", "spkid"),
        *("client_id", "talker", "talker_id", "informant", "informant_id"),
        *("participant", "participant_id", "subject", "subject_id"),
    ),
)
LABEL = Column(
    "label",
    "the group to tell apart",
    required=True,
    usual=(
        *("accent", "accents", "dialect", "variety", "language", "lang", "locale"),
        *("native_language", "first_language", "l1", "group", "class"),
    ),
    doubtful=("region", "country", "city", "birthplace"),
)
SEX = Column("sex", "the speaker's sex", usual=("gender", "speaker_sex", "speaker_gender"))
AGE = Column("age", "the speaker's age", usual=("speaker_age",))

MANIFEST = TableKind(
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
            doubtful=("normalized_text", "raw_text", "utterance", "words", "prompt", "orthography"),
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
                *_times("start", "start_time", "starttime", "begin", "begin_time", "tmin", "xmin"),
                *ONSETS,
            ),
            doubtful=("start_sample", "start_frame"),
        ),
        Column(
            "end",
            "where it ends",
            usual=_times("end", "end_time", "endtime", "stop", "stop_time", "tmax", "xmax"),
            doubtful=("end_sample", "end_frame"),
        ),
        Column("duration", "how long it lasts", usual=_times("duration", "dur")),
        Column("channel", "its channel", usual=("chan", "channel_number", "audio_channel")),
        Column("split", "train, dev or test"),
        Column("synthetic", "whether the speech is synthesised"),
    ]
)
REQUIRED = tuple(column.name for column in MANIFEST.columns if column.required)
OPTIONAL = tuple(column.name for column in MANIFEST.columns if not column.required)
