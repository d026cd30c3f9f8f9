"""Judgements that never contradict each other fix the order of the items, and not the unit."""

import numpy as np

from cjlink.model import Floats, Ints
from cjlink.model.arrays import leagues

NEVER_ERRS = (
    "No judgement contradicts any other, so they fix the order of the items but not how far apart "
    "they lie. The unit rests on the prior. Go by the ranks and the win chance."
)


def never_errs(a: Ints, b: Ints, score: Floats) -> bool:
    """`score` is A's share of each row. A tie or a soft outcome is a win each way."""
    size = int(max(a.max(initial=0), b.max(initial=0))) + 1
    winner, loser = np.r_[a[score > 0], b[score < 1]], np.r_[b[score > 0], a[score < 1]]
    return len(a) > 0 and len(np.unique(leagues(winner, loser, size))) == size
