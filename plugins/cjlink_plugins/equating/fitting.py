"""The steps and notes that both versions of `ml_btl` share."""

from collections.abc import Iterator
from itertools import compress
from typing import Protocol

import numpy as np
from attrs import evolve

from cjlink.errors import InputError, some
from cjlink.model import CalibrationProblem, Mask, Note
from cjlink.model.calibrator import ScoredRows
from cjlink_plugins.equating.separation import Classes, among
from cjlink_plugins.equating.side_bias import objection_to_side_bias


class FitSettings(Protocol):
    @property
    def ties(self) -> str: ...
    @property
    def cluster(self) -> str: ...
    @property
    def one_judge(self) -> str: ...
    @property
    def side_bias(self) -> bool: ...
    @property
    def ordered_by_id_from(self) -> float: ...


def scored_rows(problem: CalibrationProblem, settings: FitSettings) -> ScoredRows:
    """The rows, less any ties that are to be dropped."""
    scored = problem.rows
    if settings.ties == "drop":
        scored = scored[scored.score % 1 == 0]
    if not len(scored.a):
        cause = "No judgement is left once ties and skipped rows are dropped."
        raise InputError(cause, "Add judgements, or count ties with --ties half.")
    return scored


def renumbered(
    problem: CalibrationProblem, rows: ScoredRows, estimated: Mask
) -> tuple[ScoredRows, tuple[str, ...]]:
    """The rows among the estimated objects, as positions among those and the judges who remain."""
    rows = among(rows, estimated)
    position = np.cumsum(estimated) - 1
    present, judge = np.unique(rows.judge, return_inverse=True)
    rows = evolve(rows, a=position[rows.a], b=position[rows.b], judge=judge)
    rows = rows[np.argsort(rows.a, kind="stable")]  # As `RowSum` needs them.
    return rows, tuple(problem.judges[at] for at in present)


def sampled_judges(
    problem: CalibrationProblem, judges: tuple[str, ...], settings: FitSettings
) -> tuple[str, ...]:
    """The judges if they are the sampling units, and none if the comparisons are."""
    if settings.cluster == "none" or problem.judges == ("",):
        return ()
    mend = 'treat each comparison as independent with --cluster none (cluster="none").'
    if "" in judges:
        raise InputError("Some rows name a judge, and some do not.", f"Fill them in, or {mend}")
    if len(judges) == 1:
        if settings.one_judge == "independent":
            return ()
        cause = f"Errors cannot be clustered by judge, as {judges[0]!r} is the only one."
        raise InputError(cause, f"To draw conclusions about this judge alone, {mend}")
    return judges


def side_bias_is_fitted(
    problem: CalibrationProblem, rows: ScoredRows, anchored: Mask, settings: FitSettings
) -> tuple[bool, list[Note]]:
    if not (settings.side_bias and rows.ordered.any()):
        return False, []
    if objection := objection_to_side_bias(problem, rows, anchored, settings.ordered_by_id_from):
        return False, [objection]
    return True, []


def has_one_judge(
    problem: CalibrationProblem, judges: tuple[str, ...], settings: FitSettings
) -> bool:
    """Whether the errors would have been clustered by judge, had there been more."""
    return not judges and settings.cluster == "auto" and problem.judges != ("",)


def left_out_notes(problem: CalibrationProblem, classes: Classes) -> Iterator[Note]:
    separated = classes.separated
    only_tied = ~(classes.estimated | classes.extreme | separated)
    if separated.any():
        names = some(compress(problem.objects, separated))
        text = f"No finite estimate joins {names} to the rest, so they are left out."
        yield Note("separated_objects", text, warning=True)
    if only_tied.any():
        names = some(compress(problem.objects, only_tied))
        text = f"Objects that only ever tied are left out: {names}. --ties half places them."
        yield Note("only_tied", text)
    if problem.m > 1 and problem.rows.score.min() > 0:
        text = f"No response is 0. They are read as 0 to {problem.m}; recode any that start at 1."
        yield Note("no_zero_response", text, warning=True)
