"""Linking, as the rest of the program sees it."""

from typing import TYPE_CHECKING

from cjlink.workflows.interface import Workflow
from cjlink.workflows.link.conclusions import session_analysis
from cjlink.workflows.link.exports import session_json, session_tables
from cjlink.workflows.link.findings import session_faults, session_findings, session_steps
from cjlink.workflows.link.fit import refitted
from cjlink.workflows.link.predict import predict_session
from cjlink.workflows.link.reanalysis import rebuilt_session
from cjlink.workflows.link.record import open_session, session_parts
from cjlink.workflows.link.session import LinkSession
from cjlink.workflows.link.summary import link_blocks

if TYPE_CHECKING:
    from cjlink.report.sections import Report


def _report(session: LinkSession) -> "Report":
    from cjlink.workflows.link.page import link_report

    return link_report(session)


LINK = Workflow(
    load=open_session,
    parts=session_parts,
    steps=session_steps,
    refit=refitted,
    checked="Each link agrees with a refit from the stored judgements and Phase A.",
    unchecked="Phase A, which was not fitted again.",
    findings=session_findings,
    faults=session_faults,
    rebuild=rebuilt_session,
    analysis=session_analysis,
    summarise=link_blocks,
    as_json=session_json,
    export=session_tables,
    report=_report,
    predict=predict_session,
)
