"""Signs that the graded items were picked by their grade, and are no fair sample of the work."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cjlink.model import Caveat

_FALSE_ALARM = 0.02  # Of each test. A warning changes no figure.
_NEARLY_ALL = 0.95  # If so many are graded, the rest can hardly move the boundaries.
_BIAS = (
    "If they were picked by grade, the boundaries lean towards the mix that was picked, and so do "
    "the shares. Grade a random sample, or pick by score alone."
)


def picked_by_grade(units: pd.DataFrame) -> Iterator[Caveat]:
    """`units` has each one's `set`, `theta` and `label`, which is missing if it was not graded."""
    from scipy import stats

    graded = units[units["label"].notna()]
    counts = graded.groupby(["set", "label"], observed=True).size()
    even = counts.groupby(level="set").transform("mean")
    freedom = len(counts) - graded["set"].nunique()
    if freedom and stats.chi2.cdf(((counts - even) ** 2 / even).sum(), freedom) < _FALSE_ALARM:
        said = "The graded items look picked by grade: their grades are more evenly spread than"
        yield Caveat("picked_by_grade", f"{said} chance would give. {_BIAS}")
        return
    peers = units[units["set"].isin(graded["set"])]
    place, chosen = peers.groupby("set")["theta"].rank(pct=True), peers["label"].notna()
    if chosen.mean() < _NEARLY_ALL:
        # They may lie higher or lower than the rest, or nearer the ends or the middle.
        tests = (stats.mannwhitneyu(x[chosen], x[~chosen]) for x in (place, np.abs(place - 0.5)))
        if min(test.pvalue for test in tests) < _FALSE_ALARM / 2:
            said = "The graded items score unlike the rest of their sets, so they look picked."
            yield Caveat("picked_by_grade", f"{said} {_BIAS}")
