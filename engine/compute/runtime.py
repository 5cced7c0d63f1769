"""The device that the engine computes on, and its cache folder."""

from dataclasses import dataclass
from pathlib import Path

from engine.compute.device import Device


@dataclass(frozen=True)
class Runtime:
    device: Device
    cache: Path | None = None
    """None keeps everything in memory."""
