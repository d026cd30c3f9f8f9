"""Products with the covariance that never form it (Hestenes and Stiefel, 1952)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cjlink.model import FitFailure, Floats
from cjlink_plugins.numerics.ep.design import Design, Sites

_MOST_STEPS = 5000


class Precision:
    """Q = the prior's precision + Aᵀ·W·A, for a design with no centred group."""

    def __init__(self, design: Design, sites: Sites) -> None:
        self.design, self.weights = design, design.count * sites.precision
        self.prior: Floats = np.r_[
            np.exp(-2 * sites.log_sd)[design.group_of], design.border_sd**-2.0
        ]

    def times(self, vectors: Floats) -> Floats:
        """vectors·Q, a vector at a time, so that nothing holds rows × vectors."""
        matrix, transposed = self.design.matrix, self.design.transposed
        product = self.prior * vectors
        for vector, total in zip(vectors, product, strict=True):
            total += transposed @ (self.weights * (matrix @ vector))
        return product + self.terms_times(vectors)

    def sparse(self) -> Any:
        """Q without the rank-one terms, as a `scipy.sparse.csr_array` with sorted columns."""
        from scipy.sparse import diags_array

        weighted = self.design.matrix.copy()
        weighted.data *= np.repeat(self.weights, np.diff(weighted.indptr))
        # Q is symmetric, and transposing it is the quickest way to sort its columns.
        return (self.design.transposed.tocsr() @ weighted + diags_array(self.prior)).T.tocsr()

    def terms_times(self, vectors: Floats) -> Floats | float:
        """What the prior's rank-one terms add to vectors·Q."""
        terms = self.design.terms
        return sum((np.outer(vectors @ x.vector, x.precision * x.vector) for x in terms), 0.0)


def conjugate_gradients(
    times: Callable[[Floats], Floats],
    precondition: Callable[[Floats], Floats],
    targets: Floats,
    tolerance: float,
) -> Floats:
    """Solve x·Q = target for each row of `targets`, all in step.

    Parameters
    ----------
    times, precondition : callable
        From rows to rows·Q, and to roughly rows·Q⁻¹.
    targets : ndarray of shape (systems, unknowns)
    tolerance : float
        The share of each residual's first length that may remain.

    Returns
    -------
    ndarray of shape (systems, unknowns)

    Raises
    ------
    FitFailure
        If Q is not positive definite, or the steps do not end.
    """
    solution, residual = np.zeros_like(targets), targets.copy("K")
    direction = precondition(residual).copy("K")
    length = np.einsum("sn,sn->s", residual, direction)
    enough = tolerance**2 * length
    for _ in range(_MOST_STEPS):
        going = length > enough
        if not going.any():
            return solution
        image = times(direction)
        curvature = np.where(going, np.einsum("sn,sn->s", direction, image), 1)
        if not (curvature > 0).all():
            raise FitFailure("hessian_not_pd", "The precision is not positive definite.")
        step = np.where(going, length / curvature, 0)[:, None]
        solution += step * direction
        image *= step
        residual -= image
        eased = precondition(residual)
        before = np.where(going, length, np.inf)
        length = np.einsum("sn,sn->s", residual, eased)
        direction *= (length / before)[:, None]
        direction += eased
    raise FitFailure("ep_not_converged", "Conjugate gradients did not settle.")
