"""The tables of a design: clips, presentation, rating, practice, quality and recruitment."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from app.studies.design.fields import (
    ANY_CASE,
    DesignSection,
    ShortText,
    TypedInteger,
    TypedNumber,
    one_line,
    pairs_in,
)
from app.studies.design.questions import MAX_POINTS
from engine.conditions.settings import NARROWEST_BAND_HZ
from engine.core.grouping import group_pairs
from engine.phonetics.transcripts import words

MAX_CLIP_SECONDS = 120
MAX_CLIPS = 10_000


def _rows(value: Any) -> Any:
    """Accept a form's lines, and one value in place of a list."""
    if isinstance(value, str):
        return group_pairs(pairs_in(value))
    if not isinstance(value, dict):
        return value
    return {column: v if isinstance(v, list) else [v] for column, v in value.items()}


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
    from_words: ShortText = Field(
        default="",
        title="Start every clip at these words",
        description="They are found in each transcript, and timed by alignment.",
    )
    to_words: ShortText = Field(
        default="",
        title="End every clip after these words",
        description="Left empty: the clip runs for its length in seconds.",
    )
    rows: Annotated[
        dict[str, Annotated[list[ShortText], Field(min_length=1)]], BeforeValidator(_rows)
    ] = Field(
        default={},
        max_length=100,
        title="Only these rows of the manifest",
        description="One a line, such as material = interview. Repeat a column for more values.",
    )
    follow_experiment: bool = Field(
        default=True, title="Play only the material that the experiment tested"
    )
    dropped: list[str] = Field(
        default=[],
        max_length=MAX_CLIPS,
        title="Recordings that are dropped",
        description="One a line. The Clips page lets you hear them and choose.",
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
        if self.high_hz is not None and self.high_hz < self.low_hz + NARROWEST_BAND_HZ:
            raise ValueError(
                f"The band's high edge must be at least {NARROWEST_BAND_HZ} Hz above its low edge"
            )
        if self.whole_recordings and self.seconds is not None:
            raise ValueError("Give a length or play whole recordings, but not both")
        if any(text and not words(text) for text in (self.from_words, self.to_words)):
            raise ValueError("The words that start and end a clip must have letters or digits")
        if self.to_words and not self.from_words:
            raise ValueError("Give the words that start a clip, as well as those that end it")
        if self.from_words and self.whole_recordings:
            raise ValueError("Choose words or play whole recordings, but not both")
        if self.to_words and self.seconds is not None:
            raise ValueError("End the clips at some words or give a length, but not both")
        if self.from_words and not self.to_words and self.seconds is None:
            raise ValueError("A clip that starts at some words needs words to end at, or a length")
        return self


class Presentation(DesignSection):
    conditions: Annotated[Literal["within", "between"], ANY_CASE] = Field(
        default="within",
        title="Conditions vary",
        description="Within listeners, each hears every condition. Between them, each hears one.",
    )
    order: Annotated[Literal["mixed", "blocks"], ANY_CASE] = Field(
        default="mixed",
        title="Order of the conditions",
        description="The order of blocks is counterbalanced across listeners.",
    )
    repeat_speakers: bool = Field(
        default=False, title="Each listener hears each of their recordings under every condition"
    )

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        if self.conditions == "between" and (self.order == "blocks" or self.repeat_speakers):
            raise ValueError("Blocks and repeats need conditions that vary within listeners")
        return self


class Rating(DesignSection):
    points: TypedInteger = Field(default=7, ge=2, le=MAX_POINTS, title="Points on the scale")
    min_name: ShortText = Field(default="", title="Name of the rating's low end")
    max_name: ShortText = Field(default="", title="Name of the rating's high end")
    reference: ShortText = Field(
        default="",
        title="Reference label",
        description="Ratings are correlated with the machine's distance from this label. "
        "Left empty: from each label in turn.",
    )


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
