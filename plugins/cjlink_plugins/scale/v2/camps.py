"""Whether the judges who do not follow the rest are a camp, with a sincere view of their own.

One by one, they cannot be told from judges who guess or choose the worse. But guessers agree with
nobody, and those who choose the worse share only the others' order, reversed.
"""

import numpy as np

from cjlink.model import Floats, ScaleRows
from cjlink.model.arrays import sum_by
from cjlink.model.columns import coded, representatives
from cjlink.model.logistic import logistic

_STEPS = 5
_CLEAR = 4  # SDs.
# The others' scores have errors, which all who reverse the truth would seem to share.
_TIMES_THE_DOUBT = 2


def are_a_camp(rows: ScaleRows, weights: Floats, lead: Floats, doubt: float) -> bool:
    """A score test for a view of each item that these rows' judges share.

    `lead` is what the other judges give each row, and `doubt` the variance of their scores.
    """
    judge = coded(rows.judge)
    chance, slope = np.full(len(lead), 0.5), np.zeros(judge.max() + 1)
    for _ in range(_STEPS):  # Each judge's own slope on those leads, under a Normal prior.
        pull = np.bincount(judge, weights * lead * (rows.score - chance)) - slope
        slope += pull / (np.bincount(judge, weights * lead**2 * chance * (1 - chance)) + 1)
        chance = logistic(slope[judge] * lead)

    item = coded(np.r_[rows.a, rows.b])
    sighting = coded(np.tile(judge, 2), item)
    item_of = item[representatives(sighting, sighting.max() + 1)]

    def over_pairs_of_judges(values: Floats) -> float:
        return float(np.sum(np.bincount(item_of, values) ** 2) - values @ values)

    surprise, information = weights * (rows.score - chance), weights * chance * (1 - chance)
    pulls = sum_by(sighting, np.r_[surprise, -surprise], len(item_of))
    by_unit_variance = over_pairs_of_judges(sum_by(sighting, np.tile(information, 2), len(item_of)))
    excess = over_pairs_of_judges(pulls) - _TIMES_THE_DOUBT * doubt * by_unit_variance
    return bool(excess > _CLEAR * np.sqrt(2 * max(over_pairs_of_judges(pulls**2), 0)) > 0)
