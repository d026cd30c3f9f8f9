"""The judges of a link or an equating, by the check that the contract names."""

import numpy as np
import pandas as pd
from attrs import frozen

from cjlink.evidence.sets import all_items
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import plugin_for, stamp
from cjlink.model import FittedRows, Floats, Ints, Traits, Workers
from cjlink.model.evidence import Evidence, ReadingRecord
from cjlink.model.stamp import Stamp
from cjlink.store.codec import record
from cjlink.workflows.judges.keys import JUDGE_CHECKS
from cjlink.workflows.judges.run import checked_panel, judges_numbers
from cjlink.workflows.scale.display import Display
from cjlink.workflows.scale.fit import fit_part, method_in
from cjlink.workflows.scale.keys import DESIGN, scale_section
from cjlink.workflows.scale.options import ScaleOptions
from cjlink.workflows.scale.parts import parts_of
from cjlink.workflows.scale.tables import PartTables


@frozen(eq=False)
class CheckedJudges:
    """The table of the named judges, and the stamp of each plugin behind it, by its job."""

    table: pd.DataFrame
    stamps: dict[str, Stamp]


def check_judges(
    contract: Contract, rows: pd.DataFrame, chance: Floats, fit: Ints
) -> CheckedJudges:
    """Check the judges of some rows of the evidence.

    Parameters
    ----------
    contract : Contract
    rows : DataFrame
        All that the command used. A check that needs a joint scale fits one to them.
    chance : ndarray of float
        The fitted chance that A wins. It is NaN unless the row is a win or a loss that was fitted.
    fit : ndarray of int
        Equal in the rows that one fit treated alike.

    Returns
    -------
    CheckedJudges
    """
    plugin = plugin_for(contract, JUDGE_CHECKS)[0]
    stamps = {"judges": stamp(contract, plugin, {})}
    if plugin.needs == "scale":
        table, of_the_scale = _against_a_scale(contract, rows)
        stamps |= of_the_scale
    else:
        table = _against_chances(contract, rows, chance, fit)
    table = table[table["judge"] != ""].reset_index(drop=True)
    return CheckedJudges(table.assign(number=judges_numbers(table)), stamps)


def _against_a_scale(
    contract: Contract, rows: pd.DataFrame
) -> tuple[pd.DataFrame, dict[str, Stamp]]:
    """The table that `cjlink scale` would give for these rows, under this check."""
    options = ScaleOptions(method=scale_section(contract).method)
    evidence = Evidence(rows, all_items(rows, []), ReadingRecord())
    item_ids, tables = evidence.items["item_id"].to_numpy(object), []
    for part, own in parts_of(evidence, options, contract, Traits()):
        fitted = fit_part(part, own, contract, options, Workers(), JUDGE_CHECKS)
        tables.append(PartTables(fitted, item_ids, None, Display(), alone=True).judges())
    paths = {"judges' model": DESIGN, "judges' scale": method_in(options)}
    stamps = {job: stamp(contract, plugin_for(contract, x)[0], {}) for job, x in paths.items()}
    return pd.concat(tables), stamps


def _against_chances(
    contract: Contract, rows: pd.DataFrame, chance: Floats, fit: Ints
) -> pd.DataFrame:
    known = np.isfinite(chance)
    rows = rows[known]
    judge, names = pd.factorize(rows["judge"].to_numpy(object), sort=True)
    fitted = FittedRows(
        judge=judge,
        a_won=rows["y_A"].to_numpy(float),
        count=rows["count"].to_numpy(float),
        chance=chance[known],
        ordered=rows["ordered"].to_numpy(bool),
        fit=fit[known],
    )
    judgements = np.bincount(judge, fitted.count, len(names)).astype(int)
    who = pd.DataFrame({"judge": pd.Series(names, dtype=object), "judgements": judgements})
    return who.join(checked_panel(contract, JUDGE_CHECKS, list(names), rows, fitted=fitted))


record(CheckedJudges, "table stamps")
