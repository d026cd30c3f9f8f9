"""The page of a preregistered run: the plan against the outcome, and then the rest of the fit."""

from collections.abc import Iterator
from functools import partial
from itertools import takewhile

import numpy as np
from attrs import evolve

from cjlink.report import charts
from cjlink.report.blocks import Fold, Heading, Listing, OfJudges, Paragraph, Part, Plot
from cjlink.report.provenance import PROVENANCE, Methods, flat_report
from cjlink.report.sections import Report, flat
from cjlink.report.text import counted, interval, number, yaml_text
from cjlink.workflows.study.analysis.exclusions import rule_texts
from cjlink.workflows.study.analysis.result import Preregistered
from cjlink.workflows.study.analysis.summary import HYPOTHESES, chance_text, outcome_blocks
from cjlink.workflows.study.analysis.wording import RULE, hypothesis_text
from cjlink.workflows.study.inputs import without
from cjlink.workflows.study.protocol import without_names

_MOST_DRAWN = 24


def plan_report(run: Preregistered) -> Report:
    study, inner, parts = run.study, run.exploratory, list[Part](outcome_blocks(run))
    caption = (
        "Each point is an estimate, with its 95% interval. The shaded stretch is where the "
        "hypothesis says that the truth lies."
    )
    plot = Plot("hypotheses", "Each estimate against its hypothesis", caption, partial(_chart, run))
    if any(np.isfinite(each.mean) for each in run.hypotheses):
        parts.insert(parts.index(HYPOTHESES) + 2, plot)
    tree = without(study.content, "pinned")
    listing = OfJudges([Listing(yaml_text(without_names(tree)))], named=[Listing(yaml_text(tree))])
    report = flat_report(
        "Exploratory analysis" if run.status in ("draft", "reanalysis") else "Preregistered study",
        study.protocol.question,
        [*parts, *_exploratory(inner.workflow.report(inner))],
        run.contract,
        inner.workflow.steps(inner),
        {"plan": study.digest, "data": run.data},
        _methods(run),
        Fold("The whole plan", [listing]),
    )
    return evolve(report, standing=f"Plan {study.protocol.name} ({run.status}). {report.standing}")


def _exploratory(own: Report) -> Iterator[Part]:
    yield Heading("Exploratory: the whole fit")
    yield Paragraph("Whatever follows beyond the hypotheses above was not planned.", "aside")
    for part in takewhile(lambda part: part != Heading(PROVENANCE), flat(own.sections)):
        if isinstance(part, Heading):
            yield Heading(f"Exploratory: {part.text[0].lower()}{part.text[1:]}")
        elif isinstance(part, Paragraph) and part.tone == "answer":
            yield evolve(part, tone="plain")
        else:
            yield part


def _methods(run: Preregistered) -> Methods:
    study, rules = run.study, rule_texts(run.planned.exclude)
    plan = f"the plan {study.protocol.name} (SHA-256 {study.digest[:12]})"
    if run.status in ("draft", "reanalysis"):
        yield f"This exploratory analysis was based on {plan}."
    else:
        yield f"The analysis and hypotheses were fixed in {plan}, frozen at {study.pins.frozen_at}."
    for amendment in study.pins.amendments:
        yield f"It amended {amendment.parent}, for this reason: {amendment.reason.rstrip('.')}."
        yield f"That changed {amendment.changes_text(named=False)}."
    for rule in run.exclusions:
        size = f"{counted(len(rule.judges), 'judge')}, {counted(rule.judgements, 'judgement')}"
        none = "none could be identified" if rule.hindrance else "there were none"
        yield f"We excluded {rules[rule.rule]} ({size if rule.judges else none})."
    yield from run.planned.methods(run.exploratory)
    yield RULE
    for each in run.hypotheses:
        said = hypothesis_text(run.planned, study.protocol.hypotheses[each.name])
        found = (
            f"estimate {number(each.mean, 2)}, 95% interval {interval(each.lower, each.upper)}, "
            f"probability {chance_text(each)}"
        )
        ending = "got no verdict" if each.flags else f"was {each.verdict} ({found})"
        yield f"The hypothesis that {said} {ending}."
    yield (
        "These were the deviations." if run.deviations else "There was no deviation from the plan."
    )
    yield from (each.text for each in run.deviations)


def _chart(run: Preregistered) -> charts.Chart:
    drawn = run.hypotheses[:_MOST_DRAWN]
    mean, lower, upper = np.array([(x.mean, x.lower, x.upper) for x in drawn]).T
    bounds = np.array([run.study.protocol.hypotheses[x.name].bounds for x in drawn])
    marks = np.r_[0, mean, lower, upper, bounds.ravel()]
    left, right = (pick(marks[np.isfinite(marks)]) for pick in (np.min, np.max))
    left, right = left - 0.15 * (right - left or 1), right + 0.15 * (right - left or 1)
    figure, axes = charts.chart(0.8 + 0.5 * len(drawn), run.planned.unit_name.capitalize())
    charts.name_rows(axes, [f"{charts.label(x.name)}\n{x.verdict}" for x in drawn])
    at, (least, most) = np.arange(len(drawn)), bounds.clip(left, right).T
    axes.barh(at, most - least, 0.7, least, color=charts.BLUE, alpha=0.14, linewidth=0)
    charts.bars(axes, at, lower, upper, color=charts.INK)
    charts.dots(axes, mean, at, color=charts.INK, marker="o")
    charts.guide(axes, x=0)
    axes.set_xlim(left, right)
    return figure
