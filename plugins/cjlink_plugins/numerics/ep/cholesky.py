"""Phase A's Gaussian: one dense block for each set, joined only through β, which comes last."""

from collections.abc import Iterator

import numpy as np
from attrs import frozen
from scipy.linalg import blas, lapack

from cjlink.model import Comparisons, FitFailure, Floats, Ints, NormalPrior, RankingProblem
from cjlink_plugins.numerics.dense import add_information, cholesky_in_place
from cjlink_plugins.numerics.ep.propagation import EpModel, Marginals, Sites


@frozen(eq=False)
class _Set:
    items: slice
    entries: slice
    rows: Comparisons
    """Numbered from the set's first item."""
    upper: tuple[Ints, Ints]
    """Each row's cell in the upper triangle."""


class SetsModel(EpModel):
    """No row sees a set's mean, so it is left in the prior and taken out afterwards."""

    def __init__(self, problem: RankingProblem) -> None:
        self.rows, self.sizes = problem.rows, problem.sizes
        beta, rows = problem.beta, problem.rows
        self._beta_mean = beta.mean if isinstance(beta, NormalPrior) else beta
        self._beta_variance = beta.sd**2 if isinstance(beta, NormalPrior) else 0.0
        self._n_items, self._sets = sum(self.sizes), []
        ends = np.cumsum([0, *self.sizes])
        cuts = np.searchsorted(rows.winner, ends)
        for first, last, start, stop in zip(ends, ends[1:], cuts, cuts[1:], strict=False):
            entries = slice(start, stop)
            winner, loser = rows.winner[entries] - first, rows.loser[entries] - first
            own = Comparisons(winner, loser, rows.side[entries], rows.count[entries])
            upper = np.minimum(winner, loser), np.maximum(winner, loser)
            self._sets.append(_Set(slice(first, last), entries, own, upper))

    def _factors(self, sites: Sites) -> Iterator[tuple[_Set, Floats]]:
        """The Cholesky factor of each set's precision, given β."""
        weights = self.rows.count * sites.precision
        for one, size, log_sd in zip(self._sets, self.sizes, sites.log_sd, strict=True):
            precision = np.zeros((size, size))
            precision.reshape(-1)[:: size + 1] = np.exp(-2 * log_sd)
            yield one, cholesky_in_place(add_information(precision, one.rows, weights[one.entries]))

    def marginals(self, sites: Sites) -> Marginals:
        return self._solve(sites)[0]

    def _solve(self, sites: Sites) -> tuple[Marginals, Floats]:
        """Also how far each score, and β, moves with one posterior SD of β."""
        rows, n = self.rows, self._n_items
        coupling = rows.count * sites.precision * rows.side
        shift = rows.count * sites.shift - self._beta_mean * coupling
        mean, with_beta = rows.spread(shift, n), -rows.spread(coupling, n)
        variance, between = np.empty(n), np.empty(len(rows))
        for one, factor in self._factors(sites):
            covariance = lapack.dpotri(factor, overwrite_c=True)[0]
            mean[one.items] = blas.dsymv(1, covariance, mean[one.items])
            with_beta[one.items] = blas.dsymv(1, covariance, with_beta[one.items])
            variance[one.items], between[one.entries] = covariance.diagonal(), covariance[one.upper]
        eta_with_beta = rows.side + rows.contrast(with_beta)
        narrowing = 1 + self._beta_variance * (coupling @ eta_with_beta)
        if not narrowing > 0:
            raise FitFailure("hessian_not_pd", "The sites leave β no positive precision.")
        beta_variance = self._beta_variance / narrowing
        beta = beta_variance * (shift @ eta_with_beta)
        mean += beta * with_beta
        eta_variance = variance[rows.winner] + variance[rows.loser] - 2 * between
        variance -= np.repeat(np.exp(2 * sites.log_sd) / self.sizes, self.sizes)
        variance = np.maximum(variance, 0) + beta_variance * with_beta**2
        marginals = Marginals(
            mean=np.append(mean, self._beta_mean + beta),
            variance=np.append(variance, beta_variance),
            eta_mean=rows.contrast(mean) + (self._beta_mean + beta) * rows.side,
            eta_variance=eta_variance + beta_variance * eta_with_beta**2,
            shape_mean=mean,
            shape_variance=variance,
        )
        return marginals, with_beta * np.sqrt(beta_variance)

    def deviations(
        self, sites: Sites, shared: Floats, own: Floats, size: int, rng: np.random.Generator
    ) -> Floats:
        """Draws about zero. All sets move together along `shared`, and each alone along `own`."""
        _, with_beta = self._solve(sites)
        common = rng.standard_normal((size, 2))
        draws = np.empty((size, self._n_items))
        for one, factor in self._factors(sites):
            noise = rng.standard_normal((size, len(factor))).T
            scores = blas.dtrsm(1, factor, noise, overwrite_b=True).T
            loadings = np.array([with_beta[one.items], shared[one.items], own[one.items]])
            scores += np.c_[common, rng.standard_normal(size)] @ loadings
            np.subtract(scores, scores.mean(axis=1, keepdims=True), out=draws[:, one.items])
        return draws
