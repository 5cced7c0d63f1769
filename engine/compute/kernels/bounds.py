"""Upper bounds on all of a frame's log densities, from a product of 16-bit integers.

That product is twice as quick as one in float32, and few components come near a frame's best, so
only those few need their exact densities. A frame's terms and a component's weights are each
scaled to a length of 32,767 and rounded. By the Cauchy–Schwarz inequality their product then fits
32 bits, and rounding moves it by at most √terms × 32,767, which is added to make the bound.
"""

from typing import NamedTuple

import numpy as np

from engine.compute.compiled import compiled, compiled_without_allocation
from engine.compute.kernels.simd import LANES, ROUNDED, ROWS, WIDTH, multiply
from engine.core.arrays import Array

TILE = 4 * ROWS
"""The frames that are bounded at once."""

_LENGTH = 32_767
_IN_A_LANE = 4 // np.dtype(ROUNDED).itemsize


class PackedMixture(NamedTuple):
    """A mixture's (1 + 2D, components) matrix, rounded and laid out for the SIMD product."""

    exact: Array
    """(components, 1 + 2D) unrounded, with padded rows."""
    term_scales: Array
    """(2D,) the RMS of each term's weights. It scales the frames instead, to even out rounding."""
    panels: Array
    """The rounded weights, WIDTH components to a panel."""
    rescaling: Array
    """(panels, 3, WIDTH): each component's rounding allowance, quantisation step and constant."""


class Tile(NamedTuple):
    """One thread's working memory for TILE frames."""

    terms: Array
    """(TILE, 1 + 2D) [1, x, x²], with padded rows."""
    rounded: Array
    steps: Array
    """(TILE,) each frame's quantisation step in `rounded`."""
    bounds: Array
    """(panels, TILE, WIDTH)."""
    peaks: Array
    """(TILE, LANES) each frame's highest bound in each lane."""
    panel_masks: Array
    """(panels, 2) room to list panels, each with a bit for every likely component."""
    candidates: Array
    values: Array
    """(components,) room to list one frame's likely components and their densities."""


def pack(matrix: Array) -> PackedMixture:
    terms, components = matrix.shape
    count = -(-components // WIDTH)
    exact = padded_zeros(components, terms)
    exact[:, :terms] = matrix.T
    term_scales = np.sqrt(np.einsum("ij,ij->j", exact, exact)[1:terms] / components) + 1e-20
    panels = _aligned((count, (terms - 1) // _IN_A_LANE, WIDTH, _IN_A_LANE), ROUNDED)
    # Spare components are NaN, which never wins.
    rescaling = np.full((count, 3, WIDTH), np.nan, np.float32)
    packed = PackedMixture(exact, term_scales.astype(np.float32), panels, rescaling)
    _round_weights(packed)
    return packed


def padded_zeros(rows: int, length: int) -> Array:
    """Zeros, with each row padded to a whole number of SIMD vectors."""
    return _aligned((rows, -(-length // LANES) * LANES), np.float32)


def tile_for(mixture: PackedMixture) -> Tile:
    return Tile(
        padded_zeros(TILE, mixture.exact.shape[1]),
        np.zeros((TILE, len(mixture.term_scales)), ROUNDED),
        np.zeros(TILE, np.float32),
        _aligned((len(mixture.panels), TILE, WIDTH), np.float32),
        padded_zeros(TILE, LANES),
        np.zeros((len(mixture.panels), 2), np.int64),
        np.zeros(len(mixture.exact), np.uint32),
        np.zeros(len(mixture.exact), np.float32),
    )


@compiled_without_allocation
def fill_bounds(frames: Array, mixture: PackedMixture, tile: Tile) -> None:
    """Fill the tile from up to TILE frames."""
    terms, rounded, steps, bounds, peaks = tile[:5]
    dimensions = frames.shape[1]
    for t in range(len(frames)):
        x, row = frames[t], terms[t]
        row[0], plain, squared = 1, row[1:], row[1 + dimensions :]
        for d in range(dimensions):
            plain[d], squared[d] = x[d], x[d] * x[d]
        steps[t] = _round(plain, mixture.term_scales, rounded[t])
        for lane in range(LANES):
            peaks[t, lane] = -np.inf
    for p in range(len(bounds)):
        panel, rescaling = mixture.panels[p], mixture.rescaling[p]
        for t in range(0, len(frames), ROWS):
            multiply(rounded[t:], steps[t:], panel, rescaling, bounds[p, t:], peaks[t:])


@compiled
def _round_weights(mixture: PackedMixture) -> None:
    exact, term_scales, panels, rescaling = mixture
    shrink, rounded = (1 / term_scales).astype(np.float32), np.empty(len(term_scales), panels.dtype)
    slack = np.sqrt(len(term_scales)) * _LENGTH + len(term_scales)
    for c in range(len(exact)):
        step = _round(exact[c, 1:], shrink, rounded)
        p, lane = divmod(c, WIDTH)
        rescaling[p, 0, lane], rescaling[p, 1, lane], rescaling[p, 2, lane] = (
            slack * step,
            step,
            exact[c, 0],
        )
        for k in range(len(rounded)):
            panels[p, k // _IN_A_LANE, lane, k % _IN_A_LANE] = rounded[k]


@compiled_without_allocation
def _round(values: Array, factors: Array, out: Array) -> np.float32:
    """Round values × factors into `out`, at a length of _LENGTH. Returns the quantisation step."""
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
