"""Anderson's (1965) acceleration of a fixed-point iteration, held to a trust region.

The constants here choose the path to a fixed point, and not the point.
"""

import numpy as np

from cjlink.model import Floats

_TRUST_RADIUS = 3  # In lengths of the plain update.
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
        self._weights, self._damping, self._memory, self._step_length = (
            weights,
            damping,
            memory,
            1.0,
        )
        self._points: list[Floats] = []
        self._updates: list[Floats] = []

    def restart(self) -> None:
        """Forget the past, and take shorter steps for a while."""
        self._points, self._updates = [], []
        self._step_length = max(_SLOWER * self._step_length, _SLOWEST)

    def step(self, point: Floats, target: Floats) -> Floats:
        """The next point, given that the plain iteration would go from `point` to `target`."""
        point, update = point * self._weights, (target - point) * self._weights
        if self._updates and update @ update > 2 * (self._updates[-1] @ self._updates[-1]):
            self.restart()
        else:
            self._step_length = min(_FASTER * self._step_length, 1)
        damping = self._step_length * self._damping
        moved = point + damping * update
        if self._points:
            further = self._extrapolation(point, update, damping)
            downhill = (damping * update + further)[self._climbing] @ update[self._climbing] < 0
            moved += 0 if downhill else further
        self._points = [*self._points, point][-self._memory :]
        self._updates = [*self._updates, update][-self._memory :]
        return moved / self._weights

    def _extrapolation(self, point: Floats, update: Floats, damping: float) -> Floats:
        differences = np.array(self._updates) - update
        gram = differences @ differences.T
        gram.flat[:: len(gram) + 1] += 1e-6 * gram.diagonal() + 1e-300
        blend = np.linalg.solve(gram, -differences @ update)
        change: Floats = damping * (blend @ differences)
        change += sum(
            share * (past - point) for share, past in zip(blend, self._points, strict=True)
        )
        longest, length = _TRUST_RADIUS * np.linalg.norm(update), np.linalg.norm(change)
        return change if length <= longest else change * float(longest / length)
