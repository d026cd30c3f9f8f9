"""What a link's reader must know of its widening, and of designs that can mislead."""

from collections.abc import Iterator

from cjlink.errors import listed, some
from cjlink.report.blocks import Paragraph
from cjlink.report.text import counted, number, percent
from cjlink.workflows.link.design_cautions import (
    ONE_JUDGE_ACROSS,
    RESTS_ON_JUDGE,
    lone_judge_across,
)
from cjlink.workflows.link.session import LinkSession, score_sources

_MOST_TOLD = 3


def widening_blocks(session: LinkSession) -> Iterator[Paragraph]:
    links, selection = session.linked(), session.run.selection
    if labels := list(dict.fromkeys(x.estimator for x in links if x.interval_scope == "widened")):
        yield Paragraph(
            f"The own SD of {listed(labels)} takes the judge as known. The SD "
            "that is reported is at least as wide. It allows for the uncertainty of the joint "
            "scale, in which judges may differ, and for the estimate's distance from that scale.",
            "aside",
        )
    brought = [x for x in links if x.joint and "brought" in score_sources([x])]
    sets = dict.fromkeys(name for x in brought for name in (x.hub_id, x.spoke_id))
    if bare := [name for name in sets if not selection.within([name]).any()]:
        yield Paragraph(
            f"No judgement within {some(bare)} is here, so the joint scale had only the other rows "
            "to go by. For a narrower interval, give the judgements behind the brought scores.",
            "warning",
        )


def design_warnings(session: LinkSession) -> Iterator[Paragraph]:
    selection, spokes_of = session.run.selection, dict[str, list[str]]()
    for link in session.leading_links:
        if link.diagnostics.warns_of(ONE_JUDGE_ACROSS):
            judge = lone_judge_across(selection, link.spoke_id)
            spokes_of.setdefault(judge, []).append(link.spoke_id)
    for judge, spokes in spokes_of.items():
        named, unnamed = (f"{some(spokes)}: {x} {RESTS_ON_JUDGE}" for x in (repr(judge), "A judge"))
        yield Paragraph(named, "warning", unnamed=unnamed)


def joint_judge_blocks(session: LinkSession) -> Iterator[Paragraph]:
    """An estimator that fits the joint scale finds the judge afresh."""
    for link in [x for x in session.linked() if x.constants][:_MOST_TOLD]:
        if (found := link.constants) is None:
            continue
        bias = number(found.shared_side_bias, 2)
        learnt = {
            f"a lapse rate of {percent(found.epsilon, 1)}": found.epsilon_sd > 0,
            f"a first-shown bias of {bias}": session.run.learns_side_bias(link),
            f"tastes for the sets with an SD of {number(found.taste_sd, 2)}": found.taste_sd,
        }
        if said := listed(words for words, fitted in learnt.items() if fitted):
            yield Paragraph(
                f"From all the rows of {link.spoke_id}'s link, {link.estimator} finds {said}."
            )


def rows_between_spokes(session: LinkSession) -> Iterator[Paragraph]:
    if dropped := sum(x.judgements for x in session.ledger.fates if x.code == "between_spokes"):
        command = "`cjlink scale` on " + ("this folder" if session.folder else "the same files")
        yield Paragraph(
            f"To use the {counted(dropped, 'judgement')} between spokes too, run {command}."
        )
