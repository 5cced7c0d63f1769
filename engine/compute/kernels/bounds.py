"""Upper bounds on all of a frame's log densities, from a product of 16-bit whole numbers.

That product is twice as quick as one in float32, and few components come near a frame's best, so
only those few need their exact densities. A frame's terms and a component's weights are each
scaled to a length of 32,767 and rounded. By the Cauchy–Schwarz inequality their product then fits
32 bits, and rounding moves it by at most √terms × 32,767, which is added to make the bound.
"""

from typing import NamedTuple

import numpy as np

from engine.compute.compiled import compiled, in_place
from engine.compute.kernels.simd import LANES, ROUNDED, ROWS, WIDTH, multiply
from engine.core.arrays import Array

TILE = 4 * ROWS
"""The frames that are bounded at once."""

_LENGTH = 32_767
_IN_A_LANE = 4 // np.dtype(ROUNDED).itemsize


class Packed(NamedTuple):
    """A mixture's (1 + 2D, components) matrix, laid out once for every tile that meets it."""

    exact: Array
    """(components, 1 + 2D in whole vectors)."""
    balance: Array
    """(2D,) the usual size of each term's weights. It is moved to the frames before rounding."""
    panels: Array
    """The rounded weights, WIDTH components to a panel."""
    lines: Array
    """(panels, 3, WIDTH): each component's slack, the size of its unit, and its constant."""


class Tile(NamedTuple):
    terms: Array
    """(TILE, 1 + 2D in whole vectors): [1, x, x²]."""
    rounded: Array
    steps: Array
    """(TILE,) the size of each frame's unit in `rounded`."""
    bounds: Array
    """(panels, TILE, WIDTH)."""
    peaks: Array
    """(TILE, LANES) each frame's highest bound in each lane."""
    marks: Array
    """(panels, 2) room to list panels, each with a bit for every likely component."""
    found: Array
    values: Array
    """(components,) room to list one frame's likely components and their densities."""


def pack(matrix: Array) -> Packed:
    terms, components = matrix.shape
    count = -(-components // WIDTH)
    exact = rows_of_vectors(components, terms)
    exact[:, :terms] = matrix.T
    balance = np.sqrt(np.einsum("ij,ij->j", exact, exact)[1:terms] / components) + 1e-20
    panels = _aligned((count, (terms - 1) // _IN_A_LANE, WIDTH, _IN_A_LANE), ROUNDED)
    # Spare components are NaN, which never wins.
    lines = np.full((count, 3, WIDTH), np.nan, np.float32)
    packed = Packed(exact, balance.astype(np.float32), panels, lines)
    _round_weights(packed)
    return packed


def rows_of_vectors(rows: int, length: int) -> Array:
    """Zeros, with each row lengthened to a whole number of vectors."""
    return _aligned((rows, -(-length // LANES) * LANES), np.float32)


def tile_for(mixture: Packed) -> Tile:
    return Tile(
        rows_of_vectors(TILE, mixture.exact.shape[1]),
        np.zeros((TILE, len(mixture.balance)), ROUNDED),
        np.zeros(TILE, np.float32),
        _aligned((len(mixture.panels), TILE, WIDTH), np.float32),
        rows_of_vectors(TILE, LANES),
        np.zeros((len(mixture.panels), 2), np.int64),
        np.zeros(len(mixture.exact), np.uint32),
        np.zeros(len(mixture.exact), np.float32),
    )


@in_place
def bound(frames: Array, mixture: Packed, tile: Tile) -> None:
    """Fill the tile from up to TILE frames."""
    terms, rounded, steps, bounds, peaks = tile[:5]
    dimensions = frames.shape[1]
    for t in range(len(frames)):
        x, row = frames[t], terms[t]
        row[0], plain, squared = 1, row[1:], row[1 + dimensions :]
        for d in range(dimensions):
            plain[d], squared[d] = x[d], x[d] * x[d]
        steps[t] = _round(plain, mixture.balance, rounded[t])
        for lane in range(LANES):
            peaks[t, lane] = -np.inf
    for p in range(len(bounds)):
        panel, lines = mixture.panels[p], mixture.lines[p]
        for t in range(0, len(frames), ROWS):
            multiply(rounded[t:], steps[t:], panel, lines, bounds[p, t:], peaks[t:])


@compiled
def _round_weights(mixture: Packed) -> None:
    exact, balance, panels, lines = mixture
    shrink, rounded = (1 / balance).astype(np.float32), np.empty(len(balance), panels.dtype)
    slack = np.sqrt(len(balance)) * _LENGTH + len(balance)
    for c in range(len(exact)):
        step = _round(exact[c, 1:], shrink, rounded)
        p, lane = divmod(c, WIDTH)
        lines[p, 0, lane], lines[p, 1, lane], lines[p, 2, lane] = slack * step, step, exact[c, 0]
        for k in range(len(rounded)):
            panels[p, k // _IN_A_LANE, lane, k % _IN_A_LANE] = rounded[k]


@in_place
def _round(values: Array, factors: Array, out: Array) -> np.float32:
    """Round values × factors into `out`, at a length of _LENGTH. Returns the size of its unit."""
    squares = np.float32(1e-30)
    for k in range(len(out)):
        squares += (values[k] * factors[k]) ** 2
    scale = np.float32(_LENGTH / np.sqrt(squares))
    if not scale > 0:
        return np.float32(np.nan)
    for k in range(len(out)):
        out[k] = np.int32(np.rint(values[k] * factors[k] * scale))
    return np.float32(1 / scale)


def _aligned(shape: tuple[int, ...], kind: type) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(kind).itemsize
    room = np.zeros(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(kind).reshape(shape)
