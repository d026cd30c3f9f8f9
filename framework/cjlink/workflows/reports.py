"""The report of any result object."""

from attrs import evolve

from cjlink.kernel.contract import Contract
from cjlink.report.page import Report
from cjlink.store.folder import Stored
from cjlink.workflows.equate.page import equating_report
from cjlink.workflows.equate.record import Inputs
from cjlink.workflows.equate.result import Equating
from cjlink.workflows.link.page import link_report
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.result import LinkResult
from cjlink.workflows.link.session import Ledger, LinkSession
from cjlink.workflows.rubric import RubricFit, Transport
from cjlink.workflows.rubric.page import (
    calibration_report,
    graded_link_report,
    reference_report,
    transport_report,
)
from cjlink.workflows.study import StudyRun
from cjlink.workflows.study.page import study_report


def report_of(result: object) -> Report:
    match result:
        case LinkSession():
            return graded_link_report(result) if result.run.input.reference else link_report(result)
        case LinkResult():
            return link_report(_alone(result))
        case Equating():
            return equating_report(result)
        case RubricFit():
            return calibration_report(result)
        case FrozenHub():
            return reference_report(result)
        case Transport():
            return transport_report(result)
        case StudyRun():
            return study_report(result)
    raise TypeError(f"a {type(result).__name__} has no report")


def stored_report(result: object, stored: Stored) -> Report:
    """A folder may hold more than its result does."""
    if isinstance(result, Equating):
        contract, inputs = stored.get("contract", Contract), stored.get("inputs", Inputs)
        return equating_report(result, contract, inputs)
    return report_of(result)


def _alone(link: LinkResult) -> LinkSession:
    """One link as a session of its own."""
    run = link.continuation
    run = evolve(
        run, input=evolve(run.input, spokes=(link.spoke_id,)), estimators=(link.estimator,)
    )
    read_sets = set(run.phase_a.sets)
    if "rows" in link.provenance.phase_a_sources.values():
        read_sets |= {link.hub_id, link.spoke_id}
    ledger = Ledger(fates=run.selection.fates(read_sets), statuses={link.spoke_id: "active"})
    return LinkSession(run, (link,), ledger)
