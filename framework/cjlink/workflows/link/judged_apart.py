"""Splits off a class that was judged apart, and never met the rest of its set."""

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.evidence.sets import as_items, item_ends, item_frame
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import plugin_for
from cjlink.model import Floats, Ints, Mask
from cjlink.model.arrays import components
from cjlink.workflows.link.inputs import LinkInput
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.scale.keys import DESIGN

APART = " (judged apart)"


def never_across(a: Ints, b: Ints, within: Mask, across: Mask, size: int, least: int) -> Mask:
    """The items in groups of `least` or more that rows `within` join, and none `across` meets."""
    group = components(a[within], b[within], size)
    met = group[np.r_[a[across], b[across]]]
    return np.asarray((np.bincount(group)[group] >= least) & ~np.isin(group, met))


def without_classes_apart(given: LinkInput, contract: Contract) -> LinkInput:
    """The input as it is linked. A row keeps its identity, and a reference's hub stays whole."""
    terms, evidence = contract.typed(LinkKeys), given.evidence
    if not (terms.safeguards and terms.safeguards.split_judged_apart):
        return given
    keys, set_of = as_items(evidence.items), evidence.items["set_id"].to_numpy(object)
    ends = item_ends(evidence.rows, keys)
    # A row that some fit leaves out cannot hold a class to the rest.
    kept = ["win", "soft", *["tie"] * (terms.evidence.ties == "half")]
    a, b = ends[:, evidence.rows["outcome"].isin(kept).to_numpy()]
    in_hub, in_spoke = set_of == given.hub, pd.Series(set_of).isin(given.spokes).to_numpy()
    within, crossing = set_of[a] == set_of[b], (in_hub[a] & in_spoke[b]) | (in_spoke[a] & in_hub[b])
    linked = set(set_of[np.r_[a[crossing], b[crossing]]]) - {given.reference and given.hub}
    least = plugin_for(contract, DESIGN)[1].judged_apart_from
    apart = never_across(a, b, within, crossing, len(keys), least)
    apart &= pd.Series(set_of).isin(linked).to_numpy()
    if not apart.any():
        return given

    home = np.where(apart, set_of + APART, set_of)
    sides = {
        f"{x}_set": pd.Series(home[at], evidence.rows.index, object)
        for x, at in zip("AB", ends, strict=True)
    }
    items = item_frame(zip(home, evidence.items["item_id"], strict=True))

    def split(brought: dict[str, Floats]) -> dict[str, Floats]:
        return {
            name: values[..., home[set_of == set_id] == name]
            for set_id, values in brought.items()
            for name in sorted(set(home[set_of == set_id]))
        }

    classes = set(home[apart])
    return evolve(
        given,
        evidence=evidence.with_rows(evidence.rows.assign(**sides), items),
        spokes=tuple(sorted({*given.spokes, *classes})),
        points=split(given.points),
        draws=split(given.draws),
    )
