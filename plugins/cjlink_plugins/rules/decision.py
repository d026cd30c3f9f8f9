"""A protocol's decision rule, applied to the scores. Nothing here is left to judgement."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any, TypeAlias

from attrs import evolve

from cjlink.errors import listed
from cjlink.model import DecisionProblem, ScoredCondition, Scores, Verdict
from cjlink.model.study_rules import (
    THE_MEAN,
    Budget,
    Choice,
    Contest,
    Finding,
    Preference,
    Requirement,
    Scope,
    Smallest,
)
from cjlink_plugins.rules.performance import Performance, performance

Conditions: TypeAlias = Sequence[ScoredCondition]


def decide(problem: DecisionProblem) -> Verdict:
    budgets: list[Budget] = []
    for name, rule in problem.rule.smallest.items():
        if _has_finished(problem, rule):
            budgets += _budgets(problem, name, rule)

    choice = problem.rule.estimator
    if choice is None:
        verdict = Verdict(chosen=None, why="the protocol has no rule for choosing an estimator")
    elif not _has_finished(problem, choice):
        verdict = Verdict(chosen=None, why="the rule's conditions have not finished")
    else:
        verdict = _choose(problem, choice)
    return evolve(verdict, budgets=tuple(budgets))


def _covered(problem: DecisionProblem, scope: Scope) -> list[ScoredCondition]:
    return [each for each in problem.conditions if scope.covers(each.arm, each.settings)]


def _has_finished(problem: DecisionProblem, scope: Scope) -> bool:
    return all(each.finished for each in _covered(problem, scope))


def _figure(
    problem: DecisionProblem, conditions: Conditions, metric: str, estimator: str, less: str = ""
) -> Performance:
    own = [each.scores[estimator, metric] for each in conditions]
    other = [each.scores[less, metric] for each in conditions] if less else None
    return performance(Scores(problem.measures[metric].form, own, other))


def _choose(problem: DecisionProblem, choice: Choice) -> Verdict:
    conditions = _covered(problem, choice)
    findings = [
        _finding(problem, conditions, estimator, wanted)
        for estimator in problem.estimators
        for wanted in choice.require
    ]
    failing = {each.estimator for each in findings if not each.met}
    left = [estimator for estimator in problem.estimators if estimator not in failing]

    contests: list[Contest] = []
    for preference in choice.prefer:
        # A comparison that cannot be made is no tie, or one that fails could win by failing fast.
        if len(left) < 2 or _unmade(contests, left):
            break
        contests += _contests(problem, conditions, left, preference)
        beaten = {each.estimator for each in contests if each.beaten}
        left = [estimator for estimator in left if estimator not in beaten]
    return Verdict(
        chosen=left[0] if len(left) == 1 else None,
        why=_why(left, findings, contests),
        conditions=len(conditions),
        findings=tuple(findings),
        contests=tuple(contests),
    )


def _finding(
    problem: DecisionProblem, conditions: Conditions, estimator: str, wanted: Requirement
) -> Finding:
    groups = {THE_MEAN: conditions}
    if wanted.over == "each":
        groups = {each.name: [each] for each in conditions}
    figures = {
        name: _figure(problem, own, wanted.metric, estimator) for name, own in groups.items()
    }

    tail = 1 - problem.rule.confidence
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
    worst = min(missed if missed else groups, key=lambda name: room[name])
    return Finding(
        estimator=estimator,
        metric=wanted.metric,
        requirement=wanted.text,
        met=not missed,
        value=figures[worst].value,
        mcse=figures[worst].mcse,
        worst=worst,
        missed_in=tuple(missed),
    )


def _contests(
    problem: DecisionProblem, conditions: Conditions, left: list[str], preference: Preference
) -> Iterator[Contest]:
    metric = preference.metric
    rivals = len(left) - 1
    tail = (1 - problem.rule.confidence) / rivals
    for estimator, other in permutations(left, 2):
        difference = _figure(problem, conditions, metric, estimator, less=other)
        lower, upper = difference.limits(tail)
        worse_by = lower if problem.measures[metric].better == "lower" else -upper
        yield Contest(
            metric=metric,
            estimator=estimator,
            other=other,
            difference=difference.value,
            mcse=difference.mcse,
            beaten=worse_by > preference.margin,
        )


def _unmade(contests: list[Contest], left: list[str]) -> list[Contest]:
    """Those between two who are left, which too few scores could not settle."""
    open_contests = [each for each in contests if each.estimator in left and each.other in left]
    return [each for each in open_contests if math.isnan(each.mcse)]


def _why(left: list[str], findings: list[Finding], contests: list[Contest]) -> str:
    if unmade := _unmade(contests, left):
        first = unmade[0]
        pair = f"{first.estimator} and {first.other}"
        return f"in some condition, {pair} have too few scores to be compared on {first.metric}"
    if len(left) > 1:
        return f"{listed(left)} meet the requirements, and the rule does not tell them apart"
    if contests:
        compared = listed(dict.fromkeys(each.metric for each in contests))
        subject = "it" if left else "none"
        return f"of those that meet the requirements, {subject} is left after comparing {compared}"
    if left:
        return "it alone meets the requirements"

    said = "no estimator meets the requirements"
    scored = {each.metric for each in findings if not math.isnan(each.value)}
    if missing := dict.fromkeys(each.metric for each in findings if each.metric not in scored):
        said += f", as all of them lack a figure for {listed(missing)}"
    return said


def _budgets(problem: DecisionProblem, name: str, rule: Smallest) -> Iterator[Budget]:
    """A ladder is the conditions of one arm that differ only in the rule's factor."""

    def other_levels(condition: ScoredCondition) -> dict[str, Any]:
        return {key: level for key, level in condition.levels.items() if key != rule.factor}

    ladders: dict[tuple[str, str], list[ScoredCondition]] = defaultdict(list)
    for condition in _covered(problem, rule):
        ladders[condition.arm, repr(other_levels(condition))].append(condition)

    for estimator in problem.estimators:
        for ladder in ladders.values():
            findings = [_finding(problem, ladder, estimator, wanted) for wanted in rule.require]
            missed = {name for finding in findings for name in finding.missed_in}
            downwards = sorted(ladder, key=lambda each: each.levels[rule.factor], reverse=True)
            least = None
            for condition in downwards:
                if condition.name in missed:
                    break
                least = condition.levels[rule.factor]
            top = downwards[0]
            yield Budget(
                rule=name,
                factor=rule.factor,
                estimator=estimator,
                arm=top.arm,
                given=other_levels(top),
                level=least,
                highest=top.levels[rule.factor],
            )
