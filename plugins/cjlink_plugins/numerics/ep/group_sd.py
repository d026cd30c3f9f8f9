"""The exact posterior of one group's SD, given the sites.

In the eigenvectors of the group's posterior covariance, its unknowns are independent at any SD.
So one decomposition gives the evidence and the means along a whole grid.
"""

from typing import NamedTuple

import numpy as np

from cjlink.model import Floats
from cjlink_plugins.numerics.ep.posterior import Posterior

_GRID = np.linspace(-7, 7, 1401)  # In the prior's SDs.
_LOADINGS = 3
_REACH = 2  # How many logits further the likelihood may go on rising, along any axis.


class IntegratedSd(NamedTuple):
    """The SD's root mean square and mean; what mixing adds to x's mean; and rows of loadings."""

    root_mean_square: float
    mean: float
    shift: Floats
    loadings: Floats


def integrate_sd(fit: Posterior, group: int) -> IntegratedSd:
    """Mix a fit over the SD of a group that has a prior of its own."""
    design, span = fit.design, fit.design.spans[group]
    with_group = fit.covariance_with(np.eye(span.stop - span.start, design.size, span.start))
    variance, axes = np.linalg.eigh(with_group[:, span])
    mean, prior = fit.mean[span] @ axes, np.exp(-2 * fit.sites.log_sd[group])
    # An upset's site is nearly a straight line, which would reward an SD without limit.
    from_rows = np.maximum(1 / variance - prior, prior * np.abs(mean) / _REACH)
    pull = (from_rows + prior) * mean

    log_sd = design.log_sd_prior_mean[group] + _GRID / np.sqrt(design.log_sd_prior_precision[group])
    variances = 1 / (from_rows + np.exp(-2 * log_sd)[:, None])
    log_evidence = (variances @ pull**2 + np.log(variances).sum(axis=1)) / 2 - len(pull) * log_sd
    log_weights = log_evidence - _GRID**2 / 2
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()

    moves = (variances * pull - mean) / variance
    shift = weights @ moves
    scatter = np.sqrt(weights)[:, None] * (moves - shift) * np.sqrt(variance)
    sizes, ways = np.linalg.eigh(scatter.T @ scatter)
    chief = (ways * np.sqrt(np.maximum(sizes, 0))).T[-_LOADINGS:] / np.sqrt(variance)
    along = np.vstack([shift, chief]) @ axes.T @ with_group
    sd = np.exp(log_sd)
    return IntegratedSd(float(np.sqrt(weights @ sd**2)), float(weights @ sd), along[0], along[1:])
