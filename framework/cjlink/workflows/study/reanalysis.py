"""A study's run fitted again: under another contract, or in part to check it."""

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.errors import InputError
from cjlink.kernel.registry import registry
from cjlink.model import Workers
from cjlink.workflows.interface import Extent, Request
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.study.plan import Plan
from cjlink.workflows.study.real_data import ROW_RULES
from cjlink.workflows.study.replication import Job, job_for, replicate
from cjlink.workflows.study.result import StudyRun
from cjlink.workflows.study.reuse import with_reused
from cjlink.workflows.study.run import continued

# Of each condition, and of a study that has few conditions.
_SAMPLED_IN_EACH, _SAMPLED_IN_ALL = 3, 24


def rebuilt_run(old: StudyRun, request: Request, workers: Workers) -> StudyRun:
    """The same samples, in the arms that have begun. It is saved as it goes, to be resumed."""
    if request.estimators or request.seed not in (None, old.plan.study.protocol.seed):
        cause = "A study's estimators and seed belong to its protocol."
        raise InputError(cause, "Write an amendment, and run it with --reuse.")
    study, contract = old.plan.study, request.contract
    known = contract.typed(LinkKeys).estimators
    # An estimator that the new contract lacks keeps its old section, as a deviation.
    sections = old.contract.values["estimators"]
    contract = contract.amended(
        {
            f"estimators.{x}": sections[x]
            for x in old.plan.estimators
            if x in sections.keys() - known
        }
    )
    if old.real and (changes := old.contract.changes_to(contract, ROW_RULES)):
        raise InputError(
            f"The run keeps only the rows that its contract chose from its files ({changes[0]}).",
            "Write an amendment that names the other contract, and run it on the files.",
        )
    study = evolve(study, under=None if contract == study.pinned_contract else contract)
    plan = evolve(Plan.of(study), pilot=old.plan.pilot, conditions=old.plan.conditions)
    run = with_reused(
        old.begun(plan).with_lineage(request.lineage).with_real(old.real, old.history.readings),
        old,
    )
    arms = {plan.conditions[at].arm for at in set(old.fits["condition"])}
    return continued(run, arms, request.writer, workers, None)


def refitted_run(run: StudyRun, extent: Extent, workers: Workers) -> StudyRun:
    """Estimators and metrics that are not installed are left out."""
    run, installed = run.without_crashes(), registry().plugins
    measures = {label: x for label, x in run.plan.measures.items() if x.plugin in installed}
    plan, tasks = evolve(run.plan, measures=measures), list[tuple[Job, list[int]]]()
    for at, condition in enumerate(plan.conditions):
        fits, scoring = run.fits[run.fits["condition"] == at], {x.plugin for x in measures.values()}
        needs = {x: {key for _, key, _ in plan.steps_in(at, [x])} for x in condition.estimators}
        labels = [
            label
            for label, keys in needs.items()
            if keys <= installed.keys() and extent.plugins & (keys | scoring)
        ]
        if labels and len(fits):
            job = evolve(
                job_for(plan, at, run.real), condition=evolve(condition, estimators=tuple(labels))
            )
            numbers = set(fits["replication"]) if extent.depth == "all" else _sampled(run, at, fits)
            tasks += [(job, [int(number)]) for number in sorted(numbers)]
    if not extent.plugins <= registry().installed:
        workers = Workers(1, workers.progress)  # Another process would not find them.
    again = workers.map(replicate, tasks, "Fitting again")
    return run.begun(plan).with_fits([fit for fits in again for fit in fits])


def _sampled(run: StudyRun, at: int, fits: pd.DataFrame) -> set[int]:
    """From first to last, from every stretch of work, and with each kind of failure."""
    finished = fits["replication"].unique()
    wanted = max(_SAMPLED_IN_EACH, _SAMPLED_IN_ALL // len(run.plan.conditions))
    spread = finished[np.linspace(0, len(finished) - 1, wanted).round().astype(int)]
    starts = {number for condition, number in run.history.stretches if condition == at}
    kinds = fits.drop_duplicates(["estimator", "failure"])["replication"]
    return {*spread, *kinds, *(starts & set(finished))}
