"""Which objects the two sides have in common."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from cjlink.errors import InputError
from cjlink.evidence import ITEM_HEADINGS, Source, read_table, unknown_id
from cjlink.evidence.row_forms import loosely_spelt
from cjlink.evidence.spelling import both
from cjlink.workflows.equate.anchors import SIDES, IDs, distinct_ids

_PAIR_HEADINGS = (
    ("first", "object_1", "id_1", "item_1", "first_id"),
    ("second", "object_2", "id_2", "item_2", "second_id"),
)


def matched(known: IDs, listed: dict[str, str], only_listed: bool) -> dict[str, str]:
    """The second side's ID for each common object: as listed, and else the same ID."""
    if only_listed:
        return listed
    taken = set(listed.values())
    first = [name for name in known[0] if name not in listed]
    second = [name for name in known[1] if name not in taken]
    equal = set(first) & set(second)
    if equal and (clash := set(second) & listed.keys() | set(first) & taken):
        cause = (
            f"The ID {min(clash)!r} stands for different objects on the two sides, so it is "
            f"unclear whether {min(equal)!r}, which is not listed, is common."
        )
        raise InputError(cause, "List every common object in --objects, and add --only-listed.")
    _refuse_twins(*([name for name in ids if name not in equal] for ids in (first, second)))
    return listed | {name: name for name in first if name in equal}


def _refuse_twins(first: Sequence[str], second: Sequence[str]) -> None:
    """Another spelling would silently take an object out of the link."""
    spelt = {loosely_spelt(name): name for name in first}
    for name in second:
        if (other := spelt.get(loosely_spelt(name))) is not None:
            cause = f"The two sides' {both(other, name)} look like one ID spelt in two ways."
            mend = (
                "Spell them alike, or pair them in --objects. If they are two objects, list the "
                "common ones there and add --only-listed."
            )
            raise InputError(cause, mend)


def read_object_pairs(
    source: Mapping[Any, Any] | Source, known: IDs, encoding: str | None = None
) -> dict[str, str]:
    """The second side's ID for each of the first side's, from a table of first and second."""
    if isinstance(source, Mapping):
        source = pd.DataFrame(list(source.items()), columns=list(SIDES))
    table = read_table(source, expect=sum(_PAIR_HEADINGS, ()), encoding=encoding)
    columns = []
    for side, headings, ids in zip(SIDES, _PAIR_HEADINGS, map(set, known), strict=True):
        columns.append(distinct_ids(table, table.require(f"the {side} side's IDs", *headings)))
        for name, row in zip(columns[-1], table.rows.tolist(), strict=True):
            if name not in ids:
                where, mend = f"the {side} side", "Correct the ID, or delete the row."
                raise unknown_id(name, sorted(ids), where, mend, table.file, row, what="object")
    return dict(zip(*columns, strict=True))


def _pairs_matched_by(
    source: Source, heading: str, known: IDs, encoding: str | None
) -> dict[str, str]:
    """The same, from a list of IDs in which one object's IDs agree in the column `heading`."""
    table = read_table(source, expect=(*ITEM_HEADINGS, heading), encoding=encoding)
    column = table.require("what --match names", heading)
    others = [name for name in ITEM_HEADINGS if table.find(name) != column]
    ids = distinct_ids(table, table.require("the IDs", *others))
    by_key: tuple[dict[str, str], dict[str, str]] = ({}, {})
    for side, found, present in zip(SIDES, by_key, map(set, known), strict=True):
        for at, (name, key) in enumerate(zip(ids, table.ids(column, blank=True), strict=True)):
            if key and name in present and found.setdefault(key, name) != name:
                cause = f"On the {side} side, {found[key]!r} and {name!r} are both {key!r}."
                raise table.error(cause, "Match on a column that tells its objects apart.", at)
    return {name: by_key[1][key] for key, name in by_key[0].items() if key in by_key[1]}


def read_common(
    known: IDs, objects: Source | None, match: str | None, only_listed: bool, encoding: str | None
) -> dict[str, str]:
    """The common objects, as the command's options name them."""
    if objects is None:
        if match or only_listed:
            raise InputError("--match and --only-listed need a table.", "Give it as --objects.")
        return matched(known, {}, only_listed=False)
    if match:
        return _pairs_matched_by(objects, match, known, encoding)
    return matched(known, read_object_pairs(objects, known, encoding), only_listed)
