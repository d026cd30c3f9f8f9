import numpy as np
import pytest
from scipy.special import expit

from cjlink.model import Comparisons, Judge, LinkProblem, NormalPrior, Pairs
from cjlink_plugins.estimators.fixed_shape_offset import FixedShapeOffset
from cjlink_plugins.numerics.quadrature import GAUSS, KRONROD, NODES, QuadratureSettings


def test_the_rules_integrate_polynomials_exactly():
    for rule, degree in ((GAUSS, 12), (KRONROD, 22)):
        assert rule @ NODES**degree == pytest.approx(2 / (degree + 1), abs=1e-14)


@pytest.mark.parametrize(
    "wins, losses, epsilon, prior",
    [
        (30, 0, 0.1, NormalPrior(0, 5)),  # The upper tail is the prior's.
        (0, 30, 0.0, NormalPrior(0, 5)),
        (70_000, 30_000, 0.05, NormalPrior(0, 5)),  # A needle.
        (400, 400, 0.05, NormalPrior(-25, 1)),  # Nearly all the mass lies 25 prior SDs away.
        (135, 135, 0.05, NormalPrior(-25, 1)),  # Two distant modes.
        (3, 1, 0.02, NormalPrior(0, 60)),
    ],
)
def test_against_a_dense_grid(wins, losses, epsilon, prior):
    cross = Comparisons.of([1, 0], [0, 1], ordered=False, count=[wins, losses])
    judge = Judge(0, epsilon)
    problem = LinkProblem(
        n_hub=1, n_spoke=1, cross=cross, judge=judge, offset_prior=prior, points=np.zeros(2)
    )
    grid = np.linspace(
        min(prior.mean - 9 * prior.sd, -5), max(prior.mean + 9 * prior.sd, 5), 1_000_001
    )
    p, q = judge.win_probability(expit(grid)), judge.win_probability(expit(-grid))
    log_density = (
        wins * np.log(p) + losses * np.log(q) - 0.5 * ((grid - prior.mean) / prior.sd) ** 2
    )
    weights = np.exp(log_density - log_density.max())
    weights /= weights.sum()
    mean = weights @ grid
    ends = np.interp([0.025, 0.975], weights.cumsum() - weights / 2, grid)

    estimate = FixedShapeOffset().fit(problem, QuadratureSettings())

    offset = estimate.offset
    np.testing.assert_allclose(
        [offset.mean, offset.sd], [mean, np.sqrt(weights @ (grid - mean) ** 2)], atol=1e-7
    )
    np.testing.assert_allclose([offset.lower, offset.upper], ends, atol=1e-6)
    predicted = FixedShapeOffset().predict(
        estimate.state, Pairs(np.array([1]), np.array([0])), judge
    )
    assert predicted[0] == pytest.approx(weights @ p, abs=1e-8)
