"""The assessors' checks on a page: the sets, the judges, and the items to look at."""

from collections.abc import Iterator

from cjlink.errors import some
from cjlink.report.blocks import Fold, Paragraph, Part, Table
from cjlink.report.page import shortened
from cjlink.workflows.checks.sets import Checks
from cjlink.workflows.checks.summary import CHECKS_HEADING, attention_blocks, set_table
from cjlink.workflows.judges.report import judge_details, judge_parts


def check_parts(checks: Checks) -> Iterator[Part]:
    yield CHECKS_HEADING
    yield from set_table(checks)
    yield from attention_blocks(checks)
    yield from judge_parts(checks.judges)
    yield judge_details(checks.judges)
    if len(checks.judges) and not checks.judges["ordered_judgements"].any():
        note = "Side bias cannot be checked: these rows do not record which item was shown first."
        yield Paragraph(note, "aside")
    if len(extremes := checks.extremes):
        ranked = extremes.sort_values("judgements", ascending=False, kind="stable")
        rows = [[*map(str, row[:3]), f"{row[3]:,}"] for row in ranked.to_numpy(object)]
        table = Table(["set", "item", "always", "judgements"], rows, text_columns=3)
        yield Fold(f"Items that always won or always lost ({len(rows):,})", shortened(table))
    if rows := [[s.set_id, some(s.cut_off, 30)] for s in checks.sets if s.cut_off]:
        yield Fold(
            "Items outside the largest part of their set", [Table(["set", "items"], rows, 2)]
        )
