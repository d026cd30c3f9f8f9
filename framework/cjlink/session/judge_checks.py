"""Each judge's infit and side bias, flagged only beyond what chance gives a panel of this size."""

import math

import numpy as np
import pandas as pd

from cjlink.model import Floats, Ints
from cjlink.model.arrays import sum_by

FALSE_ALARM = 0.05
"""The most often that each check should flag anyone, in a panel whose judges are all alike."""


def judge_table(rows: pd.DataFrame, p: Floats, group: Ints) -> pd.DataFrame:
    """One row a named judge, from wins and `p`, the fitted chance that A wins each.

    Scores flatter the rows that they were fitted to, so a sound judge's infit lies under 1. Each
    judge is therefore tested against the whole panel's infit on the same `group` of rows.
    """
    judge, names = pd.factorize(rows["judge"].to_numpy(object), sort=True)
    y, count = rows["y_A"].to_numpy(float), rows["count"].to_numpy(float)
    ordered = rows["ordered"].to_numpy(float)

    def total(values: Floats | float) -> Floats:
        return sum_by(judge, count * values, len(names))

    squared, variance, lean = (y - p) ** 2, p * (1 - p), 1 - 2 * p
    with np.errstate(divide="ignore", invalid="ignore"):
        usual = (np.bincount(group, count * squared) / np.bincount(group, count * variance))[group]
        # (y − p)² = p(1 − p) + (1 − 2p)(y − p), which gives its second and third cumulants.
        misfit_z = _normal_deviate(
            total(squared - usual * variance),
            total(usual * variance * lean**2),
            total(usual * variance * lean**4),
        )
        side_z = _normal_deviate(
            total(ordered * (y - p)), total(ordered * variance), total(ordered * variance * lean)
        )
        table = pd.DataFrame(
            {
                "judge": pd.Series(names, dtype=object),
                "judgements": total(1).astype(int),
                "infit": total(squared) / total(variance),
                "infit_expected": total(usual * variance) / total(variance),
                "infit_p": _upper_tail(misfit_z),
                "ordered_judgements": total(ordered).astype(int),
                "first_share": total(ordered * y) / total(ordered),
                "first_expected": total(ordered * p) / total(ordered),
                "side_p": 2 * _upper_tail(np.abs(side_z)),
            }
        )
    table = table[table["judge"] != ""].reset_index(drop=True)
    return table.assign(misfit=_flagged(table["infit_p"]), side_biased=_flagged(table["side_p"]))


def _normal_deviate(excess: Floats, variance: Floats, third: Floats) -> Floats:
    """Wilson and Hilferty's cube root, with the sum's own skewness."""
    z, skew = excess / np.sqrt(variance), third / variance**1.5
    root = np.cbrt(1 + skew * z / 2)
    # 6 (root − 1) / skew, written so that it holds with no skew too.
    deviate: Floats = 3 * z / (root**2 + root + 1) + skew / 6
    # The transform folds back past the end of the short tail, where no correction is wanted.
    return np.where(np.abs(deviate) < np.abs(z), deviate, z)


def _upper_tail(z: Floats) -> Floats:
    return np.array([math.erfc(value / math.sqrt(2)) / 2 for value in z.tolist()])


def _flagged(p: "pd.Series[float]") -> "pd.Series[bool]":
    """Bonferroni's rule, over the judges who could be tested."""
    return p * p.count() < FALSE_ALARM
