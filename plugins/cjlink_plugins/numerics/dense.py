"""Dense precision and covariance matrices over items, built and inverted in place."""

import numpy as np
from scipy.linalg import lapack

from cjlink.model import Comparisons, FitFailure, Floats, Ints, LinkProblem
from cjlink.model.arrays import sum_by

_BLOCK = 128


def add_information(matrix: Floats, rows: Comparisons, weights: Floats) -> Floats:
    """Add Σ w (e_winner − e_loser)(e_winner − e_loser)ᵀ to a C-ordered matrix.

    Parameters
    ----------
    matrix : ndarray of shape (items, items)
        It is changed in place.
    rows : Comparisons
    weights : ndarray of shape (entries,)
        w, which includes each entry's count.

    Returns
    -------
    ndarray
        `matrix` itself.
    """
    size = len(matrix)
    flat = matrix.reshape(-1)
    np.subtract.at(flat, rows.winner * size + rows.loser, weights)
    np.subtract.at(flat, rows.loser * size + rows.winner, weights)
    diagonal = flat[:: size + 1]
    diagonal += sum_by(rows.winner, weights, size) + sum_by(rows.loser, weights, size)
    return matrix


def cholesky_in_place(matrix: Floats) -> Floats:
    """The upper factor, Fortran-ordered, over a symmetric matrix's memory. Never repaired.

    Parameters
    ----------
    matrix : ndarray of shape (n, n)
        C-ordered. Only its lower triangle is read, and it is overwritten.

    Returns
    -------
    ndarray of shape (n, n)
        U, for which UᵀU is the matrix.

    Raises
    ------
    FitFailure
        `hessian_not_pd`, if the matrix is not positive definite.
    """
    factor: Floats
    factor, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
    if failed or not np.isfinite(factor.diagonal()).all():
        message = "The observed Hessian is not positive definite."
        raise FitFailure("hessian_not_pd", message, {"hessian_pd": False})
    return factor


def invert_in_place(matrix: Floats) -> Floats:
    """The inverse of a positive definite matrix, over its memory.

    Parameters
    ----------
    matrix : ndarray of shape (n, n)
        Symmetric and C-ordered. It is overwritten.

    Returns
    -------
    ndarray of shape (n, n)

    Raises
    ------
    FitFailure
        `hessian_not_pd`, if the matrix is not positive definite.
    """
    upper_triangle, _ = lapack.dpotri(cholesky_in_place(matrix), overwrite_c=True)
    return mirror_in_place(upper_triangle.T)


def mirror_in_place(lower: Floats) -> Floats:
    """Make a lower triangular matrix symmetric.

    Parameters
    ----------
    lower : ndarray of shape (n, n)
        Zero above the diagonal. It is overwritten.

    Returns
    -------
    ndarray
        `lower` itself.
    """
    for start in range(0, len(lower), _BLOCK):
        block = slice(start, start + _BLOCK)
        lower[block, block] += np.tril(lower[block, block], -1).T
        lower[block, block.stop :] = lower[block.stop :, block].T
    return lower


def joint_covariance(problem: LinkProblem, rows: Comparisons, weights: Floats) -> Floats:
    """V_θ = T V_q Tᵀ under E3's priors, given each entry's information, without forming T.

    The hub's mean is let loose, with the prior that iid scores would give it. No row sees it, so
    it stays independent of q, and its variance comes off every cell at the end.

    Parameters
    ----------
    problem : LinkProblem
        It gives the sizes and the priors.
    rows : Comparisons
    weights : ndarray of shape (entries,)
        As `Likelihood.weights` gives them.

    Returns
    -------
    ndarray of shape (items, items)
        Over the hub's items and then the spoke's, with the hub centred.

    Raises
    ------
    FitFailure
        `hessian_not_pd`, if the precision is not positive definite.
    """
    hub, spoke = slice(0, problem.n_hub), slice(problem.n_hub, None)
    n_hub, n_spoke = problem.n_hub, problem.n_spoke
    hub_precision = problem.shape_sd[0] ** -2.0
    spoke_precision = problem.shape_sd[1] ** -2.0
    offset_precision = problem.offset_prior.sd**-2.0

    # The prior: on δ, which is the spoke's mean less the hub's, and on each set's scores.
    between_sets = -offset_precision / (n_hub * n_spoke)
    precision = np.full((problem.n_items, problem.n_items), between_sets)
    precision[hub, hub] = offset_precision / n_hub**2
    precision[spoke, spoke] = offset_precision / n_spoke**2 - spoke_precision / n_spoke
    diagonal = np.repeat([hub_precision, spoke_precision], [n_hub, n_spoke])
    precision.reshape(-1)[:: problem.n_items + 1] += diagonal

    covariance = invert_in_place(add_information(precision, rows, weights))
    hub_mean_variance = 1 / (hub_precision * n_hub)
    covariance -= hub_mean_variance
    return covariance


def contrast_variance(covariance: Floats, a: Ints, b: Ints) -> Floats:
    """Var(θ[a] − θ[b]).

    Parameters
    ----------
    covariance : ndarray of shape (items, items)
    a, b : ndarray of int, of shape (pairs,)
        Positions of items.

    Returns
    -------
    ndarray of shape (pairs,)
    """
    variance = covariance.diagonal()
    return np.maximum(variance[a] + variance[b] - 2 * covariance[a, b], 0)
