"""A preregistered run for people: the plan against the outcome."""

from collections.abc import Iterator

from cjlink.errors import listed, some
from cjlink.report.blocks import Block, Heading, Paragraph, Table
from cjlink.report.sections import is_warning
from cjlink.report.text import MISSING, counted, interval, number
from cjlink.workflows.study.analysis.deviations import sample_sizes
from cjlink.workflows.study.analysis.exclusions import rule_texts
from cjlink.workflows.study.analysis.hypotheses import Outcome
from cjlink.workflows.study.analysis.result import Preregistered
from cjlink.workflows.study.analysis.wording import DEPOSIT, RULE, hypothesis_text
from cjlink.workflows.study.summary import amendment_blocks

AMENDED = (
    "This plan amends an earlier one, as set out below. If the data had been seen by then, what it "
    "changed is exploratory. Say in your report whether they had."
)
HYPOTHESES = Heading("The hypotheses")


def chance_text(outcome: Outcome) -> str:
    """Never 0% or 100%, which no posterior gives."""
    if outcome.flags:
        return MISSING
    chance = 100 * outcome.probability
    return "over 99.9%" if chance > 99.9 else "under 0.1%" if chance < 0.1 else f"{chance:.1f}%"


def plan_blocks(run: Preregistered) -> list[Block]:
    closing = "The page also has the whole fit, which is exploratory."
    return [*outcome_blocks(run), Paragraph(closing, "aside")]


def outcome_blocks(run: Preregistered) -> Iterator[Block]:
    protocol, count = run.study.protocol, len(run.deviations)
    verdicts = listed(f"“{each.name}” is {each.verdict}" for each in run.hypotheses)
    standing = {
        "frozen": "The analysis followed the frozen plan, with no deviation.",
        "deviation": f"The analysis has {counted(count, 'deviation')} from the frozen plan.",
        "draft": "The plan is not frozen, so this is exploratory.",
        "reanalysis": "This reanalysis is exploratory, and is not the preregistered result.",
    }[run.status]
    yield Paragraph(f"Of the plan's hypotheses, {verdicts}.", "answer")
    yield Paragraph(standing, "plain" if run.status == "frozen" else "warning")
    if run.study.pins.amendments:
        yield Paragraph(AMENDED, "warning")
    yield Paragraph(f"{protocol.name} asks: {protocol.question}")
    yield from amendment_blocks(run.study)
    inner = run.exploratory
    if inner.workflow.summarise:  # TRANSITIONAL
        yield from filter(is_warning, inner.workflow.summarise(inner))
    yield from inner.workflow.warnings(inner)
    yield HYPOTHESES
    yield Table(
        ["hypothesis", "verdict", "probability", "estimate", "95% interval"],
        [
            [x.name, x.verdict, chance_text(x), number(x.mean, 2), interval(x.lower, x.upper)]
            for x in run.hypotheses
        ],
        text_columns=2,
    )
    for each in run.hypotheses:
        statement = hypothesis_text(run.planned, protocol.hypotheses[each.name])
        said = f"“{each.name}” says that {statement}."
        flags = listed(flag.replace("_", " ") for flag in each.flags)
        yield Paragraph(said + f" Its verdict is withheld: {flags}." * bool(each.flags))
    yield Paragraph(RULE, "aside")
    yield Heading("Deviations")
    yield from (Paragraph(each.text, "warning") for each in run.deviations)
    if not run.deviations:
        yield Paragraph("There are none.")
    if when := run.study.pins.frozen_at:
        said = f"The plan was frozen at {when}, and run at {run.ran_at}. {DEPOSIT}"
        yield Paragraph(said, "aside")
    yield from _sample_blocks(run)


def _sample_blocks(run: Preregistered) -> Iterator[Block]:
    yield Heading("The sample")
    read, kept = sample_sizes(run.whole or run.bodies), sample_sizes(run.used)
    least, rules = run.study.protocol.analysis["sample"], rule_texts(run.planned.exclude)
    rows = [
        [what, *(number(x, 0) for x in (least[f"{what}_at_least"], read[what], kept[what]))]
        for what in read
    ]
    yield Table(["", "planned, at least", "read", "analysed"], rows)
    for at, each in enumerate(run.exclusions, 1):
        size = f"{counted(len(each.judges), 'judge')} and {counted(each.judgements, 'judgement')}"
        said = f"Rule {at}, on {rules[each.rule]}, left out {size if each.judges else 'nobody'}"
        named = f": {some(each.judges)}" if each.judges else ""
        but = f" It could not be fully applied: {each.hindrance}." * bool(each.hindrance)
        yield Paragraph(f"{said}{named}.{but}", unnamed=f"{said}.{but}")
    if rest := sample_sizes(run.bodies)["rows"] - kept["rows"]:
        yield Paragraph(
            f"The sample does not include {counted(rest, 'further judgement')}: ties that were "
            "dropped, or rows outside the sets and pairs of sets that were linked."
        )
