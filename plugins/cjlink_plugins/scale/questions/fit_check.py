"""The wins between each two sets or circles that met, against those that the fit expects."""

from statistics import NormalDist

import numpy as np

from cjlink.model import FittedPart, Floats, Ints, Mask
from cjlink.model.arrays import sum_by
from cjlink.model.columns import coded, representatives
from cjlink.model.questions import FitCheck
from cjlink.model.scale_model import repeat_weight
from cjlink_plugins.scale.questions.settings import QuestionSettings2

_STEP = 0.01  # Of a lead, for a slope.


def fit_check(part: FittedPart, settings: QuestionSettings2) -> FitCheck | None:
    """None if no row joins two of them."""
    problem, fit, rows = part.problem, part.fit, part.problem.rows
    level = problem.level_of
    weight = rows.count * repeat_weight(rows.repeats, fit.constants.rho)[rows.repeat]
    if fit.conduct is not None:
        weight = np.where(fit.conduct == 0, weight, 0)
    across = np.flatnonzero((level[rows.a] != level[rows.b]) & (weight > 0))
    if not len(across):
        return None
    rows, weight = rows.take(across), weight[across]
    expected, slope, scatter = _expected(part, across)

    # Each two are put with the one that the fit places higher first.
    mean = np.bincount(level, fit.items.mean) / np.bincount(level)
    a_is_higher = mean[level[rows.a]] > mean[level[rows.b]]
    higher, lower = np.where(a_is_higher, [rows.a, rows.b], [rows.b, rows.a])
    pair = coded(level[higher], level[lower])
    n_pairs = int(pair.max()) + 1
    size = sum_by(pair, weight, n_pairs)
    won = sum_by(pair, weight * np.where(a_is_higher, rows.score, 1 - rows.score), n_pairs)
    due = sum_by(pair, weight * np.where(a_is_higher, expected, 1 - expected), n_pairs)
    variance = sum_by(pair, weight * scatter, n_pairs)
    sitting = coded(pair, rows.judge)
    by_taste = 2 * (fit.constants.taste_sd * np.bincount(sitting, weight * slope)) ** 2
    variance += np.bincount(pair[representatives(sitting, len(by_taste))], by_taste)

    def misfits(excess: Floats, variance: Floats, size: Floats, tests: int) -> Mask:
        limit = -NormalDist().inv_cdf(settings.false_alarm / (4 * tests))
        # Less half a win, since wins come whole.
        is_clear = np.abs(excess) - 0.5 > limit * np.sqrt(variance)
        return np.asarray(is_clear & (np.abs(excess) > settings.least_misfit * size))

    each = representatives(pair, len(size))
    totals = np.sum([won - due, variance, size], axis=1, keepdims=True)
    together = misfits(totals[0], totals[1], totals[2], tests=1)
    return FitCheck(
        higher=higher[each],
        lower=lower[each],
        judgements=size,
        won=won,
        expected=due,
        misfits=misfits(won - due, variance, size, len(size)),
        misfit_in_all=bool(together[0]),
    )


def _expected(part: FittedPart, chosen: Ints) -> tuple[Floats, Floats, Floats]:
    """A's expected share of each row, its slope in the lead, and its variance."""
    fit, rows, constants = part.fit, part.problem.rows.take(chosen), part.fit.constants
    sharpness, caution = (
        np.nan_to_num(x.mean, nan=1)[rows.judge] for x in (fit.sharpness, fit.caution)
    )
    side = np.nan_to_num(fit.side_bias.mean, nan=constants.shared_side_bias)[rows.judge]
    lead = fit.items.mean[rows.a] - fit.items.mean[rows.b] + np.where(rows.ordered, side, 0)
    lead += np.nan_to_num(fit.adjustments.mean) @ rows.differences
    # Doubt that the two items share, as about a far origin, is no doubt about their difference.
    own = fit.centred_sd**2
    own = np.minimum(own, constants.item_sd[part.problem.set_of] ** 2)
    doubt = (
        own[rows.a]
        + own[rows.b]
        + 2 * (constants.taste_sd**2 + constants.cluster_sd @ constants.cluster_sd)
    )
    margin, slope, scatter = constants.lead(sharpness * lead, sharpness**2 * doubt, _STEP, caution)
    return (1 + margin) / 2, sharpness * slope / 2, scatter / 4
