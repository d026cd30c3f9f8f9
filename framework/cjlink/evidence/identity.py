"""Gives every judgement an `observation_id`, and refuses one that would be counted twice."""

import json
from collections import Counter
from hashlib import sha256
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from cjlink.errors import InputError
from cjlink.evidence.table import Texts, each, factorize
from cjlink.model import Ints, Mask

DERIVED = "~"
"""Starts an ID that was made from its row's content."""
_OVERLAP_MEND = "Give only the latest export, or --distinct-files if these are separate judgements."


def observation_ids(rows: pd.DataFrame, source: Ints, distinct_files: bool) -> Texts:
    """The given ID of each row, or else a derived one. `source` numbers the rows' files."""
    if not distinct_files and source.any():
        for earlier_rows, later in combinations((part for _, part in rows.groupby(source)), 2):
            refuse_reexport(later, earlier_rows, _OVERLAP_MEND)
    ids = rows["observation_id"].to_numpy(dtype=object, copy=True)
    blank = ids == ""
    if blank.any():
        ids[blank] = _derived_ids(rows[blank], source[blank], distinct_files)
        if blank.all() and not source.any():  # Their occurrences tell these apart.
            return ids
    if len(set(ids)) == len(ids):
        return ids
    codes = factorize(ids.tolist())[0]
    if (repeated := _occurrences(codes, source) > 0).any():
        at = int(repeated.argmax())
        first = int(((codes == codes[at]) & (source == source[at])).argmax())
        raise error_at(
            rows,
            at,
            f"The observation ID {ids[at]!r} is repeated from row {rows['row'].iloc[first]}.",
            "Delete the row if it is a copy, or give it an ID of its own.",
        )
    earlier = _occurrences(codes)
    if not distinct_files:
        at = int((earlier > 0).argmax())
        first = int((codes == codes[at]).argmax())
        shared = int((earlier[source == source[at]] > 0).sum())
        raise error_at(
            rows,
            at,
            f"The files overlap: {shared:,} of this file's judgements came earlier too, "
            f"this one at row {rows['row'].iloc[first]} of {rows['file'].iloc[first]}.",
            _OVERLAP_MEND,
        )
    return _suffixed(ids, earlier > 0)


def refuse_reexport(rows: pd.DataFrame, earlier: pd.DataFrame, mend: str) -> None:
    """Refuse judgements that come again with IDs, judges or their order added or taken away.

    Their identities then differ, so they are compared on what both exports have.
    """
    one, other = _basis(rows), _basis(earlier)
    if one == other or "IDs" in one & other:
        return
    hidden: dict[str, Any] = {"ordered": False} if "order" not in one & other else {}
    hidden |= {"judge": ""} if "judges" not in one & other else {}
    now, before = (_contents(part.assign(**hidden)) for part in (rows, earlier))
    if shared := Counter(now) & Counter(before):
        cause = (
            f"{shared.total():,} of this file's judgements are also in {earlier['file'].iloc[0]}, "
            f"though only one of the two gives {' and '.join(sorted(one ^ other))}."
        )
        raise error_at(rows, now.index(next(iter(shared))), cause, mend)


def _basis(rows: pd.DataFrame) -> set[str]:
    has = {
        "IDs": any(name[:1] not in ("", DERIVED) for name in rows["observation_id"].tolist()),
        "judges": any(rows["judge"].tolist()),
        "order": rows["ordered"].any(),
    }
    return {what for what, present in has.items() if present}


def _suffixed(ids: Texts, clashing: Mask) -> Texts:
    taken = set(ids)
    for at in np.flatnonzero(clashing):
        name, copy = ids[at], 2
        while (fresh := f"{name}#{copy}") in taken:
            copy += 1
        ids[at] = fresh
        taken.add(fresh)
    return ids


def error_at(rows: pd.DataFrame, at: int, cause: str, mend: str) -> InputError:
    """An error that names the file and row from which position `at` of `rows` came."""
    return InputError(cause, mend, rows["file"].iloc[at], int(rows["row"].iloc[at]))


def _derived_ids(rows: pd.DataFrame, source: Ints, distinct_files: bool) -> list[str]:
    """Digest the JSON array [judge, A_set, A_item, B_set, B_item, outcome, y_A, occurrence]."""
    contents = _contents(rows)
    codes, distinct = factorize(contents)
    occurrence = np.zeros(len(rows), dtype=np.int64)
    if len(distinct) < len(rows):
        repeated = np.flatnonzero(np.bincount(codes)[codes] > 1)
        # Rows that differ only in their counts are numbered by count, so position does not matter.
        order = repeated[np.lexsort((rows["count"].to_numpy()[repeated], source[repeated]))]
        groups = (codes[order],) if distinct_files else (codes[order], source[order])
        occurrence[order] = _occurrences(*groups)
    return [
        DERIVED + sha256(f"[{content},{nth}]".encode()).hexdigest()[:24]
        for content, nth in zip(contents, occurrence.tolist(), strict=True)
    ]


def _contents(rows: pd.DataFrame) -> list[str]:
    names = ["judge", "A_set", "A_item", "B_set", "B_item", "outcome"]
    text = {name: each(json.dumps, rows[name].to_numpy()) for name in names}
    y = rows["y_A"].to_numpy()
    # Without an order, the winner goes first; if there is none, the item that sorts first does.
    free = ~rows["ordered"].to_numpy() & (text["outcome"] != '"graded"')
    swap = free & (y == 0)
    level = np.flatnonzero(free & (y != 0) & (y != 1))
    a, b = (text[f"{side}_set"][level] + text[f"{side}_item"][level] for side in "AB")
    swap[level] = a > b
    for one, other in (("A_set", "B_set"), ("A_item", "B_item")):
        text[one][swap], text[other][swap] = text[other][swap], text[one][swap]
    codes, values = pd.factorize(np.where(swap, 1 - y, y), use_na_sentinel=False)
    scores = np.array([_score_text(value) for value in values.tolist()], dtype=object)
    columns = (column.tolist() for column in (*text.values(), scores[codes]))
    return list(map(",".join, zip(*columns, strict=True)))


def _score_text(y: float) -> str:
    """Rounded, so that a soft outcome has one identity whichever side it was written for."""
    return "null" if y != y else f"{abs(round(y, 12)):.12g}"


def _occurrences(*keys: Ints) -> Ints:
    """How many earlier rows have the same keys."""
    return np.asarray(pd.Series(keys[0]).groupby(list(keys), sort=False).cumcount(), np.int64)
