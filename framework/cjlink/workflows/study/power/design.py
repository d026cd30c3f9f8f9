"""A plan, run on a simulated sample in place of its files."""

import math
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.errors import InputError, some
from cjlink.evidence.item_columns import heading_among
from cjlink.evidence.options import texts
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import dispatch
from cjlink.kernel.sections import Section, configured
from cjlink.kernel.yaml_text import line_of
from cjlink.model import Sample, Workers
from cjlink.model.modeller import JUDGE
from cjlink.workflows.link.estimators import choose_estimators
from cjlink.workflows.link.inputs import prepare_link_input
from cjlink.workflows.scale.display import ESTIMATE
from cjlink.workflows.scale.inputs import ScaleInput, cluster_column
from cjlink.workflows.scale.options import NONE
from cjlink.workflows.scale.selectors import keyed
from cjlink.workflows.study.analysis.commands import outcomes, planned_in
from cjlink.workflows.study.analysis.exclusions import analysed
from cjlink.workflows.study.analysis.of_link import PlannedLink
from cjlink.workflows.study.analysis.of_scale import PlannedScale
from cjlink.workflows.study.analysis.terms import Planned
from cjlink.workflows.study.conditions import conditions_of
from cjlink.workflows.study.contestants import SCALE, refuse_crash, steps_of
from cjlink.workflows.study.protocol import Protocol
from cjlink.workflows.study.samples import evidence_of, names_of, sorted_items

_UNSIMULATED = ("covariate", "adjust", "points", "draws", "top_response")


def planned_steps(analysis: Section, contract: Contract) -> Iterator[tuple[str, str, str]]:
    if isinstance(planned := planned_in(analysis), PlannedLink):
        contract, labels = choose_estimators(contract, texts(planned.estimator))
        return steps_of(contract, [*labels, *[SCALE] * planned.exclude.needs_a_fit])
    return steps_of(contract, [SCALE], analysis.get("method"))


def verdict_fits(
    plan: Protocol, sample: Sample, contract: Contract, seed: int
) -> Iterator[dict[str, Any]]:
    """A row of a run's fits for each hypothesis, whose verdict stands as the status."""
    planned, started = planned_in(plan.analysis), time.process_time()
    try:
        result = analysed(planned, _given(planned, sample), contract, seed, Workers()).result
    except InputError as error:
        cause = f"The plan cannot be run on a simulated sample: {error.cause}"
        raise InputError(cause, "Change the design under `power`, or the plan's rules.") from None
    for fit in (
        result.fits if isinstance(planned, PlannedScale) else (x.diagnostics for x in result.links)
    ):
        refuse_crash(fit.failure_code, fit.failure_message)
    found = outcomes(planned, plan.hypotheses, result)
    seconds = (time.process_time() - started) / len(found)
    for each in found:
        yield {
            "estimator": each.name,
            "status": each.verdict,
            "failure": " ".join(each.flags),
            "warnings": "",
            "true_offset": math.nan,
            **{f"delta_{name}": getattr(each, name) for name in ESTIMATE},
            "cpu_seconds": seconds,
            "phase_a_seconds": 0.0,
        }


def _given(planned: Planned, sample: Sample) -> Any:
    if planned.ordered is False:
        sample = evolve(sample, rows=evolve(sample.rows, ordered=np.zeros(len(sample.rows), bool)))
    if isinstance(planned, PlannedLink):
        return prepare_link_input(evidence_of(sample), hub=planned.hub, spoke=planned.spoke or None)
    assert isinstance(planned, PlannedScale)
    named = [cluster_column(x) for x in texts(planned.cluster) if x not in (NONE, JUDGE)]
    evidence, order = evidence_of(sample, *named[:1]), sorted_items(sample).index
    traits = {planned.by: sample.groups, planned.nested: sample.nests}
    columns = {name: names_of(x)[order] for name, x in traits.items() if name and x is not None}
    return ScaleInput(evidence, pd.DataFrame(columns, evidence.items.index, dtype=object))


def refuse_unsimulated(plan: Protocol, source: object) -> None:
    """A plan is simulated as it stands or not at all, so a sample must have all that it names."""
    planned, row = planned_in(plan.analysis), line_of("power", source)
    lacking = [f"`{key}`" for key in _UNSIMULATED if plan.analysis.get(key)]
    lacking += ["an equating"] * (not isinstance(planned, PlannedScale | PlannedLink))
    if plan.power and lacking:
        cause = f"power is asked for, and no simulated sample has what {lacking[0]} needs."
        raise InputError(cause, "Remove `power`, and justify the sample in `notes`.", source, row)
    for condition in conditions_of(plan.simulated) if plan.power else ():
        plugin, settings = configured(condition.data, "simulator", condition.arm)
        sample = dispatch(plugin, "simulate", settings, np.random.default_rng(plan.seed))
        for cause in _unmet(plan, sample):
            key = f"power.{condition.arm}"
            mend = "Give the simulator the sets, groups, nests and clusters of the real study."
            raise InputError(f"{key} simulates no {cause}.", mend, source, line_of(key, source))


def _unmet(plan: Protocol, sample: Sample) -> Iterator[str]:
    options, groups = plan.analysis, () if sample.groups is None else set(sample.groups)
    clusters = set(texts(options.get("cluster"))) - {NONE, JUDGE}
    if options.get("by") and not groups:
        yield "groups, which `by` needs"
    if options.get("nested") and sample.nests is None:
        yield "nests, which `nested` needs"
    if len(clusters) > (sample.rows.cluster is not None):
        yield f"cluster for {some(sorted(clusters))}"
    named = [text for each in plan.hypotheses.values() for text in (each.first, each.second)]
    for text in (*named, *texts(options.get("origin")), *texts(options.get("spoke"))):
        for key, value in keyed(text).items():
            of_groups = heading_among(key, ["group", options.get("by", "")])
            if value not in (sample.names if key == "set" else groups if of_groups else ()):
                yield f"{key} {value!r}"
