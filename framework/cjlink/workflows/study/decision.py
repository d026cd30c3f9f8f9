"""The protocol's decision rule, applied to the figures. Nothing here is left to judgement."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations, takewhile
from typing import Any

from attrs import evolve, frozen

from cjlink.errors import listed
from cjlink.workflows.study.conditions import levels_text
from cjlink.workflows.study.figures import Scores
from cjlink.workflows.study.inputs import without
from cjlink.workflows.study.protocol import Choice, Preference, Requirement, Scope, Smallest
from cjlink.workflows.study.wording import requirement_text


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
    """The least sufficient level of a factor; None if not even the highest was enough."""

    rule: str
    factor: str
    estimator: str
    arm: str
    given: dict[str, Any]
    level: float | None
    highest: float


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
        Whether the run was a pilot, which settles nothing.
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
        return f"{'Pilot only. ' * self.pilot}{answer}: {self.why}."


def decide(scores: Scores) -> Verdict:
    """A rule gives nothing until all its conditions have finished, so no early look can count."""
    decision = scores.plan.study.protocol.decision
    tail = 1 - decision.confidence
    budgets = tuple(
        budget
        for name, rule in decision.smallest.items()
        if all(map(scores.finished, _conditions(scores, rule)))
        for budget in _budgets(scores, name, rule, tail)
    )
    if (choice := decision.estimator) is None:
        verdict = Verdict(chosen=None, why="the protocol has no rule for choosing an estimator")
    elif not all(map(scores.finished, _conditions(scores, choice))):
        verdict = Verdict(chosen=None, why="the rule's conditions have not finished")
    else:
        verdict = _choose(scores, choice, tail)
    return evolve(verdict, budgets=budgets, pilot=scores.plan.pilot)


def _conditions(scores: Scores, scope: Scope) -> list[int]:
    return [at for at, condition in enumerate(scores.plan.conditions) if condition.is_in(scope)]


def _choose(scores: Scores, choice: Choice, tail: float) -> Verdict:
    scope, everyone = _conditions(scores, choice), scores.plan.study.protocol.estimators
    findings = [_finding(scores, scope, e, r, tail) for e in everyone for r in choice.require]
    left = [e for e in everyone if all(f.met for f in findings if f.estimator == e)]
    contests: list[Contest] = []
    for preference in choice.prefer:
        # A comparison that cannot be made is no tie, or one that fails could win by failing fast.
        if len(left) > 1 and not _unmade(contests, left):
            contests += _contests(scores, scope, left, preference, tail)
            left = [e for e in left if not any(c.beaten for c in contests if c.estimator == e)]
    return Verdict(
        chosen=left[0] if len(left) == 1 else None,
        why=_why(left, findings, contests),
        conditions=len(scope),
        findings=tuple(findings),
        contests=tuple(contests),
    )


def _unmade(contests: list[Contest], left: list[str]) -> list[Contest]:
    return [c for c in contests if math.isnan(c.mcse) and {c.estimator, c.other} <= set(left)]


def _why(left: list[str], findings: list[Finding], contests: list[Contest]) -> str:
    for each in _unmade(contests, left):
        pair = f"{each.estimator} and {each.other}"
        return f"in some condition, {pair} have too few scores to be compared on {each.metric}"
    if len(left) > 1:
        return f"{listed(left)} meet the requirements, and the rule does not tell them apart"
    if contests:
        compared = listed(dict.fromkeys(each.metric for each in contests))
        subject = "it" if left else "none"
        return f"of those that meet the requirements, {subject} is left after comparing {compared}"
    if left:
        return "it alone meets the requirements"
    scored = {each.metric for each in findings if not math.isnan(each.value)}
    missing = dict.fromkeys(each.metric for each in findings if each.metric not in scored)
    cause = f", as all of them lack a figure for {listed(missing)}" if missing else ""
    return f"no estimator meets the requirements{cause}"


def _finding(
    scores: Scores, scope: Sequence[int], estimator: str, wanted: Requirement, tail: float
) -> Finding:
    groups = {"the mean": scope}
    if wanted.over == "each":
        groups = {scores.plan.conditions[at].name: [at] for at in scope}
    figures = {name: scores.figure(own, estimator, wanted.metric) for name, own in groups.items()}
    room = {}
    for name, figure in figures.items():
        if wanted.doubt == "passes":
            # Any one condition can disqualify, so the chance of error is shared (Bonferroni).
            lower, upper = figure.limits(tail / len(groups))
            room[name] = min(upper - wanted.least, wanted.most - lower)
        else:
            lower, upper = figure.limits(tail)
            room[name] = min(lower - wanted.least, wanted.most - upper)
    # A figure that is missing meets nothing.
    missed = [name for name in groups if not room[name] >= 0]
    worst = min(missed or groups, key=room.__getitem__)
    return Finding(
        estimator=estimator,
        metric=wanted.metric,
        requirement=requirement_text(wanted),
        met=not missed,
        value=figures[worst].value,
        mcse=figures[worst].mcse,
        worst=worst,
        missed_in=tuple(missed),
    )


def _contests(
    scores: Scores, scope: Sequence[int], left: list[str], preference: Preference, tail: float
) -> Iterator[Contest]:
    metric = preference.metric
    for estimator, other in permutations(left, 2):
        difference = scores.difference(scope, estimator, other, metric)
        lower, upper = difference.limits(tail / (len(left) - 1))
        worse_by = lower if scores.plan.measures[metric].better == "lower" else -upper
        yield Contest(
            metric=metric,
            estimator=estimator,
            other=other,
            difference=difference.value,
            mcse=difference.mcse,
            beaten=worse_by > preference.margin,
        )


def _budgets(scores: Scores, name: str, rule: Smallest, tail: float) -> Iterator[Budget]:
    plan, factor = scores.plan, rule.factor
    ladders: dict[tuple[str, str], dict[float, int]] = defaultdict(dict)
    for at in _conditions(scores, rule):
        condition = plan.conditions[at]
        others = levels_text(without(condition.levels, factor))
        ladders[condition.arm, others][condition.levels[factor]] = at
    for estimator in plan.study.protocol.estimators:
        for (arm, _), ladder in ladders.items():
            found = [_finding(scores, [*ladder.values()], estimator, r, tail) for r in rule.require]
            missed = {name for finding in found for name in finding.missed_in}
            enough = {level: plan.conditions[at].name not in missed for level, at in ladder.items()}
            yield Budget(
                rule=name,
                factor=factor,
                estimator=estimator,
                arm=arm,
                given=without(plan.conditions[ladder[max(ladder)]].levels, factor),
                level=min(takewhile(enough.get, sorted(ladder, reverse=True)), default=None),
                highest=max(ladder),
            )
