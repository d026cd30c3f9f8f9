"""A simulation's figures and verdict, allowing for Monte Carlo error."""

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import evolve

from cjlink.model import (
    DecisionProblem,
    Figure,
    Mask,
    Scores,
    StudyRules,
    StudyRulesSettings,
    Verdict,
)
from cjlink.model.literature import MORRIS
from cjlink_plugins.rules import decision
from cjlink_plugins.rules.performance import Performance, in_one_condition, performance


class MonteCarloLimits(StudyRules[StudyRulesSettings]):
    """The SE of a mean is SD/√n, and that of an RMSE follows by the delta method.

    Limits are Student's, or Wilson's (1927) for a share. A mean over conditions gives each the same
    weight, and takes the degrees of freedom of Satterthwaite (1946). A difference is over the
    replications in which both estimators have a score. The SE of a chance is at least 1/n.
    """

    id = "monte_carlo_limits"
    version = 1
    summary = "Gives each figure its Monte Carlo error, and decides by one-sided limits."
    credit = (MORRIS,)
    Settings = StudyRulesSettings

    def describe(self, settings: StudyRulesSettings, facts: Mapping[str, Any]) -> str:
        return (
            f"Monte Carlo error is allowed for by one-sided {100 * facts['confidence']:g}% limits. "
            "Where doubt fails, the limit must lie inside the bound. Where doubt passes, only a "
            "limit outside the bound counts against it, with Bonferroni's correction for the "
            "conditions. To beat another is to be better in the mean, over conditions, of the "
            "paired difference on the replications in which both have a score."
        )

    def figures(self, asked: Sequence[Scores], settings: StudyRulesSettings) -> list[Figure]:
        return [_with_interval(performance(scores), settings.level) for scores in asked]

    def chances(self, events: Sequence[Mask], settings: StudyRulesSettings) -> list[Figure]:
        figures = []
        for happened in events:
            share = in_one_condition(happened.astype(float), "share")
            # An event that was never seen, or always, has the error that one exception would give.
            mcse = max(share.mcse, 1 / share.n)
            figures.append(_with_interval(evolve(share, mcse=mcse), settings.level))
        return figures

    def decide(self, problem: DecisionProblem, settings: StudyRulesSettings) -> Verdict:
        return decision.decide(problem)


def _with_interval(found: Performance, level: float) -> Figure:
    tail = (100 - 100 * level) / 200  # In percent, so that 95% leaves exactly 0.025.
    lower, upper = found.limits(tail)
    return Figure(found.value, found.mcse, lower, upper, found.n)
