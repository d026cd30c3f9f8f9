"""Orders of presentation that cannot be told from the sets, or from the items' quality."""

import numpy as np
import pandas as pd

from cjlink.model import Ints, Mask, Meetings, Note
from cjlink.model.arrays import share_in_id_order
from cjlink.model.columns import coded, factorize, representatives
from cjlink_plugins.scale.design.settings import DesignSettings

BY_IDS = Note(
    "order_follows_ids",
    "The first item of a row is nearly always the one with the lower ID, or the higher. That is "
    "how a file is sorted, and not an order that a judge saw, so no side bias is fitted to such "
    "rows. If it was the order shown, add --ordered.",
    warning=True,
)
LOPSIDED = Note(
    "set_always_first",
    "One set is nearly always shown first in the judgements across, so a liking for the first side "
    "cannot be told from a difference between the sets. The interval allows for that. To narrow "
    "it, show each set first equally often.",
    warning=True,
)
ITEM_FIRST = Note(
    "item_always_first",
    "An item is nearly always listed first, so a liking for the first side cannot be told from its "
    "quality. Its interval allows for a usual one. If the judges saw the two in a random order, "
    "add --unordered.",
    warning=True,
)


def lopsided_rows(meetings: Meetings, settings: DesignSettings) -> Ints:
    """A number for each two sets of which one is nearly always first, in their ordered rows."""
    first, second = meetings.set_of[meetings.a], meetings.set_of[meetings.b]
    count = meetings.count * (meetings.ordered & (first != second))
    if not count.any():
        return np.full(len(count), -1)
    # A link's digest covers these numbers, so the sets are numbered as they come in the rows.
    first, second = pd.factorize(np.c_[first, second].ravel())[0].reshape(-1, 2).T
    two_sets = coded(np.minimum(first, second), np.maximum(first, second))
    total = np.bincount(two_sets, count)
    one_way = np.bincount(two_sets, count * (first < second))
    most = np.maximum(one_way, total - one_way)
    lopsided = (total >= settings.min_order_rows) & (most >= settings.lopsided_from * total)
    return np.where(lopsided[two_sets] & (count > 0), two_sets, -1)


def always_first(meetings: Meetings, among: Mask, settings: DesignSettings) -> Mask:
    """The items that are nearly always first in these rows, more often than chance explains."""
    size, chosen = len(meetings.set_of), among & meetings.ordered
    first = np.bincount(meetings.a[chosen], meetings.count[chosen], size)
    shown = first + np.bincount(meetings.b[chosen], meetings.count[chosen], size)
    # By Hoeffding's bound, a fair order gives any such item in under one design in a hundred.
    beyond_chance = (2 * first - shown) ** 2 > 2 * shown * np.log(100 * size)
    return np.asarray((first >= settings.lopsided_from * shown) & beyond_chance)


def follows_ids(meetings: Meetings, settings: DesignSettings) -> bool:
    """Whether the sides of the ordered rows follow the IDs, as text or as numbers.

    IDs often begin with their set's name, so rows that have one set first are no sign of it.
    """
    telling = meetings.ordered & (lopsided_rows(meetings, settings) < 0)
    if not telling.any():
        return False
    id_of, ids = factorize(np.asarray(meetings.item_ids, object), sort=True)
    a, b = id_of[meetings.a[telling]], id_of[meetings.b[telling]]

    # The same pair again is no more evidence of how the file was made.
    pair = coded(a, b)
    once = representatives(pair, pair.max() + 1)
    once = once[a[once] != b[once]]
    if len(once) < settings.min_order_rows:
        return False
    return share_in_id_order(ids, a[once], b[once]) >= settings.id_order_from
