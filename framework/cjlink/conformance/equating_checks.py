"""The checks of an equating check, on sides whose locations and errors are known."""

import numpy as np

from cjlink.conformance import verdicts
from cjlink.conformance.suite import Check, ReplicatedSuite
from cjlink.conformance.verdicts import NotTested, require
from cjlink.model import CommonFindings, ComparedObjects, FittedSide, Floats, SideFindings

_OBJECTS, _SE, _SHIFT = 30, 0.2, 0.8
_TRUTH = np.linspace(-2, 2, _OBJECTS)
_HIGH = 0.9


class EquatingCheckSuite(ReplicatedSuite):
    """The checks of an equating check.

    Its chances must favour the higher object, and its reliability must rise with the number of
    judgements. Its agreement must be high for sides that differ by small errors, and must ignore
    their origins. Its intervals for drift must be calibrated.
    """

    def checks(self) -> dict[str, Check]:
        return {
            "determinism": self.determinism,
            "favouring the higher object": self.chances,
            "gaining reliability with judgements": self.reliability,
            "finding that two sides agree": self.agreement,
            **self.calibration_checks("the drifts' intervals"),
        }

    def of_side(self, times: int) -> tuple[FittedSide, SideFindings]:
        """Every pair is judged so many times."""
        a, b = np.triu_indices(_OBJECTS, 1)
        side = FittedSide(
            location=_TRUTH,
            side_bias=np.nan,
            a=a,
            b=b,
            count=np.full(len(a), float(times)),
            tied=np.zeros(len(a), bool),
        )
        return side, self.call("check_side", side, self.settings)

    def of_common(self, rng: np.random.Generator, shift: float = _SHIFT) -> CommonFindings:
        """No object drifts, and the shift is known."""
        first, second = _TRUTH + _SE * rng.standard_normal((2, _OBJECTS))
        common = ComparedObjects(
            location=np.array([first, second - shift]),
            se=np.full((2, _OBJECTS), _SE),
            shifted_difference=first - second,
            se_diff=np.full(_OBJECTS, _SE * np.sqrt(2)),
            df=np.full(_OBJECTS, np.inf),
            confidence=0.95,
        )
        found: CommonFindings = self.call("check_common", common, self.settings)
        return found

    def replicate(self, rng: np.random.Generator) -> dict[str, Floats]:
        found = self.of_common(rng)
        errors = verdicts.in_interval_sds(0, found.drift_lower, found.drift_upper)
        return {"the drifts' intervals": errors}

    def determinism(self) -> None:
        verdicts.repeated(self._numbers(), self._numbers())

    def _numbers(self) -> Floats:
        _, side = self.of_side(1)
        common = self.of_common(self.rng())
        correlation = common.agreement.correlation if common.agreement else np.nan
        return np.hstack([side.chance, side.reliability, correlation, common.drift_lower])

    def chances(self) -> None:
        side, found = self.of_side(1)
        a_is_higher = side.location[side.a] > side.location[side.b]
        require((found.chance > 0.5) == a_is_higher, "A chance favours the lower object.")

    def reliability(self) -> None:
        _, sparse = self.of_side(1)
        _, dense = self.of_side(20)
        if np.isnan(dense.reliability):
            raise NotTested("The plugin gives no reliability.")
        require(sparse.reliability < dense.reliability, "It does not rise with more judgements.")
        require(dense.reliability > _HIGH, f"It is {dense.reliability:.2f} on ample judgements.")

    def agreement(self) -> None:
        found = self.of_common(self.rng()).agreement
        moved = self.of_common(self.rng(), shift=_SHIFT + 3).agreement
        if found is None or moved is None:
            raise NotTested("The plugin gives no agreement.")
        require(found.correlation > _HIGH, f"It is {found.correlation:.2f} for sides that agree.")
        require(found.lower <= found.correlation <= found.upper, "It lies outside its interval.")
        tolerance = self.plugin.tolerance
        verdicts.unmoved(found.correlation, moved.correlation, tolerance, "The agreement")
