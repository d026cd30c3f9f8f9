"""Selectors, which name some of a scale's items: `2012`, `item=007` or `set=2012,label=B`."""

import re
import shlex
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from cjlink.errors import InputError, some
from cjlink.evidence import unknown_id
from cjlink.evidence.item_columns import heading_among
from cjlink.evidence.options import texts
from cjlink.evidence.table import number
from cjlink.model.columns import each
from cjlink.workflows.scale.state import ScaleState
from cjlink.workflows.scale.traits import values_of

Selector: TypeAlias = str | int | Mapping[str, str | int | float]
_COLUMNS = {"set": "set_id", "item": "item_id", "part": "part"}
_LIKE = "Write a set's name, or set=2012, or item=007, or set=2012,grade=B."
_MOST_GROUPS = 12
NO_SETS = "To compare papers or years, name each item's in a column of --items headed `set`."


def conditions_of(selector: Selector, scale: ScaleState) -> dict[str, str]:
    """Each key is one of `_COLUMNS`, or the heading of a column that the model holds."""
    given = _typed(selector, scale.placed_items)
    return {key if key in _COLUMNS else _held(key, scale): value for key, value in given.items()}


def _typed(selector: Selector, items: pd.DataFrame) -> dict[str, str]:
    """A name that stands alone is a set's or, failing that, an item's."""
    if isinstance(selector, Mapping):
        return {str(key): texts(value)[0] for key, value in selector.items()}
    (text,) = texts(selector)
    for key in ("set", "item"):
        if (items[_COLUMNS[key]] == text).any():
            return {key: text}
    return keyed(text, "set" if items["set_id"].any() else "item")


def keyed(text: str, alone: str = "set") -> dict[str, str]:
    """A selector's values by their keys. `alone` is the key of a name that has none."""
    if "=" not in text:
        return {alone: text}
    # A value may hold commas, so only one that a key follows ends it.
    pairs = [part.partition("=") for part in re.split(r",(?=[^,=]+=)", text)]
    found = {key.strip(): value.strip() for key, _, value in pairs}
    if len(found) < len(pairs):
        raise InputError(f"The selector {text!r} has the same key twice.", _LIKE)
    return found


def _held(key: str, scale: ScaleState) -> str:
    held = scale.options.item_columns.values()
    if found := heading_among(key, held):
        return found
    if key == "group" and scale.options.by:
        return scale.options.by
    option, more = "by", "--items FILE "
    if heading := heading_among(key, scale.input.item_columns.columns):
        values = set(values_of(scale.input, heading)) - {""}
        numbers = len(values) > _MOST_GROUPS and np.isfinite(list(map(number, values))).all()
        option, more = "covariate" if numbers else "by", ""
    elif near := heading_among(key, _COLUMNS):
        raise InputError(f"A selector cannot choose by {key!r}.", f"Write {near}.")
    holds = f"Choose by {some(held)}. Or fit" if held else "Fit"
    raise InputError(
        f"The model did not hold {key!r}, so a selector cannot choose by it. Each item's estimate "
        "leans towards its set's mean, so averaging those of a group would give a biased answer.",
        f"{holds} it with {refit_command(scale, option, heading or key, more)}.",
    )


def refit_command(scale: ScaleState, option: str, heading: str, more: str = "") -> str:
    """What would add a column to the model."""
    if scale.folder is None:
        return f"fit_scale(…, {option}={heading!r})"
    folder = shlex.quote(str(scale.folder))
    return f"`cjlink scale {folder} {more}--{option} {shlex.quote(heading)} --out {folder}`"


def selected(conditions: Mapping[str, str], scale: ScaleState) -> pd.DataFrame:
    """The items that meet every condition. They lie in one set, and in one part."""
    if not conditions.keys() - {"part"}:
        raise InputError("A selector must name a set, a group or an item.", _LIKE)
    items, where = scale.placed_items, "this scale"
    for key in sorted(conditions, key=lambda key: [*_COLUMNS, key].index(key)):
        wanted = conditions[key]
        if key in _COLUMNS:
            values = items[_COLUMNS[key]].dropna().astype(str)
        else:
            values = pd.Series(values_of(scale.input, key), dtype=object).loc[items.index]
        values = values[values != ""]
        chosen = (values == wanted).to_numpy()
        if key == scale.options.covariate:
            chosen = each(number, values.to_numpy(object), float) == number(wanted)
        if not chosen.any():
            mend = f"Use {some(sorted(values.unique()))}." if len(values) else "It has none."
            if key == "set" and values.empty:
                mend += f" {NO_SETS}"
            raise unknown_id(wanted, values.unique(), where, mend, what=key)
        items, where = items.loc[values.index[chosen]], f"the {key} {wanted!r}"
    named = ",".join(f"{key}={value}" for key, value in conditions.items())
    for key, column in (("set", "set_id"), ("part", "part")):
        values = items[column].dropna().drop_duplicates()
        if len(values) > 1:
            cause = f"{named} is in more than one {key}: {some(values)}."
            raise InputError(cause, f"Choose one, as in {named},{key}={values.iloc[0]}.")
    return items
