"""What is graded on a scale, with scores that owe nothing to the labels."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.errors import InputError, some
from cjlink.evidence import unknown_id
from cjlink.model import Contrasts, Floats, Ints, Workers
from cjlink.model.evidence import ITEM_COLUMNS
from cjlink.workflows.scale.compare import ask_plugin
from cjlink.workflows.scale.result import Scale
from cjlink.workflows.scale.run import fitted_scale
from cjlink.workflows.scale.tables import PartTables

_CELLS_AT_ONCE = 2**22


def blind_to_labels(scale: Scale, workers: Workers) -> Scale:
    """A group may be the grade, and a mark may have set it. Either would count it twice."""
    if not (scale.choices.by or scale.choices.covariate):
        return scale
    choices = evolve(scale.choices, by="", covariate="")
    return evolve(
        fitted_scale(scale.input, scale.contract, choices, workers), display=scale.display
    )


def placed_labels(table: pd.DataFrame, items: pd.DataFrame, file: object) -> "pd.Series[str]":
    """The labels, by position among the items."""
    named = table["set_id"].isin(items["set_id"][items["set_id"] != ""]).any()
    keys = ITEM_COLUMNS if named else ["item_id"]
    found = table.merge(items[keys].assign(at=np.arange(len(items))), how="left", on=keys)
    for row in found[found["at"].isna()].head(1).to_dict("records"):
        known = items["item_id"][(items["set_id"] == row["set_id"]) | (not named)]
        where = f"the set {row['set_id']!r} of the scale" if named else "the scale"
        raise unknown_id(row["item_id"], known, where, "Correct the ID, or drop its label.", file)
    if len(twice := found["item_id"][found.duplicated(keys)].unique()):
        cause = f"More than one set has the items {some(twice)}."
        raise InputError(cause, "Give the labels a column `set`, with the scale's sets.", file)
    return found["label"].set_axis(pd.Index(found["at"].astype(int)))


def graded_units(tables: PartTables, labels: "pd.Series[str]") -> Ints:
    """Number each of a part's items by what a label is about: the item, or its whole nest.

    A script's grade, repeated for each of its answers, is one label and not several.
    """
    part = tables.part
    if (nest := part.traits.nest) is not None:
        given = labels.reindex(part.items[tables.judged]).groupby(nest[tables.judged])
        if given.count().max() > 1 and given.nunique().max() == 1:
            return np.unique(nest, return_inverse=True)[1]
    return np.arange(len(part.items))


def unit_scores(
    scale: Scale, tables: PartTables, unit: Ints, graded: Ints
) -> tuple[pd.DataFrame, Floats]:
    """The judged units' `set`, `theta` and `sd`, and the variance of each set's mean.

    Errors are taken about the mean of the `graded` units, since that is where the standard lies.
    """
    part, fit, judged = tables.part, tables.fit, tables.judged
    assert fit
    sizes = np.bincount(unit, judged)
    share = judged / np.maximum(sizes[unit], 1)
    standard = share * np.isin(unit, graded) / len(graded)
    origin = judged & tables.at_origin
    variance, with_items = 0.0, np.zeros(len(unit))
    if not np.allclose(weights := standard - origin / origin.sum(), 0, atol=1e-12):
        found: Contrasts = ask_plugin(scale, part.number, "contrast", weights[None])
        assert found.with_items is not None
        variance, with_items = float(found.estimate.sd[0] ** 2), found.with_items[0]
    items = pd.DataFrame(
        {
            "set": part.set_of,
            "theta": fit.items.mean,
            "sd": np.sqrt((fit.items.sd**2 - 2 * with_items + variance).clip(0)),
            "with": with_items,
        }
    )[judged]
    of_sets = fit.sets.sd**2 - 2 * items.groupby("set")["with"].mean().to_numpy() + variance
    units = items.groupby(unit[judged]).mean().drop(columns="with").astype({"set": int})
    for some_units in _batches(np.flatnonzero(sizes > 1), len(unit)):
        weights = share * (unit == some_units[:, None]) - standard
        units.loc[some_units.tolist(), "sd"] = ask_plugin(
            scale, part.number, "contrast", weights
        ).estimate.sd
    return units, of_sets.clip(0)


def _batches(units: Ints, items: int) -> Iterator[Ints]:
    size = 1 + min(_CELLS_AT_ONCE // items, 1000)
    return (units[at : at + size] for at in range(0, len(units), size))
