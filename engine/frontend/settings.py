"""The front end's settings, which together decide a recording's feature vectors."""

import math
from dataclasses import dataclass
from typing import Literal, NoReturn

from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.stored import stored

TELEPHONE_BAND = (230.0, 3400.0)

_RANGES = {
    "rate": (4000, 192_000),
    "window_ms": (5, 100),
    "hop_ms": (1, 50),
    "pre_emphasis": (0, 1),
    "filters": (2, 128),
    "lp_order": (1, 64),
    "cepstra": (1, 128),
    "delta_frames": (3, 51),
    "sdc_cepstra": (1, 128),
    "sdc_spread": (1, 25),
    "sdc_shift": (1, 25),
    "sdc_blocks": (1, 25),
    "vad_threshold": (0, 1),
    "zcr_low": (0, 192_000),
    "zcr_high": (0, 192_000),
    "voicing_threshold": (0, 1),
    "warp_seconds": (0.1, 60),
}


def mel(hz: float) -> float:
    return 1127 * math.log1p(hz / 700)


@stored("front-end")
@dataclass(frozen=True, kw_only=True)
class FrontEnd:
    """The defaults give 19 cepstra and 49 SDC, with RASTA and warping (§8.1.2)."""

    rate: int = 8000
    low_hz: float = 64.0
    high_hz: float | None = None
    """None is 95% of half the rate: 3,800 Hz at 8 kHz."""
    telephone: bool = False

    analysis: Literal["fft", "fir", "iir", "lp", "plp"] = "fft"
    window_ms: float = 20.0
    hop_ms: float = 10.0
    pre_emphasis: float = 0.97
    filters: int = 24
    lp_order: int = 16

    cepstra: int = 19
    """Counting c0."""
    c0: Literal["keep", "drop", "energy"] = "keep"
    statics: bool = True
    deltas: bool = False
    double_deltas: bool = False
    delta_frames: int = 5
    sdc: bool = True
    sdc_cepstra: int = 7
    sdc_spread: int = 1
    sdc_shift: int = 3
    sdc_blocks: int = 7

    vad: Literal["energy", "zcr", "pitch", "none"] = "energy"
    vad_threshold: float = 0.4
    zcr_low: float = 200.0
    zcr_high: float = 3000.0
    voicing_threshold: float = 0.45

    rasta: bool = True
    cmn: bool = False
    mvn: bool = False
    warp: bool = True
    warp_seconds: float = 3.0

    def __post_init__(self) -> None:
        """Checks ranges and combinations. Pydantic checks the types when a recipe is read."""
        for name, (least, most) in _RANGES.items():
            if not least <= getattr(self, name) <= most:
                self._refuse(name, f"use a value from {least:g} to {most:g}")
        self._check_band()
        self._check_sizes()

    @property
    def band(self) -> tuple[float, float]:
        """The lowest and highest frequency that the features describe, in hertz."""
        high = self.rate * 19 / 40 if self.high_hz is None else self.high_hz
        if self.telephone:
            return max(self.low_hz, TELEPHONE_BAND[0]), min(high, TELEPHONE_BAND[1])
        return self.low_hz, high

    @property
    def dimensions(self) -> int:
        """The length of a feature vector."""
        statics = self.statics * (self.cepstra - (self.c0 == "drop"))
        deltas = (self.deltas + self.double_deltas) * self.cepstra
        return statics + deltas + self.sdc * self.sdc_cepstra * self.sdc_blocks

    @property
    def most_filters(self) -> int:
        """The narrowest filter is the lowest; it must be as wide as a frame can resolve."""
        if self.analysis == "lp":
            return int(_RANGES["filters"][1])
        low, high = self.band
        narrowest = mel(low + 1000 / self.window_ms) - mel(low)
        return int(2 * (mel(high) - mel(low)) / narrowest) - 1

    @property
    def window(self) -> int:
        """The samples in a frame."""
        return round(self.rate * self.window_ms / 1000)

    @property
    def hop(self) -> int:
        """The samples from one frame's start to the next one's."""
        return round(self.rate * self.hop_ms / 1000)

    def times(self, positions: Array) -> Array:
        """The centres of frames, in seconds from the start of the recording."""
        return (positions * float(self.hop) + self.window / 2) / self.rate

    def _refuse(self, name: str, remedy: str) -> NoReturn:
        raise IsoglossError(f"Front-end setting {name} is {getattr(self, name)!r}: {remedy}.")

    def _check_band(self) -> None:
        if self.high_hz is not None and not 500 <= self.high_hz <= self.rate / 2:
            self._refuse(
                "high_hz", f"use a value from 500 to {self.rate / 2:g}, which is half the rate"
            )
        most = self.band[1] - 200
        if not 0 <= self.low_hz <= most:
            self._refuse("low_hz", f"use a value from 0 to {most:g}, 200 below the band's top")

    def _check_sizes(self) -> None:
        low, high = self.band
        if self.hop_ms > self.window_ms:
            self._refuse("hop_ms", f"use at most window_ms, which is {self.window_ms:g}")
        room = self.most_filters
        if self.filters > room:
            self._refuse(
                "filters",
                f"{low:g} to {high:g} Hz has room for {room}; "
                "use no more, or a wider band, or a longer window_ms",
            )
        if self.analysis in ("fft", "fir", "iir"):
            for name in ["cepstra", "sdc_cepstra"] if self.sdc else ["cepstra"]:
                if (count := getattr(self, name)) > self.filters:
                    more = f", or set filters to {count}" if count <= room else ""
                    self._refuse(name, f"use at most {self.filters}{more}")
        if self.analysis in ("lp", "plp"):
            points = int((high - low) * self.window_ms / 1000)
            most = self.filters if self.analysis == "plp" else points
            if self.lp_order > most:
                remedy = "more filters" if self.analysis == "plp" else "a wider band"
                self._refuse("lp_order", f"use at most {most}, or {remedy}")
        if self.delta_frames % 2 == 0:
            self._refuse("delta_frames", f"use an odd number, such as {self.delta_frames + 1}")
        if self.zcr_low >= self.zcr_high:
            self._refuse("zcr_low", f"use less than zcr_high, which is {self.zcr_high:g}")
        if self.dimensions == 0 and self.statics:
            self._refuse("cepstra", "without c0 that leaves no features; use at least 2")
        if self.dimensions == 0:
            self._refuse("statics", "that leaves no features; turn on statics, deltas or sdc")
