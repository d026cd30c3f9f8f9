import numpy as np
import pytest
from scipy.special import expit

from cjlink_plugins.numerics.ep.tilted import tilt


@pytest.mark.parametrize("epsilon", [0, 0.05, 1])
@pytest.mark.parametrize("power", [1, 0.5])
def test_moments_match_brute_force_however_wide_the_cavity(epsilon, power):
    sd, away = (
        part.ravel() for part in np.meshgrid([1e-3, 0.3, 0.99, 1, 1.99, 5, 40], [-3, -1, 0, 2])
    )
    mean, z = away * np.maximum(sd, 1), np.linspace(-12, 12, 20_001)[:, None]
    logistic = expit(mean + sd * z)
    p = epsilon / 2 + (1 - epsilon) * logistic
    weights = np.exp(-(z**2) / 2) * p**power
    first = (weights * z).sum(axis=0) / weights.sum(axis=0)

    tilted = tilt(mean, sd, epsilon, np.full(len(sd), power))

    assert tilted.mass == pytest.approx(weights.sum(axis=0) / np.exp(-(z**2) / 2).sum(), rel=1e-6)
    assert tilted.mean == pytest.approx(first, abs=1e-6)
    assert tilted.variance == pytest.approx(np.average((z - first) ** 2, 0, weights), abs=1e-5)
    if epsilon:
        slope = np.average((0.5 - logistic) / p, 0, weights)
        assert tilted.epsilon_slope == pytest.approx(slope, abs=1e-5)
