"""The table of what differs between two contracts."""

from collections.abc import Sequence

from cjlink.model.stamp import Change
from cjlink.report.blocks import Table
from cjlink.report.text import MISSING, counted


def change_table(changes: tuple[Change, ...]) -> Table:
    rows = [[c.key, *(MISSING if v is None else str(v) for v in (c.old, c.new))] for c in changes]
    return Table(["key", "before", "after"], rows, text_columns=3)


def split_changes(changes: Sequence[Change]) -> tuple[tuple[Change, ...], tuple[Change, ...]]:
    """The changes that lead, and the settings that only one of the two plugins has."""
    keys = [c.key for c in changes if c.key.endswith(".plugin")]
    swapped = tuple(key.removesuffix("plugin") for key in keys)
    beside = [c for c in changes if c.key.startswith(swapped) and c.key not in keys]
    following = tuple(c for c in beside if None in (c.old, c.new))
    return tuple(c for c in changes if c not in following), following


def with_plugins(changes: Sequence[Change]) -> str:
    return f"{counted(len(changes), 'setting')} that came or went with a change of plugin"
