"""The checks of a selector, on two sets of which only the first has a few items not yet judged."""

import math
from functools import cached_property

import numpy as np
import pandas as pd
from attrs import evolve

from cjlink.conformance import verdicts
from cjlink.conformance.suite import Check, Suite
from cjlink.conformance.verdicts import NotTested, require
from cjlink.model import Ints, PairProblem
from cjlink.workflows.scale.pairs.problem import pair_problem
from cjlink.workflows.scale.run import fit_scale

_SIZE, _ROWS, _NEW, _COUNT = 12, 150, 2, 30


class SelectorSuite(Suite):
    """The checks of a selector.

    It must fill a batch; join parts and bring in new items first; keep to the pairs that are
    allowed; and forecast less variance for more judgements.
    """

    def checks(self) -> dict[str, Check]:
        return {
            "result shape": self.shape,
            "determinism": self.determinism,
            "joining parts and bringing items in": self.joining,
            "keeping to the pairs that are allowed": self.among,
            "forecasts": self.forecasts,
        }

    @cached_property
    def problem(self) -> PairProblem:
        """The sets have not met."""
        rng, size = self.rng(), 2 * _SIZE + _NEW
        theta, (home, one, step) = (
            rng.standard_normal(size),
            rng.integers([[2], [_SIZE], [_SIZE - 1]], size=(3, _ROWS)),
        )
        a, b = _SIZE * home + np.array([one, (one + 1 + step) % _SIZE])
        wins = theta[a] - theta[b] + rng.logistic(size=_ROWS) > 0
        rows = pd.DataFrame({"a": a, "b": b, "y_a": wins, "judge": rng.integers(4, size=_ROWS)})
        items = pd.DataFrame({"item": range(size), "set": np.arange(size) // _SIZE % 2})
        named = pair_problem(fit_scale(rows, items=items), "sets", (), (), self.seed)
        return evolve(named.problem, count=_COUNT, max_per_item=4)

    def select(self, problem: PairProblem) -> Ints:
        return np.asarray(self.call("select", problem, self.settings))

    def shape(self) -> None:
        for problem in (self.problem, evolve(self.problem, goal="items")):
            require(self.select(problem).shape[1] == _COUNT, "It gives too few pairs.")

    def determinism(self) -> None:
        verdicts.repeated([self.select(self.problem)], [self.select(self.problem)])

    def joining(self) -> None:
        problem = evolve(self.problem, count=1 + _NEW)
        parts = problem.part_of[self.select(problem)]
        require({*parts.ravel()} == {*problem.part_of}, "Its first pairs leave a part out.")
        require(parts[0] != parts[1], "Its first pairs do not join the parts.")

    def among(self) -> None:
        allowed = np.array([np.arange(5), np.arange(5) + _SIZE + _NEW])
        found = self.select(evolve(self.problem, among=allowed))
        require(found.shape[1] == allowed.shape[1], "It does not give every allowed pair.")

    def forecasts(self) -> None:
        pairs, judge = self.select(self.problem), np.arange(_COUNT) % 4
        few, many = (
            self.call("forecast", self.problem, pairs, judge, x, self.settings) for x in (1, 4)
        )
        if math.isnan(few):
            raise NotTested("It makes no forecast.")
        require(0 < many < few, "More judgements do not lower its forecast.")
