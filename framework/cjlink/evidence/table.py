"""A table of text cells that knows where each row stood in its file."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from cjlink.errors import InputError, some
from cjlink.evidence.export import unescaped
from cjlink.evidence.formats import SMALLER
from cjlink.evidence.spelling import both
from cjlink.model import limits
from cjlink.model.arrays import Floats, Ints, Mask

Texts = NDArray[np.object_]

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})
"""Spellings of a missing number, outcome or label. An ID is missing only if it is blank."""

_SPREADSHEET_ERRORS = {"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!"}
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def heading_key(heading: str) -> str:
    """`Candidate Chosen`, `Candidate.Chosen` and `candidate_chosen` are one heading."""
    return re.sub(r"[\W_]", "", heading).casefold() or heading.strip()


def tidy(cell: str) -> str:
    """Without the spaces around it, and with accents composed, as macOS does not store them."""
    return unicodedata.normalize("NFC", cell.strip())


def factorize(texts: list[str]) -> tuple[Ints, list[str]]:
    """The distinct texts in order of first appearance, and the position of each text among them."""
    position: defaultdict[str, int] = defaultdict(count().__next__)
    return np.fromiter(map(position.__getitem__, texts), np.int64, len(texts)), list(position)


def each(function: Callable[[str], object], cells: Texts, dtype: type = object) -> NDArray[Any]:
    """Apply a function to every cell, calling it once for each distinct text."""
    codes, distinct = factorize(cells.ravel().tolist())
    return np.array([function(text) for text in distinct], dtype=dtype)[codes].reshape(cells.shape)


@frozen(eq=False, repr=False)
class Table:
    """`cells` is rows × columns of text, and `rows` holds the number of each row in `file`.

    Columns are named by their position from 0, as `find` gives it. A method that takes a list of
    columns returns rows × those columns. A column of row names has the heading "".
    """

    file: str
    header: tuple[str, ...]
    cells: Texts
    rows: Ints
    from_file: bool = True

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<Table {self.file}: {len(self):,} rows of {some(self.header)}>"

    def find(self, *aliases: str) -> int | None:
        """The column under the first of these headings that is there, in any case or spacing."""
        keys = [heading_key(heading) for heading in self.header]
        for alias in aliases:
            key = heading_key(alias)
            found = [column for column, other in enumerate(keys) if other == key]
            if len(found) > 1 and key and (self.cells[:, found] != self.cells[:, found[:1]]).any():
                headings = some(self.header[column] for column in found)
                raise self.error(f"The columns {headings} have one name.", "Rename or delete one.")
            if found:
                return found[0]
        return None

    def require(self, what: str, *aliases: str) -> int:
        """Like `find`, but a table that has no such column is refused."""
        if (column := self.find(*aliases)) is None:
            raise self.error(
                f"No column holds {what}: the headings are {some(self.header, 20)}.",
                f"Head that column {aliases[0]!r}.",
            )
        return column

    def text(self, columns: int | Sequence[int]) -> Texts:
        """The cells, tidied, and with cjlink's own escapes undone."""
        return each(self._text, self.cells[:, columns])

    def words(self, columns: int | Sequence[int]) -> Texts:
        """The cells in lower case, with every spelling of a missing value as ""."""
        return each(
            lambda cell: "" if (word := cell.strip().casefold()) in MISSING else word,
            self.cells[:, columns],
        )

    def ids(self, columns: int | Sequence[int], *, blank: bool = False) -> Texts:
        """The cells as IDs. Refuses blanks, and an ID written both with and without spaces."""
        # A column that may be blank names rows or judges. Any other names items or sets.
        most = limits.ROWS if blank else limits.ITEMS
        cells = self.cells[:, columns]
        codes, distinct = factorize(cells.ravel().tolist())
        limits.refuse_past(most, len(distinct), "different IDs", SMALLER, self.file)
        written: dict[str, str] = {}
        for cell in distinct:
            if (name := cell.strip()) and written.setdefault(name, cell) != cell:
                raise self._cell_error(
                    cells == cell,
                    columns,
                    f"has an ID in two spellings, {both(cell, written[name])}.",
                    "Remove the spaces around it.",
                )
        if not blank and any(not cell.strip() for cell in distinct):
            mend = "Fill it in, or delete the row."
            raise self._cell_error(self.text(columns) == "", columns, "is blank.", mend)
        for error in sorted(_SPREADSHEET_ERRORS & written.keys()):
            fault = "is a spreadsheet's error, not an ID."
            self.refuse_cells(cells == written[error], columns, fault, "Mend its formula.")
        ids = np.array([self._text(cell) for cell in distinct], dtype=object)
        return ids[codes].reshape(cells.shape)

    def numbers(
        self, columns: int | Sequence[int], *, blank: bool = False, infinite: bool = False
    ) -> Floats:
        """The cells as numbers, with decimal points or commas. With `blank`, missing is NaN."""
        cells = self.cells[:, columns]
        try:
            values = cells.astype(float)
        except ValueError:
            self._refuse_unclear_commas(columns)
            values = each(number, cells, float)
        bad = np.isnan(values) if infinite else ~np.isfinite(values)
        if blank and bad.any():
            bad &= self.words(columns) != ""
        self.refuse_cells(bad, columns, "is not a finite number.", "Write a plain number there.")
        return values

    def counts(self, columns: int | Sequence[int], most: int, *, blank: bool = False) -> Ints:
        """The cells as whole numbers from 0 to `most`. With `blank`, missing is 0."""
        grouped = each(_has_thousands, self.cells[:, columns], bool)
        self.refuse_cells(
            grouped, columns, "could be a decimal or thousands.", "Write it in digits alone."
        )
        values = np.nan_to_num(self.numbers(columns, blank=blank))
        bad = (values < 0) | (values != np.round(values))
        self.refuse_cells(bad, columns, "is not a count.", "Write a whole number from 0 up.")
        self.refuse_cells(values > most, columns, f"is past the limit of {most:,}.", "Correct it.")
        return values.astype(np.int64)

    def error(self, cause: str, mend: str = "", at: int | None = None) -> InputError:
        """An error about the table, or about its row at position `at`."""
        return InputError(cause, mend, self.file, None if at is None else int(self.rows[at]))

    def refuse(self, bad: Mask, cause: str | Callable[[int], str], mend: str) -> None:
        """Raise at the first row where `bad` holds. `cause` may be a function of its position."""
        if bad.any():
            at = int(bad.argmax())
            raise self.error(cause if isinstance(cause, str) else cause(at), mend, at)

    def refuse_cells(self, bad: Mask, columns: int | Sequence[int], fault: str, mend: str) -> None:
        """Raise at the first cell where `bad` holds, quoting the cell before its `fault`."""
        if bad.any():
            cell = self.cells[:, columns][bad][0]
            raise self._cell_error(bad, columns, f"holds {cell[:80]!r}, which {fault}", mend)

    def _text(self, cell: str) -> str:
        return unescaped(tidy(cell)) if self.from_file else tidy(cell)

    def _cell_error(
        self, bad: Mask, columns: int | Sequence[int], fault: str, mend: str
    ) -> InputError:
        at, which = np.argwhere(bad.reshape(len(self), -1))[0]
        column = int(np.atleast_1d(columns)[which])
        name = repr(self.header[column]) if self.header[column] else column + 1
        return self.error(f"Column {name} {fault}", mend, int(at))

    def _refuse_unclear_commas(self, columns: int | Sequence[int]) -> None:
        cells = self.cells[:, columns]
        commas = each(lambda cell: "," in cell, cells, bool)
        mend = "Use one decimal mark, and no thousands separator."
        if each(lambda cell: "." in cell, cells, bool).any():
            self.refuse_cells(commas, columns, "has a comma among decimal points.", mend)
        if all(map(_has_thousands, cells[commas])):
            fault = "could be a decimal or thousands."
            self.refuse_cells(commas, columns, fault, "Write it with a decimal point.")


def number(cell: str) -> float:
    """The cell's value, reading a comma as the decimal mark, or NaN."""
    try:
        return float(cell.strip().removeprefix("'").replace(",", ".").replace("−", "-"))
    except ValueError:
        return np.nan


def _has_thousands(cell: str) -> bool:
    return bool(_THOUSANDS.fullmatch(cell.strip()))
