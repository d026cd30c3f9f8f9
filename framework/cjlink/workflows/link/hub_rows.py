"""A hub's own rows: how they are put in a set, and how they are known again in a later file."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from cjlink.evidence.identity import DERIVED, error_at, observation_ids
from cjlink.evidence.sets import Item, as_items, item_frame
from cjlink.evidence.spelling import plain
from cjlink.model.evidence import Evidence

_FROZEN = "A reference's rows are frozen: leave the hub's own rows out, or fit a new reference."


def regrouped(evidence: Evidence, set_of: Callable[[Item], str]) -> Evidence:
    """The evidence as if its file had named these sets."""
    rows = evidence.rows.copy()
    home = {item: set_of(item) for item in as_items(evidence.items)}
    for side in "AB":
        named = zip(rows[f"{side}_set"], rows[f"{side}_item"], strict=True)
        rows[f"{side}_set"] = pd.Series([home[item] for item in named], rows.index, object)
    # A derived ID digests its row's sets.
    given = rows["observation_id"].mask(~_has_own_id(rows), "")
    ids = observation_ids(rows.assign(observation_id=given), np.zeros(len(rows), np.intp), False)
    rows["observation_id"] = pd.Series(ids, rows.index, object)
    return Evidence(rows, item_frame({(set_id, item) for (_, item), set_id in home.items()}))


def _has_own_id(rows: pd.DataFrame) -> "pd.Series[bool]":
    return ~rows["observation_id"].str.startswith(DERIVED).astype(bool)


def one_way_round(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows of one set. Where no order is known, the item that sorts first stands first."""
    turned = ~rows["ordered"] & (rows["outcome"] != "graded") & (rows["A_item"] > rows["B_item"])
    return rows.assign(
        A_item=rows["A_item"].mask(turned, rows["B_item"]),
        B_item=rows["B_item"].mask(turned, rows["A_item"]),
        y_A=rows["y_A"].mask(turned, 1 - rows["y_A"]),
    )


def _contents(rows: pd.DataFrame, other: pd.DataFrame) -> list[Hashable]:
    """What each row says, as far as both tables record it."""
    ordered = bool(rows["ordered"].all() and other["ordered"].all())
    judged = (rows["judge"] != "").all() and (other["judge"] != "").all()
    told = one_way_round(rows.assign(ordered=ordered)).fillna({"y_A": -1})
    columns = ["A_item", "B_item", "outcome", "y_A", *["judge"] * bool(judged)]
    return list(told[columns].itertuples(index=False, name=None))


def refuse_changed(repeated: pd.DataFrame, frozen: pd.DataFrame, by_id: bool) -> None:
    """Each of a new file's rows within the hub must be one of the reference's, and no other's."""
    said, known = _contents(repeated, frozen), _contents(frozen, repeated)
    with_id = dict(zip(frozen["observation_id"], known, strict=True)) if by_id else {}
    left: Counter[Hashable] = Counter()
    for content, count in zip(known, frozen["count"], strict=True):
        left[content] += count
    own_ids = repeated["observation_id"].where(_has_own_id(repeated))
    for at, (content, name, count) in enumerate(zip(said, own_ids, repeated["count"], strict=True)):
        left[content] -= count
        if with_id.get(name, content) != content:
            fault = f"differs from the reference's row {name!r}"
        elif left[content] < 0:
            fault = "is new or changed: the reference has no such row, or fewer of them"
        else:
            continue
        pair = f"{repeated['A_item'].iloc[at]!r} against {repeated['B_item'].iloc[at]!r}"
        raise error_at(repeated, at, f"This hub row, {pair}, {fault}.", _FROZEN)


def apart_from(rows: pd.DataFrame, taken: Iterable[str], distinct_files: bool) -> pd.DataFrame:
    """Rows that are not within the hub, under IDs that none of the reference's rows has."""
    ids = rows["observation_id"]
    if (clash := ids.isin(list(taken))).any() and not distinct_files:
        at = int(clash.to_numpy().argmax())
        cause = f"The ID {ids.iloc[at]!r} is that of a hub row in the reference, with other items."
        mend = "Put the row back as it was, or give --distinct-files if the files share no row."
        raise error_at(rows, at, cause, mend)
    return rows.assign(observation_id=ids.mask(clash, ids + "#new"))


def without_folders(rows: pd.DataFrame) -> pd.DataFrame:
    """A folder that is handed on should not tell where its input files lay."""
    names = {file: Path(file).name for file in rows["file"].unique()}
    return rows.assign(file=rows["file"].map(names).astype(object))


def loosely_spelt(item: str) -> str:
    """Alike for IDs that differ only in case, spacing or leading zeros."""
    return spelt.lstrip("0") if (spelt := plain(item)).isdecimal() else spelt


def within(rows: pd.DataFrame, set_id: str) -> "pd.Series[bool]":
    return (rows["A_set"] == set_id) & (rows["B_set"] == set_id)
