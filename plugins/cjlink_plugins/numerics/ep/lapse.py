"""The posterior of the lapse rate ε, from fits at a few of its values.

Each fit gives the slope of the log evidence. That is nearly linear in ε, so it is interpolated
and integrated. The prior, which makes the posterior skewed, is exact.
"""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import numpy as np
from attrs import field, frozen
from attrs.validators import deep_iterable, ge, gt, lt, min_len

from cjlink.model import BetaPrior, FitFailure, Floats
from cjlink.model.logistic import logistic
from cjlink_plugins.numerics.ep.design import Sites
from cjlink_plugins.numerics.ep.posterior import Posterior
from cjlink_plugins.numerics.ep.propagation import EpSettings

_GRID = 400
_LOGIT_REACH = 25.0
_NEGLIGIBLE = 20.0  # In log density.


@frozen
class LapseSettings(EpSettings):
    """How the sweeps run, and how closely ε's posterior is spanned.

    Parameters
    ----------
    epsilon_quantiles : tuple of float
        The quantiles of ε's posterior that must each have a fit nearby.
    epsilon_gap : float
        How near, in posterior SDs.
    max_epsilon_fits : int
        The most values of ε that are tried.
    """

    tolerance: float = field(default=1e-3, validator=gt(0))
    epsilon_quantiles: tuple[float, ...] = field(
        default=(0.5, 0.95, 0.05), validator=deep_iterable([gt(0), lt(1)], min_len(2))
    )
    epsilon_gap: float = field(default=0.6, validator=gt(0))
    max_epsilon_fits: int = field(default=30, validator=ge(2))


class LapseFit(Protocol):
    """A fit at one ε, and what its evidence has beyond what the slope sees."""

    posterior: Posterior
    log_factor: float


_Fit = TypeVar("_Fit", bound=LapseFit)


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


def span_epsilon(
    prior: BetaPrior,
    first: _Fit,
    fit_at: Callable[[float, list[_Fit]], _Fit],
    settings: LapseSettings,
) -> tuple[LapsePosterior, list[_Fit]]:
    """The posterior of ε, and the fits that span it, in order of ε. `fit_at` gets those so far."""
    count, fits = first.posterior.design.count, [first]
    for _ in range(settings.max_epsilon_fits):
        fitted = np.array([fit.posterior.epsilon for fit in fits])
        slopes = np.array([count @ fit.posterior.epsilon_slope for fit in fits])
        log_factors = np.array([fit.log_factor for fit in fits])
        curvature = float(count @ fits[0].posterior.epsilon_slope ** 2)
        lapse = lapse_posterior(prior, fitted, slopes, log_factors, curvature)
        wanted = lapse.quantiles(settings.epsilon_quantiles)
        lacking = np.abs(wanted[:, None] - fitted).min(axis=1) > settings.epsilon_gap * lapse.sd
        if not lacking.any():
            return lapse, fits
        fits.append(fit_at(float(wanted[lacking][0]), fits))
        fits.sort(key=lambda fit: fit.posterior.epsilon)
    message = "The posterior of ε was not spanned within max_epsilon_fits."
    raise FitFailure("ep_not_converged", message)


def start_between(fits: Sequence[Posterior], epsilon: float) -> tuple[Floats, Sites]:
    """Each fit's share in the sites from which a fit at this ε starts, and those sites."""
    fitted = np.array([fit.epsilon for fit in fits])
    shares = interpolation(fitted, np.clip([epsilon], fitted[0], fitted[-1]))[0]
    return shares, fits[0].sites.unpack(shares @ [np.concatenate(fit.sites) for fit in fits])


def lapse_posterior(
    prior: BetaPrior, fitted: Floats, slopes: Floats, log_factors: Floats, curvature: float
) -> LapsePosterior:
    """`fitted` rises. `curvature` is a guess, which stands in while there is only one fit."""
    low, high = -_LOGIT_REACH, _LOGIT_REACH
    for _ in range(3):  # Each pass narrows the grid to where the last one found mass.
        logit = np.linspace(low, high, _GRID)
        grid = logistic(logit)
        from_fits = interpolation(fitted, grid)
        slope = from_fits @ slopes
        if len(fitted) == 1:
            slope = slope - curvature * (grid - fitted[0])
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
