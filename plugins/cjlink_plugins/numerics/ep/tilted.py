"""The moments of a Normal cavity over η, tilted by one judgement's likelihood.

The likelihood is p = ε·share + (1 − ε)·(logistic(η) − logistic(η − width)): the chance of an
outcome whose lower threshold is zero. A win has no upper threshold, and so an infinite width.

The trapezoid rule's error falls geometrically once its step resolves both the Normal and the
logistic, so the step shrinks as the cavity widens. A fixed Gauss–Hermite rule cannot do that, and
serves only narrow cavities, where less accuracy will do.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cjlink.model import Floats, Mask

_STEP = 0.8  # In cavity SDs or in logits, whichever is finer: the error is about 1e-7.
_REACH = 6.4  # In cavity SDs.
_COARSE_STEP, _COARSE_REACH = 1.6, 4.8
_WIDEST_OCTAVE = 12  # Past any prior that a contract can state.
_NARROW = 1 / 16
_HERMITE_NODES = {-1: 3, 0: 7, 1: 16}  # For SDs that are narrow, under 1 and under 2.
_CELLS_AT_ONCE = 2**15
# Among many rows, single precision serves those whose cavities are neither narrow nor far out.
_SINGLE_FROM_ROWS, _SINGLE_FROM_SD, _SINGLE_REACH = 20_000, 0.2, 20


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
    bounded = np.zeros(len(mean), bool) if width is None else np.isfinite(width)
    # The nodes reach further upwards, so a cavity that lies above its outcome is mirrored.
    mirrored = bounded if width is None else 2 * mean > width
    mean = mean if width is None else np.where(mirrored, width - mean, mean)
    kinds = _kinds(mean, sd, power, bounded, coarse)
    order = np.argsort(kinds, kind="stable")
    cavities, shares = -np.array([mean[order], sd[order]]), np.broadcast_to(share, len(mean))[order]
    sums = np.zeros((5, len(mean)))
    for span, nodes, weights in _batches(kinds, coarse):
        rows, real, own = order[span], np.finfo(nodes.dtype), sums[:, span]
        odds = nodes @ cavities[:, span].astype(nodes.dtype, copy=False)
        most = 0.6 * math.log(real.max)
        if odds[0].max() > most:  # The first node has the lowest η.
            np.minimum(odds, most, out=odds)
        np.exp(odds, out=odds)
        plain, density = 1 / (1 + odds), None
        if width is not None and bounded[rows[0]]:
            above = 1 / (1 + odds * np.exp(np.minimum(width[rows], most / 2), dtype=nodes.dtype))
            at_threshold = np.where(mirrored[rows], plain, above)
            plain = np.maximum(plain - above, 1e8 * real.tiny)
            density = at_threshold * (1 - at_threshold)
        if power[rows[0]] == 1:
            # The lapse is linear, so it can be mixed in after the sums.
            own[:3], relative = weights @ plain, 1.0
            own[3] = shares[span] - own[0]
            own[:3] *= 1 - epsilon
            own[0:3:2] += epsilon * shares[span]
        else:
            lapse = shares[span].astype(nodes.dtype)
            p = float(epsilon) * lapse + float(1 - epsilon) * plain
            powered = np.exp(np.log(p) * power[rows].astype(nodes.dtype))
            own[:3], relative = weights @ powered, powered / p
            own[3] = weights[0] @ (relative * (lapse - plain))
        if density is not None:
            own[4] = (1 - epsilon) * (weights[0] @ (relative * density))
    sums[1:] /= sums[0]
    sums[2] -= sums[1] ** 2
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    found = Tilted(*sums.take(place, axis=1))
    np.negative(found.mean, out=found.mean, where=mirrored)
    return found


def _kinds(
    mean: Floats, sd: Floats, power: Floats, bounded: Mask, coarse: bool
) -> NDArray[np.uint8]:
    """A code for how each row is worked: 8 × its rule, + 4 in single precision, + 2 if its outcome
    has an upper threshold, + 1 if its power is a fraction.
    """
    rule = 1 + np.minimum(np.frexp(np.maximum(sd, 0.5))[1], _WIDEST_OCTAVE).astype(np.uint8)
    if coarse:
        rule[sd <= _NARROW] = 0
    kinds = 8 * rule + 2 * bounded.view(np.uint8) + (power != 1).view(np.uint8)
    if coarse and len(mean) >= _SINGLE_FROM_ROWS:
        kinds += 4 * ((sd > _SINGLE_FROM_SD) & (mean > -_SINGLE_REACH)).view(np.uint8)
    return np.asarray(kinds, np.uint8)


def _batches(kinds: NDArray[np.uint8], coarse: bool) -> Iterator[tuple[slice, Floats, Floats]]:
    """Stretches of the sorted rows that are alike in their kind, with their rule."""
    stops = np.bincount(kinds).cumsum().tolist()
    for kind, (first, stop) in enumerate(pairwise([0, *stops])):
        if stop > first:
            nodes, weights = _rule(kind // 8 - 1, coarse, bool(kind & 4))
            size = 1 + _CELLS_AT_ONCE // len(nodes)
            for start in range(first, stop, size):
                yield slice(start, min(start + size, stop)), nodes, weights


@cache
def _rule(octave: int, coarse: bool, single: bool = False) -> tuple[Floats, Floats]:
    """Nodes (1, z) for cavities of SD under 2^octave, and the Normal's weights × 1, z and z²."""
    if coarse and octave in _HERMITE_NODES:
        nodes, weights = np.polynomial.hermite_e.hermegauss(_HERMITE_NODES[octave])
    else:
        widest = 2.0**octave
        step, reach = (_COARSE_STEP, _COARSE_REACH) if coarse else (_STEP, _REACH)
        # An upset drags the mass up by as many SDs as the cavity is logits wide.
        nodes = np.arange(-reach, reach + min(widest, reach), step / widest)
        weights = np.exp(-(nodes**2) / 2)
    weights /= weights.sum()
    # Exact first and second moments, since a narrow cavity's site is their small departure.
    nodes -= weights @ nodes
    nodes /= np.sqrt(weights @ nodes**2)
    kind: type = np.float32 if single else np.float64
    moments = weights * nodes ** np.arange(3)[:, None]
    return np.vander(nodes, 2, increasing=True).astype(kind), moments.astype(kind)
