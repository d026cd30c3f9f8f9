"""Names for the arrays that pass between the kernel and its plugins."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Arrays: TypeAlias = Mapping[str, NDArray[Any]]


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view


def sum_by(index: Ints, values: Floats, size: int) -> Floats:
    """The sum of the values that fall on each of `size` positions."""
    return np.bincount(index, values, size).astype(np.float64, copy=False)


def components(a: Ints, b: Ints, size: int) -> Ints:
    """For each item, the lowest item that rows join it to. scipy's takes too long to import."""
    label = np.arange(size)
    while (label[a] != label[b]).any():
        np.minimum.at(label, np.maximum(label[a], label[b]), np.minimum(label[a], label[b]))
        while (label[label] != label).any():
            label = label[label]
    return label
