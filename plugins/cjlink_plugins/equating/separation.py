"""Set aside the objects that cannot be estimated, and refuse a design with no finite maximum."""

from itertools import compress

import numpy as np

from cjlink.errors import InputError, some
from cjlink.model import CalibrationProblem, Mask
from cjlink.model.arrays import sum_by
from cjlink.model.calibrator import ScoredRows
from cjlink_plugins.equating import estimable

_DROP = "--set equating.fit.separated=drop"
_FIRTH = "--set equating.fit.firth=true"


class Separated(InputError):
    """The likelihood alone has no finite maximum."""


def classify(
    problem: CalibrationProblem, rows: ScoredRows, drop_separated: bool
) -> tuple[Mask, Mask, Mask]:
    """Which objects are estimated, which are extreme, and which are dropped as separated."""
    m, n, anchored = problem.m, len(problem.objects), np.isfinite(problem.anchors)

    def names(which: Mask) -> str:
        return some(compress(problem.objects, which), 20)

    kept = estimable.not_extreme(rows, m, n)
    extreme = _compared(rows, n) & ~kept
    if (anchored & ~kept).any():
        cause = f"An anchor took all of its points or none: {names(anchored & ~kept)}."
        raise Separated(cause, "Anchor objects that both won and lost.")
    if not kept.any():
        cause = (
            "No finite estimate exists: the judgements never contradict one order, so each of "
            f"{names(extreme)} wins or loses all that is left."
        )
        raise Separated(cause, "Add judgements, or use `cjlink link`, whose prior copes.")
    rows = estimable.among(rows, kept)
    groups = estimable.connected_groups(rows, n)
    apart = kept & ~estimable.main_group(groups, np.zeros(n, bool))
    if apart.any() and not drop_separated:
        cause = (
            f"The objects fall into {len(set(groups[kept]))} groups that are not connected"
            f"{', extreme objects aside' if extreme.any() else ''}. "
            f"Outside the largest are {names(apart)}."
        )
        mend = (
            "Compare the groups, take one with --first-where or --second-where, or keep the "
            f"largest with {_DROP}."
        )
        raise Separated(cause, mend)
    estimated = estimable.main_group(estimable.finite_groups(rows, m, anchored), anchored)
    if (separated := kept & ~estimated).any() and not drop_separated:
        cause = (
            f"No finite estimate exists for {names(separated)}: in groups, they always beat the "
            "other objects or always lose to them."
        )
        raise Separated(cause, f"Add judgements, or leave them out with {_DROP}.")
    _refuse_unused_scores(estimable.among(rows, estimated), m)
    return estimated, extreme, separated


def classify_for_firth(
    problem: CalibrationProblem, rows: ScoredRows, drop_separated: bool
) -> tuple[Mask, Mask, Mask]:
    """The same under Firth's penalty, which needs only that the comparisons are connected."""
    n, anchored = len(problem.objects), np.isfinite(problem.anchors)
    compared, groups = _compared(rows, n), estimable.connected_groups(rows, n)
    estimated = compared & estimable.main_group(groups, anchored)
    if (idle := anchored & ~compared).any():
        cause = f"An anchor only ever tied: {some(compress(problem.objects, idle))}."
        raise InputError(cause, "Count ties with --ties half, or anchor other objects.")
    if (apart := compared & ~estimated).any() and not drop_separated:
        cause = (
            f"The objects fall into {len(set(groups[compared]))} groups that are not connected. "
            f"Outside the main one are {some(compress(problem.objects, apart), 20)}."
        )
        mend = (
            "Compare the groups, take one with --first-where or --second-where, or keep the "
            f"main one with {_DROP} {_FIRTH}."
        )
        raise InputError(cause, mend)
    _refuse_unused_scores(estimable.among(rows, estimated), problem.m)
    return estimated, np.zeros(n, bool), apart


def _compared(rows: ScoredRows, n: int) -> Mask:
    return sum_by(rows.a, rows.count, n) + sum_by(rows.b, rows.count, n) > 0


def _refuse_unused_scores(rows: ScoredRows, m: int) -> None:
    used = np.isin(np.arange(m + 1), rows.score)
    if m > 1 and (unused := np.flatnonzero(~(used | used[::-1]))).size:
        cause = f"On a scale of 0 to {m}, no usable row has the response {some(unused)}."
        raise Separated(cause, "Renumber the responses from 0, without gaps.")
