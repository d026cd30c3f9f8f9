"""The decision rule in words, the same in the preregistration and in the report."""

from cjlink.errors import listed
from cjlink.workflows.study.protocol import Bounds, Choice, Decision, Requirement, Scope, Smallest


def bounds_text(bounds: Bounds) -> str:
    ends = {"at least": bounds.at_least, "at most": bounds.at_most}
    return " and ".join(f"{words} {end:g}" for words, end in ends.items() if end is not None)


def requirement_text(wanted: Requirement) -> str:
    where = "in each condition" if wanted.over == "each" else "on average"
    return f"{wanted.metric} {bounds_text(wanted)} {where} (doubt {wanted.doubt})"


def _scope_text(scope: Scope) -> str:
    limits = [f"{key} is {bounds_text(bounds)}" for key, bounds in scope.where.items()]
    arms = f"the arm{'s' * (len(scope.arms) > 1)} {listed(scope.arms)}"
    return arms + (f", where {listed(limits)}" if limits else "")


def _required(scope: Scope) -> str:
    return "; ".join(map(requirement_text, scope.require)) or "nothing"


def choice_text(choice: Choice) -> str:
    steps = [
        f" Then drop any that another beats on {step.metric} by more than {step.margin:g}."
        for step in choice.prefer
    ]
    return (
        f"Over {_scope_text(choice)}, require of an estimator: {_required(choice)}.{''.join(steps)}"
        " Stop as soon as one is left, and choose it. If none or several are, there is no decision."
    )


def smallest_text(rule: Smallest) -> str:
    return (
        f"In {_scope_text(rule)}, find for each estimator the least {rule.factor} at which, and at "
        f"every level above which, these hold: {_required(rule)}."
    )


def error_text(decision: Decision) -> str:
    return (
        f"Monte Carlo error is allowed for by one-sided {100 * decision.confidence:g}% limits. "
        "Where doubt fails, the limit must lie inside the bound. Where doubt passes, only a limit "
        "outside the bound counts against it, with Bonferroni's correction for the conditions. "
        "To beat another is to be better in the mean, over conditions, of the paired difference "
        "on the replications in which both have a score."
    )
