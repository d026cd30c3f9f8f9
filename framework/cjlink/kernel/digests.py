"""SHA-256 digests of content, which no library upgrade can change."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd
import rfc8785
from numpy.typing import ArrayLike

from cjlink.model.evidence import Evidence

_IDENTITY = ["observation_id", "A_set", "A_item", "B_set", "B_item", "outcome", "judge"]


def digest(content: Any) -> str:
    """Of JSON values, in the canonical form of RFC 8785."""
    return hashlib.sha256(rfc8785.dumps(content)).hexdigest()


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
        hashed.update(np.array([len(texts), *map(len, texts)], "<i8").tobytes())
        hashed.update("".join(texts).encode())
    return hashed.hexdigest()


def digest_rows(rows: pd.DataFrame) -> str:
    """Of evidence rows, whatever their order and whichever file they came from."""
    ids = rows["observation_id"].tolist()
    rows = rows.take(sorted(range(len(ids)), key=ids.__getitem__))
    numbers = digest_arrays(rows["y_A"].fillna(-1), rows["count"], rows["ordered"])
    return digest([digest_texts(*(rows[column] for column in _IDENTITY)), numbers])


def digest_evidence(evidence: Evidence) -> str:
    items = digest_texts(evidence.items["set_id"], evidence.items["item_id"])
    return digest([digest_rows(evidence.rows), items])
