"""The difference between two sets, groups or items of a scale."""

import math
from typing import Any

import numpy as np
from attrs import asdict, frozen

from cjlink.errors import InputError
from cjlink.kernel.dispatch import dispatch, plugin_for
from cjlink.model import Contrasts, Mask, Summary
from cjlink.workflows.scale.display import ESTIMATE
from cjlink.workflows.scale.problems import Part
from cjlink.workflows.scale.selectors import Selector, conditions_of, selected
from cjlink.workflows.scale.state import ScaleState
from cjlink.workflows.scale.tables import INVALID, LOST_ALL, NOT_JUDGED, NOT_LINKED, WON_ALL
from cjlink.workflows.scale.terms import method_path, scale_section
from cjlink.workflows.scale.win_chance import Spread, win_chances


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
    """

    first: str
    second: str
    items: tuple[int, int]
    win_chance: float = math.nan
    population: Interval | None = None
    from_judges: float = math.nan
    flags: list[str]

    def as_json(self) -> dict[str, Any]:
        """What `cjlink compare --json` prints, beside the contract."""
        return asdict(self)


def ask_plugin(scale: ScaleState, part: int, operation: str, argument: object) -> Any:
    """Put a further question to the plugin that fitted a valid part."""
    tables, choices = scale.by_part[part - 1], scale.choices
    problem = tables.part.problem(scale_section(scale.contract), choices.origin, choices.seed)
    plugin, settings = plugin_for(scale.contract, method_path(choices.method))
    return dispatch(plugin, operation, problem, tables.fit, argument, settings)


def compared(scale: ScaleState, first: Selector, second: Selector) -> Difference:
    conditions = [conditions_of(each, scale) for each in (first, second)]
    a, b = (selected(each, scale) for each in conditions)
    names: dict[str, Any] = {"first": _name(conditions[0]), "second": _name(conditions[1])}
    names["items"] = tuple(int(np.count_nonzero(each["judgements"])) for each in (a, b))
    one, other = (each.index[each["judgements"] > 0] for each in (a, b))
    if a.index.equals(b.index) or (len(one) and one.equals(other)):
        raise InputError(f"Both selectors name {names['first']!r}.", "Give two that differ.")
    if not (a["judgements"].any() and b["judgements"].any()):
        return Difference(**names, flags=[NOT_JUDGED])
    if (part := int(a["part"].iloc[0])) != b["part"].iloc[0]:
        return Difference(**names, flags=[NOT_LINKED])
    if (fit := (tables := scale.by_part[part - 1]).fit) is None:
        return Difference(**names, flags=[INVALID])

    members = [np.isin(tables.part.items, each.index) & tables.judged for each in (a, b)]
    weights = members[0] / members[0].sum() - members[1] / members[1].sum()
    found: Contrasts = ask_plugin(scale, part, "contrast", weights[None])
    sets = [tables.part.sets.index(each["set_id"].iloc[0]) for each in (a, b)]
    first_spread, second_spread = (
        Spread.of(fit.items, own, fit.sets.sd[at] if own.sum() > 1 else math.inf)
        for at, own in zip(sets, members, strict=True)
    )
    estimate, pair = found.estimate, [(first_spread, second_spread)]
    (chance,) = win_chances(fit.constants, pair, estimate.mean, estimate.sd, sets[0] == sets[1])
    # One item, or one script, is no sample of anything.
    sampled = not any(each.keys() & {"item", scale.choices.nested} for each in conditions)
    modelled = bool(fit.constants.set_sd) or sets[0] == sets[1]
    population = found.population if sampled and modelled else None
    if population and not population.sd[0] > 1e-6:
        population = None
    extremes = [_extremes(tables.part, own) for own in members]
    return Difference(
        **names,
        **_figures(estimate, tables.line.factor),
        win_chance=float(chance),
        population=Interval(**_figures(population, tables.line.factor)) if population else None,
        from_judges=float(found.from_judges[0]),
        flags=list(dict.fromkeys([*tables.difference_flags(*sets), *extremes[0], *extremes[1]])),
    )


def _name(conditions: dict[str, str]) -> str:
    name = " of ".join(conditions[key] for key in ("item", "set") if key in conditions)
    rest = ", ".join(f"{key} {x}" for key, x in conditions.items() if key not in ("item", "set"))
    return f"{name} ({rest})" if name and rest else name or rest


def _figures(found: Summary, factor: float) -> dict[str, Any]:
    return {name: factor * float(getattr(found, name)[0]) for name in ESTIMATE}


def _extremes(part: Part, members: Mask) -> list[str]:
    """Whether these items won or lost every row against the rest. A whole set has its own flags."""
    if (
        members.sum() > 1
        and members[np.isin(part.set_of, part.set_of[members]) & (part.judgements > 0)].all()
    ):
        return []
    a, b, score = members[part.rows.a], members[part.rows.b], part.rows.score
    shares = np.where(a, score, 1 - score)[a != b]
    won, lost = (shares > 0).any(), (shares < 1).any()
    return [WON_ALL if won else LOST_ALL] * bool(won != lost)
