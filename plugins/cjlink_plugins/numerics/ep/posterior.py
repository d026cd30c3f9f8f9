"""The Gaussian that expectation propagation gives, and the questions that it answers."""

from functools import cached_property

import numpy as np

from cjlink.model import Floats
from cjlink.model.arrays import sum_by
from cjlink_plugins.numerics.ep.cholesky import CholeskyEngine
from cjlink_plugins.numerics.ep.design import Sites, SparseRows


class Posterior:
    """The prior times the sites, given ε and the SDs. `Propagation.fit` makes it.

    It keeps the sites and no covariance, so an answer may cost a factorisation.

    Attributes
    ----------
    design : Design
    sites : Sites
    epsilon : float
    mean, marginal_variance : ndarray of shape (unknowns,)
    eta_mean, eta_variance : ndarray of shape (rows,)
    epsilon_slope : ndarray of shape (rows,)
        d log evidence / dε, for one judgement of each row.
    sweeps : int
        How many the fit took.
    """

    epsilon_slope: Floats
    sweeps: int

    def __init__(self, engine: CholeskyEngine, sites: Sites, epsilon: float) -> None:
        design = self.design = engine.design
        self._engine, self.sites, self.epsilon = engine, sites, epsilon
        vectors = np.zeros((1 + len(design.flat), design.size))
        shift = design.count * (sites.shift - sites.precision * design.offset)
        vectors[0] = design.rows.transposed_times(shift, design.size)
        vectors[0] += sum(term.precision * term.mean * term.vector for term in design.terms)
        for average, span in zip(vectors[1:], design.flat, strict=True):
            average[span] = 1 / (span.stop - span.start)
        products, self.marginal_variance, self.eta_variance, _ = engine.solve(sites, vectors)
        self.mean: Floats = products[0]
        self._with_flat_means = products[1:]
        self.eta_mean = design.rows.times(self.mean) + design.offset

    def contrast(self, weights: Floats) -> tuple[Floats, Floats]:
        """The mean and covariance of L·x, for any matrix L.

        Parameters
        ----------
        weights : ndarray of shape (contrasts, unknowns)
            L.

        Returns
        -------
        mean : ndarray of shape (contrasts,)
        covariance : ndarray of shape (contrasts, contrasts)
        """
        return weights @ self.mean, self.covariance_with(weights) @ weights.T

    def covariance_with(self, weights: Floats) -> Floats:
        """The covariance of each row of L·x with each unknown, in the shape of L."""
        return self._engine.solve(self.sites, weights).products

    def variance(self, rows: SparseRows) -> Floats:
        """The variance of each row's product with x.

        Parameters
        ----------
        rows : SparseRows
            They need not be the design's.

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self._engine.solve(self.sites, self.mean[None], rows).row_variance

    def covariance(self) -> Floats:
        """The whole covariance, as a dense matrix that the caller may overwrite."""
        return self._engine.covariance(self.sites)

    def draws(self, n: int, rng: np.random.Generator) -> Floats:
        """Independent draws of x.

        Parameters
        ----------
        n : int
        rng : numpy.random.Generator

        Returns
        -------
        ndarray of shape (n, unknowns)
        """
        return self.draws_from(rng.standard_normal((n, self.design.size)))

    def draws_from(self, noise: Floats) -> Floats:
        """The draws for standard Normal noise of shape (n, unknowns), which they overwrite."""
        return np.add(self._engine.correlate(self.sites, noise), self.mean, out=noise)

    @cached_property
    def log_sd_derivatives(self) -> tuple[Floats, Floats]:
        """For each learnt log SD, its log posterior's slope and, roughly, its precision."""
        design, log_sd, group_of = self.design, self.sites.log_sd, self.design.group_of
        deviation = self.mean[: len(group_of)].copy()
        variance = self.marginal_variance[: len(group_of)].copy()
        for span, with_mean in zip(design.flat, self._with_flat_means, strict=True):
            deviation[span] -= deviation[span].mean()
            variance[span] += with_mean[span].mean() - 2 * with_mean[span]
        prior_variance = np.exp(2 * log_sd)[group_of]
        signal = deviation**2 / prior_variance
        explained = 1 - (design.centred / design.sizes)[group_of] - variance / prior_variance
        slope = sum_by(group_of, signal - explained, len(log_sd))
        slope -= design.log_sd_prior_precision * (log_sd - design.log_sd_prior_mean)
        explained = np.maximum(explained, 0)
        information = sum_by(group_of, explained * (explained + signal), len(log_sd))
        return slope, information + design.log_sd_prior_precision
