"""Which items can share a scale. Those that no chain of rows joins are in separate parts."""

import numpy as np

from cjlink.model import Ints
from cjlink.model.arrays import components


def part_of_items(set_of: Ints | None, a: Ints, b: Ints, size: int, apart_from: int) -> Ints:
    """Number each item's part from 0, with the largest that has rows first.

    Parameters
    ----------
    set_of : ndarray of int, or None
        Each item's set, or None if no sets are named.
    a, b : ndarray of int
        The items of each row.
    size : int
        The number of items.
    apart_from : int
        This many items of one set, or more, that met only each other are a part of their own.
    """
    group = components(a, b, size)
    if set_of is not None:
        group = _joined_by_sets(set_of, a, b, group, apart_from)
    labels, part, sizes = np.unique(group, return_inverse=True, return_counts=True)
    order = np.lexsort([labels, -sizes, ~np.isin(labels, group[a])])
    return np.argsort(order)[part]


def _joined_by_sets(set_of: Ints, a: Ints, b: Ints, group: Ints, apart_from: int) -> Ints:
    """Naming a set says that its items are alike, so its groups join through a node for the set."""
    size, n_sets = len(group), int(set_of.max()) + 1
    crosses, sizes = np.isin(group, group[a[set_of[a] != set_of[b]]]), np.bincount(group)[group]
    apart = ~crosses & (sizes >= apart_from)
    # A set that met no other keeps its few strays with its largest group.
    by_size = np.lexsort([group, -sizes * apart, set_of])
    largest = group[by_size[np.searchsorted(set_of[by_size], np.arange(n_sets))]]
    apart &= np.isin(set_of, set_of[crosses]) | (group != largest[set_of])
    return components(group[~apart], size + set_of[~apart], size + n_sets)[group]
