"""Line a study's scores up, and ask the contract's rules for its figures and its verdict."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import pandas as pd
from attrs import astuple, fields, frozen

from cjlink.kernel.dispatch import ask, plugin_for
from cjlink.model import DecisionProblem, Figure, Floats, ScoredCondition, Scores, Verdict
from cjlink.model.study_rules import Measure
from cjlink.workflows.protocol.resolved import Study
from cjlink.workflows.replication.conditions import Condition
from cjlink.workflows.replication.keys import STUDY_RULES
from cjlink.workflows.study.contestants import score_column

FIGURE_COLUMNS = [each.name for each in fields(Figure)]

_Request = tuple[list[Any], Scores]
"""What names a row of a table, and what its figure is made from."""


@frozen(eq=False, kw_only=True)
class Tally:
    """All that a study concludes from its fits. Each table has the `FIGURE_COLUMNS`."""

    level: float
    """That of the figures' intervals."""
    figures: pd.DataFrame
    """By condition, estimator and metric."""
    differences: pd.DataFrame
    """By condition and metric: each estimator `less` each earlier one."""
    arm_differences: pd.DataFrame
    """The means of those over each arm's conditions."""
    means: pd.DataFrame
    """By metric and estimator, over the conditions that the choice of an estimator rests on."""
    verdict: Verdict


class ScoreSheet:
    """A run's scores, lined up by replication. Conditions are named by their positions."""

    def __init__(
        self,
        study: Study,
        conditions: Sequence[Condition],
        measures: Mapping[str, Measure],
        fits: pd.DataFrame,
    ) -> None:
        self._study = study
        self._conditions = conditions
        self._measures = measures
        self._columns = {metric: fits[score_column(metric)].to_numpy(float) for metric in measures}
        self._rows = fits.groupby(["condition", "estimator"]).indices

    def of(self, at: int, estimator: str, metric: str) -> Floats:
        return self._columns[metric][self._rows.get((at, estimator), [])]

    def tally(self) -> Tally:
        contract = self._study.contract
        each_alone = {at: [at] for at in range(len(self._conditions))}
        by_arm: dict[str, list[int]] = {}
        for at, condition in enumerate(self._conditions):
            by_arm.setdefault(condition.arm, []).append(at)

        figures = self._table(["condition", "estimator", "metric"], self._in_each_condition())
        figures["replications"] = [self._conditions[at].replications for at in figures["condition"]]
        pair = ["estimator", "less", "metric"]
        return Tally(
            level=plugin_for(contract, STUDY_RULES)[1].level,
            figures=figures,
            differences=self._table(["condition", *pair], self._paired(each_alone)),
            arm_differences=self._table(["arm", *pair], self._paired(by_arm)),
            means=self._table(["metric", "estimator"], self._overall()),
            verdict=ask(contract, STUDY_RULES, "decide", self._decision_problem()),
        )

    def _estimators(self, at: int) -> list[str]:
        return self._study.protocol.estimators_in(self._conditions[at].arm)

    def _scores(self, among: list[int], metric: str, estimator: str, less: str = "") -> Scores:
        own = [self.of(at, estimator, metric) for at in among]
        other = [self.of(at, less, metric) for at in among] if less else None
        return Scores(self._measures[metric].form, own, other)

    def _table(self, keys: list[str], requests: Iterator[_Request]) -> pd.DataFrame:
        asked = list(requests)
        figures = ask(self._study.contract, STUDY_RULES, "figures", [scores for _, scores in asked])
        rows = [[*names, *astuple(x)] for (names, _), x in zip(asked, figures, strict=True)]
        return pd.DataFrame(rows, columns=[*keys, *FIGURE_COLUMNS])

    def _in_each_condition(self) -> Iterator[_Request]:
        for at in range(len(self._conditions)):
            for estimator in self._estimators(at):
                for metric in self._measures:
                    yield [at, estimator, metric], self._scores([at], metric, estimator)

    def _paired(self, groups: Mapping[Any, list[int]]) -> Iterator[_Request]:
        for group, among in groups.items():
            for earlier, later in combinations(self._estimators(among[0]), 2):
                for metric in self._measures:
                    scores = self._scores(among, metric, later, less=earlier)
                    yield [group, later, earlier, metric], scores

    def _overall(self) -> Iterator[_Request]:
        """Without a rule for choosing, every metric over every condition. Times are left out."""
        protocol = self._study.protocol
        choice = protocol.decision.estimator
        metrics = choice.metrics if choice else list(self._measures)
        covered = [
            at
            for at, condition in enumerate(self._conditions)
            if choice is None or choice.covers(condition.arm, condition.settings)
        ]
        for metric in metrics:
            for estimator in protocol.estimators:
                among = [at for at in covered if estimator in self._estimators(at)]
                if among and not self._measures[metric].timed:
                    yield [metric, estimator], self._scores(among, metric, estimator)

    def _decision_problem(self) -> DecisionProblem:
        protocol = self._study.protocol
        return DecisionProblem(
            rule=protocol.decision,
            estimators=protocol.estimators,
            measures=self._measures,
            conditions=[self._scored(at) for at in range(len(self._conditions))],
        )

    def _scored(self, at: int) -> ScoredCondition:
        condition = self._conditions[at]
        estimators = self._estimators(at)
        finished = len(self._rows.get((at, estimators[0]), []))
        return ScoredCondition(
            name=condition.name,
            arm=condition.arm,
            levels=condition.levels,
            settings=condition.settings,
            finished=finished == condition.replications,
            scores={
                (estimator, metric): self.of(at, estimator, metric)
                for estimator in estimators
                for metric in self._measures
            },
        )
