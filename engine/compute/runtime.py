"""Where the engine computes, and where it may keep what it has computed."""

from dataclasses import dataclass
from pathlib import Path

from engine.compute.device import Device


@dataclass(frozen=True)
class Runtime:
    device: Device
    cache: Path | None = None
    """None keeps everything in memory."""
