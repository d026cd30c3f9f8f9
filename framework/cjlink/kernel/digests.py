"""SHA-256 digests of content, which no library upgrade can change."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd
import rfc8785
from numpy.typing import ArrayLike, NDArray

from cjlink.evidence.identity import DERIVED
from cjlink.kernel.files import sha256
from cjlink.model import Ints
from cjlink.model.columns import Texts, coded, factorize, text_order
from cjlink.model.evidence import TIME_TAKEN, Evidence

_AT_ONCE = 2048  # Texts, which then stay in the processor's cache.
_IDENTITY = ["observation_id", "A_set", "A_item", "B_set", "B_item", "outcome", "judge"]


def digest(content: Any) -> str:
    """Of JSON values, in the canonical form of RFC 8785."""
    return sha256(rfc8785.dumps(content))


def named_fields(value: object, names: str) -> dict[str, Any]:
    """The fields that a digest covers. They are named, so that a class can gain others."""
    return {name: getattr(value, name) for name in names.split()}


def digest_arrays(*arrays: ArrayLike) -> str:
    """Of shapes and values, as little-endian doubles."""
    hashed = hashlib.sha256()
    for array in arrays:
        values = np.ascontiguousarray(array, "<f8")
        hashed.update(str(values.shape).encode())
        hashed.update(values.reshape(-1).view(np.uint8).data)
    return hashed.hexdigest()


def digest_texts(*columns: "pd.Series[Any] | list[str] | Texts", order: Ints | None = None) -> str:
    """Of columns of text, as their lengths and their UTF-8. Far quicker than JSON at size."""
    hashed = hashlib.sha256()
    for column in (np.asarray(each, object) for each in columns):
        rows, pieces = np.arange(len(column)) if order is None else order, []
        hashed.update(len(rows).to_bytes(8, "little"))
        blank = not any(column)
        for start in range(0, len(rows), _AT_ONCE):
            own = rows[start : start + _AT_ONCE]
            texts = [] if blank else column[own].tolist()
            hashed.update(
                bytes(8 * len(own)) if blank else np.fromiter(map(len, texts), "<i8", len(own)).data
            )
            pieces.append("".join(texts).encode())
        for piece in pieces:
            hashed.update(piece)
    return hashed.hexdigest()


class RowDigests:
    """Digests of evidence rows, whatever their order and whichever file they came from."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self._texts = [rows[column].to_numpy(object) for column in _IDENTITY]
        y, count, ordered = (rows[name].to_numpy(float) for name in ("y_A", "count", "ordered"))
        self._numbers = np.nan_to_num(y, nan=-1), count, ordered
        self._order = text_order(self._texts[0])

    def of(self, chosen: NDArray[np.bool_] | None = None) -> str:
        order = self._order if chosen is None else self._order[chosen[self._order]]
        texts = digest_texts(*self._texts, order=order)
        return digest([texts, digest_arrays(*(column[order] for column in self._numbers))])


def digest_rows(rows: pd.DataFrame) -> str:
    return RowDigests(rows).of()


def digest_evidence(evidence: Evidence) -> str:
    items = digest_texts(evidence.items["set_id"], evidence.items["item_id"])
    return digest([digest_rows(evidence.rows), items])


def digest_further(evidence: Evidence) -> dict[str, str]:
    """Of each further column: its values, each with what its row says, whatever their order."""
    if (further := evidence.further).columns.empty:
        return {}
    rows = evidence.rows
    # Equal rows get their derived IDs in the order of the file, so those IDs are left out.
    texts = [rows[name].to_numpy(object) for name in _IDENTITY]
    texts[0] = np.array(["" if x.startswith(DERIVED) else x for x in texts[0].tolist()], object)
    numbers = [np.nan_to_num(rows[x].to_numpy(float), nan=-1) for x in ("y_A", "count", "ordered")]
    ranks = [*map(_ranks, texts), *(pd.factorize(x, sort=True)[0] for x in numbers)]
    content, digests = coded(*ranks), {}
    for name in further.columns:
        column = further[name].astype(float).map(float.hex) if name == TIME_TAKEN else further[name]
        order = np.argsort(coded(content, _ranks(values := column.to_numpy(object))))
        in_order = digest_arrays(*(each[order] for each in numbers))
        digests[name] = digest([digest_texts(*texts, values, order=order), in_order])
    return digests


def _ranks(texts: Texts) -> Ints:
    return factorize(texts, sort=True)[0]
