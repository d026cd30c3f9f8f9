"""The plots of groups by set, of quality against the mark, and of what an adjustment changes."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from cjlink.report import charts
from cjlink.report.blocks import Plot
from cjlink.report.charts import BLUE, GREY, Chart
from cjlink.report.text import in_natural_order
from cjlink.workflows.scale.boundaries import mark_table
from cjlink.workflows.scale.marks import MarkLines, mark_lines
from cjlink.workflows.scale.report.layout import axis_label, group_order, plot_names
from cjlink.workflows.scale.state import ScaleState
from cjlink.workflows.scale.tables import UNADJUSTED

_MOST_PARTS, _MOST_SERIES, _MOST_SETS, _MOST_DOTS, _MOST_NAMED = 4, 10, 16, 300, 40


def group_plots(scale: ScaleState) -> Iterator[Plot]:
    for fitted in [x for x in scale.fits if x.found][:_MOST_PARTS]:
        part = fitted.part.number
        groups = scale.groups[scale.groups["part"] == part]
        sets = in_natural_order(groups["set_id"].unique())[:_MOST_SETS]
        names = group_order(groups)[:_MOST_SERIES]
        shown = groups[groups["set_id"].isin(sets) & groups["group"].isin(names)]
        caption = (
            f"Each point is the mean of the judged work of one {scale.options.by}, and its line is "
            "a 95% interval."
        )
        if len(shown) < len(groups):
            caption += " groups.csv has those that are not drawn."
        if len(shown):
            named = plot_names(scale, part, "groups", f"Each {scale.options.by}, set by set")
            yield Plot(*named, caption, partial(_groups_chart, shown, names, axis_label(scale)))


def _groups_chart(groups: pd.DataFrame, names: list[str], axis: str) -> Chart:
    figure, axes = charts.chart(3.4, y=axis)
    sets, looks = pd.Index(in_natural_order(groups["set_id"].unique())), {}
    for at, name in enumerate(names):
        own, look = groups[groups["group"] == name], charts.series(at)
        own = own.iloc[sets.get_indexer(pd.Index(own["set_id"])).argsort()]
        x = sets.get_indexer(pd.Index(own["set_id"])) + charts.dodge(at, len(names), 0.4)
        axes.plot(x, own["mean"], linewidth=0.8, alpha=0.4, color=look["color"])
        charts.bars(axes, x, own["lower"], own["upper"], upright=True, color=look["color"])
        charts.dots(axes, x, own["mean"], **look)
        looks[charts.label(name)] = look
    labels = [charts.label(name, 12) for name in sets]
    if sum(map(len, labels)) > 36:
        axes.set_xticks(range(len(sets)), labels, rotation=60, ha="right")
    else:
        axes.set_xticks(range(len(sets)), labels)
    axes.set_xlim(-0.5, len(sets) - 0.5)
    axes.grid(axis="y")
    charts.legend(figure, looks)
    return figure


def mark_plots(scale: ScaleState) -> Iterator[Plot]:
    heading = scale.options.covariate
    for lines in mark_lines(scale)[:_MOST_PARTS]:
        caption = (
            f"Each dot is an item, and each line is the quality that is usual at each {heading}. "
            "The dots lean towards their line, the more so the less often an item was judged."
        )
        if len(lines.sets) > 1:
            caption += " A dashed line joins marks of equal quality."
        if len(lines.sets) > _MOST_SERIES:
            caption += f" The first {_MOST_SERIES} sets are drawn."
        named = plot_names(scale, lines.part.number, "marks", f"Quality against {heading}")
        yield Plot(*named, caption, partial(_marks_chart, scale, lines))


def _marks_chart(scale: ScaleState, lines: MarkLines) -> Chart:
    figure, axes = charts.chart(4, charts.label(scale.options.covariate, 40), axis_label(scale))
    part, items, looks = lines.part, mark_table(scale), {}
    drawn = in_natural_order(part.sets[at] for at in lines.sets)[:_MOST_SERIES]
    for which, name in enumerate(drawn):
        own = items[(items["part"] == part.number) & (items["set_id"] == name)]
        own, look = own.sort_values("mark"), charts.series(which)
        dots = own.iloc[:: math.ceil(len(own) / _MOST_DOTS)]
        charts.dots(axes, dots["mark"], dots["mean"], markersize=3, alpha=0.35, **look)
        marks = np.linspace(own["mark"].min(), own["mark"].max(), 40)
        axes.plot(
            marks, lines.quality(part.sets.index(name), marks), color=look["color"], linewidth=2
        )
        looks[charts.label(name)] = look
    floor, pairs = axes.get_ylim()[0], scale.boundaries.dropna(subset="mean")
    pairs = pairs[pairs["from_set"].isin(drawn) & pairs["to_set"].isin(drawn)]
    pairs = pairs[pairs["part"] == part.number]
    for row in pairs.to_dict("records"):
        (level,) = lines.quality(part.sets.index(row["from_set"]), np.array([row["from_mark"]]))
        ends = np.repeat([row["from_mark"], row["mean"]], 2)
        axes.plot(ends, [floor, level, level, floor], **charts.DASHED)
    axes.set_ylim(bottom=floor)
    if len(looks) > 1:
        charts.legend(figure, looks)
    return figure


def adjustment_plots(scale: ScaleState) -> Iterator[Plot]:
    names = " and ".join(each.name for each in scale.options.adjust)
    for fitted in [x for x in scale.fits if x.found and x.found.unadjusted][:_MOST_PARTS]:
        items = scale.items[scale.items["part"] == fitted.part.number].dropna(subset="mean")
        caption = f"An item whose estimate falls when adjusted owed some of its wins to {names}."
        if len(items) > _MOST_NAMED:
            caption += f" The first {_MOST_NAMED} are drawn."
        named = plot_names(
            scale, fitted.part.number, "adjustments", "With and without the adjustment"
        )
        yield Plot(
            *named, caption, partial(_adjusted_chart, items[:_MOST_NAMED], axis_label(scale))
        )


def _adjusted_chart(items: pd.DataFrame, axis: str) -> Chart:
    figure, axes = charts.chart(1.2 + 0.26 * len(items), axis)
    at = np.arange(len(items))
    looks = {
        "adjusted": {"color": BLUE, "marker": "o"},
        "unadjusted": {"color": GREY, "marker": "s"},
    }
    charts.bars(axes, at, items["mean"], items[UNADJUSTED], color=GREY, linewidth=0.8)
    charts.dots(axes, items[UNADJUSTED], at, **looks["unadjusted"])
    charts.dots(axes, items["mean"], at, **looks["adjusted"])
    charts.name_rows(axes, [charts.label(name, 24) for name in items["item_id"]])
    charts.legend(figure, looks)
    return figure
