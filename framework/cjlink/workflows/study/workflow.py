"""Studies, as the rest of the program sees them."""

from typing import TYPE_CHECKING

from attrs import evolve

from cjlink.model import Workers
from cjlink.workflows.interface import Workflow
from cjlink.workflows.study.conditions import conditions_of
from cjlink.workflows.study.exports import study_json, study_tables
from cjlink.workflows.study.findings import study_findings
from cjlink.workflows.study.record import open_run, run_parts
from cjlink.workflows.study.replication import job_for, replicate
from cjlink.workflows.study.result import StudyRun
from cjlink.workflows.study.summary import study_blocks

if TYPE_CHECKING:
    from cjlink.report.page import Report


def _refit(run: StudyRun, workers: Workers) -> StudyRun:
    """The last finished replication of each condition, as the protocol defines it."""
    protocol, stored = run.plan.study.protocol, run.plan.conditions
    conditions = conditions_of(protocol)
    if run.plan.pilot and conditions != stored:
        conditions = conditions_of(protocol, stored[0].replications)
    plan = evolve(run.plan, conditions=conditions)
    last = run.fits.groupby("condition")["replication"].max().to_dict()
    tasks = [
        (job_for(plan, at, run.real), [min(last[at], condition.replications - 1)])
        for at, condition in enumerate(conditions)
        if at in last
    ]
    again = workers.map(replicate, tasks, "Fitting again")
    return StudyRun.begun(plan).with_fits([fit for fits in again for fit in fits])


def _report(run: StudyRun) -> "Report":
    from cjlink.workflows.study.page import study_report

    return study_report(run)


STUDY = Workflow(
    load=open_run,
    parts=run_parts,
    refit=_refit,
    refitted="The last finished replication of each condition agrees with a refit, times aside. "
    "The other replications were not fitted again.",
    findings=study_findings,
    summarise=study_blocks,
    as_json=study_json,
    export=study_tables,
    report=_report,
)
