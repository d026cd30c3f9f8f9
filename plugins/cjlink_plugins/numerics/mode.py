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
    converged = [attempt for attempt in attempts if attempt.convergence_code == 0]
    search: dict[str, Any] = {
        "controls": asdict(settings),
        "attempts": [attempt.summary() for attempt in attempts],
    }
    diagnostics = {
        "optimization": search,
        "convergence_code": min(attempt.convergence_code for attempt in attempts),
        "finite_objective": any(np.isfinite(attempt.objective) for attempt in attempts),
        "finite_gradient": any(bool(np.isfinite(a.gradient).all()) for a in attempts),
    }
    if not converged:
        if any(a.convergence_code == 2 and np.isfinite(a.objective) for a in attempts):
            message = "The search stalled before the gradient met gradient_tolerance."
            raise FitFailure("gradient_tolerance", message, diagnostics)
        raise FitFailure("optimizer_failure", "No start converged.", diagnostics)
    lowest = min(attempt.objective for attempt in converged)
    best = next(a for a in converged if a.objective <= lowest + 100 * _ROUNDING * (1 + lowest))
    search["selected_attempt"] = attempts.index(best)
    return Mode(attempts, attempts.index(best), diagnostics)


def _descend(posterior: WhitenedPosterior, start: float, settings: ModeSettings) -> Attempt:
    x = np.zeros(posterior.size)
    x[0] = start
    log_density, ascent = posterior.log_density(x)
    for iteration in range(settings.max_iterations + 1):
        if np.abs(ascent).max() < settings.gradient_tolerance:
            return Attempt(start, x, -log_density, -ascent, iteration, 0)
        if iteration == settings.max_iterations:
            break
        step = _newton_step(posterior.hessian_at(x), ascent)
        moved = _line_search(posterior, x, log_density, ascent, step)
        if moved is None:
            return Attempt(start, x, -log_density, -ascent, iteration, 2)
        x, log_density, ascent = moved
    return Attempt(start, x, -log_density, -ascent, settings.max_iterations, 1)


def _newton_step(hessian: Callable[[Floats], Floats], ascent: Floats) -> Floats:
    """Solve H·step = ascent, roughly when far from the mode, and only while H curves upwards."""
    step, residual, direction = np.zeros_like(ascent), ascent.copy(), ascent.copy()
    squared = float(residual @ residual)
    enough = squared * min(0.01, max(squared, 1e-12))
    for _ in range(10 * len(ascent)):
        bent = hessian(direction)
        curvature = float(direction @ bent)
        if not curvature > 0:
            return step if step.any() else ascent / max(1.0, squared**0.5)
        step += squared / curvature * direction
        residual -= squared / curvature * bent
        previous, squared = squared, float(residual @ residual)
        if squared <= enough:
            break
        direction = residual + squared / previous * direction
    return step


def _line_search(
    posterior: WhitenedPosterior, x: Floats, log_density: float, ascent: Floats, step: Floats
) -> tuple[Floats, float, Floats] | None:
    """Halve the step until it gains: in density or, where that is lost in rounding, in gradient."""
    promised, noise = float(ascent @ step), _ROUNDING * (1 + abs(log_density))
    for length in 0.5 ** np.arange(50):
        moved = x + length * step
        new_density, new_ascent = posterior.log_density(moved)
        gain = new_density - log_density
        flatter = new_ascent @ new_ascent < 0.99 * (ascent @ ascent)
        if gain > max(1e-4 * length * promised, noise) or (gain >= -noise and flatter):
            return moved, new_density, new_ascent
    return None
