"""The page of an equating."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cjlink.errors import some
from cjlink.model.arrays import sum_by
from cjlink.model.logistic import logistic
from cjlink.report import charts
from cjlink.report.blocks import Heading, Paragraph
from cjlink.report.charts import BLUE, GREY, ORANGE, Chart, label
from cjlink.report.page import Part, Plot, Report, after_heading
from cjlink.report.provenance import stamped_report
from cjlink.report.text import number
from cjlink.workflows.checks.judges import judge_table
from cjlink.workflows.checks.page import judge_parts
from cjlink.workflows.checks.summary import judge_notes
from cjlink.workflows.equate.anchors import SIDES
from cjlink.workflows.equate.findings import equating_steps
from cjlink.workflows.equate.inputs import SideInput
from cjlink.workflows.equate.methods import equating_methods
from cjlink.workflows.equate.result import Equating, SideSummary
from cjlink.workflows.equate.summary import by_disagreement, equating_blocks

_MOST_DOTS, _MOST_BARS, _MOST_ROWS = 1000, 40, 30
_LOOKS: dict[str, dict[str, Any]] = {
    "no drift found": {"color": BLUE, "marker": "o"},
    "drifts": {"color": ORANGE, "marker": "D"},
    "not tested": {"color": GREY, "marker": "s"},
}


def equating_report(result: Equating) -> Report:
    """The command's equating has its judgements too, and so its judges are checked."""
    parts = after_heading(equating_blocks(result), *_plots(result))
    for side in zip(SIDES, result.inputs.sides, result.sides, strict=True) if result.inputs else ():
        parts += _check_parts(*side)
    steps = equating_steps(result)
    title = f"Equating {result.sides[1].name} to {result.sides[0].name}"
    closing = result.contract, steps, result.stamp.digests, equating_methods(result)
    return stamped_report("Equating", title, parts, *closing)


def _plots(result: Equating) -> Iterator[Plot]:
    drifting = result.table["drifting"]
    state = np.where(drifting.fillna(False), "drifts", "no drift found")
    table = by_disagreement(
        result.table.assign(state=np.where(drifting.isna(), "not tested", state))
    )
    caption = (
        "Each mark is an object that both sides hold. The dashed line is the equating: an object "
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
            "higher on the first side. A bar is one object's own interval, so by chance a few may "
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


def _check_parts(title: str, given: SideInput, side: SideSummary) -> Iterator[Part]:
    """Of a side that was fitted to wins and losses."""
    if given.evidence is None or side.m > 1:
        return
    location = side.objects[~side.objects["extreme"]].set_index("object")["location"]
    rows = given.evidence.rows
    a, b = (location.index.get_indexer(pd.Index(rows[f"{x}_item"])) for x in "AB")
    known = (a >= 0) & (b >= 0) & rows["y_A"].isin([0, 1]).to_numpy()
    rows, a, b, theta = rows[known], a[known], b[known], location.to_numpy(float)
    p = logistic(theta[a] - theta[b])
    weight = rows["count"].to_numpy() * p * (1 - p)
    information = sum_by(a, weight, len(theta)) + sum_by(b, weight, len(theta))
    yield Heading(f"Checks on the {title} side")
    if information.all() and theta.var():
        reliability = max(0, 1 - (1 / information).mean() / theta.var(ddof=1))
        yield Paragraph(f"Scale separation reliability: {number(reliability, 2)}.")
        yield Paragraph(
            "That is the share of the locations' variance that is not measurement error, with "
            "comparisons taken as independent. Adaptive pairing inflates it.",
            "aside",
        )
    if extremes := list(side.objects["object"][side.objects["extreme"]]):
        yield Paragraph(f"Always won or always lost: {some(extremes, 30)}.")
    judges = judge_table(rows, p, np.zeros(len(p), np.intp))
    yield from (Paragraph(note, "warning") for note in judge_notes(judges))
    yield from judge_parts(judges, f"{title}_")
