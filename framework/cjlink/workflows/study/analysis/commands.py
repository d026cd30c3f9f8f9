"""Type a plan's `analysis`, and refuse now whatever could not be run or tested."""

from collections.abc import Iterator, Mapping
from typing import Any

from cjlink.errors import InputError, nearest
from cjlink.kernel.contract import Contract
from cjlink.kernel.sections import Section
from cjlink.kernel.typed import typed
from cjlink.kernel.yaml_text import line_of
from cjlink.workflows.scale.keys import ScaleKeys
from cjlink.workflows.study.analysis.hypotheses import Hypothesis, Outcome, tested
from cjlink.workflows.study.analysis.of_equate import PlannedEquating
from cjlink.workflows.study.analysis.of_link import PlannedLink
from cjlink.workflows.study.analysis.of_scale import PlannedScale
from cjlink.workflows.study.analysis.terms import Planned

_COMMANDS: dict[str, type[Planned]] = {
    "scale": PlannedScale,
    "link": PlannedLink,
    "equate": PlannedEquating,
}


def planned_in(section: Section, source: object = None) -> Planned:
    if (command := str(section.get("command", ""))) not in _COMMANDS:
        cause = f"analysis.command is {repr(command) if command else 'missing'}."
        row = line_of("analysis.command", source)
        raise InputError(cause, nearest(command, _COMMANDS), source, row)
    return typed(section, _COMMANDS[command], "analysis", source)


def refuse_faults(
    planned: Planned, hypotheses: Mapping[str, Hypothesis], contract: Contract, source: object
) -> None:
    try:
        faults = list(_faults(planned, hypotheses, planned.under(contract)))
    except InputError as error:
        raise InputError(error.cause, error.mend, source) from None
    for key, cause, mend in faults:
        raise InputError(f"{key} {cause}.", mend, source, line_of(key, source))


def _faults(
    planned: Planned, hypotheses: Mapping[str, Hypothesis], contract: Contract
) -> Iterator[tuple[str, str, str]]:
    yield from ((f"analysis.{key}", cause, mend) for key, cause, mend in planned.faults())
    if planned.exclude.needs_a_fit and contract.typed(ScaleKeys).scale is None:
        cause = "has a rule on misfit, which needs a contract with a `scale` section"
        yield "analysis.exclude", cause, "Remove that rule, or name another contract."
    for name, hypothesis in hypotheses.items():
        yield from ((f"hypotheses.{name}", *x) for x in planned.hypothesis_faults(hypothesis))


def outcomes(planned: Planned, hypotheses: Mapping[str, Hypothesis], result: Any) -> list[Outcome]:
    return [
        tested(name, each, planned.about(each), planned.estimate(result, each))
        for name, each in hypotheses.items()
    ]
