"""Opens one recording's audio and annotation, to measure it and find what is wrong."""

from collections.abc import Iterator
from dataclasses import replace

from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.corpus.check_cache import Findings
from engine.corpus.recording import Recording
from engine.corpus.samples import audio_pieces
from engine.corpus.speaker_tiers.given import given_alignment, given_turns
from engine.corpus.speaker_tiers.speakers import TierError
from engine.corpus.speech_check import speech_fault
from engine.formats.audio.containers import AudioError
from engine.formats.audio.decoding import digest
from engine.formats.audio.splicing import joined

_OPENING_SECONDS = 60


def inspect(recording: Recording) -> Findings:
    found = Findings()
    try:
        if recording.alignment:
            found.turns, found.notes = given_turns(recording, recording.alignment)
        found.digest, found.seconds, opening = _measure(replace(recording, turns=found.turns))
        found.speech_fault = speech_fault(opening)
        if recording.alignment and not found.speech_fault:
            given_alignment(found.added_to(recording), recording.alignment)
    except IsoglossError as error:
        found.errors = {"audio" if isinstance(error, AudioError) else "alignment": str(error)}
        if isinstance(error, TierError):
            found.tiers = error.tiers
    return found


def _measure(recording: Recording) -> tuple[str, float, Audio]:
    """The recording's digest, its length and its first minute. Turns are decoded singly."""
    opening: list[Audio] = []
    samples = 0

    def counted() -> Iterator[Audio]:
        nonlocal samples
        for piece in audio_pieces(recording):
            if samples < _OPENING_SECONDS * piece.rate:
                opening.append(piece)
            samples += len(piece.samples)
            yield piece

    first = next(rest := counted())
    return digest(first, rest), samples / first.rate, joined(opening)
