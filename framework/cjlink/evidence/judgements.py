"""`read_judgements`: users' files → `Evidence`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from cjlink.errors import InputError
from cjlink.evidence.formats import SMALLER
from cjlink.evidence.identity import observation_ids
from cjlink.evidence.layouts import JUDGEMENT_HEADINGS, by_position, named_roles
from cjlink.evidence.lists import listed_items
from cjlink.evidence.reader import Source, read_table
from cjlink.evidence.rows import table_rows
from cjlink.evidence.sets import Item, all_items, refuse_self_pairs, refuse_twins, with_sets
from cjlink.evidence.table import Table
from cjlink.model import limits
from cjlink.model.arrays import Ints
from cjlink.model.evidence import ROW_COLUMNS, Evidence


def read_judgements(
    source: Source | Table | Sequence[Source | Table] | Evidence,
    *,
    items: Source | None = None,
    columns: Mapping[str, str] | None = None,
    ordered: bool | None = None,
    distinct_files: bool = False,
    encoding: str | None = None,
) -> Evidence:
    """Read one or more tables of judgements, in any known layout.

    `items` lists each item's set. `columns` maps roles to headings, as in
    `{"winner": "Won", "loser": "Lost"}`, or to positions from 1 in a file with no header.
    `ordered` says whether the columns give the order of presentation. `distinct_files` says that
    rows which two files share are separate judgements, and not an overlap of exports.
    """
    if isinstance(source, Evidence):
        if columns or distinct_files or any(x is not None for x in (items, ordered, encoding)):
            cause = "These judgements have been read already, so reading options cannot apply."
            raise InputError(cause, "Give the options with the files instead.")
        return source
    sources = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    rows, source_numbers = _read_rows(sources, named_roles(columns), ordered, encoding)
    listed: list[Item] = []
    if items is not None:
        listed, file = listed_items(items, encoding, unique_ids="" in set(rows["A_set"]))
        rows = with_sets(rows, listed, f"any set of {file}", "Add it to that list, with its set.")
    refuse_self_pairs(rows)
    known = all_items(rows, listed)
    judges = rows["judge"].to_numpy(dtype=object)
    refuse_twins(rows, judges, pd.unique(judges), "judges")
    ids = observation_ids(rows, source_numbers, distinct_files)
    rows["observation_id"] = pd.Series(ids, dtype=object)
    return Evidence(rows[list(ROW_COLUMNS)], known)


def _read_rows(
    sources: Sequence[Source | Table],
    named: Mapping[str, str],
    ordered: bool | None,
    encoding: str | None,
) -> tuple[pd.DataFrame, Ints]:
    """All the rows in file order, and the number of the source that each came from."""
    if not sources:
        raise InputError("No judgements were given.", "Name at least one file.")
    files = [Path(source).resolve() for source in sources if isinstance(source, str | PathLike)]
    if repeated := [file for file, times in Counter(files).items() if times > 1]:
        raise InputError("This file is named twice.", "Name it once.", repeated[0].name)
    expect, header = (*JUDGEMENT_HEADINGS, *named.values()), not by_position(named)
    parts: list[pd.DataFrame] = []
    for source in sources:
        table = read_table(source, expect=expect, header=header, encoding=encoding)
        parts.append(table_rows(table, named, ordered))
        if table.from_file and parts[-1].empty:
            raise table.error("Every count is 0, so there are no judgements.", "Check the file.")
        limits.refuse_past(limits.ROWS, sum(map(len, parts)), "rows", SMALLER, table.file)
        judgements = sum(int(part["count"].sum()) for part in parts)
        mend = "Check the counts."
        limits.refuse_past(limits.JUDGEMENTS, judgements, "judgements", mend, table.file)
    numbers = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return pd.concat(parts, ignore_index=True), numbers
