"""A rubric reference, and the grades that it gives a cohort, in words and tables."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from cjlink.report.blocks import Block, Heading, Paragraph, Table
from cjlink.report.text import MISSING, counted, interval, number, percent
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.reference_rubric import Agreement
from cjlink.workflows.reading import reading_blocks, soft_judgements, soft_text
from cjlink.workflows.rubric.result import LabelCheck, Transport

AGREEMENT = ["items", "exact", "within one level", "quadratic kappa"]


def reference_blocks(reference: FrozenHub) -> list[Block]:
    rubric, contract = reference.rubric, reference.contract
    agreements = [[key, *agreement_cells(found)] for key, found in rubric.agreement.items()]
    return [
        Paragraph(_reference_answer(reference), "answer"),
        *(Paragraph(caution.message, "warning") for caution in rubric.warnings),
        *_cut_blocks(reference),
        Heading("Agreement with the hub's labels, cross-validated"),
        Table(["method", *AGREEMENT], agreements)
        if agreements
        else Paragraph("There are too few labelled items to cross-validate."),
        *_hub_blocks(reference),
        Paragraph(f"Reference digest {reference.digest}.", "aside"),
        Paragraph(f"Contract {contract.stamp}, digest {contract.digest[:12]}.", "aside"),
    ]


def _reference_answer(reference: FrozenHub) -> str:
    rubric = reference.rubric
    trait = f" for {reference.trait}" if reference.trait else ""
    answer = (
        f"The hub {reference.set_id!r} is frozen{trait}, with {rubric.n_labelled:,} of its "
        f"{len(reference.item_ids):,} items graded from {rubric.levels[0]} to {rubric.levels[-1]}."
    )
    if found := rubric.agreement.get(rubric.stamp.plugin):
        answer += (
            f" Scores give a held-out item its own grade {percent(found.exact)} of the time, "
            f"and come within one level {percent(found.adjacent)} of the time."
        )
    return answer


def _cut_blocks(reference: FrozenHub) -> Iterator[Block]:
    rubric = reference.rubric
    rows = [
        [level, f"{n:,}"] for level, n in zip(rubric.levels, rubric.category_counts, strict=True)
    ]
    for calibration in rubric.calibrations.values():
        cuts = calibration.cutpoints
        rows[0].append(MISSING)
        for row, mean, low, high in zip(rows[1:], cuts.mean, cuts.lower, cuts.upper, strict=True):
            row.append(f"{number(mean, 2)} ({interval(low, high)})")
    slopes = [number(each.slope / each.scale, 2) for each in rubric.calibrations.values()]
    way = "From" if rubric.slope > 0 else "Below"
    yield Heading("The score at which each level begins")
    yield Table(["level", "labelled", *rubric.calibrations], rows[::-1])
    yield Paragraph(
        f"{way} that score, the level or a higher one is more likely than not. Brackets hold 95% "
        f"intervals. The slope is {' and '.join(slopes)} a logit. {rubric.point_method} takes the "
        "hub's scores as known.",
        "aside",
    )


def _hub_blocks(reference: FrozenHub) -> Iterator[Block]:
    scores, judge = reference.scores, reference.phase_a.judge
    unused = int(reference.evidence.rows["count"].sum()) - scores.observations
    left_out = f", leaving out {unused:,} tied, skipped or graded" if unused else ""
    yield Heading("The hub")
    yield Paragraph(
        f"It was scored from {counted(scores.observations, 'judgement')}{left_out}, with "
        f"reliability {number(reference.scores.reliability, 2)}. Its judge, which every link to it "
        f"keeps, has β = {number(judge.beta)} and ε = {number(judge.epsilon)}."
    )
    if soft := soft_judgements(reference.evidence.rows):
        yield Paragraph(soft_text(soft))
    yield from reading_blocks(reference.evidence.reading)
    if scores.draws is None:
        yield Paragraph(
            "It holds no draws, so an estimator that needs them cannot use it. --draws keeps them.",
            "aside",
        )


def agreement_cells(found: Agreement) -> list[str]:
    shares = [percent(found.exact), percent(found.adjacent)]
    return [f"{found.items:,}", *shares, number(found.quadratic_kappa, 2)]


def transport_blocks(transport: Transport) -> list[Block]:
    stamp = transport.stamp
    return [
        Paragraph(_transport_answer(transport), "answer"),
        Heading(f"Grades of {transport.spoke_id} by {transport.estimator} and {stamp.plugin}"),
        *_share_blocks(transport),
        *(Paragraph(caution.message, "warning") for caution in transport.warnings),
        Paragraph(f"This takes as known: {'; '.join(transport.takes_as_known)}.", "aside"),
        Paragraph(
            f"Reference {stamp.digests['reference'][:12]}. "
            f"Contract {stamp.contract}, digest {stamp.contract.digest[:12]}.",
            "aside",
        ),
        *(_check_blocks(transport.check) if transport.check else ()),
    ]


def _transport_answer(transport: Transport) -> str:
    row = transport.shares.to_dict("records")[len(transport.shares) // 2]
    answer = (
        f"By {transport.estimator}, an estimated {percent(row['at_or_above'])} of "
        f"{transport.spoke_id}'s {counted(len(transport.items), 'item')} "
        f"reached {row['level']} or above"
    )
    if transport.confidence:
        answer += f" ({transport.confidence * 100:g}% interval {share_range(row, 'at_or_above')})"
    if transport.check and transport.check.consistent is False:
        answer += ", but its own labels disagree with the reference's standard"
    return f"{answer}."


def share_range(row: dict[Any, Any], name: str) -> str:
    return f"{percent(row[f'{name}_lower'])} to {percent(row[f'{name}_upper'])}"


def share_text(row: dict[Any, Any], name: str) -> str:
    return percent(row[name], 1) + (
        "" if pd.isna(row[f"{name}_lower"]) else f" ({share_range(row, name)})"
    )


def _share_blocks(transport: Transport) -> Iterator[Block]:
    rows = [
        [row["level"], share_text(row, "share"), share_text(row, "at_or_above")]
        for row in transport.shares.to_dict("records")
    ]
    rows[0][2] = percent(1)
    yield Table(["level", "share", "at or above"], rows[::-1])
    note = "Shares are means of the items' probabilities, not counts of their grades."
    if transport.confidence:
        note += (
            f" Brackets hold {transport.confidence * 100:g}% intervals for the share that grading "
            "every item would find, and carry the link's uncertainty and the calibration's."
        )
    yield Paragraph(note, "aside")
    if outside := int(transport.items["extrapolated"].sum()):
        where = "beyond the scores of the labelled hub items"
        yield Paragraph(f"Extrapolated: {counted(outside, 'item')}, {where}.", "aside")


def _check_blocks(check: LabelCheck) -> Iterator[Block]:
    yield Heading(f"Check against {counted(check.agreement.items, 'graded item')}")
    yield Table(AGREEMENT, [agreement_cells(check.agreement)], text_columns=0)
    rows = [
        [row["level"], percent(row["observed"], 1), share_text(row, "share")]
        for row in check.shares.to_dict("records")
    ]
    yield Table(["level", "graded", "predicted"], rows[::-1])
    side, sign = ("above", 1) if check.level_gap >= 0 else ("below", -1)
    gap = f"Their grades average {number(abs(check.level_gap), 2)} levels {side} the prediction"
    lower, upper = sorted([sign * check.level_gap_lower, sign * check.level_gap_upper])
    ends = interval(lower, upper)
    if check.consistent is None:
        yield Paragraph(f"{gap}. This method gives no interval to judge that by.")
    elif check.consistent:
        yield Paragraph(f"{gap} (interval {ends}), which chance can explain.")
    else:
        doubt = "a score may not mean the same grade in both cohorts"
        yield Paragraph(f"{gap} (interval {ends}): {doubt}.", "warning")
