"""The difference between two sets, groups or items of a scale."""

import math
from typing import Any

import numpy as np
import pandas as pd
from attrs import asdict, frozen
from attrs.filters import exclude

from cjlink.errors import InputError
from cjlink.kernel.dispatch import ask
from cjlink.model import Caveat, Compared, Summary
from cjlink.workflows.scale.display import ESTIMATE
from cjlink.workflows.scale.keys import QUESTIONS
from cjlink.workflows.scale.selectors import Selector, conditions_of, selected
from cjlink.workflows.scale.state import ScaleState
from cjlink.workflows.scale.tables import INVALID, NOT_JUDGED, NOT_LINKED
from cjlink.workflows.scale.warnings import difference_warnings


@frozen(kw_only=True)
class Interval:
    """An estimate, with its SD and the ends of its 95% interval. NaN stands for a missing one."""

    mean: float = math.nan
    sd: float = math.nan
    lower: float = math.nan
    upper: float = math.nan


@frozen(kw_only=True)
class Difference(Interval):
    """First − second, over the items that were judged, in the unit that the scale is shown in.

    Attributes
    ----------
    first, second : str
        What was compared.
    items : tuple of int
        How many judged items each has.
    mean, sd, lower, upper : float
        They are NaN if the two share no scale.
    win_chance : float
        The chance that a random item of the first beats one of the second, with a tie as half.
    population : Interval or None
        For sets and groups: the difference for work like theirs, of which these items are a sample.
    from_judges : float
        The share of the variance that is owed to judges differing.
    flags : list of str
        Why the difference is missing, or should not be trusted.
    warnings : tuple of Caveat
        The same in words, where there is a figure.
    """

    first: str
    second: str
    items: tuple[int, int]
    win_chance: float = math.nan
    population: Interval | None = None
    from_judges: float = math.nan
    flags: list[str]
    warnings: tuple[Caveat, ...] = ()

    def as_json(self) -> dict[str, Any]:
        """What `cjlink compare --json` prints, beside the contract."""
        return asdict(self, filter=exclude("warnings"))


def compared(scale: ScaleState, first: Selector, second: Selector) -> Difference:
    conditions = [conditions_of(first, scale), conditions_of(second, scale)]
    a, b = (selected(each, scale) for each in conditions)
    judged_a, judged_b = _judged(a), _judged(b)
    if a.index.equals(b.index) or (len(judged_a) and judged_a.index.equals(judged_b.index)):
        raise InputError(f"Both selectors name {_name(conditions[0])!r}.", "Give two that differ.")
    names: dict[str, Any] = {
        "first": _name(conditions[0]),
        "second": _name(conditions[1]),
        "items": (len(judged_a), len(judged_b)),
    }
    if judged_a.empty or judged_b.empty:
        return Difference(**names, flags=[NOT_JUDGED])
    number = int(judged_a["part"].iloc[0])
    if number != judged_b["part"].iloc[0]:
        return Difference(**names, flags=[NOT_LINKED])
    tables = scale.tables_of(number)
    if tables.fit is None:
        return Difference(**names, flags=[INVALID])

    part, factor = tables.part, tables.line.factor
    members = np.isin(part.items, judged_a.index), np.isin(part.items, judged_b.index)
    found: Compared = ask(scale.contract, QUESTIONS, "compare", scale.fitted(number), *members)
    # One item, or one script, is no sample of anything.
    is_sample = not any(each.keys() & {"item", scale.options.nested} for each in conditions)
    population = None
    if found.population and is_sample:
        population = Interval(**_figures(found.population, factor))
    sets = (int(part.set_of[each.argmax()]) for each in members)
    flags = list(dict.fromkeys([*tables.difference_flags(*sets), *found.flags]))
    return Difference(
        **names,
        **_figures(found.estimate, factor),
        win_chance=found.win_chance,
        population=population,
        from_judges=found.from_judges,
        flags=flags,
        warnings=tuple(difference_warnings(flags)),
    )


def _judged(items: pd.DataFrame) -> pd.DataFrame:
    return items[items["judgements"] > 0]


def _name(conditions: dict[str, str]) -> str:
    name = " of ".join(conditions[key] for key in ("item", "set") if key in conditions)
    rest = ", ".join(f"{key} {x}" for key, x in conditions.items() if key not in ("item", "set"))
    return f"{name} ({rest})" if name and rest else name + rest


def _figures(found: Summary, factor: float) -> dict[str, Any]:
    return {name: factor * float(getattr(found, name)[0]) for name in ESTIMATE}
