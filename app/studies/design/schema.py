"""Everything that a researcher decides about a study. It is frozen when the study opens."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from app.studies.columns import ABOUT_PREFIX, COLUMNS
from app.studies.design.fields import (
    ANY_CASE,
    DesignSection,
    LongText,
    ShortText,
    TypedInteger,
    TypedNumber,
    one_line,
)
from app.studies.design.questions import Question

MAX_CLIP_SECONDS = 120
MAX_CLIPS = 10_000

CONFIDENCE = Question(
    key="confidence",
    kind="scale",
    text="How sure are you?",
    min=1,
    max=5,
    min_name="Guessing",
    max_name="Certain",
)


def _completion_code(value: Any) -> Any:
    """Accept a completion code, or the whole Prolific address that ends in one."""
    return one_line(str(value)).rpartition("cc=")[2] if type(value) in (str, int) else value


Code = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{0,40}$"), BeforeValidator(_completion_code)]


class Clips(DesignSection):
    per_listener: TypedInteger | None = Field(
        default=None,
        ge=1,
        le=1000,
        title="Clips for each listener",
        description="Left empty: 20, or one for each speaker if there are fewer.",
    )
    all_clips: Annotated[Literal["no", "offered", "everyone"], ANY_CASE] = Field(
        default="no",
        title="Taking all the clips",
        description="With “Offered”, each listener chooses between a set and all of them.",
    )
    common: TypedInteger | None = Field(
        default=None,
        ge=0,
        le=1000,
        title="Clips that every listener hears",
        description="They measure agreement between listeners. Left empty: a fifth of a set.",
    )
    seconds: TypedNumber | None = Field(
        default=None,
        ge=0.5,
        le=MAX_CLIP_SECONDS,
        title="Length of every clip, in seconds",
        description="Shorter recordings are left out. "
        "Left empty: the shortest recording's length, up to 30, ignoring a few under 3 seconds.",
    )
    whole_recordings: bool = Field(
        default=False, title="Play whole recordings, although their lengths may hint at labels"
    )
    low_hz: TypedNumber = Field(default=0, ge=0, le=20_000, title="Low edge of the band, in hertz")
    high_hz: TypedNumber | None = Field(
        default=None,
        ge=200,
        le=24_000,
        title="High edge of the band, in hertz",
        description="The telephone band is 230 to 3400. Left empty: the widest band available.",
    )
    max_plays: TypedInteger | None = Field(
        default=None,
        ge=1,
        le=100,
        title="Most plays of a clip",
        description="Left empty: no limit.",
    )
    hear_to_end: bool = Field(
        default=True, title="A clip must be heard to its end before it is answered"
    )
    per_label: TypedInteger = Field(
        default=200,
        ge=1,
        le=MAX_CLIPS,
        title="Most clips of one label",
        description="A larger corpus is sampled, from as many speakers as it has.",
    )

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        if self.high_hz is not None and self.high_hz < self.low_hz + 200:
            raise ValueError("The band's high edge must be at least 200 Hz above its low edge")
        if self.whole_recordings and self.seconds is not None:
            raise ValueError("Give a length or play whole recordings, but not both")
        return self


class Practice(DesignSection):
    per_label: TypedInteger = Field(
        default=0,
        ge=0,
        le=20,
        title="Practice clips of each label",
        description="Each is followed by its right answer. Their speakers are not in the test.",
    )
    given_to: Annotated[Literal["half", "everyone"], ANY_CASE] = Field(
        default="half",
        title="Who practises",
        description="“Half” makes practice a randomised condition.",
    )


class Quality(DesignSection):
    headphones: Annotated[Literal["off", "flag", "require"], ANY_CASE] = Field(
        default="off",
        title="Headphone test",
        description="Anyone who fails it twice is flagged. With “Require”, they cannot continue.",
    )
    attention_checks: TypedInteger = Field(
        default=2,
        ge=0,
        le=20,
        title="Attention checks",
        description="Each asks for a count of beeps.",
    )
    max_attention_misses: TypedInteger = Field(
        default=0, ge=0, le=20, title="Flag a listener who misses more checks than"
    )
    min_median_seconds: TypedNumber = Field(
        default=1, ge=0, le=600, title="Flag a listener whose median response, in seconds, is under"
    )
    max_unheard_share: TypedNumber = Field(
        default=0.25,
        ge=0,
        le=1,
        title="Flag a listener who could not hear a larger share of clips than",
    )
    flag_one_answer: bool = Field(
        default=True, title="Flag a listener who gives one answer to every clip, of ten or more"
    )
    flag_unfinished: bool = Field(default=True, title="Flag a listener who leaves a set unfinished")


class Recruitment(DesignSection):
    by: Annotated[Literal["link", "invitations", "prolific"], ANY_CASE] = Field(
        default="link", title="How listeners are recruited"
    )
    places: TypedInteger | None = Field(
        default=None,
        ge=1,
        le=1_000_000,
        title="Places",
        description="The study is full when this many have finished or are under way. "
        "Left empty: no limit. With Prolific, set the places there: it keeps the count.",
    )
    reservation_minutes: TypedInteger = Field(
        default=60,
        ge=1,
        le=100_000,
        title="Minutes for which an idle listener's clips stay reserved",
        description="After that their clips and their place can go to others. "
        "The listener can still return, unless the study is full.",
    )
    complete_code: Code = Field(
        default="",
        title="Completion code: finished",
        description="For Prolific, any code that is left empty is made for you.",
    )
    screened_out_code: Code = Field(default="", title="Completion code: no sound or no headphones")
    no_consent_code: Code = Field(default="", title="Completion code: did not consent")
    withdrawn_code: Code = Field(default="", title="Completion code: withdrew")

    @model_validator(mode="after")
    def _check_codes_differ(self) -> Self:
        codes = [code for code in self.codes.values() if code]
        if len(set(codes)) < len(codes):
            raise ValueError("Each outcome needs a completion code of its own")
        return self

    @property
    def cap(self) -> int | None:
        """The limit on places that Isogloss enforces. Prolific enforces its own."""
        return None if self.by == "prolific" else self.places

    @property
    def codes(self) -> dict[str, str]:
        return {
            "complete": self.complete_code,
            "screened_out": self.screened_out_code,
            "no_consent": self.no_consent_code,
            "withdrawn": self.withdrawn_code,
        }


class Design(DesignSection):
    format: Literal[1] = 1
    title: ShortText = Field(
        min_length=1, title="Title", description="Listeners see it on every page."
    )
    contact: ShortText = Field(
        default="",
        title="Whom to contact",
        description="A name and address, at the foot of every page.",
    )
    consent: LongText = Field(
        min_length=1,
        title="Consent text",
        description="Use the words that your ethics committee approved. "
        "An empty line starts a paragraph.",
    )
    instructions: LongText = Field(min_length=1, title="Instructions")
    prompt: ShortText = Field(min_length=1, title="The question about each clip's label")
    debrief: LongText = Field(default="", title="Debrief")
    show_results: bool = Field(
        default=False, title="At the end, show listeners how they did beside the machine"
    )
    seed: TypedInteger = Field(
        default=0,
        ge=0,
        lt=2**32,
        title="Seed",
        description="Chooses the common and practice clips.",
    )
    names: dict[str, ShortText] = Field(
        default={}, max_length=1000, title="Display names for labels"
    )
    clips: Clips = Clips()
    practice: Practice = Practice()
    quality: Quality = Quality()
    recruitment: Recruitment = Recruitment()
    questionnaire: list[Question] = Field(default=[], max_length=50)
    clip_questions: list[Question] = Field(default=[], max_length=20)

    @field_validator("questionnaire", "clip_questions")
    @classmethod
    def _check_keys_differ(cls, questions: list[Question]) -> list[Question]:
        keys = [question.key for question in questions]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise ValueError(f"Two questions have the column name {repeated[0]}")
        return questions

    @field_validator("clip_questions")
    @classmethod
    def _check_keys_unreserved(cls, questions: list[Question]) -> list[Question]:
        for question in questions:
            if question.key in COLUMNS or question.key.startswith(ABOUT_PREFIX):
                raise ValueError(f"The export has its own use for the column name {question.key}")
            if (question.key, question.kind) == ("guessed_age", "scale"):
                raise ValueError("guessed_age is read as years, so give a scale another name")
        return questions

    def name_of(self, label: str) -> str:
        """The name that listeners see for a label."""
        return self.names.get(label) or label

    @property
    def label_question(self) -> Question:
        return Question(key="answer", kind="choice", text=self.prompt, from_labels=True)
