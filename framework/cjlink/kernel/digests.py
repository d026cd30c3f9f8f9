"""SHA-256 digests of content, which no library upgrade can change."""

import hashlib
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import rfc8785
from numpy.typing import ArrayLike, NDArray

from cjlink.evidence.identity import DERIVED
from cjlink.kernel.files import sha256
from cjlink.model.evidence import TIME_TAKEN, Evidence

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


def digest_texts(*columns: "pd.Series[Any] | list[str]") -> str:
    """Of columns of text, as their lengths and their UTF-8. Far quicker than JSON at size."""
    hashed = hashlib.sha256()
    for column in columns:
        texts = column if isinstance(column, list) else column.tolist()
        hashed.update(np.fromiter(chain([len(texts)], map(len, texts)), "<i8", len(texts) + 1).data)
        hashed.update("".join(texts).encode())
    return hashed.hexdigest()


class RowDigests:
    """Digests of evidence rows, whatever their order and whichever file they came from."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self._texts = [rows[column].to_numpy(object) for column in _IDENTITY]
        y, count, ordered = (rows[name].to_numpy(float) for name in ("y_A", "count", "ordered"))
        self._numbers = np.nan_to_num(y, nan=-1), count, ordered
        ids = self._texts[0].tolist()
        self._order = np.array(sorted(range(len(ids)), key=ids.__getitem__), np.intp)

    def of(self, chosen: NDArray[np.bool_] | None = None) -> str:
        order = self._order if chosen is None else self._order[chosen[self._order]]
        texts = digest_texts(*(column[order].tolist() for column in self._texts))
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
    rows, numbers = evidence.rows, ["y_A", "count", "ordered"]
    # Equal rows get their derived IDs in the order of the file, so those IDs are left out.
    ids = ["" if name.startswith(DERIVED) else name for name in rows["observation_id"].tolist()]
    content = rows[[*_IDENTITY, *numbers]].assign(observation_id=ids).fillna({"y_A": -1})
    digests = {}
    for name in further.columns:
        values = further[name].astype(float).map(float.hex) if name == TIME_TAKEN else further[name]
        table = content.assign(value=values.to_numpy(object))
        table = table.sort_values(list(table.columns))
        texts = digest_texts(*(table[column] for column in (*_IDENTITY, "value")))
        digests[name] = digest([texts, digest_arrays(*(table[column] for column in numbers))])
    return digests
