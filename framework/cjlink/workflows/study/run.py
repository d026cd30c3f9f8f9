"""A study's run fitted again: under another contract, or in part to check it."""

from attrs import evolve

from cjlink.kernel.registry import registry
from cjlink.model import Workers
from cjlink.workflows.interface import Extent, Request
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.replication.findings import is_to_be_refitted, refitted
from cjlink.workflows.replication.run import rebuilt_run
from cjlink.workflows.study.contestants import steps_of
from cjlink.workflows.study.result import StudyRun


def rebuilt_study(old: StudyRun, request: Request, workers: Workers) -> StudyRun:
    """An estimator that the new contract lacks keeps its old section, as a deviation."""
    sections = old.contract.values["estimators"]
    lacking = sections.keys() - request.contract.typed(LinkKeys).estimators.keys()
    kept = {f"estimators.{x}": sections[x] for x in old.plan.estimators if x in lacking}
    return rebuilt_run(old, evolve(request, contract=request.contract.amended(kept)), workers)


def refitted_study(run: StudyRun, extent: Extent, workers: Workers) -> StudyRun:
    """Estimators and metrics that are not installed are left out."""
    installed = registry().plugins
    measures = {label: x for label, x in run.plan.measures.items() if x.plugin in installed}
    plan = evolve(run.plan, measures=measures)
    jobs = []
    for at, contract in enumerate(plan.contracts):
        shared = [*plan.sampling_steps(at), *plan.metric_steps]
        labels = [
            label
            for label in plan.subjects(at)
            if is_to_be_refitted([*steps_of(contract, [label]), *shared], extent)
        ]
        if labels:
            task = evolve(plan.task(at), estimators=labels)
            jobs.append(evolve(plan.job(at, run.real), task=task))
    return refitted(run, plan, jobs, extent, workers)
