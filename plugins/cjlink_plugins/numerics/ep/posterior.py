"""The Gaussian that expectation propagation gives, and the questions that it answers."""

from functools import cached_property

import numpy as np

from cjlink.model import Floats
from cjlink.model.arrays import sum_by
from cjlink_plugins.numerics.ep.cholesky import CholeskyEngine
from cjlink_plugins.numerics.ep.design import Sites, SparseRows
from cjlink_plugins.numerics.ep.engine import Solver
from cjlink_plugins.numerics.ep.factors import Factors


class Posterior:
    """The prior times the sites, given ε and the SDs. `Propagation.fit` makes it.

    It keeps the sites and no covariance, so an answer may cost a factorisation.

    Attributes
    ----------
    design : Design
    sites : Sites
    factors : Factors
    epsilon : float
    mean, marginal_variance : ndarray of shape (unknowns,)
    eta_mean, eta_variance : ndarray of shape (rows,)
    epsilon_slope : ndarray of shape (rows,)
        d log evidence / dε, for one judgement of each row.
    sweeps : int
        How many the fit took.
    mismatch : float
        How far its last sweep was from the fixed point.
    """

    epsilon_slope: Floats
    sweeps: int
    mismatch: float

    def __init__(self, engine: Solver, sites: Sites, factors: Factors) -> None:
        design = self.design = engine.design
        self._engine, self.sites, self.factors = engine, sites, factors
        self.epsilon = factors.epsilon(sites.constants)
        vectors = np.zeros((1 + len(design.flat), design.size))
        shift = design.count * (sites.shift - sites.precision * design.offset)
        vectors[0] = design.transposed_times(shift)
        vectors[0] += sum(term.precision * term.mean * term.vector for term in design.terms)
        for average, span in zip(vectors[1:], design.flat, strict=True):
            average[span] = 1 / (span.stop - span.start)
        self.solution = engine.solve(sites, vectors)
        products, self.marginal_variance, self.eta_variance = self.solution
        self.mean: Floats = products[0]
        self._with_flat_means = products[1:]
        self.eta_mean = design.times(self.mean) + design.offset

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
        return self._engine.products(self.sites, weights)

    def variance(self, rows: SparseRows, about: Floats | None = None) -> Floats:
        """The variance of each row's product with x.

        Parameters
        ----------
        rows : SparseRows
            They need not be the design's.
        about : ndarray of shape (unknowns,), optional
            A row to take from each of them.

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self._engine.variance(self.sites, rows, about)

    def covariance(self) -> Floats:
        """The whole covariance, as a dense matrix that the caller may overwrite."""
        return self._dense.covariance(self.sites)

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
        return np.add(self._dense.correlate(self.sites, noise), self.mean, out=noise)

    @property
    def _dense(self) -> CholeskyEngine:
        if not isinstance(self._engine, CholeskyEngine):
            raise TypeError("only the dense engine gives a whole covariance, or draws")
        return self._engine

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
        terms = log_sd_terms(signal, explained)
        slope, information = (sum_by(group_of, term, len(log_sd)) for term in terms)
        slope += design.log_sd_prior_slope(log_sd)
        return slope, information + design.log_sd_prior_precision


def log_sd_terms(signal: Floats, explained: Floats) -> tuple[Floats, Floats]:
    """What each unknown adds to the slope of its log SD's evidence, and to its precision.

    Both arguments are in prior variances: its squared mean, and the variance that the rows remove.
    """
    gained = np.maximum(explained, 0)
    return signal - explained, gained * (gained + signal)
