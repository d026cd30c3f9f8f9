"""A plan's preregistration, under the headings of the Open Science Framework's form."""

from cjlink.report.blocks import Block
from cjlink.workflows.study.analysis import wording
from cjlink.workflows.study.analysis.commands import planned_in
from cjlink.workflows.study.inputs import Study
from cjlink.workflows.study.power.result import Power
from cjlink.workflows.study.power.summary import scenario_blocks

_UNSTATED = "The plan does not say."


def plan_sections(study: Study, power: Power | None) -> dict[str, list[str | Block]]:
    plan, planned = study.protocol, planned_in(study.protocol.analysis)
    form, contract = plan.form, planned.under(study.contract)
    return {
        "Study information: title": [plan.question],
        "Study information: description": [*plan.notes] or [_UNSTATED],
        "Study information: hypotheses": [
            f"{name}: {wording.hypothesis_text(planned, each)}."
            for name, each in plan.hypotheses.items()
        ],
        "Design plan: study type": [form.study_type or _UNSTATED],
        "Design plan: blinding": [form.blinding or _UNSTATED],
        "Design plan: study design": [form.study_design or _UNSTATED],
        "Design plan: randomization": [form.randomization or _UNSTATED],
        "Sampling plan: existing data": [
            form.existing_data or _UNSTATED,
            f"The plan was frozen at {study.pins.frozen_at}. {wording.DEPOSIT}",
        ],
        "Sampling plan: data collection procedures": [form.data_collection or _UNSTATED],
        "Sampling plan: sample size": [wording.sample_text(planned)],
        "Sampling plan: sample size rationale": [
            "These are the chances of each verdict, if the truth is as each scenario states.",
            *scenario_blocks(power),
        ]
        if power
        else ["The plan has no analysis of its power."],
        "Sampling plan: stopping rule": [form.stopping_rule or _UNSTATED],
        "Variables: manipulated variables": [form.manipulated_variables or _UNSTATED],
        "Variables: measured variables": ["The outcome of each comparison of two items."],
        "Variables: indices": ["Each item's location on the scale that the analysis fits."],
        "Analysis plan: statistical models": [
            wording.options_text(planned),
            f"The model and its priors are fixed by the contract {contract.stamp}, digest "
            f"{contract.digest}. The seed is {plan.seed}.",
        ],
        "Analysis plan: transformations": [f"Estimates are in {planned.unit_name}."],
        "Analysis plan: inference criteria": [wording.RULE],
        "Analysis plan: data exclusion": [wording.exclusion_text(planned)],
        "Analysis plan: missing data": [
            "A comparison with no outcome is not imputed. A hypothesis about something that the "
            "data lack gets no verdict. A sample short of the plan is analysed, as a deviation."
        ],
        "Analysis plan: exploratory analysis": [
            "Anything else that is asked of the result is labelled exploratory."
        ],
    }
