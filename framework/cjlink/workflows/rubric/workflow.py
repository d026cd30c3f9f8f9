"""References and the cohorts that are linked to them, as the rest of the program sees them."""

from attrs import evolve

from cjlink.workflows.checks.run import judging_warnings
from cjlink.workflows.interface import Workflow
from cjlink.workflows.link.record import load_reference, open_reference
from cjlink.workflows.link.workflow import LINK
from cjlink.workflows.reading import further_faults, reading_warnings
from cjlink.workflows.rubric.cohort import grades_of, reference_of, regraded_cohort
from cjlink.workflows.rubric.exports import reference_json, reference_tables
from cjlink.workflows.rubric.findings import (
    cohort_analysis,
    reference_analysis,
    reference_findings,
    reference_steps,
)
from cjlink.workflows.rubric.report.cohort import cohort_report
from cjlink.workflows.rubric.report.reference import reference_report
from cjlink.workflows.rubric.run import (
    rebuilt_cohort,
    rebuilt_reference,
    refitted_cohort,
    refitted_reference,
)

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
    warnings=lambda hub: [
        *hub.rubric.warnings,
        *judging_warnings(hub.checks),
        *reading_warnings(hub.evidence.reading),
    ],
    report=reference_report,
    as_json=reference_json,
    export=reference_tables,
)
COHORT = evolve(
    LINK,
    steps=lambda session: reference_steps(reference_of(session)) + LINK.steps(session),
    refit=refitted_cohort,
    findings=lambda session: reference_findings(reference_of(session)) | LINK.findings(session),
    rebuild=rebuilt_cohort,
    finish=regraded_cohort,
    analysis=cohort_analysis,
    warnings=lambda session: [*LINK.warnings(session), *grades_of(session).warnings],
    report=cohort_report,
)
