"""Stage 5 of the fit: the Gaussian that has the mixture's mean and covariance.

The sharpnesses join the unknowns, to first order, so that an estimate which rests on few judges
carries the doubt about their unit.
"""

from typing import Any

import numpy as np

from cjlink.model import Arrays, Floats, Summary
from cjlink_plugins.numerics import ep
from cjlink_plugins.numerics.ep.perturbation import PerturbationEngine
from cjlink_plugins.scale.belief import Belief, Sums
from cjlink_plugins.scale.model import Model
from cjlink_plugins.scale.settings import ScaleEpSettings

_HELD = 1e6  # The precision that holds the mean log sharpness at zero.
_MOST_SOLVED, _ITEMS_AT_ONCE = 64, 1024


class Mixture(Belief):
    """The Gaussian that has the mixture's mean and covariance."""

    def __init__(self, model: Model, state: Arrays, settings: ScaleEpSettings) -> None:
        self.layout, self._settings = model.layout, settings
        self.mean, self._loadings = state["mean"], state["loadings"]
        likelihood, sites = model.likelihood, ep.Sites(*(state[x] for x in ep.Sites._fields))
        self.log_sd = sites.log_sd
        design = model.design(likelihood.sharpness(sites.constants), state["count"])
        if likelihood.has_sharpness:
            quality = likelihood.quality.times(self.mean) * (sites.precision > 0)
            design = _with_sharpness(model, design, quality)
            of_sharpness = likelihood.unpack(sites.constants).sharpness.log_sd
            sites = sites._replace(log_sd=np.r_[sites.log_sd, of_sharpness, 0])
        self._sites = sites
        self._engine = model.policy.engine(design, settings.final_samples)

    def rows(self, rows: ep.SparseRows, about: Floats | None = None) -> Summary:
        variance = self._engine.variance(self._sites, rows, self._padded(about))
        return self._summary(rows.compressed(len(self.mean)), variance, about)

    def means(self, means: Any, about: Floats) -> Summary:
        from scipy.sparse import csr_array

        engine = self._engine
        if isinstance(engine, PerturbationEngine) and means.shape[0] > _MOST_SOLVED:
            shape = means.shape[0], engine.design.size
            wide = csr_array((means.data, means.indices, means.indptr), shape)
            variance = engine.contrast_variance(self._sites, wide, self._padded(about))
            return self._summary(means, variance, about)
        return self.sums(means.toarray() - about, np.eye(means.shape[0])).estimate

    def sums(self, basis: Floats, weights: Floats) -> Sums:
        given = self._engine.products(self._sites, self._padded(basis))
        whole = given[:, : len(self.mean)] + basis @ self._loadings.T @ self._loadings
        variance = np.einsum("ck,ck->c", weights @ (whole @ basis.T), weights)
        estimate = Summary.normal(weights @ (basis @ self.mean), np.sqrt(variance.clip(0)))
        return Sums(estimate, whole, given)

    def at_one_unit(self, basis: Floats, sums: Sums) -> Floats:
        items = self.layout.item_matrix @ self.mean - self.layout.centre @ self.mean
        along = (items - items.mean()) @ self.layout.item_matrix
        stretch = self._loadings @ along / max(self.mean @ along, 1e-12)
        loaded = (self._loadings - np.outer(stretch, self.mean)) @ basis.T
        return np.asarray(sums.given_constants[:, : len(self.mean)] @ basis.T + loaded.T @ loaded)

    def item_draws(self) -> Floats | None:
        problem, n = self.layout.problem, self.layout.problem.n_items
        if n > self._settings.max_items_drawn:
            return None
        mean, covariance = self.item_moments(np.full(n, 1 / n))
        variances, axes = np.linalg.eigh(covariance)
        noise = np.random.default_rng(problem.seed).standard_normal((self._settings.item_draws, n))
        return np.asarray(mean + noise @ (axes * np.sqrt(variances.clip(0)) @ axes.T))

    def item_moments(self, origin: Floats) -> tuple[Floats, Floats]:
        """The mean and covariance of the locations, less their average under these weights."""
        items = self.layout.item_matrix
        about, blocks = origin @ items, []
        loaded = items @ self._loadings.T - self._loadings @ about
        for start in range(0, items.shape[0], _ITEMS_AT_ONCE):
            basis = self._padded(items[start : start + _ITEMS_AT_ONCE].toarray() - about)
            with_unknowns = self._engine.products(self._sites, basis)[:, : len(self.mean)]
            blocks.append(with_unknowns @ items.T - (with_unknowns @ about)[:, None])
        return items @ self.mean - about @ self.mean, np.vstack(blocks) + loaded @ loaded.T

    def _summary(self, rows: Any, variance: Floats, about: Floats | None) -> Summary:
        vectors = np.vstack([self.mean, self._loadings]).T
        mean, *loaded = (rows @ vectors - (0 if about is None else about @ vectors)).T
        return Summary.normal(mean, np.sqrt(variance.clip(0) + np.square(loaded).sum(axis=0)))

    def _padded(self, vectors: Any) -> Any:
        """With zeros for the sharpnesses."""
        if vectors is None:
            return None
        extra = self._engine.design.size - len(self.mean)
        return np.concatenate([vectors, np.zeros((*vectors.shape[:-1], extra))], axis=-1)


def _with_sharpness(model: Model, design: ep.Design, quality: Floats) -> ep.Design:
    """A change in log s moves d by quality·x. It is each judge's own part plus a shared one.

    An upset with a negative site would seem to take information away, and so is left out.
    """
    judges = model.problem.n_judges
    columns = design.size + np.array([model.rows.judge, np.full(len(quality), judges)])
    rows = design.rows.plus(ep.SparseRows(columns, np.array([quality, quality])))
    groups = [*design.groups, ep.Group(judges, 1), ep.Group(1, 1)]
    held = ep.RankOne(np.r_[np.zeros(design.size), model.likelihood.judge_shares, 1], _HELD)
    terms = [x._replace(vector=np.r_[x.vector, np.zeros(judges + 1)]) for x in design.terms]
    return ep.Design(rows, design.count, design.offset, groups, [*terms, held])
