"""Win probabilities for ordered pairs, from a result alone."""

import numpy as np
import pandas as pd

from cjlink.errors import InputError
from cjlink.evidence import Source, read_pairs
from cjlink.model import Pairs
from cjlink.model.arrays import Mask
from cjlink.model.evidence import ITEM_COLUMNS
from cjlink.workflows.link.link import Link
from cjlink.workflows.link.result import win_probabilities
from cjlink.workflows.link.selection import item_positions


def predict_link(result: Link, pairs: Source) -> pd.DataFrame:
    """The pairs, with `p_A_wins`: the posterior probability that A wins when it is shown first."""
    if not isinstance(result, Link):
        raise InputError("predict_link takes one link.", "Of a session: .link(spoke, estimator).")
    table = read_pairs(pairs, pd.DataFrame(result.item_keys, columns=ITEM_COLUMNS, dtype=object))
    return table.assign(p_A_wins=win_probabilities(result, pairs_in(result, table)[1]))


def pairs_in(link: Link, rows: pd.DataFrame) -> tuple[Mask, Pairs]:
    """Which rows have both items in this link, and those rows as positions in it."""
    position = {key: i for i, key in enumerate(link.item_keys)}
    a, b = (item_positions(rows, side, position) for side in "AB")
    inside = (a >= 0) & (b >= 0)
    ordered = rows["ordered"].to_numpy(float) if "ordered" in rows else np.ones(len(rows))
    return inside, Pairs(a[inside], b[inside], ordered[inside])
