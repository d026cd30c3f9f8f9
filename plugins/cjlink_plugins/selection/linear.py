"""The joint scale as a linear model, in which a judgement adds its expected information.

Variances then depend on which pairs are judged and not on who wins, so they can be foreseen.
"""

import math
from typing import Generic

import numpy as np
from attrs import evolve, fields

from cjlink.model import Floats, Ints, PairProblem, ScaleRows, Selector
from cjlink.model.plugin import SettingsT
from cjlink.model.scale_model import repeat_weight
from cjlink_plugins.numerics import ep
from cjlink_plugins.scale.mixture import Mixture
from cjlink_plugins.scale.model import Model
from cjlink_plugins.scale.settings import ScaleEpSettings
from cjlink_plugins.scale.terms import CLUSTER, NEST, SET, SIDE_BIAS, TASTE

_STEP = 0.05  # Of η, for a slope.
# A forecast is a mean over many variances, so their noise averages out.
_SETTINGS = ScaleEpSettings(final_samples=4)


def information(problem: PairProblem, a: Ints, b: Ints) -> Floats:
    """The precision on η that one judgement adds to the best linear estimate of it."""
    mean = problem.mean[a] - problem.mean[b]
    variance = problem.own_variance[a] + problem.own_variance[b]
    _, slope, scatter = problem.constants.lead(mean, variance, _STEP)
    return np.asarray(slope**2 / np.maximum(scatter - slope**2 * variance, 0.2 * scatter + 1e-12))


def linear_belief(problem: PairProblem, pairs: Ints, judge: Ints, times: float) -> Mixture:
    """The covariance that the rows so far and these pairs would leave. Its mean is zero."""
    scale, found, old = problem.scale, problem.constants, problem.scale.rows
    new = {
        "a": pairs[0],
        "b": pairs[1],
        "judge": judge,
        "clusters": np.where(scale.judge_clusters[:, None], judge, -1),
        "lopsided": np.full(len(judge), -1),
        "count": np.full(len(judge), times),
    }
    old = evolve(old, count=old.count * repeat_weight(old.repeats, found.rho)[old.repeat])
    columns = {}
    for name in (each.name for each in fields(ScaleRows)):
        own = getattr(old, name)
        columns[name] = np.concatenate(
            [own, new.get(name, np.zeros((*own.shape[:-1], len(judge)), own.dtype))], -1
        )
    ones = np.ones(len(old) + len(judge))
    rows = evolve(ScaleRows(**columns), margin=ones.astype(np.intp), share=ones)
    plain = evolve(scale, rows=rows, terms=scale.terms.but(sharpness=False, caution=False))
    model = Model(plain, _SETTINGS)

    layout, sd = model.layout, np.array([group.sd for group in model.layout.groups])
    sd[: scale.n_sets] = found.item_sd
    known = {name: found.sds.get(name) for name in (SET, TASTE, SIDE_BIAS)}
    known[NEST] = problem.nest_sd
    known |= {f"{CLUSTER} {at}": value for at, value in enumerate(found.cluster_sd)}
    for name, value in known.items():
        # A term that the fit lacked keeps its prior's median.
        if value and name in layout.unknowns:
            sd[layout.unknowns[name].group] = value
    # Each of a pair's `times` judgements has a new prompt, whose effect is thus only noise.
    precision = information(problem, rows.a, rows.b)
    precision /= 1 + 2 * precision * (found.cluster_sd**2 @ (rows.clusters < 0))
    sites = ep.Sites(precision, 0 * ones, np.log(sd), np.zeros(1))
    state = {
        "mean": np.zeros(layout.size),
        "loadings": np.zeros((0, layout.size)),
        "count": rows.count,
    }
    return Mixture.of(model, state | sites._asdict(), _SETTINGS)


class LinearSelector(Selector[SettingsT], Generic[SettingsT]):
    """Supply `select`, and this forecasts."""

    def forecast(
        self, problem: PairProblem, pairs: Ints, judge: Ints, times: float, settings: SettingsT
    ) -> float:
        belief = linear_belief(problem, pairs, judge, times)
        layout, counted = belief.layout, belief.layout.problem.counted
        if problem.goal == "items":
            return float(np.mean(belief.rows(layout.items, layout.centre).sd[counted] ** 2))
        sets = np.unique(problem.goal_of[counted & (problem.goal_of >= 0)])
        if len(sets) < 2:
            return math.nan
        means = layout.means(problem.goal_of, sets)
        about = belief.means(means, np.asarray(means.mean(axis=0)))
        return float(2 * np.sum(about.sd**2) / (len(sets) - 1))
