"""The large engine: variances from a few perturbation samples, with no covariance formed.

If b has covariance Q, then x = Q⁻¹b has covariance Σ (Papandreou and Yuille, 2010). With D the
diagonal of Q, Σ = 2D⁻¹ − D⁻¹QD⁻¹ + Cov(x − D⁻¹b), and only that last part is sampled, which is
Rao–Blackwellisation (Sidén and others, 2018). Negative sites get samples of their own, whose
variance is subtracted. The noise is fixed by the seed, so that sweeps can settle.
"""

from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from cjlink.model import Floats, Workers
from cjlink.model.arrays import sum_by
from cjlink_plugins.numerics.ep.conjugate_gradients import Precision, conjugate_gradients
from cjlink_plugins.numerics.ep.design import Design, Sites, SparseRows
from cjlink_plugins.numerics.ep.engine import SparseEngine

_AT_ONCE = 16
_PIECES = 4  # Of the rows. In more, scipy would look up Q's cells by a slow scan.
_EXACT, _SAMPLE = 1e-5, 3e-3  # Of a residual. Looser samples would understate the variances.


class PerturbationEngine(SparseEngine["_Sampled"]):
    """Solves for one design, from this many samples."""

    def __init__(
        self, design: Design, samples: int, seed: int, workers: Workers | None = None
    ) -> None:
        super().__init__(design)
        self._samples, self._seed, self._workers = samples, seed, workers or Workers()

    def prepared(self, precision: Precision) -> "_Sampled":
        return _Sampled(precision, self._samples, self._seed, self._workers)

    def products(self, sites: Sites, vectors: Floats) -> Floats:
        return self.at(sites).products(vectors)

    def rough_products(self, sites: Sites, vectors: Floats) -> Floats:
        return self.at(sites).rough_products(vectors)

    def precondition(self, sites: Sites, residuals: Floats) -> Floats:
        return residuals / self.at(sites).diagonal

    def variance(self, sites: Sites, rows: SparseRows, about: Floats | None = None) -> Floats:
        at, step = self.at(sites), 1 + rows.values.shape[1] // _PIECES
        pieces = (rows.take(slice(i, i + step)) for i in range(0, rows.values.shape[1], step))
        exact = self._workers.threaded(at.exact_part, pieces)
        own = rows is self.design.rows
        matrix = self.design.matrix if own else rows.compressed(self.design.size)
        first, least = np.hstack(exact)
        floor = least if about is None else 0
        return np.asarray(np.maximum(at.completed(first, matrix, about), floor))

    def contrast_variance(self, sites: Sites, weights: Any, about: Floats) -> Floats:
        """As `variance`, for a few long rows in a `scipy.sparse` array."""
        at = self.at(sites)
        eased = weights * (1 / at.root)
        exact = ((2 * eased - eased @ at.scaled) * eased).sum(axis=1)
        return np.maximum(at.completed(exact, weights, about), 0)


class _Sampled:
    """Q at some sites, and blocks of samples of x − D⁻¹b, each with its signed weight."""

    def __init__(self, precision: Precision, samples: int, seed: int, workers: Workers) -> None:
        self._precision, self.scaled = precision, precision.sparse()
        self.diagonal: Floats = self.scaled.diagonal()
        self._samples, self._seed, self._workers = samples, seed, workers
        # Scaled to a diagonal of ones, Q needs no preconditioner and suits single precision.
        self.root = np.sqrt(self.diagonal)
        self.scaled.data /= self.root[self.scaled.indices]
        self.scaled.data /= np.repeat(self.root, np.diff(self.scaled.indptr))

    @cached_property
    def _single(self) -> Any:
        return _in_single_precision(self.scaled)

    @cached_property
    def _remainders(self) -> list[tuple[float, Floats]]:
        precision, samples, blocks = self._precision, self._samples, []
        single = self._single
        # Negative sites are few and weak, so fewer samples measure them as well.
        for sign, count in ((1, samples), (-1, (samples + 7) // 8)):
            if (sign * precision.weights > 0).any():
                blocks += [(sign, count, start) for start in range(0, count, _AT_ONCE)]

        def sampled(block: tuple[int, int, int]) -> tuple[float, Floats]:
            sign, count, start = block
            rng = np.random.default_rng([self._seed, sign + 1, start])
            pushes = self._pushes(sign, min(count - start, _AT_ONCE), rng)
            remainders = self._solved(single, pushes, _SAMPLE) - pushes
            return sign / count, np.divide(remainders, self.root, dtype=np.float32, order="C")

        return self._workers.threaded(sampled, blocks)

    def products(self, vectors: Floats) -> Floats:
        def solved(start: int) -> Floats:
            targets = np.asfortranarray(vectors[start : start + _AT_ONCE] / self.root)
            return np.asarray(self._solved(self.scaled, targets, _EXACT) / self.root)

        return np.concatenate(self._workers.threaded(solved, range(0, len(vectors), _AT_ONCE)))

    def rough_products(self, vectors: Floats) -> Floats:
        targets: Any = np.asfortranarray(vectors / self.root, np.float32)
        return np.asarray(self._solved(self._single, targets, _SAMPLE) / self.root)

    def exact_part(self, rows: SparseRows) -> Floats:
        """For each row, its variance under 2D⁻¹ − D⁻¹QD⁻¹, and a bound below on its true one."""
        eased, size = rows.values / self.root[rows.columns], rows.values.shape[1]
        used, pairs = eased != 0, list(combinations(range(len(eased)), 2))
        shared = [np.flatnonzero(used[one] & used[other]) for one, other in pairs]
        exact = (eased**2).sum(axis=0)
        if sum(map(len, shared)):
            row = np.concatenate(shared)
            cells = np.repeat(pairs, [len(each) for each in shared], axis=0).T * size + row
            joint = self.scaled[tuple(rows.columns.take(cells))] * eased.take(cells).prod(axis=0)
            exact -= 2 * sum_by(row, joint, size)
        # An unknown of the row varies this much even when all the others are known.
        whole = self.diagonal + sum(x.precision * x.vector**2 for x in self._precision.design.terms)
        return np.array([exact, (rows.values**2 / whole[rows.columns]).max(axis=0)])

    def completed(self, exact: Floats, rows: Any, about: Floats | None) -> Floats:
        """Variances, from the exact part that the sparse matrix gives for these `rows` alone."""
        variance, single = exact.copy(), _in_single_precision(rows)
        if about is not None:
            eased = about / self.root
            with_about = (2 * eased - self.scaled @ eased) / self.root
            variance += about @ with_about - 2 * (rows @ with_about)
        for term in self._precision.design.terms:
            x = term.vector / self.diagonal
            variance -= term.precision * (rows @ x - (0 if about is None else about @ x)) ** 2

        def scatter(block: tuple[float, Floats]) -> Floats:
            total = np.zeros(len(exact), np.float32)
            for x in block[1]:
                total += np.square(single @ x - (0 if about is None else float(about @ x)))
            return np.asarray(block[0] * total)

        return sum(self._workers.threaded(scatter, self._remainders), variance)

    def _solved(self, scaled: Any, targets: Floats, tolerance: float) -> Floats:
        terms = [(x.precision, x.vector / self.root) for x in self._precision.design.terms]

        def times(vectors: Floats) -> Floats:
            product: Floats = (scaled @ vectors.T).T
            for precision, vector in terms:
                at = np.flatnonzero(vector)
                product[:, at] += np.outer(precision * (vectors[:, at] @ vector[at]), vector[at])
            return product

        return conjugate_gradients(times, lambda residual: residual, targets, tolerance)

    def _pushes(self, sign: int, count: int, rng: np.random.Generator) -> Floats:
        """Rows of b / √D, where b has the positive part of Q as its covariance, or the negative."""
        precision, design = self._precision, self._precision.design
        parts = precision.weights, precision.prior, [x.precision for x in design.terms]
        sds = np.sqrt(np.maximum(sign * np.concatenate(parts), 0))
        vectors = np.reshape([x.vector for x in design.terms], (-1, design.size))
        pushes: Any = np.empty((count, design.size), np.float32, "F")
        for push in pushes:
            coins = np.unpackbits(np.frombuffer(rng.bytes(len(sds) // 8 + 1), np.uint8))
            noise = sds * (2 * coins[: len(sds)].view(np.int8) - 1)
            of_rows, own, of_terms = np.split(noise, np.cumsum([len(x) for x in parts[:2]]))
            push[:] = (design.transposed @ of_rows + own + of_terms @ vectors) / self.root
        return np.asarray(pushes)


def _in_single_precision(matrix: Any) -> Any:
    """It shares the indices, which `astype` would copy."""
    matrix = matrix.tocsr()
    return type(matrix)(
        (matrix.data.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape
    )
