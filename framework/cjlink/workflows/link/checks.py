"""The checks on the judging behind a session or a reference."""

from cjlink.model import JOINT, Mask
from cjlink.workflows.checks.sets import PHASE_A, Checker, Checks, Scores
from cjlink.workflows.link.inputs import LinkInput
from cjlink.workflows.link.link import Link
from cjlink.workflows.link.phase_a_result import SetScores
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.selection import Selection
from cjlink.workflows.link.session import LinkSession
from cjlink.workflows.link.terms import LinkTerms


def check_session(session: LinkSession) -> Checks:
    """Of the rows within the hub and its spokes, and across them. No plugin is needed."""
    run, selection = session.run, session.run.selection
    hub, spokes = run.input.hub, run.input.spokes
    used = selection.within([hub, *spokes]) | selection.cross(spokes)
    checker = Checker(run.input.evidence, selection.a, selection.b, used)
    for set_id in (hub, *spokes):
        link, within = _fullest_link(session, set_id), selection.within([set_id])
        own = _phase_a_scores(run.phase_a.sets.get(set_id), within)
        joint = link is not None and link.diagnostics.uncertainty_scope == JOINT
        scores = _link_scores(session, link, set_id) if link and (joint or not own) else own
        checker.add_set(set_id, within, scores, own)
        if link and set_id != hub and link.status == "linked":
            checker.add_rows(selection.cross([set_id]), [hub, set_id], link.locations.mean)
    return checker.checks(run.judge.fixed)


def check_hub(reference: FrozenHub) -> Checks:
    """Of a rubric reference's own rows."""
    alone = LinkInput(evidence=reference.evidence, hub=reference.set_id, spokes=())
    selection = Selection(alone, reference.contract.terms(LinkTerms).evidence)
    within = selection.within([alone.hub])
    checker = Checker(alone.evidence, selection.a, selection.b, within)
    scores = _phase_a_scores(reference.scores, within)
    checker.add_set(alone.hub, within, scores, scores)
    return checker.checks(reference.phase_a.judge.fixed)


def _fullest_link(session: LinkSession, set_id: str) -> Link | None:
    """The valid link that says most of a set's items; of equals, the first asked for."""
    return max(
        (x for x in session.links if set_id in (x.hub_id, x.spoke_id) and x.status != "invalid"),
        key=lambda x: (x.diagnostics.uncertainty_scope == JOINT, x.provenance.counts["cross"]),
        default=None,
    )


def _phase_a_scores(scores: SetScores | None, within: Mask) -> Scores | None:
    return Scores(PHASE_A, scores.points, float((scores.sd**2).mean()), within) if scores else None


def _link_scores(session: LinkSession, link: Link, set_id: str) -> Scores:
    selection, (points, variances) = session.run.selection, link.shape(set_id)
    rows = selection.within([set_id])
    if link.diagnostics.uncertainty_scope == JOINT:
        rows = selection.within([link.hub_id, link.spoke_id]) | selection.cross([link.spoke_id])
    return Scores(link.estimator, points, float(variances.mean()), rows)
