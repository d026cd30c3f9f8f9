"""Marks of equal quality in two sets (Benton, 2021), with intervals by Fieller's (1954) method."""

import math
from collections.abc import Sequence

import numpy as np
from attrs import evolve

from cjlink.model import Curves, FittedPart, Floats, Ints, MarkRelation, MarkScale, ScaleProblem
from cjlink.model.curves import EquivalentRules
from cjlink.model.estimator import Z_95
from cjlink_plugins.scale.questions.win_chance import set_spreads

_NOT_FITTED = 1e-12  # A variance below this is that of a term which the model lacks.
_GRID = 4001


def mark_scale(part: FittedPart, free: Curves, rules: EquivalentRules) -> MarkScale:
    """A set's curve is a line, unless a test finds a bend."""
    sets = free.sets
    straight = [at for at in sets if not _is_bent(free, at, rules.bend_p)]
    curves, spreads = _straightened(free, straight), set_spreads(part)
    relations = [_relation(part, curves, at, spreads[at].sd, at in straight, rules) for at in sets]
    return MarkScale(curves, tuple(relations))


def projected(part: FittedPart, sets: Ints) -> Curves:
    """Project the items' locations, less what is their own, on each set's polynomials.

    So a curve takes in whatever else goes with the mark, such as the grade.
    """
    problem, polynomials = part.problem, part.problem.polynomials
    assert problem.traits.covariate is not None
    values = polynomials.at(problem.traits.covariate, problem.set_of)
    values = np.vstack([np.ones(problem.n_items), values])
    members = polynomials.used & (problem.set_of == sets[:, None])
    weights = members[:, None] * values / polynomials.sizes[sets, None, None]
    weights[:, 0] -= weights[0, 0].copy()
    weights = weights.reshape(-1, problem.n_items)

    mean, covariance = np.zeros(len(weights)), np.zeros((len(weights), len(weights)))
    asked = np.flatnonzero(weights.any(axis=1))
    if len(asked):
        found = part.contrast(weights[asked])
        assert found.population
        mean[asked] = found.population.mean
        covariance[np.ix_(asked, asked)] = found.population_covariance
    return Curves(sets, mean, covariance)


def _bends(curves: Curves, sets: Sequence[int]) -> Ints:
    bends = np.array([curves.coefficients(at)[2:] for at in sets], np.intp).ravel()
    return bends[curves.covariance.diagonal()[bends] > _NOT_FITTED]


def _is_bent(curves: Curves, set_at: int, p: float) -> bool:
    """By Wald's test, which the bends' prior makes strict."""
    from scipy.special import chdtrc

    bends = _bends(curves, [set_at])
    mean = curves.mean[bends]
    statistic = mean @ np.linalg.solve(curves.covariance[np.ix_(bends, bends)], mean)
    return len(bends) > 0 and bool(chdtrc(len(bends), statistic) < p)


def _straightened(curves: Curves, sets: Sequence[int]) -> Curves:
    """Given that these sets have no bends."""
    bends = _bends(curves, sets)
    with_bends = curves.covariance[bends]
    regression = np.linalg.solve(with_bends[:, bends], with_bends).T
    mean = curves.mean - regression @ curves.mean[bends]
    return Curves(curves.sets, mean, curves.covariance - regression @ with_bends)


def _slope(curves: Curves, set_at: int) -> tuple[float, float]:
    """The mean and SD of the rise in quality for one SD of the marks."""
    at = curves.coefficients(set_at)[1]
    return float(curves.mean[at]), math.sqrt(max(curves.covariance[at, at], 0))


def _relation(
    part: FittedPart, curves: Curves, at: int, spread: float, straight: bool, rules: EquivalentRules
) -> MarkRelation:
    problem, fit = part.problem, part.fit
    assert problem.traits.covariate is not None
    own = problem.polynomials.used & (problem.set_of == at)
    marks = problem.traits.covariate[own]
    sampled = MarkRelation(items=len(marks), lowest=float(marks.min()), highest=float(marks.max()))
    if not problem.polynomials.present[0, at]:
        return sampled
    slope, slope_sd = _slope(curves, at)
    by_the_model = fit.expected[own].var() + fit.constants.item_sd[at] ** 2
    correlation = slope / math.sqrt(max(by_the_model, spread**2, slope**2))
    is_clear = abs(slope) > rules.min_slope_z * slope_sd
    return evolve(
        sampled,
        slope=float(slope / marks.std()),
        correlation=correlation,
        straight=straight,
        predicts=is_clear and abs(correlation) >= rules.min_correlation,
    )


def equivalent(
    problem: ScaleProblem, curves: Curves, sets: tuple[int, int], mark: float, reach: float
) -> list[float]:
    """A mean, SD and interval, from the marks at which the gap in quality is 0 and ±1.96 SDs."""
    (source, target), polynomials = sets, problem.polynomials
    low, high = polynomials.lowest[target], polynomials.highest[target]
    grid = np.linspace(low - reach * (high - low), high + reach * (high - low), _GRID)
    rows = curves.rows(polynomials, target, grid)
    rows -= curves.rows(polynomials, source, np.array([mark]))
    gap = np.sign(_slope(curves, target)[0]) * (rows @ curves.mean)
    z = gap / np.sqrt(np.einsum("gk,gk->g", rows @ curves.covariance, rows))
    if not (z[0] < -Z_95 and z[-1] > Z_95):
        return [math.nan] * 4
    # A curve that levels off, or turns, may be as good at marks that lie far apart.
    equal = _crossings(grid, z)
    lower, upper = _crossings(grid, z + Z_95)[0], _crossings(grid, z - Z_95)[-1]
    return [(equal[0] + equal[-1]) / 2, (upper - lower) / (2 * Z_95), lower, upper]


def _crossings(grid: Floats, values: Floats) -> Floats:
    """Where the values rise through zero."""
    at = np.flatnonzero((values[:-1] < 0) & (values[1:] >= 0))
    return grid[at] - values[at] * np.diff(grid)[at] / np.diff(values)[at]
