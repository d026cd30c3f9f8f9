"""A protocol and its changes in words. Whatever chooses rows could name a judge, so is personal."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from cjlink.kernel.typed import join
from cjlink.model.personal import Personal
from cjlink.model.stamp import Change
from cjlink.report.blocks import Listing, Paragraph
from cjlink.report.text import counted, yaml_text
from cjlink.workflows.protocol.resolved import PINS, Amendment, Study, Tree

_MOST_ADDED = 8
_LONGEST_VALUE = 200
_CHOOSES_ROWS = re.compile(
    r"(arms\..+?\.files|analysis)\.(where\.|(first|second)_where$|(?P<judges>exclude[_.]judges)$)"
)


def without_names(value: Any, key: str = "") -> Any:
    """A protocol's tree, or its value at `key`, with a count for whatever could name judges."""
    if isinstance(value, dict):
        return {name: without_names(entry, join(key, name)) for name, entry in value.items()}
    chooser = _CHOOSES_ROWS.match(key)
    if chooser and value and isinstance(value, str | list):
        count = len(value) if isinstance(value, list) else 1
        return counted(count, "judge" if chooser["judges"] else "value")
    return value


def listing_of(tree: Tree) -> Listing:
    return Listing(Personal(yaml_text(tree), yaml_text(without_names(tree))))


def changes_text(changes: Sequence[Change]) -> Personal:
    unnamed = [
        Change(each.key, without_names(each.old, each.key), without_names(each.new, each.key))
        for each in changes
    ]
    return Personal("; ".join(_briefly(changes)), "; ".join(_briefly(unnamed)))


def _briefly(changes: Sequence[Change]) -> Iterator[str]:
    """A whole new section, or a long text, is only named. The lock has every value."""
    added = Counter(_section_of(change) for change in changes if change.old is None)
    large = {section: count for section, count in added.items() if count > _MOST_ADDED}
    for change in changes:
        if change.old is None and _section_of(change) in large:
            continue
        is_long = max(len(str(change.old)), len(str(change.new))) > _LONGEST_VALUE
        yield f"{change.key}: rewritten" if is_long else str(change)
    for section, count in large.items():
        yield f"{section}: {count:,} new keys"


def _section_of(change: Change) -> str:
    depth = 3 if change.key.startswith(f"{PINS}.") else 2
    return ".".join(change.key.split(".")[:depth])


def amended_text(amendment: Amendment) -> Personal:
    """What an amendment changed."""
    return changes_text(amendment.changes) if amendment.changes else Personal("nothing", "nothing")


def amendment_parts(study: Study) -> Iterable[Paragraph]:
    for each in study.pins.amendments:
        opening = f"{each.name} amends {each.parent}. Reason: {each.reason} Changed: "
        yield Paragraph(opening + amended_text(each) + ".")
