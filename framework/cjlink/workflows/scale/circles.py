"""A part's circles as a table, each with the values of the items' columns that name it."""

from itertools import combinations

import numpy as np
import pandas as pd

from cjlink.workflows.scale.parts import Part

COLUMNS = ["part", "circle", "items", "outside", "column", "name"]
_MATCH = 0.9  # The share of the items that must bear their circle's name.
_MOST_COLUMNS = 12


def circle_table(part: Part, listing: pd.DataFrame) -> pd.DataFrame:
    """`outside` counts judgements against other work. `listing` has the part's items' columns."""
    circle, rows = part.circle_of, part.rows
    # The stretches of a ladder are no bodies of work.
    if circle is None or not (circle > 0).any() or part.rungs is not None:
        return pd.DataFrame(columns=COLUMNS)
    inside, number = circle > 0, circle.clip(0)
    across = np.where(circle[rows.a] != circle[rows.b], rows.count, 0)
    outside = np.bincount(number[np.r_[rows.a, rows.b]], np.tile(across, 2))
    heading, names = _names(pd.Series(circle[inside]), listing[inside].reset_index(drop=True))
    table = pd.DataFrame(
        {
            "part": part.number,
            "circle": np.arange(1, number.max() + 1),
            "items": np.bincount(number)[1:],
            "outside": outside[1:].round().astype(int),
            "column": heading,
        }
    )
    return table.assign(name=table["circle"].map(names))[table["items"] > 0]


def _names(circle: "pd.Series[int]", listing: pd.DataFrame) -> tuple[str | None, dict[int, str]]:
    """The first column, or else pair of columns, that gives each circle a name of its own."""
    usable = [x for x in listing if 1 < listing[x].nunique() <= 2 * circle.nunique()]
    del usable[_MOST_COLUMNS:]
    for headings in (*combinations(usable, 1), *combinations(usable, 2)):
        first, *rest = (listing[heading].astype(str) for heading in headings)
        values = first + ", " + rest[0] if rest else first
        counts = pd.DataFrame({"circle": circle, "name": values}).value_counts()
        commonest = counts.reset_index().drop_duplicates("circle")
        if commonest["count"].sum() >= _MATCH * len(circle) and commonest["name"].is_unique:
            names = dict(zip(commonest["circle"], commonest["name"], strict=True))
            return " and ".join(map(str, headings)), names
    return None, {}
