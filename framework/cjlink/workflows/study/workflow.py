"""Studies, as the rest of the program sees them."""

from typing import TYPE_CHECKING

from cjlink.workflows.interface import Workflow
from cjlink.workflows.study.exports import study_json, study_tables
from cjlink.workflows.study.findings import study_analysis, study_faults, study_findings
from cjlink.workflows.study.reanalysis import rebuilt_run, refitted_run
from cjlink.workflows.study.record import open_run, run_parts
from cjlink.workflows.study.result import StudyRun
from cjlink.workflows.study.summary import study_blocks

if TYPE_CHECKING:
    from cjlink.report.sections import Report


def _report(run: StudyRun) -> "Report":
    from cjlink.workflows.study.page import study_report

    return study_report(run)


STUDY = Workflow(
    load=open_run,
    parts=run_parts,
    steps=lambda run: run.plan.stamps,
    refit=refitted_run,
    checked="Replications from every condition and every stretch of the run agree with a refit, "
    "times aside.",
    unchecked="The other replications, which were not fitted again.",
    findings=study_findings,
    faults=study_faults,
    rebuild=rebuilt_run,
    analysis=study_analysis,
    summarise=study_blocks,
    as_json=study_json,
    export=study_tables,
    report=_report,
)
