"""What both ways of equating do with a transform: test for drift, purify, and report."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.model import Comparison, EquatingProblem, Floats, Mask, Side
from cjlink.model.equater import PurificationStep
from cjlink_plugins.equating.common_set import CommonSet
from cjlink_plugins.equating.notes import notes, reasons_to_withhold
from cjlink_plugins.equating.p_adjust import p_adjust
from cjlink_plugins.equating.resampling import with_errors
from cjlink_plugins.equating.settings import DriftSettings
from cjlink_plugins.equating.transform import Transform, drift_errors, equated_side, shift_errors
from cjlink_plugins.equating.unit import unit_check

Method = Callable[[CommonSet, Mask], Transform]
"""Finds the transform from those common objects that are kept in the link."""


class Differences(NamedTuple):
    """The first locations less the transformed second ones. SEs and df are NaN if not tested."""

    value: Floats
    se: Floats
    df: Floats
    shared_covariance: Floats | None = None


Measure = Callable[[CommonSet, Mask, Transform, bool], Differences]
"""Finds the drifts, given the objects kept, their transform, and whether there are to be tests."""


def equate_by(
    estimate: Method,
    problem: EquatingProblem,
    settings: DriftSettings,
    setting: str,
    fewest: int,
    measure: Measure | None = None,
) -> tuple[Comparison, Side]:
    """Find the sides' errors and the transform, test for drift, and purify if that is asked for.

    Parameters
    ----------
    estimate : callable
        The way of equating.
    problem : EquatingProblem
    settings : DriftSettings
    setting : str
        The result's `shift_setting`.
    fewest : int
        The number of usable objects that are needed to test for drift.
    measure : callable, optional
        Without it, an object's drift is its shifted difference.

    Returns
    -------
    comparison : Comparison
    equated : Side
    """
    from scipy.special import stdtrit

    common, resampling, failure = with_errors(problem, settings)
    kept = common.usable
    transform = estimate(common, kept)
    withheld = list(reasons_to_withhold(common, setting, fewest, failure))

    def table_of(kept: Mask, transform: Transform) -> pd.DataFrame:
        tested = not withheld
        drifts = measure(common, kept, transform, tested) if measure else None
        return _drift_table(common, left_over(common, transform, tested), drifts, settings)

    steps: list[PurificationStep] = []
    if settings.purify and not withheld and not transform.fixed:
        transform, kept, steps = _purified(estimate, table_of, common, transform, settings, fewest)

    if transform.fixed:
        se, df, scale_se = 0.0, math.inf, math.nan
    elif withheld:
        se = df = scale_se = math.nan
    else:
        se, df, scale_se = shift_errors(common, transform)
    half_width = se * float(stdtrit(df, (1 + settings.confidence) / 2))
    found = Comparison(
        table=table_of(kept, transform),
        shift=transform.shift,
        shift_se=se,
        shift_df=df,
        shift_lower=transform.shift - half_width,
        shift_upper=transform.shift + half_width,
        shift_method=transform.method,
        shift_setting=setting,
        scale=transform.scale,
        scale_se=scale_se,
        alpha=settings.alpha,
        p_adjust=settings.p_adjust,
        confidence=settings.confidence,
        unit=unit_check(common, kept, settings.confidence),
        resampling=resampling,
        purification=tuple(steps),
    )
    found = evolve(found, messages=(*withheld, *notes(found, common, kept, transform.fixed)))
    return found, equated_side(common, transform, inferential=not withheld)


def _purified(
    estimate: Method,
    table_of: Callable[[Mask, Transform], pd.DataFrame],
    common: CommonSet,
    transform: Transform,
    settings: DriftSettings,
    fewest: int,
) -> tuple[Transform, Mask, list[PurificationStep]]:
    """Drop the worst drifter and equate again, until none is left or too few objects would be."""
    kept = common.usable.copy()
    majority = math.floor(settings.purify_keep_over * kept.sum()) + 1
    steps = []
    while kept.sum() > max(fewest, majority):
        table = table_of(kept, transform)
        worst = _worst_drifter(table, kept)
        if worst is None:
            break
        kept[worst] = False
        shift_before = transform.shift
        transform = estimate(common, kept)
        name, t, p_adj = table.iloc[worst][["object", "t", "p_adj"]].tolist()
        remaining = int(kept.sum())
        steps.append(PurificationStep(name, t, p_adj, shift_before, transform.shift, remaining))
    return transform, kept, steps


def _drift_table(
    common: CommonSet, shifted: Differences, drifts: Differences | None, settings: DriftSettings
) -> pd.DataFrame:
    from scipy.special import stdtr

    first, second = common.location
    drift, se, df, shared = shifted if drifts is None else drifts
    differences = {"shifted_difference": shifted.value, "se_diff": shifted.se}
    if drifts is not None:
        differences |= {"drift": drift, "se_drift": se}
    if shared is not None:
        differences["shared_covariance"] = shared
    t = drift / np.where(se > 0, se, np.nan)
    p = 2 * stdtr(df, -np.abs(t))
    p_adj = p_adjust(p, settings.p_adjust)
    return pd.DataFrame(
        {
            "object": pd.Series(common.objects, dtype=object),
            "location_1": first,
            "se_1": common.se[0],
            "location_2": second,
            "se_2": common.se[1],
            "difference": first - second,
            **differences,
            "t": t,
            "df": df,
            "p": p,
            "p_adj": p_adj,
            "drifting": pd.arrays.BooleanArray(p_adj < settings.alpha, np.isnan(p_adj)),
        }
    )


def left_over(common: CommonSet, transform: Transform, tested: bool) -> Differences:
    first, second = common.location
    se = np.full(len(first), np.nan)
    df = np.full(len(first), np.nan)
    if tested:
        se[common.usable], df[common.usable] = drift_errors(common, transform)
    return Differences(first - transform(second), se, df)


def _worst_drifter(table: pd.DataFrame, kept: Mask) -> int | None:
    drifters = table[table["drifting"].fillna(False).to_numpy(bool) & kept]
    # Far out, p rounds to 0, and t decides.
    ranked = drifters.assign(size=-drifters["t"].abs()).sort_values(["p", "size"])
    return int(ranked.index[0]) if len(ranked) else None
