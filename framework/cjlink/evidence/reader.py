"""A file or a DataFrame → a `Table`: finds the sheet, the header and the rows under it."""

from collections import Counter
from collections.abc import Iterable
from os import PathLike, fspath
from pathlib import Path

import numpy as np
import pandas as pd

from cjlink.errors import InputError, some
from cjlink.evidence.export import unescaped
from cjlink.evidence.formats import HEADER_WITHIN, SMALLER, Lines, cell_text, read_sheets
from cjlink.evidence.table import Table, Texts, each, heading_key
from cjlink.model import limits

Source = str | PathLike[str] | pd.DataFrame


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
        return _frame_table(source)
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
    if any(index.names) or index.dtype.kind not in "iu" or index.equals(frame.columns):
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
    header = tuple("" if name == "Unnamed: 0" else name.strip() for name, _ in named)
    return Table("DataFrame", header, cells[filled], np.flatnonzero(filled) + 1, from_file=False)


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
    rows = [row for row, line in enumerate(lines, first_row) if "".join(line).strip()]
    lines = [lines[row - first_row] for row in rows]
    headings: list[str] = []
    if header:
        at = _header_position(lines, keys) if first_row else 0
        headings, lines, rows = lines[at], lines[at + 1 :], rows[at + 1 :]
        # Exports that were joined end to end repeat their header. But `a,b` may be two items.
        if headings in lines and _known(headings, keys) and max(map(len, headings)) > 1:
            rows = [row for row, line in zip(rows, lines, strict=True) if line != headings]
            lines = [line for line in lines if line != headings]
    if not lines:
        cause = "The file is empty: it has no rows under a header."
        raise InputError(cause, "Export it again, with its header and its rows.")
    limits.refuse_past(limits.ROWS, len(lines), "rows", SMALLER)
    if not header:
        headings = [""] * max(map(len, lines))
    elif _has_unheaded_row_names(headings, lines):
        headings = ["", *headings]
    cells = _rectangle(lines, rows, len(headings))
    used = [at for at, heading in enumerate(headings) if heading.strip() or any(cells[:, at])]
    if header and len(used) < len(headings):
        headings, cells = [headings[at] for at in used], cells[:, used]
    for at, heading in enumerate(headings):
        if heading != heading.strip():  # Spaces that pad the heading too are layout.
            cells[:, at] = each(str.strip, cells[:, at])
    names = tuple(unescaped(heading.strip()) for heading in headings)
    return Table(file, names, cells, np.array(rows, dtype=np.int64))


def _header_position(lines: Lines, keys: set[str]) -> int:
    """Titles are narrower than the table, so the header is no lower than its first full line."""
    usual = Counter(map(_filled, lines[: 3 * HEADER_WITHIN][::-1])).most_common(1)[0][0]
    top = lines[:HEADER_WITHIN]
    known = [_known(line, keys) for line in top]
    best = known.index(max(known))
    if known[best] > 1 and all(_filled(line) < _filled(top[best]) for line in top[:best]):
        return best
    # A column of row names has no heading.
    enough = max(usual - 1, min(usual, 2))
    for at, line in enumerate(top):
        if _filled(line) >= enough or (usual == 2 and not line[0].strip() and known[at]):
            return at
    return 0


def _has_unheaded_row_names(headings: list[str], lines: Lines) -> bool:
    """R's `write.table` starts each row with its name, and leaves that column out of the header."""
    return (
        len(headings) > 1
        and all(len(line) == len(headings) + 1 for line in lines)
        and any(line[-1].strip() for line in lines)
        and len({line[0] for line in lines}) == len(lines)
    )


def _rectangle(lines: Lines, rows: list[int], width: int) -> Texts:
    for row, line in zip(rows, lines, strict=True):
        if len(line) != width:
            if _filled(line[width:]):
                raise InputError(
                    f"This row has {len(line)} cells, and the header has {width}.",
                    "Put quotation marks around a cell that holds the separator, "
                    "and give every column a heading.",
                    row=row,
                )
            line[:] = line[:width] + [""] * (width - len(line))
    return np.array(lines, dtype=object)


def _filled(line: list[str]) -> int:
    return sum(1 for cell in line if cell.strip())


def _known(line: list[str], keys: set[str]) -> int:
    return len(keys.intersection(map(heading_key, line))) if keys else 0
