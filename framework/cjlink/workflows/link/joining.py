"""Join new judgements to those of a frozen reference."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from cjlink.errors import InputError, some
from cjlink.evidence import read_judgements, row_forms, unknown_id
from cjlink.evidence.account import other_encoding, with_encodings
from cjlink.evidence.identity import error_at
from cjlink.evidence.item_tables import listed_items
from cjlink.evidence.sets import Item, as_items, item_frame
from cjlink.model.evidence import Evidence
from cjlink.workflows.link.reference import FrozenHub

Spokes: TypeAlias = str | Sequence[str] | None
UNNAMED_SPOKE = "new"
_OWN_ROWS = "A reference's rows are frozen: leave the hub's own rows out, or fit a new reference."
_FROZEN = "A reference's items are frozen: put new work in a spoke, or fit a new reference."


def joined_evidence(
    rows: Any, frozen: FrozenHub, hub: str | None, spoke: Spokes, reading: dict[str, Any]
) -> tuple[Evidence, str]:
    """The reference's rows with the new ones, each once; and the new input's name for the hub."""
    new = _read(rows, frozen, hub, reading)
    if new.sets == [""]:
        alias, new = "", _in_two_sets(new, frozen, spoke)
    else:
        alias = _hub_name(as_items(new.items), frozen, hub)
        new = row_forms.regrouped(new, lambda item: frozen.set_id if item[0] == alias else item[0])
    return _joined(new, frozen, reading.get("distinct_files", False)), alias


def _read(rows: Any, frozen: FrozenHub, hub: str | None, reading: dict[str, Any]) -> Evidence:
    """The new evidence. A list of items need not have the hub's."""
    if reading.get("items") is None:
        return read_judgements(rows, **reading)
    listed, table = listed_items(reading["items"], reading.get("encoding"))
    alias, named = _hub_name(listed, frozen, hub), {item for _, item in listed}
    lent = [(alias, item) for item in frozen.item_ids if item not in named]
    new = read_judgements(rows, **dict[str, Any](reading, items=item_frame(listed + lent)))
    new = with_encodings(new, other_encoding(table.file, table.encoding))
    return new.with_rows(new.rows, item_frame({*listed, *_judged(new.rows)}))


def _judged(rows: pd.DataFrame) -> set[Item]:
    return {key for s in "AB" for key in zip(rows[f"{s}_set"], rows[f"{s}_item"], strict=True)}


def _hub_name(items: Iterable[Item], frozen: FrozenHub, hub: str | None) -> str:
    """What the new input calls the hub: as told, as the reference does, or by its items."""
    known = set(frozen.item_ids)
    by_set: dict[str, list[bool]] = {}
    for set_id, item in items:
        by_set.setdefault(set_id, []).append(item in known)
    alike = [set_id for set_id, found in by_set.items() if np.mean(found) > 0.5]
    if hub is not None and str(hub) in by_set:
        if str(hub) != frozen.set_id and frozen.set_id in by_set:
            cause = f"The reference is the set {frozen.set_id!r}, but --hub is {str(hub)!r}."
            raise InputError(cause, "Leave --hub out, or rename the other set.")
        return str(hub)
    if hub is not None and str(hub) != frozen.set_id:
        cause = f"--hub is {str(hub)!r}, which is neither a set here nor the reference's name."
        raise InputError(cause, "Leave --hub out: the reference is the hub.")
    if frozen.set_id in by_set or not alike:
        return frozen.set_id
    if len(alike) > 1:
        cause = f"The sets {some(alike)} all use the reference's IDs."
        raise InputError(cause, "Say with --hub which of them is the reference.")
    return alike[0]


def _in_two_sets(new: Evidence, frozen: FrozenHub, spoke: Spokes) -> Evidence:
    """Every item that the reference does not know joins one spoke."""
    known = set(frozen.item_ids)
    spellings = {row_forms.loosely_spelt(item) for item in known}
    for item in new.items["item_id"]:
        if item not in known and row_forms.loosely_spelt(item) in spellings:
            error = unknown_id(item, frozen.item_ids, "the reference")
            mend = "Spell it as the reference does or, if it is new work, list it in --items."
            raise InputError(error.cause, mend, new.rows["file"].iloc[0])
    name = str(spoke if np.isscalar(spoke) else next(iter(spoke or [UNNAMED_SPOKE])))
    if name == frozen.set_id:
        cause = f"The spoke and the reference are both called {frozen.set_id!r}."
        raise InputError(cause, "Give the new work another name with --spoke.")
    return row_forms.regrouped(new, lambda item: frozen.set_id if item[1] in known else name)


def _joined(new: Evidence, frozen: FrozenHub, distinct_files: bool) -> Evidence:
    hub, rows, own = frozen.set_id, new.rows, frozen.evidence.rows
    file, known = ", ".join(rows["file"].unique()), set(frozen.item_ids)
    for item in new.item_ids(hub):
        if item not in known:
            raise unknown_id(item, frozen.item_ids, "the reference", _FROZEN, file, what="hub item")
    if (repeated := row_forms.within(rows, hub)).any():
        # A hub item that has moved to a spoke would bring its rows again, as cross rows.
        missing = {item for _, item in _judged(own)} - {*new.item_ids(hub)}
        if moved := sorted(missing & set(new.items["item_id"])):
            cause = f"The hub items {some(moved)} have moved from the reference to another set."
            raise InputError(cause, "Put them back in the hub, or leave the hub's rows out.", file)
        _refuse_changed(rows[repeated], own, by_id=not distinct_files)
    added = _apart_from(rows[~repeated], own["observation_id"], distinct_files)
    items = item_frame({*as_items(frozen.evidence.items), *as_items(new.items)})
    return new.with_rows(pd.concat([own, added], ignore_index=True), items)


def _contents(rows: pd.DataFrame, other: pd.DataFrame) -> list[Hashable]:
    """What each row says, as far as both tables record it."""
    ordered = bool(rows["ordered"].all() and other["ordered"].all())
    judged = (rows["judge"] != "").all() and (other["judge"] != "").all()
    told = row_forms.one_way_round(rows.assign(ordered=ordered)).fillna({"y_A": -1})
    columns = ["A_item", "B_item", "outcome", "y_A", *["judge"] * bool(judged)]
    return list(told[columns].itertuples(index=False, name=None))


def _refuse_changed(repeated: pd.DataFrame, frozen: pd.DataFrame, by_id: bool) -> None:
    """Each of a new file's rows within the hub must be one of the reference's, and no other's."""
    said, known = _contents(repeated, frozen), _contents(frozen, repeated)
    with_id = dict(zip(frozen["observation_id"], known, strict=True)) if by_id else {}
    left: Counter[Hashable] = Counter()
    for content, count in zip(known, frozen["count"], strict=True):
        left[content] += count
    own_ids = repeated["observation_id"].where(row_forms.has_own_id(repeated))
    for at, (content, name, count) in enumerate(zip(said, own_ids, repeated["count"], strict=True)):
        left[content] -= count
        if with_id.get(name, content) != content:
            fault = f"differs from the reference's row {name!r}"
        elif left[content] < 0:
            fault = "is new or changed: the reference has no such row, or fewer of them"
        else:
            continue
        pair = f"{repeated['A_item'].iloc[at]!r} against {repeated['B_item'].iloc[at]!r}"
        raise error_at(repeated, at, f"This hub row, {pair}, {fault}.", _OWN_ROWS)


def _apart_from(rows: pd.DataFrame, taken: Iterable[str], distinct_files: bool) -> pd.DataFrame:
    """Rows that are not within the hub, under IDs that none of the reference's rows has."""
    ids = rows["observation_id"]
    if (clash := ids.isin(list(taken))).any() and not distinct_files:
        at = int(clash.to_numpy().argmax())
        cause = f"The ID {ids.iloc[at]!r} is that of a hub row in the reference, with other items."
        mend = "Put the row back as it was, or give --distinct-files if the files share no row."
        raise error_at(rows, at, cause, mend)
    return rows.assign(observation_id=ids.mask(clash, ids + "#new"))
