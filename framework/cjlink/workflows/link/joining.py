"""Join new judgements to those of a frozen reference."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from cjlink.errors import InputError, some
from cjlink.evidence import read_judgements, row_forms, unknown_id
from cjlink.evidence.account import other_encoding, with_encodings
from cjlink.evidence.item_tables import listed_items
from cjlink.evidence.joining import added_to_frozen, judged_items
from cjlink.evidence.sets import Item, as_items, item_frame
from cjlink.model.evidence import Evidence
from cjlink.workflows.link.reference import FrozenHub

Spokes: TypeAlias = str | Sequence[str] | None
UNNAMED_SPOKE = "new"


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
    return added_to_frozen(frozen.evidence, new, reading.get("distinct_files", False)), alias


def _read(rows: Any, frozen: FrozenHub, hub: str | None, reading: dict[str, Any]) -> Evidence:
    """The new evidence. A list of items need not have the hub's."""
    if reading.get("items") is None:
        return read_judgements(rows, **reading)
    listed, table = listed_items(reading["items"], reading.get("encoding"))
    alias, named = _hub_name(listed, frozen, hub), {item for _, item in listed}
    lent = [(alias, item) for item in frozen.item_ids if item not in named]
    new = read_judgements(rows, **dict[str, Any](reading, items=item_frame(listed + lent)))
    new = with_encodings(new, other_encoding(table.file, table.encoding))
    return new.with_rows(new.rows, item_frame({*listed, *judged_items(new.rows)}))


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
