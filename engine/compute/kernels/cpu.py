"""Gaussian kernels for a CPU: fused loops over a tile of frames that fits the processor's cache.

Rows of `sums`, `table` and `expected` are padded to a whole number of SIMD vectors.
"""

import numpy as np

from engine.compute.compiled import compiled, compiled_without_allocation
from engine.compute.kernels.bounds import TILE, PackedMixture, Tile, fill_bounds
from engine.compute.kernels.simd import LANES, WIDTH, add, dot, lowest_bit, mask_at_least
from engine.core.arrays import Array

PRUNE_NATS = 16.0
"""A component this far below a frame's best has a posterior of 1e-7 at most, and is skipped."""
_USUAL_SLACK = 0.5
"""A bound rarely exceeds its log density by more than this. If it does, the search is repeated."""


@compiled_without_allocation
def e_step(
    frames: Array,
    mixture: PackedMixture,
    tile: Tile,
    likelihoods: Array,
    sums: Array,
    table: Array,
    expected: Array,
) -> None:
    """Find each log p(xₜ) and the posteriors γ, and update `sums` and `expected` unless empty.

    `sums` gains as many columns of Σₜ γ·[1, xₜ, xₜ²] as it has, a row a component. `expected`,
    (frames, K), gains Σᵢ γ·tableᵢ for a (components, K) `table`.
    """
    candidates, posteriors = tile.candidates, tile.values
    for t in range(len(frames)):
        row = t % TILE
        if row == 0:
            fill_bounds(frames[t : t + TILE], mixture, tile)
        guess = _highest(tile.peaks[row], LANES) - _USUAL_SLACK
        count = _list_candidates(mixture, tile, row, guess - PRUNE_NATS)
        peak = _highest(posteriors, count)
        if peak < guess:
            count = _list_candidates(mixture, tile, row, peak - PRUNE_NATS)
            peak = _highest(posteriors, count)
        mass = np.float32(0)
        for k in range(count):
            posteriors[k] = np.exp(posteriors[k] - peak)
            mass += posteriors[k]
        likelihoods[t] = peak + np.log(mass)
        if sums.shape[1]:
            for k in range(count):
                add(sums, candidates[k], tile.terms, row, posteriors[k] / mass)
        if table.shape[1]:
            for k in range(count):
                add(expected, t, table, candidates[k], posteriors[k] / mass)


def unpruned_log_likelihoods(frames: Array, mixture: PackedMixture) -> Array:
    """Each log p(xₜ), from every component's exact density."""
    weights, split = mixture.exact, 1 + frames.shape[1]
    densities = weights[:, 1:split] @ frames.T
    densities += weights[:, split : 2 * split - 1] @ (frames * frames).T
    densities += weights[:, :1]
    peaks = densities.max(axis=0)
    densities -= peaks
    return np.asarray(peaks + np.log(np.exp(densities, out=densities).sum(axis=0)))


@compiled_without_allocation
def best(frames: Array, mixture: PackedMixture, tile: Tile, chosen: Array) -> None:
    """Fill `chosen`, (frames, n), with each frame's n best components, best first."""
    n, values = chosen.shape[1], tile.values
    for t in range(len(frames)):
        row = t % TILE
        if row == 0:
            fill_bounds(frames[t : t + TILE], mixture, tile)
        # Lower the threshold until n exact densities exceed it, and so beat every skipped one.
        peak = _highest(tile.peaks[row], LANES)
        count, certain, nats = 0, 0, np.float32(2 * (n - 1) + _USUAL_SLACK)
        while certain < n and nats < np.inf:
            count, certain = _list_candidates(mixture, tile, row, peak - nats), 0
            for k in range(count):
                certain += values[k] >= peak - nats
            nats = np.float32(2) * nats + np.float32(1)
        for rank in range(min(n, count)):
            top, most = 0, _highest(values, count)
            for k in range(count):
                top = k if values[k] == most else top
            chosen[t, rank], values[top] = tile.candidates[top], -np.inf


@compiled_without_allocation
def _list_candidates(mixture: PackedMixture, tile: Tile, row: int, floor: np.float32) -> int:
    """List the components whose bounds reach `floor`, with their log densities, and count them."""
    # Few panels hold a candidate. Listing those first avoids a mispredicted branch on each.
    count, listed = 0, 0
    for p in range(len(tile.bounds)):
        bits = mask_at_least(tile.bounds, (p * TILE + row) * WIDTH, floor)
        tile.panel_masks[listed, 0], tile.panel_masks[listed, 1] = p, bits
        listed += bits != 0
    for k in range(listed):
        p, bits = tile.panel_masks[k, 0], tile.panel_masks[k, 1]
        while bits:
            tile.candidates[count] = p * WIDTH + lowest_bit(bits)
            count += 1
            bits &= bits - 1
    for k in range(count):
        tile.values[k] = dot(mixture.exact, tile.candidates[k], tile.terms, row)
    return count


@compiled_without_allocation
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
