"""What was assumed and skipped in reading an export. It is stored, so it names no listener."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

from engine.comparison.evidence import Evidence
from engine.core.files import read_if_present

READING_LOG = "reading.json"
"""The file beside a table that `write_judgements` wrote."""


@dataclass(frozen=True)
class ReadingLog:
    passed_over: Mapping[str, int] = field(default_factory=dict)
    """For each reason, how many of the file's rows were skipped. The name is a key in the file."""
    notes: Sequence[str] = ()

    @classmethod
    def beside(cls, table: Path) -> Self:
        if (data := read_if_present(table.with_name(READING_LOG))) is None:
            return cls()
        try:
            stored = json.loads(data)
            counts = {why: int(count) for why, count in stored["passed_over"].items()}
            return cls(counts, list(map(str, stored["notes"])))
        except (ValueError, LookupError, TypeError, AttributeError):
            return cls(notes=[f"Rows may have been skipped, but {READING_LOG} cannot be read."])

    def write_beside(self, table: Path) -> None:
        table.with_name(READING_LOG).write_text(json.dumps(asdict(self)), encoding="utf-8")

    def sentences(self) -> list[str]:
        counts = self.passed_over.items()
        return [*self.notes, *(f"Rows skipped because {why}: {n:,}." for why, n in counts)]

    def added_to(self, evidence: Evidence) -> Evidence:
        notes = [*self.sentences(), *evidence.notes]
        return replace(evidence, notes=notes, skipped_rows=self.passed_over)
