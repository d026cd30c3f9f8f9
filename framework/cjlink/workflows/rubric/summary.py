"""A rubric reference, and the grades that it gives a cohort, in words and tables."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from attrs import evolve

from cjlink.errors import listed
from cjlink.evidence.sets import as_items
from cjlink.report.blocks import Block, Heading, Paragraph, Table
from cjlink.report.text import MISSING, counted, interval, number, percent
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.reference_rubric import Agreement, CalibratedRubric
from cjlink.workflows.reading import reading_blocks, reading_warnings, soft_judgements, soft_text
from cjlink.workflows.rubric.result import LabelCheck, Transport
from cjlink.workflows.scale.report.layout import table_of

AGREEMENT_HEADING = Heading("How well the scores predict grades")
AGREEMENT_NOTE = Paragraph(
    "Each given grade was predicted from the others. Kappa is 1 for full agreement, and 0 for none "
    "beyond chance.",
    "aside",
)
AGREEMENT = ["items", "exact", "within one level", "quadratic kappa"]


def reference_blocks(reference: FrozenHub) -> list[Block]:
    rubric, contract = reference.rubric, reference.contract
    agreements = [
        [_method(key, rubric), *agreement_cells(x)] for key, x in rubric.agreement.items()
    ]
    return [
        Paragraph(_reference_answer(reference), "answer"),
        *(Paragraph(caution.message, "warning") for caution in rubric.warnings),
        *_cut_blocks(reference),
        AGREEMENT_HEADING,
        *(
            [Table(["scores", *AGREEMENT], agreements), AGREEMENT_NOTE]
            if agreements
            else [Paragraph("There are too few labelled items to cross-validate.")]
        ),
        *_hub_blocks(reference),
        Paragraph(
            f"By {listed(rubric.calibrations)}. Reference digest {reference.digest}.", "aside"
        ),
        Paragraph(f"Contract {contract.stamp}, digest {contract.digest[:12]}.", "aside"),
    ]


def _method(key: str, rubric: CalibratedRubric) -> str:
    return "taken as exact" if key == rubric.point_method else "with their uncertainty"


def _reference_answer(reference: FrozenHub) -> str:
    rubric = reference.rubric
    trait = f" for {reference.trait}" if reference.trait else ""
    answer = (
        f"The set {reference.set_id!r} is now the standard{trait}, with {rubric.n_labelled:,} of "
        f"its {len(reference.item_ids):,} items graded from {rubric.levels[0]} to "
        f"{rubric.levels[-1]}."
    )
    if found := rubric.agreement.get(rubric.stamp.plugin):
        answer += (
            f" The judgements alone give an item its own grade {percent(found.exact)} of the time, "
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
    methods = [f"scores {_method(key, rubric)}" for key in rubric.calibrations]
    yield Table(["level", "labelled", *methods], rows[::-1])
    yield Paragraph(
        f"{way} that score, the level or a higher one is more likely than not. Brackets hold 95% "
        f"intervals. The slope is {' and '.join(slopes)} a logit.",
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
        f"keeps, has a first-shown bias of {number(judge.beta)} and a lapse rate of "
        f"{number(judge.epsilon)}."
    )
    if soft := soft_judgements(reference.evidence.rows):
        yield Paragraph(soft_text(soft))
    yield from reading_blocks(reference.evidence.reading)
    yield from reading_warnings(reference.evidence.reading)
    if scores.draws is None:
        yield Paragraph(
            "It holds no draws, so an estimator that needs them cannot use it. --draws keeps them.",
            "aside",
        )


def agreement_cells(found: Agreement) -> list[str]:
    shares = [percent(found.exact), percent(found.adjacent)]
    return [f"{found.items:,}", *shares, number(found.quadratic_kappa, 2)]


def transport_blocks(transport: Transport, named: bool = False) -> list[Block]:
    """`named` says whose answer it is, where several estimators give one."""
    stamp = transport.stamp
    return [
        Paragraph(_transport_answer(transport) + f" (By {transport.estimator}.)" * named, "answer"),
        Heading(f"Grades of {transport.spoke_id}, by {transport.estimator}"),
        *_share_blocks(transport),
        *(Paragraph(caution.message, "warning") for caution in transport.warnings),
        Paragraph(f"This takes as known: {'; '.join(transport.takes_as_known)}.", "aside"),
        *(_check_blocks(transport.check) if transport.check else ()),
        Paragraph(
            f"Graded by {stamp.plugin}. Reference {stamp.digests['reference'][:12]}. "
            f"Contract {stamp.contract}, digest {stamp.contract.digest[:12]}.",
            "aside",
        ),
    ]


def _transport_answer(transport: Transport) -> str:
    row = transport.shares.to_dict("records")[len(transport.shares) // 2]
    answer = (
        f"An estimated {percent(row['at_or_above'])} of "
        f"{transport.spoke_id}'s {counted(len(transport.items), 'item')} "
        f"reached {row['level']} or above"
    )
    if transport.confidence:
        answer += f" ({transport.confidence * 100:g}% interval {share_range(row, 'at_or_above')})"
    if transport.check and transport.check.consistent is False:
        answer += ", but its own labels disagree with the reference's standard"
    return f"{answer}."


def grade_chances(items: pd.DataFrame) -> list[float]:
    return [row[f"p_{row['grade']}"] for row in items.to_dict("records")]


def grade_note(items: pd.DataFrame) -> list[Paragraph]:
    said = (
        "A grade lies at the middle of an item's chances, so a neighbour may be a little likelier."
    )
    return [Paragraph(said, "aside")] * bool((items["grade"] != items["modal_label"]).any())


def grade_table(items: pd.DataFrame) -> Table:
    """From the highest score down. `items` has each one's set, grade and chance of each level."""
    items = items.sort_values("theta", ascending=False, kind="stable")
    words = {"item": items["item_id"], "set": items["set_id"], "grade": items["grade"]}
    chances = [percent(x) if x < 0.995 else ">99%" for x in grade_chances(items)]
    table = table_of(words | {"grade given": items.get("label")}, {"chance of that grade": chances})
    return evolve(table, items=as_items(items))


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
