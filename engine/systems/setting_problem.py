"""A recipe's setting that cannot work on a corpus, together with a value that can."""

import json
from dataclasses import dataclass

from engine.core.errors import IsoglossError


@dataclass(frozen=True)
class SettingProblem:
    setting: str
    value: int | str
    remedy: int | str
    reason: str
    """It also says what the setting is for, since a built-in recipe's user has never seen it."""
    verdict: str = "is too high"
    certain: bool = True
    """False if only the analysis can tell. Nothing is then refused, but advice allows for it."""

    def describe(self, key: str) -> str:
        return f"{key} = {json.dumps(self.value)} {self.verdict}: {self.reason}."

    def advice(self, key: str) -> str:
        return f"{self.describe(key)} Set it to {json.dumps(self.remedy)}."


class SettingError(IsoglossError):
    def __init__(self, problem: SettingProblem) -> None:
        super().__init__(problem)
        self.problem = problem

    def __str__(self) -> str:
        return self.problem.advice(self.problem.setting)
