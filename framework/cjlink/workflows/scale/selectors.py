"""Selectors, which name some of a scale's items: `2012`, `item=007` or `set=2012,part=2`."""

import re
from collections.abc import Mapping
from typing import TypeAlias

import pandas as pd

from cjlink.errors import InputError, some
from cjlink.evidence import unknown_id
from cjlink.evidence.options import texts

Selector: TypeAlias = str | int | Mapping[str, str | int]
_COLUMNS = {"set": "set_id", "item": "item_id", "part": "part"}
_LIKE = "Write a set's name, or set=2012, or item=007."


def conditions_of(selector: Selector, items: pd.DataFrame) -> dict[str, str]:
    """A name that stands alone is a set's or, failing that, an item's."""
    if isinstance(selector, Mapping):
        return {str(key): texts(value)[0] for key, value in selector.items()}
    (text,) = texts(selector)
    for key in ("set", "item"):
        if (items[_COLUMNS[key]] == text).any():
            return {key: text}
    if "=" not in text:
        return {"set" if items["set_id"].any() else "item": text}
    # A value may hold commas, so only one that a key follows ends it.
    pairs = [part.partition("=") for part in re.split(r",(?=[^,=]+=)", text)]
    if len(found := {key.strip(): value.strip() for key, _, value in pairs}) < len(pairs):
        raise InputError(f"The selector {text!r} has the same key twice.", _LIKE)
    return found


def selected(conditions: Mapping[str, str], items: pd.DataFrame) -> pd.DataFrame:
    """The items that meet every condition. They lie in one set, and in one part."""
    if unknown := [key for key in conditions if key not in _COLUMNS]:
        raise InputError(f"A selector cannot choose by {unknown[0]!r}.", _LIKE)
    if not conditions.keys() & {"set", "item"}:
        raise InputError("A selector must name a set or an item.", _LIKE)
    where = "this scale"
    for key in (key for key in _COLUMNS if key in conditions):
        values = items[_COLUMNS[key]].dropna().astype(str)
        if not (chosen := values == conditions[key]).any():
            mend = f"Use {some(values.unique())}."
            raise unknown_id(conditions[key], values.unique(), where, mend, what=key)
        items, where = items.loc[values.index[chosen]], f"the {key} {conditions[key]!r}"
    named = ",".join(f"{key}={value}" for key, value in conditions.items())
    for key, column in (("set", "set_id"), ("part", "part")):
        if len(values := items[column].dropna().drop_duplicates()) > 1:
            cause = f"{named} is in more than one {key}: {some(values)}."
            raise InputError(cause, f"Choose one, as in {named},{key}={values.iloc[0]}.")
    return items
