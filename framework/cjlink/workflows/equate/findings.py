"""An equating's findings. The wording of its notes, and library versions, are none."""

import pandas as pd
from attrs import asdict

from cjlink.kernel.digests import named_fields
from cjlink.kernel.dispatch import plugin_for
from cjlink.workflows.equate.anchors import SIDES
from cjlink.workflows.equate.result import Equating
from cjlink.workflows.findings import Finding, Findings, table_findings

_NUMBERS = "shift shift_se shift_df shift_lower shift_upper scale scale_se alpha confidence"
_LABELS = "shift_method shift_setting p_adjust resampling independent n_common"
_SIDE = "name kind m n_judges n_comparisons left_out unselected_rows"


def equating_findings(result: Equating) -> Findings:
    stamp, bank = result.stamp, result.equated
    plugins = [plugin_for(result.contract, f"equating.{x}")[0] for x in ("fit", "method")]
    tolerance = max(plugin.tolerance for plugin in plugins)
    labels = named_fields(result, _LABELS) | {
        **{f"{name} digest": found for name, found in stamp.digests.items()},
        **named_fields(stamp, "contract plugin seed"),
        **named_fields(bank, "m conditional sources"),
        "list of notes": [note.code for note in result.messages],
        "list of purified objects": [step.object for step in result.purification],
    }
    numbers = named_fields(result, _NUMBERS) | {"equated df": bank.df}
    for name, each in [("unit", result.unit), *((s.object, s) for s in result.purification)]:
        found = asdict(each).items() if each else ()
        numbers |= {f"{key} of {name}": x for key, x in found if not isinstance(x, str)}
    tables = {"The ": result.table, "The equated ": bank.table}
    for name, side in zip(SIDES, result.sides, strict=True):
        labels[f"{name} side"] = named_fields(side, _SIDE)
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
