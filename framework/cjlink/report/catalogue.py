"""The table of what differs between two contracts."""

from cjlink.model.stamp import Change
from cjlink.report.blocks import Table
from cjlink.report.text import MISSING


def change_table(changes: tuple[Change, ...]) -> Table:
    rows = [[c.key, *(MISSING if v is None else str(v) for v in (c.old, c.new))] for c in changes]
    return Table(["key", "before", "after"], rows, text_columns=3)
