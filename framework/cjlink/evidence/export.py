"""CSV in which users' text stays text, and from which the exact text can be had again.

Text that a spreadsheet would run as a formula is written after an apostrophe, as in `'=1+1`.
Text with a control character is written as an apostrophe and a JSON string. cjlink undoes both
when it reads, and leaves other apostrophes alone. JSON always holds the exact ID.
"""

import json
import re
import unicodedata
from contextlib import suppress

import numpy as np
import pandas as pd

from cjlink.model.columns import same_objects

# Text that merely looks escaped is escaped too, or reading it back would change it.
_FORMULA = re.compile(r"""(?!-\d+(\.\d+)?$)'*[=+\-@＝＋－＠]|'+\"""")
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]|^\s|\s$")
_NEEDS_QUOTES = re.compile(r'[",;| ]|^[{\[]')


def escaped(text: str) -> str:
    """Put an apostrophe before a formula; write text that reading would change as JSON."""
    if _UNSAFE.search(text) or not unicodedata.is_normalized("NFC", text):
        return "'" + json.dumps(text).replace("\x7f", "\\u007f")
    return "'" + text if _FORMULA.match(text) else text


def unescaped(cell: str) -> str:
    """Undo `escaped`. A cell that it could not have written, such as `'tis`, is left alone."""
    if not cell.startswith("'"):
        return cell
    text = cell[1:]
    if text.startswith('"'):
        with suppress(ValueError):
            text = json.loads(text)
    return text if escaped(text) == cell else cell


def csv_text(frame: pd.DataFrame) -> str:
    """The frame as CSV, without its index. Numbers keep every digit, and missing is blank."""
    columns = [[_field(name), *_fields(column)] for name, column in frame.items()]
    return "".join(",".join(line) + "\n" for line in zip(*columns, strict=True))


def _fields(column: pd.Series) -> list[str]:
    values = column.astype(object).where(column.notna(), None).to_numpy()
    if column.dtype.kind in "biuf":
        return ["" if value is None else str(value) for value in values.tolist()]
    codes, distinct = same_objects(values)
    fields = np.array([_field(value) for value in distinct], object)
    return list(fields[codes])


def _field(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, int | float | np.number | np.bool_):
        return str(value)
    text = escaped(str(value))
    if _NEEDS_QUOTES.search(text):
        return '"' + text.replace('"', '""') + '"'
    return text
