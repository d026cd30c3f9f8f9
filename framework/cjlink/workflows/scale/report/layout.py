"""The shapes of the tables that a scale's summaries share."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from cjlink.report.blocks import Table
from cjlink.report.text import MISSING, number
from cjlink.workflows.scale.state import ScaleState


def table_of(
    words: dict[str, Any],
    figures: dict[str, Any],
    orders: Mapping[str, Sequence[str]] | None = None,
) -> Table:
    """A column that is None or blank is left out. `orders` are as for a `Table`."""
    words = {name: list(cells) for name, cells in words.items() if cells is not None}
    words = {name: cells for name, cells in words.items() if any(cells)}
    figures = {name: list(cells) for name, cells in figures.items() if cells is not None}
    rows = [list(map(str, row)) for row in zip(*words.values(), *figures.values(), strict=True)]
    return Table([*words, *figures], rows, len(words), orders=orders or {})


def estimate_columns(scale: ScaleState, table: pd.DataFrame, name: str) -> dict[str, Any]:
    display = scale.display
    parts = table["part"].to_numpy(object, na_value=MISSING) if scale.n_parts > 1 else None
    return {
        "part": parts,
        name: map(display.number, table["mean"]),
        "95% interval": map(display.interval, table["lower"], table["upper"]),
    }


def mark_text(mark: float, sd: float) -> str:
    """To one decimal place, or as many more as the SD calls for."""
    return number(mark, max(1, -math.floor(math.log10(sd))) if sd > 0 else 1)


def equivalent_figures(marks: pd.DataFrame) -> tuple[list[str], list[str]]:
    """Each equivalent mark, and each one's interval."""
    mean, lower, upper = (
        list(map(mark_text, marks[x], marks["sd"])) for x in ("mean", "lower", "upper")
    )
    return mean, [x if x == MISSING else f"{x} to {y}" for x, y in zip(lower, upper, strict=True)]


def plot_names(scale: ScaleState, part: int, name: str, title: str) -> tuple[str, str]:
    """The name and title of one part's plot."""
    if scale.n_parts == 1:
        return name, title
    return name if part == 1 else f"{name}_{part}", f"{title}: part {part}"


def axis_label(scale: ScaleState) -> str:
    return f"{scale.display.units.capitalize()} ({scale.wording.word} →)"


def item_names(items: pd.DataFrame) -> list[str]:
    """For a chart. An ID that is in two sets is given with its set."""
    ids = items["item_id"]
    return list(ids.mask(ids.duplicated(keep=False), ids + " (" + items["set_id"] + ")"))


def group_order(groups: pd.DataFrame) -> list[str]:
    """From the highest down, by how each stands within its own sets."""
    within = groups["mean"] - groups.groupby(["part", "set_id"])["mean"].transform("mean")
    standing = within.groupby(groups["group"]).mean()
    return list(standing.sort_values(ascending=False, kind="stable").index)
