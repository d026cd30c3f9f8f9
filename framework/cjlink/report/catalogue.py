"""The table of what differs between two contracts."""

from collections.abc import Sequence

from cjlink.model.stamp import Change
from cjlink.report.blocks import Table
from cjlink.report.text import MISSING, counted


def change_table(changes: tuple[Change, ...]) -> Table:
    rows = [[change.key, _shown(change.old), _shown(change.new)] for change in changes]
    return Table(["key", "before", "after"], rows, text_columns=3)


def _shown(value: object) -> str:
    return MISSING if value is None else str(value)


def split_changes(changes: Sequence[Change]) -> tuple[tuple[Change, ...], tuple[Change, ...]]:
    """The changes that lead, and the settings that only one of the two plugins has."""
    plugin_keys = [change.key for change in changes if change.key.endswith(".plugin")]
    swapped_sections = tuple(key.removesuffix("plugin") for key in plugin_keys)
    leading, following = [], []
    for change in changes:
        is_setting = change.key.startswith(swapped_sections) and change.key not in plugin_keys
        came_or_went = change.old is None or change.new is None
        if is_setting and came_or_went:
            following.append(change)
        else:
            leading.append(change)
    return tuple(leading), tuple(following)


def with_plugins(changes: Sequence[Change]) -> str:
    return f"{counted(len(changes), 'setting')} that came or went with a change of plugin"
