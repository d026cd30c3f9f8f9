"""The chance of each level along the scale, as a rubric plugin gives it for exact scores."""

from typing import Any

import numpy as np
from attrs import field, frozen

from cjlink.kernel.dispatch import dispatch
from cjlink.model import Floats, Rubric, RubricCalibration
from cjlink.store.codec import record

_POINTS, _MARGIN = 120, 0.2


@frozen(eq=False)
class LevelCurves:
    """`chances` has a row for each score of `theta`, and a column for each level."""

    theta: Floats = field(factory=lambda: np.zeros(0))
    chances: Floats = field(factory=lambda: np.zeros((0, 0)))


def level_curves(
    plugin: Rubric[Any], calibration: RubricCalibration, scores: Floats
) -> LevelCurves:
    """From a little below these scores to a little above them."""
    theta = np.linspace(scores.min() - _MARGIN, scores.max() + _MARGIN, _POINTS)
    chances = dispatch(plugin, "probabilities", calibration, theta, np.zeros(_POINTS))
    return LevelCurves(theta, np.asarray(chances, np.float64))


record(LevelCurves, "theta chances")
