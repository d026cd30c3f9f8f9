"""The interface of the plugin that turns a simulated study's scores into figures and a verdict."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, TypeVar

from attrs import field, frozen
from attrs.validators import ge, gt, lt, min_len

from cjlink.model.arrays import Floats, Mask
from cjlink.model.metric import Better, Form
from cjlink.model.outputs import require, require_type
from cjlink.model.plugin import OutputChecks, Plugin, later_setting

THE_MEAN = "the mean"
"""Stands for a condition's name, where a requirement is on the mean over conditions."""


@frozen(kw_only=True)
class Bounds:
    at_least: float | None = None
    """A lower bound. A share runs from 0 to 1."""
    at_most: float | None = None
    """An upper bound."""

    def __attrs_post_init__(self) -> None:
        if self.at_least is None and self.at_most is None:
            raise ValueError("it needs `at_least` or `at_most`")
        if self.least > self.most:
            raise ValueError("'at_least' must not be above at_most")

    @property
    def least(self) -> float:
        return -math.inf if self.at_least is None else self.at_least

    @property
    def most(self) -> float:
        return math.inf if self.at_most is None else self.at_most

    @property
    def bounds_text(self) -> str:
        ends = {"at least": self.at_least, "at most": self.at_most}
        return " and ".join(f"{words} {end:g}" for words, end in ends.items() if end is not None)


@frozen(kw_only=True)
class Requirement(Bounds):
    metric: str
    """A label of `metrics`. A missing figure meets nothing."""
    over: Literal["each", "mean"] = "each"
    """It must hold in each condition or, in the choice of an estimator, of the conditions' mean."""
    doubt: Literal["fails", "passes"] = "fails"
    """What becomes of a figure that lies within Monte Carlo error of the bound."""

    @property
    def text(self) -> str:
        where = "in each condition" if self.over == "each" else "on average"
        return f"{self.metric} {self.bounds_text} {where} (doubt {self.doubt})"


@frozen(kw_only=True)
class Preference:
    metric: str
    """A label of `metrics`."""
    margin: float = field(default=0.0, validator=ge(0))
    """A difference that is not shown to be larger than this is a tie."""


@frozen(kw_only=True)
class Scope:
    arms: list[str] = field(validator=min_len(1))
    """The arms that count."""
    where: dict[str, Bounds] = field(factory=dict)
    """Only the conditions whose settings lie within these bounds, by setting."""
    require: list[Requirement] = field(factory=list)
    """What must be met."""

    def covers(self, arm: str, settings: Mapping[str, Any]) -> bool:
        """Whether a condition of that arm, with those settings, counts."""
        if arm not in self.arms:
            return False
        return all(x.least <= settings[key] <= x.most for key, x in self.where.items())


@frozen(kw_only=True)
class Choice(Scope):
    """Of the estimators that meet the requirements, the one that the preferences leave."""

    prefer: list[Preference] = field(factory=list)
    """In turn, each drops any estimator that another is shown to beat, in the mean paired
    difference."""

    @property
    def metrics(self) -> list[str]:
        """Those that it turns on, each once."""
        required = [each.metric for each in self.require]
        preferred = [each.metric for each in self.prefer]
        return list(dict.fromkeys([*required, *preferred]))


@frozen(kw_only=True)
class Smallest(Scope):
    """The least level of a factor that meets the requirements, as all higher levels do."""

    factor: str
    """A factor of the arms' grids, such as `cross`."""


@frozen(kw_only=True)
class Decision:
    confidence: float = field(default=0.95, validator=[ge(0.5), lt(1)])
    """The level of the one-sided limits. Bonferroni's correction applies over an estimator's rivals
    and, where doubt passes, over the conditions or levels."""
    estimator: Choice | None = None
    """Chooses an estimator, if just one is left. There is no decision until the rule's conditions
    have finished, or if two that are left share under two scores in some condition."""
    smallest: dict[str, Smallest] = field(factory=dict)
    """By name: finds, for each estimator, the least level of a factor that meets the requirements,
    as all higher levels do."""

    def scopes(self) -> dict[str, Scope]:
        """Each rule, by its key."""
        rules: dict[str, Scope] = {}
        if self.estimator:
            rules["decision.estimator"] = self.estimator
        for name, rule in self.smallest.items():
            rules[f"decision.smallest.{name}"] = rule
        return rules


@frozen
class Measure:
    """What a metric's plugin says of itself. `Metric` explains each attribute."""

    plugin: str
    summary: str
    form: Form
    better: Better
    timed: bool


@frozen(eq=False)
class Scores:
    """What one figure is to be made from.

    Attributes
    ----------
    form : {"mean", "root", "share"}
        That of the metric.
    own : sequence of ndarray
        For each condition that the figure covers, one estimator's score in each replication. It is
        NaN where a fit has none.
    less : sequence of ndarray, or None
        For a difference: the other estimator's scores, in the same replications.
    """

    form: Form
    own: Sequence[Floats]
    less: Sequence[Floats] | None = None


@frozen
class Figure:
    """A figure of a simulation. Whatever too few scores cannot give is NaN.

    Attributes
    ----------
    value, mcse : float
        The figure and its Monte Carlo standard error.
    lower, upper : float
        Its Monte Carlo interval, at the settings' `level`.
    n : int
        The number of replications behind it.
    """

    value: float
    mcse: float
    lower: float
    upper: float
    n: int


@frozen(eq=False, kw_only=True)
class ScoredCondition:
    """One condition of a study, as far as it has run.

    Attributes
    ----------
    name, arm : str
    levels : dict
        Its level of each factor of the arm's grid.
    settings : dict
        The arm's settings, with those levels.
    finished : bool
        Whether all its replications have run.
    scores : mapping of (str, str) to ndarray
        By estimator and metric, the score in each replication.
    """

    name: str
    arm: str
    levels: dict[str, Any]
    settings: dict[str, Any]
    finished: bool
    scores: Mapping[tuple[str, str], Floats]


@frozen(eq=False, kw_only=True)
class DecisionProblem:
    """A protocol's decision rule, with all that it may read.

    Attributes
    ----------
    rule : Decision
        The protocol's `decision`.
    estimators : sequence of str
        The study's. Every condition that the rule covers has run them all.
    measures : mapping of str to Measure
        By the metric's label: its `form`, and which way is `better`.
    conditions : sequence of ScoredCondition
    """

    rule: Decision
    estimators: Sequence[str]
    measures: Mapping[str, Measure]
    conditions: Sequence[ScoredCondition]


@frozen(kw_only=True)
class Finding:
    """One estimator against one requirement. The figure is that of its worst condition."""

    estimator: str
    metric: str
    requirement: str
    met: bool
    value: float
    mcse: float
    worst: str
    missed_in: tuple[str, ...]


@frozen(kw_only=True)
class Contest:
    """`estimator` less `other`: the mean over conditions of their paired difference."""

    metric: str
    estimator: str
    other: str
    difference: float
    mcse: float
    beaten: bool


@frozen(kw_only=True)
class Budget:
    """The least sufficient `level` of a factor; None if not even the `highest` was enough."""

    rule: str
    factor: str
    estimator: str
    arm: str
    given: dict[str, Any]
    # Each is as the grid has it, so that a whole number stays whole.
    level: Any
    highest: Any


@frozen(kw_only=True)
class Verdict:
    """The outcome of a protocol's decision rule.

    Attributes
    ----------
    chosen : str or None
        The estimator that the rule chose, if it chose one.
    why : str
        The reason for that outcome.
    conditions : int
        The number of conditions that the choice rests on.
    findings : tuple of Finding
        Each estimator against each requirement.
    contests : tuple of Contest
        The paired comparisons of the estimators that met the requirements.
    budgets : tuple of Budget
        The least sufficient level of each factor that the protocol asks about.
    pilot : bool
        Whether the run was a pilot, which settles nothing. The study sets this.
    """

    chosen: str | None
    why: str
    conditions: int = 0
    findings: tuple[Finding, ...] = ()
    contests: tuple[Contest, ...] = ()
    budgets: tuple[Budget, ...] = ()
    pilot: bool = False

    @property
    def sentence(self) -> str:
        """The verdict and its reason, in words."""
        answer = f"Choose {self.chosen}" if self.chosen else "No decision"
        said = f"{answer}: {self.why}."
        return f"Pilot only. {said}" if self.pilot else said


@frozen(kw_only=True)
class StudyRulesSettings:
    """The settings that the `Settings` of all rules for a study extend.

    Attributes
    ----------
    level : float
        That of the Monte Carlo interval which each figure is shown with. A decision takes its level
        from the protocol.
    """

    level: float = later_setting(0.95, [gt(0), lt(1)])


StudyRulesSettingsT = TypeVar("StudyRulesSettingsT", bound=StudyRulesSettings)


def _check_figures(figures: Sequence[Figure], asked: Sequence[object], _: object) -> None:
    require_type(figures, list)
    require(len(figures) == len(asked), "another number of figures than was asked for")
    for figure in figures:
        require_type(figure, Figure)
    numbers = [x for each in figures for x in (each.value, each.mcse, each.lower, each.upper)]
    require([isinstance(x, Real) for x in numbers], "a figure that is not a number")
    require([isinstance(each.n, Integral) for each in figures], "a count that is not whole")
    require([not each.mcse < 0 for each in figures], "a negative standard error")
    require([not each.lower > each.upper for each in figures], "a reversed interval")


def _check_verdict(verdict: Verdict, problem: DecisionProblem, _: object) -> None:
    require_type(verdict, Verdict)
    require_type(verdict.why, str)
    require(verdict.chosen in (None, *problem.estimators), "a choice that is no estimator")
    for records, cls in ((verdict.findings, Finding), (verdict.contests, Contest)):
        for each in records:
            require_type(each, cls)
            require(each.metric in problem.measures, "a metric that the study lacks")
    for budget in verdict.budgets:
        require_type(budget, Budget)
        require(budget.rule in problem.rule.smallest, "a budget that no rule asks for")


class StudyRules(Plugin[StudyRulesSettingsT], ABC):
    """The base class of a plugin that gives a simulation's figures, their errors and its verdict.

    Its `Settings` extend `StudyRulesSettings`. `describe` says how a decision allows for Monte
    Carlo error, and receives the fact `confidence`, which is the protocol's.
    """

    kind = "study_rules"
    output_checks: ClassVar[OutputChecks] = {
        "figures": _check_figures,
        "chances": _check_figures,
        "decide": _check_verdict,
    }

    @abstractmethod
    def figures(self, asked: Sequence[Scores], settings: StudyRulesSettingsT) -> list[Figure]:
        """Give each figure, or paired difference, over the conditions that it covers.

        Parameters
        ----------
        asked : sequence of Scores
            A condition that has not begun has no scores.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        list of Figure
            One for each that was asked.
        """

    @abstractmethod
    def chances(self, events: Sequence[Mask], settings: StudyRulesSettingsT) -> list[Figure]:
        """Estimate the chance of each event, as for the power of a plan.

        Parameters
        ----------
        events : sequence of ndarray of bool
            For each event: whether it happened, in each of one or more simulated studies.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        list of Figure
            One for each event.
        """

    @abstractmethod
    def decide(self, problem: DecisionProblem, settings: StudyRulesSettingsT) -> Verdict:
        """Apply a protocol's decision rule.

        Parameters
        ----------
        problem : DecisionProblem
            The rule and the scores. No part of the rule may give anything until all its conditions
            have finished, so that no early look can count.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        Verdict
        """
