"""Tables of what is installed and of what a contract says."""

from cjlink.kernel.contract import Contract
from cjlink.kernel.registry import registry
from cjlink.model.stamp import Change
from cjlink.report.blocks import Table
from cjlink.report.text import MISSING


def _covers(key: str) -> bool:
    return getattr(registry().plugins.get(key), "covers", False)


def estimator_table(contract: Contract) -> Table:
    """The contract's estimators, led by those whose intervals cover."""
    keys = {label: section["plugin"] for label, section in contract.terms.estimators.items()}
    rows = [
        [
            label,
            key,
            plugin.summary if (plugin := registry().plugins.get(key)) else "Not installed.",
        ]
        for label, key in sorted(keys.items(), key=lambda item: (not _covers(item[1]), item[0]))
    ]
    return Table(["estimator", "plugin", ""], rows, text_columns=3)


def plugin_rows() -> list[list[str]]:
    plugins = registry().plugins.values()
    ordered = sorted(
        plugins, key=lambda p: (p.kind != "estimator", p.kind, not _covers(p.key), p.key)
    )
    return [[plugin.key, plugin.kind, plugin.summary] for plugin in ordered]


def change_table(changes: tuple[Change, ...]) -> Table:
    rows = [[c.key, *(MISSING if v is None else str(v) for v in (c.old, c.new))] for c in changes]
    return Table(["key", "before", "after"], rows, text_columns=3)
