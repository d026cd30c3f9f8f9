"""The methods of a rubric's calibration and transport, from what the results record."""

from collections.abc import Iterable, Sequence

from cjlink.errors import listed
from cjlink.kernel.contract import Contract
from cjlink.model.literature import MERCER
from cjlink.report.provenance import Credit, Methods, described
from cjlink.report.text import counted
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.link.methods import judge_sentences, phase_a_sentences, shape_sentence
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.reference_rubric import CalibratedRubric
from cjlink.workflows.rubric.result import Transport


def hub_sentences(reference: FrozenHub) -> Methods:
    terms, items = reference.contract.typed(LinkKeys), counted(len(reference.item_ids), "item")
    judgements = counted(reference.scores.observations, "comparative judgement")
    yield f"We scored the set {reference.set_id} ({items}) from {judgements}."
    yield from judge_sentences(reference.phase_a.judge, terms)
    yield from phase_a_sentences(reference.phase_a.runs, terms)
    yield shape_sentence(terms)


def calibration_sentences(
    rubric: CalibratedRubric, methods: Iterable[str], contract: Contract, unit: str = "hub item"
) -> Methods:
    yield (
        f"The {len(rubric.levels)} levels ({', '.join(rubric.levels)}) of "
        f"{counted(rubric.n_labelled, f'graded {unit}')} were regressed on their scores."
    )
    for at, key in enumerate(dict.fromkeys(methods)):
        yield f"{'A further' if at else 'The'} calibration used {key}."
        yield from described(contract.amended({"rubric.plugin": key}).content["rubric"], "rubric")


def grading_sentences(transports: Sequence[Transport]) -> Methods:
    yield from calibration_sentences(
        transports[0].rubric, (x.calibration_method for x in transports), transports[0].contract
    )
    users: dict[str, dict[str, None]] = {}
    for transport in transports:
        users.setdefault(transport.calibration_method, {})[transport.estimator] = None
    if len(users) == 1:
        yield "That calibration was applied unchanged to the linked scores (Mercer, 2026)."
    else:
        uses = "; ".join(f"{key} for {listed(list(names))}" for key, names in users.items())
        yield f"Each was applied unchanged to the linked scores (Mercer, 2026): {uses}."
    yield Credit(MERCER)
    if integrated := list(dict.fromkeys(x.estimator for x in transports if x.item_uncertainty)):
        yield f"For {listed(integrated)}, each item's chances allowed for its score's uncertainty."
    yield "A level's share is the mean of the items' chances of that level."
    if confidence := next((x.confidence for x in transports if x.confidence), None):
        yield (
            f"Its {100 * confidence:g}% interval comes from simulating the calibration, the linked "
            "scores and the grades."
        )
    if fixed := [x.estimator for x in transports if x.confidence and not x.item_uncertainty]:
        yield (
            f"For {listed(list(dict.fromkeys(fixed)))}, the scores varied only through the offset, "
            "so the interval leaves out each item's own uncertainty."
        )
    if any(transport.check for transport in transports):
        yield "Grades that the linked items already had were used only to check the result."
