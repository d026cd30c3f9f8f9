"""Which estimators a user means."""

from collections.abc import Sequence
from typing import Any, Literal

from cjlink.errors import InputError, nearest
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import plugin_for
from cjlink.kernel.registry import registry
from cjlink.model import Estimator
from cjlink.report.blocks import Table
from cjlink.workflows.folders import load_contract
from cjlink.workflows.link.keys import LinkKeys, estimator_path


def estimator_of(contract: Contract, label: str) -> Estimator[Any]:
    plugin: Estimator[Any] = plugin_for(contract, estimator_path(label))[0]
    return plugin


def choose_estimators(contract: Contract, names: Sequence[str]) -> tuple[Contract, tuple[str, ...]]:
    """Labels for labels or plugin IDs. A plugin that the contract lacks joins it as a deviation."""
    labels = []
    for name in [names] if isinstance(names, str) else names:
        contract, label = _with_estimator(contract, name)
        key = _plugins_by_label(contract)[label]
        if not _can_run(contract, key):
            cause = f"{key} fits the joint scale, and {contract.name} has no `safeguards` section."
            raise InputError(cause, f"Use --contract {load_contract().name}.")
        labels.append(label)
    if not labels:
        mend = nearest("", _plugins_by_label(contract))
        raise InputError("No estimator is named, and there is no default.", mend)
    return contract, tuple(dict.fromkeys(labels))


def _with_estimator(contract: Contract, name: str) -> tuple[Contract, str]:
    """The contract, with this estimator added if need be, and its label there."""
    plugins = _plugins_by_label(contract)
    if name in plugins:
        return contract, name
    if labels := _named(name, plugins):
        return contract, _only(name, labels)
    installed = [key for key, plugin in registry().plugins.items() if plugin.kind == "estimator"]
    keys = _named(name, {key: key for key in installed})
    if not keys:
        raise _unknown_estimator(name, [*plugins, *installed])
    keys = [key for key in keys if _can_run(contract, key)] or keys
    label = _only(name, [key.replace("@", "-v") for key in keys])
    return contract.amended({f"{estimator_path(label)}.plugin": keys[0]}), label


def _only(name: str, labels: list[str]) -> str:
    if len(labels) > 1:
        raise InputError(f"{name!r} could mean {' or '.join(labels)}.", "Name one of them.")
    return labels[0]


def _plugins_by_label(contract: Contract) -> dict[str, str]:
    return {label: each["plugin"] for label, each in contract.typed(LinkKeys).estimators.items()}


def _can_run(contract: Contract, key: str) -> bool:
    needed = getattr(registry().plugins.get(key), "needs_joint_scale", False)
    return not needed or contract.typed(LinkKeys).safeguards is not None


def _named(name: str, plugins: dict[str, str]) -> list[str]:
    return [label for label, key in plugins.items() if name in (key, key.partition("@")[0])]


def _unknown_estimator(name: str, known: list[str]) -> InputError:
    mend = nearest(name, known) + registry().broken_note()
    default = load_contract()
    if plugin := _plugins_by_label(default).get(name):
        mend = f"Use --contract {default.name}, or add it to this one with --estimator {plugin}."
    cause = f"{name!r} is neither a label of this contract nor an installed estimator."
    return InputError(cause, mend)


def centred_advice(contract: Contract) -> str:
    """Names the estimators whose intervals cover."""
    return f"Use {' or '.join(estimators_that(contract, 'covers'))}."


def estimators_that(contract: Contract, trait: Literal["covers", "needs_joint_scale"]) -> list[str]:
    """Those that can run and have this trait: by label, or by ID if the contract has none."""
    by_label = _plugins_by_label(contract)
    labels = {key: label for label, key in by_label.items()}
    found = []
    for key, plugin in sorted(registry().plugins.items()):
        # Of a plugin's versions, only the contract's own is advised.
        is_other_version = key not in labels and bool(_named(plugin.id, by_label))
        if getattr(plugin, trait, False) and _can_run(contract, key) and not is_other_version:
            found.append(labels.get(key, key))
    return found


def estimator_table(contract: Contract) -> Table:
    """The contract's estimators, led by those whose intervals cover."""
    ranked = []
    for label, key in _plugins_by_label(contract).items():
        plugin = registry().plugins.get(key)
        row = [label, key, plugin.summary if plugin else "Not installed."]
        ranked.append((not getattr(plugin, "covers", False), row))
    return Table(["estimator", "plugin", ""], [row for _, row in sorted(ranked)], text_columns=3)
