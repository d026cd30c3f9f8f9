"""The moments of a Normal cavity over η, tilted by one judgement's likelihood.

The trapezoid rule's error falls geometrically once its step resolves both the Normal and the
logistic, so the step shrinks as the cavity widens. A fixed Gauss–Hermite rule cannot do that.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from cjlink.model import Floats, Ints

_STEP = 0.8  # In cavity SDs or in logits, whichever is finer: the error is about 1e-7.
_REACH = 6.4  # In cavity SDs.
_WIDEST_OCTAVE = 12  # Past any prior that a contract can state.
_CELLS_AT_ONCE = 2**15


class Tilted(NamedTuple):
    """Cavity × p(η)^power. The mean and variance are those of (η − cavity mean) / cavity SD."""

    mass: Floats
    mean: Floats
    variance: Floats
    epsilon_slope: Floats
    """The mean of d log p / dε."""


def tilt(mean: Floats, sd: Floats, epsilon: float, power: Floats) -> Tilted:
    """For each row, the moments of N(η; mean, sd²) × p(η)^power under the lapse rate ε."""
    sums = np.empty((4, len(mean)))
    for rows, nodes, weights in _batches(sd):
        p = nodes @ np.array([-mean[rows], -sd[rows]])
        if p[0].max() > 600:  # The first node has the lowest η.
            np.minimum(p, 600, out=p)
        np.exp(p, out=p)
        p += 1
        logistic = np.reciprocal(p, out=p)
        if (power[rows] == 1).all():
            # The lapse is linear, so it can be mixed in after the sums.
            plain = weights @ logistic
            sums[:3, rows] = (1 - epsilon) * plain + [[epsilon / 2], [0], [epsilon / 2]]
            sums[3, rows] = 0.5 - plain[0]
        else:
            p = epsilon / 2 + (1 - epsilon) * logistic
            powered = p ** power[rows]
            sums[:3, rows] = weights @ powered
            sums[3, rows] = weights[0] @ (powered / p * (0.5 - logistic))
    first, second, epsilon_slope = sums[1:] / sums[0]
    return Tilted(sums[0], first, second - first**2, epsilon_slope)


def _batches(sd: Floats) -> Iterator[tuple[Ints, Floats, Floats]]:
    octaves = np.minimum(np.frexp(np.maximum(sd, 0.5))[1], _WIDEST_OCTAVE)
    for octave in np.flatnonzero(np.bincount(octaves)):
        nodes, weights = _rule(int(octave))
        rows, size = np.flatnonzero(octaves == octave), 1 + _CELLS_AT_ONCE // len(nodes)
        for start in range(0, len(rows), size):
            yield rows[start : start + size], nodes, weights


@cache
def _rule(octave: int) -> tuple[Floats, Floats]:
    """Nodes (1, z) for cavities of SD under 2^octave, and the Normal's weights × 1, z and z²."""
    widest = 2.0**octave
    # An upset drags the mass up by as many SDs as the cavity is logits wide.
    nodes = np.arange(-_REACH, _REACH + min(widest, _REACH), _STEP / widest)
    weights = np.exp(-(nodes**2) / 2)
    weights /= weights.sum()
    # Exact first and second moments, since a narrow cavity's site is their small departure.
    nodes -= weights @ nodes
    nodes /= np.sqrt(weights @ nodes**2)
    return np.vander(nodes, 2, increasing=True), weights * nodes ** np.arange(3)[:, None]
