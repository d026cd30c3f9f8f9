"""The errors that two sides owe to the same prompts, which cancel in their differences.

Equal names prove nothing, so the sides' residuals must show it: an object that did well under a
prompt on one side did so on the other.
"""

import math

import numpy as np
import pandas as pd

from cjlink.model import ColumnEffects, Floats, Ints
from cjlink_plugins.equating.common_set import CommonSet


def shared_covariance(common: CommonSet, margin_z: float) -> Floats:
    """That of each common object's two errors, at `margin_z` SEs below its estimate."""
    first, second = common.sides
    in_first, in_second = common.index
    covariance = np.zeros(len(in_first))
    for heading in sorted(first.effects.keys() & second.effects.keys()):
        one, other = first.effects[heading], second.effects[heading]
        correlation = _correlation(_cells(one, in_first), _cells(other, in_second), margin_z)
        covariance += correlation * np.sqrt(one.variance[in_first] * other.variance[in_second])
    return covariance


def _cells(effects: ColumnEffects, index: Ints) -> pd.DataFrame:
    """Those of the common objects."""
    cells = pd.DataFrame(
        {
            "object": pd.Index(index).get_indexer(pd.Index(effects.object)),
            "value": effects.value,
            "pull": effects.pull,
            "excess": effects.pull**2 - effects.information,
        }
    )
    return cells[cells["object"] >= 0]


def _correlation(first: pd.DataFrame, second: pd.DataFrame, margin_z: float) -> float:
    """That of the cells' effects. A cell that only one side has lowers it."""
    excesses = first["excess"].sum(), second["excess"].sum()
    if min(excesses) <= 0:
        return 0.0
    both = first.merge(second, on=["object", "value"], suffixes=("_1", "_2"))
    products = (both["pull_1"] * both["pull_2"]).to_numpy(float)
    least_sum = products.sum() - margin_z * math.sqrt(products @ products)
    return float(np.clip(least_sum / math.sqrt(math.prod(excesses)), 0, 1))
