"""The checks of a plugin that answers questions, on a fit of two sets whose items have marks."""

from functools import cached_property

import numpy as np
import pandas as pd

from cjlink.conformance import verdicts
from cjlink.conformance.suite import Check, Suite
from cjlink.conformance.verdicts import require
from cjlink.model import Compared, FittedPart
from cjlink.workflows.scale.keys import scale_section
from cjlink.workflows.scale.run import fit_scale

_SIZE, _ROWS, _LEAD = 30, 2400, 10  # The second set's work is better by this many marks.


class QuestionsSuite(Suite):
    """The checks of a plugin that answers questions.

    Its ranks must follow the estimates, a comparison must agree with the fit and turn with its
    sides, and an equivalent mark must be near the true one.
    """

    def checks(self) -> dict[str, Check]:
        return {
            "ranks": self.ranks,
            "comparisons": self.comparisons,
            "equivalent marks": self.equivalents,
        }

    @cached_property
    def part(self) -> FittedPart:
        rng, set_of = self.rng(), np.repeat([0, 1], _SIZE)
        marks = rng.uniform(20, 80, 2 * _SIZE)
        theta = (marks + _LEAD * set_of) / 15 + 0.3 * rng.standard_normal(2 * _SIZE)
        a = rng.integers(2 * _SIZE, size=_ROWS)
        b = (a + rng.integers(1, 2 * _SIZE, size=_ROWS)) % (2 * _SIZE)
        a_won = theta[a] - theta[b] + rng.logistic(size=_ROWS) > 0
        rows = pd.DataFrame({"a": a, "b": b, "y_a": a_won})
        items = pd.DataFrame({"item": range(2 * _SIZE), "set": set_of, "mark": marks})
        return fit_scale(rows, items=items, covariate="mark").fitted(1)

    def ranks(self) -> None:
        rank, best, worst = self.call("ranks", self.part, self.settings).ranks
        in_order = np.diff(rank[np.argsort(-self.part.fit.items.mean)]) >= 0
        require(in_order, "An item with a higher estimate has a worse rank.")
        require((best <= rank) & (rank <= worst), "A rank lies outside its own range.")

    def comparisons(self) -> None:
        first = self.part.problem.set_of == 0
        forth: Compared = self.call("compare", self.part, first, ~first, self.settings)
        back: Compared = self.call("compare", self.part, ~first, first, self.settings)
        fitted = self.part.fit.differences.estimate.mean
        verdicts.unmoved(fitted, forth.estimate.mean, 1e-6, "Against the fit's, a difference")
        chances = np.array([forth.win_chance]), np.array([1 - back.win_chance])
        verdicts.unmoved(*chances, 1e-6, "With its sides swapped, a win chance")

    def equivalents(self) -> str:
        part, rules = self.part, scale_section(self.contract).equivalents
        curves = self.call("curves", part, np.arange(2), self.settings)
        marks = self.call("mark_scale", part, curves, rules, self.settings)
        found = self.call(
            "equivalents", part.problem, marks, (1, 0), np.array([45.0]), self.settings
        )
        error = float((found.mean[0] - 45 - _LEAD) / found.sd[0])
        require(abs(error) < 4, f"An equivalent mark is {error:.1f} SDs from the true one.")
        return f"Its error is {error:.1f} SDs."
