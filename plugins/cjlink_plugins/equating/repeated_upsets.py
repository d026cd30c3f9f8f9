"""`repeated_upsets@1`: whether two fits hold some of the same judgements."""

import numpy as np
import pandas as pd
from attrs import frozen
from attrs.validators import ge, gt, le

from cjlink.model import CalibratedSide, Overlap, OverlapCheck, OverlapProblem
from cjlink.model.calibrator import ScoredRows
from cjlink.model.plugin import later_setting

_UNNAMED = ("",)


@frozen
class UpsetSettings:
    min_upsets: int = later_setting(30, ge(1))
    """Two sides are taken to share judgements if there are so many upsets, which are wins by the
    lower object, among the pairs that a judge met once on each side."""
    repeated_share: float = later_setting(0.9, [gt(0.5), le(1)])
    """The second side must also repeat this share of them."""


class RepeatedUpsets(OverlapCheck[UpsetSettings]):
    """Observation IDs show an overlap if every one that both files give names the same judgement
    in both. Otherwise each file numbers its own rows.

    Equal rows alone prove nothing, since the better object usually wins in any study. But
    independent judges repeat an upset at most half the time, so 27 of 30 has 4 chances in a
    million.
    """

    id = "repeated_upsets"
    version = 1
    summary = "Find shared judgements by their IDs, or by upsets that the second side repeats."
    description = (
        "The sides were checked for shared judgements, by any observation IDs and by whether the "
        "second repeated the first one's upsets."
    )
    Settings = UpsetSettings

    def check(self, problem: OverlapProblem, settings: UpsetSettings) -> Overlap:
        shared_ids = problem.shared_ids
        if shared_ids > 0 and problem.agreeing_ids == shared_ids:
            reason = f"{shared_ids:,} of their observation IDs name the same judgement on both"
            return Overlap(True, reason)
        upsets, repeated = _repeated_upsets(*problem.sides)
        if upsets >= settings.min_upsets and repeated >= settings.repeated_share * upsets:
            reason = (
                f"of {upsets:,} upsets on the first side, in comparisons that the second also "
                f"holds, the second repeats {repeated:,}"
            )
            return Overlap(True, reason)
        return Overlap(False)


def _repeated_upsets(first: CalibratedSide, second: CalibratedSide) -> tuple[int, int]:
    """The first side's upsets that the second side could repeat, and those that it does."""
    location = pd.Series(first.location, first.problem.objects)
    ranked = list(location.dropna().sort_values().index)
    both_name_judges = _UNNAMED not in (first.problem.judges, second.problem.judges)
    judges = first.problem.judges if both_name_judges else None

    margins = _lone_margins(first, ranked, judges)
    upsets = margins[margins < 0]
    again = _lone_margins(second, ranked, judges).reindex(upsets.index)
    return int(again.notna().sum()), int((again == upsets).sum())


def _lone_margins(
    side: CalibratedSide, ranked: list[str], judges: tuple[str, ...] | None
) -> "pd.Series[float]":
    """How far the object that is later in `ranked` won, where a judge met a pair just once.

    The index has a number for each judge and pair. Without `judges`, all count as one.
    """
    problem = side.problem
    rows = _unswayed_rows(side)
    rank = pd.Index(ranked).get_indexer(pd.Index(problem.objects))
    a, b = rank[rows.a], rank[rows.b]
    if judges:
        judge = pd.Index(judges).get_indexer(pd.Index(problem.judges))[rows.judge]
    else:
        judge = np.zeros_like(rows.judge)

    known = (a >= 0) & (b >= 0) & (judge >= 0)
    higher, lower = np.maximum(a, b), np.minimum(a, b)
    cell = (judge * len(ranked) + higher) * len(ranked) + lower
    margin = np.sign(a - b) * (rows.score - problem.m / 2)
    lone = ~pd.Index(cell[known]).duplicated(keep=False) & (rows.count[known] == 1)
    return pd.Series(margin[known][lone], cell[known][lone], dtype=float)


def _unswayed_rows(side: CalibratedSide) -> ScoredRows:
    """Rows in which a side bias makes the lower object the favourite hold no upset to repeat."""
    rows = side.problem.rows
    gap = side.location[rows.a] - side.location[rows.b]
    swayed = rows.ordered & (gap * (gap + side.side_bias) < 0)
    return rows[~swayed]
