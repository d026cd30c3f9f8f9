"""What more judgements would do to the goal's SD, and how many a target needs."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import evolve

from cjlink.kernel.dispatch import dispatch
from cjlink.model import Ints, PairProblem
from cjlink.model.columns import coded
from cjlink.workflows.scale.pairs.result import Need

_PILOT, _MOST_PILOT = 1000, 10_000  # The pairs that are chosen, and stand for any greater number.
_MOST_JUDGEMENTS, _MOST_JUDGES = 10_000_000, 512
_ROOM = 0.9  # A panel is enough if it could reach this share of the target, given time.
_CLOSE = 1.03


class Outlook:
    """A selector's forecasts, made to start from the SD that the fit reports, in logits."""

    def __init__(self, problem: PairProblem, plugin: Any, settings: Any, sd: float) -> None:
        self._problem, self._plugin, self._settings, self._sd = problem, plugin, settings, sd
        none = np.zeros((2, 0), np.intp)
        self._start = math.nan if math.isnan(sd) else self._forecast(none, none[0], 1)

    def _forecast(self, pairs: Ints, judge: Ints, times: float) -> float:
        return float(
            dispatch(self._plugin, "forecast", self._problem, pairs, judge, times, self._settings)
        )

    def chosen(self, count: int, max_per_item: int | None = None, **changes: Any) -> Ints:
        """By default, the limit on an item is the contract's, or more if `count` needs it."""
        problem = self._problem
        sizes = np.bincount(problem.goal_of[problem.goal_of >= 0])
        two = problem.goal == "sets" and len(sizes) == 2
        even = count / sizes.min() if two else 2 * count / sizes.sum()
        most = max_per_item or max(problem.max_per_item, math.ceil(2 * even))
        asked = evolve(problem, count=count, max_per_item=most, **changes)
        return np.asarray(dispatch(self._plugin, "select", asked, self._settings))

    def sd_after(self, pairs: Ints, judge: Ints, times: float = 1) -> float:
        """The fit also doubts its unit, which no forecast sees. More rows slowly teach it."""
        variance = self._forecast(pairs, judge, times)
        if math.isnan(self._start):
            return math.sqrt(variance)
        if (excess := self._sd**2 - self._start) < 0:
            return self._sd * math.sqrt(variance / self._start)
        rows = float(self._problem.scale.rows.count.sum())
        left = math.sqrt(rows / (rows + times * len(judge)) * min(variance / self._start, 1))
        return math.sqrt(variance + excess * left)

    def need(self, target: float) -> Need:
        problem, present = self._problem, len(self._problem.judges)
        sizes = np.bincount(problem.goal_of[problem.goal_of >= 0])
        size = int(np.clip(2 * sizes.sum(), _PILOT, _MOST_PILOT))
        pilot = self.chosen(size, afresh=True)
        pairs, met = _supply(problem)
        listed = _MOST_JUDGEMENTS if problem.among is None else problem.among.shape[1]
        # While there is no SD, it takes this many pairs to join everything and so give one.
        joins = len(np.unique(problem.part_of[problem.goal_of >= 0])) - 1
        fewest = max(joins, 1) if math.isnan(self._sd) else 1
        turn = np.random.default_rng(problem.scale.seed).permutation(size)

        def sd(judgements: int, judges: int) -> float:
            panel = np.r_[
                problem.judges,
                max(problem.scale.n_judges, problem.judges.max() + 1) + np.arange(judges - present),
            ]
            own = pilot[:, :judgements]
            judge = panel[np.argsort(np.argsort(turn[: own.shape[1]])) % judges]
            return self.sd_after(own, judge, judgements / max(own.shape[1], 1))

        def most(judges: int) -> int:
            return listed if problem.afresh else min(judges * pairs - met, listed)

        def judgements(judges: int) -> int | None:
            return _least(lambda n: sd(n, judges) <= target, fewest, most(judges))

        least = sd(most(present), present)
        need = Need(target_sd=target, judgements=0, least_sd=least, judges=present)
        if self._sd <= target:
            return need
        if least <= target:
            return evolve(need, judgements=judgements(present))
        enough = _least(
            lambda n: sd(most(n), n) <= _ROOM * target, present + 1, max(_MOST_JUDGES, 2 * present)
        )
        return evolve(
            need,
            judgements=None,
            enough_judges=enough,
            with_enough_judges=enough and judgements(enough),
        )


def _supply(problem: PairProblem) -> tuple[int, int]:
    """How many pairs bear on the goal, and how many of them the judges have met, each once."""
    rows, sizes = problem.scale.rows, np.bincount(problem.goal_of[problem.goal_of >= 0])
    one, other = problem.goal_of[rows.a], problem.goal_of[rows.b]
    pairs = math.comb(int(sizes.sum()), 2)
    met = (one >= 0) & (other >= 0) & np.isin(rows.judge, problem.judges)
    if problem.goal == "sets":
        pairs, met = pairs - int(sizes @ (sizes - 1)) // 2, met & (one != other)
    sittings = coded(rows.judge[met], problem.keys(rows.a[met], rows.b[met]))
    return pairs, int(sittings.max(initial=-1)) + 1


def _least(suffices: Callable[[int], bool], low: int, high: int) -> int | None:
    """Nearly the least number that does, by halving the range of its logarithm."""
    if not suffices(high):
        return None
    low -= 1
    while high > max(_CLOSE * low, low + 1):
        middle = min(max(round(math.sqrt(max(low, 1) * high)), low + 1), high - 1)
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high
