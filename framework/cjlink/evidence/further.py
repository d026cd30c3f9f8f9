"""The columns that say more about a judgement than who won: its prompt, its time, and so on.

Results are handed on, so they keep unasked only the prompt and the times, and never a prompt's
own words.

A cluster's value is kept as a short name in lower case, or else as a digest. Times are numbers
in the file's own unit, and time stamps stay as written. None is part of a row's identity. A
folder stores a digest of each, and when it gains rows, the new export's values replace the
stored ones.
"""

import re
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cjlink.errors import InputError
from cjlink.evidence.layouts import Roles
from cjlink.evidence.spelling import plain
from cjlink.evidence.table import MISSING, Table, heading_key, number, tidy
from cjlink.model import Floats
from cjlink.model.columns import Texts, each
from cjlink.model.evidence import CLUSTER, JUDGED_AT, KEPT, TIME_TAKEN

CLUSTER_HEADINGS = ("prompt", "question_id", "instruction", "scene")
TIME_TAKEN_HEADINGS = ("time_taken", "response_time_s", "response_time")
TIME_STAMP_HEADINGS = ("created_at", "date_created", "received_at", "timestamp", "tstamp")
_SHORT_NAME = re.compile(r"[\w.-]{0,40}")


def further_columns(table: Table, roles: Roles, keep: Sequence[str]) -> dict[str, NDArray[Any]]:
    """A fault in a column that nobody asked for never refuses the table."""
    without_role: dict[str, int] = {}
    for at, heading in enumerate(table.header):
        if at not in roles.values():
            without_role.setdefault(heading_key(heading), at)

    def headed(*headings: str) -> list[int]:
        return [without_role[key] for key in map(heading_key, headings) if key in without_role]

    columns: dict[str, NDArray[Any]] = {}
    for heading in CLUSTER_HEADINGS:
        if found := headed(heading):
            columns[CLUSTER + heading] = each(cluster_name, table.cells[:, found[0]])
    if found := headed(*TIME_TAKEN_HEADINGS):
        columns[TIME_TAKEN] = _times(table, found[0])
    if found := headed(*TIME_STAMP_HEADINGS):
        columns[JUDGED_AT] = _time_stamps(table.cells[:, found[0]])
    for heading in keep:
        columns[KEPT + heading] = table.text(table.column(heading))
    return columns


def cluster_name(cell: str) -> str:
    """A short name in its plain spelling, or else a digest: a fit asks only which are equal."""
    text = tidy(cell)
    if text.casefold() in MISSING:
        return ""
    if _SHORT_NAME.fullmatch(text):
        return plain(text)
    # Windows and spreadsheets rewrite the line ends within a cell.
    words = " ".join(text.split()).encode(errors="surrogatepass")
    return "~" + sha256(words).hexdigest()[:16]


def _times(table: Table, column: int) -> Floats:
    """A time that is not a number, or whose comma could mean two things, is missing."""
    try:
        return table.numbers(column, blank=True)
    except InputError:
        times = each(_time, table.cells[:, column], float)
        return np.where(np.isfinite(times), times, np.nan)


def _time(cell: str) -> float:
    return np.nan if "," in cell else number(cell)


def _time_stamps(cells: Texts) -> Texts:
    """As written, since formats and zones are many. A lone surrogate could not be stored."""
    if all(map(str.isascii, cells.tolist())):
        return cells.copy()
    return each(lambda cell: cell.encode(errors="replace").decode(), cells)
