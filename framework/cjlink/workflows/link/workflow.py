"""Linking, as the rest of the program sees it."""

from typing import TYPE_CHECKING

from attrs import evolve

from cjlink.workflows.interface import Workflow
from cjlink.workflows.link.exports import session_json, session_tables
from cjlink.workflows.link.findings import session_findings
from cjlink.workflows.link.fit import fit_links
from cjlink.workflows.link.record import open_session, session_parts
from cjlink.workflows.link.result import LinkResult
from cjlink.workflows.link.session import Ledger, LinkSession, fates_of
from cjlink.workflows.link.summary import link_blocks

if TYPE_CHECKING:
    from cjlink.report.page import Report


def _report(result: LinkSession | LinkResult) -> "Report":
    from cjlink.workflows.link.page import link_report

    return link_report(_alone(result) if isinstance(result, LinkResult) else result)


def _alone(link: LinkResult) -> LinkSession:
    """One link as a session of its own."""
    given = evolve(link.continuation.input, spokes=(link.spoke_id,))
    run = evolve(link.continuation, input=given, estimators=(link.estimator,))
    ledger = Ledger(fates=fates_of(run, [link]), statuses={link.spoke_id: "active"})
    return LinkSession(run, (link,), ledger)


LINK = Workflow(
    load=open_session,
    parts=session_parts,
    refit=lambda session, workers: evolve(session, links=fit_links(session.run, workers)),
    refitted="Each link agrees with a refit from the stored judgements and Phase A. "
    "Phase A was not fitted again.",
    findings=session_findings,
    summarise=link_blocks,
    as_json=session_json,
    export=session_tables,
    report=_report,
)
