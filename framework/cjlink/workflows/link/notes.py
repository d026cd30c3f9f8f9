"""What a reader must know before trusting a table of offsets."""

from collections.abc import Iterator, Sequence

import numpy as np

from cjlink.errors import some
from cjlink.model import JOINT, Floats
from cjlink.report.blocks import Paragraph
from cjlink.report.text import number
from cjlink.workflows.link.estimators import centred_advice
from cjlink.workflows.link.link import Link
from cjlink.workflows.link.session import LinkSession

NOT_LINKED = {
    "prior_only": "no judgement crosses to the hub",
    "unidentified": "with ε = 1 no judgement says anything",
}


def link_notes(session: LinkSession) -> Iterator[Paragraph]:
    by_label = {
        label: [x for x in session.links if x.estimator == label and x.status == "linked"]
        for label in session.run.estimators
    }
    for label, links in by_label.items():
        yield from (Paragraph(f"{label} {note}", "aside") for note in _scope_notes(links, session))
    warnings = [
        *_grouped_notes(session),
        *(note for links in by_label.values() for note in _off_centre_notes(links, session)),
        *_spread_notes(session),
    ]
    yield from (Paragraph(warning, "warning") for warning in warnings)


def _scope_notes(links: Sequence[Link], session: LinkSession) -> Iterator[str]:
    """Where an estimator holds more fixed than the others, or less."""
    if any(link.diagnostics.uncertainty_scope != JOINT for link in links):
        yield "takes each set's own scores as exact, so its interval can be too narrow."
    carried = {
        part for link in links for part in link.diagnostics.details.get("offset_sd_parts", ())
    }
    beyond = []
    if "shape_sd" in carried:
        sds = [link.diagnostics.details["shape_sd"] for link in links]
        pairs = (
            f"{x.spoke_id} {number(s, 2)}, hub {number(h, 2)}"
            for x, (h, s) in zip(links, sds, strict=True)
        )
        beyond.append(
            "learns the sets' spreads from all its rows"
            + f" ({'; '.join(pairs)})" * (len(links) <= 3)
        )
    if carried & {"beta", "epsilon"}:
        beyond.append("allows for doubt about the judge")
    if beyond:
        others = " The others take Phase A's values as known." * (len(session.run.estimators) > 1)
        yield f"{', and '.join(beyond)}.{others}"


def _grouped_notes(session: LinkSession) -> Iterator[str]:
    """Each note once, for all the spokes that have it from the same estimators."""
    labels_of: dict[tuple[str, str], list[str]] = {}
    for link in session.links:
        for note in _notes(link):
            labels_of.setdefault((note, link.spoke_id), []).append(link.estimator)
    spokes_of: dict[tuple[str, str], list[str]] = {}
    for (note, spoke), labels in labels_of.items():
        by = "" if len(labels) == len(session.run.estimators) else f" by {', '.join(labels)}"
        spokes_of.setdefault((note, by), []).append(spoke)
    for (note, by), spokes in spokes_of.items():
        every = len(spokes) == len(session.run.input.spokes) > 1
        yield f"{'Every spoke' if every else ', '.join(spokes)}{by}: {note}"


def _notes(link: Link) -> list[str]:
    diagnostics = link.diagnostics
    if link.status == "invalid":
        return [f"invalid ({diagnostics.failure_code}). {diagnostics.failure_message}"]
    if link.status == "not linked":
        return [f"not linked, since {NOT_LINKED[link.offset.identification]}."]
    return [warning.message for warning in diagnostics.warnings if warning.code != "off_centre"]


def _off_centre_notes(links: Sequence[Link], session: LinkSession) -> Iterator[str]:
    if off := [x for x in links if any(w.code == "off_centre" for w in x.diagnostics.warnings)]:
        gaps = (f"{x.spoke_id} {number(x.diagnostics.mode_to_mean, 1, sign=True)}" for x in off)
        yield (
            f"{off[0].estimator}'s interval is off centre. From it to the posterior mean, in SDs: "
            f"{', '.join(gaps)}. {centred_advice(session.run.contract)}"
        )


def _spread_notes(session: LinkSession) -> Iterator[str]:
    """Say where the data disagree with a fixed shape SD, which then distorts the offsets."""
    terms, run = session.run.terms, session.run
    if (fixed := terms.priors.shape.sd) == "estimate":
        return
    scores = {s: _spread_z(fit.points, fit.sd**2, fixed) for s, fit in run.phase_a.sets.items()}
    for link in session.links:
        if link.status == "linked" and link.diagnostics.uncertainty_scope == JOINT:
            for set_id in (link.hub_id, link.spoke_id):
                # A mode understates the spread, so a link can show only that it is wider.
                if (z := _spread_z(*link.shape(set_id), fixed)) > abs(scores.get(set_id, 0)):
                    scores[set_id] = z
    for sign, how, effect in ((1, "more", "shrinks"), (-1, "less", "stretches")):
        linked = (run.input.hub, *run.input.spokes)
        if sets := [
            s for s in linked if sign * scores.get(s, 0) > terms.gates.warnings.max_shape_sd_z
        ]:
            yield (
                f"The scores of {some(sets)} spread clearly {how} than the contract's fixed SD of "
                f"{fixed:g}, which {effect} the offsets. Use --set priors.shape.sd=estimate."
            )


def _spread_z(mean: Floats, variance: Floats, prior_sd: float) -> float:
    """The score test of a set's log SD, from its items' posterior moments."""
    score = ((mean**2).sum() + variance.sum()) / prior_sd**2 - (len(mean) - 1)
    learnt = np.clip(1 - 1 / len(mean) - variance / prior_sd**2, 0, 1)
    return float(score / np.sqrt(2 * (learnt**2).sum() + 1))
