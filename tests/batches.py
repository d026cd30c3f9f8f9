"""Simulated batches of judgements with no IDs, some separate and some overlapping."""

import numpy as np
import pandas as pd

DESIGNS = {
    "2 items": (2, 0, 400),
    "4 items": (4, 0, 300),
    "8 items": (8, 0, 300),
    "30 items": (30, 0, 300),
    "8 items, 5 judges": (8, 5, 300),
    "100 items, 10 judges": (100, 10, 1000),
}
"""The items, the named judges, and the rows of a batch."""


def batch(rng, theta, n_judges, n_rows, like=None):
    """Random pairs, or those of `like` judged afresh."""
    a = rng.integers(len(theta), size=n_rows)
    b = (a + rng.integers(1, len(theta), size=n_rows)) % len(theta)
    frame = pd.DataFrame({"a": a, "b": b})
    if n_judges:
        frame["judge"] = rng.integers(n_judges, size=n_rows)
    if like is not None:
        frame = like.copy()
    chance = 1 / (1 + np.exp(theta[frame["b"]] - theta[frame["a"]]))
    return frame.assign(y_a=(rng.random(len(frame)) < chance).astype(int))


def in_order(frame):
    return frame.sort_values(["a", "b", "y_a"])


def separate_batches(rng, design):
    n_items, n_judges, n_rows = DESIGNS[design]
    theta = rng.normal(size=n_items)
    one, other = (batch(rng, theta, n_judges, n_rows) for _ in range(2))
    again = batch(rng, theta, n_judges, n_rows, like=one)
    return {
        "as they came": (one, other),
        "a small one second": (one, other[: n_rows // 10]),
        "a small one first": (other[: n_rows // 10], one),
        "sorted": (in_order(one), in_order(other)),
        "sorted by one item": (one.sort_values("a"), other.sort_values("a")),
        "one list twice": (one, again),
        "one list twice, shuffled": (one, again.sample(frac=1, random_state=rng)),
    }


def overlapping_exports(rng, design):
    n_items, n_judges, n_rows = DESIGNS[design]
    whole = batch(rng, rng.normal(size=n_items), n_judges, 2 * n_rows)
    first = whole[:n_rows]
    middle = whole[n_rows // 2 : -n_rows // 2]
    corrected = whole.copy()
    corrected.loc[[50, 150], "y_a"] ^= 1
    return {
        "a later export": (first, whole),
        "an earlier export": (whole, first),
        "newest first": (first, whole[::-1]),
        "corrected": (first, corrected),
        "half": (first, middle),
        "twenty rows": (first, whole[n_rows - 20 :]),
        "a shuffled copy": (first, first.sample(frac=1, random_state=rng)),
        "a later export, sorted": (in_order(first), in_order(whole)),
        "a later export, shuffled": (first, whole.sample(frac=1, random_state=rng)),
        "half, shuffled": (
            first,
            middle.sample(frac=1, random_state=rng),
        ),
    }
