"""Finds a class that too few judgements join to the rest of its set to place it."""

from typing import NamedTuple

import numpy as np

from cjlink.model import Comparisons, Floats, Ints, Mask
from cjlink.model.arrays import components, sum_by
from cjlink.model.stamp import DEFAULT_SEED

# With fewer judgements than this for each of its items, the prior has most of the say in its level.
_MOST_FOR_AN_ITEM = 2
# Pairs that are drawn at random leave no group with so many more judgements inside than out.
_INSIDE_FOR_EACH_OUT = 4
_STEPS = 60


class ThinJoin(NamedTuple):
    items: int
    judgements: int
    """Those that join the items to all the others."""


def thin_join(rows: Comparisons, in_set: Mask, least: int) -> ThinJoin | None:
    """The most thinly joined group of `least` or more items of one set, if it is too thin.

    The other set stands as one node, the last. A random walk evens out within a class long before
    it does between classes, so the cuts to try are those along its values (a spectral sweep).
    """
    other = int(in_set.sum())
    node = np.where(in_set, in_set.cumsum() - 1, other)
    a, b = node[rows.winner], node[rows.loser]
    group = components(a, b, other + 1)
    kept = (a != b) & (group[a] == group[other])
    if not kept.any():
        return None
    nodes, ends = np.unique(np.r_[a[kept], b[kept]], return_inverse=True)
    ends, count, size = ends.reshape(2, -1), rows.count[kept], len(nodes)
    walked = _walked(ends, count, size)
    found = []
    for values in (walked, -walked):
        place = np.argsort(np.argsort(values))
        low, high = np.sort(place[ends], axis=0)
        # Each group is the nodes up to some place, short of the other set.
        inside = sum_by(high, count, size).cumsum()[: place[-1]]
        out = sum_by(low, count, size).cumsum()[: place[-1]] - inside
        items = np.arange(1, place[-1] + 1)
        fewer = np.minimum(items, size - 1 - items)
        thin = (fewer >= least) & (out <= _MOST_FOR_AN_ITEM * fewer)
        # A chain takes one judgement an item just to hold together, and is no class.
        spare = np.minimum(inside - items, count.sum() - inside - out - (size - 1 - items))
        thin &= _INSIDE_FOR_EACH_OUT * out <= spare
        found += [(out[at] / fewer[at], items[at], out[at]) for at in np.flatnonzero(thin)]
    if not found:
        return None
    _, n_items, judgements = min(found)
    return ThinJoin(int(n_items), max(round(judgements), 1))


def _walked(ends: Ints, count: Floats, size: int) -> Floats:
    """Random values, after each node has again and again moved towards those that it met."""
    own, met, weight = ends.ravel(), ends[::-1].ravel(), np.tile(count, 2)
    values, degree = np.random.default_rng(DEFAULT_SEED).random(size), sum_by(own, weight, size)
    for _ in range(_STEPS):
        values = (values + 2 * sum_by(own, weight * values[met], size) / degree) / 3
    return values
