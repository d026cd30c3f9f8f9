"""The two sides at their common objects, and what is known of their joint errors."""

import math
from functools import cached_property

import numpy as np
from attrs import frozen

from cjlink.model import Floats, Ints, Mask, Side


@frozen(eq=False)
class Pairing:
    """Arrays of two rows hold the first side and then the second, over the common objects."""

    sides: tuple[Side, Side]
    common: tuple[Ints, Ints]
    independent: bool | None
    weighting: tuple[Floats, Floats]
    """For all of a side's objects, the variances that weight the shift."""
    cross: Floats | None = None
    """Cov(first, second) over all their objects, where judges were resampled together."""

    @cached_property
    def location(self) -> Floats:
        return self._at_common(self.sides[0].location, self.sides[1].location)

    @cached_property
    def se(self) -> Floats:
        return self._at_common(self.sides[0].se, self.sides[1].se)

    @cached_property
    def weighting_variance(self) -> Floats:
        return self._at_common(*self.weighting)

    @cached_property
    def exact(self) -> Mask:
        return self.sides[0].fixed[self.common[0]] & self.sides[1].fixed[self.common[1]]

    @cached_property
    def usable(self) -> Mask:
        return np.asarray(((self.se**2).sum(axis=0) > 0) | self.exact)

    @cached_property
    def positions(self) -> tuple[Ints, Ints]:
        """Of the usable objects, on each side."""
        return self.common[0][self.usable], self.common[1][self.usable]

    @cached_property
    def df(self) -> tuple[float, float]:
        """Infinite for a side whose usable objects are all fixed."""
        first, second = (
            math.inf if side.fixed[at].all() else side.df
            for side, at in zip(self.sides, self.positions, strict=True)
        )
        return first, second

    @cached_property
    def joint(self) -> tuple[bool, ...]:
        """Whether each side's covariance over the usable objects is known."""
        return tuple(
            side.covariance is not None or bool(side.fixed[at].all())
            for side, at in zip(self.sides, self.positions, strict=True)
        )

    @cached_property
    def blocks(self) -> tuple[Floats, Floats]:
        """S1 and S2 over the usable objects. Only their diagonals, unless they are `joint`."""
        first, second = (
            np.diag(side.se[at] ** 2) if side.covariance is None else side.covariance[at][:, at]
            for side, at in zip(self.sides, self.positions, strict=True)
        )
        return first, second

    @cached_property
    def cross_block(self) -> Floats | None:
        return None if self.cross is None else self.cross[np.ix_(*self.positions)]

    @property
    def dependence_known(self) -> bool:
        return bool(self.independent) or self.cross is not None

    def combined_df(self, v1: Floats, v2: Floats) -> Floats:
        """Welch–Satterthwaite for independent sides, and otherwise the smaller df."""
        if not self.independent:
            return np.full(np.shape(v1), min(self.df))
        denominator = v1**2 / self.df[0] + v2**2 / self.df[1]
        df = np.full(np.shape(v1), np.inf)
        np.divide((v1 + v2) ** 2, denominator, out=df, where=denominator > 0)
        return df

    def _at_common(self, first: Floats, second: Floats) -> Floats:
        return np.array([first[self.common[0]], second[self.common[1]]])
