"""Simulated judgements and errors, for the suites of several kinds."""

import numpy as np

from cjlink.model import Comparisons, Floats, Ints, Judge, Mask
from cjlink.model.logistic import logistic


def centred(scores: Floats) -> Floats:
    return np.asarray(scores - scores.mean(axis=-1, keepdims=True))


def same_set(sizes: tuple[int, ...]) -> Mask:
    """For each two items, whether they are in one set."""
    set_of = np.repeat(np.arange(len(sizes)), sizes)
    return np.asarray(set_of[:, None] == set_of)


def shuffled_within(sizes: tuple[int, ...], rng: np.random.Generator) -> Ints:
    """A new order of the items, in which the sets keep their places."""
    sets = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    return np.concatenate([rng.permutation(items) for items in sets])


def round_robin(
    theta: Floats, meet: Mask, times: int, judge: Judge, rng: np.random.Generator
) -> Comparisons:
    """Each two items that `meet` are judged so many times in each order."""
    a, b = np.nonzero(meet & ~np.eye(len(theta), dtype=bool))
    p = judge.win_probability(logistic(theta[a] - theta[b] + judge.beta))
    wins = rng.binomial(times, p)
    # Each ordered pair gives a row of a's wins, and one of b's.
    count = np.r_[wins, times - wins]
    a_won = np.repeat([True, False], len(a))
    seen = count > 0
    return Comparisons.of(np.r_[a, a][seen], np.r_[b, b][seen], a_won[seen], count=count[seen])


def rewritten(
    rows: Comparisons, order: Ints | None = None, sides: int = 1, outcomes: int = 1
) -> Comparisons:
    """The rows with their items in a new `order`. −1 swaps the `sides`, or reverses `outcomes`."""
    winner, loser = rows.winner, rows.loser
    if order is not None:
        winner, loser = np.argsort(order)[[winner, loser]]
    first_won = rows.side * sides > 0
    a, b = np.where(first_won, [winner, loser], [loser, winner])
    a_won = first_won if outcomes > 0 else ~first_won
    return Comparisons.of(a, b, a_won, count=rows.count)


def error_root(size: int, sd: float, rng: np.random.Generator) -> Floats:
    """R such that z R, for standard Normal z, has unequal, correlated errors of about `sd`."""
    own = np.diag(rng.uniform(0.6, 1.2, size))
    return sd * (own + rng.normal(0, 0.4 / np.sqrt(size), (size, size)))
