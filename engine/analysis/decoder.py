"""The samples that a recording and its cuts share."""

import threading

from engine.analysis.speech import Speech
from engine.core.audio import Audio
from engine.corpus.samples import load_audio


class Decoder:
    """A speech's whole source, decoded and put under its condition when it is first needed."""

    def __init__(self, speech: Speech) -> None:
        self._speech, self._source, self._lock = speech, speech.source, threading.Lock()

    def audio(self) -> Audio:
        with self._lock:
            if not isinstance(self._source, Audio):
                audio, speech = load_audio(self._source), self._speech
                if speech.rendering:
                    audio = speech.rendering.for_machines(audio, speech.digest, speech.excerpt)
                self._source = audio
            return self._source
