"""Which objects have finite estimates, where to list the extreme ones, and what to refuse."""

from itertools import compress

import numpy as np
from attrs import frozen

from cjlink.errors import InputError, some
from cjlink.model import CalibrationProblem, Floats, Ints, Mask
from cjlink.model.arrays import components, leagues, sum_by
from cjlink.model.calibrator import ScoredRows
from cjlink_plugins.equating.adjacent_category import score_probabilities

_DROP = "--set equating.fit.separated=drop"
_FIRTH = "--set equating.fit.firth=true"
_TAKE_ONE_GROUP = "Compare the groups, take one with --first-where or --second-where"
_BISECTIONS = 60
"""They reach the last bit."""


class Separated(InputError):
    """The likelihood alone has no finite maximum."""


@frozen(eq=False)
class Classes:
    """What becomes of each object. One that is in no class only ever tied."""

    estimated: Mask
    extreme: Mask
    """It took all of its points or none."""
    separated: Mask
    """No finite estimate joins it to the rest."""


def classify(problem: CalibrationProblem, rows: ScoredRows, drop_separated: bool) -> Classes:
    """The classes under plain maximum likelihood."""
    n = len(problem.objects)
    anchored = np.isfinite(problem.anchors)
    kept = _not_extreme(rows, problem.m, n)
    extreme = _compared(rows, n) & ~kept
    if (anchored & ~kept).any():
        cause = f"An anchor took all of its points or none: {_names(problem, anchored & ~kept)}."
        raise Separated(cause, "Anchor objects that both won and lost.")
    if not kept.any():
        cause = (
            "No finite estimate exists: the judgements never contradict one order, so each of "
            f"{_names(problem, extreme)} wins or loses all that is left."
        )
        raise Separated(cause, "Add judgements, or use `cjlink link`, whose prior copes.")

    rows = among(rows, kept)
    groups = connected_groups(rows, n)
    apart = kept & ~main_group(groups, anchored=np.zeros(n, bool))
    if apart.any() and not drop_separated:
        cause = f"The objects fall into {len(set(groups[kept]))} groups that are not connected"
        if extreme.any():
            cause += ", extreme objects aside"
        cause += f". Outside the largest are {_names(problem, apart)}."
        raise Separated(cause, f"{_TAKE_ONE_GROUP}, or keep the largest with {_DROP}.")

    estimated = main_group(finite_groups(rows, problem.m, anchored), anchored)
    separated = kept & ~estimated
    if separated.any() and not drop_separated:
        cause = (
            f"No finite estimate exists for {_names(problem, separated)}: in groups, they always "
            "beat the other objects or always lose to them."
        )
        raise Separated(cause, f"Add judgements, or leave them out with {_DROP}.")
    _refuse_unused_scores(among(rows, estimated), problem.m)
    return Classes(estimated, extreme, separated)


def classify_for_firth(
    problem: CalibrationProblem, rows: ScoredRows, drop_separated: bool
) -> Classes:
    """The same under Firth's penalty, which needs only that the comparisons are connected."""
    n = len(problem.objects)
    anchored = np.isfinite(problem.anchors)
    compared = _compared(rows, n)
    idle_anchors = anchored & ~compared
    if idle_anchors.any():
        cause = f"An anchor only ever tied: {some(compress(problem.objects, idle_anchors))}."
        raise InputError(cause, "Count ties with --ties half, or anchor other objects.")

    groups = connected_groups(rows, n)
    estimated = compared & main_group(groups, anchored)
    apart = compared & ~estimated
    if apart.any() and not drop_separated:
        cause = (
            f"The objects fall into {len(set(groups[compared]))} groups that are not connected. "
            f"Outside the main one are {_names(problem, apart)}."
        )
        raise InputError(cause, f"{_TAKE_ONE_GROUP}, or keep the main one with {_DROP} {_FIRTH}.")
    _refuse_unused_scores(among(rows, estimated), problem.m)
    return Classes(estimated, extreme=np.zeros(n, bool), separated=apart)


def classify_for_prior(
    problem: CalibrationProblem, rows: ScoredRows, drop_separated: bool
) -> Classes:
    """As under Firth's penalty. But stray objects that plain maximum likelihood would set aside,
    such as a pair that met only each other, are left out and refuse nothing.
    """
    n = len(problem.objects)
    apart = ~main_group(connected_groups(rows, n), np.isfinite(problem.anchors))
    only_strays = not (apart & _not_extreme(rows, problem.m, n)).any()
    return classify_for_firth(problem, rows, drop_separated or only_strays)


def _names(problem: CalibrationProblem, which: Mask) -> str:
    return some(compress(problem.objects, which), 20)


def _refuse_unused_scores(rows: ScoredRows, m: int) -> None:
    """The thresholds are symmetric, so a score counts as used if its mirror image is."""
    used = np.isin(np.arange(m + 1), rows.score)
    unused = np.flatnonzero(~(used | used[::-1]))
    if m > 1 and unused.size:
        cause = f"On a scale of 0 to {m}, no usable row has the response {some(unused)}."
        raise Separated(cause, "Renumber the responses from 0, without gaps.")


def among(rows: ScoredRows, objects: Mask) -> ScoredRows:
    """The rows in which both objects are among these."""
    return rows[objects[rows.a] & objects[rows.b]]


def _compared(rows: ScoredRows, n: int) -> Mask:
    return sum_by(rows.a, rows.count, n) + sum_by(rows.b, rows.count, n) > 0


def _not_extreme(rows: ScoredRows, m: int, n: int) -> Mask:
    """What is left once objects with all points or none are removed, again and again."""
    while True:
        points_of_a = rows.count * rows.score
        points_of_b = rows.count * (m - rows.score)
        won = sum_by(rows.a, points_of_a, n) + sum_by(rows.b, points_of_b, n)
        lost = sum_by(rows.a, points_of_b, n) + sum_by(rows.b, points_of_a, n)
        kept = (won > 0) & (lost > 0)
        remaining = among(rows, kept)
        if len(remaining.a) == len(rows.a):
            return kept
        rows = remaining


def connected_groups(rows: ScoredRows, n: int) -> Ints:
    """A label for each object, shared by those that a chain of comparisons joins."""
    return components(rows.a, rows.b, n)


def finite_groups(rows: ScoredRows, m: int, anchored: Mask) -> Ints:
    """Labels shared by objects that chains of wins join both ways (Ford, 1957).

    The gaps between anchors are known, so the anchors count as joined, in a ring.
    """
    a_scored = rows.score > 0
    b_scored = rows.score < m
    anchors = np.flatnonzero(anchored)
    winner = np.r_[rows.a[a_scored], rows.b[b_scored], anchors]
    loser = np.r_[rows.b[a_scored], rows.a[b_scored], np.roll(anchors, 1)]
    return leagues(winner, loser, len(anchored))


def main_group(labels: Ints, anchored: Mask) -> Mask:
    """The objects in a group with an anchor or, without anchors, in the largest group."""
    if anchored.any():
        return np.isin(labels, labels[anchored])
    return np.asarray(labels == np.bincount(labels).argmax())


def extreme_locations(
    rows: ScoredRows, location: Floats, extreme: Mask, tau: Floats, side_bias: float, margin: float
) -> Floats:
    """Where each expected total, against the estimated objects, is `margin` inside its bound.

    An object that met none of them has NaN.
    """
    m, n = len(tau), len(location)
    # Each row is taken twice, once from the side of each of its objects.
    own, other = np.r_[rows.a, rows.b], np.r_[rows.b, rows.a]
    own_score = np.r_[rows.score, m - rows.score]
    advantage = side_bias * np.r_[1.0 * rows.ordered, -1.0 * rows.ordered]
    kept = extreme[own] & np.isfinite(location[other])
    own = own[kept]
    opponent = (location[other] - advantage)[kept]
    count = np.tile(rows.count, 2)[kept]

    won = sum_by(own, count * own_score[kept], n)
    possible = sum_by(own, count * m, n)
    target = np.clip(won, margin, possible - margin)

    farthest_opponent = np.nanmax(np.abs(location))
    least_share = margin / (possible.max() + 1)
    reach = farthest_opponent + np.abs(tau).sum() - np.log(least_share) + abs(side_bias)
    middle = np.zeros(n)
    for halvings in range(_BISECTIONS):
        p, _ = score_probabilities(middle[own] - opponent, tau)
        expected = sum_by(own, count * (np.arange(m + 1) @ p), n)
        middle += np.sign(target - expected) * (reach + 1) / 2**halvings
    return np.where(possible > 0, middle, np.nan)[extreme]
