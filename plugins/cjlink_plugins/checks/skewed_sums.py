"""Tests of a sum of independent outcomes, whose distribution may be skewed."""

import numpy as np

from cjlink.model import Floats


def normal_deviate(excess: Floats, variance: Floats, third_moment: Floats) -> Floats:
    """The sum's excess over its mean in SDs, after the cube root of Wilson and Hilferty (1931)."""
    z = excess / np.sqrt(variance)
    skew = third_moment / variance**1.5
    root = np.cbrt(1 + skew * z / 2)
    # 6 (root − 1) / skew, written so that it holds with no skew too.
    deviate: Floats = 3 * z / (root**2 + root + 1) + skew / 6
    # The transform folds back past the end of the short tail, where no correction is wanted.
    return np.where(np.abs(deviate) < np.abs(z), deviate, z)
