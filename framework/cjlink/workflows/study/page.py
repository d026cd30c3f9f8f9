"""The page of a study: its verdict, then each metric across the conditions."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from attrs import asdict, evolve

from cjlink.kernel.registry import registry
from cjlink.report.blocks import Fold, Heading, Listing, OfJudges, Paragraph, Part, Plot
from cjlink.report.page import shortened
from cjlink.report.provenance import flat_report
from cjlink.report.sections import Report, sections_of
from cjlink.report.text import yaml_text
from cjlink.workflows.study.methods import study_methods
from cjlink.workflows.study.plots import metric_chart, wants_log_axis
from cjlink.workflows.study.protocol import without_names
from cjlink.workflows.study.result import StudyRun
from cjlink.workflows.study.summary import figure_blocks, note_blocks, verdict_blocks

_CONDITIONS_A_PLOT, _MOST_PLOTS_A_METRIC = 28, 4
_BETTER = {"lower": " Lower is better.", "higher": " Higher is better.", "neither": ""}


def study_report(run: StudyRun) -> Report:
    plan, study, protocol = run.plan, run.plan.study, run.plan.study.protocol
    parts = [*verdict_blocks(run), *_metric_parts(run)]
    parts.append(Heading("Every figure, with the paired differences"))
    for arm in sections_of(figure_blocks(run))[1:]:
        tables = [short for part in arm.parts for short in shortened(part)]
        parts += tables if len(protocol.arms) == 1 else [Fold(arm.heading, tables)]
    parts += note_blocks(run)
    steps = plan.stamps
    digests = {"protocol": study.digest} | {f"data of {k}": v for k, v in study.pins.data.items()}
    tree = asdict(protocol)
    listing = OfJudges([Listing(yaml_text(without_names(tree)))], named=[Listing(yaml_text(tree))])
    whole = Fold("The whole protocol", [listing])
    closing = study.contract, steps, digests, study_methods(run), whole
    report = flat_report("Study", f"The study {protocol.name}", parts, *closing)
    return evolve(report, standing=f"Protocol {protocol.name} ({plan.status}). {report.standing}")


def _metric_parts(run: StudyRun) -> Iterator[Part]:
    """In a large study, only the metrics that the decision rests on lie open."""
    plan, rule = run.plan, run.plan.study.protocol.decision.estimator
    decisive = [x.metric for x in rule.require] + [x.metric for x in rule.prefer] if rule else []
    small = len(plan.conditions) <= _CONDITIONS_A_PLOT / 2
    yield Heading("Each metric across the conditions")
    yield Paragraph(
        "A row is a condition, and a point is one estimator's figure in it. The bar is its 95% "
        "Monte Carlo interval: how far the figure might move if the study were run on other seeds. "
        "All the estimators saw the same data, so compare them by their paired differences.",
        "aside",
    )
    for position, metric in enumerate(dict.fromkeys([*decisive, *plan.measures])):
        if parts := list(_metric_plots(run, metric)):
            lies_open = small or metric in decisive or position == 0
            yield from parts if lies_open else [Fold(metric, parts)]


def _metric_plots(run: StudyRun, metric: str) -> Iterator[Part]:
    plan, measure = run.plan, run.plan.measures[metric]
    figures = run.figures[(run.figures["metric"] == metric) & (run.figures["n"] > 0)]
    conditions = figures["condition"].unique()
    estimators = list(dict.fromkeys([*plan.study.protocol.estimators, *plan.estimators]))
    ideal, meaning = getattr(registry().plugins.get(measure.plugin), "ideal", None) or (None, "")
    count = -(-len(conditions) // _CONDITIONS_A_PLOT)
    for at, some in enumerate(np.array_split(conditions, count) if count else []):
        if at == _MOST_PLOTS_A_METRIC:
            yield Paragraph("Later conditions are not drawn. The CSV tables hold them.", "aside")
            return
        own = figures[figures["condition"].isin(some)]
        caption = measure.summary + (_BETTER[measure.better] if ideal is None else "")
        if wants_log_axis(own, measure.form == "share"):
            caption += " The axis is logarithmic."
        elif ideal is not None:
            caption += f" The dashed line marks {meaning}."
        yield Plot(
            f"{metric}.{at + 1}" if at else metric,
            metric + f", {at + 1} of {count}" * (count > 1),
            f"{caption} Bars are 95% Monte Carlo intervals.",
            partial(metric_chart, own, plan, estimators, ideal),
        )
