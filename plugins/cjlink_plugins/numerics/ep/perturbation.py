"""The large engine: variances from a few perturbation samples, with no covariance formed.

If b has covariance Q, then x = Q⁻¹b has covariance Σ (Papandreou and Yuille, 2010). With D the
diagonal of Q, Σ = 2D⁻¹ − D⁻¹QD⁻¹ + Cov(x − D⁻¹b), and only that last part is sampled, which is
Rao–Blackwellisation (Sidén and others, 2018). Negative sites get samples of their own, whose
variance is subtracted. The noise is fixed by the seed, so that sweeps can settle.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from cjlink.model import Floats
from cjlink_plugins.numerics.ep.conjugate_gradients import Precision, conjugate_gradients
from cjlink_plugins.numerics.ep.design import Design, Sites, SparseRows
from cjlink_plugins.numerics.ep.engine import SparseEngine

_AT_ONCE = 16
_EXACT, _SAMPLE = 1e-5, 2e-3  # Of a residual. Looser samples would understate the variances.


class PerturbationEngine(SparseEngine["_Sampled"]):
    """Solves for one design, from this many samples."""

    def __init__(self, design: Design, samples: int, seed: int) -> None:
        super().__init__(design)
        self._samples, self._seed = samples, seed

    def prepared(self, precision: Precision) -> "_Sampled":
        return _Sampled(precision, self._samples, self._seed)

    def products(self, sites: Sites, vectors: Floats) -> Floats:
        at, starts = self.at(sites), range(0, len(vectors), _AT_ONCE)
        return np.concatenate([at.solved(vectors[i : i + _AT_ONCE], _EXACT) for i in starts])

    def precondition(self, sites: Sites, residuals: Floats) -> Floats:
        return residuals / self.at(sites).diagonal

    def variance(self, sites: Sites, rows: SparseRows, about: Floats | None = None) -> Floats:
        at = self.at(sites)
        eased = rows.values / at.diagonal[rows.columns]
        exact = (rows.values * eased).sum(axis=0)
        for one, other in combinations(range(len(eased)), 2):
            if len(both := np.flatnonzero(eased[one] * eased[other])):
                joint = at.sparse[rows.columns[one, both], rows.columns[other, both]]
                exact[both] -= 2 * eased[one, both] * eased[other, both] * joint
        variance = at.completed(exact, rows.compressed(self.design.size).dot, about)
        # An unknown of the row varies this much even when all the others are known.
        whole = at.diagonal + sum(term.precision * term.vector**2 for term in self.design.terms)
        least = (rows.values**2 / whole[rows.columns]).max(axis=0) * (about is None)
        return np.asarray(np.maximum(variance, least))

    def contrast_variance(self, sites: Sites, weights: Any, about: Floats) -> Floats:
        """As `variance`, for a few long rows in a `scipy.sparse` array."""
        at = self.at(sites)
        eased = weights * (1 / at.diagonal)
        exact = ((2 * weights - eased @ at.sparse) * eased).sum(axis=1)
        return np.maximum(at.completed(exact, weights.dot, about), 0)


class _Sampled:
    """Q at some sites, and the samples of x − D⁻¹b, each with its signed weight."""

    def __init__(self, precision: Precision, samples: int, seed: int) -> None:
        self._precision, self.sparse = precision, precision.sparse()
        self.diagonal: Floats = self.sparse.diagonal()
        self._samples, self._seed = samples, seed

    @cached_property
    def _remainders(self) -> list[tuple[float, Floats]]:
        precision, samples, found = self._precision, self._samples, []
        rng = np.random.default_rng(self._seed)
        # Negative sites are few and weak, so fewer samples measure them as well.
        for sign, count in ((1, samples), (-1, (samples + 3) // 4)):
            for start in range(0, count if (sign * precision.weights > 0).any() else 0, _AT_ONCE):
                pushes = np.array([self._push(sign, rng) for _ in range(start, count)[:_AT_ONCE]])
                remainders = self.solved(pushes, _SAMPLE) - pushes / self.diagonal
                found += [(sign / count, each) for each in remainders]
        return found

    def solved(self, targets: Floats, tolerance: float) -> Floats:
        return conjugate_gradients(self._times, lambda r: r / self.diagonal, targets, tolerance)

    def completed(
        self, exact: Floats, times: Callable[[Floats], Floats], about: Floats | None
    ) -> Floats:
        """Variances, from the exact part that the sparse matrix gives for the rows alone."""
        about = np.zeros(len(self.diagonal)) if about is None else about
        eased = about / self.diagonal
        with_about = 2 * eased - self.sparse @ eased / self.diagonal
        variance = exact - 2 * times(with_about) + about @ with_about
        terms = self._precision.design.terms
        for weight, x in [
            *self._remainders,
            *((-term.precision, term.vector / self.diagonal) for term in terms),
        ]:
            variance += weight * (times(x) - about @ x) ** 2
        return np.asarray(variance)

    def _times(self, vectors: Floats) -> Floats:
        return np.asarray((self.sparse @ vectors.T).T + self._precision.terms_times(vectors))

    def _push(self, sign: int, rng: np.random.Generator) -> Floats:
        """A b whose covariance is the positive part of Q, or else the negative."""

        def noise(precision: Any) -> Floats:
            coins = 2 * rng.integers(2, size=np.shape(precision), dtype=np.int8) - 1
            return np.asarray(np.sqrt(np.maximum(sign * precision, 0)) * coins)

        design = self._precision.design
        push = noise(self._precision.prior) + design.matrix.T @ noise(self._precision.weights)
        return np.asarray(push + sum(noise(x.precision) * x.vector for x in design.terms))
