"""What every plugin has, whatever its kind, and the hook that registers it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

import pluggy
from attrs import frozen

SettingsT = TypeVar("SettingsT")

hookimpl = pluggy.HookimplMarker("cjlink")


@frozen
class NoSettings:
    pass


class Plugin(Generic[SettingsT]):
    """A versioned method. It holds no state; `Settings` types its section of a contract."""

    kind: ClassVar[str]
    id: ClassVar[str]
    version: ClassVar[int]
    summary: ClassVar[str]
    Settings: ClassVar[type[Any]] = NoSettings

    @property
    def key(self) -> str:
        return f"{self.id}@{self.version}"


Register: TypeAlias = Callable[[Plugin[Any]], None]


class FitFailure(Exception):
    """Raised by a plugin whose numerics failed. The kernel records it as an invalid result."""

    def __init__(self, code: str, message: str, diagnostics: dict[str, Any] | None = None) -> None:
        super().__init__(code, message, diagnostics)
        self.code, self.message, self.diagnostics = code, message, diagnostics or {}

    @staticmethod
    @contextmanager
    def keeping(diagnostics: dict[str, Any]) -> Iterator[None]:
        """Add what is known so far to any failure within the block."""
        try:
            yield
        except FitFailure as failure:
            failure.diagnostics = diagnostics | failure.diagnostics
            raise
