"""The difference between two sets, groups or items of a scale."""

import math
from typing import Any

import numpy as np
import pandas as pd
from attrs import asdict, frozen

from cjlink.errors import InputError
from cjlink.kernel.dispatch import dispatch, plugin_for
from cjlink.model import Contrasts, Floats, Mask, Summary
from cjlink.workflows.scale.curves import polynomials_of
from cjlink.workflows.scale.display import ESTIMATE
from cjlink.workflows.scale.keys import method_path, scale_section
from cjlink.workflows.scale.problems import Part
from cjlink.workflows.scale.selectors import Selector, conditions_of, selected
from cjlink.workflows.scale.state import ScaleState
from cjlink.workflows.scale.tables import INVALID, LOST_ALL, NOT_JUDGED, NOT_LINKED, WON_ALL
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
    if population:
        population = _widened(population, _mix_variance(tables.part, fit.expected, members))
    extremes = [_extremes(tables.part, own) for own in members]
    return Difference(
        **names,
        **_figures(estimate, tables.line.factor),
        win_chance=float(chance),
        population=Interval(**_figures(population, tables.line.factor)) if population else None,
        from_judges=float(found.from_judges[0]),
        flags=list(dict.fromkeys([*tables.difference_flags(*sets), *extremes[0], *extremes[1]])),
    )


def _mix_variance(part: Part, expected: Floats, members: list[Mask]) -> float:
    """What sampling the groups and marks adds, since the model takes those of its items as given.

    Other work of one grade would have other marks, and other work of a set other grades too.
    """
    nest = np.arange(len(expected)) if part.traits.nest is None else part.traits.nest
    pulls = np.zeros(nest.max() + 1)
    for sign, own in zip((1, -1), members, strict=True):
        if (drawn := len(np.unique(nest[own]))) > 1:
            usual = _explained(part, expected, own)
            pull = (usual - usual.mean()) / own.sum() * math.sqrt(drawn / (drawn - 1))
            pulls += sign * np.bincount(nest[own], pull, len(pulls))
    return float(pulls @ pulls)


def _explained(part: Part, expected: Floats, own: Mask) -> Floats:
    """The fit of these items' locations to their groups and marks, which leaves their nests out."""
    traits, kind, columns = part.traits, np.zeros(len(own), np.intp), [expected]
    if traits.group is not None:
        kind += 2 * traits.group
    if traits.covariate is not None:
        kind += np.isnan(traits.covariate)
        columns += list(polynomials_of(part).at(traits.covariate, part.set_of))
    table = pd.DataFrame(np.transpose(columns)[own])
    means = table.groupby(kind[own]).transform("mean").to_numpy()
    rest = (table.to_numpy() - means).round(12)  # A mark that is the same for all explains nothing.
    return np.asarray(means[:, 0] + rest[:, 1:] @ np.linalg.lstsq(rest[:, 1:], rest[:, 0], 1e-9)[0])


def _widened(found: Summary, variance: float) -> Summary | None:
    """None if the model gives the two no terms by which they could differ."""
    if not found.sd[0] > 1e-6:
        return None
    factor = np.sqrt(1 + variance / found.sd**2)
    lower, upper = (found.mean + factor * (end - found.mean) for end in (found.lower, found.upper))
    return Summary(found.mean, factor * found.sd, lower, upper)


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
