"""The judges of a link or an equating, by the check that the contract names."""

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from cjlink.evidence.sets import all_items
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import plugin_for, stamp
from cjlink.model import Caveat, FittedRows, Floats, Ints, Traits, Workers
from cjlink.model.evidence import Evidence
from cjlink.model.stamp import Stamp
from cjlink.workflows.judges.keys import JUDGE_CHECKS
from cjlink.workflows.judges.run import checked_panel, judges_numbers
from cjlink.workflows.scale.display import Display
from cjlink.workflows.scale.fit import fit_part
from cjlink.workflows.scale.keys import DESIGN, method_in, scale_section
from cjlink.workflows.scale.options import ScaleOptions
from cjlink.workflows.scale.parts import parts_of
from cjlink.workflows.scale.tables import PartTables

SCALE_JOB = "judges' scale"


@frozen(eq=False)
class CheckedJudges:
    """The table of the named judges, and the stamp of each plugin behind it, by its job."""

    table: pd.DataFrame
    stamps: dict[str, Stamp]
    warnings: tuple[Caveat, ...] = ()
    """Where the check could not be made."""


def check_judges(
    contract: Contract,
    rows: pd.DataFrame,
    chance: Floats,
    fit: Ints,
    as_read: Evidence | None = None,
) -> CheckedJudges:
    """Check the judges of some rows of the evidence.

    Parameters
    ----------
    contract : Contract
    rows : DataFrame
        All that the command used.
    chance : ndarray of float
        The fitted chance that A wins. It is NaN unless the row is a win or a loss that was fitted.
    fit : ndarray of int
        Equal in the rows that one fit treated alike.
    as_read : Evidence, optional
        The judgements as `cjlink scale` would read them, where that is more than `rows`. A check
        that needs a joint scale fits one to these.

    Returns
    -------
    CheckedJudges
    """
    plugin = plugin_for(contract, JUDGE_CHECKS)[0]
    if plugin.needs == "scale":
        evidence = as_read or Evidence(rows, all_items(rows, []))
        found = _against_a_scale(contract, evidence)
    else:
        found = CheckedJudges(_against_chances(contract, rows, chance, fit), {})
    table = found.table[found.table["judge"] != ""].reset_index(drop=True)
    stamps = {"judges": stamp(contract, plugin, {}), **found.stamps}
    return evolve(found, table=table.assign(number=judges_numbers(table)), stamps=stamps)


def _against_a_scale(contract: Contract, evidence: Evidence) -> CheckedJudges:
    """The table that `cjlink scale` would give for this evidence, under this check."""
    options = ScaleOptions(method=scale_section(contract).method)
    item_ids = evidence.items["item_id"].to_numpy(object)
    tables, warnings = [], []
    for part, own in parts_of(evidence, options, contract, Traits()):
        fitted = fit_part(part, own, contract, options, Workers(), JUDGE_CHECKS)
        tables.append(PartTables(fitted, item_ids, None, Display(), alone=True).judges())
        if fitted.found is None and any(part.judges):
            said = (
                "The scale on which the judges are checked is invalid, so it flags none of them. "
                f"{fitted.failure_message}"
            )
            warnings.append(Caveat("judges_not_checked", said, {"judges": part.judges}))
    paths = {"judges' model": DESIGN, SCALE_JOB: method_in(options)}
    stamps = {job: stamp(contract, plugin_for(contract, x)[0], {}) for job, x in paths.items()}
    return CheckedJudges(pd.concat(tables, ignore_index=True), stamps, tuple(warnings))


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
