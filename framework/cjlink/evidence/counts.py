"""Tables in which a line stands for several judgements."""

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.errors import InputError
from cjlink.evidence.formats.lines import SMALLER
from cjlink.evidence.layouts import NO_COLUMN, Roles, has_row_names, numbers_the_rows
from cjlink.evidence.table import Table, heading_key, number
from cjlink.model import Ints, limits
from cjlink.model.columns import each

COUNT_HEADINGS = (
    *("n", "num", "number", "counts", "tally", "total", "times", "votes", "wins", "occurrences"),
    *("n_votes", "num_votes", "vote_count", "n_wins", "num_wins", "win_count", "n_obs"),
    *("n_judgements", "n_judgments", "n_comparisons", "n_games", "n_times", "repeats"),
)
"""Headings that may stand over counts, and often stand over something else."""
_BOTH_WAYS_IN_A_TALLY = 6
"""Pairs. One that is judged twice is at least as likely to go the same way again."""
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
        raise is_it_a_count(table, table.header[column])
    return table.counts(column, limits.ROWS)


def _is_tally(table: Table) -> bool:
    """Each winner and loser once, with a number and nothing else, as R's `table` gives them."""
    keys = [heading_key(heading) for heading in table.header]
    if len(set(keys) - {""}) != 3 or not {"winner", "loser"} < set(keys) or "frequency" in keys:
        return False
    pairs = table.cells[:, [keys.index("winner"), keys.index("loser")]]
    return not pd.DataFrame(pairs, dtype=object).duplicated().any()


def tally_column(table: Table, roles: Roles) -> int | None:
    """The counts of a tally under one of `COUNT_HEADINGS`, unless they could be the rows' IDs."""
    column = table.find(*COUNT_HEADINGS) if len(table.header) <= 4 else None
    if column is None or column in roles.values() or "loser" not in roles or not _is_tally(table):
        return None
    cells = table.text(column)
    if not all(map(str.isdecimal, cells)) or numbers_the_rows(cells):
        return None
    pairs = {(a, b) for a, b in table.cells[:, [roles["winner"], roles["loser"]]].tolist()}
    has_both_ways = any((b, a) in pairs for a, b in pairs)
    return column if has_both_ways or len(set(cells)) < len(cells) else None


def lists_each_result_once(table: Table, roles: Roles) -> bool:
    """Whether many pairs come both ways round and none twice one way, as only a tally's would."""
    if "winner" not in roles or "loser" not in roles:
        return False
    results = pd.MultiIndex.from_arrays([table.cells[:, roles[x]] for x in ("winner", "loser")])
    if not results.is_unique:
        return False
    return bool(results.isin(results.swaplevel()).sum() >= 2 * _BOTH_WAYS_IN_A_TALLY)


def is_it_a_count(table: Table, heading: str) -> InputError:
    option = f'"count={heading}"' if " " in heading else f"count={heading}"
    return table.error(
        f"Is the column {heading!r} a count of the judgements that each row stands for?",
        f"If so, say --columns {option}. If not, say --columns count={NO_COLUMN}.",
    )


def matrix_as_counts(table: Table) -> Table:
    """A cell counts the wins of its row's item over its column's. The diagonal is not read."""
    if has_row_names(table):
        names = table.ids(0)
        columns = [table.header.index(name, 1) for name in names]
    else:
        names = np.array(table.header[-len(table) :], object)
        columns = [table.header.index(name) for name in names]
    cells = table.cells.copy()
    cells[np.arange(len(table)), columns] = ""
    wins = evolve(table, cells=cells).counts(columns, limits.ROWS, blank=True)
    a, b = np.nonzero(np.triu(wins + wins.T))
    limits.refuse_past(limits.ROWS, len(a), "pairs", SMALLER, table.file)
    counts = each(str, np.column_stack([wins[a, b], wins[b, a]]))
    lines = np.column_stack([names[a], names[b], counts])
    header = ("a", "b", "wins_a", "wins_b")
    return Table(table.file, header, lines, table.rows[a], from_file=False, encoding=table.encoding)
