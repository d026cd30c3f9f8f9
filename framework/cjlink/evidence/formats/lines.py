"""Lines of text cells, which every format is read into, and the limits on them."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from cjlink.errors import InputError
from cjlink.model import limits

Line = tuple[str, ...]
Lines = list[Line]

CELL_CHARACTERS = 10_000_000
"""Characters in a cell, or in a JSON object."""
COLUMNS = limits.ITEMS + 1
HEADER_WITHIN = 30
"""How many lines may stand above the header."""
LINES = limits.ROWS + limits.ROWS // 100
"""Titles, headers and blank lines too."""
_LINES_AT_ONCE = 128
_MOST_SHARED = 1_000_000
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
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, dict | list | np.ndarray):
        return Nested(value)
    return "" if value is None else str(value)


def within_limits(source: Iterable[Sequence[str]], lines: Lines) -> Lines:
    """Fill `lines` from `source`, stopping soon after a limit is passed.

    Equal cells become one object, which saves most of the memory and speeds all later work.
    """
    source = iter(source)
    shared: dict[str, str] = {}
    width = 1
    while True:
        start = len(lines)
        lines.extend(islice(source, _LINES_AT_ONCE))  # type: ignore[arg-type]
        new = lines[start:]
        if not new:
            return lines
        # Tuples, since the garbage collector would keep visiting lists.
        first_equal = shared.setdefault
        lines[start:] = [tuple(map(first_equal, line, line)) for line in new]
        width = max(width, *map(len, new))
        limits.refuse_past(COLUMNS, width, "columns", SMALLER)
        if len(lines) > LINES:
            raise InputError(f"The rows run past the limit of {limits.ROWS:,}.", SMALLER)
        if len(lines) * width > limits.CELLS:
            raise InputError(f"The cells run past the limit of {limits.CELLS:,}.", SMALLER)
        if len(shared) > _MOST_SHARED:
            shared.clear()
