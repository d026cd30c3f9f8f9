"""A preregistered run's sections: the plan against the outcome, and on a page the whole fit."""

import math
from collections.abc import Iterator
from functools import partial

from attrs import evolve

from cjlink.errors import listed, some
from cjlink.model.personal import Personal, Text
from cjlink.report.blocks import Fold, OnPage, Paragraph, Part, Table
from cjlink.report.provenance import PROVENANCE, Methods, described, description_of, stamped_report
from cjlink.report.sections import Report, Section
from cjlink.report.text import MISSING, counted, interval, number
from cjlink.workflows.plan.code_pins import CODE_MOVED, builds_text, other_builds
from cjlink.workflows.plan.deviations import verdicts_text
from cjlink.workflows.plan.exclusions import Applied, sample_sizes
from cjlink.workflows.plan.findings import plan_steps
from cjlink.workflows.plan.hypotheses import Outcome
from cjlink.workflows.plan.result import Preregistered
from cjlink.workflows.plan.stopping import (
    goes_on,
    has_just_ended,
    has_settled,
    place_of,
    planned_sizes,
    was_planned,
)
from cjlink.workflows.plan.warnings import DEVIATIONS
from cjlink.workflows.plan.wording import (
    DEPOSIT,
    anchors_text,
    excluded_text,
    hypothesis_text,
    level_text,
    stopping_text,
    verdict_rule_text,
)
from cjlink.workflows.protocol.report import amended_text, amendment_parts, listing_of
from cjlink.workflows.protocol.resolved import PINS, without
from cjlink.workflows.reading import reading_blocks
from cjlink.workflows.verdicts import LOOK_RULES

_EXPLORATORY = ("draft", "reanalysis")
_UNADJUSTED = (
    "The estimates and their intervals do not allow for the looks, and a study that stops early "
    "tends to overstate its effect."
)


def plan_report(run: Preregistered) -> Report:
    study = run.study
    sections = [
        Section("", _lead(run)),
        Section("The hypotheses", _hypothesis_parts(run)),
        *([Section("The looks", _look_parts(run))] if study.protocol.stopping else []),
        Section("Deviations", _deviation_parts(run), about=DEVIATIONS),
        Section("The sample", _sample_parts(run)),
        *_exploratory_sections(run),
    ]
    report = stamped_report(
        "Exploratory analysis" if run.status in _EXPLORATORY else "Preregistered study",
        study.protocol.question,
        sections,
        run.contract,
        plan_steps(run),
        {"plan": study.digest, "data": run.updates[-1].evidence_digest},
        partial(_methods, run),
        OnPage(lambda: [Fold("The whole plan", [listing_of(without(study.content, PINS))])]),
    )
    return evolve(report, standing=f"Plan {study.protocol.name} ({run.status}). {report.standing}")


def _lead(run: Preregistered) -> Iterator[Part]:
    plan = run.study.protocol
    verdicts = listed(f"“{each.name}” is {each.verdict}" for each in run.hypotheses)
    yield Paragraph(f"Of the plan's hypotheses, {verdicts}.", "answer")
    if run.status == "frozen":
        yield Paragraph("The analysis followed the frozen plan, with no deviation.")
    if plan.looks:
        yield Paragraph(_this_look_text(run))
    elif has_just_ended(plan, run.updates):
        size = counted(run.updates[-1].read, "judgement")
        yield Paragraph(f"This is the plan's one look, at {size}, so the study stops here.")
    yield Paragraph(f"{plan.name} asks: {plan.question}")
    yield from amendment_parts(run.study)


def _chance_text(outcome: Outcome) -> str:
    """Never 0% or 100%, which no posterior gives."""
    if outcome.flags:
        return MISSING
    chance = 100 * outcome.probability
    if chance > 99.9:
        return "over 99.9%"
    if chance < 0.1:
        return "under 0.1%"
    return f"{chance:.1f}%"


def _statement(run: Preregistered, outcome: Outcome) -> str:
    return hypothesis_text(run.command, run.study.protocol.hypotheses[outcome.name], as_prose=True)


def _hypothesis_parts(run: Preregistered) -> Iterator[Part]:
    def plot() -> Iterator[Part]:
        from cjlink.workflows.plan.plots import hypothesis_plot

        yield hypothesis_plot(run)

    rows = [
        [x.name, x.verdict, _chance_text(x), number(x.mean, 2), interval(x.lower, x.upper)]
        for x in run.hypotheses
    ]
    yield Table(["hypothesis", "verdict", "probability", "estimate", "95% interval"], rows, 2)
    if any(math.isfinite(each.mean) for each in run.hypotheses):
        yield OnPage(plot)
    for each in run.hypotheses:
        said = f"“{each.name}” says that {_statement(run, each)}."
        if run.levels:
            said += f" At this look the level is {level_text(run.levels[each.name])}."
        if each.flags:
            said += f" Its verdict is withheld: {listed(x.replace('_', ' ') for x in each.flags)}."
        yield Paragraph(said)
    yield Paragraph(verdict_rule_text(run.base), "aside")


def _this_look_text(run: Preregistered) -> str:
    plan, update = run.study.protocol, run.updates[-1]
    place = place_of(plan, update.read)
    which = f"look {place.number} of {len(plan.looks)}"
    size = counted(update.read, "judgement")
    if not place.is_planned:
        return f"This look, at {size}, was not planned, and is held to the levels of {which}."
    if goes_on(plan, run.updates):
        return f"This is {which}, at {size}, and the study goes on."
    had_stopped = any(has_settled(plan, each) for each in run.updates[:-1])
    if place.number < len(plan.looks) and not had_stopped:
        return f"This is {which}, at {size}, and by its rule the study stops here."
    return f"This is {which}, at {size}."


def _unrecorded_text(run: Preregistered) -> str:
    places = [place_of(run.study.protocol, each.read) for each in run.updates]
    made = {place.number for place in places if place.is_planned}
    if lacking := [str(look) for look in range(1, places[-1].number) if look not in made]:
        which = f"look {lacking[0]}" if len(lacking) == 1 else f"looks {listed(lacking)}"
        return f"There is no record of {which}, which the levels allow for all the same."
    return ""


def _look_parts(run: Preregistered) -> Iterator[Part]:
    plan = run.study.protocol
    assert plan.stopping
    yield Paragraph(stopping_text(plan.stopping))
    if not plan.looks:
        return
    rows = []
    for update in run.updates:
        place = place_of(plan, update.read)
        name = str(place.number) if place.is_planned else "not planned"
        verdicts = [each.verdict for each in update.conclusions]
        rows.append([name, update.ran_at, *verdicts, number(update.read, 0)])
    headings = ["look", "run at", *plan.hypotheses, "judgements"]
    yield Table(headings, rows, len(headings) - 1)
    if said := _unrecorded_text(run):
        yield Paragraph(said)
    yield Paragraph(f"{description_of(run.base, LOOK_RULES, planned=True)} {_UNADJUSTED}", "aside")


def _code_text(run: Preregistered) -> str:
    """What is known of the code, unless that is a deviation or the plan is a draft."""
    pins = run.study.pins.code
    if not run.study.locked or any(each.code == CODE_MOVED for each in run.deviations):
        return ""
    if pins is None:
        return "The plan's lock does not record its plugins' code, so that was not checked."
    if others := other_builds(pins, run.builds):
        return (
            f"The code has changed since the freezing ({builds_text(others)}), and still gave the "
            "numbers that the lock records for a small problem."
        )
    return "The code of the plugins that the lock records had not changed since."


def _deviation_parts(run: Preregistered) -> Iterator[Part]:
    """The deviations themselves are warnings, which open the section."""
    if not run.deviations:
        yield Paragraph("There are none.")
    if when := run.study.pins.frozen_at:
        said = f"The plan was frozen at {when}, and run at {run.updates[-1].ran_at}. {DEPOSIT}"
        yield Paragraph(said, "aside")
    if said := _code_text(run):
        yield Paragraph(said, "aside")
    if run.study.locked and run.command.anchors_name:
        yield Paragraph(anchors_text(run.study, run.command), "aside")


def _sample_parts(run: Preregistered) -> Iterator[Part]:
    planned = planned_sizes(run.study.protocol)
    read = sample_sizes(run.as_read)
    kept = sample_sizes(run.used)
    rows = [[x, number(planned[x], 0), number(read[x], 0), number(kept[x], 0)] for x in read]
    yield Table(["", "planned, at least", "read", "analysed"], rows)
    for body in run.as_read:
        yield from reading_blocks(body.reading)
    for position, applied in enumerate(run.exclusions, 1):
        whom = excluded_text(run.command.own.exclude, applied.rule)
        yield Paragraph(f"Rule {position}, on {whom}, left out " + _left_out_text(applied))
    if rest := sample_sizes(run.bodies)["rows"] - kept["rows"]:
        yield Paragraph(
            f"The sample does not include {counted(rest, 'further judgement')}: ties that were "
            "dropped, or rows outside the sets and pairs of sets that were linked."
        )


def _left_out_text(applied: Applied) -> Text:
    said: Text = "nobody."
    if applied.judges:
        judges = counted(len(applied.judges), "judge")
        names = Personal(f": {some(applied.judges)}", "")
        said = f"{judges} and {counted(applied.judgements, 'judgement')}" + names + "."
    if applied.hindrance:
        said += f" It could not be fully applied: {applied.hindrance}."
    return said


def _exploratory_sections(run: Preregistered) -> Iterator[Section]:
    """The command's own sections, for the page alone. Its warnings are among the plan's."""
    inner = run.exploratory
    lead, *rest = inner.workflow.report(inner).sections
    note = "Whatever the full report shows beyond the hypotheses was not planned."
    opening = OnPage(partial(_without_emphasis, lead.parts))
    yield Section("Exploratory: the whole fit", [Paragraph(note, "aside"), opening])
    for section in rest:
        if section.heading == PROVENANCE:
            return
        heading = section.heading[0].lower() + section.heading[1:]
        yield Section(f"Exploratory: {heading}", [OnPage(section.parts.copy)])


def _without_emphasis(parts: list[Part]) -> Iterator[Part]:
    for part in parts:
        if isinstance(part, Paragraph) and part.tone in ("answer", "trust"):
            yield Paragraph(part.text)
        else:
            yield part


def _methods(run: Preregistered) -> Methods:
    study = run.study
    plan = f"the plan {study.protocol.name} (SHA-256 {study.digest[:12]})"
    if run.status in _EXPLORATORY:
        yield f"This exploratory analysis was based on {plan}."
    else:
        yield f"The analysis and hypotheses were fixed in {plan}, frozen at {study.pins.frozen_at}."
    if said := _code_text(run):
        yield said
    if study.locked and run.command.anchors_name:
        yield anchors_text(study, run.command)
    for amendment in study.pins.amendments:
        yield f"It amended {amendment.parent}, for this reason: {amendment.reason.rstrip('.')}."
        yield f"That changed {amended_text(amendment).unnamed}."
    for applied in run.exclusions:
        whom = excluded_text(run.command.own.exclude, applied.rule)
        yield f"We excluded {whom} ({_extent_text(applied)})."

    yield from run.command.methods(run.exploratory)
    yield verdict_rule_text(run.base)
    yield from _look_methods(run)
    for each in run.hypotheses:
        yield f"The hypothesis that {_statement(run, each)} {_verdict_text(each)}."
    if run.deviations:
        yield "These were the deviations."
        yield from (each.text for each in run.deviations)
    else:
        yield "There was no deviation from the plan."


def _look_methods(run: Preregistered) -> Methods:
    """An earlier run that was not planned is told among the deviations."""
    plan = run.study.protocol
    if plan.stopping:
        yield stopping_text(plan.stopping)
    if not plan.looks:
        return
    kind, section = run.base.plugin_sections[LOOK_RULES]
    yield from described(section, kind, planned=True)
    for at, earlier in enumerate(run.updates[:-1], 1):
        if was_planned(plan, earlier, run.updates[at:]):
            yield f"At {counted(earlier.read, 'judgement')}, {verdicts_text(earlier)}."
    if said := _unrecorded_text(run):
        yield said
    yield _this_look_text(run)
    levels = listed(f"{level_text(level)} for {name}" for name, level in run.levels.items())
    yield f"Here a verdict needed {levels}. {_UNADJUSTED}"


def _extent_text(applied: Applied) -> str:
    if applied.judges:
        judges = counted(len(applied.judges), "judge")
        return f"{judges}, {counted(applied.judgements, 'judgement')}"
    return "none could be identified" if applied.hindrance else "there were none"


def _verdict_text(outcome: Outcome) -> str:
    if outcome.flags:
        return "got no verdict"
    return (
        f"was {outcome.verdict} (estimate {number(outcome.mean, 2)}, 95% interval "
        f"{interval(outcome.lower, outcome.upper)}, probability {_chance_text(outcome)})"
    )
