"""The disk cache: arrays computed from a recording, keyed by its audio and their settings."""

import hashlib
import re
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from engine.core.arrays import Arrays
from engine.core.files import remove_tree, replacing
from engine.corpus.check_cache import CHECKS

CHECKPOINTS = "checkpoints"
"""The folder for unfinished mixtures, each of which comes from many recordings."""
MIXED = "mixed"
"""The folder for speech in babble, which holds other speakers' voices too."""


def locate(cache: Path, digest: str, name: str, settings: object) -> Path:
    """The repr of `settings` is hashed, so it must hold everything that the arrays depend on."""
    return _folder(cache, digest) / f"{name}-{key_of(settings)}.safetensors"


def key_of(settings: object) -> str:
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:32]


def read(path: Path) -> Arrays | None:
    """None where the file is missing or damaged, so that the arrays are computed again."""
    try:
        return load(path.read_bytes())
    except (FileNotFoundError, SafetensorError):
        return None


def write(path: Path, arrays: Arrays) -> None:
    with replacing(path) as partial:
        partial.write_bytes(save({k: np.asarray(a, order="C") for k, a in arrays.items()}))


def forget(cache: Path, digest: str) -> None:
    """Erase all that was computed from one recording, and all that mixes several."""
    remove_tree(_folder(cache, digest))
    for shared in (CHECKPOINTS, MIXED, CHECKS):
        remove_tree(cache / shared)


def _folder(cache: Path, digest: str) -> Path:
    if not re.fullmatch("[0-9a-f]{64}", digest):
        raise ValueError(f"{digest!r} is not a digest of audio")
    return cache / digest[:2] / digest
