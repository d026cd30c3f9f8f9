"""What --adjust names: each row's difference in something, such as length, that sways a judge."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from cjlink.errors import InputError
from cjlink.evidence.identity import error_at
from cjlink.evidence.options import texts
from cjlink.evidence.table import heading_key, number
from cjlink.model import Floats, Ints
from cjlink.model.columns import each
from cjlink.model.evidence import KEPT, SWAPPED
from cjlink.workflows.scale.choices import NONE, Adjustment

Adjust: TypeAlias = str | Sequence[str] | Mapping[str, Sequence[str]]


def adjustments_from(asked: Adjust | None) -> tuple[Adjustment, ...] | None:
    """None if nothing was said."""
    if not asked:
        return None
    if isinstance(asked, Mapping):
        given = [(str(name), list(texts(columns))) for name, columns in asked.items()]
    else:
        typed = [text.partition("=") for text in texts(asked) if text != NONE]
        given = [(name.strip(), [x.strip() for x in rest.split(",")]) for name, _, rest in typed]
    found: dict[str, Adjustment] = {}
    for name, columns in given:
        if not name or len(set(columns) - {""}) != 2 or len(columns) != 2:
            cause = f"--adjust needs a name and two columns, and {name!r} lacks them."
            raise InputError(cause, "Write it as in length=length_1,length_2.")
        if name in found or any({x.first, x.second} == {*columns} for x in found.values()):
            raise InputError(f"--adjust has {name!r}, or its columns, twice.", "Give each once.")
        found[name] = Adjustment(name, *columns)
    return tuple(found.values())


def adjusted_values(rows: pd.DataFrame, adjustment: Adjustment) -> Floats:
    """A's value and B's, as 2 × rows."""
    kept = {heading_key(x.removeprefix(KEPT)): x for x in rows.columns if x.startswith(KEPT)}
    values = []
    for heading in (adjustment.first, adjustment.second):
        if heading_key(heading) not in kept:
            cause = f"--adjust names the column {heading!r}, which these rows lack."
            raise InputError(cause, "A result keeps only the columns that it used: give the files.")
        cells = rows[kept[heading_key(heading)]].fillna("").to_numpy(object)
        values.append(each(number, cells, float))
        if (bad := ~np.isfinite(values[-1])).any():
            cause = f"Column {heading!r} holds {cells[bad][0][:80]!r}, which is no number."
            raise error_at(rows, int(bad.argmax()), cause, "Fill it in, or delete the row.")
    swapped = rows[SWAPPED].to_numpy(object) == "1" if SWAPPED in rows else False
    return np.where(swapped, values[::-1], values)


def row_values(rows: pd.DataFrame, ends: Ints, adjustments: Sequence[Adjustment]) -> Floats:
    """A's and B's, as 2 × adjustments × rows. Those that never vary within an item are zeros."""
    found = np.zeros((2, len(adjustments), len(rows)))
    for at, adjustment in enumerate(adjustments):
        values, of_item = adjusted_values(rows, adjustment), np.zeros(ends.max() + 1)
        of_item[ends] = values
        if (of_item[ends] != values).any():
            found[:, at] = values
    return found


def refuse_constant(adjustments: Sequence[Adjustment], by_part: Sequence[Floats]) -> None:
    for at, adjustment in enumerate(adjustments):
        if not any(differences[at].any() for differences in by_part):
            raise InputError(
                f"{adjustment.name!r} never varies within an item, or never differs within a row, "
                "so what it is worth cannot be told from the items' quality.",
                "To see how quality goes with it, list it in --items and name it with --covariate.",
            )
