"""The options that every batch shares, checked."""

from collections.abc import Sequence
from numbers import Integral

from cjlink.errors import InputError
from cjlink.evidence.options import Values, texts
from cjlink.evidence.spelling import both, twins
from cjlink.evidence.table import tidy
from cjlink.model import limits
from cjlink.model.stamp import DEFAULT_SEED
from cjlink.options import as_seed

MOST_PAIRS, MOST_JUDGES = 20_000, 5000


def whole(value: object, option: str, most: int = 2**53) -> int:
    if not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InputError(f"{option} is {value!r}.", f"Give a whole number from 1 to {most:,}.")
    return int(value)


def checked_seed(seed: int | None) -> int:
    return DEFAULT_SEED if seed is None else as_seed(seed)


def named_judges(judges: Values | None) -> list[str]:
    """One text may hold several names, with commas between."""
    given = judges.split(",") if isinstance(judges, str) else texts(judges)
    names = list(dict.fromkeys(filter(None, map(tidy, given))))
    limits.refuse_past(MOST_JUDGES, len(names), "judges", "Ask for a batch for each team.")
    refuse_twin_judges(names)
    return names


def refuse_twin_judges(names: Sequence[str]) -> None:
    if alike := next(twins(names), None):
        one, other = alike
        cause = f"The judges {both(other, one)} look like one name spelt in two ways."
        raise InputError(cause, "Spell them alike if they are the same, or else rename one.")
