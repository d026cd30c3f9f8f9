"""Stage 3 of the fit: mix EP's posterior over the constants that the central fit held still.

The mixture's covariance is that of the central fit, plus a few loadings. A loading says how the
means move with one SD of doubt about ε, about the tastes' SD or about the items' SDs.
"""

from typing import NamedTuple

import numpy as np

from cjlink.model import Arrays, BetaPrior, Floats
from cjlink_plugins.numerics import ep
from cjlink_plugins.numerics.ep.lapse import span_epsilon, start_between
from cjlink_plugins.scale.terms import TASTE
from cjlink_plugins.scale.v1.fit import Round, refit
from cjlink_plugins.scale.v1.model import Model

_ALONG_THE_RIDGE = 4  # ε and the items' SDs trade off, which multiplies the variance of each.


class Integrated(NamedTuple):
    """All that must be stored; each group's mean SD; and ε's posterior mean and SD."""

    state: Arrays
    sds: Floats
    epsilon: float
    epsilon_sd: float
    unit_integrated: bool


class OverTheUnit(NamedTuple):
    """A mixture's mean and loadings, and by how much its fits are wider than the central one."""

    mean: Floats
    loadings: Floats
    stretch: float
    epsilon: float
    epsilon_sd: float = np.nan


class Node:
    """The fit at one ε, and its loading on the items' SDs."""

    def __init__(self, model: Model, centre: Round, posterior: ep.Posterior) -> None:
        self.posterior = posterior
        variance, self.loading = on_item_sds(model, centre, posterior)
        # What integrating over those SDs adds to the log evidence, beyond what its slope sees.
        self.log_factor = float(np.log(variance) / 2)


def integrate(model: Model, centre: Round, plug_in_below: float) -> Integrated:
    """Refit near the central fit, and gather how the means move."""
    posterior = centre.posterior
    integrates_unit = model.policy.is_exact or _share_of_unit(model, posterior) >= plug_in_below
    if integrates_unit:
        mixed = over_the_unit(model, centre)
    else:
        no_loadings = np.zeros((0, len(posterior.mean)))
        mixed = OverTheUnit(posterior.mean, no_loadings, 1.0, posterior.epsilon)

    # The other SDs are point estimates, whose logs are taken to be Normal.
    design, log_sd = posterior.design, posterior.sites.log_sd
    is_point = centre.learn & design.learnt & ~design.pooled
    log_sd_variance = np.where(is_point, 1 / posterior.log_sd_derivatives[1], 0)
    mean, loadings, sds = mixed.mean, mixed.loadings, np.exp(log_sd + log_sd_variance / 2)
    if centre.taste:
        mean = mean + centre.taste.shift
        loadings = np.vstack([loadings, centre.taste.loadings])
        sds[model.layout.unknowns[TASTE].group] = centre.taste.mean

    # A term adds its mean square to a variance, so there each SD stands at its root mean square.
    # Stretching every SD and every site alike gives the mean of the nodes' covariances.
    sites = posterior.sites._replace(
        precision=posterior.sites.precision / mixed.stretch**2,
        log_sd=log_sd + log_sd_variance + np.log(mixed.stretch),
    )
    state = {"mean": mean, "loadings": loadings, "count": design.count, **sites._asdict()}
    return Integrated(state, sds, mixed.epsilon, mixed.epsilon_sd, integrates_unit)


def over_the_unit(model: Model, centre: Round) -> OverTheUnit:
    """Mix over ε and the items' SDs, which together set the unit."""
    posterior, prior = centre.posterior, centre.start.likelihood.lapse
    first = Node(model, centre, posterior)
    if not isinstance(prior, BetaPrior):
        return OverTheUnit(posterior.mean, first.loading[None], 1.0, posterior.epsilon)

    def node_at(epsilon: float, others: list[Node]) -> Node:
        _, sites = start_between([other.posterior for other in others], epsilon)
        return Node(model, centre, refit(model, centre, epsilon, sites))

    lapse, nodes = span_epsilon(prior, first, node_at, model.settings)
    means = np.array([node.posterior.mean for node in nodes])
    on_sds = np.array([node.loading for node in nodes])
    widths = [np.sqrt(np.mean(x.posterior.eta_variance / posterior.eta_variance)) for x in nodes]
    mean = lapse.weights @ lapse.from_fits @ means
    # rootᵀ·root weighs products of values at the nodes as ε's posterior does.
    root = np.asarray(np.linalg.qr(np.sqrt(lapse.weights)[:, None] * lapse.from_fits, mode="r"))
    return OverTheUnit(
        mean=mean,
        loadings=np.vstack([root @ (means - mean), root @ on_sds]),
        stretch=float(np.linalg.norm(root @ widths)),
        epsilon=lapse.mean,
        epsilon_sd=lapse.sd,
    )


def on_item_sds(model: Model, centre: Round, at: ep.Posterior) -> tuple[float, Floats]:
    """The variance of the items' mean log SD, and the loading on it.

    It pushes those log SDs together by a known force, and refits. How far they yield is their
    variance.
    """
    design, pool = at.design, model.layout.pool
    together = design.pooled / pool.groups
    prior_variance = model.layout.item_sd_priors[0].log_sd ** 2 + pool.spread**2 / pool.groups
    with_all_else_held = together @ design.log_sd_step(together, at.log_sd_derivatives[1])
    force = -model.settings.side_step / np.sqrt(with_all_else_held)
    pushed = ep.Design(
        design.rows, design.count, design.offset, design.groups, design.terms, pool=pool
    )
    pushed.log_sd_prior_mean += design.pooled * force * prior_variance
    moved = refit(model, centre, at.epsilon, at.sites, pushed)

    yielded = float(together @ (moved.sites.log_sd - at.sites.log_sd) / force)
    variance = max(yielded, float(with_all_else_held) / 2)
    # On a flat ridge the refit may slide far the other way, which is no sign of a steep response.
    slid_back = -yielded > variance
    response = (moved.mean - at.mean) / (force * (yielded if slid_back else variance))
    return variance, response * np.sqrt(variance)


def _share_of_unit(model: Model, centre: ep.Posterior) -> float:
    """Roughly, the most that doubt about the unit could add to an item's or a set's variance."""
    design, layout, set_of = centre.design, model.layout, model.problem.set_of
    from_rows = centre.log_sd_derivatives[1] - design.log_sd_prior_precision
    doubt = _ALONG_THE_RIDGE / max(from_rows[design.pooled].sum(), 1e-9)
    items = layout.item_matrix @ centre.mean - layout.centre @ centre.mean
    sets = layout.set_means @ centre.mean - layout.centre @ centre.mean

    # What the rows say of each, with all else known, is more than its precision.
    a, b = model.rows.a, model.rows.b
    information = design.count * centre.sites.precision.clip(0)
    across = information * (set_of[a] != set_of[b])
    on_items = np.bincount(np.r_[a, b], np.tile(information, 2), len(items))
    on_sets = np.bincount(set_of[np.r_[a, b]], np.tile(across, 2), len(sets))
    return float(doubt * max(np.mean(items**2 * on_items), np.mean(sets**2 * on_sets)))
