"""What the kernel writes on every result: under which rules, by what, from which evidence."""

from typing import Any, Literal, TypeAlias

from attrs import field, frozen

Status: TypeAlias = Literal["frozen", "draft", "deviation"]
DEFAULT_SEED = 1927


@frozen
class Change:
    """One key that differs. `None` stands for a key that is absent."""

    key: str
    old: Any
    new: Any

    def __str__(self) -> str:
        old, new = ("(absent)" if value is None else value for value in (self.old, self.new))
        return f"{self.key}: {old} → {new}"


@frozen
class ContractStamp:
    id: str
    version: int
    digest: str
    status: Status
    changes: tuple[Change, ...]

    def __str__(self) -> str:
        changes = f": {'; '.join(map(str, self.changes))}" if self.changes else ""
        return f"{self.id}@{self.version} ({self.status}{changes})"


@frozen
class Build:
    """The code behind a plugin: its distribution and version, and a digest of its source.

    The first two are None for a plugin that no installed package provides, and `source` is None
    where there is no file to read.
    """

    plugin: str
    distribution: str | None
    version: str | None
    source: str | None

    def __str__(self) -> str:
        package = f"{self.distribution} {self.version}" if self.distribution else "no package"
        return f"{self.plugin} from {package}, source {(self.source or 'unknown')[:12]}"


@frozen
class Stamp:
    contract: ContractStamp
    plugin: str
    digests: dict[str, str]
    """The SHA-256 of each input, by its name."""
    seed: int | None
    software: dict[str, str]
    build: Build | None = field(default=None, kw_only=True)
    """None where it was not recorded."""
