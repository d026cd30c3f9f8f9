"""Equating, as the rest of the program sees it."""

from typing import TYPE_CHECKING

from cjlink.model import Workers
from cjlink.workflows.equate.exports import equating_json, equating_tables
from cjlink.workflows.equate.findings import equating_findings
from cjlink.workflows.equate.record import equating_parts, open_equating
from cjlink.workflows.equate.result import Equating
from cjlink.workflows.equate.run import run_equating
from cjlink.workflows.equate.summary import equating_blocks
from cjlink.workflows.interface import Workflow

if TYPE_CHECKING:
    from cjlink.report.page import Report


def _refit(result: Equating, workers: Workers) -> Equating:
    assert result.inputs is not None  # Only the command stores an equating.
    return run_equating(result.inputs, result.contract, workers)


def _report(result: Equating) -> "Report":
    from cjlink.workflows.equate.page import equating_report

    return equating_report(result)


EQUATING = Workflow(
    load=open_equating,
    parts=equating_parts,
    refit=_refit,
    refitted="The result agrees with equating the stored input again.",
    findings=equating_findings,
    summarise=equating_blocks,
    as_json=equating_json,
    export=equating_tables,
    report=_report,
)
