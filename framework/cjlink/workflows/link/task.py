"""Run one estimator on one problem. The kernel checks, gates and stamps what comes back."""

import json
import time
from typing import Any

import numpy as np
from attrs import asdict, frozen

from cjlink.errors import PluginError
from cjlink.kernel import gates
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import blaming, plugin_for
from cjlink.kernel.registry import registry
from cjlink.model import OFFSET_ONLY, Estimate, Estimator, FitFailure, LinkProblem, Summary
from cjlink.workflows.link.link import (
    Caution,
    Diagnostics,
    Identification,
    Link,
    Offset,
    Provenance,
)

# The diagnostics that an estimator may fill in. The rest of what it reports goes into `details`.
_REPORTED = {
    "convergence_code": int,
    "finite_objective": bool,
    "finite_gradient": bool,
    "hessian_pd": bool,
    "covariance_jitter": float,
    "mode_to_mean": float,
}


@frozen(eq=False, kw_only=True)
class LinkTask:
    """A problem, with the identities and provenance that its estimator never sees."""

    contract: Contract
    estimator: str
    problem: LinkProblem
    hub_id: str
    spoke_id: str
    hub_items: tuple[str, ...]
    spoke_items: tuple[str, ...]
    provenance: Provenance
    warnings: tuple[Caution, ...]


def dispatch_link(task: LinkTask) -> Link:
    """A numerical failure, or a broken plugin, gives an invalid result and never an exception."""
    problem = task.problem
    plugin, settings = plugin_for(task.contract, f"estimators.{task.estimator}")
    started, cpu_started = time.perf_counter(), problem.workers.cpu_seconds()
    estimate, failure = _attempt(plugin, problem, settings)
    fitted = failure is None
    details = dict(estimate.diagnostics)
    reported = {
        name: cast(value)
        for name, cast in _REPORTED.items()
        if (value := details.pop(name, None)) is not None
    }
    sampler = None
    if estimate.sampler is not None:
        verdict = gates.audit(estimate.sampler, task.contract.terms.gates.mcmc_audit)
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
    mean, sd, lower, upper = map(float, _parts(estimate.offset))
    return Link(
        hub_id=task.hub_id,
        spoke_id=task.spoke_id,
        estimator=task.estimator,
        hub_items=task.hub_items,
        spoke_items=task.spoke_items,
        judge=problem.judge,
        offset=Offset(mean, sd, lower, upper, _identification(problem) if fitted else "failed"),
        locations=estimate.items,
        prediction=dict(estimate.state),
        diagnostics=diagnostics,
        provenance=task.provenance,
    )


def _attempt(
    plugin: Estimator[Any], problem: LinkProblem, settings: Any
) -> tuple[Estimate, FitFailure | None]:
    try:
        with blaming(plugin):
            estimate = plugin.fit(problem, settings)
            if not (fault := _malformed(estimate, problem)):
                return estimate, None
        failure = FitFailure("plugin_output_invalid", f"The plugin {plugin.key} returned {fault}.")
    except FitFailure as raised:
        failure = raised
    except PluginError as error:
        failure = FitFailure("plugin_error", str(error))
    unknown = np.full(problem.n_items, np.nan)
    offset, items = Summary.normal(np.nan, np.nan), Summary.normal(unknown, unknown)
    kept = failure.diagnostics if _storable(failure.diagnostics) else {}
    return Estimate(offset=offset, items=items, state={}, diagnostics=kept), failure


def _parts(summary: Summary) -> tuple[Any, ...]:
    return summary.mean, summary.sd, summary.lower, summary.upper


def _malformed(estimate: object, problem: LinkProblem) -> str | None:
    if not isinstance(estimate, Estimate):
        return f"{type(estimate).__name__} in place of an Estimate"
    for name, shape in (("offset", ()), ("items", (problem.n_items,))):
        mean, sd, lower, upper = parts = _parts(getattr(estimate, name))
        if any(part.shape != shape for part in parts):
            return f"{name} of another shape than {shape}"
        if not np.isfinite(mean).all() or np.isinf(parts).any():
            return f"{name} with numbers that are not finite"
        if (sd < 0).any() or (lower > upper).any():
            return f"{name} with a negative SD or a reversed interval"
    if estimate.offset.sd == 0:
        return "an offset SD of zero; give NaN where it is not known"
    if not all(_numeric(array) for array in estimate.state.values()):
        return "a state that is not all numeric arrays"
    if not _storable(estimate.diagnostics):
        return "diagnostics that are neither JSON values nor numeric arrays"
    return None


def _numeric(value: object) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf"


def _storable(diagnostics: dict[str, Any]) -> bool:
    try:
        json.dumps(diagnostics, default=lambda value: None if _numeric(value) else value)
        return all(np.isscalar(diagnostics.get(name) or 0) for name in _REPORTED)
    except (TypeError, ValueError):
        return False


def _identification(problem: LinkProblem) -> Identification:
    if len(problem.cross) == 0:
        return "prior_only"
    return "cross_set" if problem.informative else "unidentified"


def _off_centre(task: LinkTask, distance: float) -> tuple[Caution, ...]:
    if not abs(distance) > task.contract.terms.gates.warnings.max_mode_to_mean:
        return ()
    where = f"about {abs(distance):.1f} SDs {'higher' if distance > 0 else 'lower'}"
    message = f"The interval is off centre: the posterior mean lies {where}."
    return (Caution("off_centre", f"{message} {centred_advice(task.contract)}"),)


def centred_advice(contract: Contract) -> str:
    """Names the estimators whose intervals cover: by label, or by ID if the contract has none."""
    labels = {section["plugin"]: label for label, section in contract.terms.estimators.items()}
    plugins = registry().plugins
    names = [labels.get(key, key) for key in sorted(plugins) if getattr(plugins[key], "covers", 0)]
    return f"Use {' or '.join(names)}."
