"""The choices that a comparison's address holds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlencode

from pydantic import BaseModel, Field

from app.platform.database import MAX_ID
from engine.comparison.evidence import Clip, Evidence, Judgement
from engine.core.errors import IsoglossError

if TYPE_CHECKING:
    from engine.reports.comparison.source import Source

_MOST_GROUPS = 40
"""A question with more replies than this, such as an id, offers no filter."""


class Filters(BaseModel):
    system: str = Field(
        default="", description="The system to call the machine. By default, the model's own."
    )
    group: str = Field(
        default="", description="Only listeners with this reply.", examples=["gender:Female"]
    )
    condition: str = Field(default="", description="Only listeners in this condition.")
    sex: Literal["", "female", "male"] = Field(default="", description="Only speakers of this sex.")
    listeners: Literal["usable", "all", "flagged"] = Field(
        default="usable",
        description="Usable listeners are those whom no exclusion rule has flagged.",
    )
    show: Literal["percent", "counts"] = Field(
        default="percent", description="What the matrices hold."
    )
    experiment: int = Field(
        default=0,
        ge=0,
        le=MAX_ID,
        description="Whose scores of a study's clips. 0 is the study's own.",
    )

    def apply(self, evidence: Evidence) -> Evidence:
        if self.system and self.system not in evidence.systems:
            known = ", ".join(evidence.systems) or "none yet"
            raise IsoglossError(f"There is no system {self.system!r}. The systems are: {known}.")
        kept = [each for each in evidence.judgements if self.admits(each, evidence)]
        return replace(evidence, judgements=kept, lead=self.system or evidence.lead)

    def admits(self, judgement: Judgement, evidence: Evidence) -> bool:
        return (
            self.admits_flag(judgement.excluded)
            and self.admits_listener(judgement.condition, judgement.groups)
            and self.admits_clip(evidence.clips[judgement.recording])
        )

    def admits_flag(self, flagged: bool) -> bool:
        return self.listeners in ("all", "flagged" if flagged else "usable")

    def admits_listener(self, condition: str, groups: Mapping[str, Sequence[str]]) -> bool:
        question, _, reply = self.group.partition(":")
        in_group = not self.group or reply in groups.get(question, ())
        return in_group and self.condition in ("", condition)

    def admits_clip(self, clip: Clip) -> bool:
        return self.sex in ("", clip.sex)

    def query(self, **more: object) -> str:
        """For an address that keeps these choices, with its `?` if there is anything to say."""
        chosen = self.model_dump(include=set(Filters.model_fields), exclude_defaults=True) | more
        return f"?{urlencode(chosen)}" if chosen else ""


class Selection(Filters):
    """One recording, or else a cell by its place in the matrix."""

    recording: str = ""
    side: Literal["listeners", "machine", "difference"] = "difference"
    row: int = 0
    column: int = 0


def choices(source: "Source") -> dict[str, list[tuple[str, str]]]:
    """The values that the `group`, `condition` and `sex` filters could take, with their names."""
    evidence = source.evidence
    replies: dict[str, set[str]] = defaultdict(set)
    for groups in {each.listener: each.groups for each in evidence.judgements}.values():
        for question, given in groups.items():
            replies[question].update(given)
    conditions = sorted({each.condition for each in evidence.judgements} - {""})
    sexes = sorted({clip.sex for clip in evidence.clips.values() if clip.sex})
    return {
        "group": [
            (f"{question}:{reply}", f"{question.replace('_', ' ').capitalize()}: {name}")
            for question, given in replies.items()
            if len(given) <= max(_MOST_GROUPS, len(evidence.labels))
            for name, reply in sorted(
                (source.name_of_reply(question, each), each) for each in given
            )
        ],
        "condition": [(condition, condition) for condition in conditions[:_MOST_GROUPS]],
        "sex": [(sex, sex.capitalize()) for sex in sexes],
    }
