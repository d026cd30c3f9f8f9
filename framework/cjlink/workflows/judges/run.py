"""The one way to a table of judges: give the contract's check a panel, and number those in it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cjlink.kernel.contract import Contract
from cjlink.kernel.run import run
from cjlink.model import FittedRows, Ints, JudgeFindings, JudgeProblem, ScaleFit, ScaleProblem
from cjlink.model.evidence import TIME_TAKEN

DISAGREES, LEANS, TOO_FAST = FLAGS = "disagrees", "leans", "too_fast"

# From the busiest judge down, by figures that a page shows anyway, and never by name.
_NUMBERED_BY = {
    "judgements": False,
    "sharpness": False,
    "agreement": False,
    "infit": True,
    "infit_expected": True,
    "first_share": True,
    "side_p": True,
}


def checked_panel(
    contract: Contract,
    path: str,
    judges: Sequence[str],
    rows: pd.DataFrame,
    *,
    fitted: FittedRows | None = None,
    scale: tuple[ScaleProblem, ScaleFit] | None = None,
) -> pd.DataFrame:
    """A row for each of these judges, with the check's figures and a column for each flag.

    `rows` are the panel's in the evidence. Of `fitted` and `scale`, give what the check needs.
    """
    times = judges_times(rows).reindex(list(judges))
    problem = JudgeProblem(
        named=np.array([name != "" for name in judges], bool),
        median_time=times["median"].to_numpy(float),
        timed_rows=times["size"].fillna(0).to_numpy(np.intp),
        rows=fitted,
        scale=scale,
    )
    found: JudgeFindings = run(contract, path, problem, operation="check").required()
    return pd.DataFrame({**found.figures, **{flag: getattr(found, flag) for flag in FLAGS}})


def judges_times(rows: pd.DataFrame) -> pd.DataFrame:
    """Each judge's `median` time, and the `size` of its sample. Zero or less was not measured."""
    timed = rows[rows[TIME_TAKEN] > 0] if TIME_TAKEN in rows else rows[:0].assign(time_taken=0.0)
    return timed.groupby("judge")[TIME_TAKEN].agg(["median", "size"])


def judges_numbers(judges: pd.DataFrame) -> Ints:
    """The number by which a page calls each row's judge, who may have several rows."""
    figures = [name for name in _NUMBERED_BY if name in judges]
    totals = judges.groupby("judge")[figures].sum().round(6)
    ascending = [_NUMBERED_BY[name] for name in figures]
    in_order = totals.sort_values(figures, ascending=ascending, kind="stable").index
    return 1 + in_order.get_indexer(pd.Index(judges["judge"]))
