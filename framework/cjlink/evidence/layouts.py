"""Which column of a judgement table plays which role."""

from collections.abc import Mapping

from cjlink.errors import InputError, nearest, some
from cjlink.evidence.table import Table, heading_key

Roles = dict[str, int]


def _sides(a: str, b: str, templates: str, marks: str = "ab 12") -> dict[str, tuple[str, ...]]:
    """Headings for both sides: `id_{}` stands for `id_a` and `id_b`, and `id_1` and `id_2`."""
    return {
        role: tuple(form.format(pair[side]) for form in templates.split() for pair in marks.split())
        for side, role in enumerate((a, b))
    }


_ITEMS = _sides(
    "a",
    "b",
    "{}_item item_{} {}_id id_{} object_{} choice_id_{} player_{} model_{} candidate_{} "
    "script_{} team_{} journal_{}",
)
_WINS = _sides("wins_a", "wins_b", "wins_{} win_{} {}_wins")

ALIASES: dict[str, tuple[str, ...]] = {
    "a": (*_ITEMS["a"], "a", "left", "left_id", "left_item", "first", "home_team"),
    "b": (*_ITEMS["b"], "b", "right", "right_id", "right_item", "second", "away_team"),
    "pair": ("#id",),
    "winner": ("winner", "chosen", "candidate_chosen", "won"),
    "loser": ("loser", "not_chosen", "candidate_not_chosen", "lost"),
    "winner_id": ("winner_id", "better_id"),
    "loser_id": ("loser_id",),
    "side": ("winner_pos", "winner_side"),
    "label": ("label",),
    "y_a": ("y_a", "result", "a_won", "outcome"),
    "response": ("response",),
    "won_a": ("winner_model_a",),
    "won_b": ("winner_model_b",),
    "tied": ("winner_tie", "tie", "tied", "is_tie"),
    "wins_a": (*_WINS["wins_a"], "home_wins"),
    "wins_b": (*_WINS["wins_b"], "away_wins"),
    "ties": ("ties", "draws"),
    "count": ("count", "frequency", "freq"),
    **_sides("a_set", "b_set", "{}_set set_{}"),
    "winner_set": ("winner_set", "chosen_set"),
    "loser_set": ("loser_set", "not_chosen_set"),
    "set": (),
    "judge": (
        *("judge", "judge_id", "judge_name", "worker", "worker_id", "participant_id"),
        *("rater", "rater_id", "assessor", "annotator"),
    ),
    "observation_id": ("observation_id",),
}
"""Each role's headings. Of two that a table has, the earlier is used."""

LAYOUTS = (
    ("a", "b", "winner_id"),
    ("a", "b", "winner"),
    ("a", "b", "y_a"),
    ("a", "b", "side"),
    ("a", "b", "won_a", "won_b"),
    ("a", "b", "wins_a", "wins_b"),
    ("a", "b", "response"),
    ("a", "b", "label"),
    ("winner", "loser"),
    ("winner_id", "loser_id"),
    ("pair", "label"),
    ("pair", "winner"),
)
"""The roles that make a judgement. Of two layouts that a table has, the earlier is used."""
PAIR_LAYOUTS = (("a", "b"), ("winner", "loser"), ("winner_id", "loser_id"), ("pair",))

JUDGEMENT_HEADINGS = tuple(heading for headings in ALIASES.values() for heading in headings)

_IN_A_LAYOUT = {role for layout in LAYOUTS for role in layout}
_ROLE_NAMES = {
    **{heading_key(heading): role for role, headings in ALIASES.items() for heading in headings},
    **{heading_key(role): role for role in ALIASES},
    "id": "observation_id",
}


def parse_columns(text: str) -> dict[str, str]:
    """Read `--columns`, as in `winner=Won,loser=Lost`."""
    columns: dict[str, str] = {}
    for part in filter(str.strip, text.split(",")):
        role, _, heading = map(str.strip, part.partition("="))
        if not role or not heading or role in columns:
            fault = "repeats a role" if role in columns else "is not ROLE=HEADING"
            raise InputError(
                f"{part!r} in --columns {fault}.", "Write it like winner=Won,loser=Lost,judge=Who."
            )
        columns[role] = heading
    named_roles(columns)
    return columns


def named_roles(columns: Mapping[str, str | int] | None) -> dict[str, str]:
    """The caller's columns under our names for the roles: `A_item` and `left` both mean `a`."""
    named: dict[str, str] = {}
    for name, heading in (columns or {}).items():
        if (role := _ROLE_NAMES.get(heading_key(name))) is None:
            raise InputError(f"--columns has no role called {name!r}.", nearest(name, ALIASES))
        if role in named:
            raise InputError(f"--columns names the role {role!r} twice.", "Name it once.")
        named[role] = str(heading)
    return named


def by_position(named: Mapping[str, str]) -> bool:
    """Whether the columns are numbered, which says that the file has no header."""
    return bool(named) and all(heading.isdecimal() for heading in named.values())


def find_roles(
    table: Table, named: Mapping[str, str], layouts: tuple[tuple[str, ...], ...] = LAYOUTS
) -> Roles | None:
    """The columns of the table's layout, and of the optional roles; None if it has no layout."""
    given = {role: _named_column(table, role, named) for role in named}
    if len(set(given.values())) < len(given):
        raise table.error("--columns gives one column two roles.", "Give each its own column.")
    keys = {heading_key(name) for at, name in enumerate(table.header) if at not in given.values()}
    aliases = {
        role: [heading for heading in headings if heading_key(heading) in keys]
        for role, headings in ALIASES.items()
    }
    if "#id" not in map(str.casefold, table.header):  # A plain `id` is not a pair.
        aliases["pair"] = []
    present = {role for role in ALIASES if role in given or aliases[role]}
    for layout in layouts:
        if _IN_A_LAYOUT & set(given) <= set(layout) <= present:
            return {
                role: given[role] if role in given else table.require(role, *aliases[role])
                for role in (*layout, *sorted(present - _IN_A_LAYOUT))
            }
    return None


def is_winner_first(roles: Roles) -> bool:
    return "loser" in roles or "loser_id" in roles


def is_matrix(table: Table) -> bool:
    """Whether the first column names the same items as the rest of the header."""
    return len(table.header) == len(table) + 1 > 2 and (
        sorted(table.text(0)) == sorted(set(table.header[1:]))
    )


def is_judgement_table(table: Table, columns: Mapping[str, str] | None = None) -> bool:
    """Whether `read_judgements` knows the table's layout."""
    return is_matrix(table) or find_roles(table, named_roles(columns)) is not None


def unknown_layout(table: Table) -> InputError:
    if len(table.header) > 2 and len(set(names := table.text(0)) & set(table.header[1:])) > 1:
        return table.error(
            "This looks like a matrix of wins, but its rows and columns name different items: "
            f"{some(sorted(set(names) ^ set(table.header[1:])))}.",
            "Give each item one row and one column, spelt alike.",
        )
    headings = f"the headings {some(table.header, 20)}" if any(table.header) else "these columns"
    return table.error(
        f"No layout of judgements has {headings}.",
        "Say which column is which, as in --columns winner=Won,loser=Lost or "
        "--columns a=Left,b=Right,winner=Choice. If the file has no header, number them: "
        "--columns winner=1,loser=2.",
    )


def _named_column(table: Table, role: str, named: Mapping[str, str]) -> int:
    heading = named[role]
    if by_position(named):
        if not 1 <= int(heading) <= len(table.header):
            cause = f"There is no column {heading} for {role!r}."
            raise table.error(cause, f"Count the columns from 1 to {len(table.header)}.")
        return int(heading) - 1
    if table.header.count(heading) == 1:
        return table.header.index(heading)
    if (column := table.find(heading)) is None:
        cause = f"There is no column {heading!r} for {role!r}."
        raise table.error(cause, nearest(heading, table.header))
    return column
