"""Anderson's (1965) acceleration of a fixed-point iteration, held to a trust region.

The constants here choose the path to a fixed point, and not the point.
"""

import numpy as np

from cjlink.model import Floats

_TRUST_RADIUS = 3  # In lengths of the plain update.
_SINGLE_FROM = 40_000  # Coordinates. A long past is kept in single precision.
_SLOWER, _FASTER, _SLOWEST = 0.7, 1.05, 0.05


class Anderson:
    """Steps from the blend of recent points whose update would be the smallest.

    Parameters
    ----------
    weights : ndarray
        The scale of each coordinate in the length of an update.
    damping : float
        The share of each update that is taken.
    memory : int
        How many earlier points are blended.
    climbing : slice
        Coordinates whose plain updates climb a density. A fixed point may be a saddle of that, so
        a step that would take them downhill is not extrapolated.
    """

    def __init__(
        self, weights: Floats, damping: float, memory: int, climbing: slice = slice(0)
    ) -> None:
        self._climbing = climbing
        self._weights, self._damping, self._step_length = weights, damping, 1.0
        # These are rings, of which `_held` rows are in use. Untouched rows take no memory.
        kind = np.float32 if len(weights) >= _SINGLE_FROM else np.float64
        self._points, self._updates = np.empty((2, memory, len(weights)), kind)
        self._gram = np.zeros((memory, memory))
        self._held = self._next = 0

    def restart(self) -> None:
        """Forget the past, and take shorter steps for a while."""
        self._held = self._next = 0
        self._step_length = max(_SLOWER * self._step_length, _SLOWEST)

    def step(self, point: Floats, target: Floats) -> Floats:
        """The next point, given that the plain iteration would go from `point` to `target`."""
        point, update = point * self._weights, (target - point) * self._weights
        square, memory = float(update @ update), len(self._gram)
        if self._held and square > 2 * self._gram[self._next - 1, self._next - 1]:
            self.restart()
        else:
            self._step_length = min(_FASTER * self._step_length, 1)
        damping, held, at = self._step_length * self._damping, self._held, self._next
        moved = point + damping * update
        with_past = (self._updates[:held] @ update.astype(self._updates.dtype)).astype(float)
        if held:
            further = self._extrapolation(moved, square, with_past, damping)
            own = update[self._climbing]
            if (damping * own + further[self._climbing]) @ own >= 0:
                moved += further
        self._points[at], self._updates[at] = point, update
        self._gram[at, :held] = self._gram[:held, at] = with_past
        self._gram[at, at] = square
        self._held = min(held + 1, memory)
        self._next = (at + 1) % memory
        return moved / self._weights

    def _extrapolation(
        self, moved: Floats, square: float, with_past: Floats, damping: float
    ) -> Floats:
        """From the products of the differences between the past updates and the present one."""
        held, kind = self._held, self._points.dtype
        gram = self._gram[:held, :held] - with_past - with_past[:, None] + square
        rounding = 10 * float(np.finfo(kind).eps) * self._gram.diagonal()[:held]
        gram.flat[:: held + 1] += 1e-6 * gram.diagonal() + rounding + 1e-300
        blend = np.linalg.solve(gram, square - with_past).astype(kind)
        past = blend @ self._points[:held] + (damping * blend) @ self._updates[:held]
        change: Floats = past - float(blend.sum()) * moved
        longest, length = _TRUST_RADIUS * np.sqrt(square), np.linalg.norm(change)
        return change if length <= longest else change * float(longest / length)
