"""Frozen objects as plain data, and back. Nothing here can run code from a file."""

import math
from typing import Any, TypeVar, get_origin

import attrs
import cattrs
import numpy as np
import pandas as pd
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn
from numpy.typing import NDArray

_T = TypeVar("_T")
_INFINITIES: dict[object, str] = {math.inf: "Inf", -math.inf: "-Inf"}


def _column(values: Any) -> dict[str, Any]:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return {"values": values.to_numpy()}
    kept = values.dtype.name if values.dtype.name in ("boolean", "Int64", "Float64") else "object"
    return {"dtype": kept, "values": values.to_numpy(object, na_value=None).tolist()}


def _series(column: dict[str, Any]) -> "pd.Series[Any]":
    return pd.Series(column["values"], dtype=column.get("dtype"))


def _from_frame(frame: pd.DataFrame) -> dict[str, Any]:
    stored: dict[str, Any] = {"columns": [[name, _column(frame[name])] for name in frame]}
    if not pd.api.types.is_integer_dtype(frame.index):
        stored["index"] = [frame.index.name, _column(frame.index)]
    return stored


def _to_frame(stored: dict[str, Any], _: object) -> pd.DataFrame:
    frame = pd.DataFrame({name: _series(column) for name, column in stored["columns"]})
    if "index" in stored:
        frame.index = pd.Index(_series(stored["index"][1]), name=stored["index"][0])
    return frame


def _make_converter() -> cattrs.Converter:
    made = cattrs.Converter()
    made.register_unstructure_hook(pd.DataFrame, _from_frame)
    made.register_structure_hook(pd.DataFrame, _to_frame)
    made.register_structure_hook(
        float, lambda value, _: math.nan if value is None else float(value)
    )

    def is_array(cls: Any) -> bool:
        return (get_origin(cls) or cls) in (np.ndarray, NDArray)

    made.register_unstructure_hook_func(is_array, lambda array: array)
    made.register_structure_hook_func(is_array, lambda array, _: np.asarray(array))
    made.register_unstructure_hook_factory(
        attrs.has, lambda cls: make_dict_unstructure_fn(cls, made, _cattrs_use_alias=True)
    )
    made.register_structure_hook_factory(
        attrs.has, lambda cls: make_dict_structure_fn(cls, made, _cattrs_use_alias=True)
    )
    return made


_converter = _make_converter()


def encode(value: object) -> tuple[Any, list[list[str | int]], list[NDArray[Any]]]:
    """JSON values, and the arrays that were taken out of them, with the path to each."""
    paths: list[list[str | int]] = []
    arrays: list[NDArray[Any]] = []

    def split(node: Any, path: list[str | int]) -> Any:
        if isinstance(node, np.ndarray):
            paths.append(path)
            arrays.append(node)
            return None
        if isinstance(node, dict):
            return {key: split(entry, [*path, key]) for key, entry in node.items()}
        if isinstance(node, list | tuple):
            return [e if type(e) is str else split(e, [*path, i]) for i, e in enumerate(node)]
        return _scalar(node)

    return split({"value": _converter.unstructure(value)}, []), paths, arrays


def decode(
    tree: Any, paths: list[list[str | int]], arrays: list[NDArray[Any]], cls: type[_T]
) -> _T:
    for (*branches, last), array in zip(paths, arrays, strict=True):
        node = tree
        for branch in branches:
            node = node[branch]
        node[last] = array
    return _converter.structure(tree["value"], cls)


def plain(value: Any) -> Any:
    """JSON for `--json`: a table is a list of rows, and a missing value is null."""
    if attrs.has(type(value)):
        return {f.alias: plain(getattr(value, f.name)) for f in attrs.fields(type(value))}
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, dict):
        return {key: plain(entry) for key, entry in value.items()}
    if isinstance(value, np.ndarray):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    return _scalar(value)


def _scalar(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return _INFINITIES.get(value)
    return value
