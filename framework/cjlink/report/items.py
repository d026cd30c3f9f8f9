"""The user's own columns in tables of items. They may be personal, so none is shown unasked."""

from collections.abc import Sequence
from typing import TypeVar

import pandas as pd
from attrs import evolve

from cjlink.errors import InputError, nearest
from cjlink.evidence.item_columns import aligned, heading_among
from cjlink.model.evidence import ITEM_COLUMNS
from cjlink.report.blocks import Table

PartT = TypeVar("PartT")


def chosen_columns(listing: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """`listing` has `ITEM_COLUMNS`, and then the user's."""
    headings = list(listing.columns.drop(ITEM_COLUMNS))
    chosen = []
    for name in names:
        heading = heading_among(name, headings)
        if heading is None:
            mend = nearest(name, headings) if headings else "Give a table that has it, as --items."
            raise InputError(f"--show names {name!r}, which is no column of the items.", mend)
        chosen.append(heading)
    return listing[[*ITEM_COLUMNS, *dict.fromkeys(chosen)]]


def with_columns(part: PartT, listing: pd.DataFrame | None) -> PartT | Table:
    """A table of items gains them after its own words. Any other part stays as it is."""
    if listing is None or not (isinstance(part, Table) and part.items):
        return part
    keys = pd.DataFrame(list(part.items[: len(part.rows)]), columns=ITEM_COLUMNS, dtype=object)
    if not keys["set_id"].any():  # An ID that is listed in two sets could then be either's.
        listing = listing[listing.groupby("item_id")["set_id"].transform("nunique") == 1]
    columns = aligned([listing], keys)
    cells = columns.to_numpy(object).tolist()
    at = part.text_columns
    return evolve(
        part,
        headers=[*part.headers[:at], *columns.columns, *part.headers[at:]],
        rows=[[*row[:at], *own, *row[at:]] for row, own in zip(part.rows, cells, strict=True)],
        text_columns=at + len(columns.columns),
    )
