"""Finds the same words in every speaker's recording: in its text, and then in time."""

from collections.abc import Sequence

from engine.analysis.phones.alignment import Aligner, given_words
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.core.spans import Span
from engine.corpus.recording import Recording
from engine.phonetics import transcripts

_MARGIN_SECONDS = 0.05
"""Added at each end, so that a clip's fade takes nothing from its words."""


def passage_share(recording: Recording, first: str, last: str) -> float | None:
    """The share of the recording's words that are in the passage. None if its text lacks it.

    This reads no audio.
    """
    words = transcripts.words(" ".join(given_words(recording)) or recording.transcript or "")
    place = _find(words, first, last)
    return place and (place[1] - place[0]) / len(words)


def passage_span(recording: Recording, first: str, last: str, scheduler: Scheduler) -> Span | None:
    """The passage's start and end in seconds, or None if its words cannot be aligned."""
    tier = scheduler.get(Aligner(), Speech.of_recording(recording)).words
    timed = [(word, interval) for interval in tier for word in transcripts.words(interval.label)]
    if (place := _find([word for word, _ in timed], first, last)) is None:
        return None
    start, end = timed[place[0]][1].start, timed[place[1] - 1][1].end
    return max(start - _MARGIN_SECONDS, 0.0), min(end + _MARGIN_SECONDS, recording.seconds)


def _find(words: Sequence[str], first: str, last: str) -> tuple[int, int] | None:
    """From the first saying of `first` to the end of the next saying of `last`, if there is one."""
    opening, closing = transcripts.words(first), transcripts.words(last or first)

    def find(phrase: list[str], earliest: int) -> int | None:
        places = range(earliest, len(words))
        return next((i for i in places if words[i : i + len(phrase)] == phrase), None)

    if (start := find(opening, 0)) is None:
        return None
    end = find(closing, start + max(len(opening) - len(closing), 0))
    return None if end is None else (start, end + len(closing))
