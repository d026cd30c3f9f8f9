"""The checks of the rules of grading, on a cohort whose chances of each level are known."""

import numpy as np

from cjlink.conformance import verdicts
from cjlink.conformance.suite import Check, Suite
from cjlink.conformance.verdicts import require
from cjlink.model import (
    Ints,
    ItemGrades,
    LabelComparison,
    RubricSettings,
    Shares,
    SimulatedGrades,
)
from cjlink.model.grading import UNLABELLED
from cjlink.model.logistic import logistic

_THETA, _CUTS = np.linspace(-3, 3, 200), np.array([-1.5, 0.2, 1.1])
_CHANCES = np.diff(logistic(_CUTS - _THETA[:, None]), prepend=0, append=1)
_DRAWS, _COHORTS, _CONFIDENCE = 2000, 200, 0.95
_MOST_ALARMS = 0.15


class GradingSuite(Suite):
    """The checks of the rules of grading.

    Grades must rise with the score, and shares must sum to 1, with intervals that hold those of
    cohorts which follow the rubric. Labels must seldom be doubted if they follow it and are a
    random sample, and always if they are a level too low.
    """

    def checks(self) -> dict[str, Check]:
        return {
            "grades": self.grades,
            "shares": self.shares,
            "comparing labels": self.comparison,
            "a random sample of labels": self.sampling,
        }

    def cohorts(self, count: int, stream: int = 0) -> Ints:
        """The levels that grading every item might find, as cohorts × items."""
        noise = self.rng(stream).logistic(size=(count, len(_THETA)))
        return np.searchsorted(_CUTS, _THETA + noise)

    def simulated(self) -> SimulatedGrades:
        counts = [np.bincount(level) for level in self.cohorts(_DRAWS, stream=1)]
        return SimulatedGrades(np.array(counts), _CONFIDENCE)

    def item_grades(self) -> ItemGrades:
        found: ItemGrades = self.call("grades", _CHANCES, RubricSettings(), self.settings)
        return found

    def grades(self) -> None:
        found = self.item_grades()
        require(np.diff(found.grade) >= 0, "An item with a higher score has a lower grade.")
        require(np.diff(found.expected) > 0, "The expected level does not rise with the score.")

    def shares(self) -> str:
        found: Shares = self.call("shares", _CHANCES, self.simulated(), self.settings)
        share, lower, upper = found.share
        verdicts.unmoved(1, share.sum(), 1e-9, "From 1, the sum of the shares")
        actual = np.array([np.bincount(level) for level in self.cohorts(_COHORTS)]) / len(_THETA)
        coverage = ((lower <= actual) & (actual <= upper)).mean()
        said = f"The intervals hold {coverage:.0%} of the shares."
        require(0.9 < coverage < 0.995, said)
        return said

    def comparison(self) -> str:
        grade, simulated = self.item_grades().grade, self.simulated()

        def is_doubted(level: Ints) -> bool:
            found: LabelComparison = self.call(
                "compare", _CHANCES, grade, level, simulated, self.settings
            )
            return found.consistent is False

        cohorts = self.cohorts(_COHORTS)
        require(is_doubted((cohorts[0] - 1).clip(0)), "It accepts labels that are a level too low.")
        return _seldom([is_doubted(level) for level in cohorts])

    def sampling(self) -> str:
        cohorts, set_of = self.cohorts(_COHORTS), np.zeros(len(_THETA), np.intp)
        samples = np.where(self.rng(2).random(cohorts.shape) < 0.3, cohorts, UNLABELLED)
        return _seldom(
            [bool(self.call("sampling", set_of, _THETA, x, self.settings)) for x in samples]
        )


def _seldom(alarms: list[bool]) -> str:
    said = f"It doubts {np.mean(alarms):.0%} of sound labellings."
    require(np.mean(alarms) <= _MOST_ALARMS, said)
    return said
