"""Everything that a researcher decides about a study. It is frozen when the study opens."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from app.platform.rewording import closest_name
from app.studies.columns import ABOUT_PREFIX, COLUMNS
from app.studies.design.fields import (
    ANY_CASE,
    DesignSection,
    LongText,
    ShortText,
    TypedInteger,
    one_line,
    pairs_in,
)
from app.studies.design.questions import Question
from app.studies.design.sections import (
    Clips,
    Practice,
    Presentation,
    Quality,
    Rating,
    Recruitment,
)
from app.studies.design.wording import TEMPLATE_PREFIX, Wording, catalogue, locale_of, placeholders
from engine.conditions.condition import Condition
from engine.conditions.settings import (
    HIGHEST_LOW_EDGE_HZ,
    ConditionTables,
    expand,
    require_band,
    require_distinct,
)
from engine.core.names import name_key


def _language_tag(value: Any) -> Any:
    """`de_ch` is written `de-CH`."""
    if not isinstance(value, str):
        return value
    language, *rest = one_line(value).replace("_", "-").lower().split("-")
    tag = "-".join([language, *(part.title() if len(part) == 4 else part.upper() for part in rest)])
    locale_of(tag[:40])
    return tag


def _messages(value: Any) -> Any:
    """In the editor's text box, a backslash and an n stand for a line break."""
    if not isinstance(value, str):
        return value
    return {key: message.replace("\\n", "\n") for key, message in pairs_in(value)}


class Design(DesignSection):
    format: Literal[1] = 1
    task: Annotated[Literal["identification", "rating", "same-different"], ANY_CASE] = Field(
        default="identification",
        title="Task",
        description="Any text that is still a template's changes with the task.",
    )
    language: Annotated[str, Field(max_length=40), BeforeValidator(_language_tag)] = Field(
        default="en",
        title="The listeners' language",
        description="It translates the standard wording, and any text that is still a template's.",
    )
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
    prompt: ShortText = Field(min_length=1, title="The question about each clip")
    debrief: LongText = Field(default="", title="Debrief")
    show_results: bool = Field(
        default=False, title="At the end, show listeners how they did beside the machine"
    )
    seed: TypedInteger = Field(
        default=0,
        ge=0,
        lt=2**32,
        title="Seed",
        description="Chooses the common and practice clips, and any noise.",
    )
    names: dict[str, ShortText] = Field(
        default={}, max_length=1000, title="Display names for labels"
    )
    wording: Annotated[dict[str, LongText], BeforeValidator(_messages)] = Field(
        default={},
        title="Changes to the standard wording",
        description="One a line, such as agree = Yes, I consent. The Wording page lists the keys.",
    )
    rating: Rating = Rating()
    clips: Clips = Clips()
    conditions: ConditionTables = Field(default={})
    presentation: Presentation = Presentation()
    practice: Practice = Practice()
    quality: Quality = Quality()
    recruitment: Recruitment = Recruitment()
    questionnaire: list[Question] = Field(default=[], max_length=50)
    clip_questions: list[Question] = Field(default=[], max_length=20)

    @field_validator("wording")
    @classmethod
    def _check_wording(cls, wording: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        english = catalogue("en")
        for key, message in wording.items():
            if key not in english:
                hint = f"; did you mean {meant}?" if (meant := closest_name(key, english)) else ""
                raise ValueError(f"There is no message {key[:60]}{hint}")
            if not message:
                raise ValueError(f"{key} is empty")
            allowed, used = placeholders(english[key]), placeholders(message)
            if unknown := used - allowed:
                raise ValueError(f"{key} has nothing to put in place of {{{min(unknown)}}}")
            if lost := (allowed - used) & {"link", "reference", "contact", "answer"}:
                raise ValueError(f"{key} must hold {{{min(lost)}}}")
        language = info.data.get("language", "en")
        missing = [key for key in english if key not in wording]
        missing = [key for key in missing if not key.startswith(TEMPLATE_PREFIX)]
        if missing and not Wording(language).catalogue:
            raise ValueError(
                f"There is no catalogue for {language}, so every message is needed here, and "
                f"{len(missing)} are missing, such as {missing[0]}. Start from "
                "`isogloss study wording`"
            )
        return wording

    @field_validator("conditions")
    @classmethod
    def _check_bands(cls, tables: ConditionTables, info: ValidationInfo) -> ConditionTables:
        clips = info.data.get("clips", Clips())
        if tables and clips.low_hz > HIGHEST_LOW_EDGE_HZ:
            raise ValueError(f"The clips' low edge must be {HIGHEST_LOW_EDGE_HZ} Hz or less")
        for level in expand(tables):
            try:
                require_band(level.within(clips.low_hz, clips.high_hz or math.inf))
            except ValueError as error:
                raise ValueError(
                    f"{level.name}, within the band of all the clips: {error}"
                ) from None
        require_distinct(expand(tables), clips.low_hz, clips.high_hz or math.inf)
        return tables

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

    def dropping(self, recordings: Sequence[str]) -> Self:
        """The same design, with these recordings as the dropped ones."""
        clips = self.clips.model_copy(update={"dropped": list(recordings)})
        return self.model_copy(update={"clips": clips})

    def reference_among(self, labels: Sequence[str]) -> str | None:
        """The label that `rating.reference` names."""
        return {name_key(label): label for label in labels}.get(name_key(self.rating.reference))

    @property
    def say(self) -> Wording:
        return Wording(self.language, self.wording)

    @cached_property
    def levels(self) -> list[Condition]:
        """Its conditions, with each series spelled out. With none, one that has no name.

        `model_copy` keeps this, so to change the conditions, validate a new design.
        """
        return expand(self.conditions) or [Condition()]

    def in_band(self, condition: Condition) -> Condition:
        """A condition as it is played, which is within the band of all the clips."""
        return condition.within(self.clips.low_hz, self.clips.high_hz or math.inf)

    @cached_property
    def alters_sound(self) -> bool:
        return not all(level.at_any_length().is_clear for level in self.levels)
