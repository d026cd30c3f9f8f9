"""The validated input of a link: evidence, a hub, its spokes, and any Phase A that is brought."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import field, frozen

from cjlink.errors import InputError, nearest, some
from cjlink.evidence import Source, read_draws, read_judgements, read_points
from cjlink.evidence.account import encoding_of, with_encodings
from cjlink.evidence.options import Values
from cjlink.evidence.reader import file_of
from cjlink.evidence.sets import as_items, item_frame
from cjlink.model import Floats
from cjlink.model.evidence import Evidence
from cjlink.options import takes
from cjlink.store.folder import FolderPath
from cjlink.workflows.link.joining import Spokes, joined_evidence
from cjlink.workflows.link.options import InputOptions
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.reference_record import load_reference


@frozen(eq=False, repr=False, kw_only=True)
class LinkInput:
    """Evidence that can be linked. Make one with `prepare_link_input`.

    Attributes
    ----------
    evidence : Evidence
        The judgements and their items, those of a reference included.
    hub : str
        The set whose scale is kept.
    spokes : tuple of str
        The sets to be linked to the hub, sorted.
    points, draws : dict of ndarray
        The scores and draws that were brought, by set, in the order of its item IDs.
    reference : FrozenHub or None
        The reference that is the hub, if one was given.
    """

    evidence: Evidence
    hub: str
    spokes: tuple[str, ...]
    points: dict[str, Floats] = field(factory=dict)
    draws: dict[str, Floats] = field(factory=dict)
    reference: FrozenHub | None = None
    package_commit: str | None = None

    def __repr__(self) -> str:
        return f"<LinkInput: hub {self.hub!r}, spokes {some(self.spokes)}, {self.evidence!r}>"


@takes(InputOptions)
def prepare_link_input(
    rows: Evidence | Source | Sequence[Source],
    *,
    items: Source | None = None,
    reference: FrozenHub | FolderPath | None = None,
    keep: Values | None = None,
    **chosen: Any,
) -> LinkInput:
    """Read judgements, and check that their sets can be linked.

    Parameters
    ----------
    rows : path, DataFrame, sequence of these, or Evidence
        The judgements within the sets and across them.
    items : path or DataFrame, optional
        A table of item and set, for judgements that do not name the sets.
    reference : FrozenHub or path, optional
        A frozen rubric reference, or its folder. It becomes the hub, and brings its own judgements,
        scores and judge.
    keep : str or iterable of str, optional
        As for `read_judgements`.

    Returns
    -------
    LinkInput
        One input, which serves every estimator.

    Raises
    ------
    InputError
        If a table cannot be read, the hub or a spoke is not among the sets, the points or draws
        lack an item, or the rows contradict the reference.
    CheckError
        If the reference has changed since it was frozen.
    """
    options = InputOptions.of(chosen)
    frozen = None if reference is None else load_reference(reference)
    reading = {"items": items, "keep": keep, **options.reading.keywords()}
    hub, points, encoding = options.hub, options.points, options.encoding
    spoke = options.spokes or None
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
    by_set: dict[str, pd.Series[float]] = {}
    if points is not None:
        scores = read_points(points, encoding=encoding)
        evidence = with_encodings(evidence, encoding_of(points, scores))
        by_set = _points_by_set(scores, evidence, points)
    sources = options.draws
    tables = {s: read_draws(source, encoding=encoding) for s, source in sources.items()}
    for set_id, table in tables.items():
        evidence = with_encodings(evidence, encoding_of(sources[set_id], table))
    for set_id in tables.keys() - {*evidence.sets, *by_set}:
        cause = f"Draws are given for {set_id!r}, which is no set."
        raise InputError(cause, nearest(set_id, evidence.sets))
    brought = [(s, item) for named in (by_set, tables) for s in named for item in named[s].keys()]  # noqa: SIM118
    if brought:
        evidence = evidence.with_rows(
            evidence.rows, item_frame({*as_items(evidence.items), *brought})
        )
    link_input = LinkInput(
        evidence=evidence,
        hub=_known_set(str(hub), "hub", evidence, where),
        spokes=_spokes(spoke, str(hub), evidence, where),
        points={s: _aligned(found, evidence, s, "point", points) for s, found in by_set.items()},
        draws={s: _aligned(tables[s], evidence, s, "column of draws", sources[s]) for s in tables},
        reference=frozen,
        package_commit=options.package_commit,
    )
    if frozen:
        _refuse_brought(link_input, frozen, alias)
    return link_input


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
    table: pd.DataFrame, evidence: Evidence, source: Source
) -> dict[str, "pd.Series[float]"]:
    if (table["set_id"] == "").any():
        unique = evidence.items.drop_duplicates("item_id", keep=False).set_index("item_id")
        table = table.assign(set_id=table["item_id"].map(unique["set_id"]))
        if len(lost := table["item_id"][table["set_id"].isna()]):
            cause = f"The items {some(lost)} are in no set, or in two."
            raise InputError(cause, "Add a set_id column.", file_of(source))
    return {str(s): part.set_index("item_id")["theta"] for s, part in table.groupby("set_id")}


def _aligned(values: Any, evidence: Evidence, set_id: str, what: str, source: object) -> Floats:
    if isinstance(values, pd.DataFrame) and len(values) < 2:
        raise InputError("There are fewer than 2 draws.", "Give one row a draw.", file_of(source))
    wanted = evidence.item_ids(set_id)
    if lacking := [item for item in wanted if item not in values]:
        cause = f"In the set {set_id!r}, there is no {what} for {some(lacking)}."
        raise InputError(cause, "Give one for every item, spelt as it was judged.", file_of(source))
    return np.array(values[wanted], np.float64, order="C")


def _refuse_brought(link_input: LinkInput, frozen: FrozenHub, alias: str) -> None:
    for what in ("points", "draws"):
        brought = getattr(link_input, what)
        for name in {frozen.set_id, alias} & brought.keys():
            own = getattr(frozen.scores, what)
            if name != frozen.set_id or not np.array_equal(brought[name], own):
                cause = f"The {what} brought for the hub are not the reference's."
                raise InputError(cause, f"Give --{what} for the spokes alone.")
