"""What assessors check first: each set's reliability, whether it holds together, and its spread."""

import math
from typing import NamedTuple

import numpy as np

from cjlink.model import (
    FittedLink,
    Floats,
    JudgedSet,
    JudgedSets,
    JudgingFindings,
    Mask,
    SetFindings,
)
from cjlink.model.arrays import components, sum_by
from cjlink.model.logistic import logistic
from cjlink.model.reliability import reliability

HUB = 0


class Shape(NamedTuple):
    """A set's centred scores, with their variances: NaN if they were held fixed."""

    points: Floats
    variance: Floats

    @property
    def reliability(self) -> float:
        return reliability(self.points, float(self.variance.mean()))


def shape_in(link: FittedLink, *, of_hub: bool) -> Shape:
    """A shape sums to zero, so the offset adds just its own variance to the items' on average."""
    if of_hub:
        points = link.items.mean[: link.n_hub]
        variance = link.items.sd[: link.n_hub] ** 2
    else:
        points = link.items.mean[link.n_hub :] - link.offset.mean
        variance = link.items.sd[link.n_hub :] ** 2 - link.offset.sd**2
    return Shape(points, variance if link.is_joint else np.full(len(points), np.nan))


def _phase_a_shape(own: JudgedSet) -> Shape | None:
    if own.points is None or own.sd is None:
        return None
    return Shape(own.points, own.sd**2)


class _Scores(NamedTuple):
    """Those by which a set is checked, with their link, if any, and the rows behind them."""

    shape: Shape | None
    link: int | None
    rows: Mask
    phase_a_reliability: float


class SetChecker:
    """Gathers the fitted margin θ[A] − θ[B] of each row, set by set."""

    def __init__(self, problem: JudgedSets) -> None:
        self._problem = problem
        self._a, self._b = problem.pairs.a, problem.pairs.b
        set_of = np.full(problem.n_items, -1)
        for at, own in enumerate(problem.sets):
            set_of[own.items] = at
        self._is_within = set_of[self._a] == set_of[self._b]
        self._set_of_row = np.maximum(set_of[self._a], set_of[self._b])  # Across, it is the spoke.
        self._margin = np.full(len(self._a), np.nan)
        self._fit = np.zeros(len(self._a), np.intp)

        ends, count, a_won = np.r_[self._a, self._b], problem.count, problem.a_won
        self._judgements = sum_by(ends, np.r_[count, count], problem.n_items)
        self._wins = sum_by(ends, np.r_[count * a_won, count * (1 - a_won)], problem.n_items)

    def findings(self) -> JudgingFindings:
        problem = self._problem
        sets = tuple(map(self._check_set, range(len(problem.sets))))
        eta = self._margin + problem.judge.beta * problem.pairs.ordered
        chance = problem.judge.win_probability(logistic(eta))
        is_judged = self._judgements > 0
        return JudgingFindings(
            sets=sets,
            judgements=self._judgements,
            always_won=is_judged & (self._wins == self._judgements),
            always_lost=is_judged & (self._wins == 0),
            chance=np.where(problem.a_won == 0.5, np.nan, chance),
            fit=self._fit,
        )

    def _within(self, at: int) -> Mask:
        return np.asarray(self._is_within & (self._set_of_row == at))

    def _across(self, spoke: int) -> Mask:
        return np.asarray(~self._is_within & (self._set_of_row == spoke))

    def _check_set(self, at: int) -> SetFindings:
        problem = self._problem
        items, fullest = problem.sets[at].items, self._fullest_link(at)
        scores = self._scores(at, fullest)
        if scores.shape:
            self._add_margins(self._within(at), [at], scores.shape.points)
        if at != HUB and fullest is not None and problem.links[fullest].link.is_linked:
            self._add_margins(self._across(at), [HUB, at], problem.links[fullest].link.items.mean)

        judged = items[self._judgements[items] > 0]
        sizes, cut_off = [], judged[:0]
        if scores.rows.any() and len(judged):
            group = components(self._a[scores.rows], self._b[scores.rows], problem.n_items)[judged]
            groups, counts = np.unique(group, return_counts=True)
            sizes = sorted(counts.tolist(), reverse=True)
            cut_off = judged[group != groups[counts.argmax()]]
        return SetFindings(
            link=scores.link,
            judgements_per_item=float(self._judgements[items].mean()),
            reliability=scores.shape.reliability if scores.shape else math.nan,
            phase_a_reliability=scores.phase_a_reliability,
            parts=tuple(sizes),
            cut_off=cut_off,
            spread=_spread(problem, at),
        )

    def _fullest_link(self, at: int) -> int | None:
        """The link that says most of a set's items; of equals, the first."""
        links = self._problem.links
        holding = [number for number, each in enumerate(links) if at in (HUB, each.spoke)]
        return max(
            holding,
            key=lambda number: (links[number].link.is_joint, links[number].link.cross),
            default=None,
        )

    def _scores(self, at: int, fullest: int | None) -> _Scores:
        phase_a, within = _phase_a_shape(self._problem.sets[at]), self._within(at)
        alone = phase_a.reliability if phase_a else math.nan
        if fullest is not None:
            found = self._problem.links[fullest]
            shape = shape_in(found.link, of_hub=at == HUB)
            if found.link.is_joint:
                rows = self._within(HUB) | self._within(found.spoke) | self._across(found.spoke)
                return _Scores(shape, fullest, rows, alone)
            if phase_a is None or found.was_brought[0 if at == HUB else 1]:
                # Points come with no uncertainty, and Phase A's is about other scores.
                return _Scores(shape, fullest, within, math.nan)
        return _Scores(phase_a, None, within, alone)

    def _add_margins(self, rows: Mask, sets: list[int], points: Floats) -> None:
        """For rows that one fit treats alike. `points` run over the items of `sets`, end to end."""
        problem = self._problem
        theta = np.full(problem.n_items, np.nan)
        theta[np.concatenate([problem.sets[at].items for at in sets])] = points
        # The tests of a judge assume the variance of a win or a loss, which a soft outcome lacks.
        rows = rows & ~problem.soft
        self._margin[rows] = theta[self._a[rows]] - theta[self._b[rows]]
        self._fit[rows] = self._fit.max(initial=0) + 1


def _spread(problem: JudgedSets, at: int) -> str:
    """A fixed SD that the data contradict distorts the offsets."""
    if problem.shape_sd is None:
        return ""
    phase_a = _phase_a_shape(problem.sets[at])
    z = _spread_z(phase_a, problem.shape_sd) if phase_a else 0.0
    for each in problem.links:
        if each.link.is_linked and each.link.is_joint and at in (HUB, each.spoke):
            # A mode understates the spread, so a link can show only that it is wider.
            in_link = _spread_z(shape_in(each.link, of_hub=at == HUB), problem.shape_sd)
            if in_link > abs(z):
                z = in_link
    if z > problem.max_shape_sd_z:
        return "wider"
    return "narrower" if z < -problem.max_shape_sd_z else ""


def _spread_z(shape: Shape, prior_sd: float) -> float:
    """The score test of a set's log SD, from its items' posterior moments."""
    n_items = len(shape.points)
    score = ((shape.points**2).sum() + shape.variance.sum()) / prior_sd**2 - (n_items - 1)
    learnt = np.clip(1 - 1 / n_items - shape.variance / prior_sd**2, 0, 1)
    return float(score / np.sqrt(2 * (learnt**2).sum() + 1))
