"""JSON Lines, or one JSON array, of objects or of arrays.

Parsed JSON is many times the size of its text, so records are parsed one at a time.
"""

import json
import re
from collections.abc import Iterator

from cjlink.errors import InputError
from cjlink.evidence.formats.lines import CELL_CHARACTERS, SMALLER, Lines, cell_text, within_limits
from cjlink.model import limits

_DECODER = json.JSONDecoder(parse_int=str)
_OPENING = re.compile(r"\s*\[\s*")
# One array of arrays, or a whole array of several values on the first line.
_ARRAYS = re.compile(r'\s*\[\s*(\[\s*["\d-]|("[^"\n]*"|-?\d+)\s*,[^\n\]]*\][ \t]*([\n\r]|$))')
_SEPARATOR = re.compile(r"\s*([,\]]?)\s*")
_MEND = (
    'Give each row as one whole object, such as {"winner": "a", "loser": "b"}, with no comma '
    f"before a closing bracket, and of at most {CELL_CHARACTERS:,} characters."
)


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*(\{\s*"|\[\s*\{)', text))


def is_json_arrays(text: str) -> bool:
    """A table of text may begin with an ID such as `[1]`, but hardly with `["a",` or `[[`."""
    return bool(_ARRAYS.match(text))


def json_array_lines(text: str) -> Lines:
    """A line for each inner array. As in CSV, the first may be a header."""
    is_one_array = re.match(r"\s*\[\s*\[", text)
    records = _array_entries(text) if is_one_array else _line_entries(text)

    def cells() -> Iterator[list[str]]:
        for row, record in enumerate(records, 1):
            if not isinstance(record, list) and record != {}:
                mend = 'Give each row as one whole array, such as ["a", "b"].'
                raise InputError("This is not a JSON array.", mend, row=row)
            yield [cell_text(value) for value in record]

    return within_limits(cells(), [])


def json_lines(text: str) -> Lines:
    """The keys in order of first appearance, and then a line for each record."""
    records = _array_entries(text) if re.match(r"\s*\[", text) else _line_entries(text)
    header: dict[str, None] = {}

    def cells() -> Iterator[list[str]]:
        for row, record in enumerate(records, 1):
            if not isinstance(record, dict):
                raise InputError("This is not a JSON object.", _MEND, row=row)
            header.update(dict.fromkeys(record))
            yield [cell_text(record.get(key)) for key in header]

    lines = within_limits(cells(), [])
    return [tuple(header), *lines]


def _line_entries(text: str) -> Iterator[object]:
    """Each line's value, or None for one that is not JSON."""
    limits.refuse_past(limits.ROWS, max(text.count("\n"), text.count("\r")), "rows", SMALLER)
    # Text would also be split at U+2028, which JSON allows inside a string.
    for line in text.encode().splitlines():
        try:
            entry = line.decode().strip() or "{}"
            yield _DECODER.decode(entry) if len(entry) <= CELL_CHARACTERS else None
        except (ValueError, RecursionError):
            yield None


def _array_entries(text: str) -> Iterator[object]:
    """Each entry of the array, and None where the text stops being JSON."""
    at = _OPENING.match(text).end()  # type: ignore[union-attr]
    # The parser sees only a window of the text, which bounds what one entry can take.
    start = at
    window = ""
    while True:
        if not window or at - start > CELL_CHARACTERS:
            start = at
            window = text[start : start + 2 * CELL_CHARACTERS]
        try:
            entry, end = _DECODER.raw_decode(window, at - start)
        except (ValueError, RecursionError):
            break
        yield entry
        separator = _SEPARATOR.match(text, start + end)
        assert separator is not None  # It matches the empty text too.
        at = separator.end()
        if separator[1] == "]" and at == len(text):
            return
        if separator[1] != ",":
            break
    yield None
