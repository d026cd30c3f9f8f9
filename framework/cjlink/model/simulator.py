"""The interface of a study's simulator. Items are numbered hub first, then spoke."""

import math
from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from cjlink.model.arrays import Floats, Ints
from cjlink.model.plugin import Plugin, SettingsT


@frozen(eq=False)
class Rows:
    """Single judgements of item `a` against item `b`. `y` is 1 where `a` won, and ½ for a tie."""

    a: Ints
    b: Ints
    y: Floats
    ordered: NDArray[np.bool_]
    """Whether `a` is known to have been shown first."""

    def __len__(self) -> int:
        return len(self.a)

    def __getitem__(self, which: Ints | slice | NDArray[np.bool_]) -> Self:
        return type(self)(self.a[which], self.b[which], self.y[which], self.ordered[which])


@frozen(eq=False, kw_only=True)
class Sample:
    """The data of one replication. Estimators get `rows`, and nothing else."""

    n_hub: int
    n_spoke: int
    rows: Rows
    held_out: Rows
    theta: Floats | None = None
    """The items' true scores, on any origin. Real data has none."""

    @property
    def true_items(self) -> Floats:
        """On a link's origin, the hub's mean. NaN where they are not known."""
        if self.theta is None:
            return np.full(self.n_hub + self.n_spoke, math.nan)
        return self.theta - float(self.theta[: self.n_hub].mean())

    @property
    def true_offset(self) -> float:
        """δ is the difference between the means of these very items, not of their populations."""
        return float(self.true_items[self.n_hub :].mean())


class Simulator(Plugin[SettingsT], ABC):
    """Any field of its `Settings` can be a factor of a study's grid."""

    kind = "simulator"

    @abstractmethod
    def simulate(self, settings: SettingsT, rng: np.random.Generator) -> Sample:
        """Draw one replication, taking all chance from `rng`."""
