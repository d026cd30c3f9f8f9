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
        on_origin = np.ones(len(location))
        on_log_scale = self.scale * (location - self.pivot)
        return np.column_stack([on_origin, on_log_scale])[:, : len(self.gradients[0])]


def _parameter_covariance(common: CommonSet, transform: Transform) -> tuple[Floats, Floats, Floats]:
    """Var(G1 e1), Var(G2 e2), and Var(G1 e1 + G2 e2)."""
    g1, g2 = transform.gradients
    s1, s2 = common.blocks
    first = g1 @ s1 @ g1.T
    second = g2 @ s2 @ g2.T
    if common.cross_block is None:
        return first, second, first + second
    cross = g1 @ common.cross_block @ g2.T
    return first, second, first + second + cross + cross.T


def shift_errors(common: CommonSet, transform: Transform) -> tuple[float, float, float]:
    """The SE of the shift, its degrees of freedom, and the SE of the scale if that is estimated."""
    first, second, total = _parameter_covariance(common, transform)
    at_zero = transform.loadings(np.zeros(1))[0]
    shift_se = math.sqrt(max(at_zero @ total @ at_zero, 0))
    df = float(common.combined_df(at_zero @ first @ at_zero, at_zero @ second @ at_zero))
    has_scale = len(total) > 1
    log_scale_se = math.sqrt(max(total[1, 1], 0)) if has_scale else math.nan
    return shift_se, df, transform.scale * log_scale_se


@frozen(eq=False)
class _Share:
    """c I + L G, which takes one side's errors to its share of the shifted differences' errors."""

    c: float
    gradient: Floats


def _covariances(left: _Share, block: Floats, right: _Share, loadings: Floats) -> Floats:
    """The diagonal of (c I + L G) S (c′ I + L G′)ᵀ, without forming it. S is `block`."""
    direct = left.c * right.c * block.diagonal()
    gs = left.gradient @ block
    before_loadings = left.c * (block @ right.gradient.T)
    before_loadings += right.c * gs.T + loadings @ (gs @ right.gradient.T)
    return np.asarray(direct + (before_loadings * loadings).sum(axis=1))


def drift_errors(common: CommonSet, transform: Transform) -> tuple[Floats, Floats]:
    """`se_diff` and `df` of each usable object's shifted difference."""
    loadings = transform.loadings(common.location[1, common.usable])
    first = _Share(-1.0, transform.gradients[0])
    second = _Share(transform.scale, transform.gradients[1])
    v1 = np.maximum(_covariances(first, common.blocks[0], first, loadings), 0)
    v2 = np.maximum(_covariances(second, common.blocks[1], second, loadings), 0)
    variance = v1 + v2
    if common.cross_block is not None:
        variance += 2 * _covariances(first, common.cross_block, second, loadings)

    marginal_variance = (common.se[:, common.usable] ** 2).sum(axis=0)
    is_zero = variance <= _ROUNDING * marginal_variance
    se_diff = np.sqrt(np.where(is_zero, 0, variance))
    df = np.where(is_zero, np.inf, common.combined_df(v1, v2))
    return se_diff, df


def equated_side(common: CommonSet, transform: Transform, inferential: bool) -> Side:
    """The second side on the first one's scale, with the uncertainty of the transform."""
    side = common.sides[1]
    moved = evolve(
        side, location=transform(side.location), panel=None, own_variance=None, effects={}
    )
    if transform.fixed and not side.conditional:
        return moved
    if not inferential or side.covariance is None:
        return evolve(moved, se=np.full(len(side.se), np.nan), covariance=None, df=np.nan)

    # K = Cov(e2, G1 e1 + G2 e2), over all of the second side's objects.
    g1, g2 = transform.gradients
    k = side.covariance[:, common.positions[1]] @ g2.T
    if common.cross is not None:
        k += (g1 @ common.cross[common.positions[0]]).T
    # With V = Var(G1 e1 + G2 e2), the transform adds H Lᵀ + L Hᵀ, for H = scale K + L V / 2.
    loadings = transform.loadings(side.location)
    _, _, v = _parameter_covariance(common, transform)
    half = transform.scale * k + loadings @ v / 2
    covariance = np.hstack([half, loadings]) @ np.hstack([loadings, half]).T
    covariance += transform.scale**2 * side.covariance
    se = np.sqrt(np.maximum(covariance.diagonal(), 0))
    return evolve(moved, se=se, covariance=covariance, df=min(common.df[0], side.df))
