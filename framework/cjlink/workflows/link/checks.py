"""The checks on the judging behind a session or a reference."""

import math

from cjlink.model.stamp import DEFAULT_SEED
from cjlink.workflows.checks.sets import PHASE_A, Checker, Checks, Scores
from cjlink.workflows.link.inputs import LinkInput
from cjlink.workflows.link.ledger import Ledger
from cjlink.workflows.link.link import Link
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.run import LinkRun
from cjlink.workflows.link.session import LinkSession


def check_session(session: LinkSession) -> Checks:
    """Of the rows within the hub and its spokes, and across them. No plugin is needed."""
    run, selection = session.run, session.run.selection
    hub, spokes = run.input.hub, run.input.spokes
    used = selection.within([hub, *spokes]) | selection.cross(spokes)
    checker = Checker(run.input.evidence, selection.a, selection.b, used)
    # The tests of a judge assume the variance of a win or a loss, which a soft outcome lacks.
    hard = ~selection.soft
    for set_id in (hub, *spokes):
        link, within = _fullest_link(session, set_id), selection.within([set_id])
        own = run.phase_a.sets.get(set_id)
        scores = Scores(PHASE_A, own.points, own.reliability, within) if own else None
        if link and (link.is_joint or not own):
            both = selection.within([hub, link.spoke_id]) | selection.cross([link.spoke_id])
            rows = both if link.is_joint else within
            scores = Scores(link.estimator, link.shape(set_id)[0], link.reliability(set_id), rows)
        if (
            link
            and scores
            and link.provenance.phase_a_sources[("spoke", "hub")[set_id == hub]] == "brought"
            and not link.is_joint
        ):
            # Points come with no uncertainty, and Phase A's is about other scores.
            own, scores = None, Scores(link.estimator, link.shape(set_id)[0], math.nan, within)
        checker.add_set(set_id, within & hard, scores, own.reliability if own else math.nan)
        if link and set_id != hub and link.status == "linked":
            checker.add_rows(selection.cross([set_id]) & hard, [hub, set_id], link.locations.mean)
    return checker.checks(run.contract, run.judge.fixed)


def check_hub(reference: FrozenHub) -> Checks:
    """Of a rubric reference's own rows."""
    alone = LinkInput(evidence=reference.evidence, hub=reference.set_id, spokes=())
    run = LinkRun(alone, reference.contract, (), reference.phase_a, DEFAULT_SEED)
    return check_session(LinkSession(run, (), Ledger()))


def _fullest_link(session: LinkSession, set_id: str) -> Link | None:
    """The valid link that says most of a set's items; of equals, the first asked for."""
    return max(
        (x for x in session.links if set_id in (x.hub_id, x.spoke_id) and x.status != "invalid"),
        key=lambda x: (x.is_joint, x.provenance.counts["cross"]),
        default=None,
    )
