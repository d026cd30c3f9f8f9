"""The options for reading, checked, and in the spelling in which they apply to a table."""

import math
from collections.abc import Mapping

from attrs import frozen

from cjlink.errors import InputError, nearest
from cjlink.evidence.conditions import condition
from cjlink.evidence.layouts import named_roles
from cjlink.evidence.options import OUTCOMES_LIKE, Reading, Values, texts
from cjlink.evidence.outcomes import Codes
from cjlink.evidence.table import code_key

_MEANINGS = {"first": 1.0, "second": 0.0, "tie": 0.5, "skip": math.nan}


@frozen(kw_only=True)
class TableOptions:
    """`columns` and `outcomes` are what was `asked`, under our own names and as scores."""

    asked: Reading
    columns: Mapping[str, str]
    outcomes: Codes
    keep: tuple[str, ...]
    chosen_by: tuple[str, ...]
    """The headings that `where` names."""


def table_options(asked: Reading, keep: Values | None = None) -> TableOptions:
    """Refuse a role, an outcome or a condition that no table could have."""
    return TableOptions(
        asked=asked,
        columns=named_roles(asked.columns),
        outcomes=_outcome_codes(asked.outcomes),
        keep=texts(keep),
        chosen_by=tuple(condition(name)[0] for name in asked.where),
    )


def _outcome_codes(outcomes: Mapping[str, tuple[str, ...]]) -> Codes:
    if not outcomes:
        return {}
    meaning_of: dict[str | float, str] = {}
    for meaning, values in outcomes.items():
        if meaning not in _MEANINGS:
            cause = f"--outcomes has no outcome called {meaning!r}."
            raise InputError(cause, f"{nearest(meaning, _MEANINGS)} {OUTCOMES_LIKE}")
        for code in values:
            if meaning_of.setdefault(code_key(code), meaning) != meaning:
                cause = f"--outcomes gives the code {code!r} two meanings."
                raise InputError(cause, "Give each outcome codes of its own.")
    if not {"first", "second"} <= set(meaning_of.values()):
        raise InputError("--outcomes needs a code for first and a code for second.", OUTCOMES_LIKE)
    return {code: _MEANINGS[meaning] for code, meaning in meaning_of.items()}
