"""Tables in which a line stands for several judgements."""

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.errors import InputError
from cjlink.evidence.formats.lines import SMALLER
from cjlink.evidence.layouts import LAYOUT_ROLES, NO_COLUMN, Roles
from cjlink.evidence.table import Table, each, heading_key
from cjlink.model import Ints, limits

_TALLIED_BY = {*LAYOUT_ROLES, "a_set", "b_set", "winner_set", "loser_set", "set", "tied", "ties"}


def win_counts(table: Table, roles: Roles) -> Ints:
    """Rows × 2 or 3: the wins of A, the wins of B, and any ties."""
    ties = [roles[role] for role in ("ties", "tied") if role in roles]
    if len(ties) > 1 and (table.text(ties[0]) != table.text(ties[1])).any():
        cause = (
            f"Both {table.header[ties[0]]!r} and {table.header[ties[1]]!r} could count the ties."
        )
        raise table.error(cause, "Rename or delete one.")
    return table.counts([roles["wins_a"], roles["wins_b"], *ties[:1]], limits.ROWS)


def row_counts(table: Table, roles: Roles, named: bool) -> Ints:
    """How many judgements each row stands for. `named` says that the user chose the column."""
    if "count" not in roles:
        return np.ones(len(table), dtype=np.int64)
    column = roles["count"]
    if not (named or (table.text(column) == "1").all() or _is_tally(table, roles)):
        raise _is_it_a_count(table, table.header[column])
    return table.counts(column, limits.ROWS)


def _is_tally(table: Table, roles: Roles) -> bool:
    """A tally has one row for each pair and outcome. `frequency` too often means something else."""
    if heading_key(table.header[roles["count"]]) == "frequency":
        return False
    columns = [roles[role] for role in roles if role in _TALLIED_BY or role == "observation_id"]
    return not pd.DataFrame(table.cells[:, columns], dtype=object).duplicated().any()


def _is_it_a_count(table: Table, heading: str) -> InputError:
    return table.error(
        f"Is the column {heading!r} a count of the judgements that each row stands for?",
        f"If so, say --columns count={heading}. If not, say --columns count={NO_COLUMN}.",
    )


def matrix_as_counts(table: Table) -> Table:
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
    header = ("a", "b", "wins_a", "wins_b")
    return Table(table.file, header, lines, table.rows[a], False, table.encoding)
