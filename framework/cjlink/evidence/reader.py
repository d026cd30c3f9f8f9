"""A file or a DataFrame → a `Table`: finds the sheet, the header and the rows under it."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain
from os import PathLike, fspath
from pathlib import Path

import numpy as np
import pandas as pd

from cjlink.errors import InputError, some
from cjlink.evidence.export import unescaped
from cjlink.evidence.formats import HEADER_WITHIN, SMALLER, Line, Lines, cell_text, read_sheets
from cjlink.evidence.table import Table, Texts, each, heading_key, tidy
from cjlink.model import limits

Source = str | PathLike[str] | pd.DataFrame


def file_of(source: object) -> object:
    """What a message calls a source. A DataFrame has no name."""
    return None if isinstance(source, pd.DataFrame) else source


def read_table(
    source: Source | Table,
    *,
    expect: Iterable[str] = (),
    header: bool = True,
    encoding: str | None = None,
) -> Table:
    """Read CSV, TSV, Excel, JSON Lines or a DataFrame as text.

    `expect` lists headings that the table may have, which tell its header from a title and its
    sheet from the others. Without a `header`, every line is a row. A file with no rows is refused.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        return _frame_table(source if header else source.reset_index(drop=True))
    if not isinstance(source, str | PathLike):
        cause = f"A table cannot be read from {type(source).__name__!r}."
        raise InputError(cause, "Give a file's path or a pandas DataFrame.")
    file = fspath(source)
    keys = {heading_key(heading) for heading in expect} - {""}
    try:
        sheets, first_row = read_sheets(Path(file), encoding)
        # JSON has no line for its header, and names its columns whatever the caller says.
        return _file_table(file, _sheet(sheets, keys), first_row, keys, header or not first_row)
    except InputError as error:
        raise InputError(error.cause, error.mend, file, error.row) from None


def _frame_table(frame: pd.DataFrame) -> Table:
    limits.refuse_past(limits.ROWS, len(frame), "rows", SMALLER, "DataFrame")
    named = [(cell_text(name), column) for name, column in frame.items()]
    index = frame.index
    if any(index.names) or index.dtype.kind not in "iu" or _is_square(frame):
        levels = [index.get_level_values(level) for level in range(index.nlevels)]
        named[:0] = [
            (cell_text(level.name), pd.Series(level))
            for level in levels
            if level.name is None or level.name not in frame.columns
        ]
    cells = np.empty((len(frame), len(named)), dtype=object)
    for position, (_, column) in enumerate(named):
        cells[:, position] = _column_text(column)
    filled = (cells != "").any(axis=1)
    # pandas gives this name to the blank heading over a CSV's row names.
    header = tuple("" if name == "Unnamed: 0" else tidy(name) for name, _ in named)
    return Table("DataFrame", header, cells[filled], np.flatnonzero(filled) + 1, from_file=False)


def _is_square(frame: pd.DataFrame) -> bool:
    """Whether the rows are labelled as the columns are, and not merely both numbered by pandas."""
    return not isinstance(frame.columns, pd.RangeIndex) and frame.index.equals(frame.columns)


def _column_text(column: pd.Series) -> Texts:
    texts = [value if type(value) is str else cell_text(value) for value in column.tolist()]
    return np.where(column.isna(), "", np.array(texts, dtype=object))


def _sheet(sheets: dict[str, Lines], keys: set[str]) -> Lines:
    """The one sheet that holds anything, or else the one with the expected headings."""
    known = {
        name: max(_known(line, keys) for line in lines[:HEADER_WITHIN])
        for name, lines in sheets.items()
        if any(map(_filled, lines))
    }
    if not known:
        raise InputError("The file is empty.", "Export it again, with its header and its rows.")
    best = [name for name, count in known.items() if count == max(known.values())]
    if len(best) > 1:
        cause = f"The table could be on any of the sheets {some(best)}."
        raise InputError(cause, "Save each sheet that you need as a file of its own.")
    return sheets[best[0]]


def _file_table(file: str, lines: Lines, first_row: int, keys: set[str], header: bool) -> Table:
    # Blank lines are no rows, nor is the code fence around a table that was pasted from Markdown.
    rows = [row for row, line in enumerate(lines, first_row) if "".join(line).strip("` \t\xa0")]
    lines = [lines[row - first_row] for row in rows]
    headings: Line = ()
    if header and lines:
        at = _header_position(lines, keys) if first_row else 0
        headings, lines, rows = lines[at], lines[at + 1 :], rows[at + 1 :]
        # Exports that were joined end to end repeat their header. But `a,b` may be two items.
        if _known(headings, keys) and max(map(len, headings)) > 1 and headings in lines:
            rows = [row for row, line in zip(rows, lines, strict=True) if line != headings]
            lines = [line for line in lines if line != headings]
    if not lines:
        cause = "The file is empty: it has no rows under a header."
        raise InputError(cause, "Export it again, with its header and its rows.")
    limits.refuse_past(limits.ROWS, len(lines), "rows", SMALLER)
    _refuse_totals(headings, lines, rows[-1])
    if not header:
        headings = ("",) * max(map(len, lines))
        return Table(file, headings, _rectangle(lines, rows, len(headings)), np.array(rows))
    if _has_unheaded_row_names(headings, lines):
        headings = ("", *headings)
    return _headed_table(file, headings, _rectangle(lines, rows, len(headings)), rows)


def _headed_table(file: str, headings: Line, cells: Texts, rows: list[int]) -> Table:
    used = [at for at, heading in enumerate(headings) if heading.strip() or any(cells[:, at])]
    if len(used) < len(headings):
        headings, cells = tuple(headings[at] for at in used), cells[:, used]
    for at, heading in enumerate(headings):
        if heading != heading.strip():  # Spaces that pad the heading too are layout.
            cells[:, at] = each(str.strip, cells[:, at])
    names = tuple(unescaped(tidy(heading)) for heading in headings)
    return Table(file, names, cells, np.array(rows, dtype=np.int64))


def _header_position(lines: Lines, keys: set[str]) -> int:
    """The line with the most expected headings, or else the first that is as wide as the table."""
    top = lines[:HEADER_WITHIN]
    known = [_known(line, keys) for line in top]
    best = known.index(max(known))
    under_titles = all(_filled(line) < _filled(top[best]) for line in top[:best])
    if known[best] > 1 and (under_titles or _is_surely_header(top[best], keys)):
        return best
    usual = Counter(map(_filled, lines[: 3 * HEADER_WITHIN][::-1])).most_common(1)[0][0]
    # One short, because a column of row names has no heading.
    enough = max(usual - 1, min(usual, 2))
    for at, line in enumerate(top):
        if _filled(line) >= enough or (usual == 2 and known[at]):
            return at
    return 0


def _is_surely_header(line: Line, keys: set[str]) -> bool:
    """A row of items and an outcome could be `a,b,left`, but hardly `winner,loser`."""
    return _known(tuple(cell for cell in line if len(cell) > 1), keys) > 1


def _refuse_totals(headings: Line, lines: Lines, last_row: int) -> None:
    label = next(cell for cell in lines[-1] if cell.strip())
    is_total = heading_key(label) in ("total", "totals", "grandtotal")
    if is_total and not any(label in line for line in (headings, *lines[:-1])):
        mend = "Delete it. If it is a row like the others, move it up."
        raise InputError(f"The last row, {label!r}, looks like totals.", mend, row=last_row)


def _has_unheaded_row_names(headings: Line, lines: Lines) -> bool:
    """R's `write.table` starts each row with its name, and leaves that column out of the header."""
    return (
        len(headings) > 1
        and all(len(line) == len(headings) + 1 for line in lines)
        and any(line[-1].strip() for line in lines)
        and len({line[0] for line in lines}) == len(lines)
    )


def _rectangle(lines: Lines, rows: list[int], width: int) -> Texts:
    if set(map(len, lines)) != {width}:
        for row, line in zip(rows, lines, strict=True):
            if _filled(line[width:]):
                raise InputError(
                    f"This row has {len(line)} cells, and the header has {width}.",
                    "Put quotation marks around a cell that holds the separator, "
                    "and give every column a heading.",
                    row=row,
                )
        lines = [line[:width] + ("",) * (width - len(line)) for line in lines]
    return np.fromiter(chain.from_iterable(lines), object, len(lines) * width).reshape(-1, width)


def _filled(line: Line) -> int:
    return sum(1 for cell in line if cell.strip())


def _known(line: Line, keys: set[str]) -> int:
    return len(keys.intersection(map(heading_key, line))) if keys else 0
