"""Find a study, and resolve its protocol or hold it to its lock."""

from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from attrs import frozen

from cjlink.errors import InputError, nearest
from cjlink.kernel.contract import Contract, load_contract, shipped_contracts
from cjlink.kernel.digests import digest
from cjlink.kernel.dispatch import plugin_for
from cjlink.kernel.locks import lock_path, locked_content
from cjlink.kernel.sections import as_frozen, frozen_section
from cjlink.kernel.shipped import shipped
from cjlink.kernel.trees import diff, leaves, merged
from cjlink.kernel.typed import typed, untyped
from cjlink.kernel.yaml_text import read_yaml
from cjlink.store.folder import FolderPath
from cjlink.workflows.link.terms import LinkTerms
from cjlink.workflows.study.protocol import Amendment, Pins, Protocol
from cjlink.workflows.study.real_data import read_arm
from cjlink.workflows.study.validation import validated

PROTOCOL, LOCK_KIND, _PINS = "study.yaml", "protocol", "pinned"
_IDENTITY = ("id", "version", "extends", "reason")


@frozen(repr=False)
class Study:
    """A resolved protocol, with its contract, data digests and amendments.

    Attributes
    ----------
    content : dict
        All that the lock holds.
    locked : bool
        Whether the study is frozen.
    protocol : Protocol
        The protocol, with its defaults written in.
    pins : Pins
        The contract's content, the digests of the real data, and the amendments.
    contract : Contract
        The contract under which every replication is fitted.
    digest : str
        The SHA-256 digest of `content`.
    """

    content: dict[str, Any]
    locked: bool

    @cached_property
    def protocol(self) -> Protocol:
        return typed(as_frozen(without(self.content, _PINS), Protocol), Protocol)

    @cached_property
    def pins(self) -> Pins:
        return typed(self.content[_PINS], Pins)

    @cached_property
    def contract(self) -> Contract:
        return Contract(self.pins.contract, self.pins.contract_status)

    @cached_property
    def digest(self) -> str:
        return digest(self.content)

    def __repr__(self) -> str:
        status = "frozen" if self.locked else "draft"
        return f"<Study {self.protocol.name} ({status}), digest {self.digest[:12]}>"


def without(tree: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in tree.items() if key not in keys}


def shipped_studies() -> dict[str, Path]:
    return {path.parent.name: path for path in sorted(shipped("studies").glob(f"*/{PROTOCOL}"))}


def locate(source: FolderPath, beside: Path = Path()) -> Path:
    """The protocol's file, given that file, its folder, or the name of a shipped study."""
    path = beside / source
    for found in (path / PROTOCOL, path, shipped_studies().get(str(source), path)):
        if found.is_file():
            return found
    mend = f"Give a folder that holds {PROTOCOL}, or a shipped study."
    cause = f"There is no study {str(source)!r}."
    raise InputError(cause, f"{mend} {nearest(str(source), shipped_studies())}")


def load_study(path: Path, data: Path) -> Study:
    """A frozen study is refused if its protocol or its contract has changed since."""
    written = read_yaml(path)
    content = locked_content(path, LOCK_KIND, without_blanks(written))
    study = _resolved(path, written, data) if content is None else Study(content, locked=True)
    for key in _blank_but_set(written, study.content):
        raise InputError(f"{key} has no value.", "Give it one, or remove the line.", path)
    if changes := study.contract.changes_to(_contract(study.protocol, path)):
        for label in study.contract.terms(LinkTerms).estimators:
            # Without its plugin, a section lacks its defaults and only seems to have changed.
            plugin_for(study.contract, f"estimators.{label}")
        cause = f"Its contract no longer matches its lock: {'; '.join(map(str, changes))}."
        raise InputError(cause, "Undo the edit, or amend the study in a new version.", path)
    return study


def without_blanks(tree: dict[str, Any]) -> dict[str, Any]:
    """A key with no value is no key. In an amendment, it removes the parent's."""
    return {k: without_blanks(v) if isinstance(v, dict) else v for k, v in tree.items() if v != ""}


def _blank_but_set(written: dict[str, Any], content: dict[str, Any]) -> list[str]:
    """Blank keys that do have a value, from a default or from a lock that they postdate."""
    set_keys = [f"{key}." for key, value in leaves(content).items() if value not in (None, "", [])]
    blank = [key for key, value in leaves(written).items() if value == ""]
    return [key for key in blank if any(found.startswith(f"{key}.") for found in set_keys)]


def _contract(protocol: Protocol, path: Path) -> Contract:
    name = protocol.contract
    return load_contract(name if name in shipped_contracts() else path.parent / name)


def _resolved(path: Path, written: dict[str, Any], data: Path) -> Study:
    parent = _parent(path, written)
    tree = without_blanks(merged(_inherited(parent, written), written) if parent else written)
    protocol = typed(tree, Protocol, source=path)
    contract = _contract(protocol, path)
    protocol = validated(protocol, contract, path)
    real = {name: arm for name, arm in protocol.arms.items() if arm.files}
    content = untyped(protocol) | {
        _PINS: {
            "contract": contract.content,
            "contract_status": contract.status,
            "data": {name: read_arm(name, arm, data, contract)[1] for name, arm in real.items()},
            "amendments": [],
        }
    }
    if parent:
        amendment = _amendment(parent, Study(content, locked=False), path)
        content[_PINS]["amendments"] = untyped([*parent.pins.amendments, amendment])
    return Study(content, locked=False)


def _parent(path: Path, written: dict[str, Any]) -> Study | None:
    if not written.get("extends"):
        return None
    if not written.get("reason"):
        raise InputError("It amends a study but gives no reason.", "Add `reason: …`.", path)
    found = locate(str(written["extends"]), path.parent)
    if not lock_path(found).exists():
        raise InputError("The study that it amends is not frozen.", "Edit that one.", path)
    return load_study(found, found.parent)


def _inherited(parent: Study, written: dict[str, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = without(untyped(parent.protocol), "version", "extends", "reason")
    if tree["contract"] not in shipped_contracts():
        folder = PurePosixPath(written["extends"])
        folder = folder.parent if folder.suffix in (".yaml", ".yml") else folder
        tree["contract"] = str(folder / tree["contract"])
    tree["metrics"] = {label: frozen_section(each) for label, each in tree["metrics"].items()}
    for name, arm in parent.protocol.arms.items():
        # A setting that becomes a factor gives up the value that it had.
        factors = _branch(written, "arms", name, "grid")
        tree["arms"][name][arm.source] = without(frozen_section(arm.settings), *factors)
    return tree


def _branch(tree: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree if isinstance(tree, dict) else {}


def _amendment(parent: Study, child: Study, path: Path) -> Amendment:
    old, new = parent.protocol, child.protocol
    if old.id == new.id and new.version <= old.version:
        cause = f"It amends {old.name}, so its version must be higher."
        raise InputError(cause, f"Write `version: {old.version + 1}`.", path)
    before, after = (
        without(study.content, *_IDENTITY) | {_PINS: without(study.content[_PINS], "amendments")}
        for study in (parent, child)
    )
    return Amendment(
        name=new.name,
        parent=old.name,
        parent_digest=parent.digest,
        reason=new.reason,
        changes=diff(before, after),
    )
