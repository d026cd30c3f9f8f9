"""What is known of the items beforehand: a group, a number such as a mark, and a nest."""

from typing import Self

import numpy as np
from attrs import astuple, frozen

from cjlink.model.arrays import Floats, Ints, Mask, sum_by

DEGREE = 3
"""Of the covariate's polynomials: a line, and two ways to bend."""


@frozen(eq=False)
class Traits:
    """Each is None if the model lacks it. No group or nest lies in two sets.

    Attributes
    ----------
    group : ndarray of int, of shape (items,)
        A number for each group, such as one year's grade B. It is −1 for a blank.
    covariate : ndarray of float, of shape (items,)
        In its own unit. It is NaN for a blank.
    nest : ndarray of int, of shape (items,)
        A number for each script, pupil or school. An item with a blank has one to itself.
    """

    group: Ints | None = None
    covariate: Floats | None = None
    nest: Ints | None = None

    def take(self, items: Ints) -> Self:
        """Those of these items, in this order."""
        return type(self)(*(None if trait is None else trait[items] for trait in astuple(self)))


class Polynomials:
    """For each set, polynomials in the covariate that are orthonormal over its `counted` items.

    The first is the standardised covariate. One that the set has too few values for is zero.

    Parameters
    ----------
    covariate : ndarray of shape (items,)
    set_of : ndarray of int, of shape (items,)
    counted : ndarray of bool, of shape (items,)

    Attributes
    ----------
    used : ndarray of bool, of shape (items,)
        The counted items that have a value.
    sizes, lowest, highest : ndarray of shape (sets,)
        Of those items.
    present : ndarray of bool, of shape (DEGREE, sets)
    """

    def __init__(self, covariate: Floats, set_of: Ints, counted: Mask) -> None:
        self.used: Mask = counted & np.isfinite(covariate)
        x = covariate[self.used]
        own = set_of[self.used]
        n_sets = int(set_of.max()) + 1
        self.sizes = np.bincount(own, minlength=n_sets)
        self.lowest = np.full(n_sets, np.nan)
        self.highest = np.full(n_sets, np.nan)
        np.fmin.at(self.lowest, own, x)
        np.fmax.at(self.highest, own, x)
        width = self.highest - self.lowest
        weight = 1 / self.sizes[own]

        # Stieltjes's recurrence: norm[k]·p[k+1] = (x − centre[k])·p[k] − norm[k−1]·p[k−1].
        self._centres = np.zeros((DEGREE, n_sets))
        self._norms = np.zeros((DEGREE, n_sets))
        for k in range(DEGREE):
            before, last = self._values(x, own)[k : k + 2]
            self._centres[k] = sum_by(own, weight * x * last**2, n_sets)
            unscaled = self._next(k, x, own, before, last)
            norm = np.sqrt(sum_by(own, weight * unscaled**2, n_sets))
            more_than_rounding = (width > 0) & (norm > 1e-6 * width)
            self._norms[k] = np.where(more_than_rounding, norm, 0)
        self.present: Mask = self._norms > 0

    def at(self, covariate: Floats, set_of: Ints) -> Floats:
        """Evaluate them. Beyond a set's range only the line goes on, and a blank gives zeros.

        Parameters
        ----------
        covariate, set_of : ndarray of shape (n,)

        Returns
        -------
        ndarray of shape (DEGREE, n)
        """
        within = np.clip(covariate, self.lowest[set_of], self.highest[set_of])
        line = self._values(covariate, set_of)[2:3]
        bends = self._values(within, set_of)[3:]
        return np.nan_to_num(np.vstack([line, bends]))

    def _values(self, x: Floats, own: Ints) -> Floats:
        """A row for each degree from −1, which is zero. So the line is row 2."""
        found = [np.zeros(len(x)), np.ones(len(x))]
        for k, norm in enumerate(self._norms[:, own]):
            before, last = found[-2:]
            unscaled = self._next(k, x, own, before, last)
            found.append(unscaled / np.where(norm > 0, norm, np.inf))
        return np.array(found)

    def _next(self, k: int, x: Floats, own: Ints, before: Floats, last: Floats) -> Floats:
        """norm[k]·p[k+1], given p[k−1] and p[k]."""
        return np.asarray((x - self._centres[k, own]) * last - self._norms[k - 1, own] * before)
