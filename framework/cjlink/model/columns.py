"""Work on a whole column of text at once, by doing it once for each distinct value."""

from collections import defaultdict
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cjlink.model.arrays import Ints

Texts = NDArray[np.object_]


def same_objects(cells: Texts) -> tuple[Ints, Texts]:
    """The position of each cell among the distinct objects, and those, in order of appearance.

    Cells that repeat are nearly always one object, and comparing addresses takes no Python.
    """
    cells = cells.ravel()
    codes, addresses = pd.factorize(np.frombuffer(cells.tobytes(), np.intp))
    return codes, cells[representatives(codes, len(addresses))]


def representatives(codes: Ints, size: int) -> Ints:
    """For each code below `size`, a position that has it."""
    found = np.zeros(size, np.intp)
    found[codes] = np.arange(len(codes))
    return found


def factorize(cells: "Texts | pd.Series[Any]", *, sort: bool = False) -> tuple[Ints, list[str]]:
    """The position of each cell among the distinct texts, and those, as they appear or sorted."""
    cells = np.asarray(cells, object)
    codes, objects = same_objects(cells)
    texts = objects.tolist()
    # A text that is looked up for the first time takes the next number, with no loop in Python.
    position: defaultdict[str, int] = defaultdict(count().__next__)
    if sort:
        position.update(zip(sorted(set(texts)), count()))
    merged = np.fromiter(map(position.__getitem__, texts), np.intp, len(texts))
    return merged[codes].reshape(cells.shape), list(position)


def each(function: Callable[[str], object], cells: Texts, dtype: type = object) -> NDArray[Any]:
    """Apply a function to every cell, calling it once for each distinct text."""
    codes, distinct = factorize(cells)
    return np.array([function(text) for text in distinct], dtype=dtype)[codes]


def repeated(text: str, times: int) -> Texts:
    """Unlike `np.full`, this holds one object."""
    return np.array([text], object).repeat(times)


def coded(*columns: Ints) -> Ints:
    """Number the distinct rows of these columns of whole numbers, in their sorted order."""
    # Each column is one digit of a row's code, and every code is below `size`.
    code = np.zeros(len(columns[0]), np.intp)
    if len(code) == 0:
        return code
    size = 1
    for column in columns:
        lowest = int(column.min())
        width = int(column.max()) - lowest + 1
        if width == 1:
            continue
        if size * width >= 2**62:  # It would overflow, so close the gaps between the codes first.
            code = _ranks(code, size)
            size = int(code.max()) + 1
        code = code * width + (column - lowest)
        size *= width
    return _ranks(code, size)


def _ranks(code: Ints, size: int) -> Ints:
    """Each code's place among the distinct codes. Marking them beats sorting if they are dense."""
    if size > 4 * len(code):
        return np.unique(code, return_inverse=True)[1]
    present = np.zeros(size, bool)
    present[code] = True
    return np.asarray((present.cumsum() - 1)[code])


def text_order(texts: Texts) -> Ints:
    """The stable order by code points. Only texts that begin alike are compared in Python."""
    # The first eight characters, a byte each, make one number that sorts as they do.
    starts = texts.astype("U8").view(np.uint32).reshape(-1, 8)
    if starts.max(initial=0) < 256:
        key = starts.astype(np.uint8).view(">u8").ravel().astype(np.uint64)
    else:
        key = np.zeros(len(texts), np.uint64)
    order = np.argsort(key)

    like_the_next = np.diff(key[order]) == 0
    tied = np.flatnonzero(np.r_[like_the_next, False] | np.r_[False, like_the_next])
    order[tied] = sorted(np.sort(order[tied]).tolist(), key=texts.__getitem__)
    return order
