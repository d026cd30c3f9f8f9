"""Find a study, and resolve its protocol or hold it to its lock."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, cast

from attrs import evolve, field, frozen

from cjlink.errors import InputError, nearest
from cjlink.kernel.contract import Contract, shipped_contracts
from cjlink.kernel.digests import digest, named_fields
from cjlink.kernel.dispatch import plugin_for
from cjlink.kernel.locks import is_lock, lock_path, locked_content, read_lock
from cjlink.kernel.sections import as_frozen, frozen_section
from cjlink.kernel.shipped import shipped
from cjlink.kernel.trees import diff, leaves, merged, nested
from cjlink.kernel.typed import typed, untyped
from cjlink.kernel.yaml_text import line_of, read_yaml
from cjlink.model.stamp import Change
from cjlink.store.codec import record
from cjlink.store.folder import FolderPath, holds_result, stored_kind
from cjlink.workflows.folders import load_contract, load_result
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.study.protocol import Amendment, Arm, Pins, Protocol
from cjlink.workflows.study.real_data import read_arm
from cjlink.workflows.study.validation import validated

PROTOCOL, LOCK_KIND, _PINS = "study.yaml", "protocol", "pinned"
_IDENTITY = ("id", "version", "extends", "reason")
_PATH_KEY = re.compile(r"contract|extends|arms\.[^.]+\.files\.(judgements|items)")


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
    under: Contract | None = None
    paths: dict[str, dict[str, str]] = field(factory=dict, eq=False)

    @cached_property
    def protocol(self) -> Protocol:
        return typed(as_frozen(_portable(without(self.content, _PINS)), Protocol), Protocol)

    @cached_property
    def pins(self) -> Pins:
        pins = typed(self.content[_PINS], Pins)
        # cjlink 0.1.0 counted a respelt path as a change.
        amendments = [evolve(each, changes=_real_changes(each.changes)) for each in pins.amendments]
        return evolve(pins, amendments=amendments)

    @cached_property
    def pinned_contract(self) -> Contract:
        return Contract(self.pins.contract, self.pins.contract_status)

    @property
    def contract(self) -> Contract:
        return self.under or self.pinned_contract

    def arm_as_written(self, name: str) -> Arm:
        """An arm, with its files where the protocol says that they lie."""
        arm, paths = self.protocol.arms[name], self.paths.get(name) or _paths_in(self.content)[name]
        return evolve(arm, files=arm.files and evolve(arm.files, **dict[str, Any](paths)))

    @cached_property
    def digest(self) -> str:
        return digest(self.content)

    @property
    def heading(self) -> dict[str, Any]:
        """What says which study it is, in JSON."""
        names = named_fields(self.protocol, "id version question")
        return names | {"digest": self.digest, "amendments": self.pins.amendments}

    def __repr__(self) -> str:
        status = "frozen" if self.locked else "draft"
        return f"<Study {self.protocol.name} ({status}), digest {self.digest[:12]}>"


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def without(tree: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in tree.items() if key not in keys}


def shipped_studies() -> dict[str, Path]:
    return {path.parent.name: path for path in sorted(shipped("studies").glob(f"*/{PROTOCOL}"))}


def locate(source: FolderPath, beside: Path = Path()) -> Path:
    """A protocol's file, its lock or a run's folder, given that, its folder or a shipped name."""
    path = beside / source
    if holds_result(path):
        return path
    inside = path / PROTOCOL
    for found in (inside, lock_path(inside), path, shipped_studies().get(str(source), path)):
        if found.is_file():
            return found
    mend = f"Give a folder that holds {PROTOCOL}, a lock, a run's folder or a shipped study."
    cause = f"There is no study {str(source)!r}."
    raise InputError(cause, f"{mend} {nearest(str(source), shipped_studies())}")


def load_study(path: Path, data: Path) -> Study:
    """A frozen study is refused if its protocol, its contract or its parent has changed since."""
    if path.is_dir():
        if (kind := stored_kind(path)) not in ("study", "power", "preregistered"):
            raise InputError(
                f"It holds a stored {kind}, and no study.", "Name another folder.", path
            )
        run: Any = load_result(path)
        return cast("Study", run.study)
    if is_lock(path):
        return Study(read_lock(path, LOCK_KIND)[0], locked=True)
    written = read_yaml(path)
    given = without_blanks(written)
    content = locked_content(
        path, LOCK_KIND, given, list(filter(_PATH_KEY.fullmatch, leaves(given)))
    )
    study = _resolved(path, written, data) if content is None else _held_to(content, path, given)
    for key in _blank_but_set(written, study.content):
        mend = "Give it one, or remove the line."
        raise InputError(f"{key} has no value.", mend, path, line_of(key, path))
    return study


def _held_to(content: dict[str, Any], path: Path, written: dict[str, Any]) -> Study:
    """The lock holds the contract and the parent whole, so their files need not be at hand."""
    study, mend = Study(content, locked=True), "Undo the edit, or amend the study in a new version."
    paths, name = _paths_in(content), written.get("contract", "")
    at_hand = name and ((path.parent / name).exists() or not Path(name).suffix)
    if at_hand and (changes := study.contract.changes_to(_contract(name, path))):
        for label in study.contract.typed(LinkKeys).estimators:
            # Without its plugin, a section lacks its defaults and only seems to have changed.
            plugin_for(study.contract, f"estimators.{label}")
        cause = f"Its contract no longer matches its lock: {'; '.join(map(str, changes))}."
        raise InputError(cause, mend, path)
    parent = None
    with suppress(InputError):
        parent = _parent(path, written)
    if parent and parent.digest != study.pins.amendments[-1].parent_digest:
        raise InputError(
            "The study that it extends is not the one that it was frozen with.", mend, path
        )
    return evolve(
        study, paths=merged(merged(paths, parent.paths if parent else {}), _paths_in(written))
    )


def _paths_in(tree: dict[str, Any]) -> dict[str, dict[str, str]]:
    """By arm, where its files lie."""
    files = {name: _branch(tree, "arms", name, "files") for name in _branch(tree, "arms")}
    return {
        name: {k: x[k] for k in ("judgements", "items") if k in x} for name, x in files.items() if x
    }


def _portable(tree: dict[str, Any]) -> dict[str, Any]:
    """A path that leads out of its folder tells of the user's machine: keep the name alone."""

    def shown(written: str) -> str:
        path = PureWindowsPath(written)
        return path.name if path.anchor or ".." in path.parts else path.as_posix()

    paths = {key: shown(x) for key, x in leaves(tree).items() if x and _PATH_KEY.fullmatch(key)}
    return dict(merged(tree, nested(paths)))


def _real_changes(changes: Iterable[Change]) -> tuple[Change, ...]:
    """Whether a contract or a file changed shows in what is pinned of it."""
    return tuple(change for change in changes if not _PATH_KEY.fullmatch(change.key))


def without_blanks(tree: dict[str, Any]) -> dict[str, Any]:
    """A key with no value is no key. In an amendment, it removes the parent's."""
    return {k: without_blanks(v) if isinstance(v, dict) else v for k, v in tree.items() if v != ""}


def _blank_but_set(written: dict[str, Any], content: dict[str, Any]) -> list[str]:
    """Blank keys that do have a value, from a default or from a lock that they postdate."""
    set_keys = [f"{key}." for key, value in leaves(content).items() if value not in (None, "", [])]
    blank = [key for key, value in leaves(written).items() if value == ""]
    return [key for key in blank if any(found.startswith(f"{key}.") for found in set_keys)]


def _contract(name: str, path: Path) -> Contract:
    return load_contract(name if name in shipped_contracts() else path.parent / name)


def _resolved(path: Path, written: dict[str, Any], data: Path) -> Study:
    parent = _parent(path, written)
    tree = without_blanks(merged(_inherited(parent, written), written) if parent else written)
    protocol = typed(tree, Protocol, source=path)
    inherits = "contract" not in written
    contract = parent.pinned_contract if parent and inherits else _contract(protocol.contract, path)
    protocol = validated(protocol, contract, path)
    _refuse_unknown_blanks(
        written, [untyped(x) for x in (protocol, parent and parent.protocol)], path
    )
    real = {name: arm for name, arm in protocol.arms.items() if arm.files}
    named = evolve(protocol, contract=contract.name, extends=parent.protocol.name if parent else "")
    content: dict[str, Any] = _portable(untyped(named)) | {
        _PINS: {
            "contract": contract.content,
            "contract_status": contract.status,
            "data": {name: read_arm(name, arm, data, contract)[1] for name, arm in real.items()},
            "amendments": [],
        }
    }
    if protocol.analysis:
        del content["decision"]
    if parent:
        amendment = _amendment(parent, Study(content, locked=False), path)
        content[_PINS]["amendments"] = untyped([*parent.pins.amendments, amendment])
    return Study(content, locked=False, paths=_paths_in(tree))


def _refuse_unknown_blanks(
    written: dict[str, Any], known: list[Any], path: Path, at: tuple[str, ...] = ()
) -> None:
    """Dropping a blank key must not hide that neither the protocol nor its parent has it."""
    for key, value in written.items():
        names = [name for tree in known for name in _branch(tree, *at)]
        if isinstance(value, dict):
            _refuse_unknown_blanks(value, known, path, (*at, key))
        elif value == "" and key not in names:
            dotted = ".".join((*at, key))
            cause = f"{dotted} has no value, and is not a known key here."
            mend = f"Write `key: value`, or remove the line. {nearest(key, names)}"
            raise InputError(cause, mend, path, line_of(dotted, path))


def _parent(path: Path, written: dict[str, Any]) -> Study | None:
    if not written.get("extends"):
        return None
    if not written.get("reason"):
        raise InputError("It amends a study but gives no reason.", "Add `reason: …`.", path)
    found = locate(str(written["extends"]), path.parent)
    frozen_file = found.is_dir() or lock_path(found).exists()
    if found.samefile(path) or not (
        frozen_file and (parent := load_study(found, found.parent)).locked
    ):
        raise InputError("The study that it amends is not frozen.", "Edit that one.", path)
    return parent


def _inherited(parent: Study, written: dict[str, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = without(untyped(parent.protocol), "version", "extends", "reason")
    for name, paths in (parent.paths or _paths_in(parent.content)).items():
        tree["arms"][name]["files"] |= paths
    tree["metrics"] = {k: frozen_section(each) for k, each in parent.protocol.metrics.items()}
    for key in ("arms", "power"):
        for name, arm in getattr(parent.protocol, key).items():
            # A setting that becomes a factor gives up the value that it had.
            factors = _branch(written, key, name, "grid")
            tree[key][name][arm.source] = without(frozen_section(arm.settings), *factors)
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
        without(study.content, *_IDENTITY)
        | {_PINS: without(study.content[_PINS], "amendments", "frozen_at")}
        for study in (parent, child)
    )
    return Amendment(
        name=new.name,
        parent=old.name,
        parent_digest=parent.digest,
        reason=new.reason,
        changes=_real_changes(diff(before, after)),
    )


record(Study, "content locked under")
