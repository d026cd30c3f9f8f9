"""The outcome columns of a judgement table → y_A: 1, 0, 0.5 for a tie, NaN for a skipped row."""

import numpy as np

from cjlink.evidence.layouts import Roles, is_winner_first
from cjlink.evidence.spelling import both, other_spelling
from cjlink.evidence.table import Table, Texts, each, heading_key, number
from cjlink.model.arrays import Floats, Mask

HIGHEST_RESPONSE = 100
_UNKNOWN = -1.0
_UNDECIDED = {
    **dict.fromkeys(["", "skip", "skipped"], np.nan),
    **dict.fromkeys(["tie", "tied", "draw", "equal", "tie (bothbad)", "both_bad"], 0.5),
}
_SIDES = {
    **dict.fromkeys(["a", "left", "first", "a1", "modela", "home"], 1.0),
    **dict.fromkeys(["b", "right", "second", "a2", "modelb", "away"], 0.0),
}
_TRUTH = {
    **dict.fromkeys(["true", "t", "yes", "y"], 1.0),
    **dict.fromkeys(["false", "f", "no", "n"], 0.0),
}


def read_outcomes(table: Table, roles: Roles, items: Texts) -> Floats:
    """y_A for each row, given the IDs of its two items."""
    if "response" in roles:
        return _responses(table, roles["response"])
    tied = _flag(table, roles["tied"]) if "tied" in roles else np.zeros(len(table), dtype=bool)
    if is_winner_first(roles):
        y = np.ones(len(table))
    elif "y_a" in roles:
        y = _results(table, roles["y_a"])
    elif "won_a" in roles:
        a, b = _flag(table, roles["won_a"]), _flag(table, roles["won_b"])
        table.refuse((a & b) | (tied & (a | b)), "Two outcomes are marked.", "Mark only one.")
        y = np.select([a, b], [1.0, 0.0], np.nan)
    else:
        y = _winners(table, roles, items)
    return np.where(tied, 0.5, y)


def _result(word: str) -> float:
    value = number(word)
    return value if value in (0, 0.5, 1) else _TRUTH.get(word, _UNDECIDED.get(word, _UNKNOWN))


def _results(table: Table, column: int) -> Floats:
    y = each(_result, table.words(column), float)
    table.refuse_cells(
        y == _UNKNOWN,
        column,
        "is not an outcome.",
        "Write 1 if the first item won, 0 if the second did, 0.5 for a tie, or nothing for a skip. "
        "If the column names the winner, say so with --columns winner=HEADING.",
    )
    return y


def _responses(table: Table, column: int) -> Floats:
    y = table.numbers(column, blank=True)
    table.refuse_cells(
        (y < 0) | (y > HIGHEST_RESPONSE) | (y % 1 > 0),
        column,
        "is not a graded response.",
        f"Write a whole number from 0 to {HIGHEST_RESPONSE}, high favouring the first item.",
    )
    return y


def _flag(table: Table, column: int) -> Mask:
    flags = np.nan_to_num(each(_result, table.words(column), float))
    table.refuse_cells(~np.isin(flags, (0, 1)), column, "is not 1 or 0.", "Correct it.")
    return np.asarray(flags == 1)


def _winners(table: Table, roles: Roles, items: Texts) -> Floats:
    """One column names the winner, by its ID in every row or by its side in every row."""
    role = next(role for role in ("winner_id", "side", "winner", "label") if role in roles)
    column = roles[role]
    words, names = table.words(column), table.text(column)
    undecided = each(lambda word: _UNDECIDED.get(word, _UNKNOWN), words, float)
    is_a, is_b = names == items[:, 0], names == items[:, 1]
    by_id = np.select([is_a & is_b, is_a, is_b], [_UNKNOWN, 1.0, 0.0], undecided)
    by_side = np.where(undecided == _UNKNOWN, _sides(table, roles, words), undecided)
    readings = {"winner_id": [by_id], "side": [by_side]}.get(role, [by_id, by_side])
    readings.sort(key=lambda y: int((y == _UNKNOWN).sum()))
    y, heading = readings[0], table.header[column] or column + 1
    if (y == _UNKNOWN).any():
        at = int((y == _UNKNOWN).argmax())
        raise table.error(*_unknown_winner(names[at], *items[at], by_id=y is by_id), at)
    if not (readings[-1] == _UNKNOWN).any():
        table.refuse_cells(
            np.nan_to_num(y, nan=2) != np.nan_to_num(readings[-1], nan=2),
            column,
            "could be the winner's ID or its side.",
            f"Say which, with --columns winner_id={heading} or --columns side={heading}.",
        )
    return y


def _sides(table: Table, roles: Roles, words: Texts) -> Floats:
    sides = dict(_SIDES)
    if "a" in roles:  # A side may also go by its column's heading.
        sides[heading_key(table.header[roles["a"]])] = 1.0
        sides[heading_key(table.header[roles["b"]])] = 0.0
    positions = {1.0: 1.0, 2.0: 0.0}
    return each(
        lambda word: positions.get(number(word), sides.get(heading_key(word), _UNKNOWN)),
        words,
        float,
    )


def _unknown_winner(name: str, a: str, b: str, *, by_id: bool) -> tuple[str, str]:
    if name == a == b:
        return f"The winner {name!r} is the ID of both items.", "Name its side instead: A or B."
    if (other := other_spelling(name, (a, b))) is not None:
        return (
            f"The winner is neither item, but {both(name, other)} look like one ID.",
            "Spell it the same way in both columns.",
        )
    expected = f"neither {a!r} nor {b!r}" if by_id else "not a side"
    return (
        f"The outcome {name[:80]!r} is unknown: it is {expected}.",
        "Give the winner's ID in every row, or its side (A or B, left or right) in every row; "
        "write tie for a tie, and nothing for a skip. "
        "If 1 means that the first item won and 0 that it lost, use --columns y_a=HEADING.",
    )
