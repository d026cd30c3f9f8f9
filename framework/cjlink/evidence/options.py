"""The options of `read_judgements`, as the command line and Python spell them."""

from collections.abc import Iterable, Mapping

import numpy as np
from attrs import frozen

from cjlink.errors import InputError, nearest
from cjlink.evidence.formats.lines import cell_text
from cjlink.evidence.layouts import named_roles
from cjlink.evidence.outcomes import Codes
from cjlink.evidence.table import code_key, tidy

Value = str | int | float
Values = Value | Iterable[Value]

_MEANINGS = {"first": 1.0, "second": 0.0, "tie": 0.5, "skip": np.nan}
_LIKE = "Write it like first=H,second=A,tie=D."


@frozen(kw_only=True)
class ReadingOptions:
    """What applies to each table of judgements, checked and in one spelling."""

    columns: Mapping[str, str]
    ordered: bool | None
    outcomes: Codes
    where: dict[str, tuple[str, ...]]
    exclude_judges: tuple[str, ...]
    keep: tuple[str, ...]


def reading_options(
    columns: Mapping[str, str] | None = None,
    outcomes: Mapping[str, Values] | None = None,
    where: Mapping[str, Values] | None = None,
    exclude_judges: Values | None = None,
    keep: Values | None = None,
    ordered: bool | None = None,
) -> ReadingOptions:
    """Check these keywords of `read_judgements`."""
    return ReadingOptions(
        columns=named_roles(columns),
        ordered=ordered,
        outcomes=outcome_codes(outcomes),
        where={str(heading): texts(values) for heading, values in (where or {}).items()},
        exclude_judges=texts(exclude_judges),
        keep=texts(keep),
    )


def texts(values: Values | None) -> tuple[str, ...]:
    """One value or several, each once, as a table's cells would read."""
    if values is None:
        return ()
    several = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return tuple(dict.fromkeys(tidy(cell_text(value)) for value in several))


def outcome_codes(outcomes: Mapping[str, Values] | None) -> Codes:
    if not outcomes:
        return {}
    codes: dict[str | float, str] = {}
    for meaning, values in outcomes.items():
        if meaning not in _MEANINGS:
            cause = f"--outcomes has no outcome called {meaning!r}."
            raise InputError(cause, f"{nearest(str(meaning), _MEANINGS)} {_LIKE}")
        for code in texts(values):
            if codes.setdefault(code_key(code), meaning) != meaning:
                cause = f"--outcomes gives the code {code!r} two meanings."
                raise InputError(cause, "Give each outcome codes of its own.")
    if not {"first", "second"} <= set(codes.values()):
        raise InputError("--outcomes needs a code for first and a code for second.", _LIKE)
    return {code: _MEANINGS[meaning] for code, meaning in codes.items()}


def parse_outcomes(text: str) -> dict[str, tuple[str, ...]]:
    """Read the text of `--outcomes`.

    Parameters
    ----------
    text : str
        The codes for `first`, `second`, `tie` and `skip`, as in `first=H,second=A,tie=D`. An
        outcome that has several codes is named several times.

    Returns
    -------
    dict
        The `outcomes` of `read_judgements`.
    """
    parts = filter(str.strip, text.split(","))
    outcomes = _grouped(parts, "--outcomes", "OUTCOME=CODE", _LIKE)
    outcome_codes(outcomes)
    return outcomes


def parse_where(conditions: str | Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Read the texts of `--where`.

    Parameters
    ----------
    conditions : str or iterable of str
        Each is one `COLUMN=VALUE`, so a value may hold commas. A row must meet a condition on every
        column that is named; a column that is named twice may have either value.

    Returns
    -------
    dict
        The `where` of `read_judgements`, and the argument of `Table.where`.
    """
    several = [conditions] if isinstance(conditions, str) else conditions
    return _grouped(several, "--where", "COLUMN=VALUE", "Write it like --where task=essay.")


def parse_side_where(text: str, option: str) -> dict[str, tuple[str, ...]]:
    """The same for an equating's `--first-where` or `--second-where`, with commas between."""
    parts = text.split(",") if text else ()
    return _grouped(parts, option, "HEADING=VALUE", "Write it like study=1,criterion=rigour.")


def _grouped(parts: Iterable[str], option: str, form: str, mend: str) -> dict[str, tuple[str, ...]]:
    grouped: dict[str, tuple[str, ...]] = {}
    for part in parts:
        name, equals, value = map(tidy, part.partition("="))
        if not (name and equals):
            raise InputError(f"{part!r} in {option} is not {form}.", mend)
        grouped[name] = texts([*grouped.get(name, ()), value])
    return grouped
