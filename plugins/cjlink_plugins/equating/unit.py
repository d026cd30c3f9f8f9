"""The ratio of the two scales' spreads over their common objects, less measurement error."""

import math

import numpy as np
from attrs import frozen

from cjlink.model import Floats, Mask
from cjlink.model.equater import UnitCheck
from cjlink_plugins.equating.pairing import Pairing

FEWEST = 3


@frozen(eq=False)
class Spread:
    sd: float
    gradient: Floats
    """Of log sd, by the usable objects' locations."""


def true_spreads(pairing: Pairing, kept: Mask) -> tuple[Spread, Spread] | None:
    """sd² = (bᵀPb − tr PS) / (k − 1), where P centres the k usable objects that are `kept`.

    None if a covariance is unknown, or if errors account for all of a side's spread.
    """
    within = kept[pairing.usable]
    if (k := int(within.sum())) < FEWEST or not all(pairing.joint):
        return None
    spreads = []
    for location, block in zip(pairing.location[:, pairing.usable], pairing.blocks, strict=True):
        centred = (location - location[within].mean()) * within
        error = block.diagonal() @ within - within @ block @ within / k
        if not (squares := centred @ centred - error) > 0:
            return None
        spreads.append(Spread(math.sqrt(squares / (k - 1)), centred / squares))
    return spreads[0], spreads[1]


def unit_check(pairing: Pairing, kept: Mask, confidence: float) -> UnitCheck | None:
    """A delta-method interval for the ratio, symmetric in its logarithm."""
    from scipy.special import stdtrit

    spreads = true_spreads(pairing, kept)
    if spreads is None or any(side.conditional for side in pairing.sides):
        return None
    first, second = spreads
    v1, v2 = (
        np.maximum(spread.gradient @ block @ spread.gradient, 0)
        for spread, block in zip(spreads, pairing.blocks, strict=True)
    )
    if pairing.cross_block is not None:
        covariance = float(first.gradient @ pairing.cross_block @ second.gradient)
    else:  # Unless they are independent, take the worst case: a correlation of −1.
        covariance = 0 if pairing.independent else -math.sqrt(v1 * v2)
    se = math.sqrt(max(v1 + v2 - 2 * covariance, 0))
    reach = se * stdtrit(pairing.combined_df(v1, v2), (1 + confidence) / 2)
    ratio = second.sd / first.sd
    with np.errstate(over="ignore"):
        lower, upper = (float(ratio * np.exp(sign * reach)) for sign in (-1, 1))
    differs = not lower <= 1 <= upper and not math.isclose(ratio, 1)
    return UnitCheck(
        first.sd, second.sd, ratio, lower, upper, differs, not pairing.dependence_known
    )
