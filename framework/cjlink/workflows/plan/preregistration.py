"""A plan's preregistration, under the headings of the Open Science Framework's form."""

from collections.abc import Iterator
from typing import Any

from cjlink.errors import listed
from cjlink.report.blocks import Block, Table
from cjlink.report.provenance import description_of
from cjlink.workflows.plan.code_pins import builds_text
from cjlink.workflows.plan.commands.interface import Command
from cjlink.workflows.plan.inputs import command_in
from cjlink.workflows.plan.options import Exclude, PlannedSample
from cjlink.workflows.plan.power.report import rationale_blocks
from cjlink.workflows.plan.power.result import Power
from cjlink.workflows.plan.stopping import fewest_for_a_lone_look, levels_at, windows
from cjlink.workflows.plan.wording import (
    DEPOSIT,
    anchors_text,
    excluded_text,
    hypothesis_text,
    level_text,
    stopping_text,
    verdict_rule_text,
)
from cjlink.workflows.protocol.report import without_names
from cjlink.workflows.protocol.resolved import Study
from cjlink.workflows.protocol.schema import Stopping
from cjlink.workflows.verdicts import LOOK_RULES

_UNSTATED = "The plan does not say."


def plan_sections(study: Study, power: Power | None) -> dict[str, list[str | Block]]:
    plan = study.protocol
    form = plan.form
    command = command_in(plan.analysis)
    contract = command.under(study.contract)
    return {
        "Study information: title": [plan.question],
        "Study information: description": [*plan.notes] if plan.notes else [_UNSTATED],
        "Study information: hypotheses": [
            f"{name}: {hypothesis_text(command, each)}." for name, each in plan.hypotheses.items()
        ],
        "Design plan: study type": [form.study_type or _UNSTATED],
        "Design plan: blinding": [form.blinding or _UNSTATED],
        "Design plan: study design": [form.study_design or _UNSTATED],
        "Design plan: randomization": [form.randomization or _UNSTATED],
        "Sampling plan: existing data": [
            form.existing_data or _UNSTATED,
            f"The plan was frozen at {study.pins.frozen_at}. {DEPOSIT}",
        ],
        "Sampling plan: data collection procedures": [form.data_collection or _UNSTATED],
        "Sampling plan: sample size": [_sample_text(command.own.sample, plan.stopping)],
        "Sampling plan: sample size rationale": _rationale(power),
        "Sampling plan: stopping rule": list(_stopping_rule(study)),
        "Variables: manipulated variables": [form.manipulated_variables or _UNSTATED],
        "Variables: measured variables": ["The outcome of each comparison of two items."],
        "Variables: indices": ["Each item's location on the scale that the analysis fits."],
        "Analysis plan: statistical models": [
            _options_text(command),
            f"The model and its priors are fixed by the contract {contract.stamp}, digest "
            f"{contract.digest}. The seed is {plan.seed}.",
            *_code(study),
            *filter(None, [anchors_text(study, command)]),
        ],
        "Analysis plan: transformations": [f"Estimates are in {command.unit_name}."],
        "Analysis plan: inference criteria": [verdict_rule_text(contract)],
        "Analysis plan: data exclusion": [_exclusion_text(command.own.exclude)],
        "Analysis plan: missing data": [
            "A comparison with no outcome is not imputed. A hypothesis about something that the "
            "data lack gets no verdict. A sample short of the plan is analysed, as a deviation."
        ],
        "Analysis plan: exploratory analysis": [
            "Anything else that is asked of the result is labelled exploratory."
        ],
    }


def _stopping_rule(study: Study) -> Iterator[str | Block]:
    plan = study.protocol
    if plan.stopping:
        yield stopping_text(plan.stopping)
    if fewest := fewest_for_a_lone_look(plan):
        yield f"It looks at the data once, when it has at least {fewest:,} judgements."
    if plan.looks:
        yield description_of(study.contract, LOOK_RULES, planned=True)
        rows = []
        for number, (least, most) in enumerate(windows(plan), 1):
            levels = levels_at(plan, study.contract, number).values()
            rows.append([str(number), f"{least:,} to {most:,}", *map(level_text, levels)])
        yield Table(["look", "judgements", *(f"level of {x}" for x in plan.hypotheses)], rows)
    if plan.form.stopping_rule or not plan.stopping:
        yield plan.form.stopping_rule or _UNSTATED


def _code(study: Study) -> Iterator[str]:
    if code := study.pins.code:
        said = f"The plugins are {builds_text(code.plugins)}."
        if code.numbers:
            said += " The lock has their numbers on a small problem, and a run checks those again."
        yield said


def _rationale(power: Power | None) -> list[str | Block]:
    if power is None:
        return ["The plan has no analysis of its power."]
    opening = "These are the chances of each verdict, if the truth is as each scenario states."
    return [opening, *rationale_blocks(power)]


def _sample_text(sample: PlannedSample, stopping: Stopping | None) -> str:
    sizes = [f"{least:,} {what}" for what, least in sample.least.items() if least]
    said = [f"At least {listed(sizes)}, after the exclusions."] if sizes else []
    if stopping:
        said.append(f"At most {stopping.rows_at_most:,} judgements, before any exclusion.")
    return " ".join(said) if said else "No size is planned."


def _exclusion_text(rules: Exclude) -> str:
    if not rules.in_use:
        return "No judge is excluded."
    steps = [f"({at}) {excluded_text(rules, rule)}" for at, rule in enumerate(rules.in_use, 1)]
    said = f"These are excluded, once and in this order: {'; '.join(steps)}."
    if rules.needs_a_fit:
        said += " Misfit is read from one scale of those whom the earlier rules have left."
    return said


def _options_text(command: Command[Any]) -> str:
    """Each option that has a value. To be false is one only where that is not the default."""
    given = {"judgements": command.own.judgements}
    for key, each in command.option_keys().items():
        value = command.keywords[key]
        if value or value != each.default:
            given[key] = value
    shown = without_names(given, "analysis")
    options = "; ".join(f"{key}: {_value_text(value)}" for key, value in shown.items())
    return f"`cjlink {command.own.command}`, with {options}. The rest are defaults."


def _value_text(value: object) -> str:
    if isinstance(value, dict):
        # A key of `where` may bring its own operator.
        names = [key if key.endswith("!=") else f"{key} =" for key in value]
        entries = map(_value_text, value.values())
        return ", ".join(f"{name} {entry}" for name, entry in zip(names, entries, strict=True))
    if isinstance(value, list):
        return ", ".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
