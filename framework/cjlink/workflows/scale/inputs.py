"""What a scale is fitted to: files and result folders, joined so that no row counts twice."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from attrs import evolve, field, frozen

from cjlink.errors import InputError
from cjlink.evidence import Source, Table, unknown_id
from cjlink.evidence.account import other_encoding
from cjlink.evidence.further import CLUSTER_HEADINGS, cluster_name, with_wordless_clusters
from cjlink.evidence.garbling import Names, refuse_garbled
from cjlink.evidence.item_columns import aligned, item_table, listed_columns, names_sets
from cjlink.evidence.joining import pooled
from cjlink.evidence.judgements import read_files
from cjlink.evidence.options import Reading
from cjlink.evidence.row_forms import regrouped, without_folders
from cjlink.evidence.sets import Item, all_items, as_items, item_frame, with_sets
from cjlink.evidence.table import heading_key
from cjlink.evidence.table_options import table_options
from cjlink.kernel.digests import digest_evidence, digest_tally
from cjlink.model.columns import each
from cjlink.model.evidence import (
    CLUSTER,
    ITEM_COLUMNS,
    KEPT,
    Evidence,
)
from cjlink.model.modeller import JUDGE
from cjlink.options import is_given
from cjlink.report.progress import shown
from cjlink.store.codec import record
from cjlink.store.folder import load
from cjlink.store.upgrades import SCALE_INPUT
from cjlink.workflows.scale.options import NONE, ScaleOptions

_DIGESTS: dict[int, Callable[[Evidence], str]] = {1: digest_evidence, 2: digest_tally}


@frozen(eq=False)
class ScaleInput:
    """The evidence, and the other columns of `--items`, with a row for each of its items.

    `digest_scheme` says how the evidence is digested. A folder keeps the one that it began with.
    """

    evidence: Evidence
    item_columns: pd.DataFrame
    digest_scheme: int = field(default=2, kw_only=True)

    @property
    def evidence_digest(self) -> str:
        return _DIGESTS[self.digest_scheme](self.evidence)

    @property
    def listing(self) -> pd.DataFrame:
        return pd.concat([self.evidence.items, self.item_columns], axis=1)

    def without_words(self) -> "ScaleInput":
        """As a new folder may store it."""
        return evolve(self, evidence=with_wordless_clusters(self.evidence))


def cluster_column(name: str) -> str:
    """The column of the evidence that holds a cluster, however its heading was typed."""
    usual = {heading_key(heading): heading for heading in CLUSTER_HEADINGS}
    return JUDGE if name == JUDGE else CLUSTER + usual.get(heading_key(name), name)


@shown("Reading the judgements")
def scale_input(
    sources: Sequence[Any],
    items: Source | None,
    options: ScaleOptions,
    earlier: ScaleInput | None = None,
    lent: Reading | None = None,
    standing: Sequence[Item] = (),
) -> ScaleInput:
    """Read and join the sources. `earlier` is a folder's input, which lends its items' sets.

    `lent` has those of the options that were inherited, and so need not bear on these sources.
    `standing` are the items of a scale that anchors them, which a table of sets need not list.
    """
    lent = lent or Reading()
    if not sources:
        raise InputError("No judgements were given.", "Name at least one file or result folder.")
    files = [source for source in sources if not _is_read(source)]
    results = [_opened(source) for source in sources if _is_read(source)]
    if not files:
        _refuse_reading_again(options.beyond(lent))
    table = None if items is None else _item_table(items, options)
    listings = [each.listing for each in (earlier, *results) if each]
    if table:
        listings.append(listed_columns(table))

    # An item's set comes from --items, or else from a result that knows it.
    listed: Table | None = None
    if table and names_sets(table):
        known, listed = _with_sets_named(listings[-1:]), table
        ids = {item for _, item in known}
        if unlisted := [item for item in standing if item[1] not in ids]:
            known += unlisted
            listed = _as_table(known, f"{table.file} or the earlier scale")
    elif known := _with_sets_named(listings):
        listed = _as_table(known, "the earlier result")

    bodies = [in_sets(each.evidence, known) for each in results]
    barred = earlier.evidence.reading.exclude_judges if earlier else ()
    # An item that is to be excluded may be in none of the files, and so may a judge.
    held = [each.evidence for each in (earlier, *results) if each]
    gone = [item for body in held for item in body.reading.exclude_items]
    options = evolve(options, exclude_items=(*gone, *options.exclude_items))
    known_ids = [*gone, *(item for body in bodies for item in body.items["item_id"])]
    listed_ids = set(listings[-1]["item_id"]) if table and not names_sets(table) else set()
    read = None
    if results or barred:
        if files:
            by_all = evolve(options, exclude_judges=())
            read = _from_files(files, listed, by_all, known_ids, lent, listed_ids)
        evidence = pooled(bodies, read, options, barred)
    else:
        evidence = read = _from_files(files, listed, options, known_ids, lent, listed_ids)
    if table:
        refuse_garbled([Names.in_evidence(evidence), Names.in_table(table)])
        evidence = _with_listed(evidence, table, as_items(listings[-1]))
    evidence = evolve(_with_account(evidence), coded_files=read.coded_files if read else ())
    return ScaleInput(evidence, aligned(listings, evidence.items))


def _refuse_reading_again(options: ScaleOptions) -> None:
    for name in ("where", "columns", "outcomes", "ordered"):
        if is_given(getattr(options, name)):
            cause = f"A result's rows have been read already, so --{name} cannot apply to them."
            raise InputError(cause, "Give the files instead.")


def _item_table(items: Source, options: ScaleOptions) -> Table:
    table = item_table(items, options.encoding)
    marks = table.find(options.covariate) if options.covariate else None
    if marks is not None:
        table.numbers(marks, blank=True)  # Here a fault can still be given its file and row.
    return table


def _as_table(items: list[Item], name: str) -> Table:
    """Messages call it by this name."""
    return evolve(item_table(item_frame(set(items)), None), file=name)


def _with_sets_named(listings: Sequence[pd.DataFrame]) -> list[Item]:
    return [item for listing in listings for item in as_items(listing) if item[0]]


def _is_read(source: object) -> bool:
    is_folder = isinstance(source, str | PathLike) and Path(source).is_dir()
    return is_folder or isinstance(source, ScaleInput | Evidence)


def _opened(source: Any) -> ScaleInput:
    """A result's rows are read as they stand, so they are counted afresh."""
    if isinstance(source, Evidence):
        return ScaleInput(source, pd.DataFrame(index=source.items.index))
    if not isinstance(source, ScaleInput):
        stored = load(source)
        if "scale" in stored.manifest.parts:
            source = stored.get("input", ScaleInput)
        elif bodies := stored.evidence():
            source = _opened(pooled(bodies, None, Reading(distinct_files=True)))
        else:
            cause = f"This {stored.manifest.kind} holds no judgements."
            raise InputError(cause, "Give the files of judgements instead.", source)
    evidence: Evidence = source.evidence
    was = evidence.reading
    account = evolve(was, input_rows=len(evidence.rows), left_out={}, where={}, alike_by_chance=0)
    return ScaleInput(Evidence(evidence.rows, evidence.items, account), source.item_columns)


def in_sets(evidence: Evidence, known: list[Item]) -> Evidence:
    """Rows that named no sets take those that the other sources give their items."""
    if not known or evidence.sets != [""]:
        return evidence
    with_sets(evidence.rows, dict.fromkeys(known), "any set", "List it with its set in --items.")
    home = {item: set_id for set_id, item in known}
    placed = evidence.items[evidence.items["item_id"].isin(list(home))]
    return regrouped(evidence.with_rows(evidence.rows, placed), lambda item: home[item[1]])


def _from_files(
    files: Sequence[Any],
    listed: Table | None,
    options: ScaleOptions,
    known_ids: list[str],
    lent: Reading,
    listed_ids: set[str],
) -> Evidence:
    """A cluster's column is kept as digests, and never as a prompt's own words."""
    usual = {JUDGE, *(CLUSTER + heading for heading in CLUSTER_HEADINGS)}
    asked = [x for x in options.clusters if x != NONE and cluster_column(x) not in usual]
    numbers = [heading for x in options.adjust for heading in (x.first, x.second)]
    in_words = [*numbers, options.each] if options.each else numbers
    keep = list(dict.fromkeys([*asked, *in_words]))
    reading = table_options(options.reading, keep)
    evidence = read_files(files, listed, reading, known_ids, lent, listed_ids)
    rows = evidence.rows
    for name in asked:
        names = each(cluster_name, rows[KEPT + name].to_numpy(object))
        rows[cluster_column(name)] = pd.Series(names, dtype=object)
    unwanted = [KEPT + name for name in asked if name not in in_words]
    return evolve(evidence, rows=rows.drop(columns=unwanted))


def _with_listed(evidence: Evidence, table: Table, listed: list[Item]) -> Evidence:
    """With the listed items that nobody judged. A list without sets must be about these items."""
    own = as_items(evidence.items)
    if not names_sets(table):
        ids = {item for _, item in own}
        if not any(item in ids for _, item in listed):
            mend = "List the items as the judgements name them."
            raise unknown_id(listed[0][1], ids, "the judgements", mend, table.file)
        listed = listed if evidence.sets == [""] else own
    listed = [item for item in listed if item[1] not in evidence.reading.exclude_items]
    items = evidence.items
    if not set(listed) <= set(own):
        items = item_frame({*own, *as_items(all_items(evidence.rows, listed))})
    encodings = (*evidence.reading.encodings, *other_encoding(table.file, table.encoding))
    account = evolve(evidence.reading, encodings=tuple(dict.fromkeys(encodings)))
    return Evidence(evidence.rows, items, account)


def _with_account(evidence: Evidence) -> Evidence:
    """Lines with no outcome are counted as left out, though the evidence keeps them."""
    rows, account = evidence.rows, evidence.reading
    skipped = rows["y_A"].isna()
    if skipped.all():
        file = rows["file"].iloc[0] if len(rows) else None
        raise InputError("No row has an outcome.", "Check the column of outcomes.", file)
    left_out = dict(account.left_out)
    if skipped.any():
        lines = int(skipped.groupby([rows["file"], rows["row"], rows["judge"]]).all().sum())
        if lines:
            left_out["no_outcome"] = lines
    account = evolve(account, left_out=left_out, input_rows=account.input_rows or len(rows))
    return Evidence(without_folders(rows), evidence.items[ITEM_COLUMNS], account)


record(ScaleInput, "evidence item_columns digest_scheme", SCALE_INPUT)
