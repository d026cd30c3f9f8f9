"""How quality rises with the mark in each set: a line, and any bend, with their uncertainty."""

import math

import numpy as np
from attrs import field, frozen
from attrs.validators import ge, le

from cjlink.model.arrays import Floats, Ints
from cjlink.model.traits import DEGREE, Polynomials

_COEFFICIENTS = 1 + DEGREE


@frozen
class EquivalentRules:
    min_correlation: float = field(validator=[ge(0), le(1)])
    """Marks give no equivalent unless, in both sets, they correlate this well with quality."""
    min_slope_z: float = field(validator=ge(2))
    """Their slope must also be this many SDs from zero."""
    bend_p: float = field(validator=[ge(0), le(1)])
    """A set's relation is called curved if Wald's test of its bends gives a smaller p. Their prior
    makes that much stricter than it sounds."""


@frozen(eq=False)
class Curves:
    """For each of some sets, its level and then the coefficient of each of its polynomials.

    They are for work like that which was judged, and the first set's level is zero.

    Attributes
    ----------
    sets : ndarray of int
        In order.
    mean, covariance : ndarray of float
        Of all the coefficients, set by set.
    """

    sets: Ints
    mean: Floats
    covariance: Floats

    def coefficients(self, set_at: int) -> Ints:
        """The positions of one set's."""
        return _COEFFICIENTS * int(np.searchsorted(self.sets, set_at)) + np.arange(_COEFFICIENTS)

    def rows(self, polynomials: Polynomials, set_at: int, marks: Floats) -> Floats:
        """Marks × coefficients: the quality at each mark is its row times them."""
        rows = np.zeros((len(marks), len(self.mean)))
        values = polynomials.at(marks, np.full(len(marks), set_at))
        rows[:, self.coefficients(set_at)] = np.c_[np.ones(len(marks)), values.T]
        return rows


@frozen(kw_only=True)
class MarkRelation:
    """How quality goes with the mark in one set.

    Attributes
    ----------
    items : int
        How many of its judged items have a mark.
    lowest, highest : float
        Of those marks.
    slope : float
        The rise in quality for one mark.
    correlation : float
        Between the mark and true quality.
    straight : bool
        False if the judgements show a bend.
    predicts : bool
        Whether the marks say enough about quality to give equivalents.
    """

    items: int
    lowest: float
    highest: float
    slope: float = math.nan
    correlation: float = math.nan
    straight: bool = True
    predicts: bool = False


@frozen(eq=False)
class MarkScale:
    """Some sets' marks against quality, in logits.

    Attributes
    ----------
    curves : Curves
        A set's is a line, unless the judgements show a bend.
    relations : tuple of MarkRelation
        One for each of its sets.
    """

    curves: Curves
    relations: tuple[MarkRelation, ...]

    def relation(self, set_at: int) -> MarkRelation:
        return self.relations[int(np.searchsorted(self.curves.sets, set_at))]
