"""Gives every judgement an `observation_id`, and refuses one that would be counted twice.

A column headed `id` is not used unless `--columns observation_id=id` says so, since it often
names the pair. A row without an ID gets `~` and the first 24 hexadecimal digits of the SHA-256
of

    [judge, A_set, A_item, B_set, B_item, outcome, y_A, occurrence]

as ASCII JSON without spaces, with y_A to at most 12 decimal places. `occurrence` counts such rows
from 0, so sorting a file changes nothing. In an unordered row the winner is put first, and a count
is no part of it.

Where only one of two files gives IDs, judges or the order, they are compared on what both give.
With `--distinct-files`, occurrences count on from file to file, and an ID that clashes gets a
suffix, as in `17#2`.
"""

import json
from collections import Counter
from hashlib import sha256
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from cjlink.errors import InputError
from cjlink.model import Ints, Mask
from cjlink.model.columns import Texts, coded, factorize, representatives

DERIVED = "~"
"""Starts an ID that was made from its row's content."""
_ID_BYTES, _AT_ONCE = 12, 2**14
_OVERLAP_MEND = "Give only the latest export, or --distinct-files if these are separate judgements."


def observation_ids(rows: pd.DataFrame, source: Ints, distinct_files: bool) -> Texts:
    """The given ID of each row, or else a derived one. `source` numbers the rows' files."""
    if not distinct_files and source.any():
        for earlier_rows, later in combinations((part for _, part in rows.groupby(source)), 2):
            refuse_reexport(later, earlier_rows, _OVERLAP_MEND)
    ids = rows["observation_id"].to_numpy(dtype=object, copy=True)
    blank = ids == ""
    if blank.any():
        ids[blank] = _derived_ids(
            rows if blank.all() else rows[blank], source[blank], distinct_files
        )
        if blank.all() and not source.any():  # Their occurrences tell these apart.
            return ids
    if len(set(ids)) == len(ids):
        return ids
    codes = factorize(ids)[0]
    if (repeated := _occurrences(coded(codes, source)) > 0).any():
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
    found = (_contents(part.assign(**hidden)) for part in (rows, earlier))
    now, before = (contents[codes].tolist() for codes, contents in found)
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


def _derived_ids(rows: pd.DataFrame, source: Ints, distinct_files: bool) -> Texts:
    """Digest the JSON array [judge, A_set, A_item, B_set, B_item, outcome, y_A, occurrence]."""
    codes, contents = _contents(rows)
    # Rows that differ only in their counts are numbered by count, so position does not matter.
    group = codes if distinct_files else coded(codes, source)
    occurrence = _occurrences(group, coded(source, rows["count"].to_numpy()))
    ends = np.array([b",%d]" % nth for nth in range(occurrence.max(initial=0) + 1)], object)
    ids = np.empty(len(rows), object)
    for start in range(0, len(rows), _AT_ONCE):
        own = slice(start, start + _AT_ONCE)
        digests = b"".join(
            [sha256(x).digest() for x in (contents[codes[own]] + ends[occurrence[own]]).tolist()]
        )
        kept = np.frombuffer(digests, np.uint8).reshape(-1, 32)[:, :_ID_BYTES].tobytes()
        ids[own] = (DERIVED + kept.hex(" ", _ID_BYTES).replace(" ", " " + DERIVED)).split()
    return ids


def _contents(rows: pd.DataFrame) -> tuple[Ints, Texts]:
    """Each row's position among the distinct contents, and how the JSON of each opens."""
    kinds = {
        "judge": ["judge"],
        "set": ["A_set", "B_set"],
        "item": ["A_item", "B_item"],
        "outcome": ["outcome"],
    }
    codes, texts = {}, {}
    for kind, names in kinds.items():
        codes[kind], distinct = factorize(np.array([rows[name].to_numpy(object) for name in names]))
        texts[kind] = np.array([json.dumps(text).encode() for text in distinct], object)
    y = rows["y_A"].to_numpy()
    # Without an order, the winner goes first; if there is none, the item that sorts first does.
    free = ~rows["ordered"].to_numpy() & (texts["outcome"] != b'"graded"')[codes["outcome"][0]]
    swap, level = free & (y == 0), np.flatnonzero(free & (y != 0) & (y != 1))
    a, b = texts["set"][codes["set"][:, level]] + texts["item"][codes["item"][:, level]]
    swap[level] = a > b
    sets, items = (np.where(swap, codes[kind][::-1], codes[kind]) for kind in ("set", "item"))
    score, values = pd.factorize(np.where(swap, 1 - y, y), use_na_sentinel=False)
    rounded, scores = factorize(np.array([_score_text(x) for x in values.tolist()], object))
    columns = [
        (np.array([b"[" + text for text in texts["judge"]], object), codes["judge"][0]),
        *(
            (texts[kind], own[side])
            for side in (0, 1)
            for kind, own in (("set", sets), ("item", items))
        ),
        (texts["outcome"], codes["outcome"][0]),
        (np.array([text.encode() for text in scores], object), rounded[score]),
    ]
    content = coded(*(own for _, own in columns))
    first = representatives(content, content.max(initial=-1) + 1)
    parts = (values[own[first]].tolist() for values, own in columns)
    return content, np.fromiter(map(b",".join, zip(*parts, strict=True)), object, len(first))


def _score_text(y: float) -> str:
    """Rounded, so that a soft outcome has one identity whichever side it was written for."""
    return "null" if y != y else f"{abs(round(y, 12)):.12g}"


def _occurrences(group: Ints, priority: Ints | int = 0) -> Ints:
    """How many rows of its group come before each, by their `priority` and then their position."""
    key = coded(group, priority + 0 * group)
    order = np.sort(key * len(key) + np.arange(len(key))) % max(len(key), 1)
    sizes, found = np.bincount(group), np.empty(len(key), np.intp)
    found[order] = np.arange(len(key)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return found
