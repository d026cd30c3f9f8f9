"""Tables of objects and their locations, and the anchors that they give."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cjlink.evidence import ITEM_HEADINGS, Source, Table, read_table, unknown_id

OBJECT_HEADINGS = ("object", *ITEM_HEADINGS)
LOCATION_HEADINGS = ("location", "theta", "ability", "estimate", "anchor", "value")
SIDES = ("first", "second")
_FARTHEST_ANCHOR = 1e4

IDs = tuple[Sequence[str], Sequence[str]]
"""The objects of each side."""


def distinct_ids(table: Table, column: int, within: Any = "") -> list[str]:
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
    return dict(zip(*_anchors(table, ""), strict=True))


def anchors_by_side(
    source: Source, judged: IDs, encoding: str | None
) -> tuple[dict[str, float], dict[str, float]]:
    """An anchor holds on each side that judged it, unless a `side` column names one."""
    expect = (*OBJECT_HEADINGS, *LOCATION_HEADINGS, "side")
    table = read_table(source, expect=expect, encoding=encoding)
    sides = np.full(len(table), "", object)
    if (column := table.find("side")) is not None:
        sides = table.words(column)
        mend = "Write first or second, or nothing for both."
        table.refuse_cells(~np.isin(sides, ["", *SIDES]), column, "is not a side.", mend)
    known = [set(ids) for ids in judged]
    anchors: tuple[dict[str, float], dict[str, float]] = ({}, {})
    for at, (name, location) in enumerate(zip(*_anchors(table, sides), strict=True)):
        meant = [side for side in (0, 1) if sides[at] in ("", SIDES[side])]
        if not (homes := [side for side in meant if name in known[side]]):
            ids = [other for side in meant for other in judged[side]]
            place = table.file, int(table.rows[at])
            raise unknown_id(name, ids, "the judgements", "Correct it.", *place, what="anchor")
        for side in homes:
            if anchors[side].setdefault(name, location) != location:
                raise table.error(f"The anchor {name!r} has two locations.", "Keep one.", at)
    return anchors


def _anchors(table: Table, sides: Any) -> tuple[list[str], list[float]]:
    names = distinct_ids(table, table.require("the objects", *OBJECT_HEADINGS), sides)
    locations = table.numbers(column := table.require("the locations", *LOCATION_HEADINGS))
    far = np.abs(locations) > _FARTHEST_ANCHOR
    table.refuse_cells(far, column, "is too far out for an anchor.", "Give it in logits.")
    return names, locations.tolist()
