"""The posterior of the lapse rate ε, from fits at a few of its values.

Each fit gives the slope of the log evidence. That is nearly linear in ε, so it is interpolated
and integrated. The prior, which makes the posterior skewed, is exact.
"""

import numpy as np
from attrs import frozen

from cjlink.model import BetaPrior, Floats
from cjlink.model.logistic import logistic

_GRID = 400
_LOGIT_REACH = 25.0
_NEGLIGIBLE = 20.0  # In log density.


@frozen(eq=False)
class LapsePosterior:
    """Weights on a fine grid of ε, and the matrix that takes values at the fits to that grid."""

    grid: Floats
    weights: Floats
    from_fits: Floats

    @property
    def mean(self) -> float:
        return float(self.weights @ self.grid)

    @property
    def sd(self) -> float:
        return float(np.sqrt(self.weights @ (self.grid - self.mean) ** 2))

    def quantiles(self, probabilities: tuple[float, ...]) -> Floats:
        return np.interp(probabilities, self.weights.cumsum() - self.weights / 2, self.grid)

    def loading(self, at_fits: Floats) -> Floats:
        """How far each column moves with one posterior SD of ε."""
        return (self.weights * (self.grid - self.mean) / self.sd) @ self.from_fits @ at_fits


def lapse_posterior(
    prior: BetaPrior, fitted: Floats, slopes: Floats, log_factors: Floats, curvature: float
) -> LapsePosterior:
    """`fitted` rises. `curvature` is a guess, which stands in while there is only one fit."""
    low, high = -_LOGIT_REACH, _LOGIT_REACH
    for _ in range(3):  # Each pass narrows the grid to where the last one found mass.
        logit = np.linspace(low, high, _GRID)
        grid = logistic(logit)
        from_fits = interpolation(fitted, grid)
        slope = from_fits @ slopes - (len(fitted) == 1) * curvature * (grid - fitted[0])
        # Beyond the fits, the evidence is never taken to curve upwards.
        slope = np.where(grid > fitted[-1], np.minimum(slope, slopes[-1]), slope)
        slope = np.where(grid < fitted[0], np.maximum(slope, slopes[0]), slope)
        log_density = np.r_[0, np.cumsum(np.diff(grid) * (slope[1:] + slope[:-1]) / 2)]
        log_density += from_fits @ log_factors
        log_density += prior.a * logit - (prior.a + prior.b) * np.logaddexp(0, logit)
        log_density -= log_density.max()
        weighty = np.flatnonzero(log_density > -_NEGLIGIBLE)
        low, high = logit[max(weighty[0] - 1, 0)], logit[min(weighty[-1] + 1, _GRID - 1)]
    weights = np.exp(log_density)
    return LapsePosterior(grid, weights / weights.sum(), from_fits)


def interpolation(known: Floats, wanted: Floats) -> Floats:
    """Linear between the known points, and carried on beyond them."""
    if len(known) == 1:
        return np.ones((len(wanted), 1))
    left = np.clip(np.searchsorted(known, wanted) - 1, 0, len(known) - 2)
    along = (wanted - known[left]) / (known[left + 1] - known[left])
    matrix, row = np.zeros((len(wanted), len(known))), np.arange(len(wanted))
    matrix[row, left], matrix[row, left + 1] = 1 - along, along
    return matrix
