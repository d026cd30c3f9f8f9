"""Locations that were found elsewhere: a bank's origin, and the unit of a bank or of anchors."""

import math
from typing import NamedTuple

import numpy as np
from attrs import evolve

from cjlink.errors import InputError
from cjlink.model import Floats, Side


def about_the_mean(side: Side) -> Side:
    """The errors of the locations about their mean. Marginal SEs cannot give them."""
    if side.covariance is None:
        se = np.full(len(side.se), np.nan)
        return evolve(side, se=se, fixed=se == 0)
    centred = side.covariance - side.covariance.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    se = np.sqrt(np.maximum(centred.diagonal(), 0))
    return evolve(side, se=se, covariance=centred, fixed=se == 0)


class Located(NamedTuple):
    """Some objects' locations, and the variances of their errors."""

    location: Floats
    variance: Floats

    @property
    def centred(self) -> Floats:
        return np.asarray(self.location - self.location.mean())

    def spread_bounds(self, z: float) -> tuple[float, float]:
        """Of the root of the true locations' sum of squares, by z of that sum's SEs."""
        squares = self.centred**2
        true_squares = squares.sum() - self.variance.sum()
        reach = z * math.sqrt(4 * squares @ self.variance + 2 * self.variance @ self.variance)
        return math.sqrt(max(true_squares - reach, 0)), math.sqrt(max(true_squares, 0) + reach)


def refuse_other_unit(
    brought: Located,
    in_logits: Located,
    opening: str,
    max_ratio: float,
    z: float,
    file: str | None = None,
) -> None:
    """Refuse what is clearly past `max_ratio` times too wide or too narrow, or upside down.

    A link regresses the outcomes on the scores. That would refuse sides that merely disagree, and
    needs the objects to have met each other, so the spreads are compared instead.
    """
    x, y = brought.centred, in_logits.centred
    if np.allclose(x, 0):
        return
    least_brought, most_brought = brought.spread_bounds(z)
    least_logits, most_logits = in_logits.spread_bounds(z)
    is_too_wide = least_brought > max_ratio * most_logits > 0
    is_too_narrow = max_ratio * most_brought < least_logits
    if is_too_wide or is_too_narrow:
        logits_per_unit = math.sqrt(y @ y / (x @ x))
        cause = f"{opening}: one unit there is worth about {logits_per_unit:.2g} logits, not 1."
        mend = (
            "Give the locations, and any SEs, in logits: divide them by the number of their points "
            "that make one logit."
        )
        raise InputError(cause, mend, file)

    # The scatter about the line counts as error too, so that mere disagreement is not refused.
    slope = x @ y / (x @ x)
    n_free = len(x) - 2
    if slope < 0 and n_free > 0:
        from scipy.special import ndtr, stdtrit

        scatter = ((y - slope * x) ** 2).sum() / n_free
        slope_se = math.sqrt(max(scatter, in_logits.variance.mean()) / (x @ x))
        if -slope > stdtrit(n_free, ndtr(z)) * slope_se:
            cause = f"{opening}: the objects that stand higher there stand lower here."
            mend = "Reverse their sign, or check that winners and losers are not swapped."
            raise InputError(cause, mend, file)
