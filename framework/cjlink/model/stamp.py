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
        # A plugin that is added brings all its settings, which would fill the screen.
        added = [x.key for x in self.changes if x.old is None and x.key.endswith(".plugin")]
        sections = tuple(key.removesuffix("plugin") for key in added)
        shown = [str(x) for x in self.changes if x.key in added or not x.key.startswith(sections)]
        if len(shown) < len(self.changes):
            shown.append("and the settings of what was added")
        changes = f": {'; '.join(shown)}" if shown else ""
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
