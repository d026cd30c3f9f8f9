"""A plan's power: its warnings, and its sections for the terminal, the page and the deposit."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from cjlink.errors import listed
from cjlink.model import Caveat
from cjlink.model.plan_rules import VERDICTS
from cjlink.report.blocks import Block, Heading, Paragraph, Table
from cjlink.report.provenance import Methods, described, stamped_report
from cjlink.report.sections import Report, Section
from cjlink.report.text import number, percent, percent_interval
from cjlink.workflows.plan.power.result import Power
from cjlink.workflows.plan.power.schedule import EXPECTED
from cjlink.workflows.plan.wording import hypothesis_text, stopping_text
from cjlink.workflows.replication.conditions import levels_text

_ENOUGH = 100  # A chance is then known to within ten points.
_KEY = Paragraph(
    "Brackets hold each chance's interval, which more simulated studies would narrow. Each study "
    "was analysed by the plan, with its exclusion rules, except that it had no times and no judge "
    "who was named in advance.",
    "aside",
)


def power_warnings(run: Power) -> Iterator[Caveat]:
    if not run.complete:
        done = f"{run.replications:,} of {run.plan.replications:,} simulated studies have finished."
        yield Caveat("unfinished", f"{done} `cjlink study power` goes on from there.")
    if few := [name for name, x in run.study.protocol.power.items() if x.replications < _ENOUGH]:
        names = listed(f"“{name}”" for name in few)
        said = f"So few simulated studies give only a rough guide for {names}."
        yield Caveat("few_replications", f"{said} Use {_ENOUGH} or more.", {"scenarios": few})


def power_report(run: Power) -> Report:
    design = run.study
    sections = [Section("", _lead(run))]
    for name in design.protocol.power:
        sections.append(Section(_heading(name), _scenario_parts(run, name)))
    sections[-1].parts.append(_KEY)
    title = f"The power of {design.protocol.id}"
    digests = {"design": design.digest}
    methods = partial(_methods, run)
    return stamped_report("Power", title, sections, run.contract, run.plan.stamps, digests, methods)


def rationale_blocks(run: Power) -> Iterator[Block]:
    """What a preregistration gives of it."""
    for name in run.study.protocol.power:
        yield Heading(_heading(name))
        yield from _scenario_parts(run, name)
    yield from power_warnings(run)
    yield _KEY


def _lead(run: Power) -> Iterator[Paragraph]:
    yield Paragraph(_answer(run.chances), "answer")
    yield Paragraph("This is a simulation, and holds as far as your study is like it.", "trust")
    for name, each in run.study.protocol.hypotheses.items():
        yield Paragraph(f"“{name}” says that {hypothesis_text(run.plan.command, each)}.")
    if stopping := run.study.protocol.stopping:
        yield Paragraph(stopping_text(stopping))


def _answer(chances: pd.DataFrame) -> str:
    """For the first scenario, over its designs."""
    of_support = chances[chances["verdict"] == "supported"].dropna(subset="chance")
    if of_support.empty:
        return "No simulated study has finished yet."
    scenario = of_support["scenario"].iloc[0]
    own = of_support[of_support["scenario"] == scenario]
    ranges = []
    for name, chance in own.groupby("hypothesis", sort=False)["chance"]:
        ends = dict.fromkeys([percent(chance.min()), percent(chance.max())])
        ranges.append(f"{' to '.join(ends)} for “{name}”")
    truth = f"If the truth is as in the scenario “{scenario}”"
    said = f"{truth}, the chance of support is {listed(ranges)}"
    designs = own["condition"].nunique()
    if designs > 1:
        said += f", over the {designs:,} designs below"
    if EXPECTED in own:
        ends = dict.fromkeys([number(own[EXPECTED].min(), 0), number(own[EXPECTED].max(), 0)])
        said += f". The expected sample is {' to '.join(ends)} judgements"
    return f"{said}."


def _heading(scenario: str) -> str:
    return f"Scenario: {scenario}"


def _scenario_parts(run: Power, name: str) -> Iterator[Paragraph | Table]:
    plan = run.study.protocol
    arm = plan.power[name]
    own = run.chances[run.chances["scenario"] == name]
    rows = []
    for hypothesis in plan.hypotheses:
        for at, found in own[own["hypothesis"] == hypothesis].groupby("condition"):
            cells = map(_chance_text, found["chance"], found["lower"], found["upper"])
            rows.append([hypothesis, run.plan.conditions[int(str(at))].label, *cells])
    if arm.about:
        yield Paragraph(arm.about)
    yield Table(["hypothesis", "design", *VERDICTS], rows, text_columns=2)
    if plan.looks:
        yield _expected_samples(run, own)
    said = f"Each design was simulated {arm.replications:,} times: {levels_text(arm.settings)}."
    yield Paragraph(said, "aside")


def _expected_samples(run: Power, chances: pd.DataFrame) -> Table:
    rows = []
    for row in chances.drop_duplicates("condition").to_dict("records"):
        design = run.plan.conditions[row["condition"]].label
        rows.append([design, number(row[EXPECTED], 0), number(row[f"{EXPECTED}_mcse"], 0)])
    return Table(["design", "expected judgements", "Monte Carlo error"], rows)


def _chance_text(chance: float, lower: float, upper: float) -> str:
    return f"{percent(chance)} ({percent_interval(lower, upper)})"


def _methods(run: Power) -> Methods:
    yield f"We simulated the study {run.replications:,} times, and analysed each by the plan."
    simulators = {each.data["plugin"]: each.data for each in run.plan.conditions}
    for section in simulators.values():
        yield from described(section, "simulator")
