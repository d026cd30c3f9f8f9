"""A link's predictions: of the rows that it was fitted to, and of those that were held out."""

import math

import numpy as np

from cjlink.model import FittedLink, Floats, HeldOutScore, Ints, Pairs, Predictions
from cjlink.model.columns import coded
from cjlink.model.estimator import Z_95
from cjlink.model.logistic import logistic
from cjlink_plugins.linking.settings import LinkCheckSettings
from cjlink_plugins.numerics.shares import wilson_interval

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(20)
_SWEEPS = 3


def left_out_chances(
    link: FittedLink, pairs: Pairs, a_won: Floats, settings: LinkCheckSettings
) -> Floats:
    """Each row's own pull is taken back out of its two items' posteriors, which are Gaussian.

    A fit has seen its rows, and so predicts them too well: as they stand, its predictions would
    look badly calibrated.
    """
    theta, judge = link.items.mean, link.judge
    sign = 2 * a_won - 1
    winner_margin = sign * (theta[pairs.a] - theta[pairs.b] + judge.beta * pairs.ordered)
    item_variance = link.items.sd[[pairs.a, pairs.b]] ** 2

    # The variance of the margin with the row, and without it, each of which gives the other.
    with_row = item_variance.sum(axis=0)
    for _ in range(_SWEEPS):
        win = _logistic_at_nodes(winner_margin, with_row)
        chance = np.maximum(judge.win_probability(win), 1e-300)
        slopes = (1 - judge.epsilon) * win * (1 - win) / chance
        pull = _expected(slopes)
        precision = np.maximum(_expected(slopes * (slopes + 2 * win - 1)), 0)
        # A row informs one item only as far as the other is known.
        share = item_variance * precision / (1 + precision * item_variance[::-1])
        kept = np.maximum(1 - share, settings.least_precision_kept)
        without_row = (item_variance / kept).sum(axis=0)
        with_row = without_row / (1 + precision * without_row)

    margin = sign * (winner_margin - without_row * pull)
    return judge.win_probability(_expected(_logistic_at_nodes(margin, without_row)))


def _logistic_at_nodes(mean: Floats, variance: Floats) -> Floats:
    return logistic(mean[:, None] + np.sqrt(variance)[:, None] * _NODES)


def _expected(at_nodes: Floats) -> Floats:
    mean: Floats = at_nodes @ _WEIGHTS / _WEIGHTS.sum()
    return mean


def calibration_groups(
    chance: Floats, won: Floats, count: Floats, settings: LinkCheckSettings
) -> Floats:
    """The groups are of about equal weight, and equal predictions share one."""
    value = np.unique(chance.round(12), return_inverse=True)[1]
    weight = np.bincount(value, count)
    n_groups = int(np.clip(count.sum() // settings.judgements_per_group, 1, settings.most_groups))
    quantile = (weight.cumsum() - weight / 2) / weight.sum()
    group = np.unique((quantile * n_groups).astype(int)[value], return_inverse=True)[1]

    n = np.bincount(group, count).astype(float)
    predicted = np.bincount(group, count * chance) / n
    observed = np.bincount(group, count * won) / n
    return np.array([predicted, observed, *wilson_interval(observed, n, Z_95)])


def held_out_score(held_out: Predictions, settings: LinkCheckSettings) -> HeldOutScore:
    p, a_won, pairs = held_out.chance, held_out.a_won, held_out.pairs
    with np.errstate(divide="ignore", invalid="ignore"):
        pair = coded(np.minimum(pairs.a, pairs.b), np.maximum(pairs.a, pairs.b))
        log_losses = _expected_loss(a_won, -np.log(p), -np.log(1 - p))
        log_loss, log_loss_se = _mean_and_se(log_losses, held_out.count, pair)
    squared_errors = _expected_loss(a_won, (1 - p) ** 2, p**2)
    brier, brier_se = _mean_and_se(squared_errors, held_out.count, pair)
    beats_a_coin = log_loss + settings.coin_z * log_loss_se < math.log(2)
    return HeldOutScore(log_loss, log_loss_se, brier, brier_se, beats_a_coin)


def _expected_loss(a_won: Floats, if_a_wins: Floats, if_b_wins: Floats) -> Floats:
    """An outcome that cannot happen adds nothing, even if its loss is infinite."""
    from_a = np.where(a_won > 0, a_won * if_a_wins, 0)
    from_b = np.where(a_won < 1, (1 - a_won) * if_b_wins, 0)
    return from_a + from_b


def _mean_and_se(losses: Floats, count: Floats, pair: Ints) -> tuple[float, float]:
    """Judgements of one pair share its error of prediction, so the pair is the unit."""
    mean = float(np.average(losses, weights=count))
    totals = np.bincount(pair, count * (losses - mean))
    if len(totals) < 2:
        return mean, math.nan
    return mean, float(np.sqrt(len(totals) * totals.var(ddof=1)) / count.sum())
