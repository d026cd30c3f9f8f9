"""Results as plain JSON values."""

import math
from typing import Any

import attrs
import numpy as np
import pandas as pd

from cjlink.model import Caveat

_INFINITIES: dict[object, str] = {math.inf: "Inf", -math.inf: "-Inf"}


def plain(value: Any) -> Any:
    """JSON for `--json`: a table is a list of rows, and a missing value is null."""
    if isinstance(value, Caveat):
        return {"code": value.code, "message": value.message, "concerns": plain(value.concerns)}
    if attrs.has(type(value)):
        return {each.alias: plain(getattr(value, each.name)) for each in attrs.fields(type(value))}
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, dict):
        return {key: plain(entry) for key, entry in value.items()}
    if isinstance(value, np.ndarray):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    return json_scalar(value)


def json_scalar(value: Any) -> Any:
    """Python's own value. JSON has no NaN or infinity, so those become null and text."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return _INFINITIES.get(value)
    return value
