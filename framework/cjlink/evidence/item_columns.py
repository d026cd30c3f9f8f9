"""The table of `--items`: each item's set, if it gives one, and its other columns."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from cjlink.evidence.item_tables import ITEM_HEADINGS, SET_HEADINGS, item_column, item_keys
from cjlink.evidence.reader import Source, read_table
from cjlink.evidence.rows import text_frame
from cjlink.evidence.table import Table, heading_key
from cjlink.model.evidence import ITEM_COLUMNS


def item_table(source: Source | Table, encoding: str | None) -> Table:
    return read_table(source, expect=ITEM_HEADINGS + SET_HEADINGS, encoding=encoding)


def names_sets(table: Table) -> bool:
    column = table.find(*SET_HEADINGS)
    return column is not None and any(table.text(column))


def listed_columns(table: Table) -> pd.DataFrame:
    """`ITEM_COLUMNS`, and then every other column that has a heading, as text."""
    sets, ids = item_keys(table)
    own = {item_column(table, None), table.find(*SET_HEADINGS)}
    columns: dict[str, Any] = {"set_id": sets, "item_id": ids}
    for at, heading in enumerate(table.header):
        if heading and at not in own:
            columns[free_name(heading, list(columns))] = table.text(at)
    return text_frame(columns)


def free_name(name: str, taken: Sequence[str]) -> str:
    while name in taken:
        name += "_given"
    return name


def aligned(listings: Sequence[pd.DataFrame], items: pd.DataFrame) -> pd.DataFrame:
    """The other columns, with a row for each of `items`. The last listing of a column holds."""
    found = pd.DataFrame(index=items.index)
    for listing in listings:
        keys = ITEM_COLUMNS
        if not (listing["set_id"].any() and items["set_id"].any()):
            keys = ["item_id"]
            listing = listing.drop(columns="set_id")
        listing = listing.drop_duplicates()
        if listing.duplicated(keys).any():  # An item that is listed twice loses neither value.
            listing = listing.groupby(keys, as_index=False).agg(_joined)
        given = items[keys].merge(listing, how="left", on=keys).drop(columns=keys)
        for name in given:
            earlier = found.get(name, "")
            found[name] = given[name].where(given[name].notna(), earlier).astype(object)
    return found


def _joined(values: "pd.Series[str]") -> str:
    return "; ".join(dict.fromkeys(filter(None, values)))


def heading_among(name: str, headings: Iterable[str]) -> str | None:
    """The heading that a name stands for, in any case or spacing."""
    alike = [heading for heading in headings if heading_key(heading) == heading_key(name)]
    if name in alike:
        return name
    return alike[0] if alike else None
