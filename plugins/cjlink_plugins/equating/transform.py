"""y = scale · b + shift, and the errors that it carries into tests and equated locations.

With e1 and e2 the sides' errors at the usable objects, the error of y_i is
scale · e2_i + L_i (G1 e1 + G2 e2). For a mean shift, L_i = 1, G1 = u and G2 = −u.
"""

import numpy as np
from attrs import evolve, frozen

from cjlink.model import Floats, Side
from cjlink_plugins.equating.pairing import Pairing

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


def parameter_covariance(pairing: Pairing, transform: Transform) -> tuple[Floats, Floats, Floats]:
    """Var(G1 e1), Var(G2 e2), and Var(G1 e1 + G2 e2)."""
    (g1, g2), (s1, s2) = transform.gradients, pairing.blocks
    first, second = g1 @ s1 @ g1.T, g2 @ s2 @ g2.T
    if pairing.cross_block is None:
        return first, second, first + second
    cross = g1 @ pairing.cross_block @ g2.T
    return first, second, first + second + cross + cross.T


def shift_error(pairing: Pairing, transform: Transform) -> tuple[float, float]:
    """The SE of the shift, and its degrees of freedom."""
    origin = transform.loadings(np.zeros(1))[0]
    v1, v2, total = (origin @ part @ origin for part in parameter_covariance(pairing, transform))
    return float(np.sqrt(max(total, 0))), float(pairing.combined_df(v1, v2))


def contrast_errors(pairing: Pairing, transform: Transform) -> tuple[Floats, Floats]:
    """`se_diff` and `df` of each usable object's shifted difference."""
    loadings = transform.loadings(pairing.location[1, pairing.usable])
    first, second = zip((-1.0, transform.scale), transform.gradients, strict=True)

    def diagonal(left: tuple[float, Floats], block: Floats, right: tuple[float, Floats]) -> Floats:
        """Of (c I + L G) S (c′ I + L G′)ᵀ, without forming it."""
        (c, g), (other_c, other_g) = left, right
        pulled = g @ block
        mixed = c * (block @ other_g.T)
        mixed += other_c * pulled.T + loadings @ (pulled @ other_g.T)
        return np.asarray(c * other_c * block.diagonal() + (mixed * loadings).sum(axis=1))

    v1 = np.maximum(diagonal(first, pairing.blocks[0], first), 0)
    v2 = np.maximum(diagonal(second, pairing.blocks[1], second), 0)
    variance = v1 + v2
    if pairing.cross_block is not None:
        variance += 2 * diagonal(first, pairing.cross_block, second)
    zero = variance <= _ROUNDING * (pairing.se[:, pairing.usable] ** 2).sum(axis=0)
    return np.sqrt(np.where(zero, 0, variance)), np.where(zero, np.inf, pairing.combined_df(v1, v2))


def equated_side(pairing: Pairing, transform: Transform, inferential: bool) -> Side:
    """The second side on the first one's scale, with the uncertainty of the transform."""
    side = pairing.sides[1]
    moved = evolve(side, location=transform(side.location), panel=None)
    if transform.fixed and not side.conditional:
        return moved
    if not inferential or side.covariance is None:
        return evolve(moved, se=np.full(len(side.se), np.nan), covariance=None, df=np.nan)
    (g1, g2), loadings = transform.gradients, transform.loadings(side.location)
    k = side.covariance[:, pairing.positions[1]] @ g2.T
    if pairing.cross is not None:
        k += (g1 @ pairing.cross[pairing.positions[0]]).T
    half = transform.scale * k + loadings @ parameter_covariance(pairing, transform)[2] / 2
    covariance = np.hstack([half, loadings]) @ np.hstack([loadings, half]).T
    covariance += transform.scale**2 * side.covariance
    se = np.sqrt(np.maximum(covariance.diagonal(), 0))
    return evolve(moved, se=se, covariance=covariance, df=min(pairing.df[0], side.df))
