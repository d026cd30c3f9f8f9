"""`read_judgements`: users' files → `Evidence`."""

from collections import Counter
from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.errors import InputError
from cjlink.evidence.account import Account
from cjlink.evidence.criteria import refuse_pooled_criteria
from cjlink.evidence.formats.lines import SMALLER
from cjlink.evidence.garbling import Names, refuse_garbled
from cjlink.evidence.identity import identified, ids_can_wait, observation_ids, refuse_overlaps
from cjlink.evidence.item_columns import item_table
from cjlink.evidence.item_tables import listed_items
from cjlink.evidence.layouts import by_position
from cjlink.evidence.options import Reading, Values
from cjlink.evidence.pack_layouts import holds_packs
from cjlink.evidence.pack_rows import pack_rows
from cjlink.evidence.reader import Source, read_table
from cjlink.evidence.rows import JUDGEMENT_HEADINGS, table_rows, with_roles
from cjlink.evidence.sets import Item, all_items, refuse_twins, with_sets
from cjlink.evidence.table import Table
from cjlink.evidence.table_options import TableOptions, table_options
from cjlink.evidence.weights import weighted
from cjlink.model import Ints, limits
from cjlink.model.columns import factorize
from cjlink.model.evidence import RANKING, ROW_COLUMNS, WEIGHT, Evidence
from cjlink.options import takes


@takes(Reading)
def read_judgements(
    source: Source | Table | Sequence[Source | Table] | Evidence,
    *,
    items: Source | Table | None = None,
    keep: Values | None = None,
    earlier: Reading | None = None,
    **reading: Any,
) -> Evidence:
    """Read one or more tables of judgements, in any known layout.

    Parameters
    ----------
    source : path, DataFrame, or a sequence of them
        The judgements. Evidence that has been read already is returned as it is.
    items : path or DataFrame, optional
        A table of each item's set.
    keep : str or iterable of str, optional
        Headings of columns to keep beside the rows, as `kept:HEADING`.
    earlier : Reading, optional
        The options of an earlier batch. A choice that is among them need match no row of this one.

    Returns
    -------
    Evidence
        The rows and the items. Its `reading` counts the rows that were left out, by reason.

    Raises
    ------
    InputError
        If a table is faulty or could mean two things. It names the file, row, cause and mend.

    Examples
    --------
    >>> matches = pd.DataFrame({"a": ["p", "q"], "b": ["q", "r"], "result": ["H", "D"]})
    >>> codes = {"first": "H", "second": "A", "tie": "D"}
    >>> read_judgements(matches, outcomes=codes).rows["y_A"].tolist()
    [1.0, 0.5]
    """
    asked = Reading.of(reading)
    options = table_options(asked, keep)
    if isinstance(source, Evidence):
        if asked != Reading() or options.keep or items is not None:
            cause = "These judgements have been read already, so reading options cannot apply."
            raise InputError(cause, "Give the options with the files instead.")
        return source
    if isinstance(source, str) or not isinstance(source, Sequence):
        source = [source]
    return read_files(source, items, options, earlier=earlier)


def read_files(
    sources: Sequence[Source | Table],
    items: Source | Table | None,
    options: TableOptions,
    known_items: Collection[str] = (),
    earlier: Reading | None = None,
    listed_ids: Collection[str] = (),
) -> Evidence:
    """An item that is to be excluded may be among the `known_items` and in none of the files.

    `listed_ids` are those of a list of items that names no sets. Their spellings are meant.
    """
    asked = options.asked
    account = Account(options, items=set(known_items))
    has_others = len(sources) > 1 or items is not None
    rows, source_numbers, file = _read_rows(sources, account, asked.encoding, has_others)
    if items is not None:
        items = item_table(items, asked.encoding)
        account.names.append(Names.in_table(items))
    refuse_garbled(account.names)
    account.check_choices(file, earlier)
    account.check_rows_remain(file)
    return _evidence(rows, source_numbers, account, items, listed_ids)


def read_apart(tables: Sequence[Table], options: Sequence[TableOptions]) -> list[Evidence]:
    """Read each table as evidence of its own. The options may differ in their columns.

    As with the files of one reading, a chosen value or an excluded judge need be in only one.
    """
    if not tables:
        return []
    accounts = [Account(own) for own in options]
    parts = [
        _read_rows([table], account, encoding=None, has_others=False)
        for table, account in zip(tables, accounts, strict=True)
    ]
    together = Account(options[0])
    for account in accounts:
        together.judges |= account.judges
        together.items |= account.items
        for heading, values in account.values.items():
            together.values[heading] |= values
    together.check_choices(None)
    found = []
    for (rows, source_numbers, file), account in zip(parts, accounts, strict=True):
        account.check_rows_remain(file)
        found.append(identified(_evidence(rows, source_numbers, account)))
    return found


def _evidence(
    rows: pd.DataFrame,
    source_numbers: Ints,
    account: Account,
    items: Table | None = None,
    listed_ids: Collection[str] = (),
) -> Evidence:
    asked = account.options.asked
    listed: list[Item] = []
    if items is not None:
        some_lack_a_set = "" in factorize(rows["A_set"])[1]
        listed, table = listed_items(items, asked.encoding, unique_ids=some_lack_a_set)
        listed = [(set_id, item) for set_id, item in listed if item not in asked.exclude_items]
        mend = "List it with its set in --items, or correct its ID."
        rows = with_sets(rows, listed, f"any set of {table.file}", mend)
        account.note_encoding(table)
    rows = weighted(rows)
    known = all_items(rows, listed, listed_ids)
    refuse_twins(rows, ["judge"], factorize(rows["judge"])[1], "judges")
    refuse_pooled_criteria(rows, account.criterion_heading, account.criteria)
    alike = 0 if asked.distinct_files else refuse_overlaps(rows, source_numbers)
    if not ids_can_wait(rows, source_numbers):
        ids = observation_ids(rows, source_numbers, asked.distinct_files)
        rows["observation_id"] = pd.Series(ids, dtype=object, copy=False)
    further = sorted(set(rows.columns) - set(ROW_COLUMNS))
    return Evidence(
        rows[[*ROW_COLUMNS, *further]],
        known,
        evolve(account.record(), alike_by_chance=alike, weighted=WEIGHT in rows),
        coded_files=tuple(account.coded_files),
    )


def _read_rows(
    sources: Sequence[Source | Table], account: Account, encoding: str | None, has_others: bool
) -> tuple[pd.DataFrame, Ints, str | None]:
    """All the rows in file order, the number of each one's source, and the file if it is alone.

    `has_others` says that the names in these tables must match those in another.
    """
    options = account.options
    if not sources:
        raise InputError("No judgements were given.", "Name at least one file.")
    files = [Path(source).resolve() for source in sources if isinstance(source, str | PathLike)]
    if repeated := [file for file, times in Counter(files).items() if times > 1]:
        raise InputError("This file is named twice.", "Name it once.", repeated[0].name)
    expect = (
        *JUDGEMENT_HEADINGS,
        *(x for own in options.columns.values() for x in (own, *own.split("+"))),
    )
    header = not by_position(options.columns)
    parts: list[pd.DataFrame] = []
    n_rows = judgements = 0
    for source in sources:
        table = read_table(source, expect=expect, header=header, encoding=encoding)
        table, roles = with_roles(table, options)
        rows_of = pack_rows if holds_packs(roles) else table_rows
        part, left_out, directions = rows_of(table, roles, options)
        if RANKING not in part and "item" not in roles:  # The column held something else.
            roles.pop("ranking", None)
        parts.append(part)
        account.add(table, roles, left_out, directions)
        if has_others:
            account.note_names(table, roles)
        n_rows += len(part)
        judgements += int(part["count"].sum())
        limits.refuse_past(limits.ROWS, n_rows, "rows", SMALLER, table.file)
        mend = "Check the counts."
        limits.refuse_past(limits.JUDGEMENTS, judgements, "judgements", mend, table.file)
    numbers = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    only_file = table.file if len(sources) == 1 else None
    return pd.concat(parts, ignore_index=True), numbers, only_file
