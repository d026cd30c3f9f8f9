"""A cohort's share of each level, and its check against labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cjlink.model import Floats, Ints, SimulatedGrades
from cjlink.workflows.rubric.grading import agreement
from cjlink.workflows.rubric.result import LabelCheck


def _at_or_above(amounts: Floats | Ints) -> Floats:
    above = amounts[..., ::-1].cumsum(axis=-1)[..., ::-1]
    return np.asarray(above / above[..., :1], np.float64)


def _interval(centre: Floats, draws: Floats, confidence: float) -> tuple[Floats, Floats]:
    """Simulated shares are whole numbers of items, so a rare level's may all miss its mean."""
    ends = np.quantile(draws, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)
    lower, upper = ends.round(12)  # Or 11 of 40 might be shown as 27% here and as 28% there.
    return np.minimum(lower, centre), np.maximum(upper, centre)


def share_table(
    levels: Sequence[str], probabilities: Floats, simulated: SimulatedGrades | None
) -> pd.DataFrame:
    """Shares are means of probabilities. Counts of hard scores would starve the end levels."""
    share = probabilities.mean(axis=0)
    table = pd.DataFrame({"level": pd.Series(levels, dtype=object)})
    for name, form in (("share", np.asarray), ("at_or_above", _at_or_above)):
        table[name] = centre = form(share)
        table[f"{name}_lower"] = table[f"{name}_upper"] = np.nan
        if simulated:
            draws = form(simulated.counts / simulated.counts[0].sum())
            ends = _interval(centre, draws, simulated.confidence)
            table[f"{name}_lower"], table[f"{name}_upper"] = ends
    return table


def label_check(
    levels: Sequence[str],
    probabilities: Floats,
    hard_scores: Ints,
    actual: Ints,
    simulated: SimulatedGrades | None,
) -> LabelCheck:
    position, counts = np.arange(len(levels)), np.bincount(actual, minlength=len(levels))
    gap = actual.mean() - probabilities.mean(axis=0) @ position
    lower = upper = np.array(np.nan)
    if simulated:
        gaps = (actual.sum() - simulated.counts @ position) / len(actual)
        lower, upper = _interval(gap, gaps, simulated.confidence)
    return LabelCheck(
        agreement=agreement(hard_scores, actual),
        shares=share_table(levels, probabilities, simulated).assign(
            observed=counts / len(actual), observed_at_or_above=_at_or_above(counts)
        ),
        level_gap=float(gap),
        level_gap_lower=float(lower),
        level_gap_upper=float(upper),
    )
