"""A bank as one CSV file: a row an object, with its covariance in the columns `cov:ID`.

A bank is a table of `object`, `location` and perhaps `se`. Tests around an estimated shift need
its whole covariance, labelled by object, unless every SE is 0; with `--shift none`, SEs are
enough. Rows that are true under `extreme` are left out.

An SE of 0 makes a location exact, with one exception. BradleyTerry2 and others fix their origin by
giving one item an SE of 0. So a file's only such object is taken as that item, its other SEs are
not used, and the shift is the plain mean difference. With `--covariance`, that is taken about the
objects' mean, and tests are possible. `--shift none`, a bank that cjlink wrote, and a `Bank` keep
their exact anchors.

An equated bank's errors include the shift's. Its file carries its covariance, degrees of freedom,
steps and sources. Past 2,500 objects it omits the covariance, so name its folder instead.
"""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.errors import InputError, refusing_os_errors
from cjlink.evidence import Source, Table, csv_text, read_table
from cjlink.evidence.table import tidy
from cjlink.kernel.files import write_file
from cjlink.kernel.formats import Upgrades, refuse_newer, upgraded
from cjlink.model import limits
from cjlink.workflows.equate.bank import Bank, check_steps
from cjlink.workflows.equate.objects import LOCATION_HEADINGS, OBJECT_HEADINGS, distinct_ids

_SE_HEADINGS = ("se", "se_theta", "std_error", "standard_error")
BANK_HEADINGS = (*OBJECT_HEADINGS, *LOCATION_HEADINGS, *_SE_HEADINGS, "df", "m", "sources")
MOST_WITH_COVARIANCE = 2_500
"""The covariance of more objects would make a file too large to read again."""
_COVARIANCE = "cov:"
_HAS_REFERENCE = "has_reference_item"
_FORMAT = "bank_format"
_FORMAT_VERSION = 1
_UPGRADES: Upgrades = {}


def read_bank(
    source: Source | Table,
    *,
    covariance: Source | None = None,
    df: float | None = None,
    m: int | None = None,
    encoding: str | None = None,
) -> Bank:
    """Read a bank from a table, with whatever else `write_bank` put in it.

    Parameters
    ----------
    source : path or pandas.DataFrame
        A table of object, location and perhaps se.
    covariance : path or pandas.DataFrame, optional
        A square table whose first column and headings name the objects. Give it only if `source`
        holds no covariance of its own.
    df : float, optional
        The degrees of freedom of the covariance. It must agree with any column `df`.
    m : int, optional
        The number of score steps of a graded scale. It must agree with any column `m`.
    encoding : str, optional
        The encoding of text files that have no byte-order mark. By default it is detected.

    Returns
    -------
    Bank
        The objects, apart from any that the table marks as extreme. If one object alone has an SE
        of 0, it is the `reference_item`, unless cjlink wrote it as an anchor.

    Raises
    ------
    InputError
        If the table is not a valid bank, or is in the format of a later cjlink.
    """
    check_steps(m)
    table = read_table(source, expect=BANK_HEADINGS, encoding=encoding)
    version = _one_number(table, _FORMAT, None) or 1
    refuse_newer(version, _FORMAT_VERSION, "bank", table.file)
    table = upgraded(table, version, _UPGRADES)
    limits.refuse_past(limits.ITEMS, len(table), "objects", "Split the bank.", table.file)
    extreme = table.find("extreme")
    if extreme is not None:
        table = table.subset(~table.flags(extreme))
    if covariance is not None and _holds_covariance(table):
        raise table.error("This bank holds its own covariance.", "Leave out --covariance.")

    bank = _bank_in(table, df, m)
    if covariance is not None:
        bank = _with_covariance(bank, read_table(covariance, encoding=encoding))
    is_from_another_program = table.find(_FORMAT) is None
    if is_from_another_program or _any_flag(table, _HAS_REFERENCE):
        return _with_reference_item(bank)
    return bank


def _holds_covariance(table: Table) -> bool:
    return any(heading.startswith(_COVARIANCE) for heading in table.header)


def _bank_in(table: Table, df: float | None, m: int | None) -> Bank:
    objects = distinct_ids(table, table.require("the objects", *OBJECT_HEADINGS))
    location = table.numbers(table.require("the locations", *LOCATION_HEADINGS))
    se_column = table.find(*_SE_HEADINGS)
    se = np.nan if se_column is None else table.numbers(se_column, blank=True)
    covariance = _matrix(table, objects, _COVARIANCE) if _holds_covariance(table) else None
    df = _one_number(table, "df", df)
    m = _one_number(table, "m", m)
    conditional = _any_flag(table, "conditional")
    sources = _sources(table)
    try:
        return Bank(
            pd.DataFrame({"object": objects, "location": location, "se": se}),
            covariance=covariance,
            df=df,
            m=m,
            conditional=conditional,
            sources=sources,
        )
    except InputError as error:
        raise table.error(error.cause, error.mend) from None


def _sources(table: Table) -> list[str]:
    column = table.find("sources")
    if column is None:
        return []
    return [source for cell in set(table.text(column)) for source in cell.split()]


def _with_covariance(bank: Bank, square: Table) -> Bank:
    matrix = _matrix(square, distinct_ids(square, 0), prefix="")
    try:
        return evolve(bank, covariance=matrix)
    except InputError as error:
        raise square.error(error.cause, error.mend) from None


def _with_reference_item(bank: Bank) -> Bank:
    """BradleyTerry2 and others fix the origin by giving one item no error, even if recentred."""
    exact = bank.table[bank.table["se"] == 0]
    if len(bank.table) > 1 and len(exact) == 1:
        return evolve(bank, reference_item=exact["object"].iloc[0])
    return bank


def _any_flag(table: Table, heading: str) -> bool:
    column = table.find(heading)
    return column is not None and bool(table.flags(column).any())


def _matrix(table: Table, objects: list[str], prefix: str) -> pd.DataFrame:
    place = {heading: at for at, heading in enumerate(table.header)}
    headings = [tidy(prefix + name) for name in objects]
    table.refuse(
        np.array([heading not in place or table.header.count(heading) > 1 for heading in headings]),
        lambda at: f"The covariance has no single column headed {headings[at]!r}.",
        "Name the objects down the first column, and once each along the top.",
    )
    values = table.numbers([place[heading] for heading in headings], blank=True)
    return pd.DataFrame(values, objects, objects)


def _one_number(table: Table, heading: str, given: Any) -> Any:
    """A value that holds for the whole bank, from its column or from the caller."""
    column = table.find(heading)
    if column is None:
        return given
    values = table.numbers(column, blank=True, infinite=True)
    stated = {*values[~np.isnan(values)].tolist(), given} - {None}
    if len(stated) > 1:
        cause = f"The bank's {heading} is given as both {min(stated):g} and {max(stated):g}."
        raise table.error(cause, "Give one value for the whole bank.")
    return stated.pop() if stated else None


def bank_table(bank: Bank, *, covariance: bool = True) -> pd.DataFrame:
    """What holds for the whole bank is repeated on each row, so rows can be sorted or deleted."""
    whole = {
        "df": bank.df,
        "m": bank.m,
        "conditional": 1 if bank.conditional else None,
        "sources": " ".join(bank.sources) or None,
        _HAS_REFERENCE: None if bank.reference_item is None else 1,
        _FORMAT: _FORMAT_VERSION,
    }
    frame = bank.table.assign(**{key: value for key, value in whole.items() if value is not None})
    if covariance and bank.covariance is not None:
        matrix = bank.covariance.add_prefix(_COVARIANCE).reset_index(drop=True)
        frame = pd.concat([frame, matrix], axis=1)
    return frame


def write_bank(bank: Bank, path: str | PathLike[str]) -> None:
    """Write a CSV file that `read_bank` and `cjlink equate` read as the same bank.

    Parameters
    ----------
    bank : Bank
        The bank, such as the `equated` of an equating.
    path : path
        The file to write. Another of that name is first renamed to NAME-kept.csv, with a warning.

    Raises
    ------
    InputError
        If the bank has a covariance and more than 2,500 objects, or `path` cannot be written.
    """
    if bank.covariance is not None:
        mend = "Keep the bank in a folder, with `cjlink equate --out`."
        limits.refuse_past(MOST_WITH_COVARIANCE, len(bank.table), "objects", mend, path)
    file = Path(path)
    with refusing_os_errors(file, "written", "Name a file in a folder of your own."):
        if file.exists() and not file.is_file():
            raise InputError("This is not a file.", "Give the name of a CSV file.", file)
        write_file(file, csv_text(bank_table(bank)).encode())
