"""Tables of what is installed and of what a contract says."""

from cjlink.kernel.registry import registry
from cjlink.model.stamp import Change
from cjlink.report.blocks import Table
from cjlink.report.text import MISSING


def plugin_rows() -> list[list[str]]:
    plugins = registry().plugins.values()
    ordered = sorted(
        plugins,
        key=lambda p: (p.kind != "estimator", p.kind, not getattr(p, "covers", False), p.key),
    )
    return [[plugin.key, plugin.kind, plugin.summary] for plugin in ordered]


def change_table(changes: tuple[Change, ...]) -> Table:
    rows = [[c.key, *(MISSING if v is None else str(v) for v in (c.old, c.new))] for c in changes]
    return Table(["key", "before", "after"], rows, text_columns=3)
