"""A recipe's setting that cannot work on a corpus, together with a value that can."""

import json
from dataclasses import dataclass

from engine.core.errors import IsoglossError


@dataclass(frozen=True)
class Misfit:
    setting: str
    value: int | str
    remedy: int | str
    reason: str
    """It says what the setting is for, since a built-in recipe's user has never seen its key."""
    verdict: str = "is too high"
    certain: bool = True
    """False where only the analysis can tell. That refuses nothing, but advice allows for it."""

    def fault(self, key: str) -> str:
        return f"{key} = {json.dumps(self.value)} {self.verdict}: {self.reason}."

    def advice(self, key: str) -> str:
        return f"{self.fault(key)} Set it to {json.dumps(self.remedy)}."


class MisfitError(IsoglossError):
    def __init__(self, misfit: Misfit) -> None:
        super().__init__(misfit)
        self.misfit = misfit

    def __str__(self) -> str:
        return self.misfit.advice(self.misfit.setting)
