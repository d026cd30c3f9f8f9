"""Which objects have finite maximum-likelihood locations, and where to report the extreme ones."""

import numpy as np

from cjlink.model import Floats, Ints, Mask
from cjlink.model.arrays import components, leagues, sum_by
from cjlink.model.calibrator import ScoredRows
from cjlink_plugins.equating.adjacent_category import score_probabilities


def among(rows: ScoredRows, objects: Mask) -> ScoredRows:
    return rows[objects[rows.a] & objects[rows.b]]


def not_extreme(rows: ScoredRows, m: int, n: int) -> Mask:
    """What is left once objects with all points or none are removed, again and again."""
    while True:
        for_a, for_b = rows.count * rows.score, rows.count * (m - rows.score)
        won = sum_by(rows.a, for_a, n) + sum_by(rows.b, for_b, n)
        lost = sum_by(rows.a, for_b, n) + sum_by(rows.b, for_a, n)
        kept = (won > 0) & (lost > 0)
        if len((remaining := among(rows, kept)).a) == len(rows.a):
            return kept
        rows = remaining


def connected_groups(rows: ScoredRows, n: int) -> Ints:
    """A label for each object, shared by those that a chain of comparisons joins."""
    return components(rows.a, rows.b, n)


def finite_groups(rows: ScoredRows, m: int, anchored: Mask) -> Ints:
    """Labels shared by objects that chains of wins join both ways (Ford, 1957).

    The gaps between anchors are known, so the anchors count as joined.
    """
    scored, conceded, ring = rows.score > 0, rows.score < m, np.flatnonzero(anchored)
    start = np.r_[rows.a[scored], rows.b[conceded], ring]
    end = np.r_[rows.b[scored], rows.a[conceded], np.roll(ring, 1)]
    return leagues(start, end, len(anchored))


def main_group(labels: Ints, anchored: Mask) -> Mask:
    """The objects in a group with an anchor or, without anchors, in the largest group."""
    return np.isin(labels, labels[anchored] if anchored.any() else np.bincount(labels).argmax())


def extreme_locations(
    rows: ScoredRows, location: Floats, extreme: Mask, tau: Floats, side_bias: float, margin: float
) -> Floats:
    """Where each expected total, against the estimated objects, is `margin` inside its bound.

    An object that met none of them has NaN.
    """
    m, n = len(tau), len(location)
    own, other = np.r_[rows.a, rows.b], np.r_[rows.b, rows.a]
    kept = extreme[own] & np.isfinite(location[other])
    advantage = side_bias * np.r_[1.0 * rows.ordered, -1.0 * rows.ordered]
    own, opponent = own[kept], (location[other] - advantage)[kept]
    count = np.tile(rows.count, 2)[kept]
    won = sum_by(own, count * np.r_[rows.score, m - rows.score][kept], n)
    possible = sum_by(own, count * m, n)
    target = np.clip(won, margin, possible - margin)
    reach = np.nanmax(np.abs(location)) + np.abs(tau).sum() - np.log(margin / (possible.max() + 1))
    reach += abs(side_bias)
    middle = np.zeros(n)
    for halvings in range(60):  # Bisection, to the last bit.
        p, _ = score_probabilities(middle[own] - opponent, tau)
        expected = sum_by(own, count * (np.arange(m + 1) @ p), n)
        middle += np.sign(target - expected) * (reach + 1) / 2**halvings
    return np.where(possible > 0, middle, np.nan)[extreme]
