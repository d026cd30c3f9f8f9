"""The two sides at their common objects, and what is known of their joint errors."""

import math
from functools import cached_property

import numpy as np
from attrs import frozen

from cjlink.model import Floats, Ints, Mask, Side

SIDES = ("first", "second")


@frozen(eq=False)
class CommonSet:
    """The common objects. An array of two rows holds the first side and then the second.

    Attributes
    ----------
    index : tuple of ndarray
        The positions of the common objects on each side.
    weighting_variance : ndarray
        The variances that weight the shift, in two rows.
    cross : ndarray or None
        Cov(first, second) over all their objects, where judges were resampled together.
    """

    sides: tuple[Side, Side]
    index: tuple[Ints, Ints]
    independent: bool | None
    weighting_variance: Floats
    cross: Floats | None = None

    @cached_property
    def objects(self) -> list[str]:
        return [self.sides[0].objects[at] for at in self.index[0]]

    @cached_property
    def location(self) -> Floats:
        first, second = self.sides
        return np.array([first.location[self.index[0]], second.location[self.index[1]]])

    @cached_property
    def se(self) -> Floats:
        first, second = self.sides
        return np.array([first.se[self.index[0]], second.se[self.index[1]]])

    @cached_property
    def prior_variance(self) -> Floats:
        """It is 0 on a side that had no prior."""
        return np.array(
            [
                np.zeros(len(at)) if side.prior_variance is None else side.prior_variance[at]
                for side, at in zip(self.sides, self.index, strict=True)
            ]
        )

    @cached_property
    def exact(self) -> Mask:
        """The objects that both sides fix."""
        return self.sides[0].fixed[self.index[0]] & self.sides[1].fixed[self.index[1]]

    @cached_property
    def usable(self) -> Mask:
        """Those whose difference has a known error, or is exact."""
        variance = (self.se**2).sum(axis=0)
        return np.asarray((variance > 0) | self.exact)

    @cached_property
    def positions(self) -> tuple[Ints, Ints]:
        """Of the usable objects, on each side."""
        return self.index[0][self.usable], self.index[1][self.usable]

    @cached_property
    def df(self) -> list[float]:
        """Infinite for a side whose usable objects are all fixed."""
        sides = zip(self.sides, self.positions, strict=True)
        return [math.inf if side.fixed[at].all() else side.df for side, at in sides]

    @cached_property
    def joint(self) -> list[bool]:
        """Whether each side's covariance over the usable objects is known."""
        sides = zip(self.sides, self.positions, strict=True)
        return [side.covariance is not None or bool(side.fixed[at].all()) for side, at in sides]

    @cached_property
    def blocks(self) -> list[Floats]:
        """S1 and S2 over the usable objects. Only their diagonals, unless they are `joint`."""
        return [
            np.diag(side.se[at] ** 2) if side.covariance is None else side.covariance[at][:, at]
            for side, at in zip(self.sides, self.positions, strict=True)
        ]

    @cached_property
    def cross_block(self) -> Floats | None:
        """`cross`, over the usable objects."""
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
