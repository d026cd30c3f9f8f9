"""Which estimators a user means."""

from collections.abc import Sequence
from typing import Any

from cjlink.errors import InputError, nearest
from cjlink.kernel.contract import Contract, load_contract
from cjlink.kernel.dispatch import plugin_for
from cjlink.kernel.registry import registry
from cjlink.model import Estimator
from cjlink.report.blocks import Table
from cjlink.workflows.link.terms import LinkTerms


def estimator_of(contract: Contract, label: str) -> Estimator[Any]:
    plugin: Estimator[Any] = plugin_for(contract, f"estimators.{label}")[0]
    return plugin


def choose_estimators(contract: Contract, names: Sequence[str]) -> tuple[Contract, tuple[str, ...]]:
    """Labels for labels or plugin IDs. A plugin that the contract lacks joins it as a deviation."""
    labels = []
    for name in [names] if isinstance(names, str) else names:
        sections = contract.terms(LinkTerms).estimators
        found = (
            [name]
            if name in sections
            else _named(name, {k: v["plugin"] for k, v in sections.items()})
        )
        if not found:
            installed = [key for key, p in registry().plugins.items() if p.kind == "estimator"]
            if keys := _named(name, {key: key for key in installed}):
                found = [key.replace("@", "-v") for key in keys]
                contract = contract.amended({f"estimators.{found[0]}.plugin": keys[0]})
            else:
                raise _unknown_estimator(name, [*sections, *installed])
        if len(found) > 1:
            raise InputError(f"{name!r} could mean {' or '.join(found)}.", "Name one of them.")
        labels += found
    if not labels:
        raise InputError(
            "No estimator is named, and there is no default.",
            nearest("", contract.terms(LinkTerms).estimators),
        )
    return contract, tuple(dict.fromkeys(labels))


def _named(name: str, plugins: dict[str, str]) -> list[str]:
    return [label for label, key in plugins.items() if name in (key, key.partition("@")[0])]


def _unknown_estimator(name: str, known: list[str]) -> InputError:
    if name.lower().replace("-", "_").startswith("anchored_joint"):
        return InputError(
            "The anchored-joint method was removed: it counted Phase A twice.", nearest("", known)
        )
    mend = nearest(name, known) + registry().broken_note()
    if name in (default := load_contract()).terms(LinkTerms).estimators:
        plugin = default.terms(LinkTerms).estimators[name]["plugin"]
        mend = f"Use --contract {default.name}, or add it to this one with --estimator {plugin}."
    return InputError(
        f"{name!r} is neither a label of this contract nor an installed estimator.", mend
    )


def centred_advice(contract: Contract) -> str:
    """Names the estimators whose intervals cover: by label, or by ID if the contract has none."""
    labels = {
        section["plugin"]: label for label, section in contract.terms(LinkTerms).estimators.items()
    }
    plugins = registry().plugins
    names = [labels.get(key, key) for key in sorted(plugins) if getattr(plugins[key], "covers", 0)]
    return f"Use {' or '.join(names)}."


def estimator_table(contract: Contract) -> Table:
    """The contract's estimators, led by those whose intervals cover."""
    ranked = []
    for label, section in contract.terms(LinkTerms).estimators.items():
        plugin = registry().plugins.get(section["plugin"])
        row = [label, section["plugin"], plugin.summary if plugin else "Not installed."]
        ranked.append((not getattr(plugin, "covers", False), row))
    return Table(["estimator", "plugin", ""], [row for _, row in sorted(ranked)], text_columns=3)
