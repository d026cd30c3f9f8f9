"""A hub and a spoke as the joint scale sees them, and the widening that it gives any estimator."""

import math

import numpy as np
from attrs import evolve

from cjlink.model import (
    Floats,
    JointModel,
    LinkModel,
    Locations,
    LogNormalPrior,
    NormalPrior,
    OffsetOnScale,
    ScaleFit,
    ScalePriors,
    ScaleProblem,
    Stated,
    Summary,
)
from cjlink.model.estimator import Z_95

_STATED = ("given", "absent")
_LEAST_SPREAD = 1e-3


def joint_model(link: LinkModel) -> JointModel | None:
    holds_beta, holds_epsilon = _is_held(link, "beta"), _is_held(link, "epsilon")
    if holds_epsilon and link.judge.epsilon == 1:
        return None

    # A rubric was calibrated in its reference's unit, which these terms, or ties, would change.
    unit_is_free = not link.has_reference
    has_side_bias = link.terms.side_bias and link.judge_sources["beta"] not in _STATED
    modelled_terms = link.terms.but(
        sharpness=link.terms.sharpness and unit_is_free,
        clusters=link.terms.clusters and unit_is_free,
        side_bias=has_side_bias,
        lapse=link.terms.lapse and not holds_epsilon,
    )

    if holds_beta:
        side_bias = link.judge.beta
    elif has_side_bias:
        side_bias = link.beta_prior.mean
    else:
        side_bias = 0.0
    stated = Stated(
        offset=link.offset_prior,
        item_sd=None if link.shape_sd is None else (link.shape_sd, link.shape_sd),
        epsilon=link.judge.epsilon if holds_epsilon else 0.0,
        side_bias=side_bias,
    )
    return JointModel(
        takes_ties=unit_is_free,
        modelled_terms=modelled_terms,
        terms=modelled_terms.but(side_bias=has_side_bias and not holds_beta),
        priors=_priors(link),
        stated=stated,
    )


def with_classes_and_conduct(model: JointModel, link: LinkModel, class_sd: float) -> JointModel:
    """With what version 2 of the joint scale reads beside."""
    # A reference's lapse rate and unit were found with every judge's rows counted.
    conduct = link.terms.get("conduct", False) and not link.has_reference
    return evolve(
        model,
        modelled_terms=model.modelled_terms.but(conduct=conduct, set_levels=True),
        terms=model.terms.but(conduct=conduct, set_levels=True),
        # The link's prior of a side bias holds for a further one too, as it does in version 1.
        priors=model.priors.but(
            shared_side_bias_sd=link.beta_prior.sd,
            lopsided=link.beta_prior.sd,
            offset=NormalPrior(0, class_sd),
        ),
    )


def _is_held(link: LinkModel, component: str) -> bool:
    source = link.judge_sources[component]
    return source in _STATED or (link.has_reference and source == "estimated")


def _priors(link: LinkModel) -> ScalePriors:
    """Each set's log SD has the link's prior, of which the same share as in a scale is its own."""
    whole = link.shape_sd_prior.log_sd
    own_in_scale, shared_in_scale = link.priors.item_sd_spread, link.priors.item_sd.log_sd
    own = whole * own_in_scale / math.hypot(own_in_scale, shared_in_scale)
    shared = math.sqrt(whole**2 - own**2)
    return link.priors.but(
        item_sd=LogNormalPrior(link.shape_sd_prior.median, shared),
        item_sd_spread=max(own, _LEAST_SPREAD),
        shared_side_bias=link.beta_prior.sd,
        epsilon=link.epsilon_prior,
    )


def offset_on_scale(problem: ScaleProblem, fit: ScaleFit) -> OffsetOnScale:
    rows, hub_less_spoke = problem.rows, fit.differences.estimate
    across = problem.set_of[rows.a] != problem.set_of[rows.b]
    spoke_is_a = problem.set_of[rows.a] == 1
    spokes_share = np.where(spoke_is_a, rows.score, 1 - rows.score)[across]
    withheld = ""
    if (spokes_share == 0).all() or (spokes_share == 1).all():
        withheld = "one set won every judgement across"
    elif fit.doubtful.any():
        withheld = "it failed its self-check"
    return OffsetOnScale(-hub_less_spoke.mean.item(), hub_less_spoke.sd.item(), withheld)


def widened(own: Locations, joint: OffsetOnScale) -> Locations:
    """The excess lies along the offset, so the spoke's items take it, and the hub's do not."""
    excess = mean_squared_error(float(own.offset.mean), joint) - float(own.offset.sd) ** 2
    if not excess > 0:
        return own
    in_spoke = np.arange(len(own.items.mean)) >= own.n_hub
    items = _with_more_variance(own.items, np.where(in_spoke, excess, 0.0))
    return Locations(_with_more_variance(own.offset, excess), items, own.n_hub)


def mean_squared_error(estimate: float, joint: OffsetOnScale) -> float:
    return joint.sd**2 + (estimate - joint.mean) ** 2


def _with_more_variance(found: Summary, variance: Floats | float) -> Summary:
    """Each side of an interval grows as it would if it were Normal, so any skew is kept."""
    below = np.sqrt((found.lower - found.mean) ** 2 + Z_95**2 * variance)
    above = np.sqrt((found.upper - found.mean) ** 2 + Z_95**2 * variance)
    sd = np.sqrt(found.sd**2 + variance)
    return Summary(found.mean, sd, found.mean - below, found.mean + above)
