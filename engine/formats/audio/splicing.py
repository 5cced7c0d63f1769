"""Selects channels and spans of audio as it is decoded, and joins turns without clicks."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.core.spans import Span
from engine.formats.audio.containers import AudioError

FADE_SECONDS = 0.005
LONGEST_PIECE = 60.0
_BLOCK = 1 << 16


def cut_spans(blocks: Iterable[Array], rate: int, spans: Sequence[Span]) -> Iterator[Array]:
    """The samples of each span, from consecutive blocks. The spans are in order and may overlap.

    Only the blocks that the current span needs are held.
    """
    remaining = iter(blocks)
    held: list[Array] = []
    reached = 0
    for start, end in spans:
        first, last = round(start * rate), round(end * rate)
        while reached < last and (block := next(remaining, None)) is not None:
            if reached <= first:
                held.clear()
            held.append(block)
            reached += len(block)
        position = reached - sum(map(len, held))
        while len(held) > 1 and position + len(held[0]) <= first:
            position += len(held.pop(0))
        samples = held[0] if len(held) == 1 else np.concatenate(held or [np.empty(0, np.float32)])
        yield samples[max(first - position, 0) : max(last - position, 0)]


def in_pieces(spans: Iterable[Span]) -> list[Span]:
    """Split each span into equal pieces, none longer than `LONGEST_PIECE` seconds."""
    edges = (np.linspace(a, b, math.ceil((b - a) / LONGEST_PIECE) + 1).tolist() for a, b in spans)
    return [piece for times in edges for piece in pairwise(times)]


def faded_at_joins(pieces: Iterable[Audio], spans: Sequence[Span]) -> Iterator[Audio]:
    """Fade the edges of each span's audio where a gap separates it from its neighbour."""
    joins = [False, *(before[1] < after[0] for before, after in pairwise(spans)), False]
    for piece, (joins_before, joins_after) in zip(pieces, pairwise(joins), strict=True):
        samples = piece.samples.copy()
        if joins_before:
            _fade_in(samples, piece.rate)
        if joins_after:
            _fade_in(samples[::-1], piece.rate)
        yield Audio(samples, piece.rate)


def joined(pieces: Iterable[Audio]) -> Audio:
    first, *rest = pieces
    if not rest:
        return first
    return Audio(np.concatenate([piece.samples for piece in (first, *rest)]), first.rate)


def _fade_in(samples: Array, rate: int) -> None:
    """Fade in place. Rounding to 16 bits lets the turns of a 16-bit file be stored exactly."""
    edge = samples[: round(FADE_SECONDS * rate)]
    edge[:] = np.round(edge * np.linspace(0, 1, len(edge)) * 32768) / 32768


def one_channel(samples: Array, channel: int | None) -> Array:
    """Select a channel, counted from 1, from (samples, channels). None mixes them."""
    count = samples.shape[1]
    if channel is None:
        return _mix(samples) if count > 1 else np.ascontiguousarray(samples[:, 0])
    if not 1 <= channel <= count:
        raise AudioError(f"there is no channel {channel}: the file has {count}, counted from 1")
    return np.ascontiguousarray(samples[:, channel - 1])


def _mix(samples: Array) -> Array:
    """The mean of the channels or, if they cancel each other, the strongest channel.

    The powers of uncorrelated channels add, so a mix with under half that power has channels of
    opposite polarity. First differences are tested too, since shared hum could hide the loss.
    """
    count = samples.shape[1]
    levels, slopes = np.zeros((2, count, count))
    for start in range(0, len(samples), _BLOCK):
        block = samples[start : start + _BLOCK].astype(np.float64)
        centred, slope = block - block.mean(axis=0), np.diff(block, axis=0)
        levels += centred.T @ centred
        slopes += slope.T @ slope
    if any(scatter.sum() < scatter.trace() / 2 for scatter in (levels, slopes)):
        return np.ascontiguousarray(samples[:, levels.diagonal().argmax()])
    mixed: Array = samples[:, 0].copy()
    for other in range(1, count):
        mixed += samples[:, other]
    mixed /= count
    return mixed
