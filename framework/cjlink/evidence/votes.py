"""Tables that have a column for each judge, with the winner that the judge chose.

Columns headed like `annotator_1` and `annotator_2`, or `rater A` and `rater B`, are taken so
where a table has two items and no other outcome. Any others may as well be criteria, so cjlink
asks. Each heading is a judge's name, and each cell that is not blank counts as a row.
"""

import re
from collections.abc import Mapping

import numpy as np
from attrs import evolve

from cjlink.errors import InputError, some
from cjlink.evidence.formats.lines import SMALLER
from cjlink.evidence.layouts import NO_COLUMN, Roles, find_roles
from cjlink.evidence.outcomes import names_winners
from cjlink.evidence.table import Table, heading_key
from cjlink.model import limits

_A_JUDGE = re.compile(
    r"(annotator|ann|rater|judge|worker|assessor|coder|labell?er|reviewer|marker|voter|expert)"
    r"(\d+|[a-z])"
)
_ITEMS = (("a", "b"),)


def as_votes(table: Table, named: Mapping[str, str]) -> tuple[Table, Roles] | None:
    """The table with a row for each vote, and its roles. None if its judges have no columns."""
    others = {role: heading for role, heading in named.items() if role != "judges"}
    roles = find_roles(table, others, _ITEMS)
    if roles is None:
        return None
    unused = [at for at in range(len(table.header)) if at not in roles.values()]
    if named.get("judges", NO_COLUMN) != NO_COLUMN:
        columns = [table.column(heading.strip()) for heading in named["judges"].split("+")]
        if len(set(columns) & set(unused)) < len(columns):
            raise table.error("--columns names one column twice.", "Name each once.")
        return _row_for_each_vote(table, roles, columns)

    headed = [at for at in unused if _A_JUDGE.fullmatch(heading_key(table.header[at]))]
    voting = [at for at in unused if table.header[at] and names_winners(table, roles, at)]
    judges_are_open = "judges" not in named and "judge" not in roles
    if judges_are_open and len(headed) > 1 and set(voting) <= set(headed):
        return _row_for_each_vote(table, roles, headed)
    if len(voting) > 1:
        raise _judges_or_criteria(table, [table.header[at] for at in voting])
    return None


def _judges_or_criteria(table: Table, headings: list[str]) -> InputError:
    return table.error(
        f"Each of the columns {some(headings)} names winners. Is each a judge, or a criterion?",
        f'For judges, say --columns "judges={"+".join(headings)}". '
        f'For criteria, read one at a time, as in --columns "winner={headings[0]}".',
    )


def _row_for_each_vote(table: Table, roles: Roles, columns: list[int]) -> tuple[Table, Roles]:
    """Judge by judge, so that a block that was pasted twice is still a run of rows."""
    voted = table.words(columns) != ""
    voted[~voted.any(axis=1), 0] = True  # A line with no vote stays, as one that was skipped.
    judge, line = np.nonzero(voted.T)
    limits.refuse_past(limits.ROWS, len(line), "rows", SMALLER, table.file)
    kept = [at for at in range(len(table.header)) if at not in columns]
    names = np.array([table.header[at] or str(at + 1) for at in columns], object)[judge]
    votes = table.cells[line, np.array(columns)[judge]]
    cells = np.column_stack([table.cells[:, kept][line], names, votes])
    roles = {role: kept.index(at) for role, at in roles.items()}
    roles |= {"judge": len(kept), "winner": len(kept) + 1}
    if "observation_id" in roles:
        ids = cells[:, roles["observation_id"]]
        cells[:, roles["observation_id"]] = np.where(ids == "", ids, ids + ":" + names)
    header = (*(table.header[at] for at in kept), "judges", "votes")
    return evolve(table, header=header, cells=cells, rows=table.rows[line], levels={}), roles
