"""An equating's findings. The wording of its notes, and library versions, are none."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
from attrs import asdict

from cjlink.errors import listed
from cjlink.kernel.digests import named_fields
from cjlink.kernel.registry import registry
from cjlink.kernel.run import AUDIT_GATE
from cjlink.model.stamp import Stamp
from cjlink.workflows.equate.keys import CHECKS, METHOD
from cjlink.workflows.equate.objects import SIDES
from cjlink.workflows.equate.result import Equating
from cjlink.workflows.findings import Finding, Findings, table_findings
from cjlink.workflows.judges.keys import JUDGE_CHECKS
from cjlink.workflows.lineage import Analysis, Conclusion, direction
from cjlink.workflows.reading import further_faults

_NUMBERS = "shift shift_se shift_df shift_lower shift_upper scale scale_se alpha confidence"
_LABELS = "shift_method shift_setting p_adjust resampling independent n_common"
_SIDE = "name kind m n_judges n_comparisons left_out unselected_rows cluster clusters firth"
_STAMP = "contract plugin digests seed"


def equating_steps(result: Equating) -> list[tuple[str, Stamp]]:
    steps = [("calibration", side.stamp) for side in result.sides if side.stamp]
    if result.overlap_stamp:
        steps.append(("overlap", result.overlap_stamp))
    return [*steps, *result.checks.stamps.items(), ("equating", result.stamp)]


def equating_findings(result: Equating) -> Findings:
    fits = [side.stamp for side in result.sides if side.stamp]
    tolerance = _tolerance([*fits, result.stamp])
    findings = {
        "The": Finding.exact(_labels(result)),
        "The number": Finding.close(pd.Series(_numbers(result), dtype=float), tolerance),
    }
    tables = {"The ": result.table, "The equated ": result.equated.table}
    for title, side in zip(SIDES, result.sides, strict=True):
        tables[f"The {title} side's "] = side.objects
    for name, table in tables.items():
        findings |= table_findings(name, table.set_index("object"), tolerance)
    if result.equated.covariance is not None:
        entries = pd.Series(result.equated.covariance.to_numpy().ravel())
        findings["The equated covariance at"] = Finding.close(entries, tolerance)
    return findings | _of_checks(result)


def _tolerance(stamps: Iterable[Stamp]) -> float:
    return max(registry().tolerance(stamp.plugin) for stamp in stamps)


def _labels(result: Equating) -> dict[str, Any]:
    labels = {
        **named_fields(result, _LABELS),
        **{f"{name} digest": found for name, found in result.stamp.digests.items()},
        **named_fields(result.stamp, "contract plugin seed"),
        **named_fields(result.equated, "m conditional sources"),
        "list of notes": [(note.code, note.warning) for note in result.messages],
        "list of columns": list(result.table),
        "list of purified objects": [step.object for step in result.purification],
        "list of plugins": [stamp.plugin for _, stamp in equating_steps(result)],
        "list of warnings": [(each.code, each.concerns) for each in result.caveats],
    }
    for title, side in zip(SIDES, result.sides, strict=True):
        own = named_fields(side, _SIDE)
        own["stamp"] = named_fields(side.stamp, _STAMP) if side.stamp else None
        labels |= {f"{title} side's {name}": value for name, value in own.items()}
    return labels


def _numbers(result: Equating) -> dict[str, Any]:
    numbers = named_fields(result, _NUMBERS) | {"equated df": result.equated.df}
    if result.unit:
        numbers |= _numbers_of("unit", asdict(result.unit))
    for step in result.purification:
        numbers |= _numbers_of(step.object, asdict(step))
    for title, side in zip(SIDES, result.sides, strict=True):
        numbers |= _numbers_of(f"the {title} side", named_fields(side, "side_bias side_bias_se"))
    return numbers


def _numbers_of(owner: str, values: dict[str, Any]) -> dict[str, Any]:
    return {f"{name} of {owner}": x for name, x in values.items() if not isinstance(x, str)}


def _of_checks(result: Equating) -> Findings:
    """They rest on every plugin, and so may move as far as any may."""
    tolerance = _tolerance(stamp for _, stamp in equating_steps(result))
    common = result.checks.common
    drift = pd.DataFrame(
        {"lower end": common.drift_lower, "upper end": common.drift_upper}, result.table["object"]
    )
    findings = table_findings("The drift interval's ", drift, tolerance)
    numbers = _numbers_of("the agreement", asdict(common.agreement)) if common.agreement else {}
    if common.observed_correlation is not None:
        numbers["observed correlation"] = common.observed_correlation
    if common.votes:
        numbers |= _numbers_of("the votes that agree", asdict(common.votes))
    for title, checks in result.checks.sides.items():
        numbers[f"separation reliability of the {title} side"] = checks.separation_reliability
        judges = checks.judges.rename(index=lambda at: f"row {at + 1}")
        findings |= table_findings(f"Among the {title} side's judges, the ", judges, tolerance)
    findings["The checks'"] = Finding.close(pd.Series(numbers, dtype=float), tolerance)
    return findings


def equating_faults(result: Equating) -> Iterator[str]:
    for title, given, _ in result.given_sides():
        if given.evidence is not None:
            for fault in further_faults(given.evidence):
                yield f"On the {title} side: {fault}"


def equating_analysis(result: Equating) -> Analysis:
    has_a_fit = any(side.stamp for side in result.sides)
    reads = ["equating"] if has_a_fit else [METHOD, CHECKS]
    if result.checks.sides:
        reads.append(JUDGE_CHECKS)
    if "judges' scale" in result.checks.stamps:
        reads += ["scale", AUDIT_GATE]
    return Analysis(
        contract=result.contract,
        seed=result.stamp.seed,
        reads=tuple(reads),
        conclusions=(_on_shift(result), _on_drift(result), _on_unit(result)),
    )


def _on_shift(result: Equating) -> Conclusion:
    lower, upper = result.shift_lower, result.shift_upper
    unit = result.unit_of(0)
    return Conclusion("shift", (), unit, result.shift, lower, upper, direction(lower, upper))


def _on_drift(result: Equating) -> Conclusion:
    if not result.inferential:
        verdict = "not tested"
    elif result.drifting:
        verdict = listed(sorted(result.drifting))
    else:
        verdict = "none"
    return Conclusion("drifting objects", verdict=verdict)


def _on_unit(result: Equating) -> Conclusion:
    unit = result.unit
    if unit is None:
        return Conclusion("ratio of units", (), "ratio", verdict="not checked")
    verdict = "units differ" if unit.differs else "units may be equal"
    return Conclusion("ratio of units", (), "ratio", unit.ratio, unit.lower, unit.upper, verdict)
