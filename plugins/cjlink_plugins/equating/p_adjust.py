"""R's `p.adjust`. A missing p stays missing, and stays in the family as if it were 1."""

from typing import Literal, TypeAlias

import numpy as np

from cjlink.model import Floats

Method: TypeAlias = Literal["holm", "hochberg", "hommel", "bonferroni", "BH", "BY", "fdr", "none"]


def p_adjust(p: Floats, method: Method) -> Floats:
    """The p values, adjusted for the size of their family."""
    filled = np.nan_to_num(p, nan=1.0)
    order = np.argsort(filled)
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(_of_sorted(filled[order], method), 1)
    return np.where(np.isnan(p), np.nan, adjusted)


def _of_sorted(p: Floats, method: Method) -> Floats:
    remaining = np.arange(len(p), 0, -1)
    match method:
        case "none":
            return p
        case "bonferroni":
            return len(p) * p
        case "holm":
            return np.maximum.accumulate(remaining * p)
        case "hochberg":
            return np.minimum.accumulate((remaining * p)[::-1])[::-1]
        case "hommel":
            return _hommel(p)
    from scipy.stats import false_discovery_control

    return np.asarray(false_discovery_control(p, method="by" if method == "BY" else "bh"))


def _hommel(p: Floats) -> Floats:
    """The largest Simes p of any subset that holds the hypothesis, taken one size at a time."""
    adjusted = p
    for size in range(2, len(p) + 1):
        simes = (size * p[-size:] / np.arange(1, size + 1)).min()
        adjusted = np.maximum(adjusted, np.minimum(size * p, simes))
    return adjusted
