"""The files that the command names → the inputs of an equating."""

from pathlib import Path
from typing import Any

import numpy as np
from attrs import evolve, frozen

from cjlink.errors import InputError, nearest
from cjlink.evidence import (
    JUDGEMENT_HEADINGS,
    Table,
    is_judgement_table,
    read_judgements,
    read_table,
)
from cjlink.evidence.layouts import by_position
from cjlink.workflows.equate.anchors import LOCATION_HEADINGS, anchors_by_side
from cjlink.workflows.equate.bank_file import BANK_HEADINGS, read_bank
from cjlink.workflows.equate.inputs import SideInput
from cjlink.workflows.equate.record import load_equating


@frozen(kw_only=True)
class Reading:
    """The options for reading the two sides."""

    where: tuple[str | None, str | None]
    columns: dict[str, str]
    encoding: str | None
    anchors: Path | None
    bank: dict[str, Any]
    """The `covariance`, `df` and `m` of the last bank file, each None if it is not given."""


def read_sides(paths: tuple[Path, Path], how: Reading) -> tuple[SideInput, SideInput]:
    """Each is a judgement file, a bank file, or a stored equating, whose bank is meant."""
    tables = [None if path.is_dir() else _table(path, how) for path in paths]
    bank_files = [at for at, table in enumerate(tables) if table and _is_bank(table, how)]
    if not bank_files and any(value is not None for value in how.bank.values()):
        cause = "--covariance, --df and --m describe a bank file, and neither side is one."
        raise InputError(cause, "Leave them out.")
    sides = []
    for at, (path, table, where) in enumerate(zip(paths, tables, how.where, strict=True)):
        name = path.resolve().name + (f" ({where})" if where else "")
        if table is None:
            if where:
                raise InputError("A folder has no rows to choose.", "Give its equated.csv.", path)
            sides.append(SideInput(name, bank=load_equating(path).equated))
            continue
        part = _selected(table, where) if where else table
        side = SideInput(name, unselected_rows=len(table) - len(part))
        if at not in bank_files:
            # The model has no order effect, so a file that was sorted by outcome does no harm.
            found = read_judgements(part, columns=how.columns, ordered=False)
            rows = found.rows.assign(file=Path(table.file).name)
            sides.append(evolve(side, evidence=evolve(found, rows=rows)))
        else:
            extras = how.bank if at == bank_files[-1] else {}
            sides.append(evolve(side, bank=read_bank(part, encoding=how.encoding, **extras)))
    first, second = sides
    if how.anchors is None:
        return first, second
    one, other = ([] if side.bank else side.ids for side in sides)
    anchors = anchors_by_side(how.anchors, (one, other), how.encoding)
    return evolve(first, anchors=anchors[0]), evolve(second, anchors=anchors[1])


def _table(path: Path, how: Reading) -> Table:
    expect = (*JUDGEMENT_HEADINGS, *BANK_HEADINGS, *how.columns.values())
    header = not by_position(how.columns)
    table = read_table(path, expect=expect, header=header, encoding=how.encoding)
    # A bank has a header, even beside judgements that have none.
    if not header and "location" in map(str.casefold, table.cells[0]):
        return read_table(path, expect=expect, encoding=how.encoding)
    return table


def _is_bank(table: Table, how: Reading) -> bool:
    named = bool(how.columns) and all(table.find(name) is not None for name in how.columns.values())
    return table.find(*LOCATION_HEADINGS) is not None and not (named or is_judgement_table(table))


def _selected(table: Table, where: str) -> Table:
    """The rows that meet every HEADING=VALUE."""
    kept = np.ones(len(table), bool)
    for condition in where.split(","):
        heading, equals, value = map(str.strip, condition.partition("="))
        if not (heading and equals):
            mend = "Write it like study=1,criterion=rigour."
            raise InputError(f"{condition!r} is not HEADING=VALUE.", mend)
        if (column := table.find(heading)) is None:
            raise table.error(f"There is no column {heading!r}.", nearest(heading, table.header))
        cells = table.text(column)
        if not (cells[kept] == value).any():
            cause = f"None of the rows chosen has {value!r} under {heading!r}."
            raise table.error(cause, nearest(value, sorted(set(cells[kept]))))
        kept &= cells == value
    return evolve(table, cells=table.cells[kept], rows=table.rows[kept])
