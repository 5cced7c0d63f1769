"""The questions that a researcher can ask, and the validation of listeners' replies."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from app.studies.design.fields import (
    ANY_CASE,
    DesignSection,
    ReplyError,
    ShortText,
    TypedNumber,
    one_line,
    read_number,
    tidy,
)
from app.studies.design.wording import Wording

MAX_TEXT = 2_000
MAX_POINTS = 11

QuestionReply: TypeAlias = str | float | list[str] | None
QuestionKind: TypeAlias = Literal["choice", "multiple", "number", "scale", "text"]


class Question(DesignSection):
    text: ShortText = Field(min_length=1, title="Question")
    key: Annotated[str, ANY_CASE] = Field(
        pattern=r"^[a-z][a-z0-9_]{0,39}$",
        title="Column name in the export",
        description="Lower-case letters, digits and underscores, such as first_language.",
    )
    kind: Annotated[QuestionKind, ANY_CASE] = Field(
        title="Kind of answer",
        description="“Choice” takes one option, and “Multiple” takes any number of them.",
    )
    hint: ShortText = Field(default="", title="Hint")
    options: list[ShortText] = Field(
        default=[],
        max_length=300,
        title="Options",
        description="For choice and multiple. One a line.",
    )
    from_labels: bool = Field(default=False, title="Use the corpus's labels as the options")
    min: TypedNumber | None = Field(
        default=None, title="Lowest", description="For number and scale."
    )
    max: TypedNumber | None = Field(default=None, title="Highest")
    min_name: ShortText = Field(default="", title="Name of the scale's low end")
    max_name: ShortText = Field(default="", title="Name of the scale's high end")
    required: bool = Field(default=True, title="An answer is required")

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.kind in ("choice", "multiple"):
            if self.from_labels == bool(self.options):
                raise ValueError("Give options or use the labels, but not both")
            if "" in self.options or len(set(self.options)) < len(self.options):
                raise ValueError("An option is empty or is there twice")
            if self.kind == "multiple" and any("|" in option for option in self.options):
                raise ValueError("An option cannot hold |, which separates them in the export")
        elif self.options or self.from_labels:
            raise ValueError(f"A {self.kind} question has no options")
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError("The lowest value must be below the highest")
        if self.kind == "scale":
            low, high = self._scale_ends
            if low % 1 or high % 1 or not 0 < high - low < MAX_POINTS:
                raise ValueError(f"A scale has 2 to {MAX_POINTS} points, all whole numbers")
        return self

    @property
    def _scale_ends(self) -> tuple[float, float]:
        return 1 if self.min is None else self.min, 5 if self.max is None else self.max

    def values(self, labels: Sequence[str]) -> Sequence[str]:
        """The values that can be selected. Empty for a question whose answer is typed."""
        if self.kind == "scale":
            low, high = self._scale_ends
            return [str(point) for point in range(int(low), int(high) + 1)]
        return labels if self.from_labels else self.options

    def names(self, labels: Sequence[str], name_of: Callable[[str], str]) -> dict[str, str]:
        """Each value, with a label's name in its place, or a scale's end's name after it."""
        names = {x: name_of(x) if self.from_labels else x for x in self.values(labels)}
        if self.kind == "scale":
            first, *_, last = names
            for end, name in ((first, self.min_name), (last, self.max_name)):
                names[end] += f" ({name})" if name else ""
        return names

    def read(self, given: Sequence[str], labels: Sequence[str]) -> QuestionReply:
        """Parse the form's values for this question. A ReplyError is shown to the listener."""
        typed = [text for text in map(tidy, given) if text]
        if not typed:
            if self.required:
                raise ReplyError("select_an_answer" if self.values(labels) else "enter_an_answer")
            return [] if self.kind == "multiple" else None
        if len(typed) > 1 and self.kind != "multiple":
            raise ReplyError("give_one_answer")
        if self.kind == "number":
            return self._check_range(read_number(typed[0]))
        if self.kind == "text":
            if len(typed[0]) > MAX_TEXT:
                raise ReplyError("too_long", limit=MAX_TEXT)
            return typed[0]
        wanted = set(map(one_line, typed))
        picked = [
            value for value in self.values(labels) if value in given or one_line(value) in wanted
        ]
        if len(picked) < len(wanted):
            raise ReplyError("select_from_shown")
        if self.kind == "multiple":
            return picked
        return int(picked[0]) if self.kind == "scale" else picked[0]

    def _check_range(self, number: float) -> float:
        if self.min is not None and number < self.min:
            raise ReplyError("too_low", limit=f"{self.min:g}")
        if self.max is not None and number > self.max:
            raise ReplyError("too_high", limit=f"{self.max:g}")
        return int(number) if number.is_integer() else number


class RepliesError(Exception):
    """What is wrong with each reply, by its question's key."""

    def __init__(self, problems: dict[str, str]) -> None:
        self.problems = problems


def read_replies(
    questions: Sequence[Question],
    form: Mapping[str, Sequence[str]],
    labels: Sequence[str],
    say: Wording,
) -> dict[str, QuestionReply]:
    replies, problems = {}, {}
    for question in questions:
        try:
            replies[question.key] = question.read(form.get(question.key, ()), labels)
        except ReplyError as error:
            problems[question.key] = say(error.key, **error.values)
    if problems:
        raise RepliesError(problems)
    return replies
