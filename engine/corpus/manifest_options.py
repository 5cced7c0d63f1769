"""A user's choices about how a manifest, or another source of a corpus, is read."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from engine.core.errors import IsoglossError
from engine.formats.tables.mapping import ColumnMapping


@dataclass(frozen=True)
class ManifestOptions:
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
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        mapping = ColumnMapping.from_json(json.dumps(stored))
        return cls(mapping, stored.get("per_speaker"), stored.get("tier") or "")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self.mapping) | {"per_speaker": self.per_speaker, "tier": self.tier}


NO_OPTIONS = ManifestOptions()
