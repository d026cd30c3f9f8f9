"""What both ways of equating do with a transform: test for drift, purify, and report."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from cjlink.model import Comparison, EquatingProblem, Mask, Side
from cjlink.model.equater import PurificationStep
from cjlink_plugins.equating.notes import notes, obstacles
from cjlink_plugins.equating.p_adjust import p_adjust
from cjlink_plugins.equating.pairing import Pairing
from cjlink_plugins.equating.resampling import paired
from cjlink_plugins.equating.settings import DriftSettings
from cjlink_plugins.equating.transform import (
    Transform,
    contrast_errors,
    equated_side,
    parameter_covariance,
    shift_error,
)
from cjlink_plugins.equating.unit import unit_check

Estimate = Callable[[Pairing, Mask], Transform]
"""Finds the transform from those common objects that are kept in the link."""


def equate_by(
    estimate: Estimate, problem: EquatingProblem, settings: DriftSettings, setting: str, fewest: int
) -> tuple[Comparison, Side]:
    """`fewest` usable objects are needed to test for drift."""
    from scipy.special import stdtrit

    pairing, resampling, failure = paired(problem, settings)
    kept = pairing.usable.copy()
    transform = estimate(pairing, kept)
    in_the_way = obstacles(pairing, setting, fewest, failure)
    table = drift_table(pairing, transform, settings, tested=not in_the_way)
    steps: list[PurificationStep] = []
    if settings.purify and not in_the_way and not transform.fixed:
        least = max(fewest, math.floor(settings.purify_keep_over * kept.sum()) + 1)
        while kept.sum() > least and (worst := _worst_drifter(table, kept)) is not None:
            kept[worst] = False
            before, transform = transform.shift, estimate(pairing, kept)
            name, t, p_adj = table.iloc[worst][["object", "t", "p_adj"]].tolist()
            steps.append(PurificationStep(name, t, p_adj, before, transform.shift, int(kept.sum())))
            table = drift_table(pairing, transform, settings, tested=True)

    se, df, scale_se = math.nan, math.nan, math.nan
    if transform.fixed:
        se, df = 0.0, math.inf
    elif not in_the_way:
        se, df = shift_error(pairing, transform)
        if len(total := parameter_covariance(pairing, transform)[2]) > 1:
            scale_se = transform.scale * math.sqrt(max(total[1, 1], 0))
    reach = se * float(stdtrit(df, (1 + settings.confidence) / 2))
    unit = unit_check(pairing, kept, settings.confidence)
    equated = equated_side(pairing, transform, inferential=not in_the_way)
    noted = notes(
        pairing, transform, table, kept, resampling, unit, bool(steps), settings.confidence
    )
    return Comparison(
        table=table,
        shift=transform.shift,
        shift_se=se,
        shift_df=df,
        shift_lower=transform.shift - reach,
        shift_upper=transform.shift + reach,
        shift_method=transform.method,
        shift_setting=setting,
        scale=transform.scale,
        scale_se=scale_se,
        alpha=settings.alpha,
        p_adjust=settings.p_adjust,
        confidence=settings.confidence,
        unit=unit,
        resampling=resampling,
        purification=tuple(steps),
        messages=(*in_the_way, *noted),
    ), equated


def drift_table(
    pairing: Pairing, transform: Transform, settings: DriftSettings, tested: bool
) -> pd.DataFrame:
    from scipy.special import stdtr

    first, second = pairing.location
    shifted = first - transform(second)
    se_diff, df = np.full((2, len(first)), np.nan)
    if tested:
        se_diff[pairing.usable], df[pairing.usable] = contrast_errors(pairing, transform)
    t = shifted / np.where(se_diff > 0, se_diff, np.nan)
    p = 2 * stdtr(df, -np.abs(t))
    p_adj = p_adjust(p, settings.p_adjust)
    names = [pairing.sides[0].objects[at] for at in pairing.common[0]]
    return pd.DataFrame(
        {
            "object": pd.Series(names, dtype=object),
            "location_1": first,
            "se_1": pairing.se[0],
            "location_2": second,
            "se_2": pairing.se[1],
            "difference": first - second,
            "shifted_difference": shifted,
            "se_diff": se_diff,
            "t": t,
            "df": df,
            "p": p,
            "p_adj": p_adj,
            "drifting": pd.arrays.BooleanArray(p_adj < settings.alpha, np.isnan(p_adj)),
        }
    )


def _worst_drifter(table: pd.DataFrame, kept: Mask) -> int | None:
    drifters = table[table["drifting"].fillna(False).to_numpy(bool) & kept]
    # Far out, p rounds to 0, and t decides.
    ranked = drifters.assign(size=-drifters["t"].abs()).sort_values(["p", "size"])
    return int(ranked.index[0]) if len(ranked) else None
