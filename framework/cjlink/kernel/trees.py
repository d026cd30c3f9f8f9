"""Compare and merge trees of settings by dotted key."""

from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from cjlink.kernel.registry import registry
from cjlink.kernel.typed import join
from cjlink.model.stamp import Change


def leaves(tree: Any, path: str = "") -> dict[str, Any]:
    """Each value by its dotted key. A list of plain values is one value."""
    if isinstance(tree, list) and any(isinstance(entry, dict) for entry in tree):
        tree = dict(enumerate(tree))
    if not isinstance(tree, dict):
        return {path: tree}
    found: dict[str, Any] = {}
    for key, branch in tree.items():
        found |= leaves(branch, join(path, key))
    return found


def diff(old: Mapping[str, Any], new: Mapping[str, Any]) -> tuple[Change, ...]:
    before, after = leaves(dict(old)), leaves(dict(new))
    return tuple(
        Change(key, before.get(key), after.get(key))
        for key in before | after
        if before.get(key) != after.get(key)
    )


def merged(parent: Any, child: Any) -> Any:
    """`child` laid over `parent`. A new plugin inherits only the settings that it has too."""
    if not (isinstance(parent, dict) and isinstance(child, dict)):
        return child
    if "plugin" in child and child["plugin"] != parent.get("plugin"):
        plugin = registry().plugins.get(str(child["plugin"]))
        shared = attrs.fields_dict(plugin.Settings) if plugin else {}
        parent = {
            key: value
            for key, value in parent.items()
            if key in shared and _can_hold(shared[key].type, value)
        }
    return parent | {key: merged(parent.get(key), value) for key, value in child.items()}


def _can_hold(setting: Any, value: Any) -> bool:
    """A section of settings with other keys belongs to another method, and is not inherited."""
    if attrs.has(setting) and isinstance(value, dict):
        return value.keys() <= attrs.fields_dict(setting).keys()
    return True


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """The tree that has these values at these dotted keys."""
    tree: dict[str, Any] = {}
    for dotted, value in values.items():
        *sections, last = dotted.split(".")
        branch = tree
        for section in sections:
            if not isinstance(branch.get(section), dict):
                branch[section] = {}
            branch = branch[section]
        branch[last] = value
    return tree


def with_values(tree: dict[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy with these values at these dotted keys. `None` removes a key."""
    return dict(_laid_over(tree, nested(values)))


def _laid_over(base: Any, over: Any) -> Any:
    if not isinstance(over, dict):
        return over
    if not isinstance(base, dict):
        base = {}
    whole = base | {key: _laid_over(base.get(key), value) for key, value in over.items()}
    kept = {key: value for key, value in whole.items() if value is not None}
    if not kept:
        return None  # A section goes with its last key.
    return kept


def is_under(key: str, sections: Iterable[str]) -> bool:
    return any(f"{key}.".startswith(f"{section}.") for section in sections)
