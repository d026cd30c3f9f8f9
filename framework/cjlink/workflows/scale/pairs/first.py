"""A first batch, before any judgement: connected, and even."""

import math
from itertools import cycle

import numpy as np
import pandas as pd

from cjlink.errors import InputError
from cjlink.evidence import Source
from cjlink.evidence.item_columns import item_table
from cjlink.evidence.item_tables import item_keys
from cjlink.evidence.options import Values
from cjlink.evidence.sets import item_frame
from cjlink.evidence.spelling import both, twins
from cjlink.model import Ints, limits
from cjlink.workflows.scale.pairs.handout import handout
from cjlink.workflows.scale.pairs.options import checked_seed, named_judges, whole
from cjlink.workflows.scale.pairs.result import NextPairs


def first_pairs(
    items: Source,
    count: int,
    *,
    judges: Values | None = None,
    max_per_item: int | None = None,
    seed: int | None = None,
    encoding: str | None = None,
) -> NextPairs:
    """Pair some items that nobody has judged, so that all are joined and each is shown as often.

    Parameters
    ----------
    items : path or DataFrame
        A table of items, and of their sets if they have any.
    count : int
        The number of pairs. It takes one fewer than the items to join them all.
    judges : str or iterable of str, optional
        Those who will judge. Each gets an equal share.
    max_per_item : int, optional
        How often an item may be shown.
    seed : int, optional
        The default is fixed.
    encoding : str, optional
        That of a text file. By default it is detected.

    Returns
    -------
    NextPairs

    Raises
    ------
    InputError
        If there are too few items, or too few pairs to join them.

    Examples
    --------
    >>> first_pairs(pd.DataFrame({"item": ["p", "q", "r"]}), 3)
    <NextPairs: 3 pairs>
    """
    table, names, seed = item_table(items, encoding), named_judges(judges), checked_seed(seed)
    listed = item_frame(set(zip(*item_keys(table), strict=True)))
    size = len(listed)
    if size < 2:
        raise table.error("There is only one item.", "List at least two.")
    for _, own in listed.groupby("set_id"):
        # A lone letter and its capital may well be two items.
        if alike := [pair for pair in twins(own["item_id"]) if len(pair[0]) > 1]:
            cause = f"The items {both(*alike[0])} look like one."
            raise table.error(cause, "Spell them alike, or rename one.")
    most = min(whole(count, "--count", limits.ROWS), max(len(names), 1) * math.comb(size, 2))
    limit = most if max_per_item is None else whole(max_per_item, "--max-per-item")
    most = min(most, size * limit // 2)
    if most < size - 1:
        cause = f"It takes {size - 1:,} pairs to join {size:,} items, with most shown twice."
        raise InputError(
            cause, "Raise --count or --max-per-item. Ten pairs for each item is usual."
        )
    rng = np.random.default_rng(seed)
    pairs = rng.permutation(size)[_circulant(size, most, rng)]
    # A round that is cut short may show a few items twice before it has shown others once.
    ends = pairs.T.ravel()
    shown = pd.Series(ends).groupby(ends).cumcount().to_numpy()
    pairs = pairs[:, (shown.reshape(-1, 2) < limit).all(axis=1)]
    found = handout(listed, pairs, names, {}, rng)[0]
    return NextPairs(pairs=found, asked=count, seed=seed)


def _circulant(size: int, count: int, rng: np.random.Generator) -> Ints:
    """Items stand in a ring. Each meets its neighbours, and then those at other distances."""
    rounds, found = [], 0
    for distance in cycle([1, *rng.permutation(np.arange(2, size // 2 + 1)).tolist()]):
        rings = math.gcd(size, distance)
        a = (np.arange(rings)[:, None] + distance * np.arange(size // rings)) % size
        # Every other pair goes first, so that a round that is cut short is still even.
        a = np.r_[a[:, 1::2].T.ravel(), a[:, ::2].T.ravel()]
        if 2 * distance == size:  # Straight across the ring, each pair would come twice.
            a = a[: size // 2]
        rounds.append([a, (a + distance) % size])
        found += len(a)
        if found >= count:
            break
    return np.hstack(rounds)[:, :count]
