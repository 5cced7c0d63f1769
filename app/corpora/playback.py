"""A recording in a form that every browser plays."""

import io
from pathlib import Path

import soundfile

from app.platform.settings import Settings
from engine.analysis.cache import locate
from engine.core.files import replacing
from engine.corpus.recording import Recording
from engine.corpus.samples import load_audio


def playable(recording: Recording, settings: Settings) -> Path:
    """It is kept with the recording's cached features, and erased with them."""
    path = locate(settings.cache_dir, recording.digest, "playable", None).with_suffix(".wav")
    if abs(_seconds(path) - recording.seconds) > 0.001:
        audio, encoded = load_audio(recording), io.BytesIO()
        soundfile.write(encoded, audio.samples.clip(-1, 1), audio.rate, "PCM_16", format="WAV")
        with replacing(path) as partial:
            partial.write_bytes(encoded.getbuffer())
    return path


def _seconds(path: Path) -> float:
    try:
        return float(soundfile.info(path).duration)
    except soundfile.LibsndfileError:  # It has not been made yet, or is damaged.
        return 0.0
