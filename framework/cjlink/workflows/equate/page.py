"""The page of an equating."""

import math
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.errors import some
from cjlink.evidence.spelling import plain
from cjlink.report import charts
from cjlink.report.blocks import Heading, Paragraph, Part, Plot, Table
from cjlink.report.charts import BLUE, GREY, ORANGE, Chart, label
from cjlink.report.page import after_heading, item_list
from cjlink.report.provenance import flat_report
from cjlink.report.sections import Report
from cjlink.report.text import number
from cjlink.workflows.equate.anchors import SIDES
from cjlink.workflows.equate.checks import SideChecks, check_sides
from cjlink.workflows.equate.findings import equating_steps
from cjlink.workflows.equate.methods import equating_methods
from cjlink.workflows.equate.result import Equating
from cjlink.workflows.equate.summary import by_disagreement, equating_blocks
from cjlink.workflows.judges.report import judge_details, judge_parts, judge_warnings

_MOST_DOTS, _MOST_BARS, _MOST_ROWS, _MOST_COMMON = 1000, 40, 30, 300
_CHOSEN_VALUE = re.compile(r"(?<==)[^,]+?(?=,|\)$)")
_LOOKS: dict[str, dict[str, Any]] = {
    "no drift found": {"color": BLUE, "marker": "o"},
    "drifts": {"color": ORANGE, "marker": "D"},
    "not tested": {"color": GREY, "marker": "s"},
}


def equating_report(result: Equating) -> Report:
    """The command's equating has its judgements too, and so its judges are checked."""
    result = _without_judges_in_names(result)
    parts = after_heading(equating_blocks(result, _MOST_COMMON), *_plots(result))
    at = parts.index(Heading("The two sides"))
    parts[at:at] = Heading("The second side, on the first side's scale"), *_equated(result)
    for side, checks in check_sides(result).items():
        parts += _check_parts(side, checks, result.sides[SIDES.index(side)].cluster)
    steps = equating_steps(result)
    title = f"Equating {result.sides[1].name} to {result.sides[0].name}"
    closing = result.contract, steps, result.stamp.digests, equating_methods(result)
    return flat_report("Equating", title, parts, *closing)


def _without_judges_in_names(result: Equating) -> Equating:
    """A side is named after the rows that were chosen for it, as in `all.csv (judge=Ann)`."""
    given = [side.evidence for side in result.inputs.sides] if result.inputs else []
    judges = {plain(x) for each in given if each is not None for x in each.rows["judge"].unique()}

    def hidden(value: re.Match[str]) -> str:
        return "…" if plain(value[0].strip()) in judges else value[0]

    first, second = (evolve(x, name=_CHOSEN_VALUE.sub(hidden, x.name)) for x in result.sides)
    return evolve(result, sides=(first, second))


def _equated(result: Equating) -> list[Part]:
    table = result.equated.table.sort_values("location", ascending=False, kind="stable")
    rows = [[x["object"], number(x["location"]), number(x["se"])] for x in table.to_dict("records")]
    return item_list(Table(["object", "logits", "SE"], rows, 1, [("", row[0]) for row in rows]))


def _plots(result: Equating) -> Iterator[Plot]:
    drifting = result.table["drifting"]
    state = np.where(drifting.fillna(False), "drifts", "no drift found")
    table = by_disagreement(
        result.table.assign(state=np.where(drifting.isna(), "not tested", state))
    )
    caption = (
        "Each point is an object that both sides hold. The dashed line is the equating: an object "
        "that has kept its standing lies near it."
    )
    if len(table) <= _MOST_BARS and table[["se_1", "se_2"]].notna().any(axis=None):
        caption += " The whiskers reach one standard error each way."
    if len(table) > _MOST_DOTS:
        caption += f" The {_MOST_DOTS:,} that agree least are drawn."
    draw = partial(_calibrations_chart, table.head(_MOST_DOTS), result)
    yield Plot("calibrations", "One calibration against the other", caption, draw)
    if result.inferential:
        yield Plot(
            "drift",
            "How far each object has moved",
            "What is left of each object's difference after equating. Right of the line, it stood "
            f"{result.wording.word} on the first side. A bar is one object's own interval, so by "
            "chance a few may "
            "miss the line: the verdict of drift comes from the adjusted tests."
            + f" These are the {_MOST_ROWS} that agree least."
            * (len(table) > _MOST_ROWS),
            lambda: _drift_chart(table.head(_MOST_ROWS), result.confidence),
        )


def _calibrations_chart(table: pd.DataFrame, result: Equating) -> Chart:
    first, second = (label(side.name, 20) for side in result.sides)
    figure, axes = charts.chart(4.2, f"Second: {second} (logits)", f"First: {first} (logits)")
    looks = {state: look for state, look in _LOOKS.items() if (table["state"] == state).any()}
    for state, look in looks.items():
        own = table[table["state"] == state]
        x, y = own["location_2"], own["location_1"]
        if not (crowded := len(table) > _MOST_BARS):
            faint: dict[str, Any] = {"color": look["color"], "linewidth": 0.9, "alpha": 0.5}
            charts.bars(axes, y, x - own["se_2"], x + own["se_2"], **faint)
            charts.bars(axes, x, y - own["se_1"], y + own["se_1"], upright=True, **faint)
        charts.dots(axes, x, y, markersize=4 if crowded and state != "drifts" else 6, **look)
    middle = float(table["location_2"].mean())
    axes.axline((middle, result.scale * middle + result.shift), slope=result.scale, **charts.DASHED)
    axes.grid()
    named = table[table["state"] == "drifts"].head(12)
    charts.name_points(axes, named["location_2"], named["location_1"], list(named["object"]))
    charts.legend(figure, looks)
    return figure


def _drift_chart(table: pd.DataFrame, confidence: float) -> Chart:
    from scipy.special import stdtrit

    table = table.sort_values("shifted_difference", ascending=False).reset_index(drop=True)
    measure = f"First less second (logits, {100 * confidence:g}% interval)"
    figure, axes = charts.chart(1.1 + 0.2 * len(table), measure)
    charts.name_rows(axes, [label(name, 18) for name in table["object"]])
    looks = {state: look for state, look in _LOOKS.items() if (table["state"] == state).any()}
    for state, look in looks.items():
        own = table[table["state"] == state]
        x = own["shifted_difference"]
        reach = own["se_diff"] * stdtrit(own["df"], (1 + confidence) / 2)
        charts.bars(axes, own.index, x - reach, x + reach, color=look["color"])
        charts.dots(axes, x, own.index, **look)
    charts.guide(axes, x=0)
    charts.legend(figure, looks)
    return figure


def _check_parts(title: str, checks: SideChecks, cluster: str) -> Iterator[Part]:
    yield Heading(f"Checks on the {title} side")
    if not math.isnan(reliability := checks.separation_reliability):
        yield Paragraph(f"Scale separation reliability: {number(reliability, 2)}.")
        yield Paragraph(
            "That is the share of the locations' variance that is not measurement error, with "
            "comparisons taken as independent. Adaptive pairing inflates it.",
            "aside",
        )
    if checks.extremes:
        yield Paragraph(f"Always won or always lost: {some(checks.extremes, 30)}.")
    if cluster:
        yield Paragraph(f"In these checks, each value of {cluster!r} stands as a judge.", "aside")
        yield from (Paragraph(x.text) for x in judge_warnings(checks.judges))
    yield from judge_parts(checks.judges)
    yield judge_details(checks.judges, prefix=f"{title}_")
