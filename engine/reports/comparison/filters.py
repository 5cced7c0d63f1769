"""Filters that choose part of a comparison's data, and that part's description."""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from pydantic import BaseModel, Field

from engine.comparison.evidence import Clip, Evidence
from engine.core.errors import IsoglossError
from engine.reports.captions import that_apply
from engine.reports.comparison.inputs import ComparisonInputs

_LONGEST_SUFFIX = 120
"""In bytes, of the 255 that a file's name may have."""


class Filters(BaseModel):
    system: str = Field(
        default="", description="The system to call the machine. By default, the model's own."
    )
    group: str = Field(
        default="", description="Only listeners with this reply.", examples=["gender:Female"]
    )
    condition: str = Field(default="", description="Only judgements made under this condition.")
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
        listeners, clips = self.split(evidence)
        kept = [
            judgement
            for judgement in evidence.judgements
            if self.admits_flag(judgement.excluded)
            and listeners.admits_listener(judgement.condition, judgement.groups)
            and clips.admits_clip(evidence.clips[judgement.recording])
            and (not judgement.second or clips.admits_clip(evidence.clips[judgement.second]))
        ]
        return replace(evidence, judgements=kept, machine=self.system or evidence.machine)

    def split(self, evidence: Evidence) -> tuple[Self, Self]:
        """The filters on listeners, and those on clips. A condition belongs to one or the other."""
        without = self.model_copy(update={"condition": ""})
        of_clips = any(level.name == self.condition for level in evidence.levels)
        return (without, self) if of_clips else (self, without)

    def admits_flag(self, flagged: bool) -> bool:
        return self.listeners in ("all", "flagged" if flagged else "usable")

    def admits_listener(self, condition: str, groups: Mapping[str, Sequence[str]]) -> bool:
        question, _, reply = self.group.partition(":")
        in_group = not self.group or reply in groups.get(question, ())
        return in_group and self.condition in ("", condition)

    def admits_clip(self, clip: Clip) -> bool:
        return self.sex in ("", clip.sex) and self.condition in ("", clip.condition)


@dataclass(frozen=True)
class Subset:
    """Describes the filtered data, in words and for the names of files."""

    inputs: ComparisonInputs
    filters: Filters

    @property
    def restrictions(self) -> list[str]:
        """The filters that leave out some judgements."""
        filters = self.filters
        question, reply = self._group
        chosen = {
            f"listeners with the reply “{reply}” to “{question}”": filters.group,
            f"the condition “{filters.condition}”": filters.condition,
            f"{filters.sex} speakers": filters.sex,
            "flagged listeners": filters.listeners == "flagged",
        }
        return that_apply(chosen)

    @property
    def described(self) -> list[str]:
        """Every filter that changes the results."""
        filters = self.filters
        chosen = {
            f"Only {'; '.join(self.restrictions)}": self.restrictions,
            "Flagged judgements included": filters.listeners == "all",
            f"The machine is {filters.system}": self._other_system,
            f"Systems of {self.inputs.experiment}": filters.experiment,
        }
        return that_apply(chosen)

    @property
    def suffix(self) -> str:
        """Such as `-gender-Female-male-speakers`. Different subsets have different suffixes."""
        filters = self.filters
        chosen = {
            " ".join(self._group): filters.group,
            f"condition {filters.condition}": filters.condition,
            f"{filters.sex} speakers": filters.sex,
            "with flagged": filters.listeners == "all",
            "only flagged": filters.listeners == "flagged",
            f"system {filters.system}": self._other_system,
            f"experiment {filters.experiment}": filters.experiment,
        }
        return _file_suffix("".join(f" {words}" for words in that_apply(chosen)))

    @property
    def _group(self) -> tuple[str, str]:
        question, _, reply = self.filters.group.partition(":")
        return question.replace("_", " "), self.inputs.name_of_reply(question, reply)

    @property
    def _other_system(self) -> bool:
        return self.filters.system not in ("", self.inputs.evidence.machine)


def _file_suffix(text: str) -> str:
    """Keep letters, digits and hyphens, and add a checksum if anything else had to be dropped."""
    whole = re.sub("[ –]", "-", text)
    kept = re.sub(r"[^\w-]", "", whole).encode()[:_LONGEST_SUFFIX].decode(errors="ignore")
    return kept if kept == whole else f"{kept}-{zlib.crc32(text.encode()):08x}"
