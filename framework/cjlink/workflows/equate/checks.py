"""The checks on the judging behind the sides of an equating."""

import math

import numpy as np
import pandas as pd
from attrs import frozen

from cjlink.kernel.contract import Contract
from cjlink.model.arrays import sum_by
from cjlink.model.evidence import Evidence
from cjlink.model.logistic import logistic
from cjlink.workflows.equate.anchors import SIDES
from cjlink.workflows.equate.result import Equating, SideSummary
from cjlink.workflows.panel import check_judges


@frozen(eq=False)
class SideChecks:
    separation_reliability: float
    """NaN where it cannot be found."""
    extremes: list[str]
    judges: pd.DataFrame


def check_sides(result: Equating) -> dict[str, SideChecks]:
    """Of each side whose wins and losses are kept. The judges' numbers run on through both."""
    checks: dict[str, SideChecks] = {}
    sides = zip(SIDES, result.inputs.sides, result.sides, strict=True) if result.inputs else ()
    for title, given, side in sides:
        if given.evidence is not None and side.m == 1:
            numbered = sum(len(each.judges) for each in checks.values())
            checks[title] = _check_side(result.contract, given.evidence, side, numbered)
    return checks


def judge_tables(result: Equating) -> dict[str, pd.DataFrame]:
    tables = [checks.judges.assign(side=title) for title, checks in check_sides(result).items()]
    named = [table for table in tables if len(table)]
    return {"judges.csv": pd.concat(named)} if named else {}


def _check_side(
    contract: Contract, evidence: Evidence, side: SideSummary, numbered: int
) -> SideChecks:
    location = side.objects[~side.objects["extreme"]].set_index("object")["location"]
    rows = evidence.rows
    a, b = (location.index.get_indexer(pd.Index(rows[f"{x}_item"])) for x in "AB")
    known = (a >= 0) & (b >= 0) & rows["outcome"].isin(["win", "soft"]).to_numpy()
    rows, a, b, theta = rows[known], a[known], b[known], location.to_numpy(float)
    p = logistic(theta[a] - theta[b] + np.nan_to_num(side.side_bias))
    weight = rows["count"].to_numpy() * p * (1 - p)
    information = sum_by(a, weight, len(theta)) + sum_by(b, weight, len(theta))
    reliability = math.nan
    if information.all() and theta.var():
        reliability = max(0, 1 - (1 / information).mean() / theta.var(ddof=1))
    won = (rows["outcome"] == "win").to_numpy()
    judges = check_judges(contract, rows, np.where(won, p, np.nan), np.zeros(len(p), np.intp)).table
    extremes = list(side.objects["object"][side.objects["extreme"]])
    return SideChecks(reliability, extremes, judges.assign(number=judges["number"] + numbered))
