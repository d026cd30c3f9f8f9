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
    """Single judgements of item `a` against item `b`.

    `len` counts them, and indexing by a mask, a slice or positions gives those rows.

    Attributes
    ----------
    a, b : ndarray of int
        The positions of the two items.
    y : ndarray of float
        It is 1 where `a` won, 0 where `b` won, and 0.5 for a tie.
    ordered : ndarray of bool
        Whether `a` is known to have been shown first.
    """

    a: Ints
    b: Ints
    y: Floats
    ordered: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.a)

    def __getitem__(self, which: Ints | slice | NDArray[np.bool_]) -> Self:
        return type(self)(self.a[which], self.b[which], self.y[which], self.ordered[which])


@frozen(eq=False, kw_only=True)
class Sample:
    """The data of one replication of a study. Items are numbered from 0, hub first.

    Attributes
    ----------
    n_hub, n_spoke : int
        The number of items in each set.
    rows : Rows
        The judgements within and between the sets. Estimators get these, and nothing else.
    held_out : Rows
        Further judgements, on which metrics can test predictions.
    theta : ndarray of float or None
        The items' true scores, on any origin. Real data has none.
    """

    n_hub: int
    n_spoke: int
    rows: Rows
    held_out: Rows
    theta: Floats | None = None

    @property
    def true_items(self) -> Floats:
        """The true scores, with the hub centred as in a link. They are NaN if not known."""
        if self.theta is None:
            return np.full(self.n_hub + self.n_spoke, math.nan)
        return self.theta - float(self.theta[: self.n_hub].mean())

    @property
    def true_offset(self) -> float:
        """δ is the difference between the means of these very items, not of their populations."""
        return float(self.true_items[self.n_hub :].mean())


class Simulator(Plugin[SettingsT], ABC):
    """The base class of a plugin that makes the data of a study.

    Any field of its `Settings` can be a factor of a study's grid. `describe` receives no facts.
    """

    kind = "simulator"

    @abstractmethod
    def simulate(self, settings: SettingsT, rng: np.random.Generator) -> Sample:
        """Draw one replication.

        Parameters
        ----------
        settings : Settings
            Those of one cell of the study's grid.
        rng : numpy.random.Generator
            The only source of randomness that the simulator may use.

        Returns
        -------
        Sample
            Every row, held out or not, must compare two different items of the sample and have a
            `y` of 0, 0.5 or 1. If `theta` is given, it must have a finite score for each item.
        """
