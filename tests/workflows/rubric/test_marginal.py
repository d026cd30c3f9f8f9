import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from cjlink.model import Cohort, GradedScores, RubricCalibration
from cjlink_plugins.numerics.gaussian import expected_logistic
from cjlink_plugins.rubric import OrdinalLinear, OrdinalMarginal
from cjlink_plugins.rubric.grading.grades import cut_scores
from cjlink_plugins.rubric.logistic_normal import expectation
from cjlink_plugins.rubric.ordinal_marginal import MarginalPosterior, MarginalSettings

SETTINGS = MarginalSettings()
CUTS = [-1, 0, 1.2]


def graded(size, noise=0.4, sd=(0.1, 1.0), seed=0):
    rng = np.random.default_rng(seed)
    mean = rng.normal(size=size)
    sd = rng.uniform(*sd, size)
    latent = rng.normal(mean, sd) + rng.logistic(0, noise, size)
    return GradedScores(mean, sd, np.searchsorted(CUTS, latent))


def test_the_closed_form_is_the_integral():
    mean, sd = (grid.ravel() for grid in np.meshgrid(np.linspace(-25, 25, 201), [0, 0.5, 2, 10]))
    assert_allclose(expectation(mean, sd**2), expected_logistic(mean, sd), 0, 2.2e-9)


def test_the_gradient():
    scores = graded(60)
    x = np.array([-1.2, 0.1, 0.9, 1.7])
    posterior = MarginalPosterior(scores.theta, scores.sd**2, scores.level)
    assert_allclose(posterior.gradient(x), approx_fprime(x, posterior.value, 1e-7), atol=1e-4)


def test_exact_scores_give_the_linear_calibration():
    scores = graded(200, sd=(0, 0))
    one = OrdinalMarginal().calibrate(scores, SETTINGS)
    other = OrdinalLinear().calibrate(scores, SETTINGS)
    for name in ("thresholds", "slope", "cov"):
        assert_allclose(getattr(one, name), getattr(other, name), 0, 1e-4)


def test_it_recovers_the_slope_that_points_flatten():
    scores = graded(8000)
    marginal = OrdinalMarginal().calibrate(scores, SETTINGS)
    linear = OrdinalLinear().calibrate(scores, SETTINGS)
    assert abs(marginal.slope - 2.5 * marginal.scale) < 3 * np.sqrt(marginal.cov[-1, -1])
    cuts = cut_scores(marginal)
    assert (abs(cuts.mean - CUTS) < 3 * cuts.sd).all()
    assert linear.slope < 2.1


@pytest.mark.parametrize("seed", range(5))
def test_labels_without_noise_give_a_finite_calibration(seed):
    found = OrdinalMarginal().calibrate(graded(60, 1e-9, (0.5, 0.5), seed), SETTINGS)
    assert 2 < found.slope < 100
    assert np.linalg.eigvalsh(found.cov).min() > 0


def test_simulated_grades_carry_each_source_of_uncertainty():
    plugin = OrdinalMarginal()
    theta = np.linspace(-1, 2, 200)

    def simulate(cov, covariance):
        calibration = RubricCalibration(
            centre=0, scale=1, thresholds=np.array([-2.0, 0, 2]), slope=2, cov=cov, loglik=0
        )
        counts = plugin.simulate(calibration, Cohort(theta, covariance, 1), SETTINGS).counts
        return counts, plugin.probabilities(calibration, theta, np.sqrt(covariance.diagonal()))

    apart, p = simulate(np.zeros((4, 4)), 0.25 * np.eye(200))
    assert_allclose(apart.mean(axis=0), p.sum(axis=0), rtol=0.01)
    assert_allclose(apart.var(axis=0), (p * (1 - p)).sum(axis=0), rtol=0.1)
    together, _ = simulate(np.zeros((4, 4)), np.full((200, 200), 0.25))
    unsure, _ = simulate(0.1 * np.eye(4), 0.25 * np.eye(200))
    assert together[:, -1].std() > 3 * apart[:, -1].std()
    assert unsure[:, -1].std() > 1.5 * apart[:, -1].std()
