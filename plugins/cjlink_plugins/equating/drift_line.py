"""Drift as an object's distance from the line that joins the two sides, whatever their units."""

import math

import numpy as np

from cjlink.model import Floats, Mask
from cjlink_plugins.equating.common_set import CommonSet
from cjlink_plugins.equating.drift import Differences, left_over
from cjlink_plugins.equating.shared_prompts import shared_covariance
from cjlink_plugins.equating.transform import Transform
from cjlink_plugins.equating.unit import true_spreads

_WIDEST_LOG_SCALE = 8.0
_BISECTIONS = 50


def drifts(
    min_objects: int,
    log_unit_scale: float,
    shared_margin_z: float,
    common: CommonSet,
    kept: Mask,
    shift: Transform,
    tested: bool,
) -> Differences:
    """From the line where there is one, and otherwise from the shift."""
    has_line = not shift.fixed and kept.sum() >= min_objects and _rise_together(common, kept)
    baseline = _line(common, kept, log_unit_scale) if has_line else shift
    found = left_over(common, baseline, tested)
    shared = shared_covariance(common, shared_margin_z)
    ratio = _variance_ratio(common, found.value, baseline.scale, shared)
    return found._replace(
        se=found.se * np.sqrt(ratio), shared_covariance=shared if shared.any() else None
    )


def _rise_together(common: CommonSet, kept: Mask) -> bool:
    if true_spreads(common, kept) is None:
        return False
    return bool(np.cov(common.location[:, kept])[0, 1] > 0)


def _line(common: CommonSet, kept: Mask, log_unit_scale: float) -> Transform:
    """York's (1966) line, for errors on both axes, with a Cauchy prior on the log of its slope.

    The ratio of spreads would let one noisy object at an end set the unit, and hide its own drift.
    The prior favours equal units where the objects say little, and gives way where they do not.
    """
    first, second = common.location[:, common.usable]
    v1, v2 = common.weighting_variance[:, common.usable]

    def at(log_scale: float) -> tuple[float, Transform]:
        """The slope of the log posterior, and the line."""
        scale = math.exp(log_scale)
        weight = kept[common.usable] / (v1 + scale**2 * v2)
        u = weight / weight.sum()
        shift = float(u @ (first - scale * second))
        residual = first - scale * second - shift
        # Where each object lies along the line, in the first side's unit.
        along = scale * (second + scale * v2 * weight * residual)
        along -= u @ along
        prior_precision = 2 / (log_unit_scale**2 + log_scale**2)
        slope = weight @ (along * residual) - prior_precision * log_scale
        gradient = np.array([u, weight * along / (weight @ along**2 + prior_precision)])
        return slope, Transform(
            method="linear",
            shift=shift,
            scale=scale,
            gradients=(gradient, -scale * gradient),
            pivot=float(u @ second),
        )

    log_scale = 0.0
    for halvings in range(1, _BISECTIONS):
        slope, _ = at(log_scale)
        log_scale += np.sign(slope) * _WIDEST_LOG_SCALE / 2**halvings
    return at(log_scale)[1]


def _variance_ratio(common: CommonSet, drift: Floats, scale: float, shared: Floats) -> Floats:
    """That of each drift's variance, for its test, to its variance at the estimates.

    An object that drifts to an end of the scale wins or loses nearly everything, and its SE then
    hides the drift (Hauck and Donner, 1977). To third order, the likelihood-ratio test is Wald's
    with the information taken a third of the way from the estimates to the null hypothesis. The
    covariance that the two sides' errors have `shared` cancels.
    """
    variance = np.where(common.usable, common.se**2, 0)
    total = variance[0] + scale**2 * variance[1]
    total[total == 0] = 1
    to_null = -drift * variance[0] / total, drift * scale * variance[1] / total
    change = np.zeros_like(variance)
    for at, side in enumerate(common.sides):
        if side.own_variance is not None:
            moves = np.zeros(len(side.objects))
            at_estimates = side.own_variance(moves)
            moves[common.index[at]] = to_null[at] / 3
            change[at] = (side.own_variance(moves) - at_estimates)[common.index[at]]
    return np.asarray(1 + (change[0] + scale**2 * change[1] - 2 * scale * shared) / total)
