"""The checks of a calibrator, on wins and losses from the Bradley–Terry–Luce model."""

from functools import cached_property

import numpy as np
from attrs import evolve

from cjlink.conformance import designs, verdicts
from cjlink.conformance.suite import Check, ReplicatedSuite
from cjlink.conformance.verdicts import NotTested, require
from cjlink.model import Calibration, CalibrationProblem, Floats
from cjlink.model.calibrator import ScoredRows

# Every judge sees every pair. They are many, so that errors clustered by judge are precise.
_OBJECTS, _JUDGES, _ANCHORS = 8, 120, 2
_SIDE_BIAS = 0.8


class CalibratorSuite(ReplicatedSuite):
    """The checks of a calibrator.

    It must recover known locations, and a side bias if asked; follow reordering, swapped sides,
    negation and its anchors; and give a covariance that agrees with its SEs. Both must be
    calibrated.
    """

    def checks(self) -> dict[str, Check]:
        return {
            "result shape": self.shape,
            "recovering the truth": self.recovery,
            "covariance": self.covariance,
            "determinism": self.determinism,
            "reordering objects and rows": self.reordering,
            "swapping A and B": self.sides,
            "negating everything": self.negation,
            "following the anchors": self.anchoring,
            "finding a side bias": self.side_bias,
            **self.calibration_checks("the SEs, with anchors", "the covariance, without anchors"),
        }

    def facts(self) -> list[dict[str, int]]:
        return [
            {"m": 1, "firth": False, "side_bias": False},
            {"m": 4, "firth": True, "side_bias": True},
        ]

    def fit(self, problem: CalibrationProblem) -> Calibration:
        found: Calibration = self.call("fit", problem, self.settings)
        require(found.estimated, "It leaves out an object that both won and lost.")
        return found

    @cached_property
    def problem(self) -> CalibrationProblem:
        return _simulated(self.rng())[0]

    @cached_property
    def base(self) -> Calibration:
        return self.fit(self.problem)

    def replicate(self, rng: np.random.Generator) -> dict[str, Floats]:
        problem, truth = _simulated(rng)
        anchored, free = self.fit(problem), self.fit(_unanchored(problem))
        errors = verdicts.in_sds(anchored.location - truth, anchored.se)
        # Without anchors the origin is the plugin's own choice, so only centred errors compare.
        variance = np.full(_OBJECTS, np.nan)
        if free.covariance is not None:
            variance = designs.centred(designs.centred(free.covariance).T).diagonal()
        centred = verdicts.in_sds(designs.centred(free.location - truth), np.sqrt(abs(variance)))
        return {
            "the SEs, with anchors": errors[_ANCHORS:],
            "the covariance, without anchors": centred,
        }

    def agrees(self, problem: CalibrationProblem, location: Floats, se: Floats) -> None:
        found = self.fit(problem)
        verdicts.unmoved(location, found.location, self.plugin.tolerance, "A location")
        verdicts.unmoved(se, found.se, self.plugin.tolerance, "An SE")

    def shape(self) -> None:
        require(~self.base.extreme, "It calls an object extreme that both won and lost.")
        require(len(self.base.thresholds) == 1, "Wins and losses must have one threshold.")
        require(not any(self.base.left_out.values()), "It leaves out judgements that are sound.")

    def recovery(self) -> None:
        problem, truth = _simulated(self.rng())
        errors = self.fit(_unanchored(problem)).location - truth
        require(errors.std() < 0.2, f"The locations' errors have an SD of {errors.std():.2f}.")

    def covariance(self) -> None:
        fits = [self.base, self.fit(_unanchored(self.problem))]
        stated = [(fit.covariance, fit.se) for fit in fits if fit.covariance is not None]
        if not stated:
            raise NotTested("The plugin states none.")
        for covariance, se in stated:
            verdicts.is_covariance(covariance)
            require(np.isclose(covariance.diagonal(), se**2), "It contradicts the SEs.")

    def determinism(self) -> None:
        again = self.fit(self.problem)
        verdicts.repeated([self.base.location, self.base.se], [again.location, again.se])

    def reordering(self) -> None:
        rng = self.rng()
        problem = self.problem
        order = rng.permutation(_OBJECTS)
        new_position = np.argsort(order)
        rows = problem.rows[rng.permutation(len(problem.rows.a))]
        reordered = evolve(
            problem,
            objects=tuple(problem.objects[at] for at in order),
            rows=evolve(rows, a=new_position[rows.a], b=new_position[rows.b]),
            anchors=problem.anchors[order],
        )
        self.agrees(reordered, self.base.location[order], self.base.se[order])

    def sides(self) -> None:
        rows = self.problem.rows
        swapped = evolve(rows, a=rows.b, b=rows.a, score=1 - rows.score)
        self.agrees(evolve(self.problem, rows=swapped), self.base.location, self.base.se)

    def negation(self) -> None:
        rows = evolve(self.problem.rows, score=1 - self.problem.rows.score)
        negated = evolve(self.problem, rows=rows, anchors=-self.problem.anchors)
        self.agrees(negated, -self.base.location, self.base.se)

    def anchoring(self) -> None:
        given, found = self.problem.anchors[:_ANCHORS], self.base.location[:_ANCHORS]
        verdicts.unmoved(given, found, self.plugin.tolerance, "An anchor")
        raised = evolve(self.problem, anchors=self.problem.anchors + 1)
        self.agrees(raised, self.base.location + 1, self.base.se)

    def side_bias(self) -> None:
        if not getattr(self.settings, "side_bias", False):
            raise NotTested("With these settings it fits none.")
        problem, truth = _simulated(self.rng(), _SIDE_BIAS)
        found = self.fit(problem)
        fault = f"The side bias is {found.side_bias:.2f}, for a true {_SIDE_BIAS}."
        require(abs(found.side_bias - _SIDE_BIAS) < 0.2, fault)
        require((found.location - truth).std() < 0.2, "A side bias moves the locations.")


def _simulated(rng: np.random.Generator, side_bias: float = 0) -> tuple[CalibrationProblem, Floats]:
    """A problem whose first objects are anchored at the truth, and the true locations."""
    truth = rng.permutation(np.linspace(-0.7, 1.5, _OBJECTS))
    pairs = np.tile(np.triu_indices(_OBJECTS, 1), _JUDGES)
    a, b = rng.permuted(pairs, axis=0)
    won = rng.logistic(size=len(a)) < truth[a] - truth[b] + side_bias
    judge = np.repeat(np.arange(_JUDGES), len(a) // _JUDGES)
    ordered = np.full(len(a), side_bias != 0)
    problem = CalibrationProblem(
        objects=tuple(f"o{at}" for at in range(_OBJECTS)),
        judges=tuple(f"j{at:03d}" for at in range(_JUDGES)),
        rows=ScoredRows(a, b, won.astype(float), np.ones(len(a)), judge, ordered),
        m=1,
        anchors=np.where(np.arange(_OBJECTS) < _ANCHORS, truth, np.nan),
    )
    return problem, truth


def _unanchored(problem: CalibrationProblem) -> CalibrationProblem:
    return evolve(problem, anchors=np.full(_OBJECTS, np.nan))
