"""Whether two fits hold some of the same judgements, as two exports of one study do."""

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.evidence.identity import DERIVED
from cjlink.model import CalibrationProblem
from cjlink.workflows.equate.calibration import BtlFit
from cjlink.workflows.equate.keys import OverlapRules

_CONTENT = ["judge", "A_item", "B_item", "y_A"]


def overlap(first: BtlFit, second: BtlFit, rules: OverlapRules) -> str:
    """What shows that the sides share judgements, or "" if nothing does."""
    if same := _same_observations(first.rows, second.rows):
        return f"{same:,} of their observation IDs name the same judgement on both"
    upsets, repeated = _repeated_upsets(first, second)
    if upsets >= rules.min_upsets and repeated >= rules.repeated_share * upsets:
        return (
            f"of {upsets:,} upsets on the first side, in comparisons that the second also holds, "
            f"the second repeats {repeated:,}"
        )
    return ""


def _same_observations(first: pd.DataFrame, second: pd.DataFrame) -> int:
    """0 if an ID names two different judgements, for then each file numbers its own rows."""
    places = {
        name: at for at, name in enumerate(first["observation_id"].tolist()) if name[0] != DERIVED
    }
    if not places:
        return 0
    at = np.array([places.get(name, -1) for name in second["observation_id"].tolist()])
    one, other = first[_CONTENT].take(at[at >= 0]), second.loc[at >= 0, _CONTENT]
    return len(one) if np.array_equal(one, other) else 0


def _repeated_upsets(first: BtlFit, second: BtlFit) -> tuple[int, int]:
    """The first side's wins by the lower object, and those that the second side repeats.

    Only where a judge met a pair once on each side. Equal rows alone prove nothing: the better
    object usually wins in any study.
    """
    ranked = first.objects.dropna(subset="location").sort_values("location")["object"]
    named = ("",) not in (first.problem.judges, second.problem.judges)
    judges = first.problem.judges if named else None
    one, other = (_lone_margins(_unswayed(fit), list(ranked), judges) for fit in (first, second))
    upsets = one[one < 0]
    again = other.reindex(upsets.index)
    return int(again.notna().sum()), int((again == upsets).sum())


def _unswayed(fit: BtlFit) -> CalibrationProblem:
    """Rows in which a side bias makes the lower object the favourite hold no upset to repeat."""
    rows = fit.problem.rows
    location = fit.objects.set_index("object")["location"].reindex(fit.problem.objects).to_numpy()
    gap = location[rows.a] - location[rows.b]
    swayed = rows.ordered & (gap * (gap + fit.side_bias) < 0)
    return evolve(fit.problem, rows=rows[~swayed])


def _lone_margins(
    problem: CalibrationProblem, ranked: list[str], judges: tuple[str, ...] | None
) -> "pd.Series[float]":
    """By judge and pair, how far the object that is later in `ranked` won."""
    rows, rank = problem.rows, pd.Index(ranked).get_indexer(pd.Index(problem.objects))
    a, b, judge = rank[rows.a], rank[rows.b], np.zeros_like(rows.judge)
    if judges:
        judge = pd.Index(judges).get_indexer(pd.Index(problem.judges))[rows.judge]
    cell = (judge * len(ranked) + np.maximum(a, b)) * len(ranked) + np.minimum(a, b)
    known = (a >= 0) & (b >= 0) & (judge >= 0)
    margin = np.sign(a - b) * (rows.score - problem.m / 2)
    lone = ~pd.Index(cell[known]).duplicated(keep=False) & (rows.count[known] == 1)
    return pd.Series(margin[known][lone], cell[known][lone], dtype=float)
