"""The files that the command names → the inputs of an equating."""

from collections import Counter
from pathlib import Path

from attrs import evolve, frozen

from cjlink.errors import InputError
from cjlink.evidence import ITEM_HEADINGS, JUDGEMENT_HEADINGS, Table, is_judgement_table, read_table
from cjlink.evidence.account import other_encoding
from cjlink.evidence.conditions import condition
from cjlink.evidence.garbling import Names, refuse_garbled
from cjlink.evidence.judgements import read_apart
from cjlink.evidence.layouts import by_position, is_matrix, is_winner_first
from cjlink.evidence.nesting import unnested, with_annotations
from cjlink.evidence.options import parse_side_where
from cjlink.evidence.row_forms import without_folders
from cjlink.evidence.rows import layout_gives_order, with_roles
from cjlink.evidence.table import heading_key
from cjlink.evidence.table_options import TableOptions, table_options
from cjlink.model.evidence import Evidence, ReadingRecord
from cjlink.workflows.equate.bank_file import BANK_HEADINGS, read_bank
from cjlink.workflows.equate.inputs import Inputs, Order, SideInput
from cjlink.workflows.equate.objects import (
    LOCATION_HEADINGS,
    SIDES,
    anchors_by_side,
    common_objects,
)
from cjlink.workflows.equate.options import EquateOptions
from cjlink.workflows.equate.record import load_equating


@frozen(eq=False, kw_only=True)
class _SideFile:
    """A side's table, and the part of it that `--first-where` or `--second-where` chose."""

    name: str
    whole: Table
    chosen: Table
    where: dict[str, tuple[str, ...]]
    cluster: str
    options: TableOptions
    is_bank: bool

    @property
    def unselected_rows(self) -> int:
        return len(self.whole) - len(self.chosen)


def read_inputs(first: Path, second: Path, options: EquateOptions, seed: int) -> Inputs:
    """Read the two sides, and the files that the options name.

    Parameters
    ----------
    first, second : Path
        Each is a judgement file, a bank file, or a stored equating, whose bank is meant.
    options : EquateOptions
    seed : int

    Returns
    -------
    Inputs
    """
    sides = _read_sides({"first": first, "second": second}, options)
    if options.anchors:
        sides = _with_anchors(sides, options)
    if not options.objects and (options.match or options.only_listed):
        raise InputError("--match and --only-listed need a table.", "Give it as --objects.")
    known = sides[0].ids, sides[1].ids
    pairs = common_objects(
        known, options.objects or None, options.only_listed, options.match, options.encoding
    )
    return Inputs(sides, pairs, options.without_paths(), seed)


def _read_sides(paths: dict[str, Path], options: EquateOptions) -> tuple[SideInput, SideInput]:
    # Each side's order is kept beside its evidence, for a contract that fits a side bias.
    unordered = table_options(evolve(options.reading, ordered=False))
    files = {
        side: _side_file(side, path, unordered, options)
        for side, path in paths.items()
        if not path.is_dir()
    }
    banks = [side for side, file in files.items() if file.is_bank]
    judged = [side for side, file in files.items() if not file.is_bank]
    _refuse_idle_options(options, banks, judged)
    stored = {
        side: _of_folder(path, _own_where(side, options))
        for side, path in paths.items()
        if side not in files
    }
    _refuse_garbled(files, stored, options)

    tables = [files[side].chosen for side in judged]
    read = read_apart(tables, [files[side].options for side in judged])
    evidence = dict(zip(judged, read, strict=True))

    def side_input(side: str) -> SideInput:
        if side in judged:
            return _of_judgements(files[side], evidence[side], options.ordered)
        if side in banks:
            return _of_bank(files[side], options, is_described=side == banks[-1])
        return stored[side]

    return side_input("first"), side_input("second")


def _refuse_garbled(
    files: dict[str, _SideFile], stored: dict[str, SideInput], options: EquateOptions
) -> None:
    """An object whose name is garbled on one side would pass for two that are not common."""
    tables = [file.whole for file in files.values()]
    if options.objects and options.match:
        expect = (*ITEM_HEADINGS, options.match)
        tables.append(read_table(options.objects, expect=expect, encoding=options.encoding))
    of_folders = [Names.of(side.name, (), side.ids) for side in stored.values()]
    refuse_garbled([*map(Names.in_table, tables), *of_folders])


def _own_where(side: str, options: EquateOptions) -> dict[str, tuple[str, ...]]:
    conditions = options.first_where if side == "first" else options.second_where
    return parse_side_where(conditions or "", f"--{side}-where")


def _side_file(side: str, path: Path, shared: TableOptions, options: EquateOptions) -> _SideFile:
    position = SIDES.index(side)
    cluster = options.side_clusters[position]
    own = evolve(shared, columns={**shared.columns, "judge": cluster}) if cluster else shared
    table = _table(path, own, options.encoding)
    name = path.resolve().name
    where = _own_where(side, options)
    table = unnested(with_annotations(table), (condition(key)[0] for key in where))
    if where:
        # The name heads the page, so it cannot hold the values, which may be judges' names.
        name += f" (part {position + 1})"
    return _SideFile(
        name=name,
        whole=table,
        chosen=table.where(where) if where else table,
        where=where,
        cluster="" if cluster == "none" else cluster,
        options=own,
        is_bank=_is_bank(table, own),
    )


def _table(path: Path, options: TableOptions, encoding: str | None) -> Table:
    expect = (*JUDGEMENT_HEADINGS, *BANK_HEADINGS, *options.columns.values())
    has_header = not by_position(options.columns)
    table = read_table(path, expect=expect, header=has_header, encoding=encoding)
    # A bank has a header, even beside judgements that have none.
    if not has_header and "location" in map(str.casefold, table.cells[0]):
        return read_table(path, expect=expect, encoding=encoding)
    return table


def _is_bank(table: Table, options: TableOptions) -> bool:
    if table.find(*LOCATION_HEADINGS) is None:
        return False
    headings = [name for name in options.columns.values() if name != "none"]
    if headings and all(table.find(name) is not None for name in headings):
        return False
    return not is_judgement_table(table)


def _refuse_idle_options(options: EquateOptions, banks: list[str], judged: list[str]) -> None:
    """`banks` and `judged` are the sides whose files hold those."""
    first, second = options.side_clusters
    for side, cluster in (("first", first), ("second", second)):
        if side not in judged and cluster and first != second:
            cause = f"--{side}-cluster reads judgements, and the {side} side is a bank."
            raise InputError(cause, "Leave it out.")
    describes_a_bank = options.covariance or options.df is not None or options.m is not None
    if describes_a_bank and not banks:
        cause = "--covariance, --df and --m describe a bank file, and neither side is one."
        raise InputError(cause, "Leave them out.")
    if (options.outcomes or options.where or options.exclude_judges) and not judged:
        cause = "--outcomes, --where and --exclude-judge read judgements, and neither side has any."
        raise InputError(cause, "Leave them out. --first-where and --second-where suit a bank.")
    if options.exclude_items and not judged:
        cause = "--exclude-item reads judgements, and neither side has any."
        raise InputError(cause, "Leave it out. --first-where and --second-where suit a bank.")
    if options.distinct_files:
        cause = "--distinct-files is for files that are pooled, and each side is read by itself."
        raise InputError(cause, "Leave it out. --independent says that the sides share nothing.")


def _of_judgements(file: _SideFile, evidence: Evidence, ordered: bool | None) -> SideInput:
    reading = _whole_reading(file, evidence.reading)
    return SideInput(
        file.name,
        evidence=evolve(evidence, rows=without_folders(evidence.rows), reading=reading),
        unselected_rows=file.unselected_rows,
        cluster=file.cluster,
        order=_order(file, ordered),
    )


def _order(file: _SideFile, stated: bool | None) -> Order:
    """What is stated holds for each side whose layout can give an order."""
    table, roles = with_roles(file.chosen, file.options)
    if stated is False or is_winner_first(roles) or is_matrix(file.chosen):
        return "unknown"
    if stated:
        return "stated"
    return "layout" if layout_gives_order(table, roles) else "unknown"


def _of_bank(file: _SideFile, options: EquateOptions, is_described: bool) -> SideInput:
    """`is_described` says that `--covariance`, `--df` and `--m` are this bank's."""
    if is_described:
        bank = read_bank(
            file.chosen,
            covariance=options.covariance or None,
            df=options.df,
            m=options.m,
            encoding=options.encoding,
        )
    else:
        bank = read_bank(file.chosen, encoding=options.encoding)
    of_chosen = ReadingRecord(left_out={"extreme": len(file.chosen) - len(bank.table)})
    return SideInput(
        file.name,
        bank=bank,
        unselected_rows=file.unselected_rows,
        bank_reading=_whole_reading(file, of_chosen),
    )


def _of_folder(folder: Path, where: dict[str, tuple[str, ...]]) -> SideInput:
    if where:
        raise InputError("A folder has no rows to choose.", "Give its equated.csv.", folder)
    return SideInput(folder.resolve().name, bank=load_equating(folder).equated)


def _whole_reading(file: _SideFile, of_chosen: ReadingRecord) -> ReadingRecord:
    """One record of a side's own choice of rows, and of the reading of those rows."""
    chosen_rows = len(file.chosen) if of_chosen.input_rows is None else of_chosen.input_rows
    left_out = Counter(where=file.unselected_rows) + Counter(of_chosen.left_out)
    where = dict(of_chosen.where)
    chosen_by = set()
    for name, values in file.where.items():
        heading, wanted = condition(name)
        chosen_by.add(heading_key(heading))
        if wanted:
            where[name] = tuple(value for value in values if value in where.get(name, values))
        else:
            where[name] = tuple(dict.fromkeys([*where.get(name, ()), *values]))
    return evolve(
        of_chosen,
        input_rows=file.unselected_rows + chosen_rows,
        left_out=dict(left_out),
        where=where,
        ordered=None,
        unused_columns=tuple(
            x for x in of_chosen.unused_columns if heading_key(x) not in chosen_by
        ),
        encodings=other_encoding(file.whole.file, file.whole.encoding),
    )


def _with_anchors(
    sides: tuple[SideInput, SideInput], options: EquateOptions
) -> tuple[SideInput, SideInput]:
    def judged(side: SideInput) -> list[str]:
        return [] if side.evidence is None else side.ids

    first, second = sides
    anchors = anchors_by_side(options.anchors, (judged(first), judged(second)), options.encoding)
    return evolve(first, anchors=anchors[0]), evolve(second, anchors=anchors[1])
