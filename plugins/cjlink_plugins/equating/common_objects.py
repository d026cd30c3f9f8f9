"""`common_objects@1`: a shift of origin from the common objects, and a drift test for each."""

from collections.abc import Mapping
from functools import partial
from itertools import compress
from typing import Any, Literal

import numpy as np
from attrs import field, frozen
from attrs.validators import ge

from cjlink.errors import InputError, some
from cjlink.model import Comparison, Equater, EquatingProblem, Floats, Mask, Side
from cjlink_plugins.equating.brought import about_the_mean
from cjlink_plugins.equating.common_set import SIDES, CommonSet
from cjlink_plugins.equating.drift import Measure, equate_by
from cjlink_plugins.equating.settings import DriftSettings
from cjlink_plugins.equating.transform import Transform


@frozen
class ShiftSettings(DriftSettings):
    shift: Literal["mean", "none"] = "mean"
    """Estimate the shift, or take both sides as anchored alike."""
    anchor_tolerance: float = field(default=1.5e-8, validator=ge(0))
    """How far the shifts that exact anchors give may differ."""


class CommonObjects(Equater[ShiftSettings]):
    """The jackknife deletes each judge in turn, and takes one Newton step from the full fit.

    Its shift is weighted by inverse-information variances, and both kinds of resampling hold those
    weights fixed. Tests use Welch's t, with one degree of freedom fewer than a side has judges, or
    the smaller of the two if judges are shared. An object that hangs on one judge gets no SE. Under
    Firth's penalty, each row's share of the penalty is deleted with it. A side that is not
    clustered keeps its own covariance. While the sides' dependence is unknown, the interval of the
    unit check is widened to hold for any correlation.
    """

    id = "common_objects"
    version = 1
    summary = "Shift the second scale's origin by the common objects, and test them for drift."
    Settings = ShiftSettings

    def describe(self, settings: ShiftSettings, facts: Mapping[str, Any]) -> str:
        found: Comparison = facts["comparison"]
        if found.shift_method == "none":
            return "Both sides were taken to share one origin, so no shift was estimated."
        if found.shift_se == 0:
            return "The shift was set exactly by the objects that both sides fix."
        return f"The shift of origin was their {found.shift_method} mean difference."

    def about_the_mean(self, side: Side, settings: ShiftSettings) -> Side:
        return about_the_mean(side)

    def equate(self, problem: EquatingProblem, settings: ShiftSettings) -> tuple[Comparison, Side]:
        return equate_by_shift(problem, settings)


def equate_by_shift(
    problem: EquatingProblem, settings: ShiftSettings, measure: Measure | None = None
) -> tuple[Comparison, Side]:
    if settings.shift == "none":
        _refuse_arbitrary_origins(problem)
        fewest = 1
    else:
        _refuse_one_object(problem)
        fewest = 3
    return equate_by(partial(_shift, settings), problem, settings, settings.shift, fewest, measure)


def _refuse_arbitrary_origins(problem: EquatingProblem) -> None:
    for title, side in zip(SIDES, problem.sides, strict=True):
        if side.arbitrary_origin:
            cause = (
                f"With no shift both sides need one fixed origin, and the {title} fit has no "
                "anchors, so its origin is arbitrary."
            )
            raise InputError(cause, "Give --anchors, or estimate the shift.")


def _refuse_one_object(problem: EquatingProblem) -> None:
    if len(problem.common[0]) < 2:
        cause = "The sides have one common object, and a shift needs at least two."
        mend = "Judge more objects on both sides, or anchor both and use --shift none."
        raise InputError(cause, mend)


def _shift(settings: ShiftSettings, common: CommonSet, kept: Mask) -> Transform:
    """ŝ = uᵀd, for the differences d, with u ∝ 1/v."""
    difference = common.location[0] - common.location[1]
    exact = common.exact
    if exact.any():
        _refuse_conflict(difference[exact], some(compress(common.objects, exact)), settings)

    u = np.zeros(len(difference))
    if settings.shift == "none":
        method = "none"
    elif exact.any():
        method = "precision-weighted"  # Their precision is infinite.
        u[exact] = 1
    elif kept.sum() < 2:
        method = "unweighted"
        u[:] = 1
    else:
        method = "precision-weighted"
        u[kept] = 1 / common.weighting_variance.sum(axis=0)[kept]
    if u.any():
        u = u / u.sum()
    gradient = u[None, common.usable]
    return Transform(
        method=method,
        shift=float(u @ difference),
        gradients=(gradient, -gradient),
        fixed=method == "none" or bool(exact.any()),
    )


def _refuse_conflict(difference: Floats, names: str, settings: ShiftSettings) -> None:
    """`difference` is at the objects that both sides fix."""
    largest = np.abs(difference).max()
    if settings.shift == "none":
        conflict = largest
        fault = "differ"
    else:
        conflict = np.ptp(difference)
        fault = "point to different shifts"
    if conflict > settings.anchor_tolerance * max(1, largest):
        cause = f"Both sides fix {names} exactly, at locations that {fault}."
        raise InputError(cause, "Correct the anchors, or free them on one side.")
