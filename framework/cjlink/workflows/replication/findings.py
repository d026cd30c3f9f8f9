"""Check a run: fit some of its replications again, tally it again, and look for faults."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.kernel.registry import registry
from cjlink.kernel.trees import is_under, leaves
from cjlink.model import Workers
from cjlink.workflows.findings import Findings, table_findings
from cjlink.workflows.interface import Extent
from cjlink.workflows.lineage import Analysis, Conclusion
from cjlink.workflows.replication.conditions import conditions_of
from cjlink.workflows.replication.jobs import Job, replicate
from cjlink.workflows.replication.keys import STUDY_RULES
from cjlink.workflows.replication.record import RunT
from cjlink.workflows.replication.result import Replicated, in_order
from cjlink.workflows.replication.run import workers_that_find
from cjlink.workflows.replication.schedule import Schedule
from cjlink.workflows.replication.steps import Step

CHECKED = (
    "Replications from every condition and every stretch of the run agree with a refit, times "
    "aside, and the figures follow from the stored fits."
)
UNCHECKED = "The other replications, which were not fitted again."

_SAMPLED_IN_EACH = 3  # Replications of each condition,
_SAMPLED_IN_ALL = 24  # and more in a study that has few conditions.


def is_to_be_refitted(steps: Iterable[Step], extent: Extent) -> bool:
    """Whether all these plugins are installed, and one of them is to be checked."""
    plugins = {step.plugin for step in steps}
    return plugins <= registry().plugins.keys() and bool(plugins & extent.plugins)


def refitted(
    run: RunT, plan: Schedule, jobs: Sequence[Job], extent: Extent, workers: Workers
) -> RunT:
    """With the fits that these jobs of `plan` give again, and a new tally of the stored ones."""
    tasks = []
    for job in jobs:
        stored = run.fits[run.fits["condition"] == job.position]
        if extent.depth == "all" or stored.empty:
            numbers = set(stored["replication"])
        else:
            numbers = _sampled(run, job.position, stored)
        tasks += [(job, [int(number)]) for number in sorted(numbers)]
    batches = workers_that_find(extent.plugins, workers).map(replicate, tasks, "Fitting again")
    fits = in_order([plan.table([row for rows in batches for row in rows])])

    tally = run.plan.tally(run.fits) if is_to_be_refitted([run.plan.rules], extent) else run.tally
    return evolve(run, plan=plan, fits=fits, tally=tally)


def _sampled(run: Replicated, at: int, stored: pd.DataFrame) -> set[int]:
    """From first to last, from every stretch of work, and with each kind of failure."""
    finished = stored["replication"].unique()
    wanted = max(_SAMPLED_IN_EACH, _SAMPLED_IN_ALL // len(run.plan.conditions))
    spread = finished[np.linspace(0, len(finished) - 1, wanted).round().astype(int)]
    starts = {number for condition, number in run.work.stretches if condition == at}
    kinds = stored.drop_duplicates([run.plan.subject, run.plan.cause])["replication"]
    return {*spread, *kinds, *(starts & set(finished))}


def fit_findings(run: Replicated, columns: list[str], tolerances: Mapping[str, float]) -> Findings:
    """These columns of each fit. A subject with no tolerance of its own goes by all the plugins."""
    plan = run.plan
    keys = ["condition", "replication", plan.subject]
    fits = run.fits.drop_duplicates(keys)
    fits = fits[fits["condition"] < len(plan.conditions)]
    names = [condition.name for condition in plan.conditions]
    labels = [
        f"{names[at]}, replication {number}, {subject}"
        for at, number, subject in fits[keys].to_numpy(object)
    ]
    loosest = max(map(registry().tolerance, plan.plugins))
    tolerance = np.array([tolerances.get(x, loosest) for x in fits[plan.subject]], np.float64)
    found = table_findings("The ", fits[columns].set_axis(labels), tolerance)
    return _of_some_rows(found)


def tally_findings(run: Replicated, what: str, table: pd.DataFrame, keys: list[str]) -> Findings:
    """Every figure of one of its tally's tables, in which `keys` name the rows."""
    labels = [", ".join(map(str, key)) for key in table[keys].to_numpy(object)]
    figures = table.drop(columns=keys).set_axis(labels)
    tolerance = registry().tolerance(run.plan.rules.plugin)
    return _of_some_rows(table_findings(f"Among the {what}, the ", figures, tolerance))


def _of_some_rows(findings: Findings) -> Findings:
    """A refit leaves out the replications that it does not sample, and what is not installed."""
    return {name: evolve(finding, sampled=True) for name, finding in findings.items()}


def run_faults(run: Replicated) -> Iterator[str]:
    plan = run.plan
    possible = [conditions_of(plan.study.protocol)]
    if plan.pilot:
        possible.append(conditions_of(plan.study.protocol, plan.conditions[0].replications))
    if plan.conditions not in possible:
        yield "The stored conditions are not those of the stored protocol."
        return
    for position, fits in run.fits.groupby("condition"):
        at = int(str(position))
        condition = plan.conditions[at]
        numbers = fits["replication"].unique()
        planned = plan.subjects(at) * len(numbers)
        if fits[plan.subject].tolist() != planned or numbers.max() >= condition.replications:
            yield f"{condition.name}: the stored fits are not those that were planned."
    yield from run.work.faults


def run_analysis(run: Replicated, conclusions: Iterable[Conclusion]) -> Analysis:
    """A key that every condition overrides is not read from the contract."""
    conditions = run.plan.conditions
    sections = {key for at in range(len(conditions)) for key in run.plan.keys_read(at)}
    reads = [
        key
        for key in leaves(run.contract.content)
        if is_under(key, sections) and not all(key in each.overrides for each in conditions)
    ]
    return Analysis(
        contract=run.contract,
        seed=run.study.protocol.seed,
        reads=(*reads, STUDY_RULES),
        conclusions=tuple(conclusions),
    )
