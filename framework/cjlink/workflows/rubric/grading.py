"""From a plugin's probabilities to hard scores, and how well those agree with labels."""

from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from cjlink.errors import InputError, PluginError
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import dispatch, failure_in, plugin_for
from cjlink.kernel.registry import registry
from cjlink.model import Cohort, Floats, GradedScores, Ints, Rubric, RubricCalibration
from cjlink.model.stamp import DEFAULT_SEED
from cjlink.workflows.link.reference_rubric import Agreement, CalibratedRubric

_SPECIMEN_ITEMS, _SPECIMEN_VARIANCE = 12, 0.01


@frozen
class Method:
    """A rubric plugin with its settings."""

    plugin: Rubric[Any]
    settings: Any

    def calibrate(self, graded: GradedScores) -> RubricCalibration:
        given = GradedScores(graded.theta, self._seen(graded.sd), graded.level)
        calibration: RubricCalibration = dispatch(self.plugin, "calibrate", given, self.settings)
        return calibration

    def probabilities(self, calibration: RubricCalibration, theta: Floats, sd: Floats) -> Floats:
        found = dispatch(self.plugin, "probabilities", calibration, theta, self._seen(sd))
        return np.asarray(found, np.float64)

    def specimen(
        self, calibration: RubricCalibration, graded: GradedScores
    ) -> tuple[Floats, Floats]:
        """A few labelled items' probabilities; and the mean and SD of their simulated shares."""
        at = np.argsort(graded.theta, kind="stable")[:: -(-len(graded.theta) // _SPECIMEN_ITEMS)]
        theta, sd = graded.theta[at], self._seen(graded.sd[at])
        cohort = Cohort(theta, np.diag(np.nan_to_num(sd) ** 2 + _SPECIMEN_VARIANCE), DEFAULT_SEED)
        grades = dispatch(self.plugin, "simulate", calibration, cohort, self.settings)
        shares = grades.counts / len(at) if grades else np.zeros((1, 0))
        moments = np.append(shares.mean(axis=0), shares.std(axis=0))
        return self.probabilities(calibration, theta, sd).ravel(), moments

    def _seen(self, sd: Floats) -> Floats:
        return sd if self.plugin.integrates else np.zeros_like(sd)

    def hard_scores(self, probabilities: Floats) -> Ints:
        return (medians if self.settings.hard_score == "median" else modes)(probabilities)

    def grades(
        self, rubric: CalibratedRubric, key: str, theta: Floats, sd: Floats
    ) -> tuple[pd.DataFrame, Floats]:
        """By the saved calibration `key`: a row for each score, and the probabilities alone."""
        if (calibration := rubric.calibrations.get(key)) is None:
            raise InputError(
                f"The rubric was not calibrated by {key}, and a calibration is never refitted.",
                f"Use --set rubric.plugin={rubric.point_method}, or fit the hub again by {key}, "
                "with its SDs.",
            )
        p, levels = self.probabilities(calibration, theta, sd), np.array(rubric.levels, object)
        seen = rubric.labelled["theta"]
        columns = {
            "theta": theta,
            "z": calibration.standardised(theta),
            "grade": levels[self.hard_scores(p)],
            **{f"p_{level}": p[:, k] for k, level in enumerate(levels)},
            "median_label": levels[medians(p)],
            "modal_label": levels[modes(p)],
            # Categories are positions from 1, whatever the labels are.
            "median_category": medians(p) + 1,
            "modal_category": modes(p) + 1,
            "expected_category": p @ np.arange(1, len(levels) + 1),
            "extrapolated": (theta < seen.min()) | (theta > seen.max()),
        }
        # Summed down its columns, so each column is kept together in memory.
        return pd.DataFrame(columns), np.asfortranarray(p)


def method_of(contract: Contract) -> Method:
    return Method(*plugin_for(contract, "rubric"))


def point_method(contract: Contract) -> Method:
    return method_of(contract.amended({"rubric.plugin": registry().in_role("points")}))


def medians(probabilities: Floats) -> Ints:
    """The first level at which the cumulative probability reaches a half."""
    return np.asarray((probabilities.cumsum(axis=1) >= 0.5).argmax(axis=1), np.intp)


def modes(probabilities: Floats) -> Ints:
    """The most probable level; the lower one on a tie."""
    return np.asarray(probabilities.argmax(axis=1), np.intp)


def agreement(predicted: Ints, actual: Ints) -> Agreement:
    gap = predicted - actual
    by_chance = predicted.var() + actual.var() + gap.mean() ** 2
    kappa = 1 - (gap**2).mean() / by_chance if by_chance else np.nan
    exact, adjacent = (float((abs(gap) <= most).mean()) for most in (0, 1))
    return Agreement(len(gap), exact, adjacent, float(kappa))


def cross_validated(method: Method, graded: GradedScores) -> Agreement | None:
    """Items are dealt to the folds in order of level and score, so nothing here is random."""
    dealt = np.argsort(np.lexsort((graded.theta, graded.level))) % method.settings.folds
    predicted = np.empty_like(graded.level)
    for held_out in (dealt == fold for fold in np.unique(dealt)):
        # A level with one item is absent from one fold's training items.
        present, level = np.unique(graded.level[~held_out], return_inverse=True)
        training = GradedScores(graded.theta[~held_out], graded.sd[~held_out], level)
        if len(present) < 2 or np.ptp(training.theta) == 0:
            return None
        try:
            calibration = method.calibrate(training)
        except PluginError as error:
            if failure_in(error):
                return None
            raise
        p = method.probabilities(calibration, graded.theta[held_out], graded.sd[held_out])
        predicted[held_out] = present[method.hard_scores(p)]
    return agreement(predicted, graded.level)
