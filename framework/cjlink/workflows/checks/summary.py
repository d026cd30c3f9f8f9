"""The assessors' checks in words: a few lines for the terminal, and tables for the page."""

import math
from collections.abc import Iterator

from cjlink.report.blocks import Block, Heading, Paragraph, Table
from cjlink.report.text import MISSING, counted, number
from cjlink.workflows.checks.sets import PHASE_A, Checks
from cjlink.workflows.judges.report import judge_warnings

CHECKS_HEADING = Heading("Checks on the judging")


def check_blocks(checks: Checks) -> Iterator[Block]:
    """The reliabilities, and whatever needs attention."""
    yield CHECKS_HEADING
    found = ", ".join(f"{s.set_id} {number(s.reliability, 2)}" for s in checks.sets)
    if all(math.isnan(s.reliability) for s in checks.sets):
        found = "not known, as these scores come with no uncertainty"
    yield Paragraph(f"Reliability: {found}.")
    yield from attention_blocks(checks)


def attention_blocks(checks: Checks) -> list[Block]:
    found: list[Block] = list(judge_warnings(checks.judges))
    if split := [s for s in checks.sets if len(s.parts) > 1]:
        where = ", ".join(f"{s.set_id} ({len(s.parts):,} parts)" for s in split)
        why = "Only the prior places one part against another."
        note = f"No judgement behind their scores joins the parts of: {where}. {why}"
        found.append(Paragraph(note, "warning"))
    if len(checks.extremes):
        won = int((checks.extremes["always"] == "won").sum())
        counts = f"{counted(won, 'item')} always won and {len(checks.extremes) - won:,} always lost"
        why = "How far out such items lie rests on the prior."
        found.append(Paragraph(f"In the judgements used, {counts}. {why}"))
    if found:
        found.append(Paragraph("No judge or item was dropped for these checks.", "aside"))
    return found


def set_table(checks: Checks) -> Iterator[Block]:
    both = any(
        s.scores_from != PHASE_A and not math.isnan(s.phase_a_reliability) for s in checks.sets
    )
    headers = ["set", "scores from", "items", "judged", "reliability"]
    rows = [
        [
            s.set_id,
            s.scores_from or MISSING,
            f"{s.items:,}",
            number(s.judgements_per_item, 1),
            number(s.reliability, 2),
            *[number(s.phase_a_reliability, 2)] * both,
            f"{len(s.parts):,}" if s.parts else MISSING,
        ]
        for s in checks.sets
    ]
    yield Table([*headers, *["alone"] * both, "parts"], rows, text_columns=2)
    yield Paragraph(
        "'Judged' is how often the average item was judged. Reliability, from 0 to 1, is the "
        "share of the variation in a set's scores that is not measurement error"
        + "; 'alone' gives it from the set's own judgements only" * both
        + ". One part means that a chain of judgements joins any two judged items.",
        "aside",
    )
