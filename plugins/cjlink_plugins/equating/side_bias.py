"""Whether the rows can show a side bias: an advantage, in logits, to the object shown first."""

import numpy as np

from cjlink.model import CalibrationProblem, Mask, Note
from cjlink.model.arrays import share_in_id_order
from cjlink.model.calibrator import ScoredRows
from cjlink_plugins.equating.adjacent_category import RowSum, free_parameters, net_by_object

_ROUNDING = 1e-8


def objection_to_side_bias(
    problem: CalibrationProblem, rows: ScoredRows, anchored: Mask, by_id_from: float
) -> Note | None:
    """Why none is to be fitted to these rows, of which some are ordered, or None if one may be."""
    if doubt := _doubt_of_order(problem, by_id_from):
        mend = "If they do give the order of presentation, pass --ordered (ordered=True)."
        return Note("order_doubted", f"No side bias is fitted, as {doubt}. {mend}")
    if _is_confounded(rows, anchored):
        text = (
            "No side bias is fitted, as order cannot be told from quality here, so the locations "
            "include any advantage of being shown first. Show some pairs the other way round."
        )
        return Note("order_confounded", text, warning=True)
    return None


def _doubt_of_order(problem: CalibrationProblem, by_id_from: float) -> str:
    """Why the columns are unlikely to give the order of presentation, or "" if they may."""
    if problem.order_stated:
        return ""
    rows = problem.rows[problem.rows.ordered]
    first_wins = rows.count[rows.score > problem.m / 2].sum()
    second_wins = rows.count[rows.score < problem.m / 2].sum()
    if max(first_wins, second_wins) >= by_id_from * (first_wins + second_wins):
        return "one column hardly ever loses, as if the rows were sorted by outcome"
    if share_in_id_order(problem.objects, rows.a, rows.b, rows.count) >= by_id_from:
        return "the columns follow the order of the IDs"
    return ""


def _is_confounded(rows: ScoredRows, anchored: Mask) -> bool:
    """Whether moving the locations can mimic a side bias, as when a baseline is always first.

    It can if the design X of the locations explains all of the side bias's column z.
    """
    n = len(anchored)
    free = free_parameters(rows, np.ones(n, bool), anchored, n_further=0)
    ordered = rows.count * rows.ordered
    xx = RowSum(rows, n, rows.count, cross=np.zeros((0, n)), corner=np.zeros((0, 0)))
    xz = net_by_object(rows, ordered, n)
    r_squared = xz @ xx.solve(xz, free, _ROUNDING) / ordered.sum()
    return bool(r_squared > 1 - _ROUNDING)
