"""y = scale · b + shift, and the errors that it carries into tests and equated locations.

With e1 and e2 the sides' errors at the usable objects, the error of y_i is
scale · e2_i + L_i (G1 e1 + G2 e2). For a mean shift, L_i = 1, G1 = u and G2 = −u.
"""

import math

import numpy as np
from attrs import evolve, frozen

from cjlink.model import Floats, Side
from cjlink_plugins.equating.common_set import CommonSet

_ROUNDING = 1e-12
"""A variance this small, beside the terms that it is the difference of, is zero."""


@frozen(eq=False, kw_only=True)
class Transform:
    method: str
    shift: float
    scale: float = 1.0
    gradients: tuple[Floats, Floats]
    """G1 and G2: a row for the origin and, if it is estimated, one for log scale."""
    pivot: float = 0.0
    """The second side's location at which the first row of the gradients holds."""
    fixed: bool = False
    """Whether the shift is known without error."""

    def __call__(self, location: Floats) -> Floats:
        return self.scale * location + self.shift

    def loadings(self, location: Floats) -> Floats:
        """L, for these locations on the second side."""
        both = np.column_stack([np.ones(len(location)), self.scale * (location - self.pivot)])
        return both[:, : len(self.gradients[0])]


def _parameter_covariance(common: CommonSet, transform: Transform) -> tuple[Floats, Floats, Floats]:
    """Var(G1 e1), Var(G2 e2), and Var(G1 e1 + G2 e2)."""
    (g1, g2), (s1, s2) = transform.gradients, common.blocks
    first, second = g1 @ s1 @ g1.T, g2 @ s2 @ g2.T
    if common.cross_block is None:
        return first, second, first + second
    cross = g1 @ common.cross_block @ g2.T
    return first, second, first + second + cross + cross.T


def shift_errors(common: CommonSet, transform: Transform) -> tuple[float, float, float]:
    """The SE of the shift, its degrees of freedom, and the SE of the scale if that is estimated."""
    origin, parts = transform.loadings(np.zeros(1))[0], _parameter_covariance(common, transform)
    v1, v2, total = (origin @ part @ origin for part in parts)
    log_scale_se = math.sqrt(max(parts[2][1, 1], 0)) if len(origin) > 1 else math.nan
    df = float(common.combined_df(v1, v2))
    return math.sqrt(max(total, 0)), df, transform.scale * log_scale_se


def drift_errors(common: CommonSet, transform: Transform) -> tuple[Floats, Floats]:
    """`se_diff` and `df` of each usable object's shifted difference."""
    loadings = transform.loadings(common.location[1, common.usable])
    first, second = zip((-1.0, transform.scale), transform.gradients, strict=True)

    def diagonal(left: tuple[float, Floats], block: Floats, right: tuple[float, Floats]) -> Floats:
        """Of (c I + L G) S (c′ I + L G′)ᵀ, without forming it."""
        (c, g), (other_c, other_g) = left, right
        pulled = g @ block
        mixed = c * (block @ other_g.T)
        mixed += other_c * pulled.T + loadings @ (pulled @ other_g.T)
        return np.asarray(c * other_c * block.diagonal() + (mixed * loadings).sum(axis=1))

    v1 = np.maximum(diagonal(first, common.blocks[0], first), 0)
    v2 = np.maximum(diagonal(second, common.blocks[1], second), 0)
    variance = v1 + v2
    if common.cross_block is not None:
        variance += 2 * diagonal(first, common.cross_block, second)
    zero = variance <= _ROUNDING * (common.se[:, common.usable] ** 2).sum(axis=0)
    return np.sqrt(np.where(zero, 0, variance)), np.where(zero, np.inf, common.combined_df(v1, v2))


def equated_side(common: CommonSet, transform: Transform, inferential: bool) -> Side:
    """The second side on the first one's scale, with the uncertainty of the transform."""
    side = common.sides[1]
    moved = evolve(side, location=transform(side.location), panel=None)
    if transform.fixed and not side.conditional:
        return moved
    if not inferential or side.covariance is None:
        return evolve(moved, se=np.full(len(side.se), np.nan), covariance=None, df=np.nan)
    (g1, g2), loadings = transform.gradients, transform.loadings(side.location)
    k = side.covariance[:, common.positions[1]] @ g2.T
    if common.cross is not None:
        k += (g1 @ common.cross[common.positions[0]]).T
    half = transform.scale * k + loadings @ _parameter_covariance(common, transform)[2] / 2
    covariance = np.hstack([half, loadings]) @ np.hstack([loadings, half]).T
    covariance += transform.scale**2 * side.covariance
    se = np.sqrt(np.maximum(covariance.diagonal(), 0))
    return evolve(moved, se=se, covariance=covariance, df=min(common.df[0], side.df))
