"""A bank: objects whose locations were found earlier, with what is known of their errors."""

import math
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from attrs import field, frozen

from cjlink.errors import InputError, some
from cjlink.evidence import read_table
from cjlink.model import Floats, Ints

_TOLERANCE = 1e-6
"""The relative error within which a covariance is symmetric, semidefinite and fits the SEs."""
_LARGEST = 1e100
"""Squares of larger numbers would overflow."""
_MOST_STEPS = 1_000_000


@frozen(eq=False, repr=False, init=False)
class Bank:
    """Objects whose locations were found earlier, with what is known of their errors.

    Parameters
    ----------
    table : pandas.DataFrame
        It has the columns `object`, `location` and perhaps `se`. An SE of 0 makes a location exact.
        Rows that are true in a column `extreme` are left out.
    covariance : pandas.DataFrame or array, optional
        The covariance of the locations, labelled by object or in the order of the rows. It fills in
        any missing SEs.
    df : float, optional
        The degrees of freedom of the covariance. Without it, they are infinite.
    m : int, optional
        The number of score steps, if the responses were graded.
    conditional : bool, default False
        Whether the errors hold a frame model's other parameters fixed. Such errors support no
        inference.
    sources : iterable of str, optional
        Digests of the data from which an equated bank came.
    reference_item : str, optional
        The object to which a fit gave an SE of 0 only to fix its origin. It is no anchor.

    Attributes
    ----------
    table : pandas.DataFrame
        The columns `object`, `location` and `se`. An unknown SE is NaN.
    covariance : pandas.DataFrame or None
        It is labelled by object, in the order of `table`.
    df, m, conditional, sources, reference_item
        These are as given, except that an infinite `df` is None.

    Raises
    ------
    InputError
        If an object is unnamed or repeated, a number is out of range, or the covariance is not
        symmetric, positive semidefinite and in agreement with the SEs.

    Examples
    --------
    >>> bank = Bank(pd.DataFrame({"object": ["a", "b"], "location": [-0.5, 0.5], "se": 0.1}))
    """

    table: pd.DataFrame
    covariance: pd.DataFrame | None = field(default=None, kw_only=True)
    df: float | None = field(default=None, kw_only=True)
    m: int | None = field(default=None, kw_only=True)
    conditional: bool = field(default=False, kw_only=True)
    sources: tuple[str, ...] = field(default=(), kw_only=True)
    reference_item: str | None = field(default=None, kw_only=True)

    def __init__(
        self,
        table: pd.DataFrame,
        *,
        covariance: pd.DataFrame | Floats | None = None,
        df: float | None = None,
        m: int | None = None,
        conditional: bool = False,
        sources: Iterable[str] = (),
        reference_item: str | None = None,
    ) -> None:
        objects, location, se = _columns(table)
        index = pd.Index(objects, dtype=object, name="object")
        if covariance is not None:
            matrix = _aligned(covariance, objects)
            se = _agreed_se(matrix, se, objects)
            covariance = pd.DataFrame(matrix, index, index.rename(None), copy=False)
        if df is not None and not (_is_number(df) and df > 0):
            raise InputError(f"The bank's df is {df!r}.", "Give one positive number.")
        check_steps(m)
        if reference_item is not None and reference_item not in objects:
            raise InputError(f"The bank has no object {reference_item!r}.", "Name one of its own.")
        self.__attrs_init__(
            pd.DataFrame({"object": index, "location": location, "se": se}),
            covariance=covariance,
            df=None if df is None or math.isinf(df) else float(df),
            m=None if m is None else int(m),
            conditional=bool(conditional),
            sources=tuple(sorted(set(sources))),
            reference_item=reference_item,
        )

    def __repr__(self) -> str:
        if self.covariance is not None:
            known = "a covariance"
        elif self.table["se"].notna().any():
            known = "SEs"
        else:
            known = "no SEs"
        return f"<Bank: {len(self.table):,} objects, with {known}>"


def check_steps(m: Any) -> None:
    """Refuse what cannot be a bank's number of score steps."""
    if isinstance(m, int | float) and abs(m) > _MOST_STEPS:
        cause = f"The bank's m is past the limit of {_MOST_STEPS:,}."
        raise InputError(cause, "Give the highest score of its graded responses.")
    if m is not None and not (_is_number(m) and m % 1 == 0 and m >= 1):
        raise InputError(f"The bank's m is {m!r}.", "Give the highest score, a whole number.")


def _columns(table: pd.DataFrame) -> tuple[list[str], Floats, Floats]:
    if not isinstance(table, pd.DataFrame) or not {"object", "location"} <= set(table.columns):
        cause = "A bank is a DataFrame with the columns object and location, and perhaps se."
        raise InputError(cause, "Give it those columns or, for judgements, fit them with btl.")
    if repeated := list(table.columns[table.columns.duplicated()]):
        raise InputError(f"The bank repeats the column {some(repeated)}.", "Keep one of each.")
    if "extreme" in table:  # A fit lists them where they are shown, which is no estimate.
        marks = pd.DataFrame({"extreme": table["extreme"].to_numpy(), "row": range(len(table))})
        table = table[~read_table(marks).flags(0)]
    objects = _names(table["object"], "The bank")
    location = _numbers(table["location"])
    se = _numbers(table["se"]) if "se" in table else np.full(len(table), np.nan)
    _refuse(~(np.abs(location) < _LARGEST), objects, "has no finite location for", "Give one.")
    mend = "Give a number from 0 up, or leave it blank."
    _refuse((se < 0) | (se > _LARGEST), objects, "has a negative or infinite SE for", mend)
    return objects, location, se


def _names(labels: "pd.Series[Any] | pd.Index[Any]", owner: str) -> list[str]:
    names = pd.Index([str(label) for label in labels], dtype=object)
    if not len(names) or labels.hasnans or any(not name.strip() for name in names):
        raise InputError(f"{owner} has no objects, or one without a name.", "Name every object.")
    if repeated := list(names[names.duplicated()].unique()):
        raise InputError(f"{owner} lists {some(repeated)} twice.", "List each object once.")
    return list(names)


def _numbers(column: "pd.Series[Any]") -> Floats:
    """Numbers, numeric text, or categories with numeric labels. Truth values and dates are not."""
    if column.dtype.kind in "fiu":
        return column.to_numpy(float, copy=True, na_value=np.nan)

    def number(value: Any) -> float:
        if value is None or value is pd.NA or (isinstance(value, str) and not value.strip()):
            return math.nan
        try:
            if _is_number(value) or isinstance(value, Decimal | str):
                return float(value)
        except ValueError:
            pass
        cause = f"The bank's {column.name} holds {value!r}, which is not a number."
        raise InputError(cause, "Write a plain number there.")

    return np.array([number(value) for value in column.tolist()], float)


def _aligned(covariance: pd.DataFrame | Floats, objects: list[str]) -> Floats:
    """The covariance as a new matrix, in the order of `objects`."""
    if isinstance(covariance, pd.DataFrame):
        rows = _positions(objects, covariance.index)
        columns = _positions(objects, covariance.columns)
        mend = "Label the covariance's rows and columns by object."
        _refuse((rows < 0) | (columns < 0), objects, "has no covariance for", mend)
        return _as_numbers(covariance).take(rows, axis=0).take(columns, axis=1)
    matrix = _as_numbers(covariance)
    if matrix.shape != (len(objects), len(objects)):
        cause = f"The covariance has the shape {matrix.shape}, for {len(objects):,} objects."
        raise InputError(cause, "Give one row and one column for each object.")
    return matrix.copy()


def _positions(objects: list[str], labels: "pd.Index[Any]") -> Ints:
    return pd.Index(_names(labels, "The covariance")).get_indexer(pd.Index(objects))


def _as_numbers(covariance: pd.DataFrame | Floats) -> Floats:
    try:
        return np.asarray(covariance, float)
    except (TypeError, ValueError):
        raise InputError("The covariance is not all numbers.", "Correct it.") from None


def _agreed_se(matrix: Floats, se: Floats, objects: list[str]) -> Floats:
    """The SEs, filled in from the covariance. An object with neither has no known error."""
    known = ~(np.isnan(matrix.diagonal()) & np.isnan(se))
    gaps = ~np.isfinite(matrix).all(axis=1, where=known) & known
    _refuse(gaps, objects, "has a missing or infinite covariance for", "Give the whole matrix.")
    _refuse_improper(matrix if known.all() else matrix[np.ix_(known, known)])
    implied = np.sqrt(np.maximum(matrix.diagonal(), 0))
    differs = np.abs(se - implied) > _TOLERANCE * np.maximum(se, implied)
    mend = "Correct one of them, or leave the SEs out."
    _refuse(differs, objects, "has an SE that is not the root of its variance for", mend)
    return np.where(np.isnan(se), implied, se)


def _refuse_improper(matrix: Floats) -> None:
    from scipy.linalg import lapack

    mend = "Export the whole matrix again, with every digit."
    largest = np.abs(matrix).max(initial=0)
    if not largest < _LARGEST:
        raise InputError("The covariance has an entry that is too large.", mend)
    if np.abs(matrix - matrix.T).max(initial=0) > _TOLERANCE * largest:
        raise InputError("The covariance is not symmetric.", mend)
    if largest == 0:
        return
    eased = matrix.copy()
    np.fill_diagonal(eased, matrix.diagonal() + _TOLERANCE * largest)
    _, failed = lapack.dpotrf(eased.T, overwrite_a=True, clean=False)
    if failed:
        raise InputError("The covariance is not positive semidefinite.", mend)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _refuse(bad: Any, objects: list[str], fault: str, mend: str) -> None:
    if bad.any():
        raise InputError(f"The bank {fault} {some(np.array(objects, object)[bad])}.", mend)
