"""The new rows, among the items of the scale that they stand on."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.errors import InputError, some
from cjlink.evidence.item_columns import aligned
from cjlink.evidence.row_forms import regrouped
from cjlink.evidence.sets import Item, as_items, item_ends, item_frame, with_sets
from cjlink.evidence.spelling import both, plain, without_zeros
from cjlink.model.evidence import Evidence
from cjlink.workflows.scale.anchoring.footing import AnchoredInput, Footing
from cjlink.workflows.scale.anchoring.repeated import without_earlier_rows
from cjlink.workflows.scale.anchoring.sources import Earlier
from cjlink.workflows.scale.inputs import ScaleInput
from cjlink.workflows.scale.options import ScaleOptions

EARLIER, NEW = "earlier", "new"
"""The sets of items that were given none, where others were."""


def needing_no_listing(earlier: Earlier | Footing | None) -> list[Item]:
    """The earlier items, for rows whose other items are given sets."""
    if earlier is None:
        return []
    listing = earlier.items if isinstance(earlier, Footing) else earlier.listing
    return [(set_id or EARLIER, item) for set_id, item in as_items(listing)]


def anchored_input(
    given: ScaleInput, earlier: Earlier | Footing, options: ScaleOptions
) -> AnchoredInput:
    """`earlier` is what `--anchors` names now, or the footing that a result lends."""
    listing = earlier.items if isinstance(earlier, Footing) else earlier.listing
    evidence = _in_sets(given.evidence, as_items(listing), _awaited(earlier))
    if not listing["set_id"].any():
        evidence = _in_one_earlier_set(evidence, listing["item_id"])
    listing = listing.assign(set_id=_sets_now(listing, evidence.items))
    ends = item_ends(evidence.rows, as_items(listing))
    if isinstance(earlier, Footing):
        footing = earlier
    else:
        are_judged = ends[:, evidence.rows["y_A"].notna()]
        footing = earlier.footing(pd.Series(np.isin(listing.index, are_judged)))
    published = footing.items.assign(set_id=_sets_now(footing.items, evidence.items))
    footing = evolve(footing, items=published)
    if footing.grades is not None:
        graded_in = _sets_now(footing.grades, evidence.items)
        footing = evolve(footing, grades=footing.grades.assign(set_id=graded_in))

    if not options.distinct_files:
        evidence = without_earlier_rows(evidence, ends.min(axis=0) >= 0, footing.judged)
    listed = listing[~listing["item_id"].isin(evidence.reading.exclude_items)]
    items = item_frame({*as_items(evidence.items), *as_items(listed), *as_items(published)})
    evidence = evolve(evidence, items=items)
    _refuse_without_anchors_or_new_work(evidence, published)
    # The earlier items keep their columns, wherever this year's table says nothing of them.
    columns = given.item_columns.where(given.item_columns != "")
    own = pd.concat([given.evidence.items, columns], axis=1)
    return AnchoredInput(evidence, aligned([listing, own], items), footing)


def _awaited(earlier: Earlier | Footing) -> set[str]:
    """The items that the earlier scale listed ahead of their judging."""
    if isinstance(earlier, Footing) or not earlier.scale:
        return set()
    return set(earlier.listing["item_id"][~earlier.scale.are_judged])


def _in_sets(evidence: Evidence, earlier: list[Item], awaited: set[str]) -> Evidence:
    """Rows that name no sets take the earlier scale's, and any other item goes in a new one.

    But if that scale listed this work ahead, an item that it did not list may be a renamed anchor.
    """
    sets = {set_id for set_id, _ in earlier}
    if evidence.sets != [""] or sets == {""}:
        return evidence
    ids, homes = evidence.items["item_id"], list(earlier)
    if not ids.isin(awaited).any():
        known, new_set = {item for _, item in earlier}, _free(NEW, sets)
        homes += [(new_set, x) for x in ids if x not in known]
    mend = "If it is an anchor, give it the ID that it had. If it is new, list it in --items."
    with_sets(evidence.rows, homes, "any set of the earlier scale", mend)
    home = {item: set_id for set_id, item in homes}
    return evolve(regrouped(evidence, lambda x: home[x[1]]), coded_files=evidence.coded_files)


def _in_one_earlier_set(evidence: Evidence, earlier_ids: "pd.Series[str]") -> Evidence:
    """If a table gives some of the earlier items a set, the rest of them belong in it too."""
    sets = set(evidence.items["set_id"][evidence.items["item_id"].isin(earlier_ids)])
    if EARLIER not in sets or len(sets) != 2:
        return evidence
    (named,) = sets - {EARLIER}
    together = regrouped(evidence, lambda x: named if x[0] == EARLIER else x[0])
    return evolve(together, coded_files=evidence.coded_files)


def _free(name: str, taken: Iterable[str]) -> str:
    taken, number = set(taken), 2
    if name not in taken:
        return name
    while f"{name} {number}" in taken:
        number += 1
    return f"{name} {number}"


def _sets_now(earlier: pd.DataFrame, items: pd.DataFrame) -> "pd.Series[str]":
    """An earlier scale that named no sets takes those that its items are given now."""
    if earlier["set_id"].any() or not items["set_id"].any():
        return earlier["set_id"]
    named = items[items["item_id"].isin(earlier["item_id"])]
    if twice := list(named["item_id"][named["item_id"].duplicated()]):
        cause = f"The earlier scale names no sets, and {some(twice)} is now in more than one."
        raise InputError(cause, "Give each item an ID of its own.")
    sets = named["set_id"].unique()
    found = earlier["item_id"].map(named.set_index("item_id")["set_id"])
    return found.where(found.notna(), sets[0] if len(sets) == 1 else EARLIER).astype(object)


def _refuse_without_anchors_or_new_work(evidence: Evidence, published: pd.DataFrame) -> None:
    rows = evidence.rows[evidence.rows["y_A"].notna()]
    everyone, earlier = as_items(evidence.items), set(as_items(published))
    judged = [everyone[at] for at in np.unique(item_ends(rows, everyone))]
    new = [item for item in judged if item not in earlier]
    if not new:
        raise InputError(
            "Every item in these judgements is on the earlier scale already, so there is no new "
            "work to place.",
            "If IDs are used again for new work, name each item's set. To add judgements of the "
            "same work, which moves its scores, give the earlier folder as a source instead.",
        )
    _refuse_misspelt(new, earlier)
    if len(new) < len(judged):
        return
    home = {item: set_id for set_id, item in earlier}
    mend = "Mix some of the earlier work in with the new, under the IDs that it had."
    if moved := next((x for x in new if x[1] in home), None):
        mend = (
            f"{moved[1]!r} was in the set {home[moved[1]]!r}, and is now in {moved[0]!r}. If it is "
            "an anchor, give it the set that it had."
        )
    raise InputError("No item of the earlier scale is in these judgements, so none anchors.", mend)


def _refuse_misspelt(new: list[Item], earlier: set[Item]) -> None:
    """An anchor whose ID has lost its zeros would otherwise be scored again, as new work."""
    sets = {set_id for set_id, _ in new} & {set_id for set_id, _ in earlier}
    spelt = {(x, without_zeros(plain(item))): item for x, item in earlier if x in sets}
    for set_id, item in (each for each in new if each[0] in sets):
        other = spelt.get((set_id, without_zeros(plain(item))))
        if other and (item.isdecimal() or plain(item) == plain(other)) and len(item + other) > 2:
            cause = f"{both(other, item)} look like one ID spelt in two ways."
            raise InputError(
                cause, f"The earlier scale has {other!r}. Spell them alike, or rename."
            )
