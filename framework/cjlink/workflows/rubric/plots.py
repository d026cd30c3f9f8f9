"""The plots of a rubric: its category curves, and the grades of the cohorts."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.ticker import PercentFormatter

from cjlink.model import Floats, RubricCalibration
from cjlink.model.logistic import logistic
from cjlink.report import charts
from cjlink.report.charts import BLUE, Chart, label
from cjlink.workflows.link.reference_rubric import CalibratedRubric

MOST_WITH_INTERVALS, _MOST_TICKS = 4, 150


def _shades(levels: int) -> Floats:
    """From light to dark, so that the order survives any colour vision, and grey print."""
    return np.asarray(colormaps["viridis"](np.linspace(0.75, 0.05, levels)))


def curves_chart(
    rubric: CalibratedRubric,
    calibration: RubricCalibration,
    cohorts: Mapping[str, Floats],
    axis: str = "Score on the hub's scale (logits)",
) -> Chart:
    """The curves, over a row of ticks for each level's labelled items and for each cohort."""
    labelled, shades = rubric.labelled, _shades(len(rubric.levels))
    rows = [
        (f"graded {label(level, 11)}", labelled["theta"][labelled["label"] == level], shade)
        for level, shade in zip(rubric.levels, shades, strict=True)
    ][::-1] + [(label(name, 16), theta, BLUE) for name, theta in cohorts.items()]
    figure, (above, below) = charts.stacked([2.2, 0.22 * len(rows)], axis)
    everything = np.concatenate([scores for _, scores, _ in rows])
    theta = np.linspace(everything.min() - 0.2, everything.max() + 0.2, 120)
    edges = calibration.thresholds[:, None] - calibration.slope * calibration.standardised(theta)
    curves = np.diff(logistic(edges), axis=0, prepend=0, append=1)
    for curve, shade in zip(curves, shades, strict=True):
        above.plot(theta, curve, color=shade, linewidth=2)
    above.set(xlim=theta[[0, -1]], ylim=(0, 1.14), yticks=[0, 0.5, 1], ylabel="Chance of the level")
    peaks = [theta[curve >= 0.97 * curve.max()].mean() for curve in curves]
    names = [label(level, 10) for level in rubric.levels]
    charts.name_points(above, peaks, curves.max(axis=1), names, centred=True)
    above.yaxis.set_major_formatter(PercentFormatter(1))
    above.grid()
    for at, (_, scores, colour) in enumerate(rows):
        x = np.sort(scores)[:: 1 + len(scores) // _MOST_TICKS]
        ends = np.full(len(x), at - 0.3), np.full(len(x), at + 0.3)
        charts.bars(below, x, *ends, upright=True, color=colour, linewidth=0.8)
    charts.name_rows(below, [name for name, _, _ in rows])
    return figure


def shares_chart(shares: Mapping[str, pd.DataFrame], levels: Sequence[str]) -> Chart:
    """A few cohorts side by side, each share with its interval."""
    row = 0.2 + 0.14 * len(shares)
    figure, axes = charts.chart(1 + row * len(levels), "Share of the cohort")
    charts.name_rows(axes, [label(level) for level in levels[::-1]])
    for which, table in enumerate(shares.values()):
        y = np.arange(len(levels))[::-1] + charts.dodge(which, len(shares), 0.75)
        look = charts.series(which)
        axes.barh(y, table["share"], 0.62 / len(shares), color=look["color"], alpha=0.25)
        charts.bars(axes, y, table["share_lower"], table["share_upper"], color=look["color"])
        charts.dots(axes, table["share"], y, **look)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    charts.legend(figure, {name: charts.series(which) for which, name in enumerate(shares)})
    return figure


def stacked_shares_chart(shares: Mapping[str, pd.DataFrame], levels: Sequence[str]) -> Chart:
    figure, axes = charts.chart(1.2 + 0.26 * len(shares), "Share of the cohort")
    charts.name_rows(axes, [label(name, 26) for name in shares])
    widths, shades = np.array([t["share"] for t in shares.values()]), _shades(len(levels))
    lefts = widths.cumsum(axis=1) - widths
    for width, left, shade in zip(widths.T, lefts.T, shades, strict=True):
        axes.barh(range(len(shares)), width, 0.75, left, color=shade, edgecolor="white")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlim(0, 1)
    looks = [{"color": shade, "marker": "s"} for shade in shades]
    charts.legend(figure, dict(zip(map(label, levels), looks, strict=True)))
    return figure
