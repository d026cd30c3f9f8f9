"""The ratio of the two scales' spreads over their common objects, less measurement error."""

import math

import numpy as np
from attrs import frozen

from cjlink.model import Floats, Mask
from cjlink.model.equater import UnitCheck
from cjlink_plugins.equating.common_set import CommonSet

FEWEST = 3


@frozen(eq=False)
class Spread:
    sd: float
    gradient: Floats
    """Of log sd, by the usable objects' locations."""


def true_spreads(common: CommonSet, kept: Mask) -> tuple[Spread, Spread] | None:
    """sd² = (bᵀPb − tr PS) / (k − 1), where P centres the k usable objects that are `kept`.

    None if a covariance is unknown, or if errors account for all of a side's spread.
    """
    within = kept[common.usable]
    if within.sum() < FEWEST or not all(common.joint):
        return None
    location = common.location[:, common.usable]
    prior_variance = common.prior_variance[:, common.usable]
    first = _true_spread(location[0], common.blocks[0], prior_variance[0], within)
    second = _true_spread(location[1], common.blocks[1], prior_variance[1], within)
    if first is None or second is None:
        return None
    return first, second


def _true_spread(
    location: Floats, covariance: Floats, prior_variance: Floats, within: Mask
) -> Spread | None:
    k = int(within.sum())
    centred = (location - location[within].mean()) * within
    error_squares = covariance.diagonal() @ within - within @ covariance @ within / k
    # What a prior adds to a variance is doubt, and scatters no location.
    error_squares -= prior_variance @ within * (1 - 1 / k)
    true_squares = centred @ centred - error_squares
    if not true_squares > 0:
        return None
    return Spread(sd=math.sqrt(true_squares / (k - 1)), gradient=centred / true_squares)


def unit_check(common: CommonSet, kept: Mask, confidence: float) -> UnitCheck | None:
    """A delta-method interval for the ratio, symmetric in its logarithm."""
    from scipy.special import stdtrit

    spreads = true_spreads(common, kept)
    if spreads is None or any(side.conditional for side in common.sides):
        return None
    first, second = spreads
    ratio = second.sd / first.sd

    # The variances of the two log SDs, and their covariance.
    v1 = np.maximum(first.gradient @ common.blocks[0] @ first.gradient, 0)
    v2 = np.maximum(second.gradient @ common.blocks[1] @ second.gradient, 0)
    if common.cross_block is not None:
        covariance = float(first.gradient @ common.cross_block @ second.gradient)
    elif common.independent:
        covariance = 0
    else:
        covariance = -math.sqrt(v1 * v2)  # The worst case: a correlation of −1.

    log_ratio_se = math.sqrt(max(v1 + v2 - 2 * covariance, 0))
    half_width = log_ratio_se * stdtrit(common.combined_df(v1, v2), (1 + confidence) / 2)
    with np.errstate(over="ignore"):
        lower = float(ratio * np.exp(-half_width))
        upper = float(ratio * np.exp(half_width))
    return UnitCheck(
        spread_1=first.sd,
        spread_2=second.sd,
        ratio=ratio,
        lower=lower,
        upper=upper,
        differs=not lower <= 1 <= upper and not math.isclose(ratio, 1),
        any_dependence=not common.dependence_known,
    )
