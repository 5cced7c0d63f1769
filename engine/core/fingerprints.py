"""Short hashes, by which a model recognises its training audio and speakers without naming them."""

import hashlib
from collections.abc import Iterable

import numpy as np

from engine.core.arrays import Array


def fingerprints(texts: Iterable[str]) -> Array:
    """The first 64 bits of each text's SHA-256."""
    return np.frombuffer(b"".join(hashlib.sha256(t.encode()).digest()[:8] for t in texts), "<i8")


def as_hex(values: Array) -> list[str]:
    """Fingerprints as text, because many readers of JSON round 64-bit numbers."""
    return values.astype("<i8").tobytes().hex(" ", 8).split()
