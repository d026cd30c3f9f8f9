"""The plots of a link. A spoke that is not linked is never given a place on the hub's scale."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from cjlink.model import Floats
from cjlink.model.estimator import Z_95
from cjlink.report import charts
from cjlink.report.charts import BLUE, GREY, INK, SOFT, Chart, label
from cjlink.workflows.link.ledger import Refit
from cjlink.workflows.link.link import Link, Offset, descending_ranks

MOST_ITEMS = 240
_STATUS: dict[str, Any] = {"ha": "center", "va": "center", "color": SOFT, "size": 9}
Offsets: TypeAlias = Mapping[str, Mapping[str, Offset | str]]
"""By spoke and then by series. Where there is no offset, a status stands in its place."""


def offsets_chart(offsets: Offsets, names: Sequence[str], hub: str) -> Chart:
    row = max(
        0.16 + 0.12 * len(names),
        min(0.25 * len(names) + 0.35, 1.8 / len(offsets)),
        0.36 * (max(map(len, offsets)) > 18),
    )
    figure, axes = charts.chart(0.95 + row * len(offsets), f"Logits above {label(hub, 24)}")
    charts.name_rows(axes, [label(spoke, 18, 2) for spoke in offsets])
    charts.shade_rows(axes, range(1, len(offsets), 2))
    for at, found in enumerate(offsets.values()):
        for which, name in enumerate(names):
            y, look = at + charts.dodge(which, len(names), 0.8), charts.series(which)
            if isinstance(offset := found.get(name), Offset):
                charts.bars(axes, y, offset.delta_lower, offset.delta_upper, color=look["color"])
                charts.dots(axes, offset.delta_mean, y, **look)
            elif offset and (not (alike := len(set(found.values())) == 1) or which == 0):
                where, text = (at, offset) if alike else (y, f"{name}: {offset}")
                across = axes.get_yaxis_transform()
                axes.text(0.5, where, text, transform=across, **_STATUS)
    charts.guide(axes, x=0)
    axes.autoscale(axis="x")
    charts.legend(figure, {name: charts.series(which) for which, name in enumerate(names)})
    return figure


def scale_chart(sets: Mapping[str, Floats], hub: str) -> Chart:
    """A histogram a set, each as tall as the others, over one axis."""
    row = min(0.95, max(0.38, 4 / len(sets)))
    figure, axes = charts.chart(0.6 + row * len(sets), "Place on the hub's scale (logits)")
    everything = np.concatenate(list(sets.values()))
    edges = np.histogram_bin_edges(everything, int(np.clip(1.5 * len(everything) ** 0.5, 8, 32)))
    for at, (set_id, scores) in enumerate(sets.items()):
        counts, floor = np.histogram(scores, edges)[0], at + 0.36
        colour = GREY if set_id == hub else BLUE
        tops = floor - 0.78 * counts / counts.max()
        axes.stairs(tops, edges, baseline=floor, fill=True, color=colour, alpha=0.55, linewidth=0)
        axes.axhline(floor, color=GREY, linewidth=0.5)
        charts.bars(axes, scores.mean(), floor, at - 0.42, upright=True, color=INK)
    charts.name_rows(axes, [label(s, 18, 2) + " (hub)" * (s == hub) for s in sets])
    axes.spines["bottom"].set_visible(False)
    return figure


def items_chart(link: Link) -> Chart:
    figure, axes = charts.chart(3.2, "Rank (1 is highest)", "Logits")
    found, ranks = link.locations, descending_ranks(link.locations.mean)
    order = np.argsort(ranks, kind="stable")
    shown = order[np.linspace(0, len(order) - 1, min(len(order), MOST_ITEMS)).round().astype(int)]
    looks = {
        f"{label(link.hub_id)} (hub)": {"color": "#98a2ad", "marker": "s"},
        label(link.spoke_id): {"color": BLUE, "marker": "o"},
    }
    in_hub = shown < len(link.hub_items)
    for own, look in zip((shown[in_hub], shown[~in_hub]), looks.values(), strict=True):
        if link.is_joint:
            at, ends, colour = ranks[own], (found.lower[own], found.upper[own]), look["color"]
            charts.bars(axes, at, *ends, upright=True, color=colour, alpha=0.45, lw=0.8, zorder=1)
        charts.dots(axes, ranks[own], found.mean[own], markersize=3.4, **look)
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")
    charts.legend(figure, looks)
    return figure


def calibration_bins(p: Floats, won: Floats, count: Floats) -> Floats:
    """Rows of mean prediction, share won and Wilson's interval, for groups of like predictions."""
    values, value = np.unique(p.round(12), return_inverse=True)
    weight = np.bincount(value, count, len(values))
    groups = int(np.clip(count.sum() // 25, 1, 8))
    group = ((weight.cumsum() - weight / 2) / weight.sum() * groups).astype(int)[value]
    group = np.unique(group, return_inverse=True)[1]
    n = np.bincount(group, count)
    predicted, observed = np.bincount(group, count * p) / n, np.bincount(group, count * won) / n
    pull = Z_95**2 / n
    middle = (observed + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * observed * (1 - observed) + pull**2 / 4) / (1 + pull)
    return np.array([predicted, observed, middle - reach, middle + reach])


def calibration_chart(bins: Mapping[str, Floats], names: Sequence[str]) -> Chart:
    figure, axes = charts.chart(3.6, "Predicted chance that the spoke's item wins", "Share it won")
    looks = {name: charts.series(names.index(name)) for name in bins}
    for name, (predicted, observed, low, high) in bins.items():
        colour = looks[name]["color"]
        charts.bars(axes, predicted, low, high, upright=True, color=colour, linewidth=1, alpha=0.6)
        charts.dots(axes, predicted, observed, **looks[name])
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.03, 1.03))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    charts.guide(axes)
    charts.legend(figure, looks)
    return figure


def refits_chart(history: Mapping[str, Sequence[Refit]], names: Sequence[str]) -> Chart:
    height = 2.1 if len(history) == 1 else 1.5
    figure, all_axes = charts.panels(len(history), height, "Cross judgements", "Offset (logits)")
    for axes, (spoke, fits) in zip(all_axes, history.items(), strict=True):
        span = np.ptp([fit.cross_judgements for fit in fits])
        for which, name in enumerate(names):
            own, look = [fit for fit in fits if fit.estimator == name], charts.series(which)
            aside = charts.dodge(which, len(names), 0.02 * len(names) * span)
            x = [fit.cross_judgements + aside for fit in own]
            ends = [f.offset.delta_lower for f in own], [f.offset.delta_upper for f in own]
            charts.bars(axes, x, *ends, upright=True, color=look["color"])
            axes.plot(x, [fit.offset.delta_mean for fit in own], linewidth=0.8, **look)
        axes.set_title(label(spoke, 22))
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
    charts.legend(figure, {name: charts.series(which) for which, name in enumerate(names)})
    return figure
