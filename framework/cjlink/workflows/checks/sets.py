"""What assessors check first. All of it is reported, and none of it changes a fit.

The checks cover rows within the hub and the spokes, and between a spoke and the hub. They use the
first estimator that has full uncertainty, or else Phase A, and take the hub's scores from its
link with the most cross judgements. Reliability is B / (B + E), where B is the variance of a
set's scores and E their mean posterior variance, less the offset's. It is missing for points
that were brought.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from attrs import frozen

from cjlink.kernel.contract import Contract
from cjlink.model import Floats, Ints, Judge, Mask
from cjlink.model.arrays import components, sum_by
from cjlink.model.evidence import Evidence
from cjlink.model.logistic import logistic
from cjlink.workflows.panel import check_judges

PHASE_A = "Phase A"


@frozen(kw_only=True)
class SetCheck:
    """A reliability is NaN where the scores come with no uncertainty."""

    set_id: str
    items: int
    judgements_per_item: float
    scores_from: str | None
    """An estimator's label, or Phase A."""
    reliability: float
    phase_a_reliability: float
    """From the set's own rows alone."""
    parts: tuple[int, ...]
    """The sizes of the groups of judged items that the rows behind those scores join."""
    cut_off: tuple[str, ...]
    """The judged items outside the largest group."""


@frozen(eq=False, kw_only=True)
class Checks:
    sets: tuple[SetCheck, ...]
    judges: pd.DataFrame
    extremes: pd.DataFrame
    """The items that always won or always lost."""


@frozen(eq=False)
class Scores:
    """A set's scores, their reliability, and the rows behind them."""

    source: str
    points: Floats
    reliability: float
    rows: Mask


class Checker:
    """Gathers the fitted margin θ[A] − θ[B] of each row, set by set. `a` and `b` index items."""

    def __init__(self, evidence: Evidence, a: Ints, b: Ints, used: Mask) -> None:
        self._rows, self._a, self._b = evidence.rows, a, b
        self._item_ids = evidence.items["item_id"].to_numpy(object)
        self._set_of = evidence.items["set_id"].to_numpy(object)
        self._margin, self._group = np.full(len(a), np.nan), np.zeros(len(a), np.intp)
        count, y = (self._rows[name].to_numpy(float)[used] for name in ("count", "y_A"))
        both, size = np.r_[a[used], b[used]], len(self._set_of)
        self._judged = sum_by(both, np.r_[count, count], size)
        self._won = sum_by(both, np.r_[count * y, count * (1 - y)], size)
        self._sets: list[SetCheck] = []

    def add_rows(self, rows: Mask, sets: Sequence[str], points: Floats) -> None:
        """Rows that one fit treats alike. `points` run over the items of `sets`, end to end."""
        theta = np.full(len(self._set_of), np.nan)
        theta[np.concatenate([np.flatnonzero(self._set_of == s) for s in sets])] = points
        self._margin[rows] = theta[self._a[rows]] - theta[self._b[rows]]
        self._group[rows] = self._group.max(initial=0) + 1

    def add_set(self, set_id: str, within: Mask, scores: Scores | None, alone: float) -> None:
        """`alone` is the reliability that Phase A found from the set's own rows."""
        members = np.flatnonzero(self._set_of == set_id)
        if scores:
            self.add_rows(within, [set_id], scores.points)
        joining, judged = scores.rows if scores else within, members[self._judged[members] > 0]
        group = components(self._a[joining], self._b[joining], len(self._set_of))[judged]
        groups, sizes = np.unique(group, return_counts=True)
        apart = judged[group != groups[sizes.argmax()]] if len(sizes) > 1 and joining.any() else []
        check = SetCheck(
            set_id=set_id,
            items=len(members),
            judgements_per_item=float(self._judged[members].mean()),
            scores_from=scores.source if scores else None,
            reliability=scores.reliability if scores else math.nan,
            phase_a_reliability=alone,
            parts=tuple(sorted(sizes.tolist(), reverse=True)) if joining.any() else (),
            cut_off=tuple(self._item_ids[apart]),
        )
        self._sets.append(check)

    def checks(self, contract: Contract, judge: Judge) -> Checks:
        decided = np.isfinite(self._margin) & (self._rows["y_A"].to_numpy() != 0.5)
        eta = self._margin + judge.beta * self._rows["ordered"].to_numpy(float)
        p = np.where(decided, judge.win_probability(logistic(eta)), np.nan)
        extreme = (self._judged > 0) & ((self._won == 0) | (self._won == self._judged))
        extremes = {
            "set_id": self._set_of[extreme],
            "item_id": self._item_ids[extreme],
            "always": np.where(self._won[extreme] > 0, "won", "lost"),
            "judgements": self._judged[extreme].astype(int),
        }
        judges = check_judges(contract, self._rows, p, self._group).table
        return Checks(sets=tuple(self._sets), judges=judges, extremes=pd.DataFrame(extremes))
