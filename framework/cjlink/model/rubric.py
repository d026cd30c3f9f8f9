"""The interface of a rubric plugin, which turns scores into grades. Levels are numbered from 0."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, TypeVar

import numpy as np
from attrs import field, frozen
from attrs.validators import ge, le

from cjlink.model.arrays import Floats, Ints
from cjlink.model.estimator import Summary
from cjlink.model.outputs import require, require_finite, require_type
from cjlink.model.plugin import OutputChecks, Plugin


@frozen
class RubricSettings:
    """The settings that the `Settings` of every rubric plugin extend.

    Attributes
    ----------
    hard_score : {"median", "mode"}
        Which summary of an item's probabilities is reported as its grade.
    folds : int
        The number of folds in cross-validation, from 2 to 1,000.
    """

    hard_score: Literal["median", "mode"] = "median"
    folds: int = field(default=10, validator=[ge(2), le(1000)])


RubricSettingsT = TypeVar("RubricSettingsT", bound=RubricSettings)


@frozen(eq=False)
class GradedScores:
    """The labelled items of a hub, from which a rubric is calibrated.

    Attributes
    ----------
    theta, sd : ndarray of float
        Each item's score, and its posterior SD.
    level : ndarray of int
        Each item's grade. Every level from 0 to the highest has at least one item.
    """

    theta: Floats
    sd: Floats
    level: Ints


@frozen(eq=False, kw_only=True)
class RubricCalibration:
    """A fitted rubric: P(Y ≤ k | θ) = logit⁻¹(thresholds[k] − slope·z) for the level Y.

    Attributes
    ----------
    centre, scale : float
        They standardise a score, as z = (θ − centre) / scale.
    thresholds : ndarray of float
        One fewer than the levels, in rising order.
    slope : float
        The change in log odds for one unit of z.
    cov : ndarray of float
        The covariance matrix of the thresholds and then the slope.
    loglik : float
        The log likelihood at the estimate.
    score_variance : float
        The mean posterior variance of z that the fit integrated over.
    cutpoints : Summary or None
        The scores at which a level or above becomes an even chance. A rubric plugin leaves it out,
        and the rules of grading give it.
    """

    centre: float
    scale: float
    thresholds: Floats
    slope: float
    cov: Floats = field(repr=False)
    loglik: float
    score_variance: float = 0.0
    cutpoints: Summary | None = field(default=None, repr=False)

    def standardised(self, theta: Floats) -> Floats:
        """Put scores on the scale of the slope.

        Parameters
        ----------
        theta : ndarray of float
            The scores.

        Returns
        -------
        ndarray of float
            z = (θ − centre) / scale.
        """
        return (theta - self.centre) / self.scale


@frozen(eq=False)
class Cohort:
    """Linked items that are to be graded together.

    Attributes
    ----------
    theta : ndarray of float
        Their scores, on the hub's own origin.
    covariance : ndarray of float
        The posterior covariance matrix of those scores.
    seed : int
        The seed for simulating their grades.
    """

    theta: Floats
    covariance: Floats
    seed: int


@frozen(eq=False)
class SimulatedGrades:
    """Simulated gradings of a cohort, from which the intervals of its shares are read.

    Attributes
    ----------
    counts : ndarray of int
        How many of the cohort's items got each level, as draws × levels.
    confidence : float
        The level of the intervals, such as 0.95.
    """

    counts: Ints
    confidence: float


def _check_rubric_calibration(found: RubricCalibration, graded: GradedScores, _: object) -> None:
    require_type(found, RubricCalibration)
    cuts = int(graded.level.max())
    require_finite(found.thresholds, (cuts,), "thresholds")
    require_finite([found.centre, found.scale, found.slope], (3,), "a centre, scale and slope")
    require_finite(found.cov, (cuts + 1, cuts + 1), "a covariance")


def _check_level_chances(p: Floats, fit: RubricCalibration, theta: Floats, _: object) -> None:
    require_finite(p, (len(theta), len(fit.thresholds) + 1), "probabilities")
    require(np.min(p, initial=0) >= 0, "negative probabilities")
    require(np.isclose(np.sum(p, axis=1), 1), "probabilities that do not sum to 1")


def _check_grades(
    found: SimulatedGrades | None,
    fit: RubricCalibration,
    cohort: Cohort,
    _: object,
) -> None:
    if found is not None:
        levels = len(fit.thresholds) + 1
        require_finite(found.counts, (len(found.counts), levels), "counts of grades")
        require(found.counts.sum(axis=1) == len(cohort.theta), "other than one grade an item")


class Rubric(Plugin[RubricSettingsT], ABC):
    """The base class of a plugin that turns scores into grades.

    Its `Settings` extend `RubricSettings`, and `describe` receives no facts.

    Attributes
    ----------
    integrates : bool
        Whether it uses the scores' uncertainty. If not, it is given SDs of zero.
    """

    kind = "rubric"
    output_checks: ClassVar[OutputChecks] = {
        "calibrate": _check_rubric_calibration,
        "probabilities": _check_level_chances,
        "simulate": _check_grades,
    }
    integrates: ClassVar[bool] = False

    @abstractmethod
    def calibrate(self, graded: GradedScores, settings: RubricSettingsT) -> RubricCalibration:
        """Fit the relation between score and grade.

        Parameters
        ----------
        graded : GradedScores
            The labelled items.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        RubricCalibration
            Its centre, scale, slope and thresholds must be finite. With K levels, it must have K −
            1 thresholds and a K × K covariance.

        Raises
        ------
        FitFailure
            If the numerics fail.
        """

    @abstractmethod
    def probabilities(self, calibration: RubricCalibration, theta: Floats, sd: Floats) -> Floats:
        """Give each item's probability of each grade.

        Parameters
        ----------
        calibration : RubricCalibration
            What `calibrate` returned.
        theta, sd : ndarray of float
            Each item's score, and its posterior SD.

        Returns
        -------
        ndarray of float
            A matrix of items × levels, with no negative entry, in which each row sums to 1.
        """

    def simulate(
        self, calibration: RubricCalibration, cohort: Cohort, settings: RubricSettingsT
    ) -> SimulatedGrades | None:
        """Draw the grades that a cohort might get. Override this if the method gives intervals.

        Parameters
        ----------
        calibration : RubricCalibration
            What `calibrate` returned.
        cohort : Cohort
            The scores, their covariance and a seed.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        SimulatedGrades or None
            Each draw must give every item exactly one grade. The default is None, for no intervals.
        """
        return None
