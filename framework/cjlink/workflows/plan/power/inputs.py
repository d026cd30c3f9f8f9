"""Type a plan's scenarios. A plan is simulated as it stands, or not at all."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from attrs import evolve

from cjlink.errors import InputError, some
from cjlink.evidence.item_columns import heading_among
from cjlink.evidence.options import texts
from cjlink.kernel.contract import Contract
from cjlink.kernel.typed import untyped
from cjlink.kernel.yaml_text import line_of
from cjlink.model import Sample
from cjlink.model.modeller import JUDGE
from cjlink.workflows.plan.commands.interface import Simulable
from cjlink.workflows.plan.inputs import command_in
from cjlink.workflows.protocol.resolved import PINS, Study, without
from cjlink.workflows.protocol.schema import Form, Protocol
from cjlink.workflows.replication.conditions import conditions_of, refuse_large, typed_arm
from cjlink.workflows.replication.jobs import simulated
from cjlink.workflows.scale.options import NONE
from cjlink.workflows.scale.selectors import keyed

_UNSIMULATED = ("covariate", "adjust", "points", "draws", "top_response")
"""The options that need something which no simulated sample has."""
_CHANGE_NO_CHANCE = ("sample", "title", "higher", "where", "columns", "outcomes")


def with_typed_scenarios(plan: Protocol, contract: Contract, source: object) -> Protocol:
    if not plan.power:
        return plan
    refuse_large(plan, source)
    scenarios = {}
    for name, arm in plan.power.items():
        path = f"power.{name}"
        if arm.files or arm.estimators:
            cause = f"{path} takes a `simulator`, `replications`, a `grid` and `about` alone."
            raise InputError(cause, "Remove the rest.", source, line_of(path, source))
        scenarios[name] = typed_arm(arm, contract, path, source)
    plan = evolve(plan, power=scenarios)
    _refuse_unsimulated_options(plan, source)
    _refuse_unsimulated_names(plan, source)
    return plan


def _refuse_unsimulated_options(plan: Protocol, source: object) -> None:
    lacking = [f"`{key}`" for key in _UNSIMULATED if plan.analysis.get(key)]
    if not isinstance(command_in(plan.analysis), Simulable):
        lacking.append("an equating")
    if lacking:
        cause = f"power is asked for, and no simulated sample has what {lacking[0]} needs."
        mend = "Remove `power`, and justify the sample in `notes`."
        raise InputError(cause, mend, source, line_of("power", source))


def _refuse_unsimulated_names(plan: Protocol, source: object) -> None:
    for condition in conditions_of(plan):
        sample = simulated(condition, np.random.default_rng(plan.seed))
        if lacking := next(_lacking(plan, sample), None):
            key = f"power.{condition.arm}"
            mend = "Give the simulator the sets, groups, nests and clusters of the real study."
            raise InputError(f"{key} simulates no {lacking}.", mend, source, line_of(key, source))


def _lacking(plan: Protocol, sample: Sample) -> Iterator[str]:
    """What the plan names, and the sample does not have."""
    options = plan.analysis
    groups = set() if sample.groups is None else set(sample.groups)
    if options.get("by") and not groups:
        yield "groups, which `by` needs"
    if options.get("nested") and sample.nests is None:
        yield "nests, which `nested` needs"
    clusters = set(texts(options.get("cluster"))) - {NONE, JUDGE}
    clusters_simulated = 0 if sample.rows.cluster is None else 1
    if len(clusters) > clusters_simulated:
        yield f"cluster for {some(sorted(clusters))}"

    selectors = [text for each in plan.hypotheses.values() for text in (each.first, each.second)]
    for selector in (*selectors, *texts(options.get("origin")), *texts(options.get("spoke"))):
        for key, value in keyed(selector).items():
            if key == "set":
                is_simulated = value in sample.names
            else:
                names_groups = heading_among(key, ["group", options.get("by", "")])
                is_simulated = bool(names_groups) and value in groups
            if not is_simulated:
                yield f"{key} {value!r}"


def design_of(study: Study, source: Path) -> Study:
    """It keeps only what can change a chance, so the rest of a draft can be edited afterwards."""
    plan = study.protocol
    if not plan.power:
        mend = "In a plan with an `analysis`, give it a scenario's `simulator` and `replications`."
        raise InputError("The protocol has no `power`.", mend, source)
    analysis = without(plan.analysis, *_CHANGE_NO_CHANCE)
    analysis["exclude"] = without(analysis["exclude"], "judges")
    bare = evolve(
        plan,
        version=1,
        extends="",
        reason="",
        question="How likely is each verdict?",
        notes=[],
        form=Form(),
        analysis=analysis,
    )
    pins: dict[str, Any] = without(study.content[PINS], "frozen_at") | {"amendments": []}
    return Study(untyped(bare) | {PINS: pins}, locked=True)
