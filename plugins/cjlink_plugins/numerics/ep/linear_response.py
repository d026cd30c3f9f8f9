"""What uncertainty about a hyperparameter adds to a fit that held it still, by linear response.

A loading is a column: how far each unknown's mean moves with one posterior SD of the
hyperparameter. Loadings L add L Lᵀ to the covariance.
"""

from typing import NamedTuple

import numpy as np

from cjlink.model import FitFailure, Floats
from cjlink_plugins.numerics.ep.posterior import Posterior
from cjlink_plugins.numerics.ep.propagation import Propagation


class Response(NamedTuple):
    """What a refit changed: the log SDs, their log posterior's slopes, the mean and the sites."""

    log_sd: Floats
    slope: Floats
    mean: Floats
    sites: Floats


def refit(
    propagation: Propagation,
    fit: Posterior,
    *,
    lower_sds: Floats | float = 0.0,
    raise_epsilon: float = 0.0,
    guess: Floats | float = 0.0,
) -> Response:
    """Move hyperparameters a little, and fit again.

    Parameters
    ----------
    propagation : Propagation
    fit : Posterior
    lower_sds : ndarray of shape (groups,) or float
        1 for each log SD to lower by `side_step` of its posterior SD. All the SDs are then held.
        If none is lowered, those that are learnt follow ε.
    raise_epsilon : float
        What to add to ε.
    guess : ndarray or float
        The `sites` of a like response, to start from.

    Returns
    -------
    Response
    """
    slope, information = fit.log_sd_derivatives
    step = -propagation.settings.side_step * lower_sds / np.sqrt(information)
    packed = np.concatenate(fit.sites)
    start = fit.sites.unpack(packed + guess)._replace(log_sd=fit.sites.log_sd + step)
    factors = fit.factors.holding(fit.epsilon + raise_epsilon)
    moved = propagation.fit(factors, start, propagation.settings.side_tolerance, not step.any())
    slope_change = moved.log_sd_derivatives[0] - slope
    return Response(step, slope_change, moved.mean - fit.mean, np.concatenate(moved.sites) - packed)


def integrate_sds(propagation: Propagation, fit: Posterior) -> tuple[Floats, Floats, Floats]:
    """The posterior means of the SDs and of the unknowns, and the loadings on the SDs.

    Every group's SD must be learnt. It takes a refit for each, and the log SDs as jointly Normal.
    """
    log_sd = fit.sites.log_sd
    responses = [refit(propagation, fit, lower_sds=which) for which in np.eye(len(log_sd))]
    steps = sum(response.log_sd for response in responses)
    information = -np.transpose([response.slope for response in responses]) / steps
    derivatives = np.transpose([response.mean for response in responses]) / steps
    values, vectors = np.linalg.eigh((information + information.T) / 2)
    if values.min() <= 0:
        raise FitFailure("ep_not_gaussian", "The posterior of the sets' SDs has no single peak.")
    root = vectors / np.sqrt(values)
    covariance = root @ root.T
    # The sweeps leave the log SDs this far above their means, which suits the unknowns' variances.
    excess = covariance.sum(axis=0)
    sds = np.exp(log_sd - excess + covariance.diagonal() / 2)
    return sds, fit.mean - derivatives @ excess, derivatives @ root


def offset_loading(fit: Posterior, change: Floats) -> Floats:
    """The loading on a change in the rows' offsets, with the sites held still."""
    design = fit.design
    pull = design.rows.transposed_times(design.count * fit.sites.precision * change, design.size)
    return -fit.covariance_with(pull[None]).T


def epsilon_loading(propagation: Propagation, fit: Posterior, sd: float) -> Floats:
    """The loading on an ε that has this posterior SD."""
    step = min(propagation.settings.side_step * sd, (1 - fit.epsilon) / 2)
    return refit(propagation, fit, raise_epsilon=step).mean[:, None] * sd / step
