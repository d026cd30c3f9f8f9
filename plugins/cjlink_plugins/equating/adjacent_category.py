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
    identity = np.eye(m)
    return (identity - identity[::-1])[:, : m // 2]


@frozen(eq=False)
class RowSum:
    """A symmetric matrix over the parameters that is a sum over rows, as the information is.

    With x = e_a − e_b, its block of n locations is Σ w xxᵀ. It is formed only when asked for.
    """

    rows: ScoredRows
    """Sorted by `a`."""
    n: int
    weight: Floats
    """Each row's w."""
    cross: Floats
    """The block of further parameters × locations."""
    corner: Floats
    """The block of the further parameters."""
    ridge: float = 0.0
    """λ, where a prior adds λ (I − 11ᵀ / n) to the block of locations."""

    def diagonal(self) -> Floats:
        as_a = sum_by(self.rows.a, self.weight, self.n)
        as_b = sum_by(self.rows.b, self.weight, self.n)
        return np.concatenate([as_a + as_b + self.ridge * (1 - 1 / self.n), self.corner.diagonal()])

    def dense(self, free: Mask) -> Floats:
        """The matrix over the free parameters, which include all the further ones."""
        size = int(free.sum())
        position = np.cumsum(free) - 1
        both_free = free[self.rows.a] & free[self.rows.b]
        a, b = position[self.rows.a[both_free]], position[self.rows.b[both_free]]
        cells = np.r_[a * size + b, b * size + a]
        entries = np.tile(-self.weight[both_free], 2)
        matrix = sum_by(cells, entries, size * size).reshape(size, size)
        if self.ridge:
            matrix -= self.ridge / self.n

        border = np.hstack([self.cross, self.corner])[:, free]
        first_further = size - len(self.corner)
        matrix[first_further:] = border
        matrix[:, first_further:] = border.T
        np.fill_diagonal(matrix, self.diagonal()[free])
        return matrix

    def solve(self, target: Floats, free: Mask, tolerance: float) -> Floats:
        """The solution over the free parameters, and 0 elsewhere. NaN if there is none."""
        from scipy.linalg import lapack

        if free.sum() > _DENSE_UP_TO:
            iterated = self._iterated(target, free, tolerance)
            if iterated is not None:
                return iterated
        solution = np.zeros(len(free))
        if free.any():
            _, found, failed = lapack.dposv(self.dense(free), target[free])
            solution[free] = np.nan if failed else found
        return solution

    def _iterated(self, target: Floats, free: Mask, tolerance: float) -> Floats | None:
        """By conjugate gradients; None if they do not converge."""
        from scipy.sparse import csr_array
        from scipy.sparse.linalg import LinearOperator, cg

        n = self.n
        diagonal = self.diagonal()
        starts = self.rows.a.searchsorted(np.arange(n + 1))
        a_by_b = csr_array((self.weight, self.rows.b, starts), (n, n))
        b_by_a = a_by_b.T

        def times(vector: Floats) -> Floats:
            location, further = vector[:n], vector[n:]
            within = diagonal[:n] * location - a_by_b @ location - b_by_a @ location
            if self.ridge:
                within -= self.ridge / n * (location.sum() - location)
            of_locations = within + further @ self.cross
            of_further = self.cross @ location + self.corner @ further
            return np.concatenate([of_locations, of_further]) * free

        shape = (len(free), len(free))
        scale = 1 / np.where(free, diagonal, 1)
        jacobi = LinearOperator(shape, lambda vector: vector * scale, dtype=float)
        matrix = LinearOperator(shape, times, dtype=float)
        found, unfinished = cg(matrix, target * free, rtol=tolerance, M=jacobi)
        return None if unfinished else np.asarray(found)


def net_by_object(rows: ScoredRows, per_row: Floats, n: int) -> Floats:
    """Add each row's value to its first object, and take it from its second."""
    return sum_by(rows.a, per_row, n) - sum_by(rows.b, per_row, n)


def free_parameters(rows: ScoredRows, placed: Mask, anchored: Mask, n_further: int) -> Mask:
    """All but the anchors or, without them, but the most compared object, until centring."""
    free = placed & ~anchored
    if not anchored.any():
        comparisons = np.bincount(np.r_[rows.a, rows.b], minlength=len(free))
        free[np.where(placed, comparisons, 0).argmax()] = False
    return np.concatenate([free, np.ones(n_further, bool)])


def score_probabilities(gaps: Floats, tau: Floats) -> tuple[Floats, Floats]:
    """P(r) and its logarithm, as scores × rows."""
    scores = np.arange(len(tau) + 1.0)[:, None]
    thresholds_passed = np.r_[0, tau.cumsum()][:, None]
    logits = scores * gaps - thresholds_passed
    logits -= logits.max(axis=0)
    odds = np.exp(logits)
    total = odds.sum(axis=0)
    return odds / total, logits - np.log(total)


def count_further(basis: Floats, biased: bool) -> int:
    """The number of parameters that are not locations."""
    n_thresholds: int = basis.shape[1]
    return n_thresholds + 1 if biased else n_thresholds


class Point:
    """The likelihood and its derivatives at one value of the parameters.

    The model is an exponential family, whose sufficient statistic for a row's gap is its score r.
    So a gradient is a statistic less its expectation, and the information is a covariance.

    Attributes
    ----------
    n, n_further : int
        The numbers of locations and of further parameters.
    residual : ndarray
        Each row's r − E r.
    variance : ndarray
        That of each row's r.
    further_residual : ndarray
        The same for the statistics of the further parameters, as those × rows.
    """

    def __init__(
        self, rows: ScoredRows, basis: Floats, parameters: Floats, biased: bool = False
    ) -> None:
        self.rows = rows
        self.basis = basis
        self.parameters = parameters
        self.biased = biased
        m, n_thresholds = basis.shape
        self.n_further = count_further(basis, biased)
        self.n = len(parameters) - self.n_further
        self.tau = basis @ parameters[self.n : self.n + n_thresholds]
        self.side_bias = float(parameters[-1]) if biased else 0.0

        gaps = parameters.take(rows.a) - parameters.take(rows.b) + self.side_bias * rows.ordered
        self._gaps = gaps
        self._p, log_p = score_probabilities(gaps, self.tau)
        scores = np.arange(m + 1.0)[:, None]
        # One-hot, but for a tie, which is half of each outcome.
        seen = np.maximum(1 - np.abs(scores - rows.score), 0)
        self.loglik = float((seen * log_p).sum(axis=0) @ rows.count)

        # The moments of the score.
        self.residual = (self._p * (rows.score - scores)).sum(axis=0)
        expected_score = rows.score - self.residual
        self._deviation = scores - expected_score
        self.variance = (self._p * self._deviation**2).sum(axis=0)

        # Those of the thresholds' statistic, which is given as free thresholds × scores.
        self._statistic = -np.vstack([np.zeros(n_thresholds), basis.cumsum(axis=0)]).T
        self._expected = self._statistic @ self._p
        self._covariance = self._statistic @ (self._p * self._deviation)
        threshold_residual = self._statistic @ seen - self._expected
        self.further_residual = self._further(threshold_residual, self.residual)

    def at(self, rows: ScoredRows, parameters: Floats) -> "Point":
        """The same model, for these rows and parameters."""
        return Point(rows, self.basis, parameters, self.biased)

    def moved(self, step: Floats) -> "Point":
        return self.at(self.rows, self.parameters + step)

    def height(self) -> float:
        """What `maximise` raises."""
        return self.loglik

    def deviations(self) -> Iterator[tuple[Floats, Floats, Floats]]:
        """For each score: its probability, and what the two kinds of residual would be."""
        for p, residual, statistic in zip(self._p, self._deviation, self._statistic.T, strict=True):
            yield p, residual, self._further(statistic[:, None] - self._expected, residual)

    def dispersion(self) -> float:
        """The share of the model's variance that is left to rows with half wins among them."""
        half = self.rows.score % 1
        lost = self.rows.count @ (half * (1 - half)) / (self.rows.count @ self.variance)
        return max(0.0, 1 - float(lost))

    def gradient(self, count: Floats) -> Floats:
        of_locations = net_by_object(self.rows, count * self.residual, self.n)
        return np.concatenate([of_locations, self.further_residual @ count])

    def information(self, count: Floats) -> RowSum:
        second_moment = (self._statistic * (self._p @ count)) @ self._statistic.T
        corner = second_moment - (self._expected * count) @ self._expected.T
        cross = count * self._further(self._covariance, self.variance)
        if self.biased:
            with_side_bias = cross @ self.rows.ordered
            corner = np.pad(corner, (0, 1))
            corner[-1] = with_side_bias
            corner[:, -1] = with_side_bias
        return self._sum(count * self.variance, cross, corner)

    def own_information(self, moves: Floats) -> Floats:
        """What the rows would say of each object, were it alone to move so far."""
        rows = self.rows
        scores = np.arange(len(self.tau) + 1.0)
        information = np.zeros(self.n)
        for own, sign in ((rows.a, 1), (rows.b, -1)):
            p, _ = score_probabilities(self._gaps + sign * moves[own], self.tau)
            variance = scores**2 @ p - (scores @ p) ** 2
            information += sum_by(own, rows.count * variance, self.n)
        return information

    def score_products(self) -> RowSum:
        """Σ s sᵀ, with each comparison as a unit."""
        further = self.rows.count * self.further_residual
        weight = self.rows.count * self.residual**2
        return self._sum(weight, further * self.residual, further @ self.further_residual.T)

    def judge_scores(self, n_judges: int) -> Floats:
        """Each judge's summed score, as judges × parameters."""
        rows = self.rows
        residual = rows.count * self.residual
        as_a = sum_by(rows.judge * self.n + rows.a, residual, n_judges * self.n)
        as_b = sum_by(rows.judge * self.n + rows.b, residual, n_judges * self.n)
        of_locations = (as_a - as_b).reshape(n_judges, self.n)
        of_further = [sum_by(rows.judge, rows.count * x, n_judges) for x in self.further_residual]
        return np.column_stack([of_locations, *of_further])

    def newton_step(self, count: Floats, free: Mask, tolerance: float) -> Floats:
        return self.information(count).solve(self.gradient(count), free, tolerance)

    def _further(self, of_thresholds: Floats, of_gap: Floats) -> Floats:
        """β's statistic is the gap's, on the ordered rows."""
        if not self.biased:
            return of_thresholds
        return np.vstack([of_thresholds, of_gap * self.rows.ordered])

    def _sum(self, weight: Floats, cross: Floats, corner: Floats) -> RowSum:
        summed = np.array([net_by_object(self.rows, each, self.n) for each in cross])
        return RowSum(self.rows, self.n, weight, summed.reshape(len(cross), self.n), corner)


def maximise(point: Point, free: Mask, tolerance: float, max_iterations: int) -> Point:
    """Newton steps, halved where they overshoot, until none moves a parameter by `tolerance`."""
    moving = free
    for _ in range(max_iterations):
        step = point.newton_step(point.rows.count, free, tolerance**0.5)
        longest = np.abs(step).max()
        if not np.isfinite(longest):
            break
        if longest < tolerance:
            return point.moved(step)
        moving = still_moving(step)
        point = _line_search(point, step * min(1, LONGEST_STEP / longest))
    raise NoMaximum(moving)


def still_moving(step: Floats) -> Mask:
    """The parameters to blame, if the search ends at this step without a maximum."""
    return np.asarray(np.abs(step) > np.abs(step).max() / 10)


def _line_search(point: Point, step: Floats) -> Point:
    rounding = 1e-12 * abs(point.loglik)
    for halvings in range(HALVINGS):
        trial = point.moved(step / 2**halvings)
        if trial.height() >= point.height() - rounding:
            break
    return trial
