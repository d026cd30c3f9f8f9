"""The dense engine for a design in which most unknowns fall into small blocks.

No row reaches two blocks, as when each is one judge's tastes or one prompt's showings. The blocks
are eliminated, which leaves the Schur complement over the other unknowns, the core. Only that is
factorised whole. The answers are exact.
"""

from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from cjlink.model import FitFailure, Floats, Ints
from cjlink_plugins.numerics.dense import invert_in_place
from cjlink_plugins.numerics.ep.conjugate_gradients import Precision
from cjlink_plugins.numerics.ep.design import Design, Sites, SparseRows
from cjlink_plugins.numerics.ep.engine import SparseEngine


class SchurEngine(SparseEngine["_Eliminated"]):
    """`block_of` numbers each unknown's block, or is −1. Rank-one terms must lie in the core."""

    def __init__(self, design: Design, block_of: Ints) -> None:
        super().__init__(design)
        self.core, local = np.flatnonzero(block_of < 0), np.flatnonzero(block_of >= 0)
        sizes = np.bincount(block_of[local])[block_of[local]]
        order = np.lexsort([block_of[local], sizes])
        # Blocks of one size lie together, so that they can be worked on as one stack.
        self.local, self.sizes = local[order], sizes[order]
        self.in_core = block_of < 0
        self.place = np.empty(design.size, np.intp)
        self.place[self.core] = np.arange(len(self.core))
        self.place[self.local] = np.arange(len(local))
        alike = np.searchsorted(self.sizes, self.sizes)
        self.offset = (np.arange(len(local)) - alike) % self.sizes
        self.row_ends = np.r_[0, self.sizes.cumsum()]
        starts = np.unique(alike)
        self.stacks = [slice(*ends) for ends in zip(starts, [*starts[1:], len(local)], strict=True)]

    def prepared(self, precision: Precision) -> "_Eliminated":
        return _Eliminated(self, precision)

    def products(self, sites: Sites, vectors: Floats) -> Floats:
        return self.at(sites).products(vectors)

    precondition = products

    def variance(self, sites: Sites, rows: SparseRows, about: Floats | None = None) -> Floats:
        at, variance = self.at(sites), np.zeros(rows.values.shape[1])
        for one, other in combinations_with_replacement(range(len(rows.values)), 2):
            product = rows.values[one] * rows.values[other] * (1 if one == other else 2)
            both = np.flatnonzero(product)
            variance[both] += product[both] * at.cells(
                rows.columns[one, both], rows.columns[other, both]
            )
        if about is not None:
            with_about = at.products(about[None])[0]
            variance += about @ with_about - 2 * rows.times(with_about)
        return variance


class _Eliminated:
    """With B the blocks' precision and C their coupling to the core: B⁻¹, C, and the core's Σ."""

    def __init__(self, engine: SchurEngine, precision: Precision) -> None:
        from scipy.sparse import csr_array

        self._engine, whole, sizes = engine, precision.sparse(), engine.sizes
        by_local = whole[engine.local]
        self._coupling, within = by_local[:, engine.core], by_local[:, engine.local].tocoo()
        cells = np.zeros(engine.row_ends[-1])
        cells[engine.row_ends[within.row] + engine.offset[within.col]] = within.data
        try:
            for stack in self._stacks(cells):
                np.linalg.cholesky(stack)
                stack[:] = np.linalg.inv(stack)
        except np.linalg.LinAlgError:
            raise FitFailure("hessian_not_pd", "The precision is not positive definite.") from None
        firsts = np.arange(len(sizes)) - engine.offset - engine.row_ends[:-1]
        columns = np.repeat(firsts, sizes) + np.arange(len(cells))
        self._inverse = csr_array((cells, columns, engine.row_ends), shape=within.shape)
        self._regression = self._by_blocks(self._coupling.toarray())
        complement = (
            whole[engine.core][:, engine.core].toarray() - self._coupling.T @ self._regression
        )
        for term in precision.design.terms:
            complement += term.precision * np.outer(*[term.vector[engine.core]] * 2)
        self._core = invert_in_place(np.ascontiguousarray(complement))

    def products(self, vectors: Floats) -> Floats:
        engine, found = self._engine, np.empty_like(vectors)
        local = vectors[:, engine.local].T
        pushed = vectors[:, engine.core].T - self._coupling.T @ (self._inverse @ local)
        core = self._core @ pushed
        found[:, engine.core] = core.T
        found[:, engine.local] = (self._inverse @ (local - self._coupling @ core)).T
        return found

    def cells(self, one: Ints, other: Ints) -> Floats:
        """Σ at these places. Two that are outside the core must share a block."""
        engine, found = self._engine, np.empty(len(one))
        one, other = np.where(engine.in_core[one], [other, one], [one, other])
        row, column = engine.place[one], engine.place[other]
        core, local = engine.in_core[one], ~engine.in_core[other]
        across = ~core & ~local
        found[core] = self._core[row[core], column[core]]
        if not core.all():
            with_core, within = self._outside
            found[across] = with_core[row[across], column[across]]
            found[local] = within[engine.row_ends[row[local]] + engine.offset[column[local]]]
        return found

    @cached_property
    def _outside(self) -> tuple[Floats, Floats]:
        """The blocks' covariances with the core, and the cells of their own."""
        with_core, within = -self._by_blocks(self._coupling @ self._core), self._inverse.data.copy()
        for rows, stack in zip(self._engine.stacks, self._stacks(within), strict=True):
            left, right = (
                x[rows].reshape(*stack.shape[:2], -1) for x in (with_core, self._regression)
            )
            stack -= left @ right.mT
        return with_core, within

    def _stacks(self, cells: Floats) -> list[Floats]:
        """Views of the blocks of each size."""
        ends, sizes = self._engine.row_ends, self._engine.sizes
        return [
            cells[ends[rows.start] : ends[rows.stop]].reshape(-1, *[sizes[rows.start]] * 2)
            for rows in self._engine.stacks
        ]

    def _by_blocks(self, dense: Floats) -> Floats:
        """B⁻¹ times a dense matrix, over its memory."""
        for rows, stack in zip(self._engine.stacks, self._stacks(self._inverse.data), strict=True):
            own = dense[rows].reshape(*stack.shape[:2], -1)
            dense[rows] = (stack @ own).reshape(-1, dense.shape[1])
        return dense
