"""A posterior that is held as draws."""

from typing import Any

import numpy as np
from attrs import astuple

from cjlink.model import Arrays, Floats, Summary
from cjlink_plugins.numerics.ep import SparseRows
from cjlink_plugins.scale.belief import Belief, Sums
from cjlink_plugins.scale.layout import Layout

_ROWS_AT_ONCE = 256


class Draws(Belief):
    """Draws of the unknowns, which the log sharpnesses follow."""

    def __init__(self, layout: Layout, state: Arrays) -> None:
        self.layout, self.log_sd = layout, state["log_sd"]
        self._all = np.ascontiguousarray(state["draws"].T, float)
        self._x = self._all[: layout.size]
        self.mean, self.by_prior = self._x.mean(axis=1), state.get("by_prior")

    def rows(self, rows: SparseRows, about: Floats | None = None) -> Summary:
        return self._summary(rows.compressed(self.layout.size), about)

    def means(self, means: Any, about: Floats) -> Summary:
        return self._summary(means.toarray() - about)

    def sums(self, basis: Floats, weights: Floats) -> Sums:
        deviations = basis @ self._x - (basis @ self.mean)[:, None]
        covariance = deviations @ self._all.T / (self._x.shape[1] - 1)
        return Sums(self._summary(weights @ basis), covariance[:, : len(self._x)], covariance)

    def at_one_unit(self, basis: Floats, sums: Sums) -> Floats:
        unit = self.item_draws().std(axis=1)
        return np.atleast_2d(np.cov(basis @ self._x * (unit.mean() / unit)))

    def item_draws(self) -> Floats:
        return np.asarray(self.layout.item_matrix @ self._x).T

    def _summary(self, rows: Any, about: Floats | None = None) -> Summary:
        origin = 0 if about is None else about @ self._x
        starts = range(0, rows.shape[0], _ROWS_AT_ONCE)
        draws = ((rows[at : at + _ROWS_AT_ONCE] @ self._x - origin).T for at in starts)
        return Summary(*np.hstack([astuple(Summary.empirical(each)) for each in draws]))
