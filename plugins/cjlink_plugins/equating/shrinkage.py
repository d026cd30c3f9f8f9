"""A weak Normal prior on how far each location lies from their mean, and on any side bias."""

import numpy as np
from attrs import evolve

from cjlink.model import Floats
from cjlink.model.calibrator import ScoredRows
from cjlink_plugins.equating.adjacent_category import Point, RowSum


class Shrunk(Point):
    """A point whose height, gradient and information include the prior, of precision `ridge`."""

    def __init__(
        self, rows: ScoredRows, basis: Floats, parameters: Floats, biased: bool, ridge: float
    ) -> None:
        super().__init__(rows, basis, parameters, biased)
        self.ridge = ridge
        location = parameters[: self.n]
        self._from_centre = np.zeros(len(parameters))
        self._from_centre[: self.n] = location - location.mean()
        if biased:
            self._from_centre[-1] = self.side_bias

    def at(self, rows: ScoredRows, parameters: Floats) -> "Shrunk":
        return Shrunk(rows, self.basis, parameters, self.biased, self.ridge)

    def height(self) -> float:
        return self.loglik - self.ridge * float(self._from_centre @ self._from_centre) / 2

    def gradient(self, count: Floats) -> Floats:
        return super().gradient(count) - self.ridge * self._from_centre

    def information(self, count: Floats) -> RowSum:
        of_rows = super().information(count)
        corner = of_rows.corner.copy()
        if self.biased:
            corner[-1, -1] += self.ridge
        return evolve(of_rows, corner=corner, ridge=self.ridge)
