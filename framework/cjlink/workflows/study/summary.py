"""A study's run for people. The verdict comes first."""

from collections.abc import Iterator
from itertools import groupby

from cjlink.report.blocks import Block, Heading, Paragraph, Table
from cjlink.report.text import MISSING, counted, number, percent
from cjlink.workflows.reading import reading_blocks, reading_warnings
from cjlink.workflows.study.conditions import level_text, levels_text
from cjlink.workflows.study.figures import difference_table
from cjlink.workflows.study.inputs import Study
from cjlink.workflows.study.plan import Measure
from cjlink.workflows.study.result import StudyRun
from cjlink.workflows.study.wording import choice_text, error_text, smallest_text

# A wider table does not fit a terminal.
_METRICS_ACROSS = 4


def study_blocks(run: StudyRun) -> list[Block]:
    return [*verdict_blocks(run), *figure_blocks(run), *note_blocks(run)]


def verdict_blocks(run: StudyRun) -> Iterator[Block]:
    plan, study = run.plan, run.plan.study
    yield Paragraph(run.verdict.sentence, "answer")
    yield Paragraph("This holds for the designs that were tried, and may not for others.", "trust")
    if plan.pilot:
        said = "This pilot used other seeds than the frozen study does, and settles nothing."
        yield Paragraph(said, "warning")
    if study.under:
        said = "This is a reanalysis under another contract, and not the preregistered result."
        yield Paragraph(said, "warning")
    if run.history.reused:
        said = "were taken from an earlier run, which had fitted them just as this one would."
        yield Paragraph(f"{counted(run.history.reused, 'replication')} {said}", "aside")
    if timed := next(_deciding_times(run), None):
        said = f"The rule came down to {timed}, a time, so another run may end otherwise."
        yield Paragraph(said, "warning")
    if not run.complete:
        done = f"{run.replications:,} of {plan.replications:,} replications have finished."
        yield Paragraph(f"{done} `cjlink study run` goes on from there.", "warning")
    yield Paragraph(f"{study.protocol.name} ({plan.status}) asks: {study.protocol.question}")
    yield from amendment_blocks(study)
    yield from _choice(run)
    yield from _budgets(run)


def amendment_blocks(study: Study) -> Iterator[Block]:
    for each in study.pins.amendments:
        said = f"{each.name} amends {each.parent}. Reason: {each.reason} Changed: "
        named, unnamed = (f"{said}{each.changes_text(named=x)}." for x in (True, False))
        yield Paragraph(named, unnamed=unnamed)


def _with_error(value: float, mcse: float, measure: Measure) -> str:
    if measure.form == "share":
        shown, error = percent(value, 1), number(100 * mcse, 1)
    else:
        shown, error = number(value), number(mcse)
    return shown if shown == MISSING else f"{shown} ({error})"


def _choice(run: StudyRun) -> Iterator[Block]:
    rule, verdict = run.plan.study.protocol.decision.estimator, run.verdict
    measures = run.plan.measures
    if rule is None:
        return
    yield Heading("Which estimator")
    yield Paragraph(choice_text(rule))
    rows = []
    for found in verdict.findings:
        missed = f"missed in {len(found.missed_in)} of {verdict.conditions}"
        outcome = "met" if found.met else "missed" if found.worst == "the mean" else missed
        figure = _with_error(found.value, found.mcse, measures[found.metric])
        rows.append([found.estimator, found.requirement, outcome, found.worst, figure])
    if rows:
        yield Table(["estimator", "requirement", "", "worst", "figure"], rows, text_columns=4)
    rows = []
    for each in verdict.contests:
        pair = f"{each.estimator} less {each.other}"
        difference = _with_error(each.difference, each.mcse, measures[each.metric])
        rows.append([each.metric, pair, "beaten" * each.beaten, difference])
    if rows:
        yield Table(["metric", "estimators", "", "difference"], rows, text_columns=3)


def _budgets(run: StudyRun) -> Iterator[Block]:
    protocol = run.plan.study.protocol
    for name, budgets in groupby(run.verdict.budgets, lambda budget: budget.rule):
        rule = protocol.decision.smallest[name]
        rows: dict[tuple[str, str], list[str]] = {}
        for budget in budgets:
            level = f"none up to {level_text(budget.highest)}"
            level = level if budget.level is None else level_text(budget.level)
            rows.setdefault((budget.arm, levels_text(budget.given)), []).append(level)
        yield Heading(f"The least {rule.factor}: {name}")
        yield Paragraph(smallest_text(rule))
        cells = [[*where, *levels] for where, levels in rows.items()]
        yield Table(["arm", "given", *protocol.estimators], cells, text_columns=2)


def _deciding_times(run: StudyRun) -> Iterator[str]:
    """The times that decided the rule, or might on a machine half as fast."""
    choice = run.plan.study.protocol.decision.estimator
    for wanted in choice.prefer if choice else ():
        gaps = [c.difference for c in run.verdict.contests if c.metric == wanted.metric]
        if run.plan.measures[wanted.metric].timed and any(2 * gap >= wanted.margin for gap in gaps):
            yield wanted.metric


def figure_blocks(run: StudyRun) -> Iterator[Block]:
    """For each arm that has begun: every figure, and the mean paired differences."""
    plan, paired = run.plan, difference_table(run.scores, "arm")
    for name, arm in plan.study.protocol.arms.items():
        figures = run.figures[run.figures["arm"] == name]
        if not (metrics := list(figures["metric"][figures["n"] > 0].unique())):
            continue
        metrics.sort(key=list(plan.measures).index)
        cells: dict[tuple[str, str], dict[str, str]] = {}
        means = paired[paired["arm"] == name]
        for row in figures.to_dict("records") + means.to_dict("records"):
            if "condition" not in row:
                key = "mean difference", f"{row['estimator']} less {row['less']}"
            else:
                key = plan.conditions[row["condition"]].label, row["estimator"]
            cell = _with_error(row["value"], row["mcse"], plan.measures[row["metric"]])
            cells.setdefault(key, {})[row["metric"]] = cell
        yield Heading(f"Arm: {name}")
        if about := f"{arm.about} {arm.files.credit if arm.files else ''}".strip():
            yield Paragraph(about)
        for start in range(0, len(metrics), _METRICS_ACROSS):
            shown = metrics[start : start + _METRICS_ACROSS]
            rows = [[*key, *(found[metric] for metric in shown)] for key, found in cells.items()]
            yield Table(["condition", "estimator", *shown], rows, text_columns=2)


def note_blocks(run: StudyRun) -> Iterator[Block]:
    plan, study = run.plan, run.plan.study
    if len(run.failures):
        counts = run.failures.groupby(["estimator", "failure"], as_index=False)["fits"].sum()
        rows = [[estimator, cause, f"{fits:,}"] for estimator, cause, fits in counts.to_numpy()]
        yield Heading("Failed fits")
        yield Table(["estimator", "cause", "fits"], rows, text_columns=2)
        yield Paragraph(
            "A figure over valid fits flatters an estimator that fails on the hard samples. "
            "Read it with the failure rate, and compare estimators by their paired differences."
        )
    yield Heading("Notes")
    yield Paragraph("Monte Carlo standard errors are in brackets.")
    if unlinked := int((run.fits["status"] == "not linked").sum()):
        said = "had no cross rows to learn from: not linked, and scored on the offset's prior."
        yield Paragraph(f"{counted(unlinked, 'fit')} {said}")
    if any(arm.files for arm in study.protocol.arms.values()):
        yield Paragraph("On real files, the errors are those of the split alone, given the data.")
    for arm, reading in run.history.readings.items():
        yield from reading_blocks(reading, f"The file of the arm {arm!r}")
        yield from reading_warnings(reading)
    if study.protocol.decision.scopes():
        yield Paragraph(error_text(study.protocol.decision))
    rows = [
        [label, levels_text(plan.metric_sections[label]).removeprefix("plugin="), each.summary]
        for label, each in plan.measures.items()
    ]
    yield Table(["metric", "plugin", ""], rows, text_columns=3)
    said = f"Protocol digest {study.digest}, under the contract {study.contract.stamp}."
    yield Paragraph(said, "aside")
