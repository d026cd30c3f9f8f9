"""The moments of a Normal cavity over η, tilted by one judgement's likelihood.

The likelihood is p = ε·share + (1 − ε)·(logistic(η) − logistic(η − width)): the chance of an
outcome whose lower threshold is zero. A win has no upper threshold, and so an infinite width.

The trapezoid rule's error falls geometrically once its step resolves both the Normal and the
logistic, so the step shrinks as the cavity widens. A fixed Gauss–Hermite rule cannot do that, and
serves only narrow cavities, where less accuracy will do.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from cjlink.model import Floats, Ints, Mask

_STEP = 0.8  # In cavity SDs or in logits, whichever is finer: the error is about 1e-7.
_REACH = 6.4  # In cavity SDs.
_COARSE_STEP, _COARSE_REACH = 1.6, 4.8
_WIDEST_OCTAVE = 12  # Past any prior that a contract can state.
_HERMITE_NODES = (7, 16)  # For SDs under 1 and under 2: the error is about 1e-4.
_CELLS_AT_ONCE = 2**15


class Tilted(NamedTuple):
    """Cavity × p(η)^power. The mean and variance are those of (η − cavity mean) / cavity SD."""

    mass: Floats
    mean: Floats
    variance: Floats
    epsilon_slope: Floats
    """The mean of d log p / dε."""
    width_slope: Floats
    """The mean of d log p / d width."""


def tilt(
    mean: Floats,
    sd: Floats,
    epsilon: float,
    power: Floats,
    share: Floats | float = 0.5,
    width: Floats | None = None,
    coarse: bool = False,
) -> Tilted:
    """For each row, the moments of N(η; mean, sd²) × p(η)^power.

    Parameters
    ----------
    mean, sd, power : ndarray of shape (rows,)
    epsilon : float
        The lapse rate.
    share : ndarray of shape (rows,) or float
        The chance that a lapse gives the row's outcome.
    width : ndarray of shape (rows,), optional
        The distance between the outcome's thresholds. Without it, every row is a win.
    coarse : bool
        Take fewer nodes, for an error of about 1e-4.

    Returns
    -------
    Tilted
    """
    sums, share = np.zeros((5, len(mean))), np.broadcast_to(share, len(mean))
    bounded = np.zeros(len(mean), bool) if width is None else np.isfinite(width)
    # The nodes reach further upwards, so a cavity that lies above its outcome is mirrored.
    mirrored = bounded if width is None else 2 * mean > width
    mean = mean if width is None else np.where(mirrored, width - mean, mean)
    for rows, nodes, weights in _batches(sd, bounded, power != 1, coarse):
        odds = nodes @ np.array([-mean[rows], -sd[rows]])
        if odds[0].max() > 600:  # The first node has the lowest η.
            np.minimum(odds, 600, out=odds)
        np.exp(odds, out=odds)
        plain, density = 1 / (1 + odds), None
        if width is not None and bounded[rows[0]]:
            above = 1 / (1 + odds * np.exp(np.minimum(width[rows], 100)))
            at_threshold = np.where(mirrored[rows], plain, above)
            plain, density = np.maximum(plain - above, 1e-300), at_threshold * (1 - at_threshold)
        if power[rows[0]] == 1:
            # The lapse is linear, so it can be mixed in after the sums.
            moments, relative = weights @ plain, 1.0
            sums[:3, rows] = (1 - epsilon) * moments + np.outer([epsilon, 0, epsilon], share[rows])
            sums[3, rows] = share[rows] - moments[0]
        else:
            p = epsilon * share[rows] + (1 - epsilon) * plain
            powered = p ** power[rows]
            sums[:3, rows], relative = weights @ powered, powered / p
            sums[3, rows] = weights[0] @ (relative * (share[rows] - plain))
        if density is not None:
            sums[4, rows] = (1 - epsilon) * weights[0] @ (relative * density)
    first, second, epsilon_slope, width_slope = sums[1:] / sums[0]
    mean = np.where(mirrored, -first, first)
    return Tilted(sums[0], mean, second - first**2, epsilon_slope, width_slope)


def _batches(
    sd: Floats, bounded: Mask, fractional: Mask, coarse: bool
) -> Iterator[tuple[Ints, Floats, Floats]]:
    """Rows that are alike in their rule, in having a width and in having a power."""
    octaves = np.minimum(np.frexp(np.maximum(sd, 0.5))[1], _WIDEST_OCTAVE)
    kinds = 4 * octaves + 2 * bounded + fractional
    for kind in np.flatnonzero(np.bincount(kinds)):
        nodes, weights = _rule(int(kind) // 4, coarse)
        rows, size = np.flatnonzero(kinds == kind), 1 + _CELLS_AT_ONCE // len(nodes)
        for start in range(0, len(rows), size):
            yield rows[start : start + size], nodes, weights


@cache
def _rule(octave: int, coarse: bool) -> tuple[Floats, Floats]:
    """Nodes (1, z) for cavities of SD under 2^octave, and the Normal's weights × 1, z and z²."""
    if coarse and octave < len(_HERMITE_NODES):
        nodes, weights = np.polynomial.hermite_e.hermegauss(_HERMITE_NODES[octave])
    else:
        widest, (step, reach) = (
            2.0**octave,
            (_COARSE_STEP, _COARSE_REACH) if coarse else (_STEP, _REACH),
        )
        # An upset drags the mass up by as many SDs as the cavity is logits wide.
        nodes = np.arange(-reach, reach + min(widest, reach), step / widest)
        weights = np.exp(-(nodes**2) / 2)
    weights /= weights.sum()
    # Exact first and second moments, since a narrow cavity's site is their small departure.
    nodes -= weights @ nodes
    nodes /= np.sqrt(weights @ nodes**2)
    return np.vander(nodes, 2, increasing=True), weights * nodes ** np.arange(3)[:, None]
