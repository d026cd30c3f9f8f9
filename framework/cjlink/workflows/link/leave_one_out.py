"""What a link would have predicted for a cross judgement, had it not been fitted to it.

A joint fit has seen its rows, and so predicts them too well: plotted as they stand, its predictions
look badly calibrated. Here each row's own pull is taken back out of its two items' posteriors,
which are treated as Gaussian. Nothing is refitted, and no plugin is needed.
"""

import numpy as np

from cjlink.model import Floats, Pairs
from cjlink.model.logistic import logistic
from cjlink.workflows.link.link import Link

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(20)
_LEAST_KEPT = 0.05
"""Of an item's precision, where one row would seem to hold more than all of it."""


def left_out_probabilities(link: Link, pairs: Pairs, a_won: Floats) -> Floats:
    """The chance that A wins each. It is NaN if the link has no item uncertainty."""
    theta, judge, sign = link.locations.mean, link.judge, 2 * a_won - 1
    winner_margin = sign * (theta[pairs.a] - theta[pairs.b] + judge.beta * pairs.ordered)
    own = link.locations.sd[[pairs.a, pairs.b]] ** 2
    fitted = without = own.sum(axis=0)
    for _ in range(3):
        win = _logistic_at_nodes(winner_margin, fitted)
        chance = np.maximum(judge.win_probability(win), 1e-300)
        slopes = (1 - judge.epsilon) * win * (1 - win) / chance
        slope = _expected(slopes)
        weight = np.maximum(_expected(slopes * (slopes + 2 * win - 1)), 0)
        # A row informs one item only as far as the other is known.
        share = own * weight / (1 + weight * own[::-1])
        without = (own / np.maximum(1 - share, _LEAST_KEPT)).sum(axis=0)
        fitted = without / (1 + weight * without)
    margin = sign * (winner_margin - without * slope)
    return judge.win_probability(_expected(_logistic_at_nodes(margin, without)))


def _logistic_at_nodes(mean: Floats, variance: Floats) -> Floats:
    return logistic(mean[:, None] + np.sqrt(variance)[:, None] * _NODES)


def _expected(at_nodes: Floats) -> Floats:
    mean: Floats = at_nodes @ _WEIGHTS / _WEIGHTS.sum()
    return mean
