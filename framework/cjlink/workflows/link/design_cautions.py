"""Designs that can mislead a link, however it is estimated."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cjlink.model import Caveat, Floats, Ints, ScaleProblem
from cjlink.model.arrays import leagues
from cjlink.report.text import counted
from cjlink.workflows.link.judged_apart import APART, never_across
from cjlink.workflows.link.selection import Selection
from cjlink.workflows.link.thin_joins import thin_join

# TRANSITIONAL: these are the modeller's decisions, and a link should take them from there.
NEVER_ERRS = (
    "No judgement contradicts any other, so they fix the order of the items but not how far apart "
    "they lie. The unit rests on the prior. Go by the ranks and the win chance."
)
BY_IDS = (
    "The first item of a row is nearly always the one with the lower ID, or the higher. That is "
    "how a file is sorted, and not an order that a judge saw, so no side bias is fitted to such "
    "rows. If it was the order shown, add --ordered."
)
LOPSIDED = (
    "One set is nearly always shown first in the judgements across, so a liking for the first side "
    "cannot be told from a difference between the sets. The interval allows for that. To narrow "
    "it, show each set first equally often."
)


def never_errs(a: Ints, b: Ints, score: Floats) -> bool:  # TRANSITIONAL, likewise
    size = int(max(a.max(initial=0), b.max(initial=0))) + 1
    winner, loser = np.r_[a[score > 0], b[score < 1]], np.r_[b[score > 0], a[score < 1]]
    return len(a) > 0 and len(np.unique(leagues(winner, loser, size))) == size


UNIT_FROM_PRIOR, ONE_JUDGE_ACROSS = "unit_from_prior", "one_judge_across"
_CLASS_APART, _NOT_JOINED, _THINLY_JOINED = "class_apart", "class_not_joined", "class_thinly_joined"
RESTS_ON_JUDGE = "made every judgement across, so the offset is only as good as that judge."


def design_cautions(
    selection: Selection,
    spoke: str,
    joint: ScaleProblem | None,
    unit_given: bool,
    rules: Any,
) -> Iterator[Caveat]:
    """Brought scores, or a spread that the contract fixes, make the unit a given."""
    rows = selection.among([selection.input.hub, spoke])
    outcomes = selection.rows["y_A"].to_numpy()[rows]
    if not unit_given and never_errs(selection.a[rows], selection.b[rows], outcomes):
        yield Caveat(UNIT_FROM_PRIOR, NEVER_ERRS)
    if selection.follows_ids[rows].any():
        yield Caveat("order_follows_ids", BY_IDS)
    if selection.cross([spoke]).any():
        yield from _classes_apart(selection, spoke, rules.judged_apart_from)
        yield from _classes_thinly_joined(selection, spoke, rules.judged_apart_from)
    if joint and (joint.rows.lopsided >= 0).any():
        yield Caveat("set_always_first", LOPSIDED)
    if lone_judge_across(selection, spoke):
        yield Caveat(ONE_JUDGE_ACROSS, f"One judge of the panel {RESTS_ON_JUDGE}")


def _classes_apart(selection: Selection, spoke: str, least: int) -> Iterator[Caveat]:
    pair, size = [selection.input.hub, spoke], len(selection.input.evidence.items)
    for name in pair:
        if items := selection.item_ids.get(name + APART):
            message = (
                f"This leaves out {counted(len(items), 'item')} of {name} that met neither the "
                "rest of it nor the other set. To link them, judge some against either."
            )
            yield Caveat(_CLASS_APART, message)
    ends, rows = (selection.a, selection.b), (selection.within(pair), selection.cross([spoke]))
    if strays := int(never_across(*ends, *rows, size, least).sum()):
        message = (
            f"No chain of this link's judgements joins {counted(strays, 'item')} to the other set, "
            "so the offset takes them to be like the rest of their own. If they are not, it holds "
            "for the rest alone. To join them, judge some against the rest or the other set."
        )
        yield Caveat(_NOT_JOINED, message)


def _classes_thinly_joined(selection: Selection, spoke: str, least: int) -> Iterator[Caveat]:
    pair = [selection.input.hub, spoke]
    chosen = selection.within(pair) | selection.cross([spoke])
    rows = selection.comparisons(chosen, pair, weighted=False)
    set_of = np.repeat(pair, [len(selection.item_ids[name]) for name in pair])
    for name in pair:
        if thin := thin_join(rows, set_of == name, least):
            message = (
                f"A group of {counted(thin.items, 'item')} of {name} is joined to all the others "
                f"by only {counted(thin.judgements, 'judgement')}, so it is largely taken to be "
                "like the rest of its set. If it is a stronger or a weaker class, the offset and "
                "any grades are wrong by more than their intervals allow. Judge more of it against "
                "the others, or name it as a set of its own."
            )
            yield Caveat(_THINLY_JOINED, message)


def lone_judge_across(selection: Selection, spoke: str) -> str:
    """The name of the only judge across, if others judged this link's other rows."""
    judges = selection.rows["judge"]
    across = set(judges[selection.cross([spoke])])
    panel = set(judges[selection.among([selection.input.hub, spoke])])
    return across.pop() if len(across) == 1 < len(panel) else ""
