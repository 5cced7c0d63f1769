"""The exclusion rules, which flag listeners by their checks and answers. They delete nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from sqlalchemy import Row

from app.studies.design.schema import Design
from app.studies.listeners.orm import Listener, idle_since

UNFINISHED = "did not finish"

_MIN_CLIPS_FOR_ONE_ANSWER = 10


@dataclass(frozen=True)
class ListenerSummary:
    listener: Listener
    answers: Sequence[Row[Any]]
    """The columns of each answer and its trial, in the order in which they were asked."""
    status: str
    """The listener's status, or `idle` if their reservation has expired."""
    judged: int
    unheard: int
    checks: int
    checks_missed: int
    median_seconds: float | None
    exclusions: tuple[str, ...]
    """These depend only on the listener's data, so results do not change with time alone."""

    @property
    def current_flags(self) -> tuple[str, ...]:
        """The exclusions, without "did not finish" for a listener who is still answering."""
        if self.status != "active":
            return self.exclusions
        return tuple(reason for reason in self.exclusions if reason != UNFINISHED)


def is_test_clip(answer: Row[Any]) -> bool:
    return bool(answer.kind == "clip" and answer.block == "test")


def summarise(listener: Listener, answers: Sequence[Row[Any]], design: Design) -> ListenerSummary:
    rules = design.quality
    clips = [answer for answer in answers if is_test_clip(answer)]
    judged = [clip for clip in clips if clip.answer is not None]
    unheard = len(clips) - len(judged)
    checks = [answer for answer in answers if answer.kind == "attention"]
    missed = sum(check.answer != str(check.target) for check in checks)
    seconds = median(clip.response_seconds for clip in judged) if judged else None
    idle = listener.status == "active" and listener.seen_at < idle_since(design)

    reasons = []
    if listener.headphones == "failed":
        reasons.append("failed the headphone test")
    if missed > rules.max_attention_misses:
        reasons.append(f"missed {missed} of {len(checks)} attention checks")
    if seconds is not None and seconds < rules.min_median_seconds:
        reasons.append(f"median response under {rules.min_median_seconds:g} s")
    if unheard > rules.max_unheard_share * len(clips):
        reasons.append(f"could not hear {unheard} of {len(clips)} clips")
    one_answer = (
        len(judged) >= _MIN_CLIPS_FOR_ONE_ANSWER and len({clip.answer for clip in judged}) == 1
    )
    if rules.flag_one_answer and one_answer:
        reasons.append("gave one answer to every clip")
    if rules.flag_unfinished and listener.status == "active" and not listener.takes_all:
        reasons.append(UNFINISHED)
    if listener.excluded_because:
        reasons.append(f"researcher: {listener.excluded_because}")
    return ListenerSummary(
        listener=listener,
        answers=answers,
        status="idle" if idle else listener.status,
        judged=len(judged),
        unheard=unheard,
        checks=len(checks),
        checks_missed=missed,
        median_seconds=seconds,
        exclusions=tuple(reasons),
    )
