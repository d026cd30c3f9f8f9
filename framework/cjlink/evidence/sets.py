"""Puts each judged item in its set, and checks that no item goes by two spellings."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cjlink.errors import InputError, some
from cjlink.evidence.formats import SMALLER
from cjlink.evidence.identity import error_at
from cjlink.evidence.rows import text_frame
from cjlink.evidence.spelling import ROUNDED, both, twins, unknown_id
from cjlink.evidence.table import Texts, each
from cjlink.model import limits

Item = tuple[str, str]
"""A set and an ID."""


def as_items(frame: pd.DataFrame) -> list[Item]:
    return list(zip(frame["set_id"].tolist(), frame["item_id"].tolist(), strict=True))


def item_frame(items: Iterable[Item]) -> pd.DataFrame:
    """The items by set and then by ID. Code points sort as their UTF-8 bytes do."""
    cells = np.array(sorted(items), dtype=object).reshape(-1, 2)
    return text_frame({"set_id": cells[:, 0], "item_id": cells[:, 1]})


def sides(rows: pd.DataFrame) -> tuple[Texts, Texts]:
    """The IDs and the sets, each as rows × 2."""
    return (
        rows[["A_item", "B_item"]].to_numpy(dtype=object),
        rows[["A_set", "B_set"]].to_numpy(dtype=object),
    )


def with_sets(rows: pd.DataFrame, listed: Iterable[Item], where: str, mend: str) -> pd.DataFrame:
    """Look up the sets that the rows leave blank among the `listed` items."""
    ids, sets = sides(rows)
    blank = sets == ""
    if not blank.any():
        return rows
    homes: dict[str, list[str]] = {}
    for set_id, item in listed:
        homes.setdefault(item, []).append(set_id)
    bad = blank & each(lambda item: len(homes.get(item, ())) != 1, ids, bool)
    if bad.any():
        item = ids[bad][0]
        error = unknown_id(item, homes, where, mend)
        if item in homes:
            error = InputError(
                f"The item {item!r} is in more than one set: {some(homes[item])}.",
                "Give each item an ID of its own, or add the columns A_set and B_set.",
            )
        raise error_at(rows, int(bad.any(axis=1).argmax()), error.cause, error.mend)
    sets = sets.copy()
    sets[blank] = each(lambda item: homes[item][0], ids[blank])
    return rows.assign(
        A_set=pd.Series(sets[:, 0], dtype=object), B_set=pd.Series(sets[:, 1], dtype=object)
    )


def refuse_self_pairs(rows: pd.DataFrame) -> None:
    ids, sets = sides(rows)
    same = (ids[:, 0] == ids[:, 1]) & (sets[:, 0] == sets[:, 1])
    if same.any():
        at = int(same.argmax())
        cause = f"The item {ids[at, 0]!r} is compared with itself."
        raise error_at(rows, at, cause, "Correct one of the IDs, or delete the row.")


def all_items(rows: pd.DataFrame, listed: list[Item]) -> pd.DataFrame:
    """Every item that is judged or listed. A listed spelling is taken to be meant."""
    ids, sets = sides(rows)
    judged = dict.fromkeys(zip(sets.ravel().tolist(), ids.ravel().tolist(), strict=True))
    items = dict.fromkeys(listed) | judged
    file = rows["file"].iloc[-1] if len(rows) else None
    limits.refuse_past(limits.ITEMS, len(items), "items", SMALLER, file)
    by_set: dict[str, list[str]] = {}
    for set_id, item in items:
        by_set.setdefault(set_id, []).append(item)
    if "" in by_set and len(by_set) > 1:
        cause = "This file has no set columns, and another file has."
        mend = "Add the columns A_set and B_set, or list every item's set in --items."
        raise error_at(rows, int((sets[:, 0] == "").argmax()), cause, mend)
    refuse_twins(rows, sets, by_set, "sets")
    unlisted = judged.keys() - set(listed)
    for set_id in sorted({set_id for set_id, _ in unlisted}):
        doubtful = {item for item in by_set[set_id] if (set_id, item) in unlisted}
        _refuse_misspelt(rows, set_id, by_set[set_id], doubtful)
    return item_frame(items)


def refuse_twins(rows: pd.DataFrame, cells: Texts, names: Iterable[str], what: str) -> None:
    """Refuse two of `names` that look like one. `cells` says which rows hold them."""
    for one, other in twins(names):
        raise error_at(
            rows,
            int((cells == other).reshape(len(rows), -1).any(axis=1).argmax()),
            f"The {what} {both(other, one)} look like one name spelt in two ways.",
            "Spell them alike if they are the same, or else rename one.",
        )


def _refuse_misspelt(rows: pd.DataFrame, set_id: str, names: list[str], doubtful: set[str]) -> None:
    def error(item: str, cause: str, mend: str) -> InputError:
        ids, sets = sides(rows)
        at = int(((ids == item) & (sets == set_id)).any(axis=1).argmax())
        return error_at(rows, at, cause, mend)

    for one, other in twins(names):
        # Programs that write set columns label items a…z and A…Z.
        if other in doubtful and not (set_id and len(one) == len(other) == 1):
            raise error(
                other,
                f"The items {both(other, one)} look like one ID spelt in two ways.",
                "Spell them alike if they are one item. If they are two, list both in --items.",
            )
    for item in names:
        if item in doubtful and ROUNDED.fullmatch(item):
            raise error(
                item,
                f"The ID {item!r} looks like a long number that a spreadsheet has rounded.",
                "Export it again with the ID columns as text. If it is right, list it in --items.",
            )
