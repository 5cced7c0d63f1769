"""A user's choices about how a corpus is read."""

import json
from dataclasses import dataclass, field
from typing import Self

from engine.core.errors import IsoglossError
from engine.formats.tables.mapping import ColumnMapping


@dataclass(frozen=True)
class ReadingOptions:
    mapping: ColumnMapping = field(default_factory=ColumnMapping)
    per_speaker: int | None = None
    """At most this many recordings are taken from each speaker."""
    tier: str = ""
    """The labelled speaker's tier, for every row that has an annotation and names no tier."""

    def __post_init__(self) -> None:
        count = self.per_speaker
        if count is not None and (type(count) is not int or count < 1):
            raise IsoglossError(f"--per-speaker N takes a whole number from 1 up, not {count!r}.")
        if not isinstance(self.tier, str):
            raise IsoglossError(f"--tier NAME takes a tier's name, not {self.tier!r}.")

    @property
    def leave_rows_out(self) -> bool:
        return bool(self.mapping.rows or self.per_speaker)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """A mapping's JSON object, which may also have `per_speaker` and `tier`."""
        mapping, stored = ColumnMapping.from_json(text), json.loads(text)
        return cls(mapping, stored.get("per_speaker"), stored.get("tier") or "")

    def to_json(self) -> str:
        others = {"per_speaker": self.per_speaker, "tier": self.tier}
        return json.dumps(json.loads(self.mapping.to_json()) | others, ensure_ascii=False)


NO_OPTIONS = ReadingOptions()
