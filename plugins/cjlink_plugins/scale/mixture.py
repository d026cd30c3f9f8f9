"""EP's posterior of the joint scale, mixed over the constants that the central fit held still.

The mixture's covariance is that of the central fit, plus a few loadings: how the means move with
ε, with the tastes' SD and with the items' SDs. The sharpnesses join the unknowns, to first order,
so that an estimate which rests on few judges carries the doubt about their unit.
"""

from typing import Any, NamedTuple

import numpy as np

from cjlink.model import Arrays, BetaPrior, Floats, Summary
from cjlink_plugins.numerics import ep
from cjlink_plugins.numerics.ep.lapse import span_epsilon, start_between
from cjlink_plugins.numerics.ep.perturbation import PerturbationEngine
from cjlink_plugins.scale.answers import Belief, Sums
from cjlink_plugins.scale.central_fit import CentralFit, Model
from cjlink_plugins.scale.uses import TASTE

_HELD = 1e6  # The precision that holds the mean log sharpness at zero.
_ALONG_THE_RIDGE = 4  # ε and the items' SDs trade off, which multiplies the variance of each.
_MOST_SOLVED, _ITEMS_AT_ONCE = 64, 1024
_MOST_ITEMS_DRAWN, _DRAWS = 300, 4000


class Mixed(NamedTuple):
    """All that must be stored; each group's mean SD; and ε's posterior mean and SD."""

    state: Arrays
    sds: Floats
    epsilon: float
    epsilon_sd: float


class _Node:
    """The fit at one ε, and how its means move with the items' SDs."""

    def __init__(self, model: Model, fit: CentralFit, posterior: ep.Posterior) -> None:
        self.posterior = posterior
        variance, self.loading = _on_item_sds(model, fit, posterior)
        # What integrating over those SDs adds to the log evidence, beyond what its slope sees.
        self.log_factor = float(np.log(variance) / 2)


def mixed(model: Model, fit: CentralFit, plug_in_below: float) -> Mixed:
    """Refit near the central fit, and gather how the means move."""
    centre, settings = fit.posterior, model.settings
    prior, epsilon, epsilon_sd = fit.factors.lapse, centre.epsilon, np.nan
    mean, loadings, stretch = centre.mean, np.zeros((0, len(centre.mean))), 1.0
    first = None
    if model.is_dense or _share_of_unit(model, centre) >= plug_in_below:
        first = _Node(model, fit, centre)
        loadings = first.loading[None]
    if first and isinstance(prior, BetaPrior):

        def fit_at(epsilon: float, others: list[_Node]) -> _Node:
            start = start_between([other.posterior for other in others], epsilon)[1]
            return _Node(model, fit, fit.refit(model, epsilon, start))

        lapse, nodes = span_epsilon(prior, first, fit_at, settings)
        means, on_sds = np.array([[node.posterior.mean, node.loading] for node in nodes]).swapaxes(
            0, 1
        )
        shares = lapse.weights @ lapse.from_fits
        mean, epsilon, epsilon_sd = shares @ means, lapse.mean, lapse.sd
        root = np.asarray(np.linalg.qr(np.sqrt(lapse.weights)[:, None] * lapse.from_fits, mode="r"))
        loadings = np.vstack([root @ (means - mean), root @ on_sds])
        widths = [np.sqrt(np.mean(x.posterior.eta_variance / centre.eta_variance)) for x in nodes]
        stretch = float(np.linalg.norm(root @ widths))
    if fit.taste:
        mean, loadings = mean + fit.taste.shift, np.vstack([loadings, fit.taste.loadings])

    # A term adds its mean square to a variance, so there each SD stands at its root mean square.
    point = fit.learn & centre.design.learnt & ~centre.design.pooled
    spread = point / centre.log_sd_derivatives[1]
    sds = np.exp(centre.sites.log_sd + spread / 2)
    if fit.taste:
        sds[model.layout.terms[TASTE].group] = fit.taste.mean
    # Stretching every SD and every site alike gives the mean of the nodes' covariances.
    log_sd = centre.sites.log_sd + spread + np.log(stretch)
    sites = centre.sites._replace(precision=centre.sites.precision / stretch**2, log_sd=log_sd)
    state = {"mean": mean, "loadings": loadings, "count": centre.design.count}
    return Mixed(state | sites._asdict(), sds, epsilon, epsilon_sd)


def _share_of_unit(model: Model, centre: ep.Posterior) -> float:
    """Roughly, the most that doubt about the unit could add to an item's or a set's variance."""
    design, layout, set_of = centre.design, model.layout, model.problem.set_of
    own = centre.log_sd_derivatives[1] - design.log_sd_prior_precision
    doubt = _ALONG_THE_RIDGE / max(own[design.pooled].sum(), 1e-9)
    a, b, weight = model.rows.a, model.rows.b, design.count * centre.sites.precision.clip(0)
    theta, sets = (
        rows @ centre.mean - layout.centre @ centre.mean
        for rows in (layout.item_matrix, layout.set_means)
    )
    across = weight * (set_of[a] != set_of[b])
    # What the rows say of each, with all else known, is more than its precision.
    of_items = np.bincount(np.r_[a, b], np.tile(weight, 2), len(theta))
    of_sets = np.bincount(set_of[np.r_[a, b]], np.tile(across, 2), len(sets))
    return float(doubt * max(np.mean(theta**2 * of_items), np.mean(sets**2 * of_sets)))


def _on_item_sds(model: Model, fit: CentralFit, centre: ep.Posterior) -> tuple[float, Floats]:
    """Push the log SDs together by a known force. How far they yield is their variance."""
    design, settings = centre.design, model.settings
    pool, together = model.layout.pool, design.pooled / model.layout.pool.groups
    prior_variance = model.layout.sd_priors[0].log_sd ** 2 + pool.spread**2 / pool.groups
    least = together @ design.log_sd_step(together, centre.log_sd_derivatives[1])
    force = -settings.side_step / np.sqrt(least)
    pushed = ep.Design(
        design.rows, design.count, design.offset, design.groups, design.terms, pool=pool
    )
    pushed.log_sd_prior_mean += design.pooled * force * prior_variance
    moved = fit.refit(model, centre.epsilon, centre.sites, pushed)
    yielded = float(together @ (moved.sites.log_sd - centre.sites.log_sd) / force)
    variance = max(yielded, float(least) / 2)
    # On a flat ridge the refit may slide far the other way, which is no sign of a steep response.
    response = (moved.mean - centre.mean) / (force * (yielded if -yielded > variance else variance))
    return variance, response * np.sqrt(variance)


class Mixture(Belief):
    """The Gaussian that has the mixture's mean and covariance."""

    def __init__(self, model: Model, state: Arrays, samples: int) -> None:
        self.layout, self.mean, self._loadings = model.layout, state["mean"], state["loadings"]
        self._sites = sites = ep.Sites(*(state[name] for name in ep.Sites._fields))
        self.log_sd, self._seed = sites.log_sd, model.problem.seed
        design = model.design(model.factors.sharpness(sites.constants), state["count"])
        if model.factors.has_sharpness:
            design = _with_sharpness(
                model, design, model.quality.times(self.mean) * (sites.precision > 0)
            )
            log_sd = np.r_[sites.log_sd, model.factors.unpack(sites.constants).sharpness.log_sd, 0]
            self._sites = sites._replace(log_sd=log_sd)
        self._engine = model.engine(design, samples)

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
        if (n := self.layout.problem.n_items) > _MOST_ITEMS_DRAWN:
            return None
        mean, covariance = self.item_moments(np.full(n, 1 / n))
        variances, axes = np.linalg.eigh(covariance)
        noise = np.random.default_rng(self._seed).standard_normal((_DRAWS, n))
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
    held = ep.RankOne(np.r_[np.zeros(design.size), model.factors.judge_shares, 1], _HELD)
    terms = [x._replace(vector=np.r_[x.vector, np.zeros(judges + 1)]) for x in design.terms]
    return ep.Design(rows, design.count, design.offset, groups, [*terms, held])
