"""The checks of an equater, on two independent sides with Normal errors of known covariance."""

from functools import cached_property

import numpy as np
from attrs import evolve

from cjlink.conformance import designs, verdicts
from cjlink.conformance.suite import Check, ReplicatedSuite
from cjlink.conformance.verdicts import NotTested, require
from cjlink.model import Comparison, EquatingProblem, Floats, Ints, Side

_OBJECTS, _COMMON, _SE = 16, 12, 0.1
_SHIFT, _SCALE, _DRIFT = 0.8, 1.25, 1.5
# Each side holds its objects in this order, and the second begins with the first one's last.
_FIRST = np.arange(_OBJECTS)
_SECOND = np.arange(_OBJECTS) + _OBJECTS - _COMMON


class EquaterSuite(ReplicatedSuite):
    """The checks of an equater.

    It must recover a known shift and scale, and apply its own; ignore the objects' order and the
    second side's origin; and flag an object that drifts. All its SEs, and the shift's interval,
    must be calibrated.
    """

    def checks(self) -> dict[str, Check]:
        return {
            "result shape": self.shape,
            "recovering the truth": self.recovery,
            "determinism": self.determinism,
            "reordering the objects": self.reordering,
            "moving the second origin": self.origin,
            "finding an object that drifts": self.drift,
            **self.calibration_checks(
                "the shift's SE",
                "the shift's interval",
                "the scale's SE",
                "the equated SEs",
                "the drift tests' SEs",
            ),
        }

    def facts(self) -> list[dict[str, Comparison]]:
        return [{"comparison": self.base[0]}]

    def simulated(
        self, shift: float, scale: float, rng: np.random.Generator
    ) -> tuple[EquatingProblem, Floats]:
        """A problem, and the true locations of the second side's objects on the first scale."""
        truth = rng.permutation(np.linspace(-2, 2.5, _SECOND[-1] + 1))
        first = _measured(_FIRST, truth, rng)
        second = _measured(_SECOND, (truth - shift) / scale, rng)
        problem = EquatingProblem(
            sides=(first, second),
            common=(_SECOND[:_COMMON], np.arange(_COMMON)),
            independent=True,
            seed=int(rng.integers(2**31)),
            workers=self.workers,
        )
        return problem, truth[_SECOND]

    def equate(self, problem: EquatingProblem) -> tuple[Comparison, Side]:
        found: tuple[Comparison, Side] = self.call("equate", problem, self.settings)
        return found

    @cached_property
    def transform(self) -> tuple[float, float]:
        """The true shift and scale, which differ from 0 and 1 only if the method lets them."""
        problem, _ = self.simulated(0, 1, self.rng())
        found, _ = self.equate(problem)
        shift = 0 if found.shift_setting == "none" else _SHIFT
        scale = 1 if found.scale == 1 else _SCALE
        return shift, scale

    @cached_property
    def problem(self) -> EquatingProblem:
        return self.simulated(*self.transform, self.rng())[0]

    @cached_property
    def base(self) -> tuple[Comparison, Side]:
        return self.equate(self.problem)

    def with_second(self, location: Floats) -> tuple[Comparison, Side]:
        first, second = self.problem.sides
        return self.equate(evolve(self.problem, sides=(first, evolve(second, location=location))))

    def replicate(self, rng: np.random.Generator) -> dict[str, Floats]:
        shift, scale = self.transform
        problem, truth = self.simulated(shift, scale, rng)
        found, moved = self.equate(problem)
        ends = found.shift_lower, found.shift_upper
        drift, se_diff = found.table[["shifted_difference", "se_diff"]].to_numpy(float).T
        return {
            "the shift's SE": verdicts.in_sds(found.shift - shift, found.shift_se),
            "the shift's interval": verdicts.in_interval_sds(shift, *ends, found.confidence),
            "the scale's SE": verdicts.in_sds(found.scale - scale, found.scale_se),
            "the equated SEs": verdicts.in_sds(moved.location - truth, moved.se),
            "the drift tests' SEs": verdicts.in_sds(drift, se_diff),
        }

    def shape(self) -> None:
        found, moved = self.base
        _, second = self.problem.sides
        fault = "The table does not have one row for each common object."
        require(sorted(found.table["object"]) == list(second.objects[:_COMMON]), fault)
        expected = found.scale * second.location + found.shift
        require(np.isclose(moved.location, expected), "It does not apply its own shift and scale.")
        table = found.table
        difference = table["location_1"] - found.scale * table["location_2"] - found.shift
        fault = "`shifted_difference` is not the first location less the equated second."
        require(np.isclose(table["shifted_difference"], difference), fault)

    def recovery(self) -> None:
        for name, truth in zip(("shift", "scale"), self.transform, strict=True):
            found = getattr(self.base[0], name)
            require(abs(found - truth) < 0.3, f"The {name} is {found:.2f}, for a true {truth}.")

    def determinism(self) -> None:
        verdicts.repeated(_numbers(*self.base), _numbers(*self.equate(self.problem)))

    def reordering(self) -> None:
        first, second = self.problem.sides
        order = self.rng().permutation(_OBJECTS)
        second = evolve(
            second,
            objects=tuple(second.objects[at] for at in order),
            location=second.location[order],
            se=second.se[order],
            covariance=np.asarray(second.covariance)[np.ix_(order, order)],
        )
        in_first, in_second = self.problem.common
        new_position = np.argsort(order)
        common = in_first[::-1], new_position[in_second][::-1]
        found = self.equate(evolve(self.problem, sides=(first, second), common=common))
        verdicts.unmoved(_numbers(*self.base), _numbers(*found), self.plugin.tolerance, "A number")

    def origin(self) -> None:
        shift, _ = self.transform
        if shift == 0:
            raise NotTested("With these settings it estimates no shift.")
        _, second = self.problem.sides
        _, was = self.base
        _, now = self.with_second(second.location + 3)
        verdicts.unmoved(was.location, now.location, self.plugin.tolerance, "An equated location")
        verdicts.unmoved(was.se, now.se, self.plugin.tolerance, "An equated SE")

    def drift(self) -> None:
        _, second = self.problem.sides
        drifted = second.location.copy()
        drifted[0] += _DRIFT
        found, _ = self.with_second(drifted)
        flagged = found.table.loc[found.table["object"] == second.objects[0], "drifting"]
        if len(flagged) and flagged.isna().all():
            raise NotTested("The plugin withholds the drift test.")
        require(flagged.any(), f"An object that moved by {_DRIFT} logits is not flagged.")


def _measured(held: Ints, location: Floats, rng: np.random.Generator) -> Side:
    """A side that holds these objects, at their true locations but for errors that it states."""
    root = designs.error_root(_OBJECTS, _SE, rng)
    return Side(
        objects=tuple(f"o{at:02d}" for at in held),
        location=location[held] + rng.standard_normal(_OBJECTS) @ root,
        se=np.linalg.norm(root, axis=0),
        covariance=root.T @ root,
        df=np.inf,
        fixed=np.zeros(_OBJECTS, bool),
    )


def _numbers(found: Comparison, moved: Side) -> Floats:
    """The transform, and then the equated locations and SEs in the order of their IDs."""
    transform = found.shift, found.shift_se, found.shift_lower, found.shift_upper, found.scale
    by_id = np.argsort(moved.objects)
    return np.hstack([transform, moved.location[by_id], moved.se[by_id]])
