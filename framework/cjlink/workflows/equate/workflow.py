"""Equating, as the rest of the program sees it."""

from typing import TYPE_CHECKING

from cjlink.workflows.equate.exports import equating_json, equating_tables
from cjlink.workflows.equate.findings import (
    equating_analysis,
    equating_faults,
    equating_findings,
    equating_steps,
)
from cjlink.workflows.equate.record import equating_parts, open_equating
from cjlink.workflows.equate.result import Equating
from cjlink.workflows.equate.run import rebuilt_equating, refitted_equating
from cjlink.workflows.equate.summary import equating_blocks
from cjlink.workflows.interface import Workflow

if TYPE_CHECKING:
    from cjlink.report.sections import Report


def _report(result: Equating) -> "Report":
    from cjlink.workflows.equate.page import equating_report

    return equating_report(result)


EQUATING = Workflow(
    load=open_equating,
    parts=equating_parts,
    steps=equating_steps,
    refit=refitted_equating,
    checked="The result agrees with equating the stored input again.",
    findings=equating_findings,
    faults=equating_faults,
    rebuild=rebuilt_equating,
    analysis=equating_analysis,
    summarise=equating_blocks,
    as_json=equating_json,
    export=equating_tables,
    report=_report,
)
