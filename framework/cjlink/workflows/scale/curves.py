"""How quality rises with the mark in each set: a line, and any bend, with their uncertainty."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from attrs import frozen

from cjlink.model import Contrasts, Floats, Ints, Mask
from cjlink.model.traits import DEGREE, Polynomials
from cjlink.workflows.scale.problems import Part

_TERMS = 1 + DEGREE
_NOT_FITTED = 1e-12  # A variance below this is that of a term which the model lacks.


@frozen(eq=False)
class Curves:
    """For each of `sets`, its level and then the coefficient of each of its `Polynomials`.

    They are for work like that which was judged, and the first set's level is zero.
    """

    sets: Ints
    mean: Floats
    covariance: Floats

    def _terms(self, set_at: int) -> Ints:
        return _TERMS * int(np.searchsorted(self.sets, set_at)) + np.arange(_TERMS)

    def _bends(self, sets: Sequence[int]) -> Ints:
        bends = np.array([self._terms(at)[2:] for at in sets], np.intp).ravel()
        return bends[self.covariance.diagonal()[bends] > _NOT_FITTED]

    def slope(self, set_at: int) -> tuple[float, float]:
        """The mean and SD of the rise in quality for one SD of the marks."""
        at = self._terms(set_at)[1]
        return float(self.mean[at]), math.sqrt(max(self.covariance[at, at], 0))

    def is_bent(self, set_at: int, p: float) -> bool:
        """By Wald's test, which the bends' prior makes cautious."""
        from scipy.special import chdtrc

        mean = self.mean[bends := self._bends([set_at])]
        statistic = mean @ np.linalg.solve(self.covariance[np.ix_(bends, bends)], mean)
        return len(bends) > 0 and bool(chdtrc(len(bends), statistic) < p)

    def straightened(self, sets: Sequence[int]) -> "Curves":
        """Given that these sets have no bends."""
        with_bends = self.covariance[bends := self._bends(sets)]
        regression = np.linalg.solve(with_bends[:, bends], with_bends).T
        mean = self.mean - regression @ self.mean[bends]
        return Curves(self.sets, mean, self.covariance - regression @ with_bends)

    def rows(self, polynomials: Polynomials, set_at: int, marks: Floats) -> Floats:
        """Marks × coefficients: the quality at each mark is its row times them."""
        rows = np.zeros((len(marks), len(self.mean)))
        values = polynomials.at(marks, np.full(len(marks), set_at))
        rows[:, self._terms(set_at)] = np.c_[np.ones(len(marks)), values.T]
        return rows


def polynomials_of(part: Part) -> Polynomials:
    assert part.traits.covariate is not None
    return Polynomials(part.traits.covariate, part.set_of, part.judgements > 0)


def fitted_curves(part: Part, sets: Ints, contrast: Callable[[Floats], Contrasts]) -> Curves:
    """Project the items' locations, less what is their own, on each set's polynomials.

    So a curve takes in whatever else goes with the mark, such as the grade. `sets` are in order.
    """
    assert part.traits.covariate is not None
    polynomials = polynomials_of(part)
    values = np.vstack(
        [np.ones(len(part.items)), polynomials.at(part.traits.covariate, part.set_of)]
    )
    members: Mask = polynomials.used & (part.set_of == sets[:, None])
    weights = members[:, None] * values / polynomials.sizes[sets, None, None]
    weights[:, 0] -= weights[0, 0].copy()
    weights = weights.reshape(-1, len(part.items))
    mean, covariance = np.zeros(len(weights)), np.zeros((len(weights),) * 2)
    if len(asked := np.flatnonzero(weights.any(axis=1))):
        found = contrast(weights[asked])
        assert found.population
        mean[asked] = found.population.mean
        covariance[np.ix_(asked, asked)] = found.population_covariance
    return Curves(sets, mean, covariance)
