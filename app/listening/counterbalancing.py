"""Gives a listener's items their conditions, and the conditions their order."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment

from engine.core.arrays import Array

_ROUNDS_AT_ONCE = 40
"""A listener may take thousands of clips, and a linear assignment's time is cubic."""


def block_orders(count: int) -> list[list[int]]:
    """Williams's square: each condition has each place, and follows each other, equally often."""
    first = [(step + 1) // 2 if step % 2 else -(step // 2) for step in range(count)]
    orders = [[(condition + shift) % count for condition in first] for shift in range(count)]
    return orders + [order[::-1] for order in orders] if count % 2 and count > 1 else orders


def spread_conditions(
    labels: Sequence[object], heard: Array, totals: Array, rng: Generator, *, strict: bool
) -> list[int]:
    """A condition for each item: equally many of each, and those that the item has had least.

    `heard` is (items, conditions). Items left over go to the conditions with the lowest `totals`.
    Ties are settled so that each label's items are spread over the conditions. With `strict`,
    that comes before what the items have had.
    """
    count, chosen = len(totals), np.zeros(len(labels), int)
    rotation = np.lexsort((rng.random(count), totals))
    rank = dict(zip(dict.fromkeys(labels), rng.random(len(labels)), strict=False))
    by_label = np.lexsort((rng.random(len(labels)), [rank[label] for label in labels]))
    excess = heard - heard.min(axis=1, keepdims=True)
    for first in range(0, len(labels), count * _ROUNDS_AT_ONCE):
        items = by_label[first : first + count * _ROUNDS_AT_ONCE]
        slots = np.resize(rotation, len(items))
        costs = excess[items][:, slots] ** 2 * (len(items) + 1) + (slots[:, None] != slots)
        if strict:
            kinds = np.array([rank[labels[item]] for item in items])
            costs = np.where(kinds[:, None] == kinds, costs, np.inf)
        chosen[items] = slots[linear_sum_assignment(costs)[1]]
    return list(chosen.tolist())
