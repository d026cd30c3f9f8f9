"""A maximum-likelihood fit with its judges deleted or repeated."""

from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from cjlink.model import Floats, Ints, Mask, Panel
from cjlink_plugins.equating.adjacent_category import NoMaximum, Point, free_parameters, maximise
from cjlink_plugins.equating.firth import Penalised, maximise_penalised
from cjlink_plugins.equating.separation import connected_groups, finite_groups, main_group
from cjlink_plugins.equating.shrinkage import Shrunk


@frozen(eq=False, repr=False)
class FittedPanel(Panel):
    judges: tuple[str, ...]
    information_variance: Floats
    point: Point
    anchored: Mask
    tolerance: float
    max_iterations: int
    least_variance: Floats | None = None
    cluster: str = ""
    further_covariance: Floats | None = None

    def without(self, judge: int) -> Floats:
        """One Newton step from the full fit, on the score and information of the other judges."""
        point = self.point
        others = point.rows.judge != judge
        placed = np.ones(point.n, bool) if self._each_half_connects else self._placed_by(others)
        free = free_parameters(point.rows, placed, self.anchored, point.n_further)
        count = np.where(others & placed[point.rows.a], point.rows.count, 0)
        step = point.newton_step(count, free, self.tolerance)[: point.n]
        return np.where(placed, self._centred(step, placed), np.nan)

    def repeated(self, times: Ints) -> Floats | None:
        point = self.point
        rows = evolve(point.rows, count=point.rows.count * times[point.rows.judge])
        rows = rows[rows.count > 0]
        everything = np.ones(point.n, bool)
        firth = isinstance(point, Penalised)
        if firth or isinstance(point, Shrunk):
            placed = self._placed_by(times[point.rows.judge] > 0)
        else:
            placed = finite_groups(rows, len(point.basis), self.anchored) == 0
        if not placed.all():
            return None
        free = free_parameters(rows, everything, self.anchored, point.n_further)
        start = point.at(rows, point.parameters)
        climb = maximise_penalised if firth else maximise
        try:
            refit = climb(start, free, self.tolerance, self.max_iterations)
        except NoMaximum:
            return None
        return self._centred((refit.parameters - point.parameters)[: point.n], everything)

    @cached_property
    def _each_half_connects(self) -> bool:
        """If each half of the judges places every object, no one judge is needed to."""
        return all(self._placed_by(self.point.rows.judge % 2 == half).all() for half in (0, 1))

    def _placed_by(self, kept: Mask) -> Mask:
        return main_group(connected_groups(self.point.rows[kept], self.point.n), self.anchored)

    def _centred(self, move: Floats, placed: Mask) -> Floats:
        return move if self.anchored.any() else move - move[placed].mean()
