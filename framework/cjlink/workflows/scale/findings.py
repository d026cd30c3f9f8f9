"""What a scale concludes, and the values on which a refit must agree. All are in logits."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, fields

from cjlink.kernel.digests import named_fields
from cjlink.kernel.registry import registry
from cjlink.kernel.run import AUDIT_GATE
from cjlink.model import ScaleRows
from cjlink.model.stamp import Stamp
from cjlink.workflows.findings import Finding, Findings
from cjlink.workflows.lineage import Analysis, Conclusion, direction
from cjlink.workflows.reading import further_faults
from cjlink.workflows.scale.abilities import model_keys_read
from cjlink.workflows.scale.anchoring.footing import footing_of
from cjlink.workflows.scale.anchoring.results import anchor_faults, anchor_findings
from cjlink.workflows.scale.display import ESTIMATE
from cjlink.workflows.scale.keys import ANCHORER, DESIGN, JUDGE_FLAGS, QUESTIONS, SHARER, method_in
from cjlink.workflows.scale.options import LOGIT
from cjlink.workflows.scale.parts import Part
from cjlink.workflows.scale.sharing.results import sharing_conclusions, sharing_findings
from cjlink.workflows.scale.state import ScaleState
from cjlink.workflows.scale.tables import UNADJUSTED_WIN_RATE, WIN_CHANCE, WIN_RATE, PartTables

_MOST_SETS_IN_PAIRS, _MOST_ITEMS, _MOST_GROUPS = 8, 10, 24
_OF_A_RANK_RANGE = 0.05


def scale_steps(scale: ScaleState) -> list[tuple[str, Stamp]]:
    return [*scale.other_stamps.items(), ("scale", scale.stamp)]


def model_digest(part: Part) -> str:
    """Of all that the modeller decided for a part."""
    rows = [getattr(part.rows, each.name) for each in fields(ScaleRows)]
    digest = hashlib.sha256(repr((part.cluster_names, list(part.needs))).encode())
    circles = part.items[:0] if part.circle_of is None else part.circle_of
    rungs = part.items[:0] if part.rungs is None else part.rungs.round(4)
    for array in (part.items, part.set_of, circles, rungs, list(part.needs.values()), *rows):
        # Adding zero turns −0 into 0.
        digest.update((np.asarray(array, "<f8").round(9) + 0.0).tobytes())
    return digest.hexdigest()


def _in_logits(scale: ScaleState) -> ScaleState:
    return evolve(scale, options=evolve(scale.options, unit=LOGIT))


def scale_faults(scale: ScaleState) -> Iterator[str]:
    yield from further_faults(scale.input.evidence)
    yield from anchor_faults(scale)


def scale_findings(scale: ScaleState) -> Findings:
    scale = _in_logits(scale)
    labels = named_fields(scale.stamp, "contract plugin seed")
    labels |= {f"{name} digest": found for name, found in scale.stamp.digests.items()}
    for fitted in scale.fits:
        part = fitted.part
        labels[f"failure of part {part.number}"] = fitted.failure_code
        labels[f"clusters of part {part.number}"] = list(part.cluster_names)
        labels[f"terms left out of part {part.number}"] = list(part.without)
        labels[f"model of part {part.number}"] = model_digest(part)
    findings = {"The": Finding.exact(labels)}

    tolerance, ess = registry().tolerance(scale.stamp.plugin), _least_sample_size(scale)
    rates = [name for name in (*WIN_RATE, *UNADJUSTED_WIN_RATE) if name in scale.placed_items]
    for what, table, keys, others in (
        ("item", scale.placed_items, ["set_id", "item_id"], rates),
        ("set", scale.sets, ["set_id", "part"], ["spread"]),
        ("group", scale.groups, ["set_id", "group", "part"], []),
        ("adjustment", scale.adjustments, ["name", "part"], []),
        ("difference", scale.differences, ["first", "second"], WIN_CHANCE),
        ("equivalent", scale.boundaries, ["from_set", "to_set", "part", "from_mark"], []),
    ):
        names = pd.Index([f"the {what} {tuple(key)}" for key in table[keys].to_numpy(object)])
        # The end of an interval has about three times the Monte Carlo error of a mean.
        mcse = 3 * table["sd"].to_numpy(float) / np.sqrt(ess)
        for column in (*ESTIMATE, *others):
            close = Finding.close(table[column].astype(float).set_axis(names), tolerance)
            findings[f"Among the {what}s, the {column} of"] = evolve(close, mcse=mcse)
    findings |= _of_customary_figures(scale, tolerance) | sharing_findings(scale)
    if ess == np.inf:
        findings |= _of_ranks_and_flags(scale, tolerance) | anchor_findings(scale, tolerance)
    return findings


def _of_customary_figures(scale: ScaleState, tolerance: float) -> Findings:
    findings: Findings = {}
    for fitted in scale.fits:
        if fitted.found and fitted.found.customary:
            for name in ("separation", "split_half", "infit_of_items", "infit_of_judges"):
                figures = pd.Series(getattr(fitted.found.customary, name))
                what = f"In part {fitted.part.number}, the {name} at position"
                findings[what] = Finding.close(figures, tolerance)
    return findings


def _least_sample_size(scale: ScaleState) -> float:
    """The effective one, in the tails. It is infinite unless the method samples."""
    audits = [x.diagnostics["audit_gate"] for x in scale.fits if "audit_gate" in x.diagnostics]
    return min((x["checks"]["min_ess_tail"]["value"] or 1 for x in audits), default=np.inf)


def _of_ranks_and_flags(scale: ScaleState, tolerance: float) -> Findings:
    """These move in steps, so a sampler's noise could move them by any amount."""
    judges = scale.judges
    flags = {
        f"the judge {(name, part)}": own
        for name, part, own in zip(judges["judge"], judges["part"], judges["flags"], strict=True)
    }
    ranges = scale.placed_items[["part", "rank_lower", "rank_upper"]].dropna().astype(float)
    widths = (ranges["rank_upper"] - ranges["rank_lower"]).groupby(ranges["part"]).mean()
    widths.index = pd.Index([f"part {number:.0f}" for number in widths.index])
    reliabilities = pd.Series({f"part {x['part']}": x["reliability"] for x in scale.parts})
    return {
        "The flags of": Finding.exact(flags),
        "The mean width of the rank ranges of": Finding.close(widths, _OF_A_RANK_RANGE),
        "The reliability of": Finding.close(reliabilities, tolerance),
    }


def scale_conclusions(scale: ScaleState) -> tuple[Conclusion, ...]:
    """Few sets in pairs, or many from the origin; and the leading items of a lone set."""
    scale, is_whole = _in_logits(scale), scale.n_parts == 1
    found = [each for tables in scale.by_fit for each in _of_part(tables, is_whole)]
    if is_whole and scale.fits[0].found:
        for row in scale.groups.head(_MOST_GROUPS).to_dict("records"):
            found.append(evolve(_of(f"{row['set_id']} {row['group']}".strip(), row), verdict=""))
        found += [_of(f"worth of {x['name']}", x) for x in scale.adjustments.to_dict("records")]
    return (*found, *sharing_conclusions(scale))


def _of_part(tables: PartTables, is_whole: bool) -> Iterator[Conclusion]:
    n_sets = len(tables.part.sets)
    where = "" if is_whole else f" in part {tables.part.number}"
    if tables.fit is None:
        yield Conclusion(f"fit{where}", verdict="invalid")
    elif tables.part.sets_are_parts:
        leaders = tables.items().query("rank == 1").groupby("part")["item_id"].first()
        for number, item in leaders.head(_MOST_GROUPS).items():
            yield Conclusion(f"first item in part {number}", verdict=item)
    elif n_sets > _MOST_SETS_IN_PAIRS:
        yield from (_of(f"mean of {x['set_id']}", x) for x in tables.sets().to_dict("records"))
    elif n_sets > 1:
        pairs = tables.differences().to_dict("records")
        yield from (_of(f"{x['first']} − {x['second']}", x) for x in pairs)
    else:
        items = tables.items().sort_values("rank", kind="stable")
        yield Conclusion(f"first item{where}", verdict=items["item_id"].iloc[0])
        if is_whole:
            leading = items.head(_MOST_ITEMS).to_dict("records")
            yield from (evolve(_of(f"item {x['item_id']}", x), verdict="") for x in leading)


def _of(name: str, row: dict[Any, Any]) -> Conclusion:
    ends = row["lower"], row["upper"]
    return Conclusion(name, (), "logits", row["mean"], *ends, direction(*ends))


def scale_analysis(scale: ScaleState) -> Analysis:
    reads = ["scale.method", DESIGN, JUDGE_FLAGS, QUESTIONS]
    reads += model_keys_read(scale.contract, str(scale.options.method))
    if footing_of(scale.input):
        reads.append(ANCHORER)
    if scale.options.shares_strength:
        reads.append(SHARER)
    if scale.options.covariate:
        reads.append("scale.equivalents")
    if any(each.part.without for each in scale.fits):
        reads.append("scale.fallback")
    reads.append(method_in(scale.options))
    if any("audit_gate" in x.diagnostics for x in scale.fits):
        reads.append(AUDIT_GATE)
    return Analysis(
        contract=scale.contract,
        seed=scale.options.seed,
        reads=tuple(reads),
        conclusions=scale_conclusions(scale),
        in_observable_unit=scale.in_observable_unit,
    )
