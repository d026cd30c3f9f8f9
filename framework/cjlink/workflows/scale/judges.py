"""Checks on each judge: agreement with the others, a lean to one side, and speed.

They are reported, and change no fit.
"""

from statistics import NormalDist

import numpy as np
import pandas as pd

from cjlink.evidence.columns import coded
from cjlink.model import Floats, Mask, ScaleFit
from cjlink.model.arrays import sum_by
from cjlink.model.evidence import TIME_TAKEN
from cjlink.model.scale_model import repeat_weight
from cjlink.workflows.checks.judges import normal_deviate
from cjlink.workflows.scale.keys import JudgeFlags
from cjlink.workflows.scale.problems import Part

DISAGREES, LEANS, HURRIES = FLAGS = "disagrees", "leans", "too_fast"
_STEP = 1e-4  # Of η, for a slope.


def judge_checks(part: Part, fit: ScaleFit, rows: pd.DataFrame, rules: JudgeFlags) -> pd.DataFrame:
    """A row for each of the part's judges, with a column for each flag."""
    own, n, sides = part.rows, len(part.judges), fit.side_bias
    repeats = own.repeats[own.repeat]
    weight = own.count * repeat_weight(repeats, fit.constants.rho)
    gave, (by_side, with_side) = 2 * own.score - 1, _expected_by_others(part, fit, weight)
    expected = with_side - by_side

    def total(values: Floats) -> Floats:
        return sum_by(own.judge, weight * values, n)

    def beyond_chance(z: Floats, tails: int) -> Mask:
        """By Bonferroni's rule, over the part's judges."""
        return z > -NormalDist().inv_cdf(min(rules.false_alarm / (tails * n), 0.5))

    with np.errstate(divide="ignore", invalid="ignore"):
        # The slope of a judge's choices on what the others expect is 1 if alike, and 0 for a coin.
        information, decided = total(expected**2), np.abs(gave) * (expected != 0)
        slope = total((gave - by_side) * expected) / information
        scatter = expected**2 * (1 - with_side**2)
        skew = total(2 * scatter * expected * with_side)
        by_taste = _variance_by_taste(part, fit, weight * expected * (1 - with_side**2) / 2)
        shortfall = normal_deviate((1 - slope) * information, total(scatter) + by_taste, skew)
        agreement = total(decided * (gave * expected > 0)) / total(decided)
        lean = np.abs(sides.mean)
        leans = beyond_chance(lean / sides.sd, 2) & (lean > rules.max_side_bias)
    times = median_times(rows, rules.min_timed_rows).reindex(list(part.judges))
    return pd.DataFrame(
        {
            "agreement": agreement if n > 1 else np.nan,
            "median_time": times.to_numpy(),
            DISAGREES: beyond_chance(shortfall, 1) & (slope < rules.min_agreement) & (n > 1),
            LEANS: leans,
            HURRIES: (times < rules.min_time_share * times.median()).to_numpy(),
        }
    )


def _variance_by_taste(part: Part, fit: ScaleFit, slopes: Floats) -> Floats:
    """What ordinary tastes add to the variance of each judge's sum, whose `slopes` are in η."""
    rows, n_sets = part.rows, len(part.sets)
    keys = np.r_[part.set_of[rows.a], part.set_of[rows.b]] + n_sets * np.r_[rows.judge, rows.judge]
    at, tastes = pd.factorize(keys)
    by_taste = sum_by(at, np.r_[slopes, -slopes], len(tastes))
    return fit.constants.taste_sd**2 * sum_by(tastes // n_sets, by_taste**2, len(part.judges))


def _expected_by_others(part: Part, fit: ScaleFit, weight: Floats) -> Floats:
    """A's chance less B's in each row: by side and adjustments alone, and with the scores too.

    The scores leave out all of the judge's rows, by one Newton step from the fit.
    """
    rows, theta, constants = part.rows, fit.items.mean, fit.constants
    sharpness = np.nan_to_num(fit.sharpness.mean, nan=1)[rows.judge]
    side = np.nan_to_num(fit.side_bias.mean)[rows.judge] * rows.ordered
    side = side + sharpness * (np.nan_to_num(fit.adjustments.mean) @ rows.differences)
    pull, information = weight * _pull_and_information(part, fit, sharpness, side)
    item = np.r_[rows.a, rows.b]
    seen = coded(item, np.r_[rows.judge, rows.judge])

    def by_others(values: Floats) -> Floats:
        return np.asarray(np.bincount(item, values)[item] - np.bincount(seen, values)[seen])

    prior = constants.item_sd[part.set_of][item] ** -2.0
    to_set = (fit.expected - theta)[item]
    variance = 1 / (prior + by_others(np.r_[information, information]))
    a, b = np.split(theta[item] + variance * (prior * to_set + by_others(np.r_[pull, -pull])), 2)
    one_set = part.set_of[rows.a] == part.set_of[rows.b]
    leads = np.array([side, side + np.where(np.abs(a - b) < 1e-9, 0, a - b)])
    return 2 * constants.win_chance(leads, sum(np.split(variance, 2)), one_set, rough=True) - 1


def _pull_and_information(part: Part, fit: ScaleFit, sharpness: Floats, side: Floats) -> Floats:
    """Each row's quasi-likelihood slope and information in θ[A] − θ[B], at the fit.

    They allow for clusters, lapses and ties. Without those, the rows of a sharp judge would pull
    hard at scores that the fit has already settled, and the Newton step would overshoot.
    """
    rows, theta, constants = part.rows, fit.items.mean, fit.constants
    eta = sharpness * (theta[rows.a] - theta[rows.b]) + side
    by_clusters = 2 * sharpness**2 * (constants.cluster_sd @ constants.cluster_sd)
    caution = np.nan_to_num(fit.caution.mean, nan=1)[rows.judge]
    expected, slope, scatter = constants.lead(eta, by_clusters, _STEP, caution)
    slope, surprise = sharpness * slope, 2 * rows.score - 1 - expected
    return np.asarray(slope / np.maximum(scatter, 1e-9) * [surprise, slope])


def median_times(rows: pd.DataFrame, least_timed: int) -> "pd.Series[float]":
    """In the file's own unit. A time of zero or less was not measured."""
    timed = rows[rows[TIME_TAKEN] > 0] if TIME_TAKEN in rows else rows[:0].assign(time_taken=0.0)
    by_judge = timed.groupby("judge")[TIME_TAKEN]
    return by_judge.median().where(by_judge.size() >= least_timed).astype(float)
