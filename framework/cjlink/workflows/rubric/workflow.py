"""References and the cohorts that are linked to them, as the rest of the program sees them."""

from typing import TYPE_CHECKING

from attrs import evolve

from cjlink.workflows.interface import Workflow
from cjlink.workflows.link.findings import session_findings, session_steps
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.reference_record import load_reference, open_reference
from cjlink.workflows.link.session import LinkSession
from cjlink.workflows.link.workflow import LINK
from cjlink.workflows.reading import further_faults
from cjlink.workflows.rubric.exports import reference_json, reference_tables
from cjlink.workflows.rubric.findings import (
    cohort_analysis,
    reference_analysis,
    reference_findings,
    reference_of,
    reference_steps,
)
from cjlink.workflows.rubric.reanalysis import (
    rebuilt_cohort,
    rebuilt_reference,
    refitted_cohort,
    refitted_reference,
)
from cjlink.workflows.rubric.summary import reference_blocks

if TYPE_CHECKING:
    from cjlink.report.sections import Report


def _report(result: FrozenHub | LinkSession) -> "Report":
    from cjlink.workflows.rubric.page import rubric_report

    return rubric_report(result)


REFERENCE = Workflow(
    load=lambda stored: load_reference(open_reference(stored)),
    parts=lambda reference: {"reference": reference},
    steps=reference_steps,
    refit=refitted_reference,
    checked="The calibration agrees with a refit from the stored scores and labels.",
    unchecked="Phase A, which gave those scores and was not fitted again.",
    findings=reference_findings,
    faults=lambda reference: further_faults(reference.evidence),
    rebuild=rebuilt_reference,
    analysis=reference_analysis,
    summarise=reference_blocks,
    as_json=reference_json,
    export=reference_tables,
    report=_report,
)
COHORT = evolve(
    LINK,
    steps=lambda session: reference_steps(reference_of(session)) + session_steps(session),
    refit=refitted_cohort,
    findings=lambda session: reference_findings(reference_of(session)) | session_findings(session),
    rebuild=rebuilt_cohort,
    analysis=cohort_analysis,
    report=_report,
)
