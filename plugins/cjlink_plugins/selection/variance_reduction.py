"""Take, again and again, the pair that would most reduce the goal's variance.

A judgement of precision w on a·θ takes w·Σa·aᵀΣ / (1 + w·aᵀΣa) from the covariance Σ. The goal's
variance is tr(MΣ), so it falls by w·aᵀΣMΣa / (1 + w·aᵀΣa). This is greedy A-optimal design.
"""

import numpy as np
from attrs import field, frozen
from attrs.validators import ge, gt, le
from scipy.linalg import blas

from cjlink.model import Batch, Floats, Ints, PairProblem
from cjlink.model.arrays import sum_by
from cjlink_plugins.selection.candidates import candidate_pairs
from cjlink_plugins.selection.linear import (
    LinearSelector,
    information,
    judges_variance,
    linear_belief,
)


@frozen
class VarianceSettings:
    """How the pairs are weighed.

    Parameters
    ----------
    repeat_worth : float
        A pair that has been judged or taken already counts for this share of its worth.
    candidates : int
        With more possible pairs than this, a sample of closely matched ones is weighed.
    exact_up_to : int
        With more items than this, their errors and those of the sets are taken as independent.
    """

    repeat_worth: float = field(default=0.25, validator=[gt(0), le(1)])
    candidates: int = field(default=20_000, validator=[ge(100), le(10**6)])
    exact_up_to: int = field(default=1000, validator=[ge(0), le(5000)])


class VarianceReduction(LinearSelector[VarianceSettings]):
    id = "variance_reduction"
    version = 1
    summary = "The pairs that would most reduce the variance of what you want to know."
    description = (
        "Each batch of pairs was chosen greedily, by how far a judgement was expected to reduce "
        "the posterior variance of the quantities of interest."
    )
    Settings = VarianceSettings

    def select(self, problem: PairProblem, settings: VarianceSettings) -> Ints:
        rng = np.random.default_rng(problem.scale.seed)
        batch = Batch(problem, candidate_pairs(problem, settings.candidates, True, rng))
        precision = information(problem, batch.a, batch.b) * problem.worth_of(problem.judges).mean()
        noise = 1 / precision.clip(1e-9) + judges_variance(problem, batch.a, batch.b)
        exact = len(problem.mean) <= settings.exact_up_to
        belief = (_Exact if exact else _Independent)(problem, batch, noise)
        # The jitter parts pairs that are alike, which would otherwise go by the items' IDs.
        share = np.where(batch.times > 0, settings.repeat_worth, 1) * rng.uniform(
            0.999, 1, len(noise)
        )
        while (at := batch.take(share * belief.gains())) is not None:
            belief.judge(at)
            share[at] = settings.repeat_worth
        return batch.pairs


def _with_the_spread_in_doubt(problem: PairProblem, covariance: Floats) -> Floats:
    """Add how the means would stretch with the items' SDs, which only uneven pairs can show."""
    scale, set_of = problem.scale, problem.scale.set_of
    prior, sizes = problem.constants.item_sd[set_of] ** 2, np.bincount(set_of)
    away = problem.mean - (np.bincount(set_of, problem.mean) / sizes)[set_of]
    explained = (1 - problem.own_variance / prior).clip(0)
    precision = 2 * explained @ explained + scale.priors.item_sd.log_sd**-2
    stretch = 2 * covariance @ (away / prior)
    return np.asarray(covariance + np.outer(stretch, stretch) / precision)


class _Exact:
    """Keeps Σ, and each candidate's aᵀΣMΣa and 1/w + aᵀΣa."""

    def __init__(self, problem: PairProblem, batch: Batch, noise: Floats) -> None:
        size, none = len(problem.mean), np.zeros((2, 0), np.intp)
        moments = linear_belief(problem, none, none[0], 1).item_moments(np.full(size, 1 / size))
        self._covariance = np.asfortranarray(_with_the_spread_in_doubt(problem, moments[1]))
        self._a, self._b = batch.a, batch.b
        self._goal: Floats | None = None
        if problem.goal == "sets":
            members = problem.goal_of == np.arange(problem.goal_of.max() + 1)[:, None]
            means = members / members.sum(axis=1, keepdims=True)
            self._goal = means - means.mean(axis=0)
        with_goal = self._covariance if self._goal is None else self._goal @ self._covariance
        self._fall = self._of_pairs(with_goal.T @ with_goal)
        self._variance = noise + self._of_pairs(self._covariance)

    def _of_pairs(self, matrix: Floats) -> Floats:
        a, b = self._a, self._b
        return np.asarray(matrix[a, a] + matrix[b, b] - 2 * matrix[a, b])

    def gains(self) -> Floats:
        return self._fall / self._variance

    def judge(self, at: int) -> None:
        a, b, covariance = self._a, self._b, self._covariance
        lost = (covariance[:, a[at]] - covariance[:, b[at]]) / np.sqrt(self._variance[at])
        weighed = lost if self._goal is None else self._goal @ lost @ self._goal
        shared, own = covariance @ weighed, lost[a] - lost[b]
        self._fall += own * (own * (lost @ weighed) - 2 * (shared[a] - shared[b]))
        self._variance -= own**2
        self._covariance = blas.dger(-1, lost, lost, a=covariance, overwrite_a=True)


class _Independent:
    """Keeps a variance for each set's level, and one for each item about it."""

    def __init__(self, problem: PairProblem, batch: Batch, noise: Floats) -> None:
        set_of, self._noise, self._of_items = problem.scale.set_of, noise, problem.goal == "items"
        self._own, self._level = problem.own_variance.copy(), problem.level_variance.copy()
        self._first_own, self._items = problem.own_variance, (batch.a, batch.b)
        self._sets = set_of[batch.a], set_of[batch.b]
        self._across = (self._sets[0] != self._sets[1]).astype(float)
        # How much of the goal's variance a unit of each level's is.
        self._weights = np.bincount(set_of).astype(float)
        if not self._of_items:
            goal_of = problem.goal_of + 1
            self._weights = (
                sum_by(set_of, (goal_of > 0) / np.bincount(goal_of)[goal_of], len(self._level)) ** 2
            )

    def gains(self) -> Floats:
        (one, other), (a, b) = self._sets, (self._own[x] for x in self._items)
        level, of_level = self._level, self._weights * self._level**2
        fall = self._across * (of_level[one] + of_level[other])
        self._variance = self._noise + self._across * (level[one] + level[other]) + a + b
        return np.asarray((fall + a**2 + b**2 if self._of_items else fall) / self._variance)

    def judge(self, at: int) -> None:
        items, sets = ([x[at] for x in ends] for ends in (self._items, self._sets))
        self._level[sets] -= self._across[at] * self._level[sets] ** 2 / self._variance[at]
        if self._of_items:
            self._own[items] -= self._own[items] ** 2 / self._variance[at]
        else:  # An item's error is the same in all its pairs, so each use says less of its set.
            self._own[items] += 2 * self._first_own[items]
