"""The validated input of a link: evidence, a hub, its spokes, and any Phase A that is brought."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import field, frozen

from cjlink.errors import InputError, nearest, some
from cjlink.evidence import Source, read_draws, read_judgements, read_points
from cjlink.evidence.reader import file_of
from cjlink.model import Floats
from cjlink.model.evidence import ITEM_COLUMNS, Evidence
from cjlink.store.folder import FolderPath
from cjlink.workflows.link.joining import Spokes, joined_evidence
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.reference_record import load_reference


@frozen(eq=False, repr=False, kw_only=True)
class LinkInput:
    """`points` and `draws` are by set, as they were brought, in the order of the item IDs."""

    evidence: Evidence
    hub: str
    spokes: tuple[str, ...]
    points: dict[str, Floats] = field(factory=dict)
    draws: dict[str, Floats] = field(factory=dict)
    reference: FrozenHub | None = None

    def __repr__(self) -> str:
        return f"<LinkInput: hub {self.hub!r}, spokes {some(self.spokes)}, {self.evidence!r}>"


def prepare_link_input(
    rows: Evidence | Source | Sequence[Source],
    *,
    hub: str | None = None,
    reference: FrozenHub | FolderPath | None = None,
    spoke: Spokes = None,
    points: Source | None = None,
    draws: Mapping[str, Source] | None = None,
    **reading: Any,
) -> LinkInput:
    """Check that the evidence can be linked. Without `spoke`, every other set is a spoke.

    `points` (for E1) and `draws` (for E2, by set) bring a Phase A fitted elsewhere; an item that
    they alone name joins its set. Other keywords go to `read_judgements`.
    """
    encoding, frozen = (
        reading.get("encoding"),
        None if reference is None else load_reference(reference),
    )
    if frozen:
        (evidence, alias), hub = joined_evidence(rows, frozen, hub, spoke, reading), frozen.set_id
    elif hub is None:
        mend = "Give --hub SET, the set whose scale the others join, or --reference DIR."
        raise InputError("No hub is named.", mend)
    else:
        evidence = read_judgements(rows, **reading)
    where = ", ".join(evidence.rows["file"].unique()) or None
    if "" in evidence.sets:
        mend = "Add the columns A_set and B_set, or give --items, a table of item and set."
        raise InputError("The judgements do not say which set each item is in.", mend, where)
    by_set = {} if points is None else _points_by_set(points, evidence, encoding)
    tables = {str(s): read_draws(file, encoding=encoding) for s, file in (draws or {}).items()}
    for set_id in tables.keys() - {*evidence.sets, *by_set}:
        raise InputError(
            f"Draws are given for {set_id!r}, which is no set.", nearest(set_id, evidence.sets)
        )
    brought = [(s, item) for named in (by_set, tables) for s in named for item in named[s].keys()]  # noqa: SIM118
    evidence = with_items(evidence, brought)
    sources = {str(set_id): source for set_id, source in (draws or {}).items()}
    link_input = LinkInput(
        evidence=evidence,
        hub=_known_set(str(hub), "hub", evidence, where),
        spokes=_spokes(spoke, str(hub), evidence, where),
        points={s: _aligned(found, evidence, s, "point", points) for s, found in by_set.items()},
        draws={s: _draws(table, evidence, s, sources[s]) for s, table in tables.items()},
        reference=frozen,
    )
    if frozen:
        _refuse_brought(link_input, frozen, alias)
    return link_input


def with_items(evidence: Evidence, more: Sequence[tuple[str, str]]) -> Evidence:
    """The evidence with further (set, item) pairs listed."""
    if not more:
        return evidence
    keys = sorted({*zip(evidence.items["set_id"], evidence.items["item_id"], strict=True), *more})
    return Evidence(evidence.rows, pd.DataFrame(keys, columns=ITEM_COLUMNS, dtype=object))


def _known_set(name: str, role: str, evidence: Evidence, where: object) -> str:
    if name not in evidence.sets:
        mend = f"The sets are {some(evidence.sets, 20)}. Give one of them as --{role}."
        raise InputError(f"The {role} {name!r} is not a set in this input.", mend, where)
    return name


def _spokes(chosen: Spokes, hub: str, evidence: Evidence, where: object) -> tuple[str, ...]:
    if chosen is None:
        chosen = [set_id for set_id in evidence.sets if set_id != hub]
    names = [str(name) for name in ([chosen] if np.isscalar(chosen) else chosen)]
    if hub in names:
        raise InputError(f"{hub!r} is both the hub and a spoke.", "Choose another spoke.")
    if not names:
        raise InputError(f"There is no set to link to {hub!r}.", "Add a second set.", where)
    return tuple(sorted({_known_set(name, "spoke", evidence, where) for name in names}))


def _points_by_set(
    source: Source, evidence: Evidence, encoding: str | None
) -> dict[str, "pd.Series[float]"]:
    table = read_points(source, encoding=encoding)
    if (table["set_id"] == "").any():
        unique = evidence.items.drop_duplicates("item_id", keep=False).set_index("item_id")
        table = table.assign(set_id=table["item_id"].map(unique["set_id"]))
        if len(lost := table["item_id"][table["set_id"].isna()]):
            cause = f"The items {some(lost)} are in no set, or in two."
            raise InputError(cause, "Add a set_id column.", file_of(source))
    return {str(s): part.set_index("item_id")["theta"] for s, part in table.groupby("set_id")}


def _aligned(values: Any, evidence: Evidence, set_id: str, what: str, source: object) -> Floats:
    wanted = evidence.item_ids(set_id)
    if lacking := [item for item in wanted if item not in values]:
        cause = f"In the set {set_id!r}, there is no {what} for {some(lacking)}."
        raise InputError(cause, "Give one for every item, spelt as it was judged.", file_of(source))
    return np.array(values[wanted], np.float64, order="C")


def _draws(table: pd.DataFrame, evidence: Evidence, set_id: str, source: object) -> Floats:
    if len(table) < 2:
        raise InputError("There are fewer than 2 draws.", "Give one row a draw.", file_of(source))
    return _aligned(table, evidence, set_id, "column of draws", source)


def _refuse_brought(link_input: LinkInput, frozen: FrozenHub, alias: str) -> None:
    for what in ("points", "draws"):
        brought = getattr(link_input, what)
        for name in {frozen.set_id, alias} & brought.keys():
            own = getattr(frozen.scores, what)
            if name != frozen.set_id or not np.array_equal(brought[name], own):
                cause = f"The {what} brought for the hub are not the reference's."
                raise InputError(cause, f"Give --{what} for the spokes alone.")
