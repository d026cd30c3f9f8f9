"""IDs that are probably one ID spelt in two ways. They are shown to the user, never merged.

Spaces around an ID are dropped and its accents are composed (Unicode NFC), but its case is never
folded. Two IDs in one set are refused if they differ only by case, by spaces within or a final
full stop, by a spreadsheet's format (`1` and `1.0`), or by a wrong encoding. So is an ID such as
`1.23E+11`, into which a spreadsheet may have rounded several. If they are two items, list both
in `--items`. Single letters in a named set are taken as two. Sets, judges and labels that differ
only so must be renamed.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal

from cjlink.errors import InputError

_INVISIBLE = re.compile(r"[\s\u00ad\u200b-\u200f\u2060\ufeff]")
# What spreadsheets and R make of a whole number. `1e3`, `01` and `1.10` are not among it.
_REWRITTEN = re.compile(r"\d{1,30}[.,]0+|\d([.,]\d{1,20})?e\+\d\d")
_GROUPED = re.compile(r"\d{1,3}([.,]\d{3}){2,}")
ROUNDED = re.compile(r"\d[.,]\d{1,20}E\+\d\d")
"""A long number as a spreadsheet shortens it, so that different IDs may have become one."""


def plain(name: str) -> str:
    """The ID without its case, its spaces, or what other software may have done to it."""
    if not name.isascii():
        with suppress(UnicodeError):
            name = name.encode("cp1252").decode("utf-8")
        name = unicodedata.normalize("NFKC", name).replace("’", "'")
    name = _INVISIBLE.sub("", name).casefold().removesuffix(".")
    if _GROUPED.fullmatch(name):
        return re.sub(r"[.,]", "", name)
    if _REWRITTEN.fullmatch(name):
        number = _decimal(name)
        if number == int(number):
            return str(int(number))
    return name


def without_zeros(name: str) -> str:
    """The ID as a spreadsheet would leave it, if it took it for a number."""
    if not name.isdecimal():
        return name
    return name.lstrip("0") or "0"


def twins(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each (earlier, later) pair of distinct names that have one plain spelling."""
    first: dict[str, str] = {}
    for name in names:
        earlier = first.setdefault(plain(name), name)
        if earlier != name:
            yield earlier, name


def both(one: str, other: str) -> str:
    """Quote two spellings, so that spaces and invisible characters show."""
    return f"{one!r} and {other!r}"


def other_spelling(name: str, known: Iterable[str]) -> str | None:
    """The known ID that `name` most likely stands for, allowing for lost zeros and digits too."""
    wanted = plain(name)
    candidates = [(other, plain(other)) for other in known if other != name]
    for other, spelling in candidates:
        if spelling == wanted:
            return other
    for other, spelling in candidates:
        if without_zeros(spelling) == without_zeros(wanted):
            return other
    if ROUNDED.fullmatch(name):
        short = _decimal(name)
        half_step = Decimal(5).scaleb(int(short.as_tuple().exponent) - 1)
        for other, _ in candidates:
            if other.isdecimal() and abs(Decimal(other) - short) <= half_step:
                return other
    return None


def unknown_id(
    name: str,
    known: Iterable[str],
    where: str,
    mend: str = "Correct the ID.",
    file: object = None,
    row: int | None = None,
    *,
    what: str = "item",
) -> InputError:
    """The error for an ID that is not in `where`, with both spellings if a known ID is alike."""
    cause = f"The {what} {name!r} is not in {where}."
    other = other_spelling(name, known)
    if other is not None:
        cause += f" {both(name, other)} look like one ID spelt in two ways."
        mend = "Spell it the same way everywhere; in a spreadsheet, format ID columns as text."
    return InputError(cause, mend, file, row)


def _decimal(text: str) -> Decimal:
    return Decimal(text.replace(",", "."))
