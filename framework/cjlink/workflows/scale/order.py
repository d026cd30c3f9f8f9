"""Orders of presentation that cannot be told from the sets, or from the items' quality."""

import numpy as np
import pandas as pd

from cjlink.model import Ints
from cjlink.model.arrays import share_in_id_order
from cjlink.model.columns import coded, factorize, representatives
from cjlink.workflows.scale.keys import DesignRules

BY_IDS = (
    "The first item of a row is nearly always the one with the lower ID, or the higher. That is "
    "how a file is sorted, and not an order that a judge saw, so no side bias is fitted to such "
    "rows. If it was the order shown, add --ordered."
)
LOPSIDED = (
    "One set is nearly always shown first in the judgements across, so a liking for the first side "
    "cannot be told from a difference between the sets. The interval allows for that. To narrow "
    "it, show each set first equally often."
)


def lopsided_rows(rows: pd.DataFrame, rules: DesignRules) -> Ints:
    """A number for each two sets of which one is nearly always first, in their ordered rows."""
    if not rows["ordered"].any():
        return np.full(len(rows), -1)
    sets = factorize(rows[["A_set", "B_set"]].to_numpy(object))[0].T
    count = rows["count"].to_numpy() * (rows["ordered"].to_numpy(bool) & (sets[0] != sets[1]))
    if not count.any():
        return np.full(len(rows), -1)
    pair = coded(sets.min(axis=0), sets.max(axis=0))
    total, one_way = np.bincount(pair, count), np.bincount(pair, count * (sets[0] < sets[1]))
    most = np.maximum(one_way, total - one_way)
    lopsided = (total >= rules.min_order_rows) & (most >= rules.lopsided_from * total)
    return np.where(lopsided[pair] & (count > 0), pair, -1)


def follows_ids(rows: pd.DataFrame, rules: DesignRules) -> bool:
    """Whether the sides of the ordered rows follow the IDs, as text or as numbers.

    IDs often begin with their set's name, so rows that have one set first are no sign of it.
    """
    if not (kept := rows["ordered"].to_numpy(bool) & (lopsided_rows(rows, rules) < 0)).any():
        return False
    ends, ids = factorize(rows[["A_item", "B_item"]].to_numpy(object).T, sort=True)
    pair = coded(*(ends := ends[:, kept]))
    # The same pair again is no more evidence of how the file was made.
    ends = ends.T[representatives(pair, pair.max() + 1)]
    ends = ends[ends[:, 0] != ends[:, 1]]
    if len(ends) < rules.min_order_rows:
        return False
    return share_in_id_order(list(ids), ends[:, 0], ends[:, 1]) >= rules.id_order_from
