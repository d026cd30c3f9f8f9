"""Pairs at random: the baseline against which a cleverer choice is measured."""

import numpy as np

from cjlink.model import Batch, Ints, NoSettings, PairProblem
from cjlink_plugins.selection.candidates import candidate_pairs
from cjlink_plugins.selection.linear import LinearSelector

_CANDIDATES = 20_000


class RandomPairs(LinearSelector[NoSettings]):
    id = "random_pairs"
    version = 1
    summary = "Pairs at random, across sets if the goal is their differences. The baseline."
    description = "Pairs were drawn at random, with none repeated while a fresh one remained."
    Settings = NoSettings

    def select(self, problem: PairProblem, settings: NoSettings) -> Ints:
        rng = np.random.default_rng(problem.scale.seed)
        batch = Batch(problem, candidate_pairs(problem, _CANDIDATES, False, rng))
        idle = (problem.goal == "sets") & (problem.goal_of[batch.a] == problem.goal_of[batch.b])
        worth = rng.random(len(idle)) - (batch.times > 0) - np.where(idle, 2.0 * problem.count, 0)
        while (at := batch.take(worth)) is not None:
            worth[at] -= 1
        return batch.pairs
