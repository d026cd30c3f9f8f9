"""Judgements as they were read, before any contract's rules."""

import pandas as pd
from attrs import frozen

ROW_COLUMNS = {
    "observation_id": "object",
    "A_set": "object",
    "A_item": "object",
    "B_set": "object",
    "B_item": "object",
    "outcome": "object",
    "y_A": "float64",
    "count": "int64",
    "judge": "object",
    "ordered": "bool",
    "file": "object",
    "row": "int64",
}
ITEM_COLUMNS = ["set_id", "item_id"]


@frozen(eq=False, repr=False)
class Evidence:
    """Validated judgements and the items that they concern.

    `rows` has `ROW_COLUMNS`. `outcome` is `win` (y_A is 1 or 0), `tie` (0.5), `skipped` (NaN) or
    `graded` (y_A is a score from 0 up, high favouring A). A set or judge that is not named is "".
    `file` and `row` say where a row stood, for messages; they are no part of its identity.

    `items` has `ITEM_COLUMNS`, one row for each item that was judged or listed, sorted by set and
    then by ID, in the order of their UTF-8 bytes.
    """

    rows: pd.DataFrame
    items: pd.DataFrame

    @property
    def sets(self) -> list[str]:
        return list(self.items["set_id"].unique())

    def item_ids(self, set_id: str) -> list[str]:
        return list(self.items["item_id"][self.items["set_id"] == set_id])

    def __repr__(self) -> str:
        sizes = f"{self.rows['count'].sum():,} judgements, {len(self.items):,} items"
        return f"<Evidence: {sizes}, {len(self.sets)} sets>"
