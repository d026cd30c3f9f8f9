"""Users' tables of objects: the anchors, and which objects the two sides have in common."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from cjlink.errors import InputError
from cjlink.evidence import ITEM_HEADINGS, Source, Table, read_table, unknown_id
from cjlink.evidence.row_forms import loosely_spelt
from cjlink.evidence.spelling import both

SIDES = ("first", "second")
OBJECT_HEADINGS = ("object", *ITEM_HEADINGS)
LOCATION_HEADINGS = ("location", "theta", "ability", "estimate", "anchor", "value")
_PAIR_HEADINGS = {
    "first": ("first", "object_1", "id_1", "item_1", "first_id"),
    "second": ("second", "object_2", "id_2", "item_2", "second_id"),
}
_FARTHEST_ANCHOR = 1e4

IDs: TypeAlias = tuple[Sequence[str], Sequence[str]]
"""The objects of each side."""


def distinct_ids(table: Table, column: int, within: Any = "") -> list[str]:
    """A column's IDs. One may be repeated only in rows that differ in `within`."""
    ids = table.ids(column)
    table.refuse(
        pd.DataFrame({"id": ids, "within": within}).duplicated().to_numpy(),
        lambda at: f"The object {ids[at]!r} is listed twice.",
        "List each object once.",
    )
    return list(ids)


def read_anchors(source: "Mapping[Any, float] | pd.Series[Any] | Source") -> dict[str, float]:
    """Locations by object, from a mapping or a table of object and location."""
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=["object", "location"])
    table = read_table(source, expect=OBJECT_HEADINGS + LOCATION_HEADINGS)
    return dict(_anchor_rows(table, sides=""))


def anchors_by_side(
    source: Source, judged: IDs, encoding: str | None
) -> tuple[dict[str, float], dict[str, float]]:
    """An anchor holds on each side that judged it, unless a `side` column names one."""
    expect = (*OBJECT_HEADINGS, *LOCATION_HEADINGS, "side")
    table = read_table(source, expect=expect, encoding=encoding)
    named_sides = _named_sides(table)
    ids = dict(zip(SIDES, judged, strict=True))
    known = {side: set(ids[side]) for side in SIDES}
    anchors: dict[str, dict[str, float]] = {side: {} for side in SIDES}
    for at, (name, location) in enumerate(_anchor_rows(table, named_sides)):
        meant = [named_sides[at]] if named_sides[at] else SIDES
        holding = [side for side in meant if name in known[side]]
        if not holding:
            others = [other for side in meant for other in ids[side]]
            row = int(table.rows[at])
            raise unknown_id(
                name, others, "the judgements", "Correct it.", table.file, row, what="anchor"
            )
        for side in holding:
            if anchors[side].get(name, location) != location:
                raise table.error(f"The anchor {name!r} has two locations.", "Keep one.", at)
            anchors[side][name] = location
    return anchors["first"], anchors["second"]


def _named_sides(table: Table) -> Any:
    """The side that each row names, or ""."""
    column = table.find("side")
    if column is None:
        return np.full(len(table), "", object)
    sides = table.words(column)
    mend = "Write first or second, or nothing for both."
    table.refuse_cells(~np.isin(sides, ["", *SIDES]), column, "is not a side.", mend)
    return sides


def _anchor_rows(table: Table, sides: Any) -> list[tuple[str, float]]:
    names = distinct_ids(table, table.require("the objects", *OBJECT_HEADINGS), sides)
    column = table.require("the locations", *LOCATION_HEADINGS)
    locations = table.numbers(column)
    too_far = np.abs(locations) > _FARTHEST_ANCHOR
    table.refuse_cells(too_far, column, "is too far out for an anchor.", "Give it in logits.")
    return list(zip(names, locations.tolist(), strict=True))


def common_objects(
    known: IDs,
    objects: Mapping[Any, Any] | Source | None,
    only_listed: bool,
    match: str | None = None,
    encoding: str | None = None,
) -> dict[str, str]:
    """The second side's ID for each common object: as `objects` lists it, and else the same ID."""
    if objects is None:
        listed = {}
    elif match:
        assert not isinstance(objects, Mapping)
        return _pairs_matched_by(objects, match, known, encoding)
    else:
        listed = _listed_pairs(objects, known, encoding)
    if only_listed:
        return listed
    return listed | {name: name for name in _equal_ids(known, listed)}


def _equal_ids(known: IDs, listed: dict[str, str]) -> list[str]:
    """Those that both sides have, and that are not listed. Doubtful ones are refused."""
    listed_first, listed_second = set(listed), set(listed.values())
    first = [name for name in known[0] if name not in listed_first]
    second = [name for name in known[1] if name not in listed_second]
    equal = set(first) & set(second)
    clashing = (set(second) & listed_first) | (set(first) & listed_second)
    if equal and clashing:
        cause = (
            f"The ID {min(clashing)!r} stands for different objects on the two sides, so it is "
            f"unclear whether {min(equal)!r}, which is not listed, is common."
        )
        raise InputError(cause, "List every common object in --objects, and add --only-listed.")
    only_first = [name for name in first if name not in equal]
    only_second = [name for name in second if name not in equal]
    _refuse_twins(only_first, only_second)
    return [name for name in first if name in equal]


def _refuse_twins(first: Sequence[str], second: Sequence[str]) -> None:
    """Another spelling would silently take an object out of the link."""
    by_spelling = {loosely_spelt(name): name for name in first}
    for name in second:
        twin = by_spelling.get(loosely_spelt(name))
        if twin is not None:
            cause = f"The two sides' {both(twin, name)} look like one ID spelt in two ways."
            mend = (
                "Spell them alike, or pair them in --objects. If they are two objects, list the "
                "common ones there and add --only-listed."
            )
            raise InputError(cause, mend)


def _listed_pairs(
    source: Mapping[Any, Any] | Source, known: IDs, encoding: str | None
) -> dict[str, str]:
    """From a mapping, or a table of first and second."""
    if isinstance(source, Mapping):
        source = pd.DataFrame(list(source.items()), columns=list(SIDES))
    expect = (*_PAIR_HEADINGS["first"], *_PAIR_HEADINGS["second"])
    table = read_table(source, expect=expect, encoding=encoding)
    first = _listed_ids(table, "first", set(known[0]))
    second = _listed_ids(table, "second", set(known[1]))
    return dict(zip(first, second, strict=True))


def _listed_ids(table: Table, side: str, known: set[str]) -> list[str]:
    ids = distinct_ids(table, table.require(f"the {side} side's IDs", *_PAIR_HEADINGS[side]))
    for name, row in zip(ids, table.rows.tolist(), strict=True):
        if name not in known:
            mend = "Correct the ID, or delete the row."
            raise unknown_id(
                name, sorted(known), f"the {side} side", mend, table.file, row, what="object"
            )
    return ids


def _pairs_matched_by(
    source: Source, heading: str, known: IDs, encoding: str | None
) -> dict[str, str]:
    """From a list of IDs, in which one object's IDs agree in the column `heading`."""
    table = read_table(source, expect=(*ITEM_HEADINGS, heading), encoding=encoding)
    column = table.require("what --match names", heading)
    id_headings = [name for name in ITEM_HEADINGS if table.find(name) != column]
    ids = distinct_ids(table, table.require("the IDs", *id_headings))
    keys = table.ids(column, blank=True)

    def ids_by_key(side: str, present: set[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        for at, (name, key) in enumerate(zip(ids, keys, strict=True)):
            if not key or name not in present:
                continue
            if key in found:
                cause = f"On the {side} side, {found[key]!r} and {name!r} are both {key!r}."
                raise table.error(cause, "Match on a column that tells its objects apart.", at)
            found[key] = name
        return found

    first = ids_by_key("first", set(known[0]))
    second = ids_by_key("second", set(known[1]))
    return {name: second[key] for key, name in first.items() if key in second}
