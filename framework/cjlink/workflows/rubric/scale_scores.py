"""What is graded on a scale, with scores that owe nothing to the labels."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.errors import InputError, some
from cjlink.evidence import unknown_id
from cjlink.model import Caveat, Contrasts, Floats, Ints, Workers
from cjlink.model.evidence import ITEM_COLUMNS
from cjlink.workflows.scale.result import Scale
from cjlink.workflows.scale.run import fitted_scale
from cjlink.workflows.scale.tables import PartTables
from cjlink.workflows.scale.traits import values_of

_CELLS_AT_ONCE = 2**22
_SLIPS = 0.2  # If no more of the nests than this have labels that differ, those may be slips.


def blind_to_labels(scale: Scale, workers: Workers) -> Scale:
    """A group may be the grade, and a mark may have set it. Either would count it twice."""
    if not (scale.options.by or scale.options.covariate):
        return scale
    choices = evolve(scale.options, by="", covariate="")
    return fitted_scale(scale.input, scale.contract, choices, workers)


def placed_labels(table: pd.DataFrame, scale: Scale, file: object) -> "pd.Series[str]":
    """The labels, by position among the items. They may name the nests in place of the items."""
    items, what = scale.input.evidence.items, "item"
    if (nested := scale.options.nested) and not table["item_id"].isin(items["item_id"]).all():
        nests = items.assign(item_id=values_of(scale.input, nested))
        as_items, as_nests = (table["item_id"].isin(x["item_id"]).sum() for x in (items, nests))
        items, what = (nests, nested) if as_nests > as_items else (items, what)
    named = table["set_id"].isin(items["set_id"][items["set_id"] != ""]).any()
    keys = ITEM_COLUMNS if named else ["item_id"]
    places = items[keys].assign(at=np.arange(len(items)), within=items["set_id"])
    found = table.merge(places, how="left", on=keys)
    for row in found[found["at"].isna()].head(1).to_dict("records"):
        known = items["item_id"][(items["set_id"] == row["set_id"]) | (not named)].unique()
        where = f"the set {row['set_id']!r} of the scale" if named else "the scale"
        mend = "Correct the ID, or drop its label."
        raise unknown_id(row["item_id"], known, where, mend, file, what=what)
    in_sets = found.drop_duplicates([*keys, "within"])
    if len(twice := in_sets["item_id"][in_sets.duplicated(keys)].unique()):
        cause = f"More than one set has the {what} {some(twice)}."
        raise InputError(cause, "Give the labels a column `set`, with the scale's sets.", file)
    return found["label"].set_axis(pd.Index(found["at"].astype(int)))


def graded_units(
    scale: Scale, tables: PartTables, labels: "pd.Series[str]"
) -> tuple[Ints, list[Caveat]]:
    """Number each of a part's items by what a label is about: the item, or its whole nest.

    A script's grade, repeated for each of its answers, is one label and not several.
    """
    part, heading = tables.part, scale.options.nested
    each = np.arange(len(part.items))
    if (nest := part.traits.nest) is None:
        return each, []
    given = labels.reindex(part.items[tables.judged]).groupby(nest[tables.judged])
    counts = given.count()[given.size() > 1]
    repeated, mixed = (counts > 1).sum(), given.nunique() > 1
    # In a sample of single items, a few will share a nest and a label by chance.
    if 2 * repeated <= (counts > 0).sum() or mixed.sum() > _SLIPS * repeated:
        return each, []
    if not mixed.any():
        return np.unique(nest, return_inverse=True)[1], []
    odd = part.items[tables.judged & np.isin(nest, mixed.index[mixed])]
    said = (
        f"Nearly every {heading} has one label for all its items, but the labels differ among "
        f"{some(scale.placed_items['item_id'][odd])}. So each item's label counts by itself. If "
        f"they are the labels of each whole {heading}, the intervals are too narrow: correct these."
    )
    return each, [Caveat("labels_of_nests", said)]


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
        found: Contrasts = scale.fitted(part.number).contrast(weights[None])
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
        units.loc[some_units.tolist(), "sd"] = (
            scale.fitted(part.number).contrast(weights).estimate.sd
        )
    return units, of_sets.clip(0)


def _batches(units: Ints, items: int) -> Iterator[Ints]:
    size = 1 + min(_CELLS_AT_ONCE // items, 1000)
    return (units[at : at + size] for at in range(0, len(units), size))
