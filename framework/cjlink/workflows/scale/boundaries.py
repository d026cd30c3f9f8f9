"""The marks that a page carries from one set to the others, and quality against the mark."""

import math

import numpy as np
import pandas as pd

from cjlink.workflows.scale.curves import polynomials_of
from cjlink.workflows.scale.display import ESTIMATE
from cjlink.workflows.scale.equivalent import MarkScale, equivalents
from cjlink.workflows.scale.state import ScaleState
from cjlink.workflows.scale.traits import values_of

_COLUMNS = ["from_set", "to_set", "begins", "from_mark", *ESTIMATE, "flags"]
_MOST_MARKS = 12


def mark_scales(scale: ScaleState) -> list[MarkScale]:
    """For each part whose fit kept its curves."""
    kept = [x for x in scale.fits if x.found and x.found.curves]
    return [MarkScale(scale, x.part.number, []) for x in kept]


def mark_table(scale: ScaleState) -> pd.DataFrame:
    """Each judged item that has a mark, with its estimate and the quality that is usual there."""
    tables = []
    for fitted in (x for x in scale.fits if x.found):
        part, used = fitted.part, polynomials_of(fitted.part).used
        assert part.traits.covariate is not None
        marks, usual = part.traits.covariate, np.full(len(used), np.nan)
        if fitted.found and fitted.found.curves:
            lines = MarkScale(scale, part.number, [])
            for at in lines.curves.sets:
                usual[part.set_of == at] = lines.quality(at, marks[part.set_of == at])
        items = scale.placed_items.loc[part.items, ["set_id", "item_id", "part", *ESTIMATE]]
        tables.append(items.assign(mark=marks, usual=usual)[used])
    columns = ["set_id", "item_id", "part", "mark", *ESTIMATE, "usual"]
    return (
        pd.concat(tables, ignore_index=True)[columns] if tables else pd.DataFrame(columns=columns)
    )


def boundary_table(scale: ScaleState) -> pd.DataFrame:
    """The marks that were saved, or else the origin's or the first set's, in each other set."""
    saved, tables = scale.display.boundaries, []
    for lines in mark_scales(scale):
        part = lines.tables.part
        names = [part.sets[at] for at in lines.curves.sets]
        wanted = (saved and saved.from_set, scale.choices.origin, names[0])
        source = next(name for name in wanted if name in names)
        assert isinstance(source, str)
        begins = _grade_boundaries(scale, lines, source)
        marks = list(begins) or _round_marks(lines, part.sets.index(source))
        marks = list(saved.marks) if saved and saved.from_set == source else marks
        for target in (name for name in names if name != source and marks):
            one, other = ({"set": name, "part": str(part.number)} for name in (source, target))
            found = equivalents(scale, one, other, marks).marks
            grades = [begins.get(mark, "") for mark in marks]
            tables.append(found.assign(from_set=source, to_set=target, begins=grades))
    return (
        pd.concat(tables, ignore_index=True)[_COLUMNS] if tables else pd.DataFrame(columns=_COLUMNS)
    )


def _grade_boundaries(scale: ScaleState, lines: MarkScale, source: str) -> dict[float, str]:
    """Where the groups are bands of marks: the lowest mark of each but the lowest."""
    part = lines.tables.part
    if not scale.choices.by:
        return {}
    groups = values_of(scale.input, scale.choices.by)[part.items]
    own = (part.set_of == part.sets.index(source)) & (groups != "")
    marks = pd.Series(part.traits.covariate)[own].groupby(groups[own])
    bands = marks.agg(["min", "max"]).dropna().sort_values("min")
    apart = (bands["min"].to_numpy()[1:] > bands["max"].to_numpy()[:-1]).all()
    usable = apart and len(bands) <= _MOST_MARKS
    return dict(zip(bands["min"][1:], bands.index[1:], strict=True)) if usable else {}


def _round_marks(lines: MarkScale, at: int) -> list[float]:
    """Three to eight of them, inside those that were sampled."""
    low, high = lines.polynomials.lowest[at], lines.polynomials.highest[at]
    if low == high:
        return [float(low)]
    power = 10.0 ** math.floor(math.log10((high - low) / 8))
    step = next(x * power for x in (1, 2, 5, 10) if (high - low) / (x * power) <= 8)
    return [round(step * k, 12) for k in range(math.floor(low / step) + 1, math.ceil(high / step))]
