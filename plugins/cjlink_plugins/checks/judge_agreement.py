"""Each judge's agreement with the others, lean to one side, and speed, on a joint scale."""

from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen
from attrs.validators import ge, le

from cjlink.model import (
    Floats,
    Ints,
    JudgeCheck,
    JudgeCheckSettings,
    JudgeFindings,
    JudgeProblem,
    Mask,
    ScaleFit,
    ScaleProblem,
)
from cjlink.model.arrays import sum_by
from cjlink.model.columns import coded
from cjlink.model.plugin import later_setting
from cjlink.model.scale_model import Conduct, repeat_weight
from cjlink_plugins.checks.skewed_sums import normal_deviate
from cjlink_plugins.checks.swaps import names_prompts, swaps_in

_STEP = 1e-4  # Of η, for a slope.


@frozen(kw_only=True)
class AgreementSettings(JudgeCheckSettings):
    """Beside those of every judge check:

    Parameters
    ----------
    min_agreement : float
        A judge `disagrees` who shows less than this share of the agreement beyond chance that the
        model expects.
    max_side_bias : float
        A judge `leans` whose side bias is larger than this, in logits.
    min_time_share : float
        A judge is `too_fast` whose median time is under this share of the typical judge's.
    min_timed_rows : int
        That needs so many timed rows.
    max_changed_mind : float
        From version 2, a warning names a judge whose verdict changed on clearly more than this
        share of the pairs that they judged in both orders.
    """

    min_agreement: float = field(default=0.5, validator=le(1))
    max_side_bias: float = field(default=0.3, validator=ge(0))
    min_time_share: float = field(default=0.2, validator=[ge(0), le(1)])
    min_timed_rows: int = field(default=5, validator=ge(1))
    max_changed_mind: float = later_setting(0.2, [ge(0), le(1)])


class JudgeAgreement(JudgeCheck[AgreementSettings]):
    """A judge's choices are set against the scores that the other judges' rows give.

    The slope of the choices on what those scores expect is 1 for a judge like the rest, and 0 for a
    coin. A judge is flagged only if the shortfall, or the side bias, is both large and beyond what
    chance gives a panel of that size, by Bonferroni's rule. Ordinary tastes are allowed for.
    """

    id = "judge_agreement"
    version = 1
    summary = "Agreement with the other judges, side bias and speed, on the joint scale."
    description = (
        "Each judge's choices were tested against the scores from the other judges' judgements."
    )
    needs = "scale"
    allows_for_views = False
    Settings = AgreementSettings

    def check(self, problem: JudgeProblem, settings: AgreementSettings) -> JudgeFindings:
        assert problem.scale
        scale, fit = problem.scale
        n_judges = len(problem.named)

        def beyond_chance(z: Floats, tails: int) -> Mask:
            level = min(settings.false_alarm / (tails * n_judges), 0.5)
            return z > -NormalDist().inv_cdf(level)

        with np.errstate(divide="ignore", invalid="ignore"):
            agreement, slope, shortfall_z = _against_the_others(scale, fit, self.allows_for_views)
            lean = np.abs(fit.side_bias.mean)
            leans = beyond_chance(lean / fit.side_bias.sd, 2) & (lean > settings.max_side_bias)
        disagrees = beyond_chance(shortfall_z, 1) & (slope < settings.min_agreement)
        if n_judges == 1:
            agreement, disagrees = np.full(1, np.nan), np.zeros(1, bool)

        times = np.where(problem.timed_rows >= settings.min_timed_rows, problem.median_time, np.nan)
        typical = pd.Series(times).dropna().median()
        return JudgeFindings(
            disagrees=disagrees,
            leans=leans,
            too_fast=times < settings.min_time_share * typical,
            figures={"agreement": agreement, "median_time": times},
        )


class JudgeAgreement2(JudgeAgreement):
    """This is version 1, but it allows for each judge's own views of the items.

    It also flags whoever the fit gave no say, in all their rows or in some. `say` is the share of a
    judge's judgements that counted.

    Where pairs were judged in both orders, `swaps` is their number, `changed_mind` is the share of
    them on which the verdict changed, and `changed_to_first` is the share of those changes that
    favoured the item shown first. `changes_often` says whether there is a warning.
    """

    version = 2
    summary = "Also allows for judges' own views, and flags those whom the fit gave no say."
    allows_for_views = True

    def check(self, problem: JudgeProblem, settings: AgreementSettings) -> JudgeFindings:
        found = super().check(problem, settings)
        assert problem.scale
        found = evolve(found, figures={**found.figures, **_of_swaps(problem, settings)})
        rows, conduct = problem.scale[0].rows, problem.scale[1].conduct
        if conduct is None:
            return found

        def share(*kinds: Conduct) -> Floats:
            theirs = np.where(np.isin(conduct, kinds), rows.count, 0)
            return np.asarray(np.bincount(rows.judge, theirs) / np.bincount(rows.judge, rows.count))

        say, on_one_side = share(Conduct.SOUND), share(Conduct.ONE_SIDE) > 0
        against = share(Conduct.GUESSES, Conduct.CHOOSES_WORSE) > 0
        return evolve(
            found,
            disagrees=np.where(say > 0, found.disagrees, False) | against,
            leans=found.leans | on_one_side,
            figures={**found.figures, "say": say},
        )


def _of_swaps(problem: JudgeProblem, settings: AgreementSettings) -> dict[str, Any]:
    assert problem.scale
    scale = problem.scale[0]
    swaps = swaps_in(scale)
    if not swaps.pairs.any():
        return {}
    # Rows that name neither a judge nor a prompt may be matches, played at home and away.
    has_a_mind = problem.named | names_prompts(scale)
    is_often = swaps.are_beyond(settings.max_changed_mind, settings.false_alarm)
    with np.errstate(invalid="ignore"):
        return {
            "swaps": swaps.pairs.astype(int),
            "changed_mind": swaps.changes / swaps.pairs,
            "changed_to_first": swaps.to_first / swaps.changes,
            "changes_often": is_often & has_a_mind,
        }


def _against_the_others(
    problem: ScaleProblem, fit: ScaleFit, with_views: bool
) -> tuple[Floats, Floats, Floats]:
    """Each judge's share of agreeing choices, their slope, and its shortfall from 1 in SDs."""
    rows = problem.rows
    weight = rows.count * repeat_weight(rows.repeats[rows.repeat], fit.constants.rho)

    def total(values: Floats) -> Floats:
        return sum_by(rows.judge, weight * values, problem.n_judges)

    # Each of these is 1 for A and −1 for B.
    gave = 2 * rows.score - 1
    by_side, by_side_and_scores = _expected_by_others(
        problem, fit, weight if fit.weights is None else fit.weights
    )
    by_scores = by_side_and_scores - by_side

    information = total(by_scores**2)
    slope = total((gave - by_side) * by_scores) / information
    outcome_variance = 1 - by_side_and_scores**2
    scatter = by_scores**2 * outcome_variance
    slopes = weight * by_scores * outcome_variance / 2
    by_taste = fit.constants.taste_sd**2 * _variance_by_likings(problem, problem.set_of, slopes)
    if with_views:
        view_variance = fit.constants.cluster_sd[problem.judge_clusters] ** 2
        by_taste += view_variance.sum() * _variance_by_likings(
            problem, np.arange(problem.n_items), slopes
        )
    shortfall_z = normal_deviate(
        (1 - slope) * information,
        total(scatter) + by_taste,
        total(2 * scatter * by_scores * by_side_and_scores),
    )
    decided = np.abs(gave) * (by_scores != 0)
    agreement = total(decided * (gave * by_scores > 0)) / total(decided)
    return agreement, slope, shortfall_z


def _variance_by_likings(problem: ScaleProblem, liked: Ints, slopes: Floats) -> Floats:
    """What a unit of variance, in each judge's liking for each set or item, adds to their sum's.

    `liked` gives each item's set, or the item itself. The sum's `slopes` are in η.
    """
    rows, size = problem.rows, int(liked.max()) + 1
    ends = liked[np.r_[rows.a, rows.b]]
    liking_of, likings = pd.factorize(ends + size * np.r_[rows.judge, rows.judge])
    by_liking = sum_by(liking_of, np.r_[slopes, -slopes], len(likings))
    return sum_by(likings // size, by_liking**2, problem.n_judges)


def _expected_by_others(problem: ScaleProblem, fit: ScaleFit, weight: Floats) -> Floats:
    """A's chance less B's in each row: by side and adjustments alone, and with the scores too.

    The scores leave out all of the judge's rows, by one Newton step from the fit.
    """
    rows, theta, constants = problem.rows, fit.items.mean, fit.constants
    sharpness = np.nan_to_num(fit.sharpness.mean, nan=1)[rows.judge]
    side = np.nan_to_num(fit.side_bias.mean)[rows.judge] * rows.ordered
    side = side + sharpness * (np.nan_to_num(fit.adjustments.mean) @ rows.differences)
    pull, information = weight * _pull_and_information(problem, fit, sharpness, side)
    item = np.r_[rows.a, rows.b]
    item_and_judge = coded(item, np.r_[rows.judge, rows.judge])

    def by_others(values: Floats) -> Floats:
        by_all = np.bincount(item, values)[item]
        return np.asarray(by_all - np.bincount(item_and_judge, values)[item_and_judge])

    prior_precision = constants.item_sd[problem.set_of][item] ** -2.0
    prior_pull = prior_precision * (fit.expected - theta)[item]
    variance = 1 / (prior_precision + by_others(np.r_[information, information]))
    a, b = np.split(theta[item] + variance * (prior_pull + by_others(np.r_[pull, -pull])), 2)
    one_set = problem.set_of[rows.a] == problem.set_of[rows.b]
    leads = np.array([side, side + np.where(np.abs(a - b) < 1e-9, 0, a - b)])
    return 2 * constants.win_chance(leads, sum(np.split(variance, 2)), one_set, rough=True) - 1


def _pull_and_information(
    problem: ScaleProblem, fit: ScaleFit, sharpness: Floats, side: Floats
) -> Floats:
    """Each row's quasi-likelihood slope and information in θ[A] − θ[B], at the fit.

    They allow for clusters, lapses and ties. Without those, the rows of a sharp judge would pull
    hard at scores that the fit has already settled, and the Newton step would overshoot.
    """
    rows, theta, constants = problem.rows, fit.items.mean, fit.constants
    eta = sharpness * (theta[rows.a] - theta[rows.b]) + side
    by_clusters = 2 * sharpness**2 * (constants.cluster_sd @ constants.cluster_sd)
    caution = np.nan_to_num(fit.caution.mean, nan=1)[rows.judge]
    expected, slope_in_eta, scatter = constants.lead(eta, by_clusters, _STEP, caution)
    slope = sharpness * slope_in_eta
    surprise = 2 * rows.score - 1 - expected
    return np.asarray(slope / np.maximum(scatter, 1e-9) * [surprise, slope])
