"""A file's bytes → lines of text cells, for delimited text, Excel and JSON Lines."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from cjlink.errors import InputError
from cjlink.evidence.decoding import decoded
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
SMALLER = "Keep only the rows and columns that this analysis needs."
_SAVE_AS = "Save it as CSV, TSV, Excel (.xlsx) or JSON Lines."


def cell_text(value: object) -> str:
    """A typed cell as a person would type it: 7.0 is `7`, and missing is blank."""
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value).removesuffix(".0")
    return "" if value is None else str(value)


def read_sheets(path: Path, encoding: str | None) -> tuple[dict[str, Lines], int]:
    """The lines of each sheet (a text file has one), and the row number of a first line."""
    data = _read_bytes(path)
    if data.startswith(b"PK\x03\x04"):
        return _excel_sheets(data), 1
    data = decoded(data, encoding).encode()
    if b"\0" in data:
        raise InputError("The file is not a table of text.", _SAVE_AS)
    if re.match(rb'\s*(\{\s*"|\[\s*\{)', data):
        return {"": _json_lines(data)}, 0
    return {"": _delimited_lines(data)}, 1


def _read_bytes(path: Path) -> bytes:
    try:
        limits.refuse_past(limits.FILE_BYTES, path.stat().st_size, "bytes", SMALLER)
        with path.open("rb") as stream:
            # A pipe has no size, so the limit also bounds what is read.
            data = stream.read(path.stat().st_size or limits.FILE_BYTES + 1)
    except FileNotFoundError:
        raise InputError("There is no such file.", "Check its name and folder.") from None
    except IsADirectoryError:
        raise InputError("This is a folder.", "Name a file inside it.") from None
    except OSError as error:
        mend = "Check that you may read it, and that no other program has it locked."
        raise InputError(f"The file cannot be read ({error.strerror}).", mend) from None
    limits.refuse_past(limits.FILE_BYTES, len(data), "bytes", SMALLER)
    return data


def _delimited_lines(data: bytes) -> Lines:
    sample = "\n".join(data[:20_000].decode(errors="ignore").splitlines()[:100])
    delimiter = _delimiter(sample)
    limits.refuse_past(limits.CELLS, data.count(delimiter.encode()), "cells", SMALLER)
    csv.field_size_limit(CELL_CHARACTERS)
    reader = csv.reader(
        io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""),
        delimiter=delimiter,
        skipinitialspace=2 * sample.count(delimiter + " ") > sample.count(delimiter),
        strict=True,
    )
    lines: Lines = []
    try:
        return _within_limits(reader, lines)
    except csv.Error as error:
        if "field limit" in str(error):
            cause = f"A cell runs past the limit of {CELL_CHARACTERS:,} characters."
            mend = "Look for a quotation mark that is not closed."
            raise InputError(cause, mend, row=len(lines) + 1) from None
        raise InputError(
            "A quotation mark opens a cell and does not close at its end.",
            'Close it, and write a quotation mark inside a quoted cell twice ("").',
            row=len(lines) + 1,
        ) from None


def _delimiter(sample: str) -> str:
    unquoted = re.sub(r'"[^"]*"', "x", sample)
    present = [mark for mark in ",;\t|" if mark in unquoted]
    if len(present) > 1:
        import clevercsv  # Slow to import, and most files leave it nothing to choose.

        dialect = clevercsv.Detector().detect(sample, delimiters=present)
        if dialect and dialect.delimiter in present:
            return str(dialect.delimiter)
    if present:
        return present[0]
    return " " if all(" " in line for line in unquoted.splitlines() if line) else ","


def _within_limits(source: Iterable[list[str]], lines: Lines) -> Lines:
    """Fill `lines` from `source`, stopping as soon as a limit is passed."""
    width = 1
    for count, line in enumerate(source, 1):
        lines.append(tuple(line))  # The garbage collector would keep visiting lists.
        if len(line) > width:
            width = len(line)
            limits.refuse_past(COLUMNS, width, "columns", SMALLER)
        if count > LINES:
            raise InputError(f"The rows run past the limit of {limits.ROWS:,}.", SMALLER)
        if count * width > limits.CELLS:
            raise InputError(f"The cells run past the limit of {limits.CELLS:,}.", SMALLER)
    return lines


def _json_lines(data: bytes) -> Lines:
    header: dict[str, None] = {}

    def cells() -> Iterator[list[str]]:
        for record in _json_records(data):
            header.update(dict.fromkeys(record))
            yield [cell_text(record.get(key)) for key in header]

    # Parsed JSON is many times the size of its text, so count before parsing.
    limits.refuse_past(limits.CELLS, data.count(b","), "cells", SMALLER)
    limits.refuse_past(limits.CELLS // 3, data.count(b"{") + data.count(b"["), "brackets", SMALLER)
    if _is_array(data):
        limits.refuse_past(limits.ROWS, data.count(b"{"), "objects", SMALLER)
    else:
        limits.refuse_past(limits.ROWS, max(data.count(b"\n"), data.count(b"\r")), "rows", SMALLER)
    lines = _within_limits(cells(), [])
    return [tuple(header), *lines]


def _is_array(data: bytes) -> bool:
    return bool(re.match(rb"\s*\[", data))


def _json_records(data: bytes) -> Iterator[dict[str, object]]:
    is_array = _is_array(data)
    for row, line in enumerate([data] if is_array else data.splitlines(), 1):
        try:
            parsed = json.loads(line, parse_int=str) if line.strip() else {}
        except (ValueError, RecursionError):
            parsed = None
        for record in parsed if is_array and parsed is not None else [parsed]:
            if not isinstance(record, dict):
                mend = 'Write one whole object a line, such as {"winner": "a", "loser": "b"}.'
                raise InputError("This is not a JSON object.", mend, row=row)
            yield record


def _excel_sheets(data: bytes) -> dict[str, Lines]:
    import openpyxl

    try:
        _refuse_large_workbook(zipfile.ZipFile(io.BytesIO(data)))
        sheets = {}
        for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True):
            sheet.reset_dimensions()  # The size that a sheet declares is often wrong.
            lines = (list(map(cell_text, line)) for line in sheet.iter_rows(values_only=True))
            sheets[sheet.title] = _within_limits(lines, [])
            cells = sum(len(line) for lines in sheets.values() for line in lines)
            limits.refuse_past(limits.CELLS, cells, "cells", SMALLER)
    except InputError:
        raise
    except Exception as error:  # openpyxl has no one error for a damaged workbook.
        raise InputError("The file is not an Excel workbook, or is damaged.", _SAVE_AS) from error
    return sheets


def _refuse_large_workbook(archive: zipfile.ZipFile) -> None:
    """Parsing a workbook is slow, so its size and its rows are counted first."""
    unpacked = sum(member.file_size for member in archive.infolist())
    limits.refuse_past(limits.EXCEL_UNPACKED_BYTES, unpacked, "unpacked bytes", SMALLER)
    rows = cells = 0
    for member in archive.infolist():
        with archive.open(member) as stream:
            while block := stream.read(2**22):
                rows += block.count(b"</row>")
                cells += block.count(b"</c>")
    if rows > limits.ROWS + HEADER_WITHIN:
        limits.refuse_past(limits.ROWS, rows, "rows", SMALLER)
    limits.refuse_past(limits.CELLS, cells, "cells", SMALLER)
