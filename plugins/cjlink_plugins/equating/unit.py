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


def true_spreads(common: CommonSet, kept: Mask) -> list[Spread] | None:
    """sd² = (bᵀPb − tr PS) / (k − 1), where P centres the k usable objects that are `kept`.

    None if a covariance is unknown, or if errors account for all of a side's spread.
    """
    within = kept[common.usable]
    if (k := int(within.sum())) < FEWEST or not all(common.joint):
        return None
    spreads = []
    for location, block in zip(common.location[:, common.usable], common.blocks, strict=True):
        centred = (location - location[within].mean()) * within
        error = block.diagonal() @ within - within @ block @ within / k
        if not (squares := centred @ centred - error) > 0:
            return None
        spreads.append(Spread(math.sqrt(squares / (k - 1)), centred / squares))
    return spreads


def unit_check(common: CommonSet, kept: Mask, confidence: float) -> UnitCheck | None:
    """A delta-method interval for the ratio, symmetric in its logarithm."""
    from scipy.special import stdtrit

    spreads = true_spreads(common, kept)
    if spreads is None or any(side.conditional for side in common.sides):
        return None
    first, second = spreads
    v1, v2 = (
        np.maximum(spread.gradient @ block @ spread.gradient, 0)
        for spread, block in zip(spreads, common.blocks, strict=True)
    )
    if common.cross_block is not None:
        covariance = float(first.gradient @ common.cross_block @ second.gradient)
    else:  # Unless they are independent, take the worst case: a correlation of −1.
        covariance = 0 if common.independent else -math.sqrt(v1 * v2)
    se = math.sqrt(max(v1 + v2 - 2 * covariance, 0))
    half_width = se * stdtrit(common.combined_df(v1, v2), (1 + confidence) / 2)
    ratio = second.sd / first.sd
    with np.errstate(over="ignore"):
        lower, upper = (float(ratio * np.exp(sign * half_width)) for sign in (-1, 1))
    differs = not lower <= 1 <= upper and not math.isclose(ratio, 1)
    return UnitCheck(first.sd, second.sd, ratio, lower, upper, differs, not common.dependence_known)
