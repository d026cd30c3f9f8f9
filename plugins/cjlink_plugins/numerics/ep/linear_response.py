"""What doubt about the sets' SDs and about the judge adds to a fit, by linear response.

A loading is a column: how far each score moves with one posterior SD of something that the fit
held still. Loadings L add L Lᵀ to the covariance.
"""

import numpy as np
from attrs import evolve, frozen

from cjlink.model import Comparisons, FitFailure, Floats
from cjlink_plugins.numerics.ep.propagation import Propagation, Sweep


@frozen(eq=False)
class LearntSds:
    """The posterior means of the SDs and of the scores, and the scores' loadings on the SDs."""

    sds: Floats
    scores: Floats
    loadings: Floats


def learnt_sds(propagation: Propagation, fit: Sweep) -> LearntSds:
    log_sd, mean = fit.sites.log_sd, fit.marginals.mean
    sides = [propagation.with_lower_sds(fit, which) for which in np.eye(len(log_sd))]
    steps = np.array([side.sites.log_sd - log_sd for side in sides]).diagonal()
    information = np.transpose([fit.log_sd_slope - side.log_sd_slope for side in sides]) / steps
    responses = np.transpose([side.marginals.mean - mean for side in sides]) / steps
    values, vectors = np.linalg.eigh((information + information.T) / 2)
    if values.min() <= 0:
        raise FitFailure("ep_not_gaussian", "The posterior of the sets' SDs has no single peak.")
    root = vectors / np.sqrt(values)
    covariance = root @ root.T
    # The sweeps leave the log SDs this far above their means, which suits the scores' variances.
    excess = covariance.sum(axis=0)
    sds = np.exp(log_sd - excess + covariance.diagonal() / 2)
    return LearntSds(sds, mean - responses @ excess, responses @ root)


def beta_loading(rows: Comparisons, fit: Sweep, covariance: Floats, sd: float) -> Floats:
    pull = rows.spread(rows.count * fit.sites.precision * rows.side, len(covariance))
    return -sd * (covariance @ pull)[:, None]


def epsilon_loading(propagation: Propagation, fit: Sweep, sd: float) -> Floats:
    """From a side fit at a higher ε, which any SDs that are being learnt follow."""
    settings, epsilon = propagation.settings, propagation.epsilon
    step = min(settings.side_step * sd, (1 - epsilon) / 2)
    side, _ = evolve(propagation, epsilon=epsilon + step).settle(fit.sites, settings.side_tolerance)
    return (side.marginals.mean - fit.marginals.mean)[:, None] * sd / step
