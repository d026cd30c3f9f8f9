"""A link session in words and tables."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from cjlink.errors import some
from cjlink.model import Floats
from cjlink.report.blocks import Block, Heading, Paragraph, Table
from cjlink.report.text import counted, interval, number, percent
from cjlink.workflows.checks.summary import check_blocks
from cjlink.workflows.link.answer import answer_blocks, why_not_linked
from cjlink.workflows.link.checks import check_session
from cjlink.workflows.link.design_cautions import ONE_JUDGE_ACROSS
from cjlink.workflows.link.estimators import centred_advice
from cjlink.workflows.link.history_summary import progress_blocks, reanalysis_blocks
from cjlink.workflows.link.keys import JudgeSource
from cjlink.workflows.link.link import Link
from cjlink.workflows.link.safeguard_summary import (
    design_warnings,
    joint_judge_blocks,
    rows_between_spokes,
    widening_blocks,
)
from cjlink.workflows.link.session import LinkSession, score_sources
from cjlink.workflows.link.win_chance import link_win_chances
from cjlink.workflows.reading import (
    excluded_elsewhere,
    reading_blocks,
    reading_warnings,
    soft_judgements,
    soft_text,
)

_JUDGE_SOURCES: dict[JudgeSource, str] = {
    "estimated": "estimated in Phase A",
    "given": "given by the contract",
    "absent": "the judge's variant has none",
    "no_order": "the rows within the sets give no order",
    "prior": "its prior, as no row lies within a set",
}


def link_blocks(session: LinkSession) -> list[Block]:
    contract = session.run.contract
    return [
        *answer_blocks(session),
        *offset_blocks(session),
        *reanalysis_blocks(session),
        *progress_blocks(session),
        *check_blocks(check_session(session)),
        *judge_blocks(session),
        *row_blocks(session),
        Paragraph(f"Contract {contract.stamp}, digest {contract.digest[:12]}.", "aside"),
    ]


def _chance(link: Link) -> str:
    low, middle, high = link_win_chances(link)
    return percent(middle) + ("" if math.isnan(low) else f" ({percent(low)[:-1]}–{percent(high)})")


def offset_blocks(session: LinkSession) -> Iterator[Block]:
    yield Heading(f"Offsets from the hub, {session.run.input.hub}")
    own = any(link.own_offset for link in session.links)
    headers = ["spoke", "estimator", "cross", "offset", "SD", "95% interval", "win chance"]
    rows = [
        _offset_row(link) + [number(x.delta_sd) if (x := link.own_offset) else ""] * own
        for link in session.links
    ]
    yield Table(headers + ["own SD"] * own, rows, text_columns=2)
    if session.linked():
        ties = "with a tie as half" if session.run.keys.safeguards else "ties aside"
        yield Paragraph(
            "The hub is the set whose scale is kept, and a spoke is a set that is joined to it. An "
            "offset is a spoke's mean less the hub's, in logits. The win chance is the chance "
            f"that a random item of the spoke beats a random item of the hub, {ties}, and has its "
            "95% interval.",
            "aside",
        )
    # What a reader must know before trusting the table.
    by_label = {label: session.linked(label) for label in session.run.estimators}
    for label, links in by_label.items():
        if any(not x.is_joint and x.interval_scope == "conditional" for x in links):
            said = "takes each set's own scores as exact, so its interval can be too narrow."
            answers = links[0] is session.leading_links[0] and not links[0].own_offset
            yield Paragraph(f"{label} {said}", "warning" if answers else "aside")
        yield from (Paragraph(f"{label} {note}", "aside") for note in _scope_notes(links, session))
    yield from widening_blocks(session)
    yield from design_warnings(session)
    off_centre = [note for links in by_label.values() for note in _off_centre_notes(links, session)]
    for warning in (*_grouped_notes(session), *off_centre, *_spread_notes(session)):
        yield Paragraph(warning, "warning")


def _offset_row(link: Link) -> list[str]:
    offset = link.offset
    counts, takes_ties = link.provenance.counts, link.constants and link.constants.thresholds[0]
    cross = (counts["cross"] or 0) + ((counts.get("cross_ties") or 0) if takes_ties else 0)
    row = [link.spoke_id, link.estimator, f"{cross:,}"]
    if link.status != "linked":
        return [*row, link.status, "", "", ""]
    return [
        *row,
        number(offset.delta_mean, sign=True),
        number(offset.delta_sd),
        interval(offset.delta_lower, offset.delta_upper),
        _chance(link),
    ]


def judge_blocks(session: LinkSession) -> Iterator[Block]:
    run, judge = session.run, session.run.judge
    yield Heading("The judge")
    bias = [_JUDGE_SOURCES[judge.beta_source], number(judge.beta), number(judge.beta_sd)]
    if run.input.reference and judge.beta_source == "no_order":
        bias[0] = "the reference's rows give no order"
    lapse = [_JUDGE_SOURCES[judge.epsilon_source], number(judge.epsilon), number(judge.epsilon_sd)]
    rows = [["first-shown bias β", *bias], ["lapse rate ε", *lapse]]
    yield Table(["", "source", "value", "SD"], rows, text_columns=2)
    yield from joint_judge_blocks(session)
    if reference := run.input.reference:
        note = f"The hub and the judge are those of the reference {reference.digest[:12]}."
        yield Paragraph(note, "aside")
    elif len(run.phase_a.runs) > 1:
        note = (
            "Sets that arrived later, or that no row joins to the hub, were scored under this "
            "judge, and did not change it."
        )
        yield Paragraph(note, "aside")
    scored = {set_id for set_id, scores in run.phase_a.sets.items() if scores.observations}
    linked = [s for s in (run.input.hub, *run.input.spokes) if s in scored]
    if run.keys.priors.shape.sd == "estimate" and linked:
        sds = ", ".join(f"{s} {number(run.shape_sd(s), 2)}" for s in linked)
        if len(linked) > 6:
            sds = interval(min(map(run.shape_sd, linked)), max(map(run.shape_sd, linked)))
        yield Paragraph(f"Each set's spread (SD), from Phase A: {sds}.")


def row_blocks(session: LinkSession) -> Iterator[Block]:
    fates, given = session.ledger.fates, session.run.input
    yield Heading(f"Where the {counted(sum(fate.judgements for fate in fates), 'judgement')} went")
    rows = [["used" if x.used else "left out", x.reason, f"{x.judgements:,}"] for x in fates]
    yield Table(["", "", "judgements"], rows, text_columns=2)
    yield from rows_between_spokes(session)
    evidence = given.evidence
    if soft := soft_judgements(evidence.rows):
        yield Paragraph(soft_text(soft))
    yield from reading_blocks(evidence.reading)
    yield from reading_warnings(evidence.reading)
    if given.reference:
        own = given.reference.evidence
        brought = counted(int(own.rows["count"].sum()), "judgement")
        yield Paragraph(f"The reference holds {brought}. A row that repeats one adds nothing.")
        yield from excluded_elsewhere(evidence.rows, own.reading.exclude_judges, "the reference")
        only_new = "the new rows, but not from the frozen reference,"
        yield from excluded_elsewhere(own.rows, evidence.reading.exclude_judges, only_new)
    if unjudged := session.run.selection.unjudged():
        names = some(item for _, item in unjudged)
        note = f"{counted(len(unjudged), 'item')} listed, but never judged: {names}."
        yield Paragraph(note, "warning")
    if (given.points or given.draws) and "brought" not in score_sources(session.links):
        note = "No chosen estimator uses the points or draws that were brought."
        yield Paragraph(note, "warning")


def _scope_notes(links: Sequence[Link], session: LinkSession) -> Iterator[str]:
    """Where an estimator holds less fixed than the others."""
    carried = {part for x in links for part in x.diagnostics.details.get("offset_sd_parts", ())}
    beyond = []
    if "shape_sd" in carried:
        sds = {link.spoke_id: link.diagnostics.details["shape_sd"] for link in links}
        pairs = (f"{name} {number(s, 2)}, hub {number(h, 2)}" for name, (h, s) in sds.items())
        shown = f" ({'; '.join(pairs)})" if len(links) <= 3 else ""
        beyond.append(f"learns the sets' spreads from all its rows{shown}")
    if carried & {"beta", "epsilon"}:
        beyond.append("allows for doubt about the judge")
    if beyond:
        others = " The others take Phase A's values as known." * (len(session.run.estimators) > 1)
        yield f"{', and '.join(beyond)}.{others}"


def _grouped_notes(session: LinkSession) -> Iterator[str]:
    """Each note once, for all the spokes that have it from the same estimators."""
    labels_of: dict[tuple[str, str], list[str]] = {}
    for link in session.links:
        for note in _notes(link, session):
            labels_of.setdefault((note, link.spoke_id), []).append(link.estimator)
    spokes_of: dict[tuple[str, str], list[str]] = {}
    for (note, spoke), labels in labels_of.items():
        by = "" if len(labels) == len(session.run.estimators) else f" by {', '.join(labels)}"
        spokes_of.setdefault((note, by), []).append(spoke)
    for (note, by), spokes in spokes_of.items():
        every = len(spokes) == len(session.run.input.spokes) > 1
        yield f"{'Every spoke' if every else ', '.join(spokes)}{by}: {note}"


def _notes(link: Link, session: LinkSession) -> list[str]:
    diagnostics = link.diagnostics
    if link.status == "invalid":
        return [f"invalid ({diagnostics.failure_code}). {diagnostics.failure_message}"]
    if link.status == "not linked":
        return [f"not linked, since {why_not_linked([link], session)}."]
    told_elsewhere = ("off_centre", ONE_JUDGE_ACROSS)
    return [x.message for x in diagnostics.warnings if x.code not in told_elsewhere]


def _off_centre_notes(links: Sequence[Link], session: LinkSession) -> Iterator[str]:
    if off := [x for x in links if x.diagnostics.warns_of("off_centre")]:
        gaps = (f"{x.spoke_id} {number(x.diagnostics.mode_to_mean, 1, sign=True)}" for x in off)
        yield (
            f"{off[0].estimator}'s interval is off centre. From it to the posterior mean, in SDs: "
            f"{', '.join(gaps)}. {centred_advice(session.run.contract)}"
        )


def _spread_notes(session: LinkSession) -> Iterator[str]:
    """Say where the data disagree with a fixed shape SD, which then distorts the offsets."""
    terms, run = session.run.keys, session.run
    if (fixed := terms.priors.shape.sd) == "estimate":
        return
    scores = {s: _spread_z(fit.points, fit.sd**2, fixed) for s, fit in run.phase_a.sets.items()}
    for link in session.linked():
        if link.is_joint:
            for set_id in (link.hub_id, link.spoke_id):
                # A mode understates the spread, so a link can show only that it is wider.
                if (z := _spread_z(*link.shape(set_id), fixed)) > abs(scores.get(set_id, 0)):
                    scores[set_id] = z
    linked, limit = (run.input.hub, *run.input.spokes), terms.gates.warnings.max_shape_sd_z
    for sign, how, effect in ((1, "more", "shrinks"), (-1, "less", "stretches")):
        if sets := [s for s in linked if sign * scores.get(s, 0) > limit]:
            yield (
                f"The scores of {some(sets)} spread clearly {how} than the contract's fixed SD of "
                f"{fixed:g}, which {effect} the offsets. Use --set priors.shape.sd=estimate."
            )


def _spread_z(mean: Floats, variance: Floats, prior_sd: float) -> float:
    """The score test of a set's log SD, from its items' posterior moments."""
    score = ((mean**2).sum() + variance.sum()) / prior_sd**2 - (len(mean) - 1)
    learnt = np.clip(1 - 1 / len(mean) - variance / prior_sd**2, 0, 1)
    return float(score / np.sqrt(2 * (learnt**2).sum() + 1))
