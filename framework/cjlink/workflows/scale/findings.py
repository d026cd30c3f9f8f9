"""What a scale concludes, and the values on which a refit must agree. All are in logits."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.kernel.digests import named_fields
from cjlink.kernel.registry import registry
from cjlink.model.stamp import Stamp
from cjlink.workflows.findings import Finding, Findings
from cjlink.workflows.lineage import Analysis, Conclusion, direction
from cjlink.workflows.reading import further_faults
from cjlink.workflows.scale.display import ESTIMATE, Display
from cjlink.workflows.scale.keys import AUDIT_GATE, method_path
from cjlink.workflows.scale.state import ScaleState

_MOST_SETS_IN_PAIRS, _MOST_ITEMS, _MOST_GROUPS = 8, 10, 24


def scale_steps(scale: ScaleState) -> list[tuple[str, Stamp]]:
    return [("scale", scale.stamp)]


def scale_faults(scale: ScaleState) -> Iterator[str]:
    yield from further_faults(scale.input.evidence)


def scale_findings(scale: ScaleState) -> Findings:
    scale, tolerance = evolve(scale, display=Display()), registry().tolerance(scale.stamp.plugin)
    labels = named_fields(scale.stamp, "contract plugin seed") | {
        **{f"{name} digest": found for name, found in scale.stamp.digests.items()},
        **{f"failure of part {x.part.number}": x.failure_code for x in scale.fits},
        **{f"clusters of part {x['part']}": x["clusters"] for x in scale.parts},
    }
    checks = [x.diagnostics.get("audit_gate", {}).get("checks") for x in scale.fits]
    ess = min((x["min_ess_tail"]["value"] or 1 for x in checks if x), default=np.inf)
    findings = {"The": Finding.exact(labels)}
    for what, table, keys in (
        ("item", scale.placed_items, ["set_id", "item_id"]),
        ("set", scale.sets, ["set_id", "part"]),
        ("group", scale.groups, ["set_id", "group", "part"]),
        ("adjustment", scale.adjustments, ["name", "part"]),
        ("difference", scale.differences, ["first", "second"]),
    ):
        names = pd.Index([f"the {what} {tuple(key)}" for key in table[keys].to_numpy(object)])
        # The end of an interval has about three times the Monte Carlo error of a mean.
        mcse = 3 * table["sd"].to_numpy(float) / np.sqrt(ess)
        for column in ESTIMATE:
            close = Finding.close(table[column].set_axis(names), tolerance)
            findings[f"Among the {what}s, the {column} of"] = evolve(close, mcse=mcse)
    return findings


def scale_conclusions(scale: ScaleState) -> tuple[Conclusion, ...]:
    """Few sets in pairs, or many from the origin; and the leading items of a lone set."""
    scale, found = evolve(scale, display=Display()), []
    for tables in scale.by_part:
        number, n_sets = tables.part.number, len(tables.part.sets)
        where = f" in part {number}" * (len(scale.fits) > 1)
        if tables.fit is None:
            found.append(Conclusion(f"fit{where}", verdict="invalid"))
        elif n_sets > _MOST_SETS_IN_PAIRS:
            found += [_of(f"mean of {x['set_id']}", x) for x in tables.sets().to_dict("records")]
        elif n_sets > 1:
            pairs = tables.differences().to_dict("records")
            found += [_of(f"{x['first']} − {x['second']}", x) for x in pairs]
        else:
            items = tables.items().sort_values("rank", kind="stable")
            found.append(Conclusion(f"first item{where}", verdict=items["item_id"].iloc[0]))
            leading = items.head(_MOST_ITEMS * (len(scale.fits) == 1)).to_dict("records")
            found += [evolve(_of(f"item {x['item_id']}", x), verdict="") for x in leading]
    if len(scale.fits) == 1 and scale.fits[0].found:
        groups = scale.groups.head(_MOST_GROUPS).to_dict("records")
        found += [evolve(_of(f"{x['set_id']} {x['group']}".strip(), x), verdict="") for x in groups]
        found += [_of(f"worth of {x['name']}", x) for x in scale.adjustments.to_dict("records")]
    return tuple(found)


def _of(name: str, row: dict[Any, Any]) -> Conclusion:
    ends = row["lower"], row["upper"]
    return Conclusion(name, (), "logits", row["mean"], *ends, direction(*ends))


def scale_analysis(scale: ScaleState) -> Analysis:
    sections = [f"scale.{x}" for x in ("method", "terms", "priors", "design", "judge_flags")]
    sections += ["scale.equivalents"] * bool(scale.choices.covariate)
    gate = [AUDIT_GATE] * any("audit_gate" in x.diagnostics for x in scale.fits)
    return Analysis(
        contract=scale.contract,
        seed=scale.choices.seed,
        reads=(*sections, method_path(scale.choices.method), *gate),
        conclusions=scale_conclusions(scale),
    )
