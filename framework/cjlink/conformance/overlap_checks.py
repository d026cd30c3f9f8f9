"""The checks of an overlap check, on two studies that follow one schedule of pairs."""

import numpy as np

from cjlink.conformance.suite import Check, Suite
from cjlink.conformance.verdicts import require
from cjlink.model import CalibratedSide, CalibrationProblem, Overlap, OverlapProblem
from cjlink.model.calibrator import ScoredRows
from cjlink.model.logistic import logistic

_OBJECTS, _JUDGES, _ROWS = 40, 12, 1200
_SEPARATE_STUDIES = 5
_TRUTH = np.linspace(-1.5, 1.5, _OBJECTS)


class OverlapCheckSuite(Suite):
    """The checks of an overlap check.

    It must find two exports that share half of one study's rows, and must not take two studies
    for one because their judges met the same pairs, or their files number their rows alike.
    """

    def checks(self) -> dict[str, Check]:
        return {
            "determinism": self.determinism,
            "finding shared judgements": self.shared,
            "sparing separate studies": self.separate,
        }

    def study(self, stream: int) -> ScoredRows:
        """The same schedule every time, with the outcomes of that stream."""
        schedule = self.rng()
        a = schedule.integers(_OBJECTS, size=_ROWS)
        b = (a + schedule.integers(1, _OBJECTS, size=_ROWS)) % _OBJECTS
        judge = schedule.integers(_JUDGES, size=_ROWS)
        a_won = self.rng(stream).random(_ROWS) < logistic(_TRUTH[a] - _TRUTH[b])
        return ScoredRows(a, b, a_won.astype(float), np.ones(_ROWS), judge)

    def checked(self, first: ScoredRows, second: ScoredRows, **ids: int) -> Overlap:
        problem = OverlapProblem(sides=(_side(first), _side(second)), **ids)
        found: Overlap = self.call("check", problem, self.settings)
        return found

    def two_exports(self) -> Overlap:
        rows, position = self.study(1), np.arange(_ROWS)
        return self.checked(rows[position < 0.75 * _ROWS], rows[position >= 0.25 * _ROWS])

    def determinism(self) -> None:
        require(self.two_exports() == self.two_exports(), "The same input gave another finding.")

    def shared(self) -> None:
        require(self.two_exports().shared, "It misses two exports that share half of their rows.")

    def separate(self) -> None:
        first = self.study(1)
        for stream in range(2, 2 + _SEPARATE_STUDIES):
            second = self.study(stream)
            agreeing = int((first.score == second.score).sum())
            found = self.checked(first, second, shared_ids=_ROWS, agreeing_ids=agreeing)
            require(not found.shared, f"It takes two studies for one: {found.reason}.")


def _side(rows: ScoredRows) -> CalibratedSide:
    problem = CalibrationProblem(
        objects=tuple(f"o{at:02d}" for at in range(_OBJECTS)),
        judges=tuple(f"j{at:02d}" for at in range(_JUDGES)),
        rows=rows,
        m=1,
        anchors=np.full(_OBJECTS, np.nan),
    )
    return CalibratedSide(problem=problem, location=_TRUTH, side_bias=np.nan)
