"""The cumulative-logit model (McCullagh, 1980) on point scores, by maximum likelihood."""

import numpy as np

from cjlink.model import Floats, GradedScores, Ints, Rubric, RubricCalibration
from cjlink.model.logistic import logistic
from cjlink_plugins.descriptions import MCCULLAGH
from cjlink_plugins.rubric.newton import OrdinalSettings, maximise

TINY = np.finfo(float).tiny


def level_probabilities(cumulative: Floats) -> Floats:
    """P(Y = k) from P(Y ≤ k) at each threshold."""
    return np.maximum(np.diff(cumulative, axis=1, prepend=0, append=1), 0)


class PointLikelihood:
    """Over x = (thresholds, slope). An item's level lies between an upper and a lower edge."""

    def __init__(self, z: Floats, level: Ints) -> None:
        top = level.max()
        # An edge is a threshold less slope·z, and so a row of one of these matrices times x.
        self._upper = np.c_[np.eye(top + 1, top)[level], -z]
        self._lower = np.c_[np.eye(top + 1, top, -1)[level], -z]
        self._open_above = np.where(level == top, np.inf, 0)
        self._open_below = np.where(level == 0, -np.inf, 0)

    def _edges(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """Each item's upper and lower edge, and the probability of its level."""
        upper = self._upper @ x + self._open_above
        lower = self._lower @ x + self._open_below
        # F(u) − F(l), in a form that keeps its digits in both tails.
        p = logistic(upper) * logistic(-lower) * -np.expm1(lower - upper)
        return upper, lower, np.maximum(p, TINY)

    def _item_gradients(self, x: Floats) -> Floats:
        upper, lower, p = self._edges(x)
        by_upper = _density(upper) / p
        by_lower = _density(lower) / p
        return np.asarray(by_upper[:, None] * self._upper - by_lower[:, None] * self._lower)

    def value(self, x: Floats) -> float:
        _, _, p = self._edges(x)
        return float(np.log(p).sum())

    def gradient(self, x: Floats) -> Floats:
        return np.asarray(self._item_gradients(x).sum(axis=0))

    def information(self, x: Floats) -> Floats:
        upper, lower, p = self._edges(x)
        gradients = self._item_gradients(x)
        # The logistic density's derivative is −f·tanh(x/2).
        at_upper = _density(upper) * np.tanh(upper / 2) / p
        at_lower = _density(lower) * np.tanh(lower / 2) / p
        from_upper = (self._upper.T * at_upper) @ self._upper
        from_lower = (self._lower.T * at_lower) @ self._lower
        return np.asarray(gradients.T @ gradients + (from_upper - from_lower))


def _density(x: Floats) -> Floats:
    return logistic(x) * logistic(-x)


def intercept_only(level: Ints) -> Floats:
    """The maximum at a slope of zero, as a start."""
    at_or_below = np.bincount(level).cumsum()[:-1]
    thresholds = np.log(at_or_below / (len(level) - at_or_below))
    return np.append(thresholds, 0.0)


class OrdinalLinear(Rubric[OrdinalSettings]):
    """Scores are standardised over the labelled items, and cut points have delta-method intervals.

    It gives no intervals for shares. Every reference holds this calibration too, which `--set
    rubric.plugin=ordinal_linear@1` applies.
    """

    id = "ordinal_linear"
    version = 1
    summary = "Grades by a cumulative logit in the score, which is taken as exact."
    description = (
        "It fitted a cumulative-logit model (McCullagh, 1980) by maximum likelihood, with the "
        "scores taken as exact."
    )
    credit = (MCCULLAGH,)
    Settings = OrdinalSettings

    def calibrate(self, graded: GradedScores, settings: OrdinalSettings) -> RubricCalibration:
        centre = float(graded.theta.mean())
        scale = float(graded.theta.std(ddof=1))
        likelihood = PointLikelihood((graded.theta - centre) / scale, graded.level)
        x, cov = maximise(likelihood, intercept_only(graded.level), settings)
        return RubricCalibration(
            centre=centre,
            scale=scale,
            thresholds=x[:-1],
            slope=float(x[-1]),
            cov=cov,
            loglik=likelihood.value(x),
        )

    def probabilities(self, calibration: RubricCalibration, theta: Floats, sd: Floats) -> Floats:
        z = calibration.standardised(theta)[:, None]
        return level_probabilities(logistic(calibration.thresholds - calibration.slope * z))
