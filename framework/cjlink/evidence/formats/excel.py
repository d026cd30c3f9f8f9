"""Excel workbooks (.xlsx)."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from cjlink.errors import InputError
from cjlink.evidence.formats.lines import (
    HEADER_WITHIN,
    SAVE_AS,
    SMALLER,
    UNCALCULATED,
    Lines,
    cell_text,
    within_limits,
)
from cjlink.model import limits

_FORMULA = re.compile(rb"</(?:\w+:)?f>")
# Libraries that write formulas without working them out ask Excel to do so when it opens the file.
_CALCULATE_ON_OPENING = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")


def excel_sheets(data: bytes) -> dict[str, Lines]:
    """The lines of each sheet, by its name."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        _refuse_large(archive)
        sheets: dict[str, Lines] = {}
        for name, lines in _sheets(data, archive):
            sheets[name] = within_limits(lines, [])
            cells = sum(len(line) for sheet in sheets.values() for line in sheet)
            limits.refuse_past(limits.CELLS, cells, "cells", SMALLER)
    except InputError:
        raise
    except Exception as error:  # openpyxl has no one error for a damaged workbook.
        raise InputError("The file is not an Excel workbook, or is damaged.", SAVE_AS) from error
    return sheets


def _sheets(data: bytes, archive: zipfile.ZipFile) -> Iterator[tuple[str, Iterator[list[str]]]]:
    if not any(map(_FORMULA.search, _blocks(archive))):
        for sheet in _opened(data, values=True):
            yield sheet.title, (list(map(cell_text, row)) for row in sheet.values)
        return
    # openpyxl gives a cell's value or its formula, never both.
    placeholders = any(map(_CALCULATE_ON_OPENING.search, _blocks(archive)))
    for saved, typed in zip(_opened(data, values=True), _opened(data, values=False), strict=True):
        yield saved.title, _lines_with_formulas(saved, typed, placeholders)


def _lines_with_formulas(saved: Any, typed: Any, placeholders: bool) -> Iterator[list[str]]:
    """Of one sheet, which is open both with its saved values and with its formulas as typed."""
    for saved_row, typed_row in zip(saved.rows, typed.rows, strict=True):
        cells = zip(saved_row, typed_row, strict=True)
        yield [_text(saved_cell, typed_cell, placeholders) for saved_cell, typed_cell in cells]


def _opened(data: bytes, *, values: bool) -> Iterator[Any]:
    import openpyxl

    for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=values):
        sheet.reset_dimensions()  # The size that a sheet declares is often wrong.
        yield sheet


def _text(saved: Any, typed: Any, placeholders: bool) -> str:
    """A formula that gave the empty text is a true blank, and has the type `str`."""
    if typed.data_type == "f" and saved.data_type == "n":
        lacks_value = saved.value is None or (placeholders and saved.value == 0)
        if lacks_value:
            return UNCALCULATED
    return cell_text(saved.value)


def _blocks(archive: zipfile.ZipFile) -> Iterator[bytes]:
    """The archive's content, in blocks that end where a tag does."""
    for member in archive.infolist():
        with archive.open(member) as stream:
            rest = b""
            while block := stream.read(2**22):
                whole, end, rest = (rest[-1000:] + block).rpartition(b">")
                yield whole + end


def _refuse_large(archive: zipfile.ZipFile) -> None:
    """Parsing a workbook is slow, so its size and its rows are counted first."""
    unpacked = sum(member.file_size for member in archive.infolist())
    limits.refuse_past(limits.UNPACKED_BYTES, unpacked, "unpacked bytes", SMALLER)
    rows = cells = 0
    for block in _blocks(archive):
        rows += block.count(b"</row>")
        cells += block.count(b"</c>")
    if rows > limits.ROWS + HEADER_WITHIN:
        limits.refuse_past(limits.ROWS, rows, "rows", SMALLER)
    limits.refuse_past(limits.CELLS, cells, "cells", SMALLER)
