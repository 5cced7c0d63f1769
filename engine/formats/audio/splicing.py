"""Cuts spans out of audio as it is decoded, and joins a speaker's turns without clicks."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.core.spans import Span

FADE_SECONDS = 0.005
LONGEST_PIECE = 60.0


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
    """Each span as equal pieces that touch, none longer than `LONGEST_PIECE`."""
    edges = (np.linspace(a, b, math.ceil((b - a) / LONGEST_PIECE) + 1).tolist() for a, b in spans)
    return [piece for times in edges for piece in pairwise(times)]


def faded_at_joins(pieces: Iterable[Audio], spans: Sequence[Span]) -> Iterator[Audio]:
    """The audio of each span, faded where something between it and its neighbour was left out."""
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
    """Rounded to 16 bits, so that turns of a 16-bit file can be stored exactly as one."""
    edge = samples[: round(FADE_SECONDS * rate)]
    edge[:] = np.round(edge * np.linspace(0, 1, len(edge)) * 32768) / 32768
