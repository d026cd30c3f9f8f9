"""logit⁻¹, for plugins and reports alike."""

import numpy as np

from cjlink.model.arrays import Floats

LOWEST_ETA = -700.0  # exp(700) is still finite.


def logistic(eta: Floats) -> Floats:
    # Several times as fast as scipy's expit, and this is the sampler's inner loop.
    odds_against: Floats = np.exp(-np.maximum(eta, LOWEST_ETA))
    return 1 / (1 + odds_against)
