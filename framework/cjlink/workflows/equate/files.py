"""The files that the command names → the inputs of an equating."""

from collections import Counter
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from cjlink.errors import InputError
from cjlink.evidence import JUDGEMENT_HEADINGS, Table, is_judgement_table, read_table
from cjlink.evidence.account import other_encoding
from cjlink.evidence.judgements import read_apart
from cjlink.evidence.layouts import by_position, is_winner_first
from cjlink.evidence.options import parse_side_where
from cjlink.evidence.row_forms import without_folders
from cjlink.evidence.rows import layout_gives_order, with_roles
from cjlink.evidence.table_options import TableOptions
from cjlink.model.evidence import ReadingRecord
from cjlink.workflows.equate.anchors import LOCATION_HEADINGS, SIDES, anchors_by_side
from cjlink.workflows.equate.bank_file import BANK_HEADINGS, read_bank
from cjlink.workflows.equate.inputs import Order, SideInput
from cjlink.workflows.equate.record import load_equating


@frozen(kw_only=True)
class SideOptions:
    """The options for reading the two sides."""

    judgements: TableOptions
    where: tuple[str | None, str | None]
    """Each side's own conditions, with commas between."""
    clusters: tuple[str, str]
    """The heading that stands for each side's judges, "none", or "" for the usual one."""
    ordered: bool | None
    encoding: str | None
    anchors: Path | None
    bank: dict[str, Any]
    """The `covariance`, `df` and `m` of the last bank file, each None if it is not given."""


def read_sides(paths: tuple[Path, Path], how: SideOptions) -> tuple[SideInput, SideInput]:
    """Each is a judgement file, a bank file, or a stored equating, whose bank is meant."""
    options = [_clustered_by(heading, how.judgements) for heading in how.clusters]
    tables = {
        at: _table(path, options[at], how.encoding)
        for at, path in enumerate(paths)
        if not path.is_dir()
    }
    banks = [at for at, table in tables.items() if _is_bank(table, options[at])]
    judged = [at for at in tables if at not in banks]
    _refuse_idle_options(how, bool(banks), judged)
    wheres = [
        parse_side_where(text or "", f"--{side}-where")
        for side, text in zip(SIDES, how.where, strict=True)
    ]
    parts = {at: table.where(wheres[at]) if wheres[at] else table for at, table in tables.items()}
    read = read_apart([parts[at] for at in judged], [options[at] for at in judged])
    evidence = dict(zip(judged, read, strict=True))
    sides = []
    for at, (path, where) in enumerate(zip(paths, wheres, strict=True)):
        name = path.resolve().name
        if at not in tables:
            if where:
                raise InputError("A folder has no rows to choose.", "Give its equated.csv.", path)
            sides.append(SideInput(name, bank=load_equating(path).equated))
            continue
        table, part = tables[at], parts[at]
        own = _own_choice(table, part, where)
        # The name heads the page, so it cannot hold the values, which may be judges' names.
        name += f" (part {at + 1})" if where else ""
        side = SideInput(name, unselected_rows=len(table) - len(part))
        if found := evidence.get(at):
            reading = _both_choices(own, found.reading)
            found = evolve(found, rows=without_folders(found.rows), reading=reading)
            cluster = "" if how.clusters[at] == "none" else how.clusters[at]
            order = _order(part, options[at], how.ordered)
            sides.append(evolve(side, evidence=found, cluster=cluster, order=order))
        else:
            bank = read_bank(part, encoding=how.encoding, **(how.bank if at == banks[-1] else {}))
            extreme = ReadingRecord(left_out={"extreme": len(part) - len(bank.table)})
            sides.append(evolve(side, bank=bank, bank_reading=_both_choices(own, extreme)))
    first, second = sides
    if how.anchors is None:
        return first, second
    one, other = ([] if side.bank else side.ids for side in sides)
    anchors = anchors_by_side(how.anchors, (one, other), how.encoding)
    return evolve(first, anchors=anchors[0]), evolve(second, anchors=anchors[1])


def _clustered_by(heading: str, options: TableOptions) -> TableOptions:
    return evolve(options, columns={**options.columns, "judge": heading}) if heading else options


def _order(table: Table, options: TableOptions, stated: bool | None) -> Order:
    """What is stated holds for each side whose layout can give an order."""
    pairs, roles = with_roles(table, options)
    if stated is False or is_winner_first(roles) or pairs is not table:
        return "unknown"
    if stated:
        return "stated"
    return "layout" if layout_gives_order(table, roles) else "unknown"


def _refuse_idle_options(how: SideOptions, any_bank: bool, judged: list[int]) -> None:
    for at, side in enumerate(SIDES):
        if at not in judged and how.clusters[at] not in ("", how.clusters[1 - at]):
            cause = f"--{side}-cluster reads judgements, and the {side} side is a bank."
            raise InputError(cause, "Leave it out.")
    if not any_bank and any(value is not None for value in how.bank.values()):
        cause = "--covariance, --df and --m describe a bank file, and neither side is one."
        raise InputError(cause, "Leave them out.")
    options = how.judgements
    if not judged and (options.outcomes or options.asked.where or options.asked.exclude_judges):
        cause = "--outcomes, --where and --exclude-judge read judgements, and neither side has any."
        raise InputError(cause, "Leave them out. --first-where and --second-where suit a bank.")


def _own_choice(table: Table, part: Table, where: dict[str, tuple[str, ...]]) -> ReadingRecord:
    """The record of `--first-where` or `--second-where`."""
    return ReadingRecord(
        input_rows=len(table),
        left_out={"where": len(table) - len(part)},
        where=where,
        encodings=other_encoding(table.file, table.encoding),
    )


def _both_choices(own: ReadingRecord, then: ReadingRecord) -> ReadingRecord:
    """One record of a side's own choice of rows, and of the reading of those rows."""
    unchosen = own.left_out["where"]
    both = {
        heading: tuple(value for value in values if value in then.where.get(heading, values))
        for heading, values in own.where.items()
    }
    return evolve(
        own,
        input_rows=own.input_rows if then.input_rows is None else unchosen + then.input_rows,
        left_out=dict(Counter(own.left_out) + Counter(then.left_out)),
        where=then.where | both,
        exclude_judges=then.exclude_judges,
    )


def _table(path: Path, options: TableOptions, encoding: str | None) -> Table:
    columns = options.columns
    expect, header = (
        (*JUDGEMENT_HEADINGS, *BANK_HEADINGS, *columns.values()),
        not by_position(columns),
    )
    table = read_table(path, expect=expect, header=header, encoding=encoding)
    # A bank has a header, even beside judgements that have none.
    if not header and "location" in map(str.casefold, table.cells[0]):
        return read_table(path, expect=expect, encoding=encoding)
    return table


def _is_bank(table: Table, options: TableOptions) -> bool:
    headings = [name for name in options.columns.values() if name != "none"]
    named = bool(headings) and all(table.find(name) is not None for name in headings)
    return table.find(*LOCATION_HEADINGS) is not None and not (named or is_judgement_table(table))
