"""A hub and a spoke as the joint scale sees them, and the widening that it gives any estimator."""

import math
import time

import numpy as np
from attrs import evolve, frozen

from cjlink.errors import PluginError
from cjlink.kernel import gates
from cjlink.kernel.contract import Contract
from cjlink.kernel.digests import digest_arrays
from cjlink.kernel.dispatch import dispatch, failure_in, plugin_for, stamp
from cjlink.model import (
    Caveat,
    Floats,
    LogNormalPrior,
    ScaleFit,
    ScaleProblem,
    Stated,
    Summary,
    Workers,
)
from cjlink.model.estimator import Z_95
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.link.link import JointCheck, Link, Offset
from cjlink.workflows.link.phase_a_result import JudgeRecord
from cjlink.workflows.link.selection import Selection
from cjlink.workflows.scale.keys import method_path, scale_section


def joint_problem(
    selection: Selection, contract: Contract, spoke: str, judge: JudgeRecord, seed: int
) -> ScaleProblem | None:
    """Under the link's own priors. There is none without rows, or if the judge always lapses."""
    terms, section, given = contract.typed(LinkKeys), scale_section(contract), selection.input
    # A rubric was calibrated in its reference's unit, which these terms, or ties, would change.
    frozen_unit, priors = given.reference is not None, terms.priors
    held = {
        name: source in ("given", "absent") or (frozen_unit and source == "estimated")
        for name, source in judge.sources.items()
    }
    switches = section.model_terms.but(
        sharpness=section.model_terms.sharpness and not frozen_unit,
        clusters=section.model_terms.clusters and not frozen_unit,
        side_bias=section.model_terms.side_bias and judge.beta_source not in ("given", "absent"),
        lapse=section.model_terms.lapse and not held["epsilon"],
    )
    part = selection.part(
        [given.hub, spoke], evolve(section, terms=dict(switches)), ties=not frozen_unit
    )
    if part is None or (held["epsilon"] and judge.epsilon == 1):
        return None

    # Each set's log SD has the link's prior, of which the same share as in `scale` is its own.
    shape, own = priors.shape, section.model_priors.item_sd_spread
    spread = shape.sd_prior.log_sd * own / math.hypot(own, section.model_priors.item_sd.log_sd)
    centre = LogNormalPrior(shape.sd_prior.median, math.sqrt(shape.sd_prior.log_sd**2 - spread**2))
    return evolve(
        part.problem(section, given.hub, seed),
        terms=switches.but(side_bias=switches.side_bias and not held["beta"]),
        priors=section.model_priors.but(
            item_sd=centre,
            item_sd_spread=max(spread, 1e-3),
            shared_side_bias=priors.beta.sd,
            epsilon=priors.epsilon,
        ),
        stated=Stated(
            offset=priors.offset,
            item_sd=None if shape.sd == "estimate" else (shape.sd, shape.sd),
            epsilon=judge.epsilon * held["epsilon"],
            side_bias=judge.beta if held["beta"] else priors.beta.mean * switches.side_bias,
        ),
    )


def joint_digest(problem: ScaleProblem) -> str:
    rows = problem.rows
    names = ("a", "b", "judge", "ordered", "clusters", "lopsided", "margin", "share", "count")
    return digest_arrays(rows.repeat, *(getattr(rows, name) for name in names))


@frozen
class JointFit:
    """A check, and the CPU time that it took."""

    check: JointCheck
    seconds: float


def joint_fit(problem: ScaleProblem, contract: Contract, workers: Workers) -> JointFit:
    """By the contract's own method for a scale."""
    plugin, settings = plugin_for(contract, method_path(scale_section(contract).method))
    started, withheld, offset = time.process_time(), "", Summary.normal(math.nan, math.nan)
    try:
        fit: ScaleFit = dispatch(plugin, "fit", evolve(problem, workers=workers), settings)
    except PluginError as error:
        if failure_in(error) is None:
            raise
        withheld = "its fit is invalid"
    else:
        found, rows = fit.differences.estimate, problem.rows
        across = problem.set_of[rows.a] != problem.set_of[rows.b]
        for_spoke = np.where(problem.set_of[rows.a] == 1, rows.score, 1 - rows.score)[across]
        offset, gate = (
            Summary.normal(-found.mean, found.sd),
            contract.typed(LinkKeys).gates.mcmc_audit,
        )
        if fit.sampler and not gates.audit(fit.sampler, gate)["passed"]:
            withheld = "its sampler failed the audit"
        elif not (for_spoke.any() and (1 - for_spoke).any()):
            withheld = "one set won every judgement across"
        elif fit.doubtful.any():
            withheld = "it failed its self-check"
    stamped = stamp(contract, plugin, {"joint": joint_digest(problem)}, problem.seed)
    check = JointCheck(float(offset.mean.item()), float(offset.sd.item()), withheld, stamped)
    return JointFit(check, time.process_time() - started)


def widened(link: Link, joint: JointFit) -> Link:
    """Its offset's variance becomes its mean squared error under the joint scale, if that is more.

    The excess lies along the offset, so every item of the spoke takes it, and no item of the hub.
    """
    own, check, items = link.offset, joint.check, link.locations
    diagnostics = evolve(link.diagnostics, cpu_seconds=link.diagnostics.cpu_seconds + joint.seconds)
    if not check.withheld:  # Being off centre is among what the widening makes up for.
        kept = tuple(x for x in diagnostics.warnings if x.code != "off_centre")
        diagnostics = evolve(diagnostics, warnings=kept)
    else:
        message = (
            f"The joint scale cannot widen the interval, since {check.withheld}. It is the "
            "estimator's own: it is conditional on the judge, and may be too narrow."
        )
        warnings = (*diagnostics.warnings, Caveat("conditional_interval", message))
        diagnostics = evolve(diagnostics, warnings=warnings)
    link = evolve(link, joint=check, own_offset=own, diagnostics=diagnostics)
    excess = check.sd**2 + (own.delta_mean - check.mean) ** 2 - own.delta_sd**2
    if check.withheld or not excess > 0:
        return link
    offset = _plus(Summary(own.delta_mean, own.delta_sd, own.delta_lower, own.delta_upper), excess)
    in_spoke = np.arange(len(items.mean)) >= len(link.hub_items)
    figures = (float(x) for x in (offset.mean, offset.sd, offset.lower, offset.upper))
    mean, sd, lower, upper = figures
    return evolve(
        link,
        offset=Offset(mean, sd, lower, upper, own.identification),
        locations=_plus(items, np.where(in_spoke, excess, 0.0)),
    )


def _plus(found: Summary, variance: Floats | float) -> Summary:
    """Each side of an interval grows as it would if it were Normal, so any skew is kept."""
    below, above = (
        np.sqrt((x - found.mean) ** 2 + Z_95**2 * variance) for x in (found.lower, found.upper)
    )
    return Summary(
        found.mean, np.sqrt(found.sd**2 + variance), found.mean - below, found.mean + above
    )
