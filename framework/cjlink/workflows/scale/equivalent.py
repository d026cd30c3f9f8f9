"""Marks of equal quality in two sets (Benton, 2021), with intervals by Fieller's method."""

import math
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from attrs import asdict, frozen
from numpy.typing import ArrayLike

from cjlink.errors import InputError
from cjlink.model import Floats
from cjlink.model.estimator import Z_95
from cjlink.workflows.scale.compare import ask_plugin
from cjlink.workflows.scale.curves import Curves, fitted_curves, polynomials_of
from cjlink.workflows.scale.display import ESTIMATE
from cjlink.workflows.scale.keys import scale_section
from cjlink.workflows.scale.selectors import (
    NO_SETS,
    Selector,
    conditions_of,
    refit_command,
    selected,
)
from cjlink.workflows.scale.state import ScaleState
from cjlink.workflows.scale.tables import INVALID, NOT_JUDGED, NOT_LINKED, flag_lists

OUTSIDE, NOT_STRAIGHT, NO_EQUIVALENT = "outside_sample", "not_straight", "no_equivalent"
_GRID, _REACH = 4001, 5  # The marks that are tried reach this many ranges beyond those sampled.


@frozen(kw_only=True)
class Relation:
    """How quality goes with the mark in one set.

    Attributes
    ----------
    set_id : str
    items : int
        How many of its judged items have a mark.
    lowest, highest : float
        Of those marks.
    slope : float
        The rise in quality for one mark, in the unit that the scale is shown in.
    correlation : float
        Between the mark and true quality.
    straight : bool
        False if the judgements show a bend.
    predicts : bool
        Whether the marks say enough about quality to give equivalents.
    """

    set_id: str
    items: int
    lowest: float
    highest: float
    slope: float = math.nan
    correlation: float = math.nan
    straight: bool = True
    predicts: bool = False


@frozen(eq=False, kw_only=True)
class Equivalents:
    """For some marks of one set, the marks of another whose work is as good on average.

    A mark's flag is `outside_sample` if it or its equivalent lies beyond the marks that were
    judged, so that the line is assumed to go on. It is `not_straight` if the equivalents follow
    a curve, and `no_equivalent` if marks predict quality too poorly, or run opposite ways in the
    two sets.

    Attributes
    ----------
    from_set, to_set : str
        The set whose marks were given, and the one whose marks were found.
    marks : DataFrame
        `from_mark`, an estimate in marks of `to_set`, and `flags`. The figures are NaN where no
        equivalent can be given.
    relations : tuple of Relation
        Those of the two sets, if they share a scale.
    refusal : str
        Why no equivalent can be given at all, or "".
    """

    from_set: str
    to_set: str
    marks: pd.DataFrame
    relations: tuple[Relation, ...] = ()
    refusal: str = ""

    def as_json(self) -> dict[str, Any]:
        """What `cjlink equivalent --json` prints, beside the contract."""
        return asdict(self, recurse=False) | {"refusal": self.refusal or None}


class MarkScale:
    """The marks of some sets of a valid part, against quality. Each set has a judged mark."""

    def __init__(self, scale: ScaleState, part: int, sets: list[int]) -> None:
        self.tables, self._rules = (
            scale.by_part[part - 1],
            scale_section(scale.contract).equivalents,
        )
        found, own = self.tables.fitted.found, self.tables.part
        assert found
        assert own.traits.covariate is not None
        self._fit, self._marks, self.polynomials = (
            found.fit,
            own.traits.covariate,
            polynomials_of(own),
        )
        contrast = partial(ask_plugin, scale, part, "contrast")
        self._free = found.curves or fitted_curves(own, np.unique(sets), contrast)

    @cached_property
    def _bent(self) -> list[int]:
        return [at for at in self._free.sets if self._free.is_bent(at, self._rules.bend_p)]

    @cached_property
    def curves(self) -> Curves:
        """A set's is a line, unless the judgements show a bend."""
        return self._free.straightened([at for at in self._free.sets if at not in self._bent])

    def quality(self, at: int, marks: Floats) -> Floats:
        """From the scale's origin, in the unit that is shown."""
        first = self.polynomials.used & (self.tables.part.set_of == self.curves.sets[0])
        found = self.curves.rows(self.polynomials, at, marks) @ self.curves.mean
        line = self.tables.line
        return np.asarray(line.shift + line.factor * (found + self._fit.items.mean[first].mean()))

    def relation(self, at: int) -> Relation:
        part, rules = self.tables.part, self._rules
        marks = self._marks[own := self.polynomials.used & (part.set_of == at)]
        known: dict[str, Any] = {"set_id": part.sets[at], "items": len(marks)}
        known |= {"lowest": float(marks.min()), "highest": float(marks.max())}
        if not self.polynomials.present[0, at]:
            return Relation(**known)
        slope, sd = self.curves.slope(at)
        rest = self._fit.expected[own].var() + self._fit.constants.item_sd[at] ** 2
        correlation = slope / math.sqrt(max(rest, self.tables.spreads[at].sd ** 2, slope**2))
        factor = self.tables.line.factor / marks.std()
        return Relation(
            **known,
            slope=float(factor * slope),
            correlation=correlation,
            straight=at not in self._bent,
            predicts=abs(slope) > rules.min_slope_z * sd
            and abs(correlation) >= rules.min_correlation,
        )

    def solved(self, source: int, target: int, mark: float) -> list[float]:
        """The mark at which the gap in quality is zero, and those at which it is 1.96 SDs."""
        curves, low, high = (
            self.curves,
            self.polynomials.lowest[target],
            self.polynomials.highest[target],
        )
        grid = np.linspace(low - _REACH * (high - low), high + _REACH * (high - low), _GRID)
        rows = curves.rows(self.polynomials, target, grid)
        rows -= curves.rows(self.polynomials, source, np.array([mark]))
        gap = np.sign(curves.slope(target)[0]) * (rows @ curves.mean)
        z = gap / np.sqrt(np.einsum("gk,gk->g", rows @ curves.covariance, rows))
        # A curve that levels off, or turns, may be as good at marks that lie far apart.
        (mean, again), (lower, _), (_, upper) = (_crossings(grid, z - x) for x in (0, -Z_95, Z_95))
        if not (z[0] < -Z_95 and z[-1] > Z_95):
            return [math.nan] * len(ESTIMATE)
        return [(mean + again) / 2, (upper - lower) / (2 * Z_95), lower, upper]


def _crossings(grid: Floats, values: Floats) -> tuple[float, float]:
    """Where the values first rise through zero, and where they last do."""
    at = np.flatnonzero((values[:-1] < 0) & (values[1:] >= 0))
    roots = grid[at] - values[at] * np.diff(grid)[at] / np.diff(values)[at]
    return (float(roots[0]), float(roots[-1])) if len(at) else (math.nan, math.nan)


def equivalents(
    scale: ScaleState, from_set: Selector, to_set: Selector, marks: ArrayLike
) -> Equivalents:
    if not (heading := scale.choices.covariate):
        mend = f"Name their column, as in {refit_command(scale, 'covariate', 'mark')}."
        raise InputError("The model did not hold the marks, so it gives no equivalents.", mend)
    asked, named = _numbers(marks), [_set_named(scale, each) for each in (from_set, to_set)]
    names = [each["set_id"].iloc[0] for each in named]
    if names[0] == names[1]:
        raise InputError(f"Both sets are {names[0]!r}.", "Give two that differ.")

    def answer(figures: Any, flags: list[list[str]], *rest: Any) -> Equivalents:
        table = pd.DataFrame(np.broadcast_to(figures, (len(asked), 4)), columns=ESTIMATE)
        table.insert(0, "from_mark", asked)
        others = dict(zip(("refusal", "relations"), rest, strict=False))
        return Equivalents(
            from_set=names[0], to_set=names[1], marks=table.assign(flags=pd.Series(flags)), **others
        )

    def refusal(flag: str, why: str, *relations: Relation) -> Equivalents:
        return answer(math.nan, [[flag] for _ in asked], why, relations)

    if not all(each["judgements"].any() for each in named):
        return refusal(NOT_JUDGED, "One of the sets was never judged.")
    if (part := int(named[0]["part"].iloc[0])) != named[1]["part"].iloc[0]:
        return refusal(NOT_LINKED, "The sets are not linked: no chain of judgements joins them.")
    if not (tables := scale.by_part[part - 1]).fit:
        return refusal(INVALID, "The fit of their part is invalid.")
    source, target = sets = [tables.part.sets.index(name) for name in names]
    for at in (at for at in sets if not polynomials_of(tables.part).sizes[at]):
        return refusal(NO_EQUIVALENT, f"No judged item of {tables.part.sets[at]} has a {heading}.")
    lines = MarkScale(scale, part, sets)
    one, other = relations = lines.relation(source), lines.relation(target)
    for why in _faults(one, other, heading):
        return refusal(NO_EQUIVALENT, why, *relations)
    figures = np.array([lines.solved(source, target, mark) for mark in asked])
    raised = {
        NO_EQUIVALENT: np.isnan(figures[:, 0]),
        OUTSIDE: (asked < one.lowest)
        | (asked > one.highest)
        | (figures[:, 0] < other.lowest)
        | (figures[:, 0] > other.highest),
        NOT_STRAIGHT: not (one.straight and other.straight),
    }
    shared = tables.difference_flags(source, target)
    return answer(
        figures, [own + shared for own in flag_lists(len(asked), **raised)], "", relations
    )


def _faults(one: Relation, other: Relation, heading: str) -> Iterator[str]:
    for each in (one, other):
        if each.lowest == each.highest:
            yield f"The {heading} does not vary in {each.set_id}: it is always {each.lowest:g}."
        elif not each.predicts:
            yield (
                f"In {each.set_id}, the judgements do not show that the {heading} predicts quality "
                f"well enough (correlation {each.correlation:.2f})."
            )
    if one.slope * other.slope < 0:
        yield f"Quality rises with the {heading} in one set, and falls with it in the other."


def _numbers(marks: ArrayLike) -> Floats:
    try:
        numbers = np.atleast_1d(np.asarray(marks, float))
    except (TypeError, ValueError):
        numbers = np.array([math.nan])
    if numbers.ndim > 1 or not len(numbers) or not np.isfinite(numbers).all():
        raise InputError("The marks are not finite numbers.", "Give one or more, as in 45 60.")
    return numbers


def _set_named(scale: ScaleState, name: Selector) -> pd.DataFrame:
    """Its items, the judged first. One that is split is named as in `set=2024,part=1`."""
    if not scale.placed_items["set_id"].any():
        raise InputError("This scale has no sets.", NO_SETS)
    if (conditions := conditions_of(name, scale)).keys() - {"part"} != {"set"}:
        raise InputError(f"{name!r} is not a set.", "Give the name of one.")
    return selected(conditions, scale).sort_values("judgements", ascending=False)
