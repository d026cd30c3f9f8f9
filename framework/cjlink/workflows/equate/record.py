"""The stored form of an equating: its inputs, contract and result."""

from cjlink.errors import InputError
from cjlink.kernel.contract import Contract
from cjlink.model import Agreement, CommonFindings, VoteAgreement
from cjlink.model.equater import PurificationStep, Resampling, UnitCheck
from cjlink.store.codec import record, record_options
from cjlink.store.folder import FolderPath, Stored, load
from cjlink.workflows.equate import upgrades
from cjlink.workflows.equate.bank import Bank
from cjlink.workflows.equate.inputs import Inputs, SideInput
from cjlink.workflows.equate.options import EquateOptions
from cjlink.workflows.equate.result import Checks, Equating, SideChecks, SideSummary
from cjlink.workflows.lineage import lineage_in, wording_in

_DIFFERENCES = {
    "first": "first side",
    "second": "second side",
    "design": "common objects or independence",
}


def equating_parts(result: Equating) -> dict[str, object]:
    return {"inputs": result.inputs, "contract": result.contract, "result": result}


def open_equating(stored: Stored) -> Equating:
    return stored.get(
        "result",
        Equating,
        contract=stored.get("contract", Contract),
        inputs=stored.get("inputs", Inputs),
        lineage=lineage_in(stored),
        wording=wording_in(stored),
    )


def load_equating(folder: FolderPath) -> Equating:
    """The result that `cjlink equate --out` stored."""
    return open_equating(load(folder, Equating.kind))


def refuse_replacing(stored: Stored, result: Equating) -> None:
    """Refuse to put an equating in a folder that holds a different one."""
    old, new = open_equating(stored).stamp, result.stamp
    changed = [what for key, what in _DIFFERENCES.items() if old.digests[key] != new.digests[key]]
    if old.contract.digest != new.contract.digest:
        changed.append("contract")
    if old.seed != new.seed:
        changed.append("seed")
    if changed:
        cause = f"It holds an equating that differs in its {', '.join(changed)}."
        raise InputError(cause, "Name another folder, or pass --replace.", stored.folder)


record(Bank, "table covariance df m conditional sources reference_item")
record(SideInput, "name evidence bank anchors unselected_rows bank_reading cluster order")
record_options(EquateOptions)
record(Inputs, "sides pairs options seed", upgrades.INPUTS)
record(UnitCheck, "spread_1 spread_2 ratio lower upper differs any_dependence")
record(Resampling, "method judges shared_judges resamples failed withheld")
record(PurificationStep, "object t p_adj shift_before shift_after remaining")
record(
    SideSummary,
    """name kind objects m n_judges n_comparisons left_out unselected_rows stamp reading
    soft_judgements cluster clusters firth side_bias side_bias_se""",
    upgrades.SIDE,
)
record(Agreement, "correlation lower upper")
record(VoteAgreement, "share lower upper pairs")
record(CommonFindings, "agreement remark drift_lower drift_upper observed_correlation votes")
record(SideChecks, "separation_reliability judges warnings")
record(Checks, "common sides stamps")
record(
    Equating,
    """table shift shift_se shift_df shift_lower shift_upper shift_method shift_setting scale
    scale_se alpha p_adjust confidence unit resampling purification remarks equated independent
    sides stamp overlap_stamp checks warnings""",
    completions=upgrades.EQUATING,
    remarks="messages",
    checks="stored_checks",
    warnings="caveats",
)
