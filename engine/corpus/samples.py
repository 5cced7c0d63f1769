"""Loads a recording's samples: its stretch of a file, its channel, or its speaker's turns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from engine.core.audio import Audio
from engine.core.spans import Span
from engine.corpus.recording import Recording
from engine.formats.audio.decoding import decode, decode_spans
from engine.formats.audio.splicing import cut_spans, faded_at_joins, in_pieces, joined


def load_audio(recording: Recording) -> Audio:
    """A recording's samples, just as they were when it was checked.

    Stretches of compressed files are quickest to load in the order of their paths.
    """
    if recording.turns:
        return joined(audio_pieces(recording))
    return decode(
        recording.path,
        name=recording.id,
        start=recording.start,
        end=recording.end,
        channel=recording.channel,
    )


def audio_pieces(recording: Recording) -> Iterator[Audio]:
    """The audio of `load_audio` in pieces, so that a long interview is never in memory whole."""
    if not recording.turns:
        yield load_audio(recording)
        return
    start = recording.start or 0.0
    spans = in_pieces((first - start, last - start) for first, last in recording.turns)
    yield from faded_at_joins(excerpts(replace(recording, turns=None), spans), spans)


def excerpts(recording: Recording, spans: Sequence[Span]) -> Iterator[Audio]:
    """Spans of a recording, given in order, from one pass through its file."""
    if recording.turns or recording.start is not None or recording.end is not None:
        first = next(remaining := audio_pieces(recording))
        blocks = (piece.samples for piece in chain([first], remaining))
        yield from (Audio(samples, first.rate) for samples in cut_spans(blocks, first.rate, spans))
    else:
        yield from decode_spans(recording.path, spans, name=recording.id, channel=recording.channel)
