"""The numbered versions of a stored format, and the steps between them."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from cjlink.errors import InputError

Upgrades: TypeAlias = Mapping[int, Callable[[Any], Any]]
"""By version: the step that turns the version before into that one."""


def refuse_newer(stored: float, known: int, what: str, file: object) -> None:
    if stored > known:
        cause = f"This {what} has a newer format, {stored:g}, and this cjlink reads up to {known}."
        raise InputError(cause, "Upgrade cjlink to open it.", file)


def upgraded(value: Any, stored: int, upgrades: Upgrades) -> Any:
    """Run every step after the stored version, in order. Nothing is written."""
    for version in sorted(upgrades):
        if version > stored:
            value = upgrades[version](value)
    return value
