"""How far the offset's posterior departs from the Gaussian that stands for it.

Along the offset, each cross row's site is swapped back for its likelihood, one row at a time: the
factorised correction of Cseke and Heskes (2011). It shows a long tail or a second mode well, but
measures one roughly, so it judges a fit and never amends it.
"""

from collections.abc import Callable

import numpy as np

from cjlink.model import Comparisons, Floats, LinkProblem, NormalPrior
from cjlink_plugins.numerics.ep import Sweep
from cjlink_plugins.numerics.ep_tilted import tilt
from cjlink_plugins.numerics.likelihood import RowTerms

_CELLS_AT_ONCE = 2**16
_STEP = 0.2  # Of asinh(z/2), for z in offset SDs: fine at the centre, coarse in the tails.
_REACH = 6  # In SDs of the prior and of the fit.


def offset_departure(
    problem: LinkProblem, rows: Comparisons, fit: Sweep, covariance: Floats, tail: float
) -> tuple[float, float]:
    """The corrected offset's mean and SD, on the scale z where the fit's are 0 and 1."""
    spoke, epsilon = slice(problem.n_hub, None), problem.judge.epsilon
    with_offset = covariance[spoke].mean(axis=0)
    mean, sd = fit.marginals.mean[spoke].mean(), np.sqrt(with_offset[spoke].mean())
    z, widths = _grid(mean, sd, problem.offset_prior)
    log_prior = -0.5 * ((mean + sd * z - problem.offset_prior.mean) / problem.offset_prior.sd) ** 2

    direction = (rows.winner >= problem.n_hub) * 1.0 - (rows.loser >= problem.n_hub)
    cross = direction != 0
    eta, count = fit.marginals.eta_mean[cross], rows.count[cross]
    loading, power = rows.contrast(with_offset)[cross] / sd, np.minimum(count, 1)
    precision, shift = power * fit.sites.precision[cross], power * fit.sites.shift[cross]
    variance = np.maximum(fit.marginals.eta_variance[cross] - loading**2, 0)
    kept = 1 - precision * variance

    def correction(z: Floats) -> Floats:
        given = eta + z[:, None] * loading
        cavity_mean, cavity_sd = (given - shift * variance) / kept, np.sqrt(variance / kept)
        tilted = tilt(
            cavity_mean.ravel(), np.tile(cavity_sd, len(z)), epsilon, np.tile(power, len(z))
        )
        log_site = given * (shift - precision * given / 2) / kept
        return (np.log(tilted.mass).reshape(given.shape) - log_site) @ (count / power)

    def with_shapes_fixed(z: Floats) -> Floats:
        return RowTerms(eta + sd * z[:, None] * direction[cross], epsilon).log_p @ count

    log_likelihood = _in_parts(correction, z, len(eta)) - z**2 / 2 - log_prior
    fixed = _in_parts(with_shapes_fixed, z, len(eta))
    # Far out the correction grows without bound. There, let the likelihood rise again only by as
    # much as it does with the shapes held still, which is how a true second mode shows.
    for outwards in np.flatnonzero(z > tail), np.flatnonzero(z < -tail)[::-1]:
        rise = fixed[outwards] - np.minimum.accumulate(fixed[outwards])
        log_likelihood[outwards] = np.minimum.accumulate(log_likelihood[outwards]) + rise
    log_density = log_likelihood + log_prior
    weights = np.exp(log_density - log_density.max()) * widths
    centre = np.average(z, weights=weights)
    return float(centre), float(np.sqrt(np.average((z - centre) ** 2, weights=weights)))


def _grid(mean: float, sd: float, prior: NormalPrior) -> tuple[Floats, Floats]:
    """Points z that span the fit and the prior, and their relative spacing."""
    low, high = (prior.mean + _REACH * prior.sd * np.array([-1, 1]) - mean) / sd
    first, last = np.arcsinh(np.array([min(low, -_REACH), max(high, _REACH)]) / 2) / _STEP
    even = _STEP * np.arange(np.floor(first), np.ceil(last) + 1)
    return 2 * np.sinh(even), np.cosh(even)


def _in_parts(function: Callable[[Floats], Floats], z: Floats, n_rows: int) -> Floats:
    parts = np.array_split(z, min(len(z), 1 + len(z) * n_rows // _CELLS_AT_ONCE))
    return np.concatenate([function(part) for part in parts])
