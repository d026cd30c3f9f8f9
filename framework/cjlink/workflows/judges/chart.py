"""The chart of one figure for each judge."""

import pandas as pd
from matplotlib.ticker import MaxNLocator

from cjlink.report import charts
from cjlink.report.charts import BLUE, ORANGE, Chart

_MOST_DOTS, _MOST_NAMED = 1000, 8
_LOOKS = {"judge": {"color": BLUE, "marker": "o"}, "flagged": {"color": ORANGE, "marker": "D"}}


def judges_chart(judges: pd.DataFrame, measure: str, usual: float, *flagged_names: str) -> Chart:
    """`y` against `workload` or, where the workloads are alike and would hide judges, in order."""
    workload = judges["workload"]
    alike = workload.quantile(0.9) < 1.5 * workload.quantile(0.1)
    judges = judges.assign(x=judges["y"].rank(method="first") if alike else workload)
    figure, axes = charts.chart(2.9, "Judges, in order" if alike else "Judgements made", measure)
    flagged, rest = judges[judges["flagged"]], judges[~judges["flagged"]]
    rest = rest.iloc[:: 1 + len(rest) // _MOST_DOTS]
    charts.dots(axes, rest["x"], rest["y"], alpha=0.7, markersize=5.5, **_LOOKS["judge"])
    charts.dots(axes, flagged["x"], flagged["y"], **_LOOKS["flagged"])
    charts.guide(axes, y=usual)
    axes.margins(y=0.14)
    axes.set_xlim(0, 1.06 * judges["x"].max())
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")
    named = flagged.head(_MOST_NAMED)
    charts.name_points(axes, named["x"], named["y"], flagged_names[:_MOST_NAMED])
    if len(flagged):
        charts.legend(figure, _LOOKS)
    return figure
