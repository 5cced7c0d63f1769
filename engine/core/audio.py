"""Audio samples together with their sampling rate."""

from dataclasses import dataclass

from engine.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Audio:
    """One channel of float32 samples, full scale at ±1, and their rate in hertz."""

    samples: Array
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def cut(self, start: float, end: float) -> "Audio":
        """The part between two times, in seconds."""
        return Audio(self.samples[round(start * self.rate) : round(end * self.rate)], self.rate)
