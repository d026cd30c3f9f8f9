"""Designs that can mislead a link, however it is estimated."""

from collections.abc import Iterator

import numpy as np

from cjlink.model import Caveat, ScaleProblem
from cjlink.report.text import counted
from cjlink.workflows.link.judged_apart import APART, never_across
from cjlink.workflows.link.selection import Selection
from cjlink.workflows.link.thin_joins import thin_join
from cjlink.workflows.scale.consistency import NEVER_ERRS, never_errs
from cjlink.workflows.scale.keys import DesignRules
from cjlink.workflows.scale.order import BY_IDS, LOPSIDED

UNIT_FROM_PRIOR, ONE_JUDGE_ACROSS = "unit_from_prior", "one_judge_across"
_CLASS_APART, _NOT_JOINED, _THINLY_JOINED = "class_apart", "class_not_joined", "class_thinly_joined"
RESTS_ON_JUDGE = "made every judgement across, so the offset is only as good as that judge."


def design_cautions(
    selection: Selection,
    spoke: str,
    joint: ScaleProblem | None,
    unit_given: bool,
    rules: DesignRules,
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
