"""Lines of text cells, which every format is read into, and the limits on them."""

from collections.abc import Iterable

import numpy as np

from cjlink.errors import InputError
from cjlink.model import limits

Line = tuple[str, ...]
Lines = list[Line]

CELL_CHARACTERS = 10_000_000
"""A cell may hold a whole essay."""
COLUMNS = limits.ITEMS + 1
HEADER_WITHIN = 30
"""How many lines may stand above the header."""
LINES = limits.ROWS + limits.ROWS // 10
"""Blank lines too: a spreadsheet may save all 1,048,576 of its rows."""
UNCALCULATED = "#UNCALCULATED!"
"""Stands for a formula that was saved without its value."""
SMALLER = "Keep only the rows and columns that this analysis needs."
SAVE_AS = "Save it as CSV, TSV, Excel (.xlsx), JSON or Parquet."


class Nested(str):
    """The text of a cell that held a list or an object."""

    __slots__ = ()


def cell_text(value: object) -> str:
    """A typed cell as a person would type it: 7.0 is `7`, and missing is blank."""
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, dict | list | np.ndarray):
        return Nested(value)
    return "" if value is None else str(value)


def within_limits(source: Iterable[Iterable[str]], lines: Lines) -> Lines:
    """Fill `lines` from `source`, stopping as soon as a limit is passed."""
    width, most = 0, LINES
    # The garbage collector would keep visiting lists.
    for count, line in enumerate(map(tuple, source), 1):
        lines.append(line)
        if len(line) > width:
            width = len(line)
            limits.refuse_past(COLUMNS, width, "columns", SMALLER)
            most = min(LINES, limits.CELLS // width)
        if count > most:
            if count > LINES:
                raise InputError(f"The rows run past the limit of {limits.ROWS:,}.", SMALLER)
            raise InputError(f"The cells run past the limit of {limits.CELLS:,}.", SMALLER)
    return lines
