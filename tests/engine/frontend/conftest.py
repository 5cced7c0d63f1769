import numpy as np
import pytest

from engine.core.audio import Audio
from engine.formats.audio.decoding import decode, resample
from tests.sounds import babble


@pytest.fixture(scope="session")
def talk():
    """Four seconds of made-up speech at 8 kHz."""
    return Audio(np.concatenate([babble(1), babble(2)]), 8000)


@pytest.fixture(scope="session")
def readers(shared):
    """Eight real speakers at 8 kHz, spread over the archive."""
    paths = sorted((shared / "corpora/speech-accent-archive/audio").glob("*.opus"))
    return [resample(decode(path), 8000) for path in paths[:: len(paths) // 8][:8]]
