"""A study's figures: one metric, a row for each condition."""

from collections.abc import Sequence
from itertools import groupby

import pandas as pd
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from cjlink.report import charts
from cjlink.report.charts import Chart, label
from cjlink.workflows.study.plan import Plan

_LOG_BEYOND = 25
"""The ratio of the greatest figure to the least, past which a plain axis would hide the small."""


def wants_log_axis(figures: pd.DataFrame, share: bool) -> bool:
    value = figures["value"]
    return not share and bool((value > 0).all() and value.max() > _LOG_BEYOND * value.min())


def metric_chart(
    figures: pd.DataFrame, plan: Plan, estimators: Sequence[str], ideal: float | None
) -> Chart:
    """`figures` holds one metric. Each arm's name takes a row of its own, above its conditions."""
    metric, names, row_of = figures["metric"].iloc[0], list[str](), {}
    share = plan.measures[metric].form == "share"
    for arm, own in groupby(figures["condition"].unique(), lambda at: plan.conditions[at].arm):
        names += [label(arm, 22)] * (len(plan.study.protocol.arms) > 1)
        for at in own:
            row_of[at] = len(names)
            names.append(label(plan.conditions[at].label or "all", 24))
    row = max(0.07 * len(estimators), min(0.14 * len(estimators), 1.4 / len(names)), 0.2)
    figure, axes = charts.chart(0.9 + row * len(names), metric)
    charts.name_rows(axes, names)
    for at, name in enumerate(axes.get_yticklabels()):
        name.set(size=9.5, weight="normal" if at in row_of.values() else "bold")
    charts.shade_rows(axes, [at for at in row_of.values() if at % 2])
    looks = {
        x: charts.series(at) for at, x in enumerate(estimators) if x in set(figures["estimator"])
    }
    for which, (estimator, look) in enumerate(looks.items()):
        found = figures[figures["estimator"] == estimator]
        y = found["condition"].map(row_of) + charts.dodge(which, len(looks), 0.9)
        charts.bars(axes, y, found["lower"], found["upper"], color=look["color"], linewidth=1.1)
        charts.dots(axes, found["value"], y, markersize=min(6, 72 * row / len(looks)), **look)
    if wants_log_axis(figures, share):
        axes.set_xscale("log", nonpositive="clip")
        axes.set_xlim(figures["value"].min() / 1.6, figures["value"].max() * 1.6)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    elif ideal is not None:
        charts.guide(axes, x=ideal)
    if share:
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    charts.legend(figure, looks)
    return figure
