"""Run one estimator on one problem, and make a link of what comes back."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from attrs import asdict, evolve, frozen

from cjlink.kernel.contract import Contract
from cjlink.kernel.run import Run, run
from cjlink.model import OFFSET_ONLY, Caveat, Estimate, LinkProblem, Summary
from cjlink.model.outputs import REPORTED
from cjlink.workflows.link.estimators import centred_advice, estimator_of
from cjlink.workflows.link.keys import LinkKeys, estimator_path
from cjlink.workflows.link.link import (
    OFF_CENTRE,
    Diagnostics,
    Identification,
    Link,
    Offset,
    Provenance,
)


@frozen(eq=False, kw_only=True)
class LinkTask:
    """A problem, with the identities and provenance that its estimator never sees."""

    contract: Contract
    estimator: str
    problem: LinkProblem
    items: dict[str, list[str]]
    """The IDs of the hub's, and then of the spoke's."""
    digests: dict[str, str]
    origins: dict[str, Any]
    """The fields that a `Provenance` has beyond its stamp."""
    warnings: tuple[Caveat, ...]


def fit_task(task: LinkTask) -> Link:
    """A numerical failure, or a broken plugin, gives an invalid result and never an exception."""
    problem, (hub, spoke) = task.problem, task.items
    attempt: Run[Estimate] = run(
        task.contract,
        estimator_path(task.estimator),
        problem,
        digests=task.digests,
        seed=problem.seed,
        cpu_clock=problem.workers.cpu_seconds,
    )
    estimate = attempt.output or _unknown(attempt, problem)
    link = Link(
        hub_id=hub,
        spoke_id=spoke,
        estimator=task.estimator,
        hub_items=tuple(task.items[hub]),
        spoke_items=tuple(task.items[spoke]),
        judge=problem.judge,
        offset=Offset.of(estimate.offset, _identification(attempt.output, problem)),
        constants=estimate.constants,
        locations=estimate.items,
        prediction=dict(estimate.state),
        diagnostics=_diagnostics(task, attempt, estimate),
        provenance=Provenance(**asdict(attempt.stamp, recurse=False), **task.origins),
    )
    raised = (*task.warnings, *_off_centre(task.contract, link.diagnostics.mode_to_mean))
    warnings = tuple(evolve(each, concerns=link.concerns) for each in raised)
    return evolve(link, diagnostics=evolve(link.diagnostics, warnings=warnings))


def _unknown(attempt: Run[Estimate], problem: LinkProblem) -> Estimate:
    assert attempt.failure
    unknown = np.full(problem.n_items, np.nan)
    return Estimate(
        offset=Summary.normal(math.nan, math.nan),
        items=Summary.normal(unknown, unknown),
        state={},
        diagnostics=attempt.failure.diagnostics,
    )


def _identification(estimate: Estimate | None, problem: LinkProblem) -> Identification:
    if estimate is None:
        return "failed"
    if estimate.constants and problem.judged and problem.judged.crosses:
        return "cross_set"
    if len(problem.cross) == 0:
        return "prior_only"
    return "cross_set" if problem.informative else "unidentified"


def _diagnostics(task: LinkTask, attempt: Run[Estimate], estimate: Estimate) -> Diagnostics:
    details, reported = dict(estimate.diagnostics), {}
    for name, as_type in REPORTED.items():
        value = details.pop(name, None)
        if value is not None:
            reported[name] = as_type(value)
    sampler = None
    if estimate.sampler is not None:
        at_full_depth = estimate.sampler.treedepth_hits / estimate.sampler.draws_per_chain
        sampler = asdict(estimate.sampler) | {
            "treedepth_fractions": at_full_depth,
            "controls": details.pop("controls", None),
            "audit_gate": attempt.audit,
        }

    scope = estimator_of(task.contract, task.estimator).uncertainty_scope
    has_numbers, failure = attempt.output is not None, attempt.failure
    return Diagnostics(
        **reported,
        fit_valid=failure is None,
        covariance_valid=has_numbers and bool(np.isfinite(estimate.items.sd).all()),
        warnings=(),
        failure_code=failure.code if failure else None,
        failure_message=failure.message if failure else None,
        uncertainty_scope=scope if has_numbers else None,
        sampler=sampler,
        elapsed_seconds=attempt.elapsed_seconds,
        cpu_seconds=attempt.cpu_seconds,
        n_parameters=1 if scope == OFFSET_ONLY else task.problem.n_items - 1,
        details=details,
    )


def _off_centre(contract: Contract, mode_to_mean: float | None) -> Iterator[Caveat]:
    limit = contract.typed(LinkKeys).gates.warnings.max_mode_to_mean
    if mode_to_mean is not None and abs(mode_to_mean) > limit:
        side = "higher" if mode_to_mean > 0 else "lower"
        said = (
            f"The interval is off centre: the posterior mean lies about {abs(mode_to_mean):.1f} "
            f"SDs {side}. {centred_advice(contract)}"
        )
        yield Caveat(OFF_CENTRE, said)
