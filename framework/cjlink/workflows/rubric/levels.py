"""Labels, the order of their levels, and the items that they belong to."""

from collections.abc import Collection, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from cjlink.errors import InputError, nearest, some
from cjlink.evidence import unknown_id
from cjlink.evidence.table import MISSING
from cjlink.kernel.typed import number
from cjlink.model import Floats, Ints, limits

MIN_LEVELS, MAX_LEVELS = 3, 50
Levels: TypeAlias = Sequence[object] | str | None
"""Lowest first: a list, or text with commas."""


def _value(label: str) -> float | str:
    """`2` and `2.0` are one level, as a column of numbers with gaps is often saved so."""
    try:
        return number(label)
    except ValueError:
        return label


def checked_levels(
    labels: "pd.Series[str]", stated: Levels, file: object
) -> tuple[tuple[str, ...], Ints]:
    """The levels in order, and each label's place among them."""
    if stated is None and isinstance(labels.dtype, pd.CategoricalDtype):
        stated = labels.dtype.categories.tolist()
    levels = _ordered_levels(labels.tolist(), stated, file)
    level = level_numbers(labels, levels, file)
    if empty := [name for k, name in enumerate(levels) if k not in level]:
        mend = "Label some items at every level, or leave the empty level out of --levels."
        if any(name.casefold() in MISSING - {"none"} for name in empty):
            mend = "That label is read as a blank. Rename it, in the labels and in --levels."
        raise InputError(f"No labelled item has the level {some(empty)}.", mend, file)
    return levels, level


def _ordered_levels(labels: Collection[str], stated: Levels, file: object) -> tuple[str, ...]:
    if not len(labels):
        raise InputError("No item has a label.", "Label some items at every level.", file)
    if stated is None:
        levels = _numbered(labels, file)
    else:
        listed = stated.split(",") if isinstance(stated, str) else stated
        levels = tuple(str(level).strip() for level in listed)
    if "" in levels or len({_value(level) for level in levels}) < len(levels):
        cause = f"The levels {some(levels, 20)} include a blank or a repeat."
        raise InputError(cause, "Name each level once, lowest first.")
    if len(levels) < MIN_LEVELS:
        cause = f"A rubric needs at least {MIN_LEVELS} levels, and this has only {some(levels)}."
        raise InputError(cause, "Grade on a finer scale.", file)
    limits.refuse_past(MAX_LEVELS, len(levels), "levels", "Group the marks into bands.", file)
    return levels


def _numbered(labels: Collection[str], file: object) -> tuple[str, ...]:
    values = {_value(label) for label in labels}
    if any(isinstance(value, str) for value in values):
        cause = f"The labels are text ({some(sorted(set(labels)), 20)}), so their order is unknown."
        raise InputError(cause, "Give --levels, lowest first, with commas between.", file)
    return tuple(repr(value).removesuffix(".0") for value in sorted(values))


def level_numbers(labels: "pd.Series[str]", levels: Sequence[str], file: object) -> Ints:
    """The position of each item's label among the levels."""
    position = {_value(level): k for k, level in enumerate(levels)}
    for item, label in labels.items():
        if _value(label) not in position:
            cause = f"The label {label!r}, of {item!r}, is none of the levels {some(levels, 20)}."
            raise InputError(cause, nearest(label, levels), file)
    return np.array([position[_value(label)] for label in labels], np.intp)


def labels_in(
    table: pd.DataFrame, set_id: str, items: pd.DataFrame, where: str, file: object
) -> "pd.Series[str]":
    """One set's labels by ID. Those of other known `items` are left, and any others refused."""
    own = set(items["item_id"][items["set_id"] == set_id])
    sets, known = set(items["set_id"]), set(items["item_id"])
    table = table[(table["set_id"] == set_id) | ~table["set_id"].isin(sets)]
    for named, item in zip(table["set_id"], table["item_id"], strict=True):
        if item not in (own if named == set_id else known):
            raise unknown_id(item, sorted(known), where, "Correct the ID, or drop its label.", file)
    if (table["set_id"] == set_id).any():
        table = table[table["set_id"] == set_id]
    table = table[table["item_id"].isin(own)]
    if len(twice := table["item_id"][table["item_id"].duplicated()]):
        cause = f"The items {some(twice)} have labels in more than one set."
        raise InputError(cause, f"Give only the labels of {set_id!r}.", file)
    return table.set_index("item_id")["label"].sort_index()


_USUAL_LEVELS, _FAR = 9, 0.25


def refuse_level_out_of_order(
    levels: Sequence[str], level: Ints, theta: Floats, most: float, file: object
) -> None:
    """Refuse a level that is far from its place, and over `most` SEs below a lower level.

    Levels that are upside down as a whole are another fault, which the calibration names.
    """
    counts, n = np.bincount(level), len(levels)
    means = np.bincount(level, theta) / counts
    within = np.sqrt(((theta - means[level]) ** 2).sum() / max(len(theta) - n, 1))
    error = np.maximum(within, 1e-9) * np.sqrt(1 / counts + 1 / counts[:, None])
    falls = np.triu(means[:, None] - means, 1) / error
    most = np.sqrt(most**2 + 4 * np.log(max(n / _USUAL_LEVELS, 1)))  # More pairs, more chances.
    # As shares of the items: where its labels put a level, and where its scores do.
    labelled = (counts.cumsum() - counts / 2) / len(theta)
    scored = np.bincount(level, (theta.argsort().argsort() + 0.5) / len(theta)) / counts
    worst = np.maximum(falls.max(axis=0), falls.max(axis=1))
    astray = (worst > most) & (abs(labelled - scored) > _FAR)
    if len(theta) - n < 5 or not astray.any() or np.triu(falls > 0).sum() > 0.7 * n * (n - 1) / 2:
        return
    # The level to blame is the one without which the rest are most nearly in order.
    wrong = falls.clip(0) ** 2
    at = int((astray * (wrong.sum(axis=0) + wrong.sum(axis=1))).argmax())
    like = levels[int(np.where(np.arange(n) == at, np.inf, abs(means - means[at])).argmin())]
    raise InputError(
        f"The level {levels[at]!r} is out of order: its items ({counts[at]:,}) score like "
        f"those of {like!r}.",
        f"If it stands for no grade, as for an absent pupil, add --missing {levels[at]}. If it is "
        "misplaced, give --levels, lowest first. If it is right, raise safeguards.level_order_z.",
        file,
    )
