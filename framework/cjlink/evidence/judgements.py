"""`read_judgements`: users' files → `Evidence`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.errors import InputError
from cjlink.evidence.formats.lines import SMALLER
from cjlink.evidence.identity import observation_ids
from cjlink.evidence.layouts import JUDGEMENT_HEADINGS, Roles, by_position, named_roles
from cjlink.evidence.lists import listed_items
from cjlink.evidence.options import ReadingOptions, Values, outcome_codes, texts
from cjlink.evidence.reader import Source, read_table
from cjlink.evidence.rows import table_rows, with_roles
from cjlink.evidence.sets import Item, all_items, refuse_twins, with_sets
from cjlink.evidence.table import Table, refuse_absent
from cjlink.model import limits
from cjlink.model.arrays import Ints
from cjlink.model.evidence import LEFT_OUT, ROW_COLUMNS, Evidence, ReadingRecord


def read_judgements(
    source: Source | Table | Sequence[Source | Table] | Evidence,
    *,
    items: Source | None = None,
    columns: Mapping[str, str] | None = None,
    outcomes: Mapping[str, Values] | None = None,
    where: Mapping[str, Values] | None = None,
    exclude_judges: Values | None = None,
    keep: Values | None = None,
    ordered: bool | None = None,
    distinct_files: bool = False,
    encoding: str | None = None,
) -> Evidence:
    """Read one or more tables of judgements, in any known layout.

    Parameters
    ----------
    source : path, DataFrame, or a sequence of them
        The judgements. Evidence that has been read already is returned as it is.
    items : path or DataFrame, optional
        A table of each item's set.
    columns : mapping, optional
        The heading of each role that is not recognised, as in `{"winner": "Best"}`, or its position
        from 1 in a file with no header. `"none"` says that no column has the role.
    outcomes : mapping, optional
        The code or codes for `first`, `second`, `tie` and `skip` in the column of outcomes.
    where : mapping, optional
        For each column, the value or values of which a row must have one to be read.
    exclude_judges : str or iterable of str, optional
        The judges whose rows are left out.
    keep : str or iterable of str, optional
        Headings of columns to keep beside the rows, as `kept:HEADING`.
    ordered : bool, optional
        Whether the columns give the order of presentation. By default the layout says.
    distinct_files : bool, default False
        Whether rows that two files share are separate judgements, and not an overlap of exports.
    encoding : str, optional
        The encoding of text files that have no byte-order mark. By default it is detected.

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
    options = ReadingOptions(
        columns=named_roles(columns),
        ordered=ordered,
        outcomes=outcome_codes(outcomes),
        where={str(heading): texts(values) for heading, values in (where or {}).items()},
        exclude_judges=texts(exclude_judges),
        keep=texts(keep),
    )
    if isinstance(source, Evidence):
        given = (columns, outcomes, where, options.exclude_judges, options.keep, distinct_files)
        if any(given) or any(option is not None for option in (items, ordered, encoding)):
            cause = "These judgements have been read already, so reading options cannot apply."
            raise InputError(cause, "Give the options with the files instead.")
        return source
    sources = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    rows, source_numbers, record = _judgement_rows(_tables(sources, options, encoding), options)
    listed: list[Item] = []
    if items is not None:
        listed, table = listed_items(items, encoding, unique_ids=not all(rows["A_set"].tolist()))
        mend = "Add it to that list, with its set."
        rows = with_sets(rows, listed, f"any set of {table.file}", mend)
        record = evolve(record, encodings=record.encodings + _encodings([table]))
    known = all_items(rows, listed)
    judges = rows["judge"].to_numpy(dtype=object)
    refuse_twins(rows, judges, dict.fromkeys(judges.tolist()), "judges")
    ids = observation_ids(rows, source_numbers, distinct_files)
    rows["observation_id"] = pd.Series(ids, dtype=object)
    further = sorted(set(rows.columns) - set(ROW_COLUMNS))
    return Evidence(rows[[*ROW_COLUMNS, *further]], known, record)


def _tables(
    sources: Sequence[Source | Table], options: ReadingOptions, encoding: str | None
) -> list[tuple[Table, Roles]]:
    if not sources:
        raise InputError("No judgements were given.", "Name at least one file.")
    files = [Path(source).resolve() for source in sources if isinstance(source, str | PathLike)]
    if repeated := [file for file, times in Counter(files).items() if times > 1]:
        raise InputError("This file is named twice.", "Name it once.", repeated[0].name)
    expect = (*JUDGEMENT_HEADINGS, *options.columns.values())
    header = not by_position(options.columns)
    tables: list[tuple[Table, Roles]] = []
    for source in sources:
        table = read_table(source, expect=expect, header=header, encoding=encoding)
        tables.append(with_roles(table, options))
        rows = sum(len(table) for table, _ in tables)
        limits.refuse_past(limits.ROWS, rows, "rows", SMALLER, table.file)
    _refuse_absent_values(tables, options)
    return tables


def _refuse_absent_values(tables: list[tuple[Table, Roles]], options: ReadingOptions) -> None:
    """A value need be in only one of the tables."""
    for heading, values in options.where.items():
        columns = [(table, table.column(heading)) for table, _ in tables]
        refuse_absent(columns, values, f"under {heading!r}")
    if options.exclude_judges:
        judges = [(table, roles["judge"]) for table, roles in tables if "judge" in roles]
        if not judges:
            cause = "No column names the judges, so none can be excluded."
            raise tables[0][0].error(cause, "Name it with --columns judge=HEADING.")
        refuse_absent(judges, options.exclude_judges, "as its judge")


def _judgement_rows(
    tables: list[tuple[Table, Roles]], options: ReadingOptions
) -> tuple[pd.DataFrame, Ints, ReadingRecord]:
    """All the rows in file order, the number of the table that each came from, and the account."""
    parts: list[pd.DataFrame] = []
    left_out: Counter[str] = Counter()
    for table, roles in tables:
        part, unused = table_rows(table, roles, options)
        parts.append(part)
        left_out += unused
        limits.refuse_past(limits.ROWS, sum(map(len, parts)), "rows", SMALLER, table.file)
        judgements = sum(int(part["count"].sum()) for part in parts)
        mend = "Check the counts."
        limits.refuse_past(limits.JUDGEMENTS, judgements, "judgements", mend, table.file)
    record = ReadingRecord(
        input_rows=sum(len(table) for table, _ in tables),
        left_out={reason: left_out[reason] for reason in LEFT_OUT if left_out[reason]},
        where=options.where,
        exclude_judges=options.exclude_judges,
        encodings=_encodings([table for table, _ in tables]),
    )
    rows = pd.concat(parts, ignore_index=True)
    # A program may pass a DataFrame that has no judgements yet.
    from_file = any(table.from_file for table, _ in tables)
    if rows.empty and (from_file or left_out.total() > left_out["zero_count"]):
        reasons = "; ".join(f"{n:,} {LEFT_OUT[reason]}" for reason, n in record.left_out.items())
        cause = f"There are no judgements, since every row is left out: {reasons}."
        raise tables[0][0].error(cause, "Check the file and the options.")
    return rows, np.repeat(np.arange(len(parts)), [len(part) for part in parts]), record


def _encodings(tables: list[Table]) -> tuple[tuple[str, str], ...]:
    return tuple((Path(t.file).name, t.encoding) for t in tables if t.encoding != "utf-8")
