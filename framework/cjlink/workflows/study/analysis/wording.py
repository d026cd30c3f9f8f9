"""A plan in words, for its preregistration and for its report. No judge is named."""

from attrs import asdict

from cjlink.errors import listed
from cjlink.kernel.typed import untyped
from cjlink.workflows.study.analysis.exclusions import rule_texts
from cjlink.workflows.study.analysis.hypotheses import Hypothesis
from cjlink.workflows.study.analysis.terms import Planned
from cjlink.workflows.study.protocol import without_names

DEPOSIT = (
    "The time of freezing is by the clock of the author's own computer. Only a deposit elsewhere, "
    "such as a registry, proves that the plan came before the data."
)
MULTIPLICITY = "Nothing is adjusted for the number of hypotheses."
RULE = (
    "A hypothesis is supported if the posterior probability of its statement reaches the stated "
    "level, contradicted if that of its opposite does, and otherwise undecided. An invalid fit, or "
    f"a flag on the estimate, withholds the verdict. {MULTIPLICITY}"
)
_ABOUT = {"judged": "the items that are judged", "population": "work like that which is judged"}


def hypothesis_text(planned: Planned, hypothesis: Hypothesis) -> str:
    about = "" if hypothesis.of else f", for {_ABOUT[planned.about(hypothesis)]}"
    level = f"{100 * hypothesis.probability:g}%"
    return f"{hypothesis.statement} (in {planned.unit_name}{about}; level {level})"


def exclusion_text(planned: Planned) -> str:
    if not (rules := rule_texts(planned.exclude)):
        return "No judge is excluded."
    steps = "; ".join(f"({at}) {text}" for at, text in enumerate(rules.values(), 1))
    fit = " Misfit is read from one scale of those whom the earlier rules have left."
    return (
        f"These are excluded, once and in this order: {steps}." + fit * planned.exclude.needs_a_fit
    )


def sample_text(planned: Planned) -> str:
    sizes = [f"{n:,} {k.removesuffix('_at_least')}" for k, n in asdict(planned.sample).items() if n]
    return f"At least {listed(sizes)}, after the exclusions." if sizes else "No size is planned."


def options_text(planned: Planned) -> str:
    shown = without_names(untyped(planned), "analysis")
    options = [
        f"{key}: {_value_text(value)}"
        for key, value in shown.items()
        if key not in ("command", "exclude", "sample")
        and (value or (key, value) == ("ordered", False))
    ]
    return f"`cjlink {planned.command}`, with {'; '.join(options)}. The rest are defaults."


def _value_text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} = {_value_text(entry)}" for key, entry in value.items())
    if isinstance(value, list):
        return ", ".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
