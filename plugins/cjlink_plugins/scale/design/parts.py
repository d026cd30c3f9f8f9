"""Which items can share a scale. Those that no chain of rows joins are in separate parts."""

import numpy as np

from cjlink.model import Ints, Meetings
from cjlink.model.arrays import components


def part_of_items(meetings: Meetings, apart_from: int) -> Ints:
    """Number each item's part from 0, with the largest that has rows first.

    `apart_from` items of one set, or more, that met only each other are a part of their own.
    """
    group = components(meetings.a, meetings.b, len(meetings.set_of))
    if meetings.has_sets:
        group = _joined_by_sets(meetings, group, apart_from)
    return numbered_parts(group, meetings)


def numbered_parts(group: Ints, meetings: Meetings) -> Ints:
    labels, part, sizes = np.unique(group, return_inverse=True, return_counts=True)
    has_no_rows = ~np.isin(labels, group[meetings.a])
    order = np.lexsort([labels, -sizes, has_no_rows])
    return np.argsort(order)[part]


def _joined_by_sets(meetings: Meetings, group: Ints, apart_from: int) -> Ints:
    """Naming a set says that its items are alike, so its groups join through a node for the set."""
    set_of, a, b = meetings.set_of, meetings.a, meetings.b
    n_items, n_sets = len(group), int(set_of.max()) + 1
    met_another_set = np.isin(group, group[a[set_of[a] != set_of[b]]])
    group_size = np.bincount(group)[group]
    apart = ~met_another_set & (group_size >= apart_from)

    # A set that met no other keeps its few strays with its largest group.
    by_size = np.lexsort([group, np.where(apart, -group_size, 0), set_of])
    largest = group[by_size[np.searchsorted(set_of[by_size], np.arange(n_sets))]]
    apart &= np.isin(set_of, set_of[met_another_set]) | (group != largest[set_of])
    return components(group[~apart], n_items + set_of[~apart], n_items + n_sets)[group]
