"""Wilson's (1927) interval for a share."""

import numpy as np

from cjlink.model import Floats


def wilson_interval(share: Floats | float, n: Floats | float, z: float) -> Floats:
    """The lower and the upper end, for a share of `n` independent trials."""
    pull = z**2 / n
    middle = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return np.array([middle - reach, middle + reach])
