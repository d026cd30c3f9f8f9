"""CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Callable

import numpy as np

from cjlink.errors import InputError
from cjlink.evidence.formats.lines import (
    CELL_CHARACTERS,
    HEADER_WITHIN,
    LINES,
    SMALLER,
    Line,
    Lines,
    within_limits,
)
from cjlink.model import limits

_BYTES_AT_ONCE = 2**24


def delimited_lines(text: str, known: Callable[[Line], int]) -> Lines:
    sample = "\n".join(text[:20_000].splitlines()[:100])
    delimiter = _delimiter(sample, known)
    limits.refuse_past(limits.CELLS, text.count(delimiter), "cells", SMALLER)
    text = _without_spaces_after_quotes(text, delimiter)
    data = text.encode()
    _refuse_many_lines(data)
    csv.field_size_limit(CELL_CHARACTERS)
    # Between spaces, two in a row are a blank cell unless the columns are aligned.
    aligned = 2 * sample.count("  ") > sample.count(" ")
    reader = csv.reader(
        # StringIO would take four bytes a character.
        io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""),
        delimiter=delimiter,
        skipinitialspace=delimiter != " " or aligned,
        strict=True,
    )
    lines: Lines = []
    try:
        return within_limits(reader, lines)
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


def _refuse_many_lines(data: bytes) -> None:
    """Counting them takes no memory. A line end between quotation marks lies within a cell."""
    if data.count(b"\n") <= LINES:
        return
    lines = 0
    starts_quoted = False
    for start in range(0, len(data), _BYTES_AT_ONCE):
        block = np.frombuffer(data[start : start + _BYTES_AT_ONCE], np.uint8)
        quoted = np.logical_xor.accumulate(block == ord('"')) ^ starts_quoted
        lines += int(np.count_nonzero((block == ord("\n")) & ~quoted))
        starts_quoted = quoted[-1]
    if lines > LINES:
        limits.refuse_past(limits.ROWS, lines - 1, "rows", SMALLER)


def _without_spaces_after_quotes(text: str, delimiter: str) -> str:
    """The csv module passes over spaces before a quoted cell, but not after one."""
    ends = re.escape(delimiter) + r"\r\n"
    if delimiter == " " or not re.search(rf'" ++(?![^{ends}])', text):
        return text
    return re.sub(rf'(?<![^{ends}])( *+"(?:[^"]++|"")*+") *', r"\1", text)


def _delimiter(sample: str, known: Callable[[Line], int]) -> str:
    unquoted = re.sub(r'"[^"]*"', "x", sample)
    lines = [line for line in unquoted.splitlines() if line]
    present = [mark for mark in ",;\t|" if mark in unquoted]
    if not present:
        return " " if all(" " in line for line in lines) else ","
    if len(present) == 1:
        return present[0]

    # The mark that shows the most expected headings, if one stands out.
    top = sample.splitlines()[:HEADER_WITHIN]
    headings = {mark: max(known(tuple(line.split(mark))) for line in top) for mark in present}
    *_, runner_up, best = sorted(present, key=lambda mark: headings[mark])
    if headings[best] > max(headings[runner_up], 1):
        return best

    # Names and decimals often hold a comma in every line, but hardly a semicolon or a tab.
    whole_lines = lines[:-1] if len(lines) > 2 else lines  # The sample may end in mid-line.
    for mark in "\t;":
        counts = {line.count(mark) for line in whole_lines}
        if len(counts) == 1 and 0 not in counts:
            return mark

    import clevercsv  # Slow to import, and most files leave it nothing to choose.

    dialect = clevercsv.Detector().detect(sample, delimiters=present)
    if dialect and dialect.delimiter in present:
        return str(dialect.delimiter)
    return present[0]
