"""What a task must do: deal trials, check an answer, export it and analyse it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, TypeAlias

from numpy.random import Generator

from app.studies.design.questions import Question
from app.studies.design.schema import Design
from app.studies.tasks.dealing import Candidate, choose_clips

if TYPE_CHECKING:
    from engine.reports.comparison.report import Report

Item: TypeAlias = tuple[Candidate, ...]
"""The recordings that one trial plays, in order."""
Probabilities: TypeAlias = Mapping[str, float]
"""A system's probability of each label, for one clip."""


@dataclass(frozen=True)
class Dealt:
    """How often earlier listeners have been given each recording, and each item's labels."""

    recordings: Counter[int] = field(default_factory=Counter)
    labels: Counter[tuple[str, ...]] = field(default_factory=Counter)
    """An item's labels are sorted."""

    def __add__(self, other: "Dealt") -> "Dealt":
        return Dealt(self.recordings + other.recordings, self.labels + other.labels)


class Task(ABC):
    """By default, a trial plays one clip."""

    noun: ClassVar[str] = "clip"
    """What one trial is called, here and in the keys of the wording."""
    clips_per_trial: ClassVar[int] = 1
    kinds_of_trial: ClassVar[int] = 1
    """How many kinds, such as same and different, must have equal shares of each condition."""
    has_right_answers: ClassVar[bool] = True
    measure: ClassVar[str] = "percentage points of accuracy"
    deviation: ClassVar[float] = 0.5
    """Of one answer, as a share, for planning. For right or wrong it can be no larger."""
    answer_meaning: ClassVar[str]
    """For the codebook."""

    def problems(self, design: Design) -> dict[str, str]:
        """The design's settings that this task cannot have, and why."""
        return {}

    def capacity(self, test: Sequence[Candidate]) -> int:
        """The most trials that a listener can take without hearing a speaker twice."""
        return len({candidate.speaker for candidate in test})

    def deal(
        self,
        core: Sequence[Candidate],
        pool: Sequence[Candidate],
        dealt: Dealt,
        size: int,
        rng: Generator,
    ) -> list[Item]:
        """One listener's items."""
        return [(clip,) for clip in choose_clips(core, pool, dealt.recordings, size, rng)]

    def deal_all(self, recordings: Sequence[Candidate], rng: Generator) -> list[Item]:
        """The items of a block that every listener takes whole, such as practice."""
        return [(recording,) for recording in recordings]

    @abstractmethod
    def questions(self, design: Design) -> list[Question]:
        """The first has the key `answer`."""

    def right_answer(self, labels: Sequence[str]) -> str | None:
        """Given the labels of a trial's clips."""
        return None

    def machine_answer(self, clips: Sequence[Probabilities]) -> str | None:
        return None

    def answer_from_scores(
        self, scores: Mapping[int, Probabilities], clip_ids: Iterable[int]
    ) -> str | None:
        """A system's answer to a trial, if it scored all its clips."""
        clips = [scores.get(clip_id, {}) for clip_id in clip_ids]
        return self.machine_answer(clips) if all(clips) else None

    def name_of_answer(self, design: Design, answer: str) -> str:
        """What listeners see for it."""
        return answer

    @abstractmethod
    def report(self) -> "type[Report]":
        """Its analysis. This is imported only when called, to keep it out of the web process."""


def confidence_question(design: Design) -> Question:
    say = design.say
    ends = {"min_name": say("confidence_low"), "max_name": say("confidence_high")}
    return built_in_question("confidence", kind="scale", text=say("confidence_question"), **ends)


def built_in_question(key: str, **settings: object) -> Question:
    """Not validated, since one is built for every answer that arrives."""
    return Question.model_construct(None, key=key, **settings)
