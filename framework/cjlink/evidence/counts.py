"""Tables in which a line stands for several judgements."""

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.errors import InputError
from cjlink.evidence.formats.lines import SMALLER
from cjlink.evidence.layouts import NO_COLUMN, Roles
from cjlink.evidence.table import Table, heading_key, number
from cjlink.model import Ints, limits
from cjlink.model.columns import each

_OWN_LAYOUT = {"observation_id", "A_set", "A_item", "B_set", "B_item", "y_A", "count"}


def win_counts(table: Table, roles: Roles) -> Ints:
    """Rows × 2 or 3: the wins of A, the wins of B, and any ties."""
    ties = [roles[role] for role in ("ties", "tied") if role in roles]
    if len(ties) > 1 and (table.text(ties[0]) != table.text(ties[1])).any():
        one, other = table.header[ties[0]], table.header[ties[1]]
        cause = f"Both {one!r} and {other!r} could count the ties."
        raise table.error(cause, "Rename or delete one.")
    return table.counts([roles["wins_a"], roles["wins_b"], *ties[:1]], limits.ROWS)


def row_counts(table: Table, roles: Roles, named: bool) -> Ints:
    """How many judgements each row stands for. `named` says that the user chose the column."""
    if "count" not in roles:
        return np.ones(len(table), dtype=np.int64)
    column = roles["count"]
    surely_counts = named or _OWN_LAYOUT.issubset(table.header) or _is_tally(table)
    if not surely_counts and (each(number, table.text(column), float) != 1).any():
        raise _is_it_a_count(table, table.header[column])
    return table.counts(column, limits.ROWS)


def _is_tally(table: Table) -> bool:
    """Each winner and loser once, with a number and nothing else, as R's `table` gives them."""
    keys = [heading_key(heading) for heading in table.header]
    if set(keys) - {""} not in ({"winner", "loser", "count"}, {"winner", "loser", "freq"}):
        return False
    pairs = table.cells[:, [keys.index("winner"), keys.index("loser")]]
    return not pd.DataFrame(pairs, dtype=object).duplicated().any()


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
    return Table(table.file, header, lines, table.rows[a], from_file=False, encoding=table.encoding)
