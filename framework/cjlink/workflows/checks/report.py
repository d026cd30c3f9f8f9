"""The checks on the judging in words: a few lines for the terminal, and tables for the page."""

import math
from collections.abc import Iterator
from functools import partial

from cjlink.errors import some
from cjlink.report.blocks import Fold, Long, OnPage, Paragraph, Part, Table
from cjlink.report.sections import Section
from cjlink.report.text import MISSING, counted, number
from cjlink.workflows.checks.run import PHASE_A, Checks
from cjlink.workflows.judges.report import flagged_in, judge_details, judge_parts


def check_section(checks: Checks) -> Section:
    parts: list[Part] = [
        _reliabilities(checks),
        OnPage(partial(_set_table, checks)),
        *_needing_attention(checks),
        OnPage(partial(_details, checks)),
    ]
    return Section("Checks on the judging", parts, about="judges")


def _reliabilities(checks: Checks) -> Paragraph:
    if all(math.isnan(each.reliability) for each in checks.sets):
        return Paragraph("Reliability: not known, as these scores come with no uncertainty.")
    found = ", ".join(f"{each.set_id} {number(each.reliability, 2)}" for each in checks.sets)
    return Paragraph(f"Reliability: {found}.")


def _needing_attention(checks: Checks) -> Iterator[Paragraph]:
    extremes = len(checks.extremes)
    if extremes:
        won = int((checks.extremes["always"] == "won").sum())
        yield Paragraph(
            f"In the judgements used, {counted(won, 'item')} always won and {extremes - won:,} "
            "always lost. How far out such items lie rests on the prior."
        )
    is_split = any(len(each.parts) > 1 for each in checks.sets)
    if extremes or is_split or len(flagged_in(checks.judges)):
        yield Paragraph("No judge or item was dropped for these checks.", "aside")


def _set_table(checks: Checks) -> Iterator[Part]:
    sets = checks.sets
    columns = {
        "set": [each.set_id for each in sets],
        "scores from": [each.scores_from or MISSING for each in sets],
        "items": [f"{each.items:,}" for each in sets],
        "judged": [number(each.judgements_per_item, 1) for each in sets],
        "reliability": [number(each.reliability, 2) for each in sets],
    }
    key = (
        "'Judged' is how often the average item was judged. Reliability, from 0 to 1, is the "
        "share of the variation in a set's scores that is not measurement error"
    )
    if any(x.scores_from != PHASE_A and not math.isnan(x.phase_a_reliability) for x in sets):
        columns["alone"] = [number(each.phase_a_reliability, 2) for each in sets]
        key += "; 'alone' gives it from the set's own judgements only"
    columns["parts"] = [f"{len(each.parts):,}" if each.parts else MISSING for each in sets]
    yield Table(list(columns), list(zip(*columns.values(), strict=True)), text_columns=2)
    yield Paragraph(
        f"{key}. One part means that a chain of judgements joins any two judged items.", "aside"
    )


def _details(checks: Checks) -> Iterator[Part]:
    judges = checks.judges
    yield from judge_parts(judges)
    yield judge_details(judges)
    if "ordered_judgements" in judges and len(judges) and not judges["ordered_judgements"].any():
        note = "Side bias cannot be checked: these rows do not record which item was shown first."
        yield Paragraph(note, "aside")
    if len(checks.extremes):
        ranked = checks.extremes.sort_values("judgements", ascending=False, kind="stable")
        rows = [[*map(str, row[:3]), f"{row[3]:,}"] for row in ranked.to_numpy(object)]
        table = Table(["set", "item", "always", "judgements"], rows, text_columns=3)
        title = f"Items that always won or always lost ({len(rows):,})"
        yield Fold(title, [Long.of("items", table)])
    if cut_off := [[each.set_id, some(each.cut_off, 30)] for each in checks.sets if each.cut_off]:
        table = Table(["set", "items"], cut_off, text_columns=2)
        yield Fold("Items outside the largest part of their set", [table])
