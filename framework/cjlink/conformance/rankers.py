"""The checks of a ranker, on dense sets whose scores, SDs and judge are drawn from its priors."""

from functools import cached_property

import numpy as np
from attrs import evolve

from cjlink.conformance import designs, verdicts
from cjlink.conformance.suite import Check, ReplicatedSuite
from cjlink.conformance.verdicts import require
from cjlink.model import (
    BetaPrior,
    Floats,
    Ints,
    Judge,
    LogNormalPrior,
    Moments,
    NormalPrior,
    Ranking,
    RankingProblem,
)
from cjlink.workflows.link.keys import LinkKeys

_SIZES = (8, 7)
_TIMES = 12  # That each pair is judged in each order.
# These are narrow, so that the posteriors are as near to Normal as the limits assume.
_BETA = NormalPrior(0.2, 0.3)
_EPSILON = BetaPrior(20, 380)
_SHAPE_SD = LogNormalPrior(0.9, 0.15)


class RankerSuite(ReplicatedSuite):
    """The checks of a ranker.

    It must recover known scores; follow renumbering, swapped sides and negation; hold given values
    fixed; and keep its summaries when asked for more draws. Its draws and all its SDs must be
    calibrated.
    """

    def checks(self) -> dict[str, Check]:
        return {
            "result shape": self.shape,
            "recovering the truth": self.recovery,
            "determinism": self.determinism,
            "renumbering the items": self.renumbering,
            "swapping A and B, with β negated": self.sides,
            "negating everything": self.negation,
            "holding given values": self.holding,
            "asking for more draws": self.more_draws,
            **self.calibration_checks(
                "the scores' SDs", "the draws", "β's SD", "ε's SD", "the SDs of the sets' spreads"
            ),
        }

    def simulated(self, rng: np.random.Generator) -> tuple[RankingProblem, Floats, Judge, Floats]:
        """A problem, with its true scores, judge and sets' SDs."""
        judge = Judge(rng.normal(_BETA.mean, _BETA.sd), rng.beta(_EPSILON.a, _EPSILON.b))
        sds = _SHAPE_SD.median * rng.lognormal(0, _SHAPE_SD.log_sd, len(_SIZES))
        sets = [rng.normal(0, sd, size) for sd, size in zip(sds, _SIZES, strict=True)]
        theta = np.hstack([designs.centred(scores) for scores in sets])
        problem = RankingProblem(
            sizes=_SIZES,
            rows=designs.round_robin(theta, designs.same_set(_SIZES), _TIMES, judge, rng),
            beta=_BETA,
            epsilon=_EPSILON,
            shape_sd=_SHAPE_SD,
            min_draws=200,
            seed=int(rng.integers(2**31)),
            workers=self.workers,
        )
        return problem, theta, judge, sds

    def fit(self, problem: RankingProblem) -> Ranking:
        ranking: Ranking = self.call("fit", problem, self.settings)
        return ranking

    @cached_property
    def problem(self) -> RankingProblem:
        return self.simulated(self.rng())[0]

    @cached_property
    def base(self) -> Ranking:
        return self.fit(self.problem)

    def is_sampler(self) -> bool:
        return self.base.sampler is not None

    def replicate(self, rng: np.random.Generator) -> dict[str, Floats]:
        problem, theta, judge, sds = self.simulated(rng)
        found = self.fit(problem)
        draws = found.draws
        return {
            "the scores' SDs": verdicts.in_sds(found.points - theta, found.sd),
            "the draws": verdicts.in_sds(draws.mean(axis=0) - theta, draws.std(axis=0, ddof=1)),
            "β's SD": _in_sds(found.beta, judge.beta),
            "ε's SD": _in_sds(found.epsilon, judge.epsilon),
            "the SDs of the sets' spreads": np.array([*map(_in_sds, found.shape_sd, sds)]),
        }

    def agrees(self, order: Ints | None = None, sides: int = 1, outcomes: int = 1) -> None:
        """The problem, restated as in `designs.rewritten`, gives the base fit restated alike."""
        rows = designs.rewritten(self.problem.rows, order, sides, outcomes)
        beta = evolve(_BETA, mean=sides * outcomes * _BETA.mean)
        was = self.base
        now = self.fit(evolve(self.problem, rows=rows, beta=beta))
        items = slice(None) if order is None else order
        sd = np.r_[was.sd[items], _sd(was.beta)]
        by_chance = verdicts.monte_carlo_allowance(sd, was.sampler, now.sampler)
        allowed = self.plugin.tolerance + by_chance
        expected = outcomes * np.r_[was.points[items], sides * was.beta.mean]
        verdicts.unmoved(expected, np.r_[now.points, now.beta.mean], allowed, "A mean")
        verdicts.unmoved(sd, np.r_[now.sd, _sd(now.beta)], allowed, "An SD")

    def shape(self) -> None:
        verdicts.within_gate(self.base.sampler, self.contract.typed(LinkKeys).gates.phase_a)
        totals = np.vstack([self.base.points, self.base.draws]) @ designs.same_set(_SIZES)
        require(abs(totals) < 1e-6, "The scores or the draws are not centred within each set.")

    def recovery(self) -> None:
        _, theta, _, _ = self.simulated(self.rng())
        error = np.sqrt(np.mean((self.base.points - theta) ** 2))
        require(error < 0.4, f"The scores are {error:.2f} from the truth, in root mean square.")

    def determinism(self) -> None:
        again = self.fit(self.problem)
        verdicts.repeated(_summaries(self.base), _summaries(again))
        verdicts.repeated(self.base.draws, again.draws)

    def renumbering(self) -> None:
        self.agrees(designs.shuffled_within(_SIZES, self.rng()))

    def sides(self) -> None:
        self.agrees(sides=-1)

    def negation(self) -> None:
        self.agrees(outcomes=-1)

    def holding(self) -> None:
        found = self.fit(evolve(self.problem, beta=0.25, epsilon=0.125, shape_sd=1.5))
        held = [Moments(0.25), Moments(0.125), *[Moments(1.5)] * len(_SIZES)]
        fault = "A β, ε or SD that is given must come back as it is, with an `sd` of None."
        require([found.beta, found.epsilon, *found.shape_sd] == held, fault)

    def more_draws(self) -> None:
        longer = self.fit(evolve(self.problem, min_draws=len(self.base.draws) + 100))
        was, now = _summaries(self.base), _summaries(longer)
        verdicts.unmoved(was, now, self.plugin.tolerance, "A summary")


def _in_sds(found: Moments, truth: float) -> Floats:
    return verdicts.in_sds(found.mean - truth, np.nan if found.sd is None else found.sd)


def _sd(found: Moments) -> float:
    return 0 if found.sd is None else found.sd


def _summaries(found: Ranking) -> Floats:
    moments = [(each.mean, _sd(each)) for each in (found.beta, found.epsilon, *found.shape_sd)]
    return np.hstack([found.points, found.sd, *moments])
