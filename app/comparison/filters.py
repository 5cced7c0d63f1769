"""The filters in a comparison's URL, and the values that its page offers for them."""

from collections import defaultdict
from typing import Literal

from pydantic import Field

from app.platform.database import MAX_ID
from engine.reports.comparison.filters import Filters
from engine.reports.comparison.inputs import ComparisonInputs

_MAX_GROUPS = 40
"""A question with more different replies than this, such as an id, offers no filter."""


class QueryFilters(Filters):
    experiment: int = Field(
        default=0,
        ge=0,
        le=MAX_ID,
        description="The experiment whose scores of the clips are shown. 0 is the study's own.",
    )


class Selection(QueryFilters):
    """One recording, or else a cell by its place in the matrix."""

    recording: str = ""
    side: Literal["listeners", "machine", "difference"] = "difference"
    row: int = 0
    column: int = 0


def choices(inputs: ComparisonInputs) -> dict[str, list[tuple[str, str]]]:
    """The values that the `group`, `condition` and `sex` filters could take, with their names."""
    evidence = inputs.evidence
    replies: dict[str, set[str]] = defaultdict(set)
    for groups in {
        judgement.listener: judgement.groups for judgement in evidence.judgements
    }.values():
        for question, given in groups.items():
            replies[question].update(given)
    conditions = sorted({judgement.condition for judgement in evidence.judgements} - {""})
    sexes = sorted({clip.sex for clip in evidence.clips.values() if clip.sex})
    return {
        "group": [
            (f"{question}:{reply}", f"{question.replace('_', ' ').capitalize()}: {name}")
            for question, given in replies.items()
            if len(given) <= max(_MAX_GROUPS, len(evidence.labels))
            for name, reply in sorted(
                (inputs.name_of_reply(question, value), value) for value in given
            )
        ],
        "condition": [(condition, condition) for condition in conditions[:_MAX_GROUPS]],
        "sex": [(sex, sex.capitalize()) for sex in sexes],
    }
