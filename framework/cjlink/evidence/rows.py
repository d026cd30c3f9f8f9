"""One judgement table, in any layout → rows in the canonical columns."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from attrs import evolve
from numpy.typing import NDArray

from cjlink.evidence.formats import SMALLER
from cjlink.evidence.layouts import (
    Roles,
    by_position,
    find_roles,
    is_matrix,
    is_winner_first,
    unknown_layout,
)
from cjlink.evidence.outcomes import read_outcomes
from cjlink.evidence.table import Table, Texts, each, factorize
from cjlink.model import limits

Columns = dict[str, NDArray[np.generic]]

SORTED_BY_OUTCOME_FROM = 30
"""From this many rows, a side that always wins is taken for sorting rather than chance."""


def table_rows(table: Table, named: Mapping[str, str], ordered: bool | None) -> pd.DataFrame:
    """The table's judgements. A set, judge or observation ID that it does not give is ""."""
    if not named and is_matrix(table):
        if ordered:
            cause = "A matrix of wins holds no order of presentation."
            raise table.error(cause, "Leave out --ordered, or give a table of counts.")
        table = _matrix_as_counts(table)
    if (roles := find_roles(table, named)) is None:
        raise unknown_layout(table)
    items = item_ids(table, roles)
    if by_position(named) and table.from_file:
        _refuse_header_as_row(table, items)
    columns: Columns = {
        "observation_id": _optional_ids(table, roles.get("observation_id")),
        **pair_columns(items, set_ids(table, roles)),
        "judge": _optional_ids(table, roles.get("judge")),
        "file": np.full(len(table), table.file, dtype=object),
        "row": table.rows,
    }
    if "wins_a" in roles:
        columns, ordered = _counted(table, roles, columns), bool(ordered)
    else:
        columns |= {"y_A": read_outcomes(table, roles, items), "count": _counts(table, roles)}
        ordered = _is_ordered(table, roles, columns["y_A"].astype(float), ordered)
    y = columns["y_A"].astype(float)
    if table.from_file and len(y) > 1 and np.isnan(y).all():
        raise table.error("No row has an outcome.", "Export the file again, with its outcomes.")
    kinds = np.array(["graded" if "response" in roles else "win", "tie", "skipped"], dtype=object)
    columns["outcome"] = kinds[(y == 0.5) + 2 * np.isnan(y)]
    columns["ordered"] = np.full(len(y), ordered)
    kept = columns["count"] != 0
    return text_frame({name: values[kept] for name, values in columns.items()})


def text_frame(columns: Mapping[str, NDArray[np.generic]]) -> pd.DataFrame:
    """A frame whose text stays in `object` columns, whichever pandas is installed."""
    return pd.DataFrame({name: pd.Series(v, dtype=v.dtype) for name, v in columns.items()})


def pair_columns(items: Texts, sets: Texts) -> Columns:
    return {"A_set": sets[:, 0], "A_item": items[:, 0], "B_set": sets[:, 1], "B_item": items[:, 1]}


def item_ids(table: Table, roles: Roles) -> Texts:
    """Rows × 2: the IDs of A and B, or of the winner and the loser."""
    for first, second in (("a", "b"), ("winner", "loser"), ("winner_id", "loser_id")):
        if second in roles:
            return table.ids([roles[first], roles[second]])
    parts = [pair.split("_") for pair in table.ids(roles["pair"])]
    table.refuse_cells(
        np.array([len(pair) != 2 or "" in pair for pair in parts], dtype=bool),
        roles["pair"],
        "is not two IDs joined by one underscore.",
        "Put the two IDs in columns of their own, headed a and b.",
    )
    return np.array(parts, dtype=object).reshape(-1, 2)


def set_ids(table: Table, roles: Roles) -> Texts:
    """Rows × 2: the sets of the two items, all "" if the table names none."""
    sides, others = ("a_set", "b_set"), ("winner_set", "loser_set")
    if is_winner_first(roles):
        sides, others = others, sides
    columns = [roles[role] for role in sides if role in roles]
    if "set" in roles:
        columns = [roles["set"]] * 2
    if len(columns) == 1 or (not columns and roles.keys() & others):
        raise table.error(
            "The table does not give the set of each of its two items.",
            f"Give it the columns {sides[0]} and {sides[1]}, or name them with --columns.",
        )
    if columns and (table.text(columns) != "").any():
        return table.ids(columns)
    return np.full((len(table), 2), "", dtype=object)


def _optional_ids(table: Table, column: int | None) -> Texts:
    if column is None:
        return np.full(len(table), "", dtype=object)
    return table.ids(column, blank=True)


def _counts(table: Table, roles: Roles) -> NDArray[np.int64]:
    if "count" not in roles:
        return np.ones(len(table), dtype=np.int64)
    return table.counts(roles["count"], limits.ROWS)


def _counted(table: Table, roles: Roles, columns: Columns) -> Columns:
    """A line of counts becomes a row for A's wins, one for B's, and one for any ties."""
    sides = [roles[role] for role in ("wins_a", "wins_b", "ties") if role in roles]
    counts = table.counts(sides, limits.ROWS)
    line, side = np.nonzero(counts)
    given = _optional_ids(table, roles.get("observation_id"))[line]
    suffixes = np.array([":A", ":B", ":tie"], dtype=object)[side]
    return {name: values[line] for name, values in columns.items()} | {
        "observation_id": np.where(given == "", given, given + suffixes),
        "y_A": np.array([1.0, 0.0, 0.5])[side],
        "count": counts[line, side],
    }


def _matrix_as_counts(table: Table) -> Table:
    """A cell counts the wins of its row's item over its column's. The diagonal is not read."""
    names = table.ids(0)
    columns = [table.header.index(name, 1) for name in names]
    cells = table.cells.copy()
    cells[np.arange(len(table)), columns] = ""
    wins = evolve(table, cells=cells).counts(columns, limits.ROWS, blank=True)
    a, b = np.nonzero(np.triu(wins + wins.T))
    limits.refuse_past(limits.ROWS, len(a), "pairs", SMALLER, table.file)
    counts = each(str, np.column_stack([wins[a, b], wins[b, a]]))
    lines = np.column_stack([names[a], names[b], counts])
    return Table(table.file, ("a", "b", "wins_a", "wins_b"), lines, table.rows[a], from_file=False)


def _is_ordered(table: Table, roles: Roles, y: NDArray[np.float64], ordered: bool | None) -> bool:
    if is_winner_first(roles):
        if ordered:
            raise table.error(
                "The winner stands first, so the table holds no order of presentation.",
                "Leave out --ordered.",
            )
        return False
    if ordered is not None:
        return ordered
    wins = y[(y == 0) | (y == 1)]
    enough = len(y) >= SORTED_BY_OUTCOME_FROM and 2 * len(wins) >= len(y)
    if enough and "response" not in roles and wins.min() == wins.max():
        raise table.error(
            f"The {'first' if wins[0] else 'second'} item wins all {len(wins):,} decided rows, "
            "so the columns were probably sorted by outcome.",
            "Pass --unordered if so, or --ordered if they give the order of presentation.",
        )
    return True


def _refuse_header_as_row(table: Table, items: Texts) -> None:
    """Numbered columns say that there is no header. Do not count one as a judgement."""
    codes, _ = factorize(items.ravel().tolist())
    times = np.bincount(codes)
    if len(table) > 1 and (times[codes[:2]] == 1).all() and np.median(times[2:]) > 1:
        raise table.error(
            f"{items[0, 0]!r} and {items[0, 1]!r} occur only in the first row, like headings.",
            "Name the columns by their headings. If this row is a judgement, move it down.",
            0,
        )
