"""Firth's (1993) penalty, ½ log det of the information, and the maximum under it.

The maximum is finite whenever the comparisons are connected (Kosmidis and Firth, 2021).
"""

import numpy as np
from scipy.linalg import lapack

from cjlink.model import FitFailure, Floats, Mask
from cjlink_plugins.equating.adjacent_category import HALVINGS, LONGEST_STEP, NoMaximum, Point
from cjlink_plugins.numerics.dense import cholesky_in_place, mirror_in_place


class Penalised(Point):
    """A point whose residuals, and so its scores, carry each row's share of the penalty.

    A row's share is ½ E[(t − μ)ᵀ H⁻¹ (t − μ) · (t − μ)], for its sufficient statistic t. With wins
    and losses that is h (½ − p), where h is the row's leverage.
    """

    def __init__(self, plain: Point, free: Mask) -> None:
        vars(self).update(vars(plain))
        factor = cholesky_in_place(self.information(self.rows.count).dense(free))
        self.objective = self.loglik + float(np.log(factor.diagonal()).sum())
        self.inverse = np.zeros((len(free),) * 2)
        lower = lapack.dpotri(factor, overwrite_c=True)[0].T
        self.inverse[np.ix_(free, free)] = mirror_in_place(lower)

        a, b, v, n = self.rows.a, self.rows.b, self.inverse, self.n
        of_gap, with_gap = v[a, a] + v[b, b] - 2 * v[a, b], v[n:, a] - v[n:, b]
        for p, gap, further in self.deviations():
            distance = gap**2 * of_gap + ((2 * gap * with_gap + v[n:, n:] @ further) * further).sum(
                0
            )
            self.residual = self.residual + p * distance * gap / 2
            self.further_residual = self.further_residual + p * distance * further / 2


def maximise_penalised(
    start: Point, free: Mask, tolerance: float, max_iterations: int
) -> Penalised:
    """BFGS about each point's own H⁻¹. Scoring alone is slow where leverages are high."""
    try:
        point = Penalised(start, free)
    except FitFailure:
        raise NoMaximum(free) from None
    gradient, history = point.gradient(point.rows.count), list[tuple[Floats, Floats]]()
    for _ in range(max_iterations):
        step = _direction(point.inverse, gradient, history)
        if (longest := np.abs(step).max()) < tolerance:
            return point
        trial = _line_search(point, step * min(1, LONGEST_STEP / longest), free)
        moved, before = trial.parameters - point.parameters, gradient
        point, gradient = trial, trial.gradient(point.rows.count)
        # The penalty is not concave, and BFGS can only learn from a stretch that is.
        history = [*history, (moved, before - gradient)] if moved @ (before - gradient) > 0 else []
    raise NoMaximum(np.abs(step) > longest / 10)


def _direction(inverse: Floats, gradient: Floats, history: list[tuple[Floats, Floats]]) -> Floats:
    """Nocedal's (1980) two-loop recursion, over the past steps s and falls in gradient y."""
    alphas = []
    for s, y in reversed(history):
        alphas.append(s @ gradient / (s @ y))
        gradient = gradient - alphas[-1] * y
    step = inverse @ gradient
    for (s, y), alpha in zip(history, reversed(alphas), strict=True):
        step += (alpha - y @ step / (s @ y)) * s
    return step


def _line_search(point: Penalised, step: Floats, free: Mask) -> Penalised:
    rounding = 1e-12 * (abs(point.loglik) + abs(point.objective))
    for halvings in range(HALVINGS):
        try:
            trial = Penalised(point.moved(step / 2**halvings), free)
        except FitFailure:
            continue
        if trial.objective >= point.objective - rounding:
            return trial
    raise NoMaximum(free)
