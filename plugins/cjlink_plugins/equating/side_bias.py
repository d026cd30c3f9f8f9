"""Whether the rows can show a side bias: an advantage, in logits, to the object shown first."""

import numpy as np

from cjlink.model import CalibrationProblem, Mask
from cjlink.model.arrays import share_in_id_order
from cjlink.model.calibrator import ScoredRows
from cjlink_plugins.equating.adjacent_category import RowSum, spread
from cjlink_plugins.equating.panel import free_parameters

_ROUNDING = 1e-8


def doubt_of_order(problem: CalibrationProblem, by_id_from: float) -> str:
    """Why the columns are unlikely to give the order of presentation, or "" if they may."""
    rows = problem.rows[problem.rows.ordered]
    if problem.order_stated or not len(rows.a):
        return ""
    wins = [rows.count[sign * (rows.score - problem.m / 2) > 0].sum() for sign in (1, -1)]
    if max(wins) >= by_id_from * sum(wins):
        return "one column hardly ever loses, as if the rows were sorted by outcome"
    if share_in_id_order(problem.objects, rows.a, rows.b, rows.count) >= by_id_from:
        return "the columns follow the order of the IDs"
    return ""


def is_confounded(rows: ScoredRows, anchored: Mask) -> bool:
    """Whether moving the locations can mimic a side bias, as when a baseline is always first."""
    n, ordered = len(anchored), rows.count * rows.ordered
    design = RowSum(rows, n, rows.count, np.zeros((0, n)), np.zeros((0, 0)))
    free, cross = free_parameters(rows, np.ones(n, bool), anchored, 0), spread(rows, ordered, n)
    explained = cross @ design.solve(cross, free, _ROUNDING) / ordered.sum()
    return bool(explained > 1 - _ROUNDING)
