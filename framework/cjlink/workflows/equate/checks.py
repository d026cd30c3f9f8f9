"""The checks on an equating: the sides' agreement, and each one's reliability and judges."""

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.evidence.row_forms import in_order_shown
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import ask
from cjlink.kernel.run import run
from cjlink.model import ComparedObjects, FittedSide, SideFindings
from cjlink.model.evidence import Evidence
from cjlink.model.stamp import Stamp
from cjlink.workflows.equate.caveats import raised_by
from cjlink.workflows.equate.inputs import Order, SideInput
from cjlink.workflows.equate.keys import CHECKS
from cjlink.workflows.equate.result import Checks, Equating, SideChecks, SideSummary
from cjlink.workflows.panel import check_judges


def checked(result: Equating) -> Equating:
    """The equating with its checks, and with the warnings that they and its fits raise."""
    common = run(result.contract, CHECKS, _compared_objects(result), operation="check_common")
    stamps = {"reliability and agreement": common.stamp}
    sides = {}
    numbered = 0
    for title, given, side in result.given_sides():
        if given.evidence is not None and side.m == 1:
            sides[title], own_stamps = _check_side(result.contract, given, side, numbered)
            stamps |= own_stamps
            numbered += len(sides[title].judges)
    checks = Checks(common=common.required(), sides=sides, stamps=stamps)
    result = evolve(result, stored_checks=checks)
    return evolve(result, caveats=tuple(raised_by(result)))


def _compared_objects(result: Equating) -> ComparedObjects:
    table = result.table
    return ComparedObjects(
        location=table[["location_1", "location_2"]].to_numpy(float).T,
        se=table[["se_1", "se_2"]].to_numpy(float).T,
        shifted_difference=table["shifted_difference"].to_numpy(float, na_value=np.nan),
        se_diff=table["se_diff"].to_numpy(float),
        df=table["df"].to_numpy(float, na_value=np.nan),
        confidence=result.confidence,
    )


def _check_side(
    contract: Contract, given: SideInput, side: SideSummary, numbered: int
) -> tuple[SideChecks, dict[str, Stamp]]:
    """`numbered` judges, those of the other side, have numbers already."""
    evidence = given.evidence
    assert evidence
    estimated = side.objects[~side.objects["extreme"]]
    objects = pd.Index(estimated["object"])
    rows = _rows_used(evidence.rows, objects, side)
    fitted = FittedSide(
        location=estimated["location"].to_numpy(float),
        side_bias=side.side_bias,
        a=objects.get_indexer(pd.Index(rows["A_item"])),
        b=objects.get_indexer(pd.Index(rows["B_item"])),
        count=rows["count"].to_numpy(float),
        tied=(rows["outcome"] == "tie").to_numpy(),
    )
    found: SideFindings = ask(contract, CHECKS, "check_side", fitted)

    chance = np.where(rows["outcome"] == "win", found.chance, np.nan)
    fit = np.zeros(len(rows), np.intp)
    panel = check_judges(contract, rows, chance, fit, _with_order(evidence, given.order))
    judges = panel.table.assign(number=panel.table["number"] + numbered)
    checks = SideChecks(
        separation_reliability=found.reliability, judges=judges, warnings=panel.warnings
    )
    return checks, panel.stamps


def _with_order(evidence: Evidence, order: Order) -> Evidence:
    """A side keeps beside its rows what is known of their order."""
    if order == "unknown":
        return evidence
    reading = evolve(evidence.reading, ordered=True if order == "stated" else None)
    return Evidence(in_order_shown(evidence.rows), evidence.items, reading)


def _rows_used(rows: pd.DataFrame, estimated: "pd.Index[str]", side: SideSummary) -> pd.DataFrame:
    unused = ["skipped", "tie"] if "ties" in side.left_out else ["skipped"]
    among_estimated = rows["A_item"].isin(estimated) & rows["B_item"].isin(estimated)
    return rows[among_estimated & ~rows["outcome"].isin(unused)]
