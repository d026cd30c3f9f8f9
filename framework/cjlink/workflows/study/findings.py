"""A run's findings: each fit's outcome, times aside; its faults; and what it concludes."""

import math
from collections.abc import Iterator

import numpy as np
from attrs import evolve

from cjlink.errors import PluginError
from cjlink.kernel.registry import registry
from cjlink.kernel.trees import is_under, leaves
from cjlink.report.text import counted
from cjlink.workflows.findings import Findings, table_findings
from cjlink.workflows.lineage import Analysis, Conclusion
from cjlink.workflows.study.conditions import conditions_of, level_text, levels_text
from cjlink.workflows.study.replication import score_column
from cjlink.workflows.study.result import StudyRun


def study_findings(run: StudyRun) -> Findings:
    plan, fits = run.plan, run.fits.drop_duplicates(["condition", "replication", "estimator"])
    fits = fits[fits["condition"] < len(plan.conditions)]
    scores = [score_column(name) for name, measure in plan.measures.items() if not measure.timed]
    offset = [f"delta_{part}" for part in ("mean", "sd", "lower", "upper")]
    table = fits[["status", "failure", "true_offset", *offset, *scores]]
    rows = fits[["condition", "replication", "estimator"]].to_numpy(object)
    names = [condition.name for condition in plan.conditions]
    labels = [f"{names[at]}, replication {number}, {label}" for at, number, label in rows]
    of_label = {
        job: registry().tolerance(key) for job, key, kind in plan.steps if kind == "estimator"
    }
    # The joint scale, or a plan's hypothesis, goes by all that fitted it.
    other = max(registry().tolerance(key) for _, key, _ in plan.steps)
    tolerance = np.array([of_label.get(label, other) for label in fits["estimator"]], np.float64)
    found = table_findings("The ", table.set_axis(labels), tolerance)
    return {name: evolve(finding, sampled=True) for name, finding in found.items()}


def study_faults(run: StudyRun) -> Iterator[str]:
    plan = run.plan
    sizes = [None, plan.conditions[0].replications] if plan.pilot else [None]
    if all(conditions_of(plan.study.protocol, size) != plan.conditions for size in sizes):
        yield "The stored conditions are not those of the stored protocol."
    for at, fits in run.fits.groupby("condition"):
        condition = plan.conditions[int(str(at))]
        numbers = fits["replication"].unique()
        planned = list(condition.estimators) * len(numbers)
        if fits["estimator"].tolist() != planned or numbers.max() >= condition.replications:
            yield f"{condition.name}: the stored fits are not those that were planned."
    if crashes := int((run.fits["failure"] == PluginError.code).sum()):
        yield (
            f"In {counted(crashes, 'fit')} a plugin raised an exception, which was stored as a "
            "failure. Mend the plugin and run the study again: those replications are refitted."
        )


def study_analysis(run: StudyRun) -> Analysis:
    """The verdict and the budgets, and the mean of each metric that the rule turns on."""
    plan, verdict, protocol = run.plan, run.verdict, run.plan.study.protocol
    conclusions = []
    if rule := protocol.decision.estimator:
        chosen = f"choose {verdict.chosen}" if verdict.chosen else "no decision"
        conclusions.append(Conclusion("verdict", verdict=chosen))
    for budget in verdict.budgets:
        where = ", ".join(filter(None, [budget.estimator, budget.arm, levels_text(budget.given)]))
        level = "none" if budget.level is None else level_text(budget.level)
        conclusions.append(
            Conclusion(f"least {budget.factor} ({budget.rule}): {where}", verdict=level)
        )
    scope = [at for at, x in enumerate(plan.conditions) if rule and x.is_in(rule)]
    metrics = (
        [x.metric for x in rule.require] + [x.metric for x in rule.prefer]
        if rule
        else plan.measures
    )
    for metric in dict.fromkeys(x for x in metrics if not plan.measures[x].timed):
        for label in protocol.estimators:
            own = scope or [at for at, x in enumerate(plan.conditions) if label in x.estimators]
            if own and not math.isnan((figure := run.scores.figure(own, label, metric)).value):
                unit = "share" if plan.measures[metric].form == "share" else metric
                conclusions.append(
                    Conclusion(
                        f"mean {metric} of {label}", (), unit, figure.value, *figure.limits()
                    )
                )
    sections = plan.keys_read(plan.estimators)
    reads = tuple(
        key
        for key in leaves(run.contract.content)
        if is_under(key, sections) and not all(key in x.overrides for x in plan.conditions)
    )
    return Analysis(
        contract=run.contract, seed=protocol.seed, reads=reads, conclusions=tuple(conclusions)
    )
