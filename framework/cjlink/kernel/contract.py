"""Load, amend and freeze study contracts."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

from attrs import frozen

from cjlink.errors import CjlinkError, InputError, listed, nearest
from cjlink.kernel.digests import digest
from cjlink.kernel.locks import (
    is_lock,
    lock_path,
    locked_content,
    read_lock,
    same_value,
    write_lock,
)
from cjlink.kernel.registry import registry
from cjlink.kernel.schema import Identity, Keys, KeysT, PluginSections, all_keys, frozen_keys
from cjlink.kernel.sections import frozen_section, plugin_key, spelt_out
from cjlink.kernel.shipped import shipped
from cjlink.kernel.trees import diff, is_under, leaves, merged, nested, with_values
from cjlink.kernel.typed import untyped
from cjlink.kernel.yaml_text import parse_yaml, read_yaml
from cjlink.model.stamp import Change, ContractStamp, Status

DEFAULT_CONTRACT = "standard@2"
_UNSET = ("", None)
_IDENTITY = ("schema", "id", "version", "extends", "reason")

Overrides: TypeAlias = Mapping[str, Any] | Iterable[str]
"""Values by dotted key, or texts of the form `key=value`."""


@frozen(repr=False)
class Contract:
    """A resolved contract. Make one with `load_contract`.

    Attributes
    ----------
    content : dict
        Every key as it was frozen or resolved, which is what the digest covers.
    status : {"frozen", "draft", "deviation"}
        Whether it matches a lock, has none, or was changed for the run.
    changes : tuple of Change
        The run's departures from the file that it names.
    departs_from : str
        The status that a deviation would have without its changes.
    """

    content: dict[str, Any]
    status: Status
    changes: tuple[Change, ...] = ()
    departs_from: Status = "draft"

    @cached_property
    def _typed(self) -> dict[type[Keys], Any]:
        return frozen_keys(self.content)

    def typed(self, cls: type[KeysT]) -> KeysT:
        """The keys that one workflow declares, typed."""
        found: KeysT = self._typed[cls]
        return found

    @property
    def plugin_sections(self) -> PluginSections:
        return {
            k: v for declared in self._typed.values() for k, v in declared.plugin_sections().items()
        }

    @property
    def values(self) -> dict[str, Any]:
        """`content`, with the keys that this cjlink knows and the contract predates."""
        known = {
            k: v
            for declared in self._typed.values()
            for k, v in untyped(declared).items()
            if v not in _UNSET
        }
        sections = {}
        for path, (kind, section) in self.plugin_sections.items():
            # A plugin that is missing or broken matters only to a run that uses it.
            with suppress(CjlinkError):
                sections[path] = spelt_out(frozen_section(section), kind, path)
        return dict(merged(self.content | known, nested(sections)))

    @cached_property
    def digest(self) -> str:
        return digest(self.content)

    @property
    def name(self) -> str:
        return f"{self.stamp.id}@{self.stamp.version}"

    @property
    def stamp(self) -> ContractStamp:
        own = self.typed(Identity)
        return ContractStamp(own.id, own.version, self.digest, self.status, self.changes)

    def changes_to(
        self, other: "Contract", keys: Sequence[str] | None = None
    ) -> tuple[Change, ...]:
        """The keys whose values differ. One that is absent equals the value that it stands for.

        With `keys`, only those that are among them or lie under one of them.
        """
        changes = () if self.content == other.content else diff(self.values, other.values)
        return tuple(change for change in changes if keys is None or is_under(change.key, keys))

    def amended(self, overrides: Overrides) -> Self:
        """Change some values for one run. Equal values change nothing.

        Parameters
        ----------
        overrides : mapping or iterable of str
            Values by dotted key, or texts of the form `key=value`.

        Returns
        -------
        Contract
            The amended contract. This one is left as it is.

        Raises
        ------
        InputError
            If a key is unknown or names the contract, or a value is refused.
        """
        asked, source = by_key(overrides), None if isinstance(overrides, Mapping) else "--set"
        if fixed := [key for key in asked if key in _IDENTITY]:
            mend = "Write a new contract that extends this one."
            raise InputError(f"{fixed[0]} names the contract and cannot be set.", mend, source)
        if not asked:
            return self
        before = self.values
        held = leaves(before)
        asked = {k: v for k, v in asked.items() if k not in held or not same_value(v, held[k])}
        if (values := _resolved(before, nested(asked), source, freezing=False)) == before:
            return self
        # Only what changes is written in, so that undoing a change restores the digest.
        original = self.original
        keys = [change.key for change in diff(original.values, values)]
        # To another plugin, a setting that is absent would stand for another value.
        swapped = [key.removesuffix(".plugin") for key in keys if key.endswith(".plugin")]
        found = diff(original.content, values)
        changes = tuple(c for c in found if c.key in keys or is_under(c.key, swapped))
        content = with_values(original.content, {change.key: change.new for change in changes})
        return type(self)(content, "deviation", changes, original.status) if changes else original

    @property
    def original(self) -> Self:
        """The contract without the run's changes."""
        undone = {change.key: change.old for change in self.changes}
        return type(self)(with_values(self.content, undone), self.departs_from) if undone else self

    def __repr__(self) -> str:
        return f"<Contract {self.stamp}, digest {self.digest[:12]}>"


ContractSource: TypeAlias = Contract | str | PathLike[str] | None


def shipped_contracts() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("contracts").glob("*.yaml"))}


def read_contract(source: ContractSource = None) -> Contract:
    """A shipped contract by `id@version`, a YAML file or a lock; the default if none is named."""
    if isinstance(source, Contract):
        return source
    return _load(_locate(DEFAULT_CONTRACT if source is None else source), ())


def namesakes(contracts: Iterable[Contract]) -> list[str]:
    """A warning for each name that stands for more than one contract, shipped ones included."""
    digests: dict[str, dict[str, None]] = {}
    for contract in contracts:
        found = digests.setdefault(contract.name, {})
        if shipped_file := shipped_contracts().get(contract.name):
            found[digest(read_lock(lock_path(shipped_file), "contract")[0])] = None
        found[contract.original.digest] = None
    return [
        f"Different contracts are called {name}: their digests begin "
        f"{listed(each[:12] for each in found)}"
        f"{', and the first is the one that cjlink ships' * (name in shipped_contracts())}. "
        "Give each an id or a version of its own."
        for name, found in digests.items()
        if len(found) > 1
    ]


def freeze_contract(path: str | PathLike[str]) -> Contract:
    """Write the lock beside a contract. Freezing it again changes nothing."""
    if is_lock(path := _locate(path)):
        return _load(path, ())
    written = read_yaml(path)
    if (content := locked_content(path, "contract", written)) is None:
        content = _resolved_file(path, written, (), freezing=True)
        name = Contract(content, "draft").name
        if not path.samefile(shipped_contracts().get(name, path)):
            mend = f"Give yours its own id, with `extends: {name}`."
            raise InputError(f"{name} is the name of a contract that cjlink ships.", mend, path)
        write_lock(path, "contract", written, content)
    return Contract(content, "frozen")


def _locate(source: str | PathLike[str]) -> Path:
    known = shipped_contracts()
    if not (path := known.get(str(source), Path(source))).is_file():
        mend = "Give a YAML file, a lock, a result folder or a shipped contract."
        raise InputError(
            f"There is no contract {str(source)!r}.", f"{mend} {nearest(str(source), known)}"
        )
    return path


def _load(path: Path, children: tuple[Path, ...]) -> Contract:
    if is_lock(path):
        return Contract(read_lock(path, "contract")[0], "frozen")
    written = read_yaml(path)
    if (content := locked_content(path, "contract", written)) is not None:
        return Contract(content, "frozen")
    return Contract(_resolved_file(path, written, children, freezing=False), "draft")


def _resolved_file(
    path: Path, written: dict[str, Any], children: tuple[Path, ...], freezing: bool
) -> dict[str, Any]:
    if not written.get("extends"):
        return _resolved({}, written, path, freezing)
    if not written.get("reason"):
        raise InputError("It extends a contract but gives no reason.", "Add `reason: …`.", path)
    parent = _load(parent_file(str(written["extends"]), (*children, path)), (*children, path))
    if freezing and parent.status != "frozen":
        raise InputError(f"Its parent, {parent.name}, is a draft.", "Freeze that first.", path)
    inherited = {k: v for k, v in parent.values.items() if k == "schema" or k not in _IDENTITY}
    return _resolved(inherited, written, path, freezing)


def parent_file(name: str, children: tuple[Path, ...]) -> Path:
    """A parent is shipped, or lies in the same folder as its child."""
    if name in (known := shipped_contracts()):
        return known[name]
    found, locks = (
        [path for path in sorted(children[-1].parent.glob(pattern)) if _name_in(path) == name]
        for pattern in ("*.y*ml", "*.lock")
    )
    found = found or locks
    if len(found) != 1 or found[0] in children:
        cause = f"It extends {name}, which is not shipped and is not one other file in its folder."
        mend = f"Keep the parent, or its lock, beside it. {nearest(name, known)}"
        raise InputError(cause, mend, children[-1])
    return found[0]


def _name_in(path: Path) -> str | None:
    try:
        written = read_lock(path, "contract")[0] if is_lock(path) else read_yaml(path)
    except InputError:
        return None  # Other files may share the folder.
    return f"{written.get('id')}@{written.get('version')}"


def _resolved(
    parent: dict[str, Any], changes: dict[str, Any], source: object, freezing: bool
) -> dict[str, Any]:
    """Merge, type, and write in the defaults of each plugin whose section is touched."""
    tree, content = merged(parent, changes), dict[str, Any]()
    if isinstance(changes.get("estimators"), dict):  # A blank one is removed, as in a protocol.
        blank = [label for label, section in changes["estimators"].items() if section in _UNSET]
        for label in (x for x in blank if x not in parent.get("estimators", ())):
            raise InputError(
                f"estimators.{label} is blank, and the parent has none to remove.",
                nearest(label, parent.get("estimators", ())),
                source,
            )
        tree["estimators"] = {k: v for k, v in tree["estimators"].items() if k not in blank}
    for declared in all_keys(tree, source):
        for path, (kind, section) in declared.plugin_sections().items():
            key = plugin_key(section, path, source)
            if _has(changes, path) and (freezing or key in registry().plugins):
                section |= spelt_out(section, kind, path, source)
        content |= untyped(declared)
    in_order = dict.fromkeys([*_IDENTITY, *tree, *content])
    return {key: content[key] for key in in_order if content[key] not in _UNSET}


def _has(tree: dict[str, Any], path: str) -> bool:
    first, _, rest = path.partition(".")
    return first in tree and (not rest or _has(tree[first], rest))


def by_key(overrides: Overrides) -> dict[str, Any]:
    if isinstance(overrides, Mapping):
        return dict(overrides)
    values: dict[str, Any] = {}
    for text in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise InputError(f"{text!r} is not KEY=VALUE.", "Write priors.offset.sd=2.", "--set")
        parsed = parse_yaml(value, "--set")
        if values.setdefault(key, parsed) != parsed:
            raise InputError(f"{key} is set twice, to different values.", "Keep one.", "--set")
    return values
