"""Run one estimator on one problem, and make a link of what comes back."""

import time
from typing import Any

import numpy as np
from attrs import asdict, frozen

from cjlink.errors import PluginError
from cjlink.kernel import gates
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import dispatch, failure_in, plugin_for
from cjlink.model import OFFSET_ONLY, Caveat, Estimate, Estimator, FitFailure, LinkProblem, Summary
from cjlink.model.outputs import REPORTED, storable
from cjlink.workflows.link.estimators import centred_advice
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.link.link import Diagnostics, Link, Offset, Provenance


@frozen(eq=False)
class LinkTask:
    """A problem, with the identities and provenance that its estimator never sees."""

    contract: Contract
    estimator: str
    problem: LinkProblem
    items: dict[str, list[str]]
    """The IDs of the hub's, and then of the spoke's."""
    provenance: Provenance
    warnings: tuple[Caveat, ...]


def fit_task(task: LinkTask) -> Link:
    """A numerical failure, or a broken plugin, gives an invalid result and never an exception."""
    problem, (hub, spoke) = task.problem, task.items
    plugin, settings = plugin_for(task.contract, f"estimators.{task.estimator}")
    started, cpu_started = time.perf_counter(), problem.workers.cpu_seconds()
    estimate, failure = _attempt(plugin, problem, settings)
    fitted = failure is None
    details = dict(estimate.diagnostics)
    reported = {
        name: cast(value)
        for name, cast in REPORTED.items()
        if (value := details.pop(name, None)) is not None
    }
    sampler = None
    if estimate.sampler is not None:
        verdict = gates.audit(estimate.sampler, task.contract.typed(LinkKeys).gates.mcmc_audit)
        fractions = estimate.sampler.treedepth_hits / estimate.sampler.draws_per_chain
        sampler = asdict(estimate.sampler) | {"treedepth_fractions": fractions}
        sampler |= {"controls": details.pop("controls", None), "audit_gate": verdict}
        if not verdict["passed"]:
            mend = f"Sample longer, with --set estimators.{task.estimator}.draws=N."
            failure = FitFailure("mcmc_audit_gate_failed", f"{gates.failures(verdict)}. {mend}")
    diagnostics = Diagnostics(
        **reported,
        fit_valid=failure is None,
        covariance_valid=fitted and bool(np.isfinite(estimate.items.sd).all()),
        warnings=(*task.warnings, *_off_centre(task, reported.get("mode_to_mean", 0))),
        failure_code=failure.code if failure else None,
        failure_message=failure.message if failure else None,
        uncertainty_scope=plugin.uncertainty_scope if fitted else None,
        sampler=sampler,
        elapsed_seconds=time.perf_counter() - started,
        cpu_seconds=problem.workers.cpu_seconds() - cpu_started,
        n_parameters=1 if plugin.uncertainty_scope == OFFSET_ONLY else problem.n_items - 1,
        details=details,
    )
    return Link(
        hub_id=hub,
        spoke_id=spoke,
        estimator=task.estimator,
        hub_items=tuple(task.items[hub]),
        spoke_items=tuple(task.items[spoke]),
        judge=problem.judge,
        offset=_offset(estimate, problem, fitted),
        constants=estimate.constants,
        locations=estimate.items,
        prediction=dict(estimate.state),
        diagnostics=diagnostics,
        provenance=task.provenance,
    )


def _attempt(
    plugin: Estimator[Any], problem: LinkProblem, settings: Any
) -> tuple[Estimate, FitFailure | None]:
    try:
        return dispatch(plugin, "fit", problem, settings), None
    except PluginError as error:
        failure = failure_in(error) or FitFailure(error.code, str(error))
    unknown = np.full(problem.n_items, np.nan)
    offset, items = Summary.normal(np.nan, np.nan), Summary.normal(unknown, unknown)
    kept = failure.diagnostics if storable(failure.diagnostics) else {}
    return Estimate(offset=offset, items=items, state={}, diagnostics=kept), failure


def _offset(estimate: Estimate, problem: LinkProblem, fitted: bool) -> Offset:
    found = estimate.offset
    mean, sd, lower, upper = map(float, (found.mean, found.sd, found.lower, found.upper))
    if not fitted:
        return Offset(mean, sd, lower, upper, "failed")
    if estimate.constants and problem.judged and problem.judged.crosses:
        return Offset(mean, sd, lower, upper, "cross_set")
    if len(problem.cross) == 0:
        return Offset(mean, sd, lower, upper, "prior_only")
    return Offset(mean, sd, lower, upper, "cross_set" if problem.informative else "unidentified")


def _off_centre(task: LinkTask, distance: float) -> tuple[Caveat, ...]:
    if not abs(distance) > task.contract.typed(LinkKeys).gates.warnings.max_mode_to_mean:
        return ()
    where = f"about {abs(distance):.1f} SDs {'higher' if distance > 0 else 'lower'}"
    message = f"The interval is off centre: the posterior mean lies {where}."
    return (Caveat("off_centre", f"{message} {centred_advice(task.contract)}"),)
