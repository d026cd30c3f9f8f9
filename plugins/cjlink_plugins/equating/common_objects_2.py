"""`common_objects@2`: version 1's shift, with drift measured after allowing for the unit."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from attrs import field, frozen
from attrs.validators import ge, gt

from cjlink.model import Comparison, Equater, EquatingProblem, Side
from cjlink_plugins.equating.brought import Located, about_the_mean, refuse_other_unit
from cjlink_plugins.equating.common_objects import CommonObjects, ShiftSettings, equate_by_shift
from cjlink_plugins.equating.common_set import SIDES
from cjlink_plugins.equating.drift_line import drifts

_YORK = (
    "York, D. (1966). Least-squares fitting of a straight line. Canadian Journal of Physics, 44, "
    "1079–1086."
)


@frozen
class ShiftSettings2(ShiftSettings):
    min_objects_for_unit: int = field(default=4, validator=ge(4))
    """Drift allows for the unit where the link has so many objects."""
    log_unit_scale: float = field(default=0.3, validator=gt(0))
    """That of the Cauchy prior on the log of the ratio of units, from which drift is measured."""
    shared_margin_z: float = field(default=1.0, validator=ge(0))
    """Errors that both sides owe to the same prompts cancel in a drift. Their correlation is taken
    so many SEs below its estimate."""
    max_unit_ratio: float = field(default=3.0, validator=gt(1))
    """A bank is refused if its objects spread so many times more, or less, than on the other
    side."""
    contradiction_z: float = field(default=3.5, validator=gt(0))
    """It must be past that ratio by so many SEs."""


class CommonObjects2(Equater[ShiftSettings2]):
    """This is version 1, with two differences.

    An object's `drift` is its distance from a line that is fitted to both sides' locations, so a
    side that is merely the more decisive shows none. It is the shifted difference where anchors fix
    the shift, or where the objects do not spread beyond their errors and rise together. Its SE is
    adjusted so that the test is close to that of the likelihood ratio.

    A bank is refused if the other side shows that it is not in logits, or is upside down.
    """

    id = "common_objects"
    version = 2
    summary = "Shift the second scale's origin, and test for drift after allowing for the unit."
    credit = (_YORK,)
    Settings = ShiftSettings2

    def describe(self, settings: ShiftSettings2, facts: Mapping[str, Any]) -> str:
        said = CommonObjects().describe(settings, facts)
        if facts["comparison"].allows_for_unit:
            said += (
                " For the drift tests alone, the unit was matched too, by a line that allowed for "
                "the errors on both sides (York, 1966)."
            )
        return said

    def about_the_mean(self, side: Side, settings: ShiftSettings2) -> Side:
        return about_the_mean(side)

    def equate(self, problem: EquatingProblem, settings: ShiftSettings2) -> tuple[Comparison, Side]:
        _refuse_contradicted_bank(problem, settings)
        measure = partial(
            drifts, settings.min_objects_for_unit, settings.log_unit_scale, settings.shared_margin_z
        )
        return equate_by_shift(problem, settings, measure)


def _refuse_contradicted_bank(problem: EquatingProblem, settings: ShiftSettings2) -> None:
    """Of two banks, the one that spreads further is blamed, as reporting scales are wide."""
    located = [
        Located(side.location[at], np.nan_to_num(side.se[at] ** 2))
        for side, at in zip(problem.sides, problem.common, strict=True)
    ]
    banks = [at for at, side in enumerate(problem.sides) if side.is_bank]
    if not banks:
        return
    bank = max(banks, key=lambda at: located[at].location.var())
    other = 1 - bank
    refuse_other_unit(
        located[bank],
        located[other],
        f"The {SIDES[other]} side contradicts the {SIDES[bank]} side's bank",
        settings.max_unit_ratio,
        settings.contradiction_z,
        problem.sides[bank].file or None,
    )
