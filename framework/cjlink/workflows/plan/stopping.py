"""A plan's looks at its data as they grow: which one a run is, and whether the study ends there."""

from collections.abc import Mapping, Sequence

from attrs import frozen

from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import ask
from cjlink.model import Look
from cjlink.workflows.lineage import Update
from cjlink.workflows.plan.inputs import command_in
from cjlink.workflows.protocol.schema import Protocol
from cjlink.workflows.verdicts import LOOK_RULES

_SETTLED = ("supported", "contradicted")


@frozen
class Place:
    """Where a run falls among the planned looks, which count from 1.

    One that is not planned takes the number of the last look that it has passed, or of the first.
    """

    number: int
    is_planned: bool


def place_of(plan: Protocol, judgements: int) -> Place:
    """It rests on the plan and the size alone, so a run in a new folder is held to the same."""
    for number, (least, most) in enumerate(windows(plan), 1):
        if least <= judgements <= most:
            return Place(number, is_planned=True)
    passed = sum(size <= judgements for size in plan.looks)
    return Place(max(passed, 1), is_planned=False)


def planned_sizes(plan: Protocol) -> dict[str, int | None]:
    """They are read from the lock, so that --set cannot make a sample look whole."""
    return command_in(plan.analysis).own.sample.least


def is_between_looks(plan: Protocol, judgements: int) -> bool:
    """Whether a run that is not past the plan's limit is at none of its looks."""
    if plan.stopping is None or judgements > plan.stopping.rows_at_most:
        return False
    if plan.looks:
        return not place_of(plan, judgements).is_planned
    return judgements < fewest_for_a_lone_look(plan)


def fewest_for_a_lone_look(plan: Protocol) -> int:
    """Without it, whoever liked an early verdict could end the study there.

    It is zero if the plan has no lone look, or if its least sample serves instead.
    """
    if plan.stopping is None or plan.looks or planned_sizes(plan)["rows"] is not None:
        return 0
    most = plan.stopping.rows_at_most
    return most - int(plan.stopping.leeway * most)


def windows(plan: Protocol) -> list[tuple[int, int]]:
    """The fewest judgements, and the most, that make each of the planned looks."""
    sizes = plan.looks
    found = []
    for at, size in enumerate(sizes):
        assert plan.stopping
        before = sizes[at - 1] if at else 0
        gaps = [size - before, *(after - size for after in sizes[at + 1 : at + 2])]
        leeway = int(plan.stopping.leeway * min(gaps))
        found.append((size - leeway, min(size + leeway, sizes[-1])))
    return found


def levels_at(plan: Protocol, contract: Contract, number: int) -> dict[str, float]:
    """How sure the verdict on each hypothesis must be at that look. Empty if none are planned."""
    if not plan.looks:
        return {}
    levels = {}
    for name, hypothesis in plan.hypotheses.items():
        look = Look(probability=hypothesis.probability, sizes=plan.looks, number=number)
        levels[name] = float(ask(contract, LOOK_RULES, "level", look))
    return levels


def is_settled(plan: Protocol, verdicts: Mapping[str, str]) -> bool:
    """Whether these verdicts end the study early."""
    awaited = plan.stopping.once_settled if plan.stopping else []
    return bool(awaited) and all(verdicts[name] in _SETTLED for name in awaited)


def has_settled(plan: Protocol, update: Update) -> bool:
    """Whether that run was a planned look at which the study was to end early."""
    verdicts = {each.name: each.verdict for each in update.conclusions}
    return place_of(plan, update.read).is_planned and is_settled(plan, verdicts)


def goes_on(plan: Protocol, updates: Sequence[Update]) -> bool:
    """Whether the plan wants another look after the last of these runs."""
    is_last = place_of(plan, updates[-1].read).number >= len(plan.looks)
    return not is_last and not any(has_settled(plan, each) for each in updates)


def has_just_ended(plan: Protocol, updates: Sequence[Update]) -> bool:
    """Whether the last of these runs is the look at which the study stopped, as planned."""
    *before, last = (
        _is_a_look(plan, update) and not goes_on(plan, updates[:number])
        for number, update in enumerate(updates, 1)
    )
    return last and not any(before)


def _is_a_look(plan: Protocol, update: Update) -> bool:
    """Whether it has the plan's own options, and the size of one of its looks."""
    if plan.stopping is None or update.changes or is_between_looks(plan, update.read):
        return False
    most = plan.stopping.rows_at_most
    # A lone look needs the least sample too, unless the plan allows no more judgements.
    is_short = not plan.looks and update.judgements < (planned_sizes(plan)["rows"] or 0)
    return update.read == most or (update.read < most and not is_short)


def next_look(plan: Protocol, judgements: int) -> int:
    """The size of the first look that these judgements are too few for."""
    pairs = zip(plan.looks, windows(plan), strict=True)
    return next(size for size, (least, _) in pairs if judgements < least)


def was_planned(plan: Protocol, earlier: Update, later: Sequence[Update]) -> bool:
    """Whether an earlier run was one of the looks, made as planned, and not made again."""
    own = place_of(plan, earlier.read)
    if not own.is_planned or earlier.changes or earlier.departures:
        return False
    return all(each.read > earlier.read and place_of(plan, each.read) != own for each in later)
