"""Firth's (1993) penalty, ½ log det of the information, and the maximum under it.

The maximum is finite whenever the comparisons are connected (Kosmidis and Firth, 2021).
"""

import numpy as np
from scipy.linalg import lapack

from cjlink.model import FitFailure, Floats, Mask
from cjlink_plugins.equating.adjacent_category import (
    HALVINGS,
    LONGEST_STEP,
    NoMaximum,
    Point,
    still_moving,
)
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
        lower = lapack.dpotri(factor, overwrite_c=True)[0].T
        self.inverse = np.zeros((len(free), len(free)))
        self.inverse[np.ix_(free, free)] = mirror_in_place(lower)

        # The blocks of H⁻¹ that a row meets: its gap's, and the further parameters'.
        a, b = self.rows.a, self.rows.b
        inverse, n = self.inverse, self.n
        gap_variance = inverse[a, a] + inverse[b, b] - 2 * inverse[a, b]
        gap_covariance = inverse[n:, a] - inverse[n:, b]
        further_covariance = inverse[n:, n:]
        for p, of_gap, of_further in self.deviations():
            weighted = 2 * of_gap * gap_covariance + further_covariance @ of_further
            quadratic_form = of_gap**2 * gap_variance + (weighted * of_further).sum(axis=0)
            self.residual = self.residual + p * quadratic_form * of_gap / 2
            self.further_residual = self.further_residual + p * quadratic_form * of_further / 2


def maximise_penalised(
    start: Point, free: Mask, tolerance: float, max_iterations: int
) -> Penalised:
    """BFGS about each point's own H⁻¹. Scoring alone is slow where leverages are high."""
    try:
        point = Penalised(start, free)
    except FitFailure:
        raise NoMaximum(free) from None
    gradient = point.gradient(point.rows.count)
    history: list[tuple[Floats, Floats]] = []
    for _ in range(max_iterations):
        step = _direction(point.inverse, gradient, history)
        longest = np.abs(step).max()
        if longest < tolerance:
            return point
        trial = _line_search(point, step * min(1, LONGEST_STEP / longest), free)
        trial_gradient = trial.gradient(point.rows.count)
        moved = trial.parameters - point.parameters
        fall = gradient - trial_gradient
        # The penalty is not concave, and BFGS can only learn from a stretch that is.
        if moved @ fall > 0:
            history.append((moved, fall))
        else:
            history.clear()
        point, gradient = trial, trial_gradient
    raise NoMaximum(still_moving(step))


def _direction(inverse: Floats, gradient: Floats, history: list[tuple[Floats, Floats]]) -> Floats:
    """Nocedal's (1980) two-loop recursion, over the past steps s and falls in gradient y."""
    alphas = []
    for s, y in reversed(history):
        alpha = s @ gradient / (s @ y)
        gradient = gradient - alpha * y
        alphas.append(alpha)
    step = inverse @ gradient
    for (s, y), alpha in zip(history, reversed(alphas), strict=True):
        beta = y @ step / (s @ y)
        step += (alpha - beta) * s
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
