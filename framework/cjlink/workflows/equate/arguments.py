"""Arguments that amend a contract only when the caller gives them."""

from typing import Any


class UsualText(str):
    """A default that a signature can show, and that yields to the contract."""


class UsualNumber(float):
    """The same, for a number."""


def given(section: str, **arguments: Any) -> dict[str, Any]:
    """The overrides that these arguments ask for, by dotted key."""
    return {
        f"{section}.{name}": value
        for name, value in arguments.items()
        if value is not None and not isinstance(value, UsualText | UsualNumber)
    }
