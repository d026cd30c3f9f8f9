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
from cjlink.model.arrays import Ints, Mask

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
    codes = factorize(contents)[0]
    # Rows that differ only in their counts are numbered by count, so position does not matter.
    order = np.lexsort((rows["count"].to_numpy(), source))
    groups = (codes[order],) if distinct_files else (codes[order], source[order])
    occurrence = np.empty(len(rows), dtype=np.int64)
    occurrence[order] = _occurrences(*groups)
    return [
        DERIVED + sha256(f"[{content},{nth}]".encode()).hexdigest()[:24]
        for content, nth in zip(contents, occurrence.tolist(), strict=True)
    ]


def _contents(rows: pd.DataFrame) -> list[str]:
    names = ["judge", "A_set", "A_item", "B_set", "B_item", "outcome"]
    text = np.column_stack([each(json.dumps, rows[name].to_numpy()) for name in names])
    y = rows["y_A"].to_numpy()
    # Without an order, the winner goes first; if there is none, the item that sorts first does.
    free = ~rows["ordered"].to_numpy() & (rows["outcome"].to_numpy() != "graded")
    swap = free & (y == 0)
    level = np.flatnonzero(free & (y != 0) & (y != 1))
    swap[level] = text[level, 1] + text[level, 2] > text[level, 3] + text[level, 4]
    text[swap, 1:5] = text[swap][:, [3, 4, 1, 2]]
    values, codes = np.unique(np.where(swap, 1 - y, y), return_inverse=True)
    scores = np.array(["null" if np.isnan(v) else f"{abs(v):g}" for v in values], dtype=object)
    return list(map(",".join, zip(*text.T.tolist(), scores[codes].tolist(), strict=True)))


def _occurrences(*keys: Ints) -> Ints:
    """How many earlier rows have the same keys."""
    return np.asarray(pd.Series(keys[0]).groupby(list(keys), sort=False).cumcount(), np.int64)
