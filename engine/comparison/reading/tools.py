"""Our columns of judgements, and how each known tool lays out its exports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from engine.formats.tables.layout import Column, Preset, TableSchema
from engine.formats.tables.mapping import NONE


@dataclass(frozen=True)
class Tool(Preset):
    heading_rows: Sequence[str] = ()
    """Values that show that a row, of the two after the header, is part of the header."""
    previews: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The values that mark a row as a preview, a test or spam."""
    nested: Sequence[str] = ()
    """Columns whose cells may be JSON objects."""
    codes: Mapping[str, str] = field(default_factory=dict)
    one_file_each: bool = False
    """Whether it saves a file for each listener."""
    trial_counter: Sequence[str] = ()
    """A column whose count starts again with each listener, if files have been joined."""
    submission: Sequence[str] = ()
    """A column that tells apart the listeners who share the tool's own identifier."""
    trial_number: Sequence[str] = ()
    """For a tool that logs each change of mind, the column that tells its trials apart."""


def _also_from_spreadsheet(*names: str) -> dict[str, Sequence[str]]:
    return {name: [name, f"spreadsheet:_{name}"] for name in names}


_GORILLA: dict[str, Sequence[str]] = {
    "listener": ["participant_private_id", "participant_public_id"],
    "answer": ["response"],
    "position": ["position", "event_index"],
    **_also_from_spreadsheet("condition", "speaker_sex", "speaker_age"),
    "choices": [],
}
_PSYCHOPY = Tool(
    "PsychoPy",
    marks=["psychopyversion"],
    columns={"listener": ["participant"], "choices": []},
    one_file_each=True,
)
TOOLS = (
    Tool("Gorilla", ["zone_type"], _GORILLA, rows={"zone_type": ["response_*"]}),
    Tool(
        "Gorilla", ["response_type", "participant_p*_id"], _GORILLA, {"response_type": ["response"]}
    ),
    Tool("Gorilla", ["response_type", "event_index"], _GORILLA, {"response_type": ["response"]}),
    Tool(
        "jsPsych",
        marks=["trial_type", "trial_index"],
        columns={"position": ["position", "trial_index"], "choices": ["choices", "button_order"]},
        nested=["response", "responses"],
        one_file_each=True,
        trial_counter=["trial_index"],
    ),
    _PSYCHOPY,
    replace(_PSYCHOPY, marks=["*.thistrialn"]),
    replace(_PSYCHOPY, marks=["*.keys", "*.rt"]),
    Tool(
        "PCIbex",
        marks=["pennelementtype", "parameter", "value"],
        columns={
            "listener": ["md5*hash*", "participant_hash"],
            "answer": ["value"],
            **{name: [] for name in ("label", "group", "choices")},
        },
        rows={"parameter": ["Choice", "PressedKey", "Selection", "Selected", "Final"]},
        submission=["*results*rece*"],
        trial_number=["order_number_of_item", "item_number"],
    ),
    Tool(
        "Qualtrics",
        marks=["responseid"],
        columns={"listener": ["responseid"], "choices": []},
        heading_rows=["response id", '{*"importid"*'],
        previews={
            "status": ["Survey Preview", "Survey Test", "*Spam*", "1", "2", "8", "9", "12", "17"],
            "distributionchannel": ["preview", "test"],
        },
        codes={"-99": NONE},  # Seen, but not answered.
    ),
)

LISTENER = Column(
    "listener",
    "who answered",
    required=True,
    usual=[
        *("run_id", "responseid", "response_id", "listener_id", "listenerid"),
        *("participant", "participant_id", "participantid", "participant_number", "pid", "ppt"),
        "participant*private*id",
        *("subject", "subject_id", "subjectid", "subject_nr", "subj", "subj_id", "sub_id"),
        *("rater", "rater_id", "respondent", "respondent_id", "annotator", "judge"),
        *("prolific_pid", "prolific_id", "prolificid", "worker_id", "workerid", "sona_id"),
    ],
    doubtful=["id", "user", "user_id", "session_id", "name"],
)
RECORDING = Column(
    "recording",
    "what was played",
    required=True,
    usual=[
        *("stimulus", "stimuli", "stim", "stim_file", "stimfile", "clip", "path", "wav"),
        *("sound", "sound_file", "soundfile", "audio", "audio_file", "audiofile"),
        *("file", "filename", "file_name", "recording_id"),
        *("spreadsheet:_sound", "spreadsheet:_audio", "spreadsheet:_stimulus"),
    ],
)
ANSWER = Column(
    "answer",
    "the label that the listener chose",
    required=True,
    usual=[
        *("response", "response.*", "responses", "responses.*", "resp", "choice", "chosen"),
        *("guess", "judgement", "judgment", "selected", "selection"),
        *("response_label", "response_text", "button_pressed", "key_press"),
        *("*.keys", "*.response", "*.clicked_name", "*.rating", "textbox*.text"),
    ],
)
JUDGEMENTS = TableSchema(
    [
        LISTENER,
        RECORDING,
        ANSWER,
        Column("confidence", "how sure the listener was, as a number"),
        Column("condition", "the condition of the trial or the listener"),
        Column("position", "the trial's place in the listener's order"),
        Column("excluded", "whether to leave the judgement out"),
        Column("group", "a group of listeners to filter by"),
        Column("choices", "the labels of the buttons in order, numbered from 0"),
        Column("label", "the right answer, to check against the scores"),
        Column("speaker_sex", "the speaker's sex"),
        Column("speaker_age", "the speaker's age"),
        Column("guessed_gender", "the listener's guess at the speaker's gender"),
        Column("guessed_age", "the listener's guess at the speaker's age"),
        Column("cues", "the cues that the listener reports using"),
        Column("synthetic", "whether the speech is synthetic"),
    ],
    TOOLS,
)

ANSWER_KEYS = (
    *("*corr*", "*key", "*truth*", "*true*", "*expected*", "*target*", "*solution*"),
    *("label", "accent", "dialect", "language", "variety", "region", "category"),
)
"""Headings that are never guessed to be the listeners' answers."""

KEY_ROWS = ("correct*", "key", "answer*", "truth", "solution", "label", "true*")
"""What the answer key's row may be called, in a table with a row for each listener."""

PARTS = (
    *("pennelementname", "object_name", "zone_name", "screen_name", "screen", "zone_type"),
    *("component_name", "screen_number", "screen_counter"),
    *("task", "question", "test_part", "trial_part", "phase", "block", "trial_type"),
    *("display", "task_name", "label", "type", "spreadsheet:_block", "spreadsheet:_phase"),
    *("*condition*", "cond", "cond_*", "*_cond", "snr", "noise", "filter", "manipulation"),
)
"""Headings that may tell one question, condition or part of an experiment from another."""

CORRECTNESS = ("*.corr", "correct")
"""Headings under which a tool says whether it marked an answer as right."""

PRACTICE = ("*practi*", "*training*", "*warm*up*", "example*")
"""Values that mark such a part as practice."""
