"""The posterior mode, by Newton's method with conjugate gradients, from several starts."""

from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import asdict, field, frozen
from attrs.validators import ge, gt, min_len

from cjlink.model import FitFailure, Floats
from cjlink_plugins.numerics.posterior import WhitenedPosterior

# Objectives this close, relatively, differ by rounding alone.
_ROUNDING = 1e-12
_CONVERGED, _OUT_OF_STEPS, _STALLED = 0, 1, 2
_MOST_HALVINGS = 50
_ARMIJO_SHARE = 1e-4  # Of the gain that the gradient promises, which a step must achieve.


@frozen
class ModeSettings:
    """How the mode is searched for.

    Parameters
    ----------
    starts : tuple of float
        Where each search puts the offset, in prior SDs from its prior mean.
    max_iterations : int
        The most Newton steps from one start.
    gradient_tolerance : float
        A search ends when every element of the whitened gradient is smaller than this.
    """

    starts: tuple[float, ...] = field(default=(0.0, -1.0, 1.0, -2.0, 2.0), validator=min_len(1))
    max_iterations: int = field(default=2000, validator=ge(1))
    gradient_tolerance: float = field(default=1e-6, validator=gt(0))


@frozen(eq=False)
class Attempt:
    """Where one start led. `convergence_code` is 0 (done), 1 (out of steps) or 2 (stalled).

    Attributes
    ----------
    start : float
    x : ndarray
        The last point, in whitened coordinates.
    objective : float
        The negative log posterior there.
    gradient : ndarray
        Of the objective.
    iterations, convergence_code : int
    """

    start: float
    x: Floats
    objective: float
    gradient: Floats
    iterations: int
    convergence_code: int

    def summary(self) -> dict[str, Any]:
        """The fields that are stored: all but `x`, and `max_gradient`."""
        fields = asdict(self, filter=lambda attribute, _: attribute.name != "x")
        return fields | {"max_gradient": float(np.abs(self.gradient).max())}


@frozen(eq=False)
class Mode:
    """What `find_mode` found.

    Attributes
    ----------
    attempts : list of Attempt
        One for each start.
    selected : int
        The position of the best.
    diagnostics : dict
        The record of the search, for an estimate's diagnostics.
    """

    attempts: list[Attempt]
    selected: int
    diagnostics: dict[str, Any]

    @property
    def x(self) -> Floats:
        """The mode, in whitened coordinates."""
        return self.attempts[self.selected].x


def find_mode(posterior: WhitenedPosterior, settings: ModeSettings) -> Mode:
    """The lowest stationary point that a start reaches; the earlier start wins a tie.

    Parameters
    ----------
    posterior : WhitenedPosterior
    settings : ModeSettings

    Returns
    -------
    Mode

    Raises
    ------
    FitFailure
        If no start converges: `gradient_tolerance` where one stalled, or else `optimizer_failure`.
    """
    attempts = [_descend(posterior, start, settings) for start in settings.starts]
    search: dict[str, Any] = {
        "controls": asdict(settings),
        "attempts": [attempt.summary() for attempt in attempts],
    }
    diagnostics = {
        "optimization": search,
        "convergence_code": min(attempt.convergence_code for attempt in attempts),
        "finite_objective": any(np.isfinite(attempt.objective) for attempt in attempts),
        "finite_gradient": any(np.isfinite(attempt.gradient).all() for attempt in attempts),
    }

    converged = [attempt for attempt in attempts if attempt.convergence_code == _CONVERGED]
    if not converged:
        stalled = [attempt for attempt in attempts if attempt.convergence_code == _STALLED]
        if any(np.isfinite(attempt.objective) for attempt in stalled):
            message = "The search stalled before the gradient met gradient_tolerance."
            raise FitFailure("gradient_tolerance", message, diagnostics)
        raise FitFailure("optimizer_failure", "No start converged.", diagnostics)
    lowest = min(attempt.objective for attempt in converged)
    as_low = lowest + 100 * _ROUNDING * (1 + lowest)
    best = next(attempt for attempt in converged if attempt.objective <= as_low)
    selected = attempts.index(best)
    search["selected_attempt"] = selected
    return Mode(attempts, selected, diagnostics)


def _descend(posterior: WhitenedPosterior, start: float, settings: ModeSettings) -> Attempt:
    x = np.zeros(posterior.size)
    x[0] = start
    log_density, ascent = posterior.log_density(x)
    for iteration in range(settings.max_iterations + 1):
        if np.abs(ascent).max() < settings.gradient_tolerance:
            return Attempt(start, x, -log_density, -ascent, iteration, _CONVERGED)
        if iteration == settings.max_iterations:
            break
        step = _newton_step(posterior.hessian_at(x), ascent)
        moved = _line_search(posterior, x, log_density, ascent, step)
        if moved is None:
            return Attempt(start, x, -log_density, -ascent, iteration, _STALLED)
        x, log_density, ascent = moved
    return Attempt(start, x, -log_density, -ascent, settings.max_iterations, _OUT_OF_STEPS)


def _newton_step(hessian: Callable[[Floats], Floats], ascent: Floats) -> Floats:
    """Solve H·step = ascent, roughly when far from the mode, and only while H curves upwards."""
    step = np.zeros_like(ascent)
    residual = ascent.copy()
    direction = ascent.copy()
    squared_residual = float(residual @ residual)
    small_enough = squared_residual * min(0.01, max(squared_residual, 1e-12))
    for _ in range(10 * len(ascent)):
        hessian_times_direction = hessian(direction)
        curvature = float(direction @ hessian_times_direction)
        if not curvature > 0:
            if step.any():
                return step
            return ascent / max(1.0, squared_residual**0.5)  # At most of unit length.
        length = squared_residual / curvature
        step += length * direction
        residual -= length * hessian_times_direction
        previous = squared_residual
        squared_residual = float(residual @ residual)
        if squared_residual <= small_enough:
            break
        direction = residual + squared_residual / previous * direction
    return step


def _line_search(
    posterior: WhitenedPosterior, x: Floats, log_density: float, ascent: Floats, step: Floats
) -> tuple[Floats, float, Floats] | None:
    """Halve the step until it gains: in density or, where that is lost in rounding, in gradient."""
    promised = float(ascent @ step)
    noise = _ROUNDING * (1 + abs(log_density))
    for length in 0.5 ** np.arange(_MOST_HALVINGS):
        moved = x + length * step
        new_density, new_ascent = posterior.log_density(moved)
        gain = new_density - log_density
        flatter = new_ascent @ new_ascent < 0.99 * (ascent @ ascent)
        higher = gain > max(_ARMIJO_SHARE * length * promised, noise)
        no_lower = gain >= -noise
        if higher or (no_lower and flatter):
            return moved, new_density, new_ascent
    return None
