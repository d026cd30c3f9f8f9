"""Newton's method for a few ordered thresholds, followed by a slope."""

from typing import Protocol

import numpy as np
from attrs import field, frozen
from attrs.validators import ge, gt

from cjlink.model import FitFailure, Floats, RubricSettings

_ROUNDING = 1e-13
_MEND = "Label more items, or join sparse levels."


@frozen
class OrdinalSettings(RubricSettings):
    tolerance: float = field(default=1e-8, validator=gt(0))
    """On the largest element of the gradient."""
    max_iterations: int = field(default=200, validator=ge(1))
    """The most Newton steps."""


class Objective(Protocol):
    def value(self, x: Floats) -> float: ...
    def gradient(self, x: Floats) -> Floats: ...
    def information(self, x: Floats) -> Floats: ...


def maximise(objective: Objective, x: Floats, settings: OrdinalSettings) -> tuple[Floats, Floats]:
    """The maximum, and the inverse of the information there."""
    for _ in range(settings.max_iterations):
        gradient = objective.gradient(x)
        values, vectors = np.linalg.eigh(objective.information(x))
        # Where the objective is not concave, this still leads uphill.
        curvatures = np.maximum(np.abs(values), _ROUNDING * np.abs(values).max())
        inverse = (vectors / curvatures) @ vectors.T
        if np.abs(gradient).max() < settings.tolerance:
            return x, inverse
        x = _line_search(objective, x, inverse @ gradient)
    raise FitFailure("not_converged", f"It found no maximum within rubric.max_iterations. {_MEND}")


def _line_search(objective: Objective, x: Floats, step: Floats) -> Floats:
    """Halve the step until the thresholds stay in order and the objective does not fall."""
    here = objective.value(x)
    floor = here - _ROUNDING * (1 + abs(here))
    while np.isfinite(step).all():
        trial = x + step
        if np.array_equal(trial, x):
            break
        in_order = (np.diff(trial[:-1]) > 0).all()
        if in_order and objective.value(trial) >= floor:
            return trial
        step = step / 2
    raise FitFailure("not_converged", f"No step raised the likelihood. {_MEND}")
