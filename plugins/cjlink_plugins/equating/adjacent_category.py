"""The adjacent-category likelihood of a score r, and Newton's method on it.

P(r) ∝ exp(r (b_a − b_b + β) − τ_1 − … − τ_r).
Parameters are the locations and then the further ones: the free thresholds, and any side bias β,
which only ordered rows have. With m = 1 it is Bradley–Terry–Luce.
"""

from collections.abc import Iterator

import numpy as np
from attrs import frozen

from cjlink.model import Floats, Mask
from cjlink.model.arrays import sum_by
from cjlink.model.calibrator import ScoredRows

# These three choose the road to the maximum, and not where it lies.
_DENSE_UP_TO = 200
LONGEST_STEP = 10.0
HALVINGS = 40


class NoMaximum(Exception):
    """The likelihood goes on rising as the parameters in `moving` grow."""

    def __init__(self, moving: Mask) -> None:
        self.moving = moving


def threshold_basis(m: int, structure: str) -> Floats:
    """The m × q matrix from the free thresholds to all, with τ_k = −τ_(m+1−k)."""
    if structure == "pc" and m > 1:
        return np.linspace(1 - m, m - 1, m)[:, None] / 2
    return (np.eye(m) - np.eye(m)[::-1])[:, : m // 2]


@frozen(eq=False)
class RowSum:
    """Σ over rows of [[w xxᵀ, x cᵀ], [c xᵀ, ·]] for x = e_a − e_b, with the further corner."""

    rows: ScoredRows
    n: int
    weight: Floats
    cross: Floats
    """The sum of c xᵀ: further parameters × objects."""
    corner: Floats

    def diagonal(self) -> Floats:
        a, b = (sum_by(side, self.weight, self.n) for side in (self.rows.a, self.rows.b))
        return np.concatenate([a + b, self.corner.diagonal()])

    def dense(self, free: Mask) -> Floats:
        size, place = int(free.sum()), np.cumsum(free) - 1
        both = free[self.rows.a] & free[self.rows.b]
        a, b = place[self.rows.a[both]], place[self.rows.b[both]]
        cells, weights = np.r_[a * size + b, b * size + a], np.tile(-self.weight[both], 2)
        matrix = sum_by(cells, weights, size * size).reshape(size, size)
        border, first = np.hstack([self.cross, self.corner])[:, free], size - len(self.corner)
        matrix[first:], matrix[:, first:] = border, border.T
        np.fill_diagonal(matrix, self.diagonal()[free])
        return matrix

    def solve(self, target: Floats, free: Mask, tolerance: float) -> Floats:
        """The solution over the free parameters, and 0 elsewhere. NaN if there is none."""
        from scipy.linalg import lapack

        found = self._iterated(target, free, tolerance) if free.sum() > _DENSE_UP_TO else None
        if found is not None:
            return found
        solution = np.zeros(len(free))
        if free.any():
            _, found, failed = lapack.dposv(self.dense(free), target[free])
            solution[free] = np.nan if failed else found
        return solution

    def _iterated(self, target: Floats, free: Mask, tolerance: float) -> Floats | None:
        """By conjugate gradients; None if they do not converge."""
        from scipy.sparse import csr_array
        from scipy.sparse.linalg import LinearOperator, cg

        n, shape, diagonal = self.n, (len(free),) * 2, self.diagonal()
        starts = self.rows.a.searchsorted(np.arange(n + 1))  # The rows are sorted by `a`.
        pairs = csr_array((self.weight, self.rows.b, starts), (n, n))
        turned = pairs.T

        def times(vector: Floats) -> Floats:
            location, tau = vector[:n], vector[n:]
            top = diagonal[:n] * location - pairs @ location - turned @ location + tau @ self.cross
            return np.concatenate([top, self.cross @ location + self.corner @ tau]) * free

        scale = 1 / np.where(free, diagonal, 1)
        jacobi = LinearOperator(shape, lambda vector: vector * scale, dtype=float)
        matrix = LinearOperator(shape, times, dtype=float)
        found, unfinished = cg(matrix, target * free, rtol=tolerance, M=jacobi)
        return None if unfinished else np.asarray(found)


def spread(rows: ScoredRows, per_row: Floats, n: int) -> Floats:
    """Add each row's value to its first object, and take it from its second."""
    return sum_by(rows.a, per_row, n) - sum_by(rows.b, per_row, n)


def score_probabilities(gaps: Floats, tau: Floats) -> tuple[Floats, Floats]:
    """P(r) and its logarithm, as scores × rows."""
    logits = np.arange(len(tau) + 1.0)[:, None] * gaps - np.r_[0, tau.cumsum()][:, None]
    logits -= logits.max(axis=0)
    odds = np.exp(logits)
    total = odds.sum(axis=0)
    return odds / total, logits - np.log(total)


class Point:
    """The likelihood and its derivatives at one value of the parameters."""

    def __init__(
        self, rows: ScoredRows, basis: Floats, parameters: Floats, biased: bool = False
    ) -> None:
        self.rows, self.basis, self.parameters, self.biased = rows, basis, parameters, biased
        self.n_further = basis.shape[1] + biased
        self.n = n = len(parameters) - self.n_further
        self.tau = basis @ parameters[n : n + basis.shape[1]]
        self.side_bias = float(parameters[-1]) if biased else 0.0
        gaps = parameters.take(rows.a) - parameters.take(rows.b) + self.side_bias * rows.ordered
        self._p, log_p = score_probabilities(gaps, self.tau)
        scores = np.arange(len(basis) + 1.0)[:, None]
        # One-hot, but for a tie, which is half of each outcome.
        seen = np.maximum(1 - np.abs(scores - rows.score), 0)
        self.loglik = float((seen * log_p).sum(axis=0) @ rows.count)
        self.residual = (self._p * (rows.score - scores)).sum(axis=0)
        self._statistic = -np.vstack([np.zeros(basis.shape[1]), basis.cumsum(axis=0)]).T
        self._expected = self._statistic @ self._p
        self.further_residual = self._further(
            self._statistic @ seen - self._expected, self.residual
        )
        self._deviation = deviation = scores - (rows.score - self.residual)
        self._variance = (self._p * deviation**2).sum(axis=0)
        self._covariance = self._statistic @ (self._p * deviation)

    def moved(self, step: Floats) -> "Point":
        return Point(self.rows, self.basis, self.parameters + step, self.biased)

    def deviations(self) -> Iterator[tuple[Floats, Floats, Floats]]:
        """For each score: its probability, and what the two kinds of residual would be."""
        for p, gap, statistic in zip(self._p, self._deviation, self._statistic.T, strict=True):
            yield p, gap, self._further(statistic[:, None] - self._expected, gap)

    def dispersion(self) -> float:
        """The share of the model's variance that is left to rows with half wins among them."""
        half = self.rows.score % 1
        lost = self.rows.count @ (half * (1 - half)) / (self.rows.count @ self._variance)
        return max(0.0, 1 - float(lost))

    def gradient(self, count: Floats) -> Floats:
        top = spread(self.rows, count * self.residual, self.n)
        return np.concatenate([top, self.further_residual @ count])

    def information(self, count: Floats) -> RowSum:
        corner = (self._statistic * (self._p @ count)) @ self._statistic.T
        corner -= (self._expected * count) @ self._expected.T
        cross = count * self._further(self._covariance, self._variance)
        if self.biased:
            corner = np.pad(corner, (0, 1))
            corner[-1] = corner[:, -1] = cross @ self.rows.ordered
        return self._sum(count * self._variance, cross, corner)

    def score_products(self) -> RowSum:
        """Σ s sᵀ, with each comparison as a unit."""
        counted = self.rows.count * self.further_residual
        weight = self.rows.count * self.residual**2
        return self._sum(weight, counted * self.residual, counted @ self.further_residual.T)

    def judge_scores(self, n_judges: int) -> Floats:
        """Each judge's summed score, as judges × parameters."""
        rows, cells = self.rows, n_judges * self.n
        a, b = (
            sum_by(rows.judge * self.n + side, rows.count * self.residual, cells)
            for side in (rows.a, rows.b)
        )
        further = [sum_by(rows.judge, rows.count * x, n_judges) for x in self.further_residual]
        return np.column_stack([(a - b).reshape(n_judges, self.n), *further])

    def newton_step(self, count: Floats, free: Mask, tolerance: float) -> Floats:
        return self.information(count).solve(self.gradient(count), free, tolerance)

    def _further(self, of_thresholds: Floats, of_gap: Floats) -> Floats:
        """β's statistic is the gap's, on the ordered rows."""
        if not self.biased:
            return of_thresholds
        return np.vstack([of_thresholds, of_gap * self.rows.ordered])

    def _sum(self, weight: Floats, cross: Floats, corner: Floats) -> RowSum:
        summed = np.array([spread(self.rows, each, self.n) for each in cross])
        return RowSum(self.rows, self.n, weight, summed.reshape(len(cross), self.n), corner)


def maximise(point: Point, free: Mask, tolerance: float, max_iterations: int) -> Point:
    """Newton steps, halved where they overshoot, until none moves a parameter by `tolerance`."""
    moving = free
    for _ in range(max_iterations):
        step = point.newton_step(point.rows.count, free, tolerance**0.5)
        if not np.isfinite(longest := np.abs(step).max()):
            break
        if longest < tolerance:
            return point.moved(step)
        moving = np.abs(step) > longest / 10
        point = _line_search(point, step * min(1, LONGEST_STEP / longest))
    raise NoMaximum(moving)


def _line_search(point: Point, step: Floats) -> Point:
    rounding = 1e-12 * abs(point.loglik)
    for halvings in range(HALVINGS):
        trial = point.moved(step / 2**halvings)
        if trial.loglik >= point.loglik - rounding:
            break
    return trial
