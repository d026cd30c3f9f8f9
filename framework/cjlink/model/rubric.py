"""The interface of a rubric plugin, which turns scores into grades. Levels are numbered from 0."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, TypeVar

import numpy as np
from attrs import field, frozen
from attrs.validators import ge, le

from cjlink.model.arrays import Floats, Ints
from cjlink.model.estimator import Summary
from cjlink.model.plugin import Plugin


@frozen
class RubricSettings:
    """What the `Settings` of every rubric plugin extend."""

    hard_score: Literal["median", "mode"] = "median"
    folds: int = field(default=10, validator=[ge(2), le(1000)])


RubricSettingsT = TypeVar("RubricSettingsT", bound=RubricSettings)


@frozen(eq=False)
class GradedScores:
    """The labelled items of a hub. Each level from 0 to the highest has at least one."""

    theta: Floats
    sd: Floats
    level: Ints


@frozen(eq=False, kw_only=True)
class RubricCalibration:
    """P(Y ≤ k | θ) = logit⁻¹(thresholds[k] − slope·z), where z = (θ − centre) / scale."""

    centre: float
    scale: float
    thresholds: Floats
    slope: float
    cov: Floats = field(repr=False)
    """Of the thresholds, then the slope."""
    loglik: float
    score_variance: float = 0.0
    """The mean posterior variance of z that the fit integrated over."""

    def standardised(self, theta: Floats) -> Floats:
        return (theta - self.centre) / self.scale

    @property
    def cutpoints(self) -> Summary:
        """The scores at which a level or above becomes an even chance, with delta-method SDs."""
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = self.thresholds / self.slope
            jacobian = np.c_[np.eye(len(ratio)), -ratio] * self.scale / self.slope
            variance = np.einsum("ij,jk,ik->i", jacobian, self.cov, jacobian)
            return Summary.normal(self.centre + self.scale * ratio, np.sqrt(variance))


@frozen(eq=False)
class Cohort:
    """Linked scores on the hub's own origin, with their joint uncertainty and a seed."""

    theta: Floats
    covariance: Floats
    seed: int


@frozen(eq=False)
class SimulatedGrades:
    counts: Ints
    """Draws × levels: how many of a cohort's items got each level."""
    confidence: float


class Rubric(Plugin[RubricSettingsT], ABC):
    kind = "rubric"
    integrates: ClassVar[bool] = False
    """Whether it uses the scores' uncertainty. If not, it is given SDs of zero."""

    @abstractmethod
    def calibrate(self, graded: GradedScores, settings: RubricSettingsT) -> RubricCalibration:
        """Fit the calibration, or raise `FitFailure`."""

    @abstractmethod
    def probabilities(self, calibration: RubricCalibration, theta: Floats, sd: Floats) -> Floats:
        """Items × levels."""

    def simulate(
        self, calibration: RubricCalibration, cohort: Cohort, settings: RubricSettingsT
    ) -> SimulatedGrades | None:
        """The grades that the cohort might get, if the method gives intervals."""
        return None
