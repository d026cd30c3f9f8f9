"""Summaries and predictions for any estimator whose posterior over items is Gaussian."""

from typing import Any

import numpy as np

from cjlink.model import Arrays, Estimate, Estimator, Floats, Judge, LinkProblem, Pairs, Summary
from cjlink.model.logistic import logistic
from cjlink.model.plugin import SettingsT
from cjlink_plugins.numerics.dense import contrast_variance
from cjlink_plugins.numerics.likelihood import Likelihood


def expected_logistic(mean: Floats, sd: Floats) -> Floats:
    """E logit⁻¹(X) for Normal X, to about 1e-14.

    This is P(L < X) for a standard logistic L. The trapezoid rule runs over whichever of X and L
    is narrower, so that the other's CDF is smooth on the grid and the error falls geometrically.

    Parameters
    ----------
    mean, sd : ndarray of shape (n,)
        Of each X.

    Returns
    -------
    ndarray of shape (n,)
    """
    narrow = sd <= 1
    expected = np.empty(len(mean))
    expected[narrow] = _over_the_normal(mean[narrow], sd[narrow])
    if not narrow.all():
        expected[~narrow] = _over_the_logistic(mean[~narrow], sd[~narrow])
    return expected


def _over_the_normal(mean: Floats, sd: Floats) -> Floats:
    """P(L < X), as the mean over X of L's CDF."""
    nodes = np.arange(-8.5, 8.6, 0.5)
    weights = np.exp(-(nodes**2) / 2)
    total = np.zeros(len(mean))
    for node, weight in zip(nodes, weights, strict=True):
        total += weight * logistic(mean + sd * node)
    return total / float(weights.sum())


def _over_the_logistic(mean: Floats, sd: Floats) -> Floats:
    """P(L < X), as the mean over L of the chance that X lies above it."""
    from scipy.special import ndtr

    nodes = np.arange(-36, 36.1, 0.5)
    weights = np.cosh(nodes / 2) ** -2
    total = np.zeros(len(mean))
    for node, weight in zip(nodes, weights, strict=True):
        total += weight * ndtr((mean - node) / sd)
    return total / float(weights.sum())


def gaussian_estimate(
    problem: LinkProblem, mean: Floats, covariance: Floats, diagnostics: dict[str, Any]
) -> Estimate:
    """The estimate for θ ~ N(mean, covariance), with the hub centred.

    Parameters
    ----------
    problem : LinkProblem
    mean : ndarray of shape (items,)
        The hub's items and then the spoke's.
    covariance : ndarray of shape (items, items)
    diagnostics : dict
        It is stored with the result.

    Returns
    -------
    Estimate
        Its state holds `mean` and `covariance`. Where no cross row informs the offset, the offset
        is its prior.
    """
    if problem.informative:
        spoke = slice(problem.n_hub, None)
        offset = Summary.normal(mean[spoke].mean(), np.sqrt(covariance[spoke, spoke].mean()))
    else:
        offset = Summary.normal(problem.offset_prior.mean, problem.offset_prior.sd)
    items = Summary.normal(mean, np.sqrt(np.maximum(covariance.diagonal(), 0)))
    state = {"mean": mean, "covariance": covariance}
    return Estimate(offset=offset, items=items, state=state, diagnostics=diagnostics)


def laplace_estimate(
    problem: LinkProblem,
    likelihood: Likelihood,
    mode: Floats,
    covariance: Floats,
    diagnostics: dict[str, Any],
) -> Estimate:
    """Adds `mode_to_mean`: how far the offset's mean lies from its mode, in SDs, to first order.

    That distance is −½ H⁻¹ ∇ log det H.

    Parameters
    ----------
    problem : LinkProblem
    likelihood : Likelihood
        Of the rows that were fitted.
    mode : ndarray of shape (items,)
    covariance : ndarray of shape (items, items)
        H⁻¹, over items.
    diagnostics : dict

    Returns
    -------
    Estimate
        As from `gaussian_estimate`.
    """
    in_sds = 0.0
    if problem.informative:
        rows = likelihood.rows
        weight_slopes = rows.count * likelihood.terms(mode).curvature_slope
        row_variances = contrast_variance(covariance, rows.winner, rows.loser)
        log_det_gradient = rows.spread(weight_slopes * row_variances, problem.n_items)
        spoke = slice(problem.n_hub, None)
        covariance_with_offset = covariance[spoke].mean(axis=0)
        offset_sd = np.sqrt(covariance_with_offset[spoke].mean())
        distance = -0.5 * covariance_with_offset @ log_det_gradient
        in_sds = float(distance / offset_sd)
    diagnostics = diagnostics | {"hessian_pd": True, "mode_to_mean": in_sds}
    return gaussian_estimate(problem, mode, covariance, diagnostics)


class GaussianEstimator(Estimator[SettingsT]):
    """Supply `fit`, and end it with `gaussian_estimate`.

    This class then supplies `predict` and `contrast_covariance`, from the stored mean and
    covariance.
    """

    def predict(self, state: Arrays, pairs: Pairs, judge: Judge) -> Floats:
        mean = state["mean"][pairs.a] - state["mean"][pairs.b] + judge.beta * pairs.ordered
        sd = np.sqrt(contrast_variance(state["covariance"], pairs.a, pairs.b))
        return judge.win_probability(expected_logistic(mean, sd))

    def contrast_covariance(self, state: Arrays, pairs: Pairs) -> Floats:
        with_items = state["covariance"][pairs.a] - state["covariance"][pairs.b]
        covariance: Floats = with_items[:, pairs.a] - with_items[:, pairs.b]
        return covariance
