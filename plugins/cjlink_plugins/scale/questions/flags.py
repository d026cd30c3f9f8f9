"""The figures that the rows do not pin down."""

import numpy as np

from cjlink.model import Flags, Ints, Mask, ScaleFit, ScaleProblem
from cjlink.model.arrays import leagues
from cjlink.model.questions import LOST_ALL, SELF_CHECK, THIN_SET, WON_ALL


def flags_of(problem: ScaleProblem, fit: ScaleFit | None) -> Flags:
    rows, set_of, n_sets = problem.rows, problem.set_of, problem.n_sets
    # A tie, or a soft outcome, is a win each way.
    a_won, b_won = rows.score > 0, rows.score < 1
    winner, loser = np.r_[rows.a[a_won], rows.b[b_won]], np.r_[rows.b[a_won], rows.a[b_won]]
    across = set_of[winner] != set_of[loser]
    winning_set, losing_set = set_of[winner[across]], set_of[loser[across]]

    sets = _one_way(winning_set, losing_set, n_sets)
    sets[SELF_CHECK] = np.zeros(n_sets, bool) if fit is None else np.asarray(fit.doubtful, bool)
    items = _one_way(winner, loser, problem.n_items)
    items[THIN_SET] = (sets[WON_ALL] | sets[LOST_ALL] | sets[SELF_CHECK])[set_of]
    return Flags(items, sets, leagues(winning_set, losing_set, n_sets))


def _one_way(winner: Ints, loser: Ints, size: int) -> dict[str, Mask]:
    won, lost = np.bincount(winner, minlength=size) > 0, np.bincount(loser, minlength=size) > 0
    return {WON_ALL: won & ~lost, LOST_ALL: lost & ~won}


def flags_of_group(problem: ScaleProblem, members: Mask) -> list[str]:
    """Whether these items won or lost every row against the rest. A whole set has its own flags."""
    rows, set_of = problem.rows, problem.set_of
    of_their_set = np.isin(set_of, set_of[members]) & problem.counted
    if members.sum() > 1 and members[of_their_set].all():
        return []
    a, b = members[rows.a], members[rows.b]
    shares = np.where(a, rows.score, 1 - rows.score)[a != b]
    won, lost = (shares > 0).any(), (shares < 1).any()
    if won == lost:
        return []
    return [WON_ALL if won else LOST_ALL]
