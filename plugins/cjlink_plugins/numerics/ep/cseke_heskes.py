"""How far a contrast's posterior departs from the Gaussian that stands for it.

Along the contrast, each row's site is swapped back for its likelihood, one row at a time: the
factorised correction of Cseke and Heskes (2011). It shows a long tail well but measures one
roughly, so it judges a fit and never amends it. z is the contrast in the fit's SDs from its mean.
"""

from collections.abc import Callable

import numpy as np

from cjlink.model import Floats, Ints, NormalPrior
from cjlink_plugins.numerics.ep.factors import Cavity
from cjlink_plugins.numerics.ep.posterior import Posterior

_CELLS_AT_ONCE = 2**16
_STEP, _FINE_STEP = 0.2, 0.04  # Of asinh(z/2): close at the centre, and wide in the tails.
_REACH = 6  # In SDs of the prior and of the fit.


class ContrastCheck:
    """Retraces the posterior of one contrast across its prior.

    Parameters
    ----------
    fit : Posterior
    weights : ndarray of shape (unknowns,)
        The contrast is weights·x.
    along : ndarray of shape (unknowns,)
        The change in x that raises the contrast by one, and leaves all else as it is. Only the
        rows that see this change are examined.
    prior : NormalPrior
        Of the contrast.
    """

    def __init__(self, fit: Posterior, weights: Floats, along: Floats, prior: NormalPrior) -> None:
        rows, with_contrast = fit.design, fit.covariance_with(weights[None])[0]
        self._prior, self._factors, self._at = prior, fit.factors, (fit.sites.constants, fit.mean)
        self._mean, self._sd = weights @ fit.mean, np.sqrt(weights @ with_contrast)
        seen = self._seen = np.flatnonzero(rows.times(along))
        self._direction, self._count = rows.times(along)[seen], fit.design.count[seen]
        self._precision, self._shift = fit.sites.precision[seen], fit.sites.shift[seen]
        self._eta, self._loading = fit.eta_mean[seen], rows.times(with_contrast)[seen] / self._sd
        self._variance = np.maximum(fit.eta_variance[seen] - self._loading**2, 0)

    def departure(self, tail_from: float, stride: float = 1) -> tuple[float, float]:
        """The mean and SD of z, which are 0 and 1 if the fit is right.

        `stride` widens the steps of z, which suits a contrast that many rows make smooth.
        """
        found = self._corrected(tail_from, stride), self._other_modes(stride)
        z, log_mass = np.concatenate(found, axis=1)
        weights = np.exp(log_mass - log_mass.max())
        centre = np.average(z, weights=weights)
        return float(centre), float(np.sqrt(np.average((z - centre) ** 2, weights=weights)))

    def _corrected(self, tail_from: float, stride: float) -> tuple[Floats, Floats]:
        z, log_prior, log_width = self._grid(_STEP * stride)
        log_likelihood = self._relative(self._log_correction, z) - z**2 / 2 - log_prior
        # Far out the correction grows without bound, so there the likelihood may only fall.
        for outwards in _outwards(z, tail_from):
            log_likelihood[outwards] = np.minimum.accumulate(log_likelihood[outwards])
        return z, log_likelihood + log_prior + log_width

    def _other_modes(self, stride: float) -> tuple[Floats, Floats]:
        """Where the likelihood falls and then rises again, with all else held still."""
        z, log_prior, log_width = self._grid(_FINE_STEP * stride)
        log_likelihood = self._relative(self._log_likelihood, z)
        risen = np.zeros(len(z), bool)
        for outwards in _outwards(z, 0):
            trough = np.minimum.accumulate(log_likelihood[outwards])
            risen[outwards] = (trough < 0) & (log_likelihood[outwards] > trough + 1e-6)
        return z[risen], (log_likelihood + log_prior + log_width)[risen]

    def _log_correction(self, z: Floats) -> Floats:
        """Σ log E[likelihood / site], given the contrast."""
        power = np.minimum(self._count, 1)
        precision, shift = power * self._precision, power * self._shift
        eta, kept = self._eta + z[:, None] * self._loading, 1 - precision * self._variance
        cavity_mean = (eta - shift * self._variance) / kept
        cavity_sd = np.tile(np.sqrt(self._variance / kept), len(z))
        cavity = Cavity(cavity_mean.ravel(), cavity_sd, np.tile(power, len(z)))
        mass = self._factors.mass(np.tile(self._seen, len(z)), cavity, *self._at)
        by_row = np.log(mass).reshape(eta.shape) - eta * (shift - precision * eta / 2) / kept
        total: Floats = by_row @ (self._count / power)
        return total

    def _log_likelihood(self, z: Floats) -> Floats:
        eta = self._eta + self._sd * z[:, None] * self._direction
        total: Floats = self._factors.log_p(self._seen, eta, *self._at) @ self._count
        return total

    def _relative(self, function: Callable[[Floats], Floats], z: Floats) -> Floats:
        """Its values less that at z = 0."""
        parts = np.array_split(z, min(len(z), 1 + len(z) * len(self._eta) // _CELLS_AT_ONCE))
        values = np.concatenate([function(part) for part in parts])
        relative: Floats = values - values[z == 0]
        return relative

    def _grid(self, step: float) -> tuple[Floats, Floats, Floats]:
        """Points that span the fit and the prior, the log prior less that at 0, and log widths."""
        centre, spread = (self._prior.mean - self._mean) / self._sd, self._prior.sd / self._sd
        ends = min(centre - _REACH * spread, -_REACH), max(centre + _REACH * spread, _REACH)
        first, last = np.arcsinh(np.array(ends) / 2) / step
        even = step * np.arange(np.floor(first), np.ceil(last) + 1)
        z = 2 * np.sinh(even)
        return z, z * (centre - z / 2) / spread**2, np.log(step * np.cosh(even))


def _outwards(z: Floats, beyond: float) -> tuple[Ints, Ints]:
    return np.flatnonzero(z > beyond), np.flatnonzero(z < -beyond)[::-1]
