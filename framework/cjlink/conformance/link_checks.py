"""The checks of a link check, on a link whose errors are just what it says they are."""

import math
from functools import cached_property

import numpy as np
from attrs import evolve

from cjlink.conformance import verdicts
from cjlink.conformance.designs import centred
from cjlink.conformance.suite import Check, Suite
from cjlink.conformance.verdicts import require
from cjlink.model import (
    FittedLink,
    Floats,
    Judge,
    JudgedSet,
    JudgedSets,
    JudgingFindings,
    Pairs,
    Predictions,
    SpokeLink,
    StoppingGate,
    Summary,
)
from cjlink.model.logistic import logistic

_SIZE, _ROWS = 400, 4000
_OFFSET, _OFFSET_SD, _RELIABILITY = 0.6, 0.1, 0.75


class LinkCheckSuite(Suite):
    """The checks of a link check.

    Its win chance and reliabilities must be near the true ones, true chances must be calibrated
    and beat a coin, and a row that is left out must be predicted less well. It must not advise
    stopping while the offset is too uncertain.
    """

    def checks(self) -> dict[str, Check]:
        return {
            "the win chance": self.win_chance,
            "reliability": self.reliability,
            "held-out scores": self.held_out,
            "leaving a row out": self.left_out,
            "advice on stopping": self.stopping,
        }

    @cached_property
    def link(self) -> FittedLink:
        """The true scores have an SD of 1 in each set."""
        shapes = centred(self.rng().normal(0, math.sqrt(_RELIABILITY), (2, _SIZE)))
        variance = np.repeat([1 - _RELIABILITY, 1 - _RELIABILITY + _OFFSET_SD**2], _SIZE)
        return FittedLink(
            offset=Summary.normal(_OFFSET, _OFFSET_SD),
            items=Summary.normal(np.r_[shapes[0], _OFFSET + shapes[1]], np.sqrt(variance)),
            n_hub=_SIZE,
            is_linked=True,
            is_joint=True,
            judge=Judge(),
            cross=_ROWS,
        )

    @cached_property
    def theta(self) -> Floats:
        errors = self.rng(1).normal(0, math.sqrt(1 - _RELIABILITY), (2, _SIZE))
        return self.link.items.mean + centred(errors).ravel()

    @cached_property
    def across(self) -> Predictions:
        """Rows of the spoke's items against the hub's, with their true chances."""
        rng = self.rng(2)
        pairs = Pairs(_SIZE + rng.integers(_SIZE, size=_ROWS), rng.integers(_SIZE, size=_ROWS))
        chance = logistic(self.theta[pairs.a] - self.theta[pairs.b])
        a_won = (rng.random(_ROWS) < chance).astype(float)
        return Predictions(pairs, chance, a_won, np.ones(_ROWS))

    def win_chance(self) -> None:
        lowest, chance, highest = self.call("win_chances", self.link, self.settings)
        require(lowest < chance < highest, "The win chance lies outside its own interval.")
        true = logistic(np.subtract.outer(self.theta[_SIZE:], self.theta[:_SIZE])).mean()
        verdicts.unmoved(true, chance, 0.02, "Against the true one, the win chance")

    def reliability(self) -> None:
        problem = JudgedSets(
            n_items=2 * _SIZE,
            sets=(JudgedSet(np.arange(_SIZE)), JudgedSet(_SIZE + np.arange(_SIZE))),
            links=(SpokeLink(1, self.link),),
            pairs=self.across.pairs,
            a_won=self.across.a_won,
            count=self.across.count,
            soft=np.zeros(_ROWS, bool),
            judge=Judge(),
            shape_sd=None,
            max_shape_sd_z=3,
        )
        found: JudgingFindings = self.call("check_sets", problem, self.settings)
        reliabilities = [each.reliability for each in found.sets]
        what = "Against the true one, a reliability"
        verdicts.unmoved([_RELIABILITY] * 2, reliabilities, 0.07, what)

    def held_out(self) -> None:
        true = self.across
        score = self.call("score", true, self.settings)
        require(score.beats_a_coin, "The true chances do not beat a coin.")
        score = self.call("score", evolve(true, chance=1 - true.chance), self.settings)
        require(not score.beats_a_coin, "The reverse of the true chances beats a coin.")
        groups = self.call("calibration", true.chance, true.a_won, true.count, self.settings)
        predicted, observed, lower, upper = groups
        what = "Against the true chances, a group's share of wins"
        verdicts.unmoved(predicted, observed, 1.25 * (upper - lower), what)

    def left_out(self) -> None:
        pairs = self.across.pairs
        after_a_win = self.call("left_out", self.link, pairs, np.ones(_ROWS), self.settings)
        after_a_loss = self.call("left_out", self.link, pairs, np.zeros(_ROWS), self.settings)
        require(after_a_win < after_a_loss, "Leaving a win out does not lower the winner's chance.")

    def stopping(self) -> None:
        gate = StoppingGate(_OFFSET_SD / 2, max_offset_change=1, min_reliability=0)
        advice = self.call("stopping", self.link, _OFFSET, gate, self.settings)
        require(advice.verdict != "met", "It advises stopping while the offset's SD is too large.")
