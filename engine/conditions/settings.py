"""The `[conditions.NAME]` tables, which a recipe and a study file write alike."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from engine.conditions.condition import SERIES_AXES, Condition, Noise
from engine.core.names import name_key
from engine.core.numbers import parse_number
from engine.frontend.settings import TELEPHONE_BAND

MAX_CONDITIONS = 24
NARROWEST_BAND_HZ = 200
HIGHEST_LOW_EDGE_HZ = 7000

_RANGES = {
    "low_hz": (0, HIGHEST_LOW_EDGE_HZ),
    "high_hz": (200, 24_000),
    "seconds": (0.5, 120),
    "snr_db": (-30, 60),
    "vocoder_bands": (1, 32),
}
_NAME = re.compile(r"[^\W_][\w -]{0,39}")
_RESERVED_NAMES = ("practice", "no-practice", "na")
"""An export's `condition` column has its own use for the first two, and R reads NA as missing."""
_SERIES_HINT = "Several values, such as {}, make a series."

Values: TypeAlias = float | list[float] | None


def _lower_case(value: Any) -> Any:
    return name_key(value).replace(" ", "-") if isinstance(value, str) else value


class ConditionSettings(BaseModel):
    """Titles and descriptions of fields are also the labels in a study's editor."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    high_hz: Values = Field(
        default=None, title="Low-pass at, in hertz", description=_SERIES_HINT.format("400, 800")
    )
    low_hz: Values = Field(default=None, title="High-pass at, in hertz")
    snr_db: Values = Field(
        default=None,
        title="Signal-to-noise ratio, in decibels",
        description=_SERIES_HINT.format("0, 6, 12"),
    )
    noise: Annotated[Noise, BeforeValidator(_lower_case)] = Field(
        default="speech-shaped", title="Kind of noise"
    )
    pitch: Annotated[Literal["natural", "flat"], BeforeValidator(_lower_case)] = Field(
        default="natural", title="Pitch"
    )
    vocoder_bands: Values = Field(default=None, title="Bands of a noise vocoder")
    seconds: Values = Field(default=None, title="Length, in seconds")
    telephone: bool = Field(default=False, title="Telephone channel (230 to 3400 Hz)")
    reverse: bool = Field(default=False, title="Play it backwards")

    @field_validator(*SERIES_AXES, mode="before")
    @classmethod
    def _read_values(cls, given: Any, info: ValidationInfo) -> Any:
        if given is None:
            return None
        if isinstance(given, str):
            given = _split(given)
        values = [_number(value) for value in (given if isinstance(given, list) else [given])]
        least, most = _RANGES[str(info.field_name)]
        if not 0 < len(values) <= MAX_CONDITIONS:
            raise ValueError(f"Give from 1 to {MAX_CONDITIONS} values")
        if outside := [value for value in values if not least <= value <= most]:
            raise ValueError(f"Use a value from {least:g} to {most:g}, not {outside[0]:g}")
        if info.field_name == "vocoder_bands" and any(value % 1 for value in values):
            raise ValueError("Use a whole number")
        if len(set(values)) < len(values):
            raise ValueError("A value is there twice")
        return sorted(values) if values[1:] else values[0]

    @model_validator(mode="after")
    def _check_consistent(self) -> Self:
        if len(lists := self._listed) > 1:
            raise ValueError(
                f"A series varies one setting, and both {' and '.join(lists)} are lists"
            )
        if self.noise != "speech-shaped" and self.snr_db is None:
            raise ValueError("Noise needs a signal-to-noise ratio (snr_db)")
        for condition in self.levels(""):
            require_band(condition)
        return self

    @property
    def _listed(self) -> list[str]:
        return [name for name in SERIES_AXES if isinstance(getattr(self, name), list)]

    def levels(self, name: str) -> list[Condition]:
        """One condition, or one for each value of a series, named as in `noise_6`."""
        if not self._listed:
            return [self._condition({"name": name})]
        (varied,) = self._listed
        return [
            self._condition(
                {"name": f"{name}_{value:zg}", "series": name, "varied": varied, varied: value}
            )
            for value in getattr(self, varied)
        ]

    def _condition(self, chosen: dict[str, Any]) -> Condition:
        values = self.model_dump(include={*SERIES_AXES, "noise", "reverse"}, exclude_none=True)
        values |= chosen | {"flat_pitch": self.pitch == "flat"}
        if "vocoder_bands" in values:
            values["vocoder_bands"] = int(values["vocoder_bands"])
        return Condition(**values).within(*(TELEPHONE_BAND if self.telephone else (0.0, math.inf)))


def require_band(condition: Condition) -> None:
    """Raise a ValueError, for the user, if its band holds too little."""
    if condition.high_hz < (least := condition.low_hz + NARROWEST_BAND_HZ):
        raise ValueError(
            f"The band would run from {condition.low_hz:g} to {condition.high_hz:g} Hz. Its high "
            f"edge must be at least {least:g}"
        )


def expand(tables: Mapping[str, ConditionSettings]) -> list[Condition]:
    return [level for name, settings in tables.items() for level in settings.levels(name)]


def _check_tables(tables: dict[str, ConditionSettings]) -> dict[str, ConditionSettings]:
    for name in tables:
        letters = "".join(x for x in name if not unicodedata.category(x).startswith("M"))
        if (
            not _NAME.fullmatch(letters)
            or name != name.strip()
            or name_key(name) in _RESERVED_NAMES
        ):
            raise ValueError(
                f"A condition cannot be called {name[:60]!r}. Use up to 40 letters, digits, spaces "
                f"and hyphens, and none of {', '.join(_RESERVED_NAMES)}"
            )
    if len(conditions := expand(tables)) > MAX_CONDITIONS:
        raise ValueError(
            f"These are {len(conditions)} conditions, and the limit is {MAX_CONDITIONS}"
        )
    for earlier, later in combinations(conditions, 2):
        if name_key(earlier.name) == name_key(later.name):
            raise ValueError(f"Two conditions are called {later.name}")
        if earlier == later:
            raise ValueError(
                f"{earlier.name} and {later.name} are both {later.description}. "
                "Change one, or remove it"
            )
    return tables


def require_distinct(conditions: Sequence[Condition], low_hz: float, high_hz: float) -> None:
    """Raise a ValueError, for the user, if two would be alike on speech that has only this band."""
    for earlier, later in combinations(conditions, 2):
        if earlier.within(low_hz, high_hz) == later.within(low_hz, high_hz):
            too_high = earlier.high_hz != later.high_hz
            edge = f"above {high_hz:g}" if too_high else f"below {low_hz:g}"
            advice = f"less than {high_hz:g}" if too_high else f"more than {low_hz:g}"
            raise ValueError(
                f"{earlier.name} and {later.name} would sound the same, since the clips hold "
                f"nothing {edge} Hz. Use {advice}"
            )


def _require_tables(given: Any) -> Any:
    tables = given.values() if isinstance(given, dict) else [None]
    if not all(isinstance(table, dict | ConditionSettings) for table in tables):
        raise ValueError("Each condition must be a table, headed like [conditions.melody]")
    return given


ConditionTables: TypeAlias = Annotated[
    dict[str, ConditionSettings], BeforeValidator(_require_tables), AfterValidator(_check_tables)
]


def _split(text: str) -> list[str]:
    """Values as they are typed in a form: `0, 6, 12`, `0;6;12` or `[0 6 12]`."""
    text = text.strip("[] \t")
    if pair := re.fullmatch(r"([^\s,;]+),([^\s,;]+)", text):
        raise ValueError(
            f"Write {pair[1]}.{pair[2]} for one value, or {pair[1]}, {pair[2]} for two"
        )
    return re.findall(r"[^\s,;]+" if not re.search(r"[\s;]", text) else r"[^\s;]*[^\s,;]", text)


def _number(value: object) -> float:
    if isinstance(value, str):
        return parse_number(value.strip())
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError("Give a number, or a list of numbers")
    return float(min(max(value, -1e9), 1e9))
