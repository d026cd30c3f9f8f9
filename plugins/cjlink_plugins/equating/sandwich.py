"""V = c H⁻¹ (Σ_g s_g s_gᵀ) H⁻¹, over comparisons or over judges."""

import numpy as np
from scipy.linalg import blas, lapack

from cjlink.model import Floats, Mask
from cjlink_plugins.equating.adjacent_category import Point


def sandwich(
    point: Point, free: Mask, inverse: Floats, n_judges: int, rank_tolerance: float
) -> Floats | None:
    """A factor F, parameters × P, with V = F Fᵀ; None if the units' scores have rank under P.

    `n_judges` is 0 where each comparison is a unit.
    """
    factor = np.zeros((len(free), len(inverse)))
    if not free.any():
        return factor
    if n_judges:
        scores = point.judge_scores(n_judges)[:, free]
        meat = scores.T @ scores * (n_judges / (n_judges - 1))
    else:
        meat = point.score_products().dense(free)
    least = rank_tolerance * point.information(point.rows.count).diagonal().max()
    if meat.diagonal().min() <= least:
        return None
    # One pivoted Cholesky gives both the rank and a root of the meat.
    root, pivots, rank, _ = lapack.dpstrf(meat.T, tol=least, overwrite_a=True)
    if rank < len(inverse):
        return None
    bread = inverse[pivots - 1].T
    factor[free] = blas.dtrmm(1.0, root, bread, side=1, trans_a=1, overwrite_b=True)
    return factor


def information_variance(inverse: Floats, free: Mask, n: int, centred: bool) -> Floats:
    """The locations' variances under the model itself, from H⁻¹."""
    is_free = free[:n]
    block = inverse[: is_free.sum(), : is_free.sum()]
    variance = np.zeros(n)
    variance[is_free] = block.diagonal()
    if not centred:
        return variance
    covariance_with_mean = np.zeros(n)
    covariance_with_mean[is_free] = block.sum(axis=1) / n
    variance_of_mean: float = covariance_with_mean.mean()
    return variance - 2 * covariance_with_mean + variance_of_mean


def floored(covariance: Floats, least: Floats, centred: bool) -> Floats:
    """Give each object whose variance is under `least` an error of its own, of the shortfall.

    Residuals say nothing of the error of an object that had no surprising result.
    """
    shortfall = np.maximum(least - covariance.diagonal(), 0)
    raised: Floats = covariance + np.diag(shortfall)
    if centred:
        # An object with no known error has NaN, and takes no part in the centring.
        known = np.isfinite(shortfall)
        share = np.where(known, shortfall, 0) / known.sum()
        raised += share.sum() / known.sum() - share - share[:, None]
    return raised
