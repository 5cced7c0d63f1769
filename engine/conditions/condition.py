"""One condition, with a single value for each of its settings."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from engine.core.wording import counted, listed

Noise: TypeAlias = Literal["speech-shaped", "white", "babble"]

BABBLE_VOICES = 6
SERIES_AXES = {
    "low_hz": "Low edge of the band, Hz",
    "high_hz": "High edge of the band, Hz",
    "seconds": "Length, s",
    "snr_db": "Signal-to-noise ratio, dB",
    "vocoder_bands": "Vocoder bands",
}
"""The settings that take a list of values, and the title of each one's axis in a figure."""


@dataclass(frozen=True, kw_only=True)
class Condition:
    """Two are equal, and have the same repr, if they do the same to speech."""

    name: str = field(default="", compare=False, repr=False)
    series: str = field(default="", compare=False, repr=False)
    """The name of the series that it belongs to, if any."""
    varied: str = field(default="", compare=False, repr=False)
    """The setting that differs along that series."""
    low_hz: float = 0.0
    high_hz: float = math.inf
    seconds: float | None = None
    snr_db: float | None = None
    noise: Noise = "speech-shaped"
    flat_pitch: bool = False
    vocoder_bands: int | None = None
    reverse: bool = False

    @property
    def is_clear(self) -> bool:
        return self == Condition()

    @property
    def has_babble(self) -> bool:
        return self.snr_db is not None and self.noise == "babble"

    @property
    def is_random(self) -> bool:
        return self.snr_db is not None or self.vocoder_bands is not None

    @property
    def level(self) -> float | None:
        """Its value of the setting that its series varies."""
        return getattr(self, self.varied) if self.varied else None

    def at_any_length(self) -> "Condition":
        return replace(self, seconds=None)

    def within(self, low_hz: float, high_hz: float) -> "Condition":
        """The same condition, with its band narrowed to lie inside another."""
        return replace(self, low_hz=max(self.low_hz, low_hz), high_hz=min(self.high_hz, high_hz))

    @property
    def description(self) -> str:
        """Such as `reversed and low-pass filtered at 400 Hz`, in the order of the steps."""
        steps = []
        if self.seconds is not None:
            steps.append(f"cut to {self.seconds:g} s")
        if self.flat_pitch:
            steps.append("flattened to its median pitch")
        if self.reverse:
            steps.append("reversed")
        if self.vocoder_bands is not None:
            steps.append(f"noise-vocoded in {counted(self.vocoder_bands, 'band')}")
        if self.snr_db is not None:
            noise = "babble" if self.has_babble else f"{self.noise} noise"
            ratio = f"{self.snr_db:zg}".replace("-", "−")
            steps.append(f"mixed with {noise} at a signal-to-noise ratio of {ratio} dB")
        if self.low_hz and self.high_hz < math.inf:
            steps.append(f"band-pass filtered to {self.low_hz:g}–{self.high_hz:g} Hz")
        elif self.low_hz:
            steps.append(f"high-pass filtered at {self.low_hz:g} Hz")
        elif self.high_hz < math.inf:
            steps.append(f"low-pass filtered at {self.high_hz:g} Hz")
        return listed(steps) or "unaltered"
