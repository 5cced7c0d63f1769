"""The choices that a comparison's address holds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, Field

from engine.comparison.evidence import Clip, Evidence, Judgement
from engine.core.errors import IsoglossError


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
    experiment: int = 0
    """The number of the experiment whose scores were asked for, or 0 for the default."""

    def apply(self, evidence: Evidence) -> Evidence:
        if self.system and self.system not in evidence.systems:
            known = ", ".join(evidence.systems) or "none yet"
            raise IsoglossError(f"There is no system {self.system!r}. The systems are: {known}.")
        kept = [each for each in evidence.judgements if self.admits(each, evidence)]
        return replace(evidence, judgements=kept, machine=self.system or evidence.machine)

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
