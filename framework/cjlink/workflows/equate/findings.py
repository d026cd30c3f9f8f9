"""An equating's findings. The wording of its notes, and library versions, are none."""

from collections.abc import Iterator

import pandas as pd
from attrs import asdict

from cjlink.errors import listed
from cjlink.kernel.digests import named_fields
from cjlink.kernel.registry import registry
from cjlink.model.stamp import Stamp
from cjlink.workflows.equate.anchors import SIDES
from cjlink.workflows.equate.result import Equating
from cjlink.workflows.findings import Finding, Findings, table_findings
from cjlink.workflows.lineage import Analysis, Conclusion, direction
from cjlink.workflows.reading import further_faults

_NUMBERS = "shift shift_se shift_df shift_lower shift_upper scale scale_se alpha confidence"
_LABELS = "shift_method shift_setting p_adjust resampling independent n_common"
_SIDE = "name kind m n_judges n_comparisons left_out unselected_rows cluster firth"
_STAMP = "contract plugin digests seed"


def equating_findings(result: Equating) -> Findings:
    stamp, bank = result.stamp, result.equated
    tolerance = max(registry().tolerance(each.plugin) for _, each in equating_steps(result))
    labels = named_fields(result, _LABELS) | {
        **{f"{name} digest": found for name, found in stamp.digests.items()},
        **named_fields(stamp, "contract plugin seed"),
        **named_fields(bank, "m conditional sources"),
        "list of notes": [(note.code, note.warning) for note in result.messages],
        "list of columns": list(result.table),
        "list of purified objects": [step.object for step in result.purification],
    }
    numbers = named_fields(result, _NUMBERS) | {"equated df": bank.df}
    for name, each in [("unit", result.unit), *((s.object, s) for s in result.purification)]:
        found = asdict(each).items() if each else ()
        numbers |= {f"{key} of {name}": x for key, x in found if not isinstance(x, str)}
    tables = {"The ": result.table, "The equated ": bank.table}
    for name, side in zip(SIDES, result.sides, strict=True):
        labels |= {f"{name} side's {k}": v for k, v in named_fields(side, _SIDE).items()}
        labels[f"{name} side's stamp"] = side.stamp and named_fields(side.stamp, _STAMP)
        bias = named_fields(side, "side_bias side_bias_se")
        numbers |= {f"{key} of the {name} side": x for key, x in bias.items()}
        tables[f"The {name} side's "] = side.objects
    findings = {
        "The": Finding.exact(labels),
        "The number": Finding.close(pd.Series(numbers, dtype=float), tolerance),
    }
    for name, table in tables.items():
        findings |= table_findings(name, table.set_index("object"), tolerance)
    if bank.covariance is not None:
        findings["The equated covariance at"] = Finding.close(
            pd.Series(bank.covariance.to_numpy().ravel()), tolerance
        )
    return findings


def equating_faults(result: Equating) -> Iterator[str]:
    for name, side in zip(SIDES, result.inputs.sides, strict=True) if result.inputs else ():
        for fault in further_faults(side.evidence) if side.evidence else ():
            yield f"On the {name} side: {fault}"


def equating_steps(result: Equating) -> list[tuple[str, Stamp]]:
    fits = [("calibration", side.stamp) for side in result.sides if side.stamp]
    return [*fits, ("equating", result.stamp)]


def equating_analysis(result: Equating) -> Analysis:
    ends, drifting = (result.shift_lower, result.shift_upper), listed(sorted(result.drifting))
    conclusions = [
        Conclusion("shift", (), "logits", result.shift, *ends, direction(*ends)),
        Conclusion(
            "drifting objects", verdict=(drifting or "none") if result.inferential else "not tested"
        ),
    ]
    if unit := result.unit:
        verdict = "units differ" if unit.differs else "units may be equal"
        conclusions.append(
            Conclusion("ratio of units", (), "ratio", unit.ratio, unit.lower, unit.upper, verdict)
        )
    else:
        conclusions.append(Conclusion("ratio of units", (), "ratio", verdict="not checked"))
    reads = ("equating",) if any(side.stamp for side in result.sides) else ("equating.method",)
    return Analysis(
        contract=result.contract,
        seed=result.stamp.seed,
        reads=reads,
        conclusions=tuple(conclusions),
    )
