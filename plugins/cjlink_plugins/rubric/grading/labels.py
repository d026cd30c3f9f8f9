"""Whether labels can set a standard: their order, their slope, and how they were sampled."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from cjlink.errors import InputError, some
from cjlink.model import Caveat, Floats, GradedScores, Ints, RubricCalibration
from cjlink.model.grading import UNLABELLED
from cjlink_plugins.rubric.grading.settings import GradingSettings

_LEAST_SD = 1e-9
_BIAS = (
    "If they were picked by grade, the boundaries lean towards the mix that was picked, and so do "
    "the shares. Grade a random sample, or pick by score alone."
)


def refuse_level_out_of_order(
    graded: GradedScores, levels: tuple[str, ...], level_order_z: float, settings: GradingSettings
) -> None:
    """Refuse a level that is far from its place, and plainly scores below a lower level.

    Levels that are upside down as a whole are another fault, which the review names.
    """
    theta, level = graded.theta, graded.level
    n_levels = len(levels)
    df = len(theta) - n_levels
    if df < settings.least_order_df:
        return
    counts = np.bincount(level)
    means = np.bincount(level, theta) / counts
    within_sd = np.sqrt(((theta - means[level]) ** 2).sum() / max(df, 1))
    standard_error = np.maximum(within_sd, _LEAST_SD) * np.sqrt(1 / counts + 1 / counts[:, None])
    # By how many standard errors each level's mean lies above that of each higher level.
    falls = np.triu(means[:, None] - means, 1) / standard_error
    if (falls > 0).sum() > settings.upside_down_from * n_levels * (n_levels - 1) / 2:
        return

    limit = np.sqrt(level_order_z**2 + 4 * np.log(max(n_levels / settings.usual_levels, 1)))
    worst_fall = np.maximum(falls.max(axis=0), falls.max(axis=1))
    astray = (worst_fall > limit) & (_displacement(theta, level) > settings.least_displacement)
    if not astray.any():
        return

    # The level to blame is the one without which the rest are most nearly in order.
    disorder = falls.clip(0) ** 2
    blamed = int((astray * (disorder.sum(axis=0) + disorder.sum(axis=1))).argmax())
    distance = abs(means - means[blamed])
    distance[blamed] = np.inf
    name, nearest = levels[blamed], levels[int(distance.argmin())]
    raise InputError(
        f"The level {name!r} is out of order: its items ({counts[blamed]:,}) score like "
        f"those of {nearest!r}.",
        f"If it stands for no grade, as for an absent pupil, add --missing {name}. If it is "
        "misplaced, give --levels, lowest first. If it is right, raise safeguards.level_order_z.",
    )


def _displacement(theta: Floats, level: Ints) -> Floats:
    """How far each level's scores put it from where its labels do, as a share of the items."""
    counts = np.bincount(level)
    by_labels = (counts.cumsum() - counts / 2) / len(theta)
    place = (theta.argsort().argsort() + 0.5) / len(theta)
    by_scores = np.bincount(level, place) / counts
    return np.asarray(abs(by_labels - by_scores))


def refuse_unbounded_slope(graded: GradedScores) -> None:
    if np.ptp(graded.theta) == 0:
        cause = "Every labelled item has the same score, so scores say nothing of grades."
        raise InputError(cause, "Label items from across the range of scores.")
    by_level = [graded.theta[graded.level == k] for k in range(graded.level.max() + 1)]
    if _are_separated(by_level) or _are_separated(by_level[::-1]):
        raise InputError(
            "The scores separate the levels perfectly, so the slope has no finite estimate.",
            "Label more items, above all near the boundaries, without sight of their scores.",
        )


def _are_separated(groups: list[Floats]) -> bool:
    return all(lower.max() <= higher.min() for lower, higher in pairwise(groups))


def calibration_warnings(
    level: Ints, levels: tuple[str, ...], calibration: RubricCalibration, settings: GradingSettings
) -> Iterator[Caveat]:
    counts = np.bincount(level)
    # By the likelihood ratio, since Wald's test fails just where the slope is steep.
    loglik_without_slope = counts @ np.log(counts / len(level))
    chi_square = 2 * (calibration.loglik - loglik_without_slope)
    if calibration.slope <= 0:
        yield Caveat(
            "slope_not_positive",
            "The slope is not positive: better scores go with lower levels, so no cohort can be "
            "graded. Give --levels lowest first.",
        )
    elif chi_square < settings.least_chi_square:
        yield Caveat(
            "weak_slope",
            "The labels follow the scores no more than chance explains, so grades will say little "
            "about the work. Check that each label is beside its own item, or label more.",
        )
    if lone := [levels[k] for k in np.flatnonzero(counts == 1)]:
        said = f"Only one labelled item has the level {some(lone)}, so its cut is uncertain."
        yield Caveat("single_item_level", said, {"levels": lone})


def sampling_warnings(
    set_of: Ints, theta: Floats, level: Ints, settings: GradingSettings
) -> Iterator[Caveat]:
    """Signs that the labelled items were picked by their grade, and are no fair sample."""
    items = pd.DataFrame({"set": set_of, "theta": theta, "level": level})
    if _are_too_even(items[items["level"] != UNLABELLED], settings):
        said = "The graded items look picked by grade: their grades are more evenly spread than"
        yield Caveat("picked_by_grade", f"{said} chance would give. {_BIAS}")
    elif _score_unlike_the_rest(items, settings):
        said = "The graded items score unlike the rest of their sets, so they look picked."
        yield Caveat("picked_by_grade", f"{said} {_BIAS}")


def _are_too_even(labelled: pd.DataFrame, settings: GradingSettings) -> bool:
    """Quotas give a χ² for equal counts, within each set, that is too small."""
    from scipy.stats import chi2

    counts = labelled.groupby(["set", "level"]).size()
    df = len(counts) - labelled["set"].nunique()
    if df == 0:
        return False
    even = counts.groupby(level="set").transform("mean")
    chi_square = ((counts - even) ** 2 / even).sum()
    return bool(chi2.cdf(chi_square, df) < settings.false_alarm)


def _score_unlike_the_rest(items: pd.DataFrame, settings: GradingSettings) -> bool:
    """They may lie higher or lower than the rest of their sets, or nearer the ends or middle."""
    from scipy.stats import mannwhitneyu

    labelled_sets = items["set"][items["level"] != UNLABELLED]
    peers = items[items["set"].isin(labelled_sets)]
    is_labelled = peers["level"] != UNLABELLED
    if is_labelled.mean() >= settings.nearly_all:
        return False
    place = peers.groupby("set")["theta"].rank(pct=True)
    from_middle = (place - 0.5).abs()
    p_of_place = mannwhitneyu(place[is_labelled], place[~is_labelled]).pvalue
    p_of_spread = mannwhitneyu(from_middle[is_labelled], from_middle[~is_labelled]).pvalue
    return bool(min(p_of_place, p_of_spread) < settings.false_alarm / 2)
