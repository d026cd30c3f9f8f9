"""A link session in words and tables."""

import math
from collections.abc import Iterator

import numpy as np

from cjlink.errors import some
from cjlink.model.logistic import logistic
from cjlink.report.blocks import Block, Heading, Paragraph, Table
from cjlink.report.text import counted, interval, number, percent
from cjlink.workflows.checks.summary import check_blocks
from cjlink.workflows.link.checks import check_session
from cjlink.workflows.link.history_summary import progress_blocks, reanalysis_blocks
from cjlink.workflows.link.link import Link
from cjlink.workflows.link.notes import NOT_LINKED, link_notes
from cjlink.workflows.link.phase_a_result import JudgeSource
from cjlink.workflows.link.session import LinkSession

_JUDGE_SOURCES: dict[JudgeSource, str] = {
    "estimated": "estimated in Phase A",
    "given": "given by the contract",
    "absent": "the judge's variant has none",
    "no_order": "no order is recorded within the sets",
}


def link_blocks(session: LinkSession) -> list[Block]:
    return [
        Paragraph(link_answer(session), "answer"),
        *reanalysis_blocks(session),
        *offset_blocks(session),
        *progress_blocks(session),
        *check_blocks(check_session(session)),
        *judge_blocks(session),
        *row_blocks(session),
        Paragraph(
            f"Contract {session.run.contract.stamp}, digest {session.run.contract.digest[:12]}.",
            "aside",
        ),
    ]


def chance(link: Link, offset: float) -> float:
    """That a spoke item at its set's mean beats a hub item at its own, order aside."""
    return float(link.judge.win_probability(logistic(np.array(offset))))


def link_answer(session: LinkSession) -> str:
    """The result in a sentence, by the first estimator that was asked for and gave a link."""
    hub, spokes = session.run.input.hub, session.run.input.spokes
    linked = [link for link in session.links if link.status == "linked"]
    if not linked:
        if any(link.status == "invalid" for link in session.links):
            return f"No valid link to {hub} was found."
        which = f"{spokes[0]} is" if len(spokes) == 1 else f"All {len(spokes)} spokes are"
        why = NOT_LINKED[session.links[0].offset.identification]
        return f"{which} not linked to {hub}: {why}."
    label = next(x for x in session.run.estimators if any(link.estimator == x for link in linked))
    found = sorted((x for x in linked if x.estimator == label), key=lambda x: x.offset.delta_mean)
    if len(found) > 3:
        low, high = (f"{_place(x)} it ({x.spoke_id})" for x in (found[0], found[-1]))
        share = f"{len(found)} of {len(spokes)} spokes are linked to {hub}"
        return f"By {label}, {share}. They lie from {low} to {high}."
    parts = [
        f"{x.spoke_id} lies {_place(x)} {hub} (offset {number(x.offset.delta_mean, 2, sign=True)}, "
        f"95% interval {interval(x.offset.delta_lower, x.offset.delta_upper)})"
        for x in reversed(found)
    ]
    rest = f"; {len(spokes) - len(found)} more could not be linked" * (len(found) < len(spokes))
    return f"By {label}, {'; '.join(parts)}{rest}."


def _place(link: Link) -> str:
    mean = link.offset.delta_mean
    return f"{number(abs(mean), 2)} logits {'above' if mean >= 0 else 'below'}"


def offset_blocks(session: LinkSession) -> Iterator[Block]:
    yield Heading(f"Offsets from the hub, {session.run.input.hub}")
    headers = ["spoke", "estimator", "cross", "offset", "SD", "95% interval", "beats hub"]
    yield Table(headers, [_offset_row(link) for link in session.links], text_columns=2)
    if any(link.status == "linked" for link in session.links):
        yield Paragraph(
            "Offsets are in logits. 'Beats hub' is the chance that a typical spoke item beats a "
            "typical hub item, with its 95% interval.",
            "aside",
        )
    yield from link_notes(session)


def _offset_row(link: Link) -> list[str]:
    offset = link.offset
    row = [link.spoke_id, link.estimator, f"{link.provenance.counts['cross']:,}"]
    if link.status != "linked":
        return [*row, link.status, "", "", ""]
    low, middle, high = (
        chance(link, at) for at in (offset.delta_lower, offset.delta_mean, offset.delta_upper)
    )
    return [
        *row,
        number(offset.delta_mean, sign=True),
        number(offset.delta_sd),
        interval(offset.delta_lower, offset.delta_upper),
        percent(middle) + ("" if math.isnan(low) else f" ({percent(low)[:-1]}–{percent(high)})"),
    ]


def judge_blocks(session: LinkSession) -> Iterator[Block]:
    run, judge = session.run, session.run.judge
    yield Heading("The judge")
    components = {
        "first-shown bias β": (judge.beta_source, judge.beta, judge.beta_sd),
        "lapse rate ε": (judge.epsilon_source, judge.epsilon, judge.epsilon_sd),
    }
    rows = [
        [x, _JUDGE_SOURCES[how], *map(number, found)] for x, (how, *found) in components.items()
    ]
    yield Table(["", "source", "value", "SD"], rows, text_columns=2)
    if run.input.reference:
        yield Paragraph(
            f"The hub and the judge are those of the reference {run.input.reference.digest[:12]}.",
            "aside",
        )
    elif len(run.phase_a.runs) > 1:
        yield Paragraph(
            "Sets that arrived later were scored under this judge, and did not change it.", "aside"
        )
    if run.terms.priors.shape.sd == "estimate" and run.phase_a.sets:
        linked = [s for s in (run.input.hub, *run.input.spokes) if s in run.phase_a.sets]
        sds = ", ".join(f"{s} {number(run.shape_sd(s), 2)}" for s in linked)
        if len(linked) > 6:
            sds = interval(min(map(run.shape_sd, linked)), max(map(run.shape_sd, linked)))
        yield Paragraph(f"Each set's spread (SD), from Phase A: {sds}.")


def row_blocks(session: LinkSession) -> Iterator[Block]:
    fates, given = session.ledger.fates, session.run.input
    yield Heading(f"Where the {counted(sum(fate.judgements for fate in fates), 'judgement')} went")
    rows = [
        ["used" if fate.used else "left out", fate.reason, f"{fate.judgements:,}"] for fate in fates
    ]
    yield Table(["", "", "judgements"], rows, text_columns=2)
    if unjudged := session.run.selection.unjudged():
        names = some(item for _, item in unjudged)
        yield Paragraph(
            f"{counted(len(unjudged), 'item')} listed, but never judged: {names}.",
            "warning",
        )
    sources = {
        source for link in session.links for source in link.provenance.phase_a_sources.values()
    }
    if (given.points or given.draws) and "brought" not in sources:
        yield Paragraph(
            "No chosen estimator uses the points or draws that were brought.", "warning"
        )
