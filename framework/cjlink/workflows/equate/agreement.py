"""How well the two sides agree on their common objects."""

import math
from statistics import NormalDist

import numpy as np
import pandas as pd
from attrs import frozen


@frozen
class Agreement:
    """Pearson's correlation of the two sides' locations, with its interval by Fisher's z."""

    correlation: float
    lower: float
    upper: float


def agreement(table: pd.DataFrame, confidence: float) -> Agreement | None:
    """None with under four objects, or if a side puts them all in one place."""
    locations = table[["location_1", "location_2"]].to_numpy(float).T
    if len(table) < 4 or np.isclose(np.ptp(locations, axis=1), 0).any():
        return None
    r = float(np.corrcoef(locations)[0, 1])
    reach = math.tanh(NormalDist().inv_cdf((1 + confidence) / 2) / math.sqrt(len(table) - 3))
    # tanh(atanh r ± z), in a form that holds at r = ±1.
    return Agreement(r, (r - reach) / (1 - r * reach), (r + reach) / (1 + r * reach))
