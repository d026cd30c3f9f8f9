"""The cumulative logit in the true score, integrated over each item's Normal posterior."""

import numpy as np
from attrs import field, frozen
from attrs.validators import ge, gt, le, lt
from scipy.linalg import lapack

from cjlink.model import (
    Cohort,
    Floats,
    GradedScores,
    Ints,
    Rubric,
    RubricCalibration,
    SimulatedGrades,
)
from cjlink.model.plugin import later_setting
from cjlink_plugins.descriptions import MCCULLAGH
from cjlink_plugins.rubric.logistic_normal import derivatives, expectation
from cjlink_plugins.rubric.newton import OrdinalSettings, maximise
from cjlink_plugins.rubric.ordinal_linear import TINY, intercept_only, level_probabilities

_LOGISTIC_VARIANCE = np.pi**2 / 3
_DIFFERENCE_STEP = 1e-5


@frozen
class MarginalSettings(OrdinalSettings):
    draws: int = field(default=4000, validator=[ge(100), le(1_000_000)])
    """Simulated gradings of the cohort, behind the intervals of its shares."""
    confidence: float = field(default=0.95, validator=[gt(0), lt(1)])
    """The level of those intervals."""
    draws_at_once: int = later_setting(500, ge(1))
    """The gradings that are held in memory together. It sets the order of the random numbers."""


class Coordinates:
    """x = (a, w), where thresholds = a·cosh(rw), slope = sinh(rw)/r and r² = Var z / (π²/3).

    Error in z flattens the curves by about cosh(rw). Labels show only the flattened curves, so
    they may allow any large slope. In x the posterior is near Normal all the same.
    """

    def __init__(self, score_variance: float) -> None:
        self.r = max(np.sqrt(score_variance / _LOGISTIC_VARIANCE), np.sqrt(TINY))

    def natural(self, x: Floats) -> Floats:
        """The thresholds, and then the slope."""
        rw = self.r * x[..., -1:]
        thresholds = x[..., :-1] * np.cosh(rw)
        slope = np.sinh(rw) / self.r
        return np.concatenate([thresholds, slope], axis=-1)

    def draws(self, calibration: RubricCalibration, n: int, rng: np.random.Generator) -> Floats:
        """Thresholds and slopes from the posterior, which is taken as Normal in x."""
        rw = np.arcsinh(self.r * calibration.slope)
        x = np.append(calibration.thresholds / np.cosh(rw), rw / self.r)
        root = _root(calibration.cov) @ np.linalg.inv(self.jacobian(x)).T
        return self.natural(x + rng.standard_normal((n, len(root))) @ root)

    def jacobian(self, x: Floats) -> Floats:
        """Of `natural`, by x."""
        rw = self.r * x[-1]
        jacobian: Floats = np.cosh(rw) * np.eye(len(x))
        jacobian[:-1, -1] = x[:-1] * self.r * np.sinh(rw)
        return jacobian


class MarginalPosterior:
    """Over x, with flat priors on a and on the flattened slope, tanh(rw)/r."""

    def __init__(self, z: Floats, variance: Floats, level: Ints) -> None:
        self._z = z
        self._variance = variance
        self._n_thresholds = level.max()
        # The thresholds below and above each item's level. The end levels lack one.
        edge = np.stack([level - 1, level])
        self._exists = (edge >= 0) & (edge < self._n_thresholds)
        self._edge = edge.clip(0, self._n_thresholds - 1)
        self.coordinates = Coordinates(float(variance.mean()))

    def _at_edges(self, natural: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean of the linear predictor at each item's edges, its variance, and P(label)."""
        slope = natural[-1]
        mean = natural[self._edge] - slope * self._z
        variance = slope**2 * self._variance
        lower, upper = np.where(self._exists, mean, [[-np.inf], [np.inf]])
        # Subtracting in the nearer tail keeps the digits.
        sign = np.where(lower > 0, -1, 1)
        p = sign * (expectation(sign * upper, variance) - expectation(sign * lower, variance))
        return mean, variance, np.maximum(p, TINY)

    def loglik(self, natural: Floats) -> float:
        _, _, p = self._at_edges(natural)
        return float(np.log(p).sum())

    def value(self, x: Floats) -> float:
        with np.errstate(over="ignore", invalid="ignore"):  # A step too long is only halved.
            log_prior = -2 * np.log(np.cosh(self.coordinates.r * x[-1]))
            return self.loglik(self.coordinates.natural(x)) + float(log_prior)

    def gradient(self, x: Floats) -> Floats:
        natural = self.coordinates.natural(x)
        slope = natural[-1]
        mean, variance, p = self._at_edges(natural)
        # P(label) is the chance of lying below the upper edge, less that of the lower.
        weight = np.where(self._exists, [[-1], [1]], 0) / p
        chance_by_mean, chance_by_variance = derivatives(mean, variance)
        by_mean = weight * chance_by_mean
        by_variance = weight * chance_by_variance
        by_thresholds = np.bincount(self._edge.ravel(), by_mean.ravel(), self._n_thresholds)
        by_slope = (2 * slope * self._variance * by_variance - self._z * by_mean).sum()
        gradient: Floats = np.append(by_thresholds, by_slope) @ self.coordinates.jacobian(x)
        r = self.coordinates.r
        gradient[-1] -= 2 * r * np.tanh(r * x[-1])  # From the prior.
        return gradient

    def information(self, x: Floats) -> Floats:
        """By central differences of the gradient, made symmetric."""
        steps = _DIFFERENCE_STEP * np.eye(len(x))
        falls = np.array([self.gradient(x - step) - self.gradient(x + step) for step in steps])
        return np.asarray((falls + falls.T) / (4 * _DIFFERENCE_STEP))


class OrdinalMarginal(Rubric[MarginalSettings]):
    """The integral over a score is in closed form, by Monahan and Stefanski's (1992) Normal
    mixture.

    Labels show the slope only as flattened by the scores' error, so they may set no upper bound on
    it. The calibration is therefore a posterior mode, under flat priors on the flattened slope and
    thresholds, with Laplace's uncertainty; with exact scores it is the linear fit. Each simulated
    grading draws a calibration, the cohort's scores jointly, and a grade for each item. The graded
    items' errors are taken as independent of each other and of the link's.
    """

    id = "ordinal_marginal"
    version = 1
    summary = "Grades that allow for each score's uncertainty, and shares with intervals."
    description = (
        "It fitted a cumulative-logit model (McCullagh, 1980) with each item's score integrated "
        "over its Normal posterior."
    )
    credit = (MCCULLAGH,)
    integrates = True
    Settings = MarginalSettings

    def calibrate(self, graded: GradedScores, settings: MarginalSettings) -> RubricCalibration:
        centre = float(graded.theta.mean())
        scale = float(graded.theta.std(ddof=1))
        z = (graded.theta - centre) / scale
        variance = (graded.sd / scale) ** 2
        posterior = MarginalPosterior(z, variance, graded.level)
        x, cov = maximise(posterior, intercept_only(graded.level), settings)
        natural = posterior.coordinates.natural(x)
        jacobian = posterior.coordinates.jacobian(x)
        return RubricCalibration(
            centre=centre,
            scale=scale,
            thresholds=natural[:-1],
            slope=float(natural[-1]),
            cov=jacobian @ cov @ jacobian.T,
            loglik=posterior.loglik(natural),
            score_variance=float(variance.mean()),
        )

    def probabilities(self, calibration: RubricCalibration, theta: Floats, sd: Floats) -> Floats:
        mean = calibration.thresholds - calibration.slope * calibration.standardised(theta)[:, None]
        variance = (calibration.slope * sd[:, None] / calibration.scale) ** 2
        return level_probabilities(expectation(mean, variance))

    def simulate(
        self, calibration: RubricCalibration, cohort: Cohort, settings: MarginalSettings
    ) -> SimulatedGrades:
        """Each draw takes a calibration, then all the scores jointly, then a grade for each."""
        rng = np.random.default_rng(cohort.seed)
        drawn = Coordinates(calibration.score_variance).draws(calibration, settings.draws, rng)
        root = _root(cohort.covariance)
        at_or_below = []
        for start in range(0, len(drawn), settings.draws_at_once):
            some = drawn[start : start + settings.draws_at_once]
            thresholds = np.sort(some[:, :-1])
            slope = some[:, -1:]
            theta = cohort.theta + rng.standard_normal((len(some), len(root))) @ root
            latent = slope * calibration.standardised(theta) + rng.logistic(size=theta.shape)
            at_or_below.append((latent[:, None, :] <= thresholds[:, :, None]).sum(axis=2))
        n_items = len(cohort.theta)
        counts = np.diff(np.concatenate(at_or_below), axis=1, prepend=0, append=n_items)
        return SimulatedGrades(counts, settings.confidence)


def _root(covariance: Floats) -> Floats:
    """R with RᵀR = covariance, of any rank, by Cholesky's method with pivots."""
    factor, pivots, rank, _ = lapack.dpstrf(covariance)
    return np.asarray(np.triu(factor)[:rank, np.argsort(pivots)])
