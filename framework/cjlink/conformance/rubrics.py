"""The checks of a rubric, on grades from the cumulative logit that a calibration stands for."""

from functools import cached_property

import numpy as np
from attrs import evolve

from cjlink.conformance import verdicts
from cjlink.conformance.suite import Check, ReplicatedSuite
from cjlink.conformance.verdicts import NotTested, require
from cjlink.kernel.dispatch import ask
from cjlink.model import Cohort, Floats, GradedScores, Ints, RubricCalibration, SimulatedGrades
from cjlink.model.logistic import logistic
from cjlink.workflows.grading.fit import RULES

_THRESHOLDS = np.array([-0.8, 0.7, 2.2])
_SLOPE = 1.4
_LABELLED, _COHORT = 600, 60
_SCORES = np.linspace(-1.5, 2.5, 9)


class RubricSuite(ReplicatedSuite):
    """The checks of a rubric.

    It must recover known probabilities, and give those that its calibration implies; and follow
    reordering, reversal, and a change of origin and unit. Its SEs, and the spread of its simulated
    grades, must be calibrated.
    """

    def checks(self) -> dict[str, Check]:
        return {
            "result shape": self.shape,
            "recovering the truth": self.recovery,
            "covariance": self.covariance,
            "determinism": self.determinism,
            "reordering the items": self.reordering,
            "changing origin and unit": self.rescaling,
            "reversing scores and grades": self.reversal,
            "probabilities that follow the model": self.probabilities,
            **self.calibration_checks(
                "the thresholds' SEs", "the slope's SE", "the cutpoints' SDs", "a cohort's grades"
            ),
        }

    def sds(self, sd: Floats) -> Floats:
        return sd if self.plugin.integrates else np.zeros_like(sd)

    def simulated(self, rng: np.random.Generator, size: int = _LABELLED) -> GradedScores:
        """The SDs are posterior ones, so each true score is drawn about the score that is given."""
        theta = rng.normal(0.5, 1.2, size)
        sd = self.sds(rng.uniform(0.2, 0.6, size))
        return GradedScores(theta, sd, _grades(rng.normal(theta, sd), rng))

    def calibrate(self, graded: GradedScores) -> RubricCalibration:
        found: RubricCalibration = self.call("calibrate", graded, self.settings)
        return found

    def chances(self, fit: RubricCalibration, scores: Floats = _SCORES, sd: float = 0.8) -> Floats:
        sds = self.sds(np.full(len(scores), sd))
        return np.asarray(self.call("probabilities", fit, scores, sds))

    def cohort_errors(self, fit: RubricCalibration, rng: np.random.Generator) -> Floats:
        """How far the count of each grade in a new cohort is from the plugin's simulations."""
        own, shared = self.sds(np.array([0.4, 0.25]))
        theta = rng.normal(0.5, 1.2, _COHORT)
        truth = _grades(rng.normal(theta, own) + rng.normal(0, shared), rng)
        cohort = Cohort(theta, own**2 * np.eye(_COHORT) + shared**2, int(rng.integers(2**31)))
        found: SimulatedGrades | None = self.call("simulate", fit, cohort, self.settings)
        counts = np.bincount(truth, minlength=len(_THRESHOLDS) + 1)
        if found is None:
            return np.full(len(counts), np.nan)
        return verdicts.in_sds(found.counts.mean(axis=0) - counts, found.counts.std(axis=0))

    @cached_property
    def graded(self) -> GradedScores:
        return self.simulated(self.rng())

    @cached_property
    def base(self) -> RubricCalibration:
        return self.calibrate(self.graded)

    def replicate(self, rng: np.random.Generator) -> dict[str, Floats]:
        fit = self.calibrate(self.simulated(rng))
        truth = np.r_[_THRESHOLDS - _SLOPE * fit.centre, _SLOPE * fit.scale]
        errors = verdicts.in_sds(np.r_[fit.thresholds, fit.slope] - truth, np.diag(fit.cov) ** 0.5)
        cuts = ask(self.contract, RULES, "cutpoints", fit)
        return {
            "the thresholds' SEs": errors[:-1],
            "the slope's SE": errors[-1:],
            "the cutpoints' SDs": verdicts.in_sds(cuts.mean - _THRESHOLDS / _SLOPE, cuts.sd),
            "a cohort's grades": self.cohort_errors(fit, rng),
        }

    def agrees(self, chances: Floats) -> None:
        verdicts.unmoved(self.chances(self.base), chances, self.plugin.tolerance, "A probability")

    def shape(self) -> None:
        require(np.diff(self.base.thresholds) > 0, "The thresholds do not rise.")
        require(self.base.scale > 0, "The scale is not positive.")

    def recovery(self) -> None:
        fit = self.calibrate(self.simulated(self.rng(), 20 * _LABELLED))
        truth = logistic(_THRESHOLDS - _SLOPE * _SCORES[:, None])
        error = np.abs(self.chances(fit, sd=0).cumsum(axis=1)[:, :-1] - truth).max()
        require(error < 0.05, f"The chance of a grade or below is {error:.2f} from the truth.")

    def covariance(self) -> None:
        if np.isnan(self.base.cov).any():
            raise NotTested("The plugin does not state all of it.")
        verdicts.is_covariance(self.base.cov)

    def determinism(self) -> None:
        was = self.base
        now = self.calibrate(self.graded)
        verdicts.repeated(was.cov, now.cov)
        verdicts.repeated(self.chances(was), self.chances(now))
        verdicts.repeated(self.cohort_errors(was, self.rng()), self.cohort_errors(now, self.rng()))

    def reordering(self) -> None:
        given = self.graded
        backwards = GradedScores(given.theta[::-1], given.sd[::-1], given.level[::-1])
        self.agrees(self.chances(self.calibrate(backwards)))

    def rescaling(self) -> None:
        given = self.graded
        fit = self.calibrate(evolve(given, theta=2 * given.theta + 3, sd=2 * given.sd))
        self.agrees(self.chances(fit, 2 * _SCORES + 3, sd=1.6))

    def reversal(self) -> None:
        given = self.graded
        top = len(_THRESHOLDS)
        fit = self.calibrate(evolve(given, theta=-given.theta, level=top - given.level))
        self.agrees(self.chances(fit, -_SCORES)[:, ::-1])

    def probabilities(self) -> None:
        """The margin leaves room for a plugin that averages over its parameters too."""
        fit = self.base
        nodes, weights = np.polynomial.hermite_e.hermegauss(40)
        z = fit.standardised(_SCORES[:, None] + self.sds(nodes))
        at_or_below = logistic(fit.thresholds[:, None, None] - fit.slope * z) @ weights
        found = self.chances(fit, sd=1).cumsum(axis=1)[:, :-1]
        error = np.abs(found - at_or_below.T / weights.sum()).max()
        fault = f"They are up to {error:.2f} from those that its calibration implies."
        require(error < 0.01, fault)


def _grades(theta: Floats, rng: np.random.Generator) -> Ints:
    return np.searchsorted(_THRESHOLDS, _SLOPE * theta + rng.logistic(size=len(theta)))
