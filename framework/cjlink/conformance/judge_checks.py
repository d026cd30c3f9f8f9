"""The checks of a judge check, on a panel of which one judge may choose the worse item."""

import numpy as np
import pandas as pd

from cjlink.conformance import verdicts
from cjlink.conformance.suite import Check, Suite
from cjlink.conformance.verdicts import require
from cjlink.model import FittedRows, JudgeFindings, JudgeProblem
from cjlink.model.logistic import logistic
from cjlink.workflows.scale.run import fit_scale

_ITEMS, _JUDGES, _ROWS, _SOUND_PANELS = 20, 8, 1200, 5


class JudgeCheckSuite(Suite):
    """The checks of a judge check.

    It must flag a judge who chooses the worse item, and leave most sound panels unflagged.
    """

    def checks(self) -> dict[str, Check]:
        return {
            "determinism": self.determinism,
            "flagging a contrary judge": self.contrary,
            "sparing a sound panel": self.sound,
        }

    def checked(self, stream: int, contrary: bool) -> JudgeFindings:
        """The first judge is the contrary one."""
        rng = self.rng(stream)
        theta, judge = 1.5 * rng.standard_normal(_ITEMS), rng.integers(_JUDGES, size=_ROWS)
        a = rng.integers(_ITEMS, size=_ROWS)
        b = (a + rng.integers(1, _ITEMS, size=_ROWS)) % _ITEMS
        chance = logistic(theta[a] - theta[b])
        a_won = (rng.random(_ROWS) < chance) != (contrary & (judge == 0))
        fitted = scale = None
        if self.plugin.needs == "scale":
            result = fit_scale(pd.DataFrame({"a": a, "b": b, "y_a": a_won, "judge": judge}))
            (part,) = result.fits
            assert part.found
            scale = result.problem_of(part.part), part.found.fit
        else:
            fitted = FittedRows(
                judge=judge,
                a_won=a_won.astype(float),
                count=np.ones(_ROWS),
                chance=chance,
                ordered=np.ones(_ROWS, bool),
                fit=np.zeros(_ROWS, np.intp),
            )
        problem = JudgeProblem(
            named=np.ones(_JUDGES, bool),
            median_time=np.full(_JUDGES, np.nan),
            timed_rows=np.zeros(_JUDGES, np.intp),
            rows=fitted,
            scale=scale,
        )
        found: JudgeFindings = self.call("check", problem, self.settings)
        return found

    def determinism(self) -> None:
        first, second = (self.checked(0, contrary=True).figures.values() for _ in range(2))
        verdicts.repeated(list(first), list(second))

    def contrary(self) -> None:
        flagged = self.checked(0, contrary=True).disagrees
        require(bool(flagged[0]), "It does not flag a judge who chooses the worse item.")

    def sound(self) -> None:
        panels = [self.checked(stream, contrary=False) for stream in range(1, _SOUND_PANELS + 1)]
        alarms = sum((x.disagrees | x.leans | x.too_fast).any() for x in panels)
        require(2 * alarms < _SOUND_PANELS, f"It flags someone in {alarms} sound panels of five.")
