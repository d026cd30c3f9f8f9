"""The tables that go with judgements: items, points, draws, labels and pairs."""

from collections import Counter

import numpy as np
import pandas as pd

from cjlink.errors import some
from cjlink.evidence.identity import error_at
from cjlink.evidence.layouts import JUDGEMENT_HEADINGS, PAIR_LAYOUTS, find_roles
from cjlink.evidence.reader import Source, read_table
from cjlink.evidence.rows import item_ids, pair_columns, set_ids, text_frame
from cjlink.evidence.sets import Item, as_items, item_frame, refuse_self_pairs, sides, with_sets
from cjlink.evidence.spelling import both, twins, unknown_id
from cjlink.evidence.table import Table, Texts
from cjlink.model import JOINT

# In sirt's scores `id` is a row number, so it comes late. "" heads a column of row names.
ITEM_HEADINGS = (
    *("item", "item_id", "individual", "object", "candidate", "candidate_id", "player"),
    *("id", "script", "script_id", "name", ""),
)
SET_HEADINGS = ("set", "set_id")
THETA_HEADINGS = ("theta", "theta_link_mean", "theta_link_eap", "ability", "location", "estimate")
LABEL_HEADINGS = ("label", "grade", "level", "rubric_score")
_SAMPLER_COLUMNS = ("", ".chain", ".iteration", ".draw")


def read_items(source: Source, *, encoding: str | None = None) -> pd.DataFrame:
    """`set_id, item_id` for each listed item, by set and then by ID."""
    return item_frame(listed_items(source, encoding)[0])


def listed_items(
    source: Source, encoding: str | None, *, unique_ids: bool = False
) -> tuple[list[Item], str]:
    """The listed items and the file's name. With `unique_ids`, an ID may be in only one set."""
    table = read_table(source, expect=ITEM_HEADINGS + SET_HEADINGS, encoding=encoding)
    table.require("the items' sets", *SET_HEADINGS)
    sets, ids = _keys(table, blank_sets=not table.from_file)
    if unique_ids:
        home = dict(zip(ids[::-1], sets[::-1], strict=True))
        table.refuse(
            np.array([home[item] for item in ids], dtype=object) != sets,
            lambda at: f"The item {ids[at]!r} is in two sets, {home[ids[at]]!r} and {sets[at]!r}.",
            "Give each item an ID of its own, or give the judgements A_set and B_set columns.",
        )
    return list(dict.fromkeys(zip(sets, ids, strict=True))), table.file


def read_points(source: Source, *, encoding: str | None = None) -> pd.DataFrame:
    """`set_id, item_id, theta` in file order. The set is "" if the table names none."""
    expect = ITEM_HEADINGS + SET_HEADINGS + THETA_HEADINGS
    table = read_table(source, expect=expect, encoding=encoding)
    scores, scope = table.require("the scores", *THETA_HEADINGS), table.find("uncertainty_scope")
    if scope is not None and table.header[scores].startswith("theta_link"):
        table.refuse(
            table.text(scope) == JOINT,
            "These scores come from a link, so its cross rows are in them and could count twice.",
            "Leave out --points. If this link shares no cross row with that, head them 'theta'.",
        )
    theta = table.numbers(scores)
    sets, ids = _keys(table)
    points = text_frame({"set_id": sets, "item_id": ids, "theta": theta})
    return _one_row_an_item(table, points, "scores")


def read_labels(source: Source, *, encoding: str | None = None) -> pd.DataFrame:
    """`set_id, item_id, label` for the items that have a label, in file order."""
    expect = ITEM_HEADINGS + SET_HEADINGS + LABEL_HEADINGS
    table = read_table(source, expect=expect, encoding=encoding)
    column = table.require("the labels", *LABEL_HEADINGS)
    sets, ids = _keys(table)
    labels = table.text(column)
    # `None` is left alone, as it may be a rubric's lowest level.
    labelled = (table.words(column) != "") | np.isin(labels, ["None", "none"])
    _refuse_twins(table, np.where(labelled, labels, ""), "labels")
    frame = text_frame({"set_id": sets, "item_id": ids, "label": labels})
    return _one_row_an_item(table, frame[labelled], "labels")


def read_draws(source: Source, *, encoding: str | None = None) -> pd.DataFrame:
    """One row a draw and one column an item. Row names and R's `.chain` and so on are left out."""
    table = read_table(source, encoding=encoding)
    if "" in table.header[1:]:
        cause = f"Column {table.header.index('', 1) + 1} has no heading."
        raise table.error(cause, "Head each column with its item's ID.")
    columns = [at for at, name in enumerate(table.header) if name not in _SAMPLER_COLUMNS]
    names = [table.header[at] for at in columns]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise table.error(f"More than one column is headed {some(repeated)}.", "Keep one of each.")
    return pd.DataFrame(table.numbers(columns), columns=pd.Index(names, dtype=object))


def read_pairs(source: Source, items: pd.DataFrame, *, encoding: str | None = None) -> pd.DataFrame:
    """`A_set, A_item, B_set, B_item` in file order. Every item must be among `items`."""
    table = read_table(source, expect=JUDGEMENT_HEADINGS, encoding=encoding)
    if (roles := find_roles(table, {}, PAIR_LAYOUTS)) is None:
        cause = f"No two columns hold the items: the headings are {some(table.header, 20)}."
        raise table.error(cause, "Head them A_item and B_item.")
    pairs = pair_columns(item_ids(table, roles), set_ids(table, roles))
    places = {"file": np.full(len(table), table.file, dtype=object), "row": table.rows}
    known = as_items(items)
    rows = with_sets(text_frame(pairs | places), known, "any set", "Correct the ID.")
    _refuse_unknown(rows, known)
    refuse_self_pairs(rows)
    return rows[list(pairs)]


def _keys(table: Table, *, blank_sets: bool = True) -> tuple[Texts, Texts]:
    """Each row's set and ID. With `blank_sets`, the set may be left out of every row."""
    ids = table.ids(_item_column(table))
    column = table.find(*SET_HEADINGS)
    if column is None or (blank_sets and not any(table.text(column))):
        return np.full(len(table), "", dtype=object), ids
    sets = table.ids(column)
    _refuse_twins(table, sets, "sets")
    return sets, ids


def _item_column(table: Table) -> int:
    column = table.require("the items' IDs", *ITEM_HEADINGS)
    if table.header[column]:
        return column
    # Row names that are plain numbers are no IDs if some unknown column could hold the real ones.
    known = {table.find(name) for name in (*SET_HEADINGS, *THETA_HEADINGS, *LABEL_HEADINGS, "se")}
    numbered = all(map(str.isdecimal, table.text(column)))
    if column > 0 or (numbered and set(range(1, len(table.header))) - known):
        return table.require("the items' IDs", *ITEM_HEADINGS[:-1])
    return column


def _refuse_twins(table: Table, names: Texts, what: str) -> None:
    for one, other in twins(pd.unique(names)):
        table.refuse(
            names == other,
            f"The {what} {both(other, one)} look like one name spelt in two ways.",
            "Spell them alike if they are the same, or else rename one.",
        )


def _one_row_an_item(table: Table, frame: pd.DataFrame, what: str) -> pd.DataFrame:
    """Drop exact repeats, such as a hub's items under each spoke, and refuse any others."""
    frame = frame.drop_duplicates()
    clashes = frame.index[frame.duplicated(["set_id", "item_id"])]
    if len(clashes):
        mend = "Keep one row for each item."
        if table.find("estimator") is not None:
            mend = "Keep the rows of one estimator and one spoke."
        cause = f"The item {frame['item_id'][clashes[0]]!r} has two different {what}."
        raise table.error(cause, mend, int(clashes[0]))
    return frame.reset_index(drop=True)


def _refuse_unknown(rows: pd.DataFrame, known: list[Item]) -> None:
    by_set: dict[str, dict[str, None]] = {}
    for set_id, item in known:
        by_set.setdefault(set_id, {})[item] = None
    ids, sets = sides(rows)
    for at, (set_id, item) in enumerate(zip(sets.ravel(), ids.ravel(), strict=True)):
        if set_id not in by_set:
            error = unknown_id(set_id, by_set, "the link", f"Use {some(by_set)}.", what="set")
        elif item not in by_set[set_id]:
            error = unknown_id(item, by_set[set_id], f"the set {set_id!r}")
        else:
            continue
        raise error_at(rows, at // 2, error.cause, error.mend)
