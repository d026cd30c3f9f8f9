"""Reaches the values within cells that hold lists or objects, as those of JSON do.

`--columns`, `--where` and the other options name such a value by its keys, with full stops between:
`data.left`. A list gives a row for each of its entries, or one entry by its position from 0, as in
`models.0`. Only a list that holds the outcomes may give several rows, since any other would count
a judgement twice.

Label Studio's JSON export of a `Pairwise` task needs no options if its `data` has usual headings
for the two items. Each annotation is a row, by the judge in `completed_by`, and two `Pairwise` tags
are two criteria.
"""

import ast
import json
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from attrs import evolve

from cjlink.evidence.formats.lines import SMALLER, cell_text
from cjlink.evidence.layouts import LAYOUT_ROLES, SELECTED, TASK, Roles
from cjlink.evidence.table import Table, heading_key, tidy
from cjlink.model import limits
from cjlink.model.columns import factorize

_KIND = "annotations.result.type"
_ITEM_ROLES = {"a", "b", "pair"}


def unnested(table: Table, paths: Iterable[str]) -> Table:
    """With a column for each of these that lies within a cell, and for the keys beside it."""
    for path in paths:
        while (column := _holder(table, path)) is not None:
            rest = path.removeprefix(table.header[column]).removeprefix(".")
            opened = _opened(table, column, key=rest.partition(".")[0])
            if opened is None:
                break
            table = opened
    return table


def with_annotations(table: Table) -> Table:
    """An export of Label Studio with a row for each choice. Any other table is left as it is."""
    if not {"data", "annotations"} <= set(table.header):
        return table
    table = unnested(table, [TASK + "*", SELECTED, "annotations.completed_by.id"])
    if SELECTED not in table.header or _KIND not in table.header:
        return table
    # An annotation's other results, such as a comment, are no judgements.
    kind, selected = (table.cells[:, table.header.index(name)] for name in (_KIND, SELECTED))
    return table.subset((selected != "") | np.isin(kind, ["", "pairwise"]))


def refuse_idle_lists(table: Table, roles: Roles) -> None:
    outcomes = [table.header[roles[role]] for role in roles.keys() & LAYOUT_ROLES - _ITEM_ROLES]
    for name in table.spread_lists:
        if not any(f"{heading}.".startswith(f"{name}.") for heading in outcomes):
            raise table.error(
                f"The list {name!r} has several entries in a row, and holds no outcome, so a "
                "judgement would count once for each.",
                f"Name one entry by its position from 0, as in {name}.0.",
            )


def _holder(table: Table, path: str) -> int | None:
    """The column whose cells may hold the path, or be a list of its values."""
    if "." not in path:
        return None
    if path in table.header:
        return table.header.index(path)
    if heading_key(path) in map(heading_key, table.header) and not path.endswith("*"):
        return None
    holders = [name for name in table.header if name and path.startswith(f"{name}.")]
    return table.header.index(max(holders, key=len)) if holders else None


def _opened(table: Table, column: int, key: str) -> Table | None:
    """With the column's lists as rows, or its objects as columns. None if it holds neither."""
    codes, cells = factorize(table.cells[:, column])
    values = [_parsed(cell) for cell in cells]
    kinds = set(map(type, values))
    if not (list in kinds or (key and dict in kinds)):
        return None
    is_other = [not isinstance(value, list | dict) and bool(value) for value in values]
    fault = "is no whole list or object, as others in the column are."
    table.refuse_cells(np.array(is_other)[codes], column, fault, "Export the file again, as JSON.")

    if list in kinds and not key.isdecimal():
        entries = [value if isinstance(value, list) else [value] for value in values]
        return _row_for_each_entry(table, column, [entries[code] or [None] for code in codes])
    objects = [_as_object(value) for value in values]
    keys = list(dict.fromkeys(name for each in objects for name in each))
    n_cells = len(table) * (len(table.header) + len(keys))
    limits.refuse_past(limits.CELLS, n_cells, "cells", SMALLER, table.file)
    inner = np.array([[cell_text(each.get(name)) for name in keys] for each in objects], object)
    headings = [f"{table.header[column]}.{tidy(name)}" for name in keys]
    header = (*table.header[:column], *headings, *table.header[column + 1 :])
    parts = [table.cells[:, :column], inner[codes], table.cells[:, column + 1 :]]
    return evolve(table, header=header, cells=np.hstack(parts), levels={})


def _parsed(cell: str) -> object:
    """A list or object, as JSON or Python writes one, or else the cell itself."""
    text = cell.strip()
    if text.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(text, parse_int=str)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(text)
    return text


def _as_object(value: object) -> dict[str, object]:
    if isinstance(value, list):
        return {str(position): entry for position, entry in enumerate(value)}
    return {str(key): entry for key, entry in value.items()} if isinstance(value, dict) else {}


def _row_for_each_entry(table: Table, column: int, entries: list[list[object]]) -> Table:
    sizes = [len(own) for own in entries]
    limits.refuse_past(limits.ROWS, sum(sizes), "rows", SMALLER, table.file)
    limits.refuse_past(limits.CELLS, sum(sizes) * len(table.header), "cells", SMALLER, table.file)
    cells = table.cells.repeat(sizes, axis=0)
    cells[:, column] = [cell_text(entry) for own in entries for entry in own]
    spread = table.spread_lists
    if max(sizes) > 1:
        spread = (*spread, table.header[column])
    return evolve(table, cells=cells, rows=table.rows.repeat(sizes), spread_lists=spread)
