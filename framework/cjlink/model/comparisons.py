"""Judgements as index arrays, and the judge who made them."""

from typing import Self

import numpy as np
from attrs import field, frozen
from numpy.typing import ArrayLike

from cjlink.model.arrays import Floats, Ints, read_only, sum_by


@frozen
class Judge:
    """Presentation bias β, which favours the item shown first, and lapse probability ε."""

    beta: float = 0.0
    epsilon: float = 0.0

    def win_probability(self, logistic: Floats) -> Floats:
        """Mix the lapse into logit⁻¹(η), or into its expectation."""
        return self.epsilon / 2 + (1 - self.epsilon) * logistic


@frozen(eq=False)
class Comparisons:
    """Decided judgements, winner first: η = θ[winner] − θ[loser] + side·β.

    `side` is +1 where the winner was shown first, −1 where second, and 0 where no order is known.
    Equal judgements share an entry and its `count`. Entries are sorted, so that the order of a
    file cannot reach even a sampler's last bit. A tie that is kept counts a half to each side.
    """

    winner: Ints = field(converter=read_only)
    loser: Ints = field(converter=read_only)
    side: Floats = field(converter=read_only)
    count: Floats = field(converter=read_only)

    @classmethod
    def of(
        cls,
        a: ArrayLike,
        b: ArrayLike,
        a_won: ArrayLike = True,
        ordered: ArrayLike = True,
        count: ArrayLike = 1.0,
    ) -> Self:
        """Gather rows in which item `a` was shown before item `b`, if they are `ordered`."""
        a, b = np.asarray(a, np.intp), np.asarray(b, np.intp)
        won = np.broadcast_to(np.asarray(a_won, bool), a.shape)
        side = np.where(won, 1, -1) * np.asarray(ordered, bool)
        return cls._merged(np.where(won, a, b), np.where(won, b, a), side, count)

    @classmethod
    def _merged(cls, winner: Ints, loser: Ints, side: ArrayLike, count: ArrayLike) -> Self:
        size = max(winner.max(initial=0), loser.max(initial=0)) + 1
        codes = (winner * size + loser) * 3 + np.asarray(side, np.intp) + 1
        kept, entry = np.unique(codes, return_inverse=True)
        counts = sum_by(entry, np.broadcast_to(np.asarray(count, float), codes.shape), len(kept))
        return cls(kept // 3 // size, kept // 3 % size, kept % 3 - 1.0, counts)

    def __add__(self, other: "Comparisons") -> Self:
        return self._merged(
            np.r_[self.winner, other.winner],
            np.r_[self.loser, other.loser],
            np.r_[self.side, other.side],
            np.r_[self.count, other.count],
        )

    def __len__(self) -> int:
        return len(self.winner)

    @property
    def total(self) -> int:
        """The number of judgements."""
        return round(float(self.count.sum()))

    def contrast(self, theta: Floats) -> Floats:
        """θ[winner] − θ[loser]."""
        return theta.take(self.winner) - theta.take(self.loser)

    def spread(self, per_row: Floats, n_items: int) -> Floats:
        """The transpose of `contrast`: add each value to its winner, take it from its loser."""
        return sum_by(self.winner, per_row, n_items) - sum_by(self.loser, per_row, n_items)


@frozen(eq=False)
class Pairs:
    """Positions of items to compare, and whether `a` is known to be shown first."""

    a: Ints
    b: Ints
    ordered: Floats | float = 1.0

    def __len__(self) -> int:
        return len(self.a)
