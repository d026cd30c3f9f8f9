import numpy as np
import pytest
from scipy import integrate, special, stats

from cjlink.model import BetaPrior, Judge, LogNormalPrior, NormalPrior, RankingProblem, helmert
from cjlink_plugins.estimators.gaussian_posterior_bridge import BridgePosterior, bridge
from cjlink_plugins.numerics.dense import joint_covariance
from cjlink_plugins.numerics.gaussian import expected_logistic
from cjlink_plugins.numerics.likelihood import RowTerms
from cjlink_plugins.numerics.posterior import JointPosterior
from cjlink_plugins.ranking.bayes_btl import RankingPosterior
from tests.workloads import simulate

WORKLOAD = simulate(5, 30, 25, 0.7, judge=Judge(0.3, 0.1))
PROBLEM = WORKLOAD.problem(shape_sd=(1.4, 0.7), offset_prior=NormalPrior(0.5, 2))


def differences(function, x, step=1e-5):
    return np.array(
        [(function(x + e) - function(x - e)) / (2 * step) for e in step * np.eye(len(x))]
    )


def bridge_posterior():
    draws = np.random.default_rng(0).normal(size=(2, 40, 5))
    return BridgePosterior(PROBLEM, *(bridge(own, (0.0,)) for own in draws))


def ranking_posterior():
    priors = {"beta": NormalPrior(0.1, 0.3), "epsilon": BetaPrior(2, 20)}
    shape_sd = LogNormalPrior(1.2, 0.5)
    return RankingPosterior(
        RankingProblem(sizes=(5, 5), rows=PROBLEM.within, shape_sd=shape_sd, **priors)
    )


@pytest.mark.parametrize("epsilon", [0, 0.07, 1])
def test_row_terms(epsilon):
    eta = np.linspace(-12, 12, 49)
    step = 1e-5
    terms = RowTerms(eta, epsilon)
    up, down = RowTerms(eta + step, epsilon), RowTerms(eta - step, epsilon)

    np.testing.assert_allclose(terms.p, epsilon / 2 + (1 - epsilon) * special.expit(eta))
    for value, derivative in [
        ("log_p", terms.slope),
        ("slope", -terms.curvature),
        ("curvature", terms.curvature_slope),
    ]:
        slope = (getattr(up, value) - getattr(down, value)) / (2 * step)
        np.testing.assert_allclose(derivative, slope, atol=1e-8)


def test_the_likelihood_stays_exact_at_absurd_gaps():
    terms = RowTerms(np.array([-5000.0, 5000.0]), 0)
    np.testing.assert_allclose([terms.log_p, terms.slope], [[-5000, 0], [1, 0]])


@pytest.mark.parametrize(
    "make", [lambda: JointPosterior(PROBLEM), bridge_posterior, ranking_posterior]
)
def test_gradient(make):
    posterior = make()
    x = np.random.default_rng(1).normal(size=posterior.size)
    expected = differences(lambda at: posterior.log_density(at)[0], x)
    np.testing.assert_allclose(posterior.log_density(x)[1], expected, atol=1e-6)


@pytest.mark.parametrize("make", [lambda: JointPosterior(PROBLEM), bridge_posterior])
def test_hessian(make):
    posterior = make()
    x = np.random.default_rng(1).normal(size=posterior.size)
    found = [posterior.hessian_at(x)(unit) for unit in np.eye(len(x))]
    np.testing.assert_allclose(
        found, -differences(lambda at: posterior.log_density(at)[1], x), atol=1e-6
    )


def test_covariance_over_items_is_the_transformed_inverse_hessian():
    posterior = JointPosterior(PROBLEM)
    x = np.zeros(posterior.size)
    hessian = -differences(lambda at: posterior.log_density(at)[1], x)
    transform = helmert.to_items(np.diag(posterior.prior_sd), 5).T
    weights = posterior.likelihood.weights(posterior.theta(x))

    found = joint_covariance(PROBLEM, posterior.likelihood.rows, weights)

    np.testing.assert_allclose(found, transform @ np.linalg.inv(hessian) @ transform.T, atol=1e-8)


@pytest.mark.parametrize("sd", [0, 0.2, 1, 1.01, 5, 300])
def test_expected_logistic(sd):
    means = np.array([-20, -3, 0.4, 9])
    expected = [
        integrate.quad(
            lambda z, m=m: special.expit(m + sd * z) * stats.norm.pdf(z),
            -10,
            10,
            points=np.clip((np.array([-30, 0, 30]) - m) / max(sd, 1e-9), -9, 9),
            epsabs=1e-13,
            epsrel=1e-13,
        )[0]
        for m in means
    ]
    np.testing.assert_allclose(expected_logistic(means, np.full(4, sd)), expected, atol=1e-12)


def test_expected_logistic_meets_the_published_regression_value():
    found = expected_logistic(np.array([-5.14043960208567]), np.array([1.0742957186918]))
    assert found[0] == pytest.approx(0.0101108379945862, abs=1e-9)
