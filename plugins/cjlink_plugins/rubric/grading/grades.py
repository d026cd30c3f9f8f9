"""From the chances of each level to grades and shares, and how well those agree with labels."""

import numpy as np

from cjlink.model import (
    Floats,
    GradedScores,
    Ints,
    ItemGrades,
    LabelAgreement,
    LabelComparison,
    RubricCalibration,
    RubricInUse,
    RubricSettings,
    Shares,
    SimulatedGrades,
    Summary,
)


def cut_scores(calibration: RubricCalibration) -> Summary:
    """Where slope·z meets each threshold, with delta-method SDs."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = calibration.thresholds / calibration.slope
        jacobian = np.c_[np.eye(len(ratio)), -ratio] * calibration.scale / calibration.slope
        variance = np.einsum("ij,jk,ik->i", jacobian, calibration.cov, jacobian)
        return Summary.normal(calibration.centre + calibration.scale * ratio, np.sqrt(variance))


def item_grades(chances: Floats, rubric: RubricSettings) -> ItemGrades:
    """The median is the first level whose cumulative chance reaches a half. Ties go down."""
    median = (chances.cumsum(axis=1) >= 0.5).argmax(axis=1)
    mode = chances.argmax(axis=1)
    return ItemGrades(
        grade=median if rubric.hard_score == "median" else mode,
        median=median,
        mode=mode,
        expected=chances @ np.arange(1, chances.shape[1] + 1),
    )


def level_shares(chances: Floats, simulated: SimulatedGrades | None) -> Shares:
    """Shares are means of chances. Counts of grades would starve the end levels."""
    share = chances.mean(axis=0)
    if simulated is None:
        return Shares(_without_interval(share), _without_interval(_at_or_above(share)))
    drawn = simulated.counts / simulated.counts[0].sum()
    return Shares(
        share=_with_interval(share, drawn, simulated.confidence),
        at_or_above=_with_interval(_at_or_above(share), _at_or_above(drawn), simulated.confidence),
    )


def _at_or_above(amounts: Floats | Ints) -> Floats:
    above = amounts[..., ::-1].cumsum(axis=-1)[..., ::-1]
    return np.asarray(above / above[..., :1], np.float64)


def _with_interval(estimate: Floats, draws: Floats, confidence: float) -> Floats:
    """Simulated shares are whole numbers of items, so a rare level's may all miss its mean."""
    ends = np.quantile(draws, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)
    lower, upper = ends.round(12)  # Or 11 of 40 might be shown as 27% here and as 28% there.
    return np.array([estimate, np.minimum(lower, estimate), np.maximum(upper, estimate)])


def _without_interval(estimate: Floats) -> Floats:
    unknown = np.full_like(estimate, np.nan)
    return np.array([estimate, unknown, unknown])


def agreement(grade: Ints, level: Ints) -> LabelAgreement:
    gap = grade - level
    mean_square_by_chance = grade.var() + level.var() + gap.mean() ** 2
    kappa = 1 - (gap**2).mean() / mean_square_by_chance if mean_square_by_chance else np.nan
    return LabelAgreement(
        items=len(gap),
        exact=float((gap == 0).mean()),
        adjacent=float((abs(gap) <= 1).mean()),
        quadratic_kappa=float(kappa),
    )


def cross_validated(graded: GradedScores, rubric: RubricInUse) -> LabelAgreement | None:
    """Items are dealt to the folds in order of level and score, so nothing here is random."""
    place = np.argsort(np.lexsort((graded.theta, graded.level)))
    fold_of = place % rubric.settings.folds
    predicted = np.empty_like(graded.level)
    for fold in np.unique(fold_of):
        held_out = fold_of == fold
        # A level with one item is absent from one fold's training items.
        present, level = np.unique(graded.level[~held_out], return_inverse=True)
        training = GradedScores(graded.theta[~held_out], graded.sd[~held_out], level)
        if len(present) < 2 or np.ptp(training.theta) == 0:
            return None
        calibration = rubric.calibrate(training)
        if calibration is None:
            return None
        chances = rubric.probabilities(calibration, graded.theta[held_out], graded.sd[held_out])
        predicted[held_out] = present[item_grades(chances, rubric.settings).grade]
    return agreement(predicted, graded.level)


def label_comparison(
    chances: Floats, grade: Ints, level: Ints, simulated: SimulatedGrades | None
) -> LabelComparison:
    position = np.arange(chances.shape[1])
    counts = np.bincount(level, minlength=len(position))
    mean_gap = level.mean() - chances.mean(axis=0) @ position
    if simulated is None:
        gap = _without_interval(mean_gap)
        consistent = None
    else:
        drawn_gaps = (level.sum() - simulated.counts @ position) / len(level)
        gap = _with_interval(mean_gap, drawn_gaps, simulated.confidence)
        _, lower, upper = gap
        consistent = bool(lower <= 0 <= upper)
    return LabelComparison(
        agreement=agreement(grade, level),
        observed=counts / len(level),
        observed_at_or_above=_at_or_above(counts),
        gap=gap,
        consistent=consistent,
    )
