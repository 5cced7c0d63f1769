"""Frames against Gaussians on a CPU: fused loops over a tile that stays in its cache.

`tiles` holds their forms for a GPU. Rows of `sums`, `table` and `expected` are whole vectors long.
"""

import numpy as np

from engine.compute.compiled import compiled, in_place
from engine.compute.kernels.bounds import TILE, Packed, Tile, bound
from engine.compute.kernels.simd import LANES, WIDTH, add, dot, lowest_bit, reaching
from engine.core.arrays import Array

PRUNE_NATS = 16.0
"""A component this far below a frame's best has a posterior of 1e-7 at most, and is skipped."""
_USUAL_SLACK = 0.5
"""Nats by which a bound seldom passes its density. Where it does, the search is made again."""


@in_place
def weigh(
    frames: Array,
    mixture: Packed,
    tile: Tile,
    likelihoods: Array,
    sums: Array,
    table: Array,
    expected: Array,
) -> None:
    """Find each log p(xₜ), and put the posteriors γ to the uses that are given any columns.

    `sums` gains as many columns of Σₜ γ·[1, xₜ, xₜ²] as it has, a row a component. `expected`,
    (frames, K), gains Σᵢ γ·tableᵢ for a (components, K) `table`.
    """
    found, shares = tile.found, tile.values
    for t in range(len(frames)):
        row = t % TILE
        if row == 0:
            bound(frames[t : t + TILE], mixture, tile)
        guess = _highest(tile.peaks[row], LANES) - _USUAL_SLACK
        count = _reaching(mixture, tile, row, guess - PRUNE_NATS)
        peak = _highest(shares, count)
        if peak < guess:
            count = _reaching(mixture, tile, row, peak - PRUNE_NATS)
            peak = _highest(shares, count)
        mass = np.float32(0)
        for k in range(count):
            shares[k] = np.exp(shares[k] - peak)
            mass += shares[k]
        likelihoods[t] = peak + np.log(mass)
        if sums.shape[1]:
            for k in range(count):
                add(sums, found[k], tile.terms, row, shares[k] / mass)
        if table.shape[1]:
            for k in range(count):
                add(expected, t, table, found[k], shares[k] / mass)


@in_place
def best(frames: Array, mixture: Packed, tile: Tile, chosen: Array) -> None:
    """Fill `chosen`, (frames, n), with each frame's n best components, best first."""
    n, values = chosen.shape[1], tile.values
    for t in range(len(frames)):
        row = t % TILE
        if row == 0:
            bound(frames[t : t + TILE], mixture, tile)
        # Look a little below the peak, and further until enough beat all that were not looked at.
        peak = _highest(tile.peaks[row], LANES)
        count, sure, nats = 0, 0, np.float32(2 * (n - 1) + _USUAL_SLACK)
        while sure < n and nats < np.inf:
            count, sure = _reaching(mixture, tile, row, peak - nats), 0
            for k in range(count):
                sure += values[k] >= peak - nats
            nats = np.float32(2) * nats + np.float32(1)
        for rank in range(min(n, count)):
            top, most = 0, _highest(values, count)
            for k in range(count):
                top = k if values[k] == most else top
            chosen[t, rank], values[top] = tile.found[top], -np.inf


@in_place
def _reaching(mixture: Packed, tile: Tile, row: int, floor: np.float32) -> int:
    """List the components whose bounds reach `floor`, with their log densities, and count them."""
    # Few panels have any, and a branch on each would be mispredicted, so those are listed first.
    count, listed = 0, 0
    for p in range(len(tile.bounds)):
        bits = reaching(tile.bounds, (p * TILE + row) * WIDTH, floor)
        tile.marks[listed, 0], tile.marks[listed, 1] = p, bits
        listed += bits != 0
    for k in range(listed):
        p, bits = tile.marks[k, 0], tile.marks[k, 1]
        while bits:
            tile.found[count] = p * WIDTH + lowest_bit(bits)
            count += 1
            bits &= bits - 1
    for k in range(count):
        tile.values[k] = dot(mixture.exact, tile.found[k], tile.terms, row)
    return count


@in_place
def _highest(values: Array, count: int) -> np.float32:
    most = np.float32(-np.inf)
    for k in range(count):
        most = values[k] if values[k] > most else most
    return most


@compiled
def shortlisted(
    frames: Array, shortlist: Array, shift: Array, means: Array, halves: Array, constants: Array
) -> Array:
    """(models,) Σₜ log Σ p(xₜ − shift, component) over each frame's shortlisted components."""
    models, n = means.shape[1], shortlist.shape[1]
    totals = np.zeros(models)
    values = np.empty((models, n), np.float32)
    moved = np.empty(frames.shape[1], np.float32)
    for t in range(len(frames)):
        for k in range(n):
            c = shortlist[t, k]
            for d in range(len(moved)):
                moved[d] = frames[t, d] - shift[c, d]
            for m in range(models):
                mean, half = means[c, m], halves[c, m]
                distance = np.float32(0)
                for d in range(len(moved)):
                    distance += (moved[d] - mean[d]) ** 2 * half[d]
                values[m, k] = constants[c, m] - distance
        for m in range(models):
            peak = values[m, 0]
            for k in range(1, n):
                peak = max(peak, values[m, k])
            mass = np.float32(0)
            for k in range(n):
                mass += np.exp(values[m, k] - peak)
            totals[m] += peak + np.log(mass)
    return totals
