"""Which of a source's data a comparison shows: in words, and for the name of a file."""

import re
import zlib
from dataclasses import dataclass

from engine.reports.comparison.filters import Filters
from engine.reports.comparison.inputs import ComparisonInputs

_LONGEST_SUFFIX = 120
"""In bytes, of the 255 that a file's name may have."""


@dataclass(frozen=True)
class Subset:
    inputs: ComparisonInputs
    filters: Filters

    @property
    def restrictions(self) -> list[str]:
        """The choices that narrow the judgements."""
        filters = self.filters
        question, reply = self._group
        chosen = {
            f"listeners with the reply “{reply}” to “{question}”": filters.group,
            f"the condition “{filters.condition}”": filters.condition,
            f"{filters.sex} speakers": filters.sex,
            "flagged listeners": filters.listeners == "flagged",
        }
        return [words for words, applies in chosen.items() if applies]

    @property
    def described(self) -> list[str]:
        """Every choice that changes the figures."""
        filters = self.filters
        chosen = {
            f"Only {'; '.join(self.restrictions)}": self.restrictions,
            "Flagged judgements included": filters.listeners == "all",
            f"The machine is {filters.system}": self._other_system,
            f"Systems of {self.inputs.experiment}": filters.experiment,
        }
        return [words for words, applies in chosen.items() if applies]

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
        return _file_suffix("".join(f" {words}" for words, applies in chosen.items() if applies))

    @property
    def _group(self) -> tuple[str, str]:
        question, _, reply = self.filters.group.partition(":")
        return question.replace("_", " "), self.inputs.name_of_reply(question, reply)

    @property
    def _other_system(self) -> bool:
        return self.filters.system not in ("", self.inputs.evidence.machine)


def _file_suffix(text: str) -> str:
    """Letters, digits and hyphens. Where that loses something, a checksum stands for it."""
    whole = re.sub("[ –]", "-", text)
    kept = re.sub(r"[^\w-]", "", whole).encode()[:_LONGEST_SUFFIX].decode(errors="ignore")
    return kept if kept == whole else f"{kept}-{zlib.crc32(text.encode()):08x}"
