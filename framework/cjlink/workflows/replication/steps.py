"""The plugins that a fit will rest on, as its contract names them before anything is fitted."""

from collections.abc import Iterator, Sequence

from attrs import frozen

from cjlink.kernel.contract import Contract
from cjlink.workflows.link.keys import SAFEGUARD, LinkKeys
from cjlink.workflows.scale.keys import (
    DESIGN,
    JUDGE_FLAGS,
    QUESTIONS,
    ScaleKeys,
    chosen_method,
    method_path,
)


@frozen
class Step:
    job: str
    plugin: str
    kind: str


def step_at(contract: Contract, path: str, job: str) -> Step:
    kind, section = contract.plugin_sections[path]
    return Step(job, section["plugin"], kind)


def steps_of_scale(contract: Contract, method: str | None = None) -> Iterator[Step]:
    contract, label = chosen_method(contract, method)
    yield step_at(contract, DESIGN, "model")
    yield step_at(contract, method_path(label), "joint scale")
    yield step_at(contract, JUDGE_FLAGS, "judges")
    yield step_at(contract, QUESTIONS, "questions")


def steps_of_links(contract: Contract, estimators: Sequence[str]) -> Iterator[Step]:
    yield step_at(contract, "phase_a", "Phase A")
    for label in estimators:
        yield step_at(contract, f"estimators.{label}", label)
    if contract.typed(LinkKeys).safeguards and contract.typed(ScaleKeys).scale:
        yield step_at(contract, SAFEGUARD, "safeguards")
        yield from steps_of_scale(contract)
