"""The shapes of the tables that a scale's summaries share."""

from typing import Any

import pandas as pd

from cjlink.report.blocks import Block, Paragraph, Table
from cjlink.report.text import MISSING
from cjlink.workflows.scale.state import ScaleState

MOST_ROWS = 20


def cut(table: Table, where: str, most: int = MOST_ROWS) -> list[Block]:
    if len(table.rows) <= most:
        return [table] * bool(table.rows)
    note = f"These are the first {most} of {len(table.rows):,}. {where} has them all."
    return [Table(table.headers, table.rows[:most], table.text_columns), Paragraph(note, "aside")]


def table_of(words: dict[str, Any], figures: dict[str, Any]) -> Table:
    """A column that is None or blank is left out."""
    words, figures = ({k: list(v) for k, v in x.items() if v is not None} for x in (words, figures))
    words = {name: cells for name, cells in words.items() if any(cells)}
    rows = [list(map(str, row)) for row in zip(*words.values(), *figures.values(), strict=True)]
    return Table([*words, *figures], rows, len(words))


def estimate_columns(scale: ScaleState, table: pd.DataFrame, name: str) -> dict[str, Any]:
    display = scale.display
    parts = table["part"].astype(object).fillna(MISSING) if len(scale.fits) > 1 else None
    return {
        "part": parts,
        name: map(display.number, table["mean"]),
        "95% interval": map(display.interval, table["lower"], table["upper"]),
    }
