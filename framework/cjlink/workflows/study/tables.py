"""A run's figures as tidy tables."""

from itertools import combinations
from typing import Any

import pandas as pd

from cjlink.workflows.study.figures import Figure, Scores
from cjlink.workflows.study.plan import Plan

_NUMBERS = ["value", "mcse", "lower", "upper", "n"]


def _numbers(figure: Figure) -> list[float]:
    return [figure.value, figure.mcse, *figure.limits(), figure.n]


def figure_table(scores: Scores) -> pd.DataFrame:
    plan = scores.plan
    rows = [
        [at, estimator, metric, *_numbers(figure), condition.replications]
        for at, condition in enumerate(plan.conditions)
        for estimator in condition.estimators
        for metric in plan.measures
        for figure in [scores.figure([at], estimator, metric)]
    ]
    columns = ["condition", "estimator", "metric", *_NUMBERS, "replications"]
    return with_levels(pd.DataFrame(rows, columns=columns), plan)


def difference_table(scores: Scores) -> pd.DataFrame:
    each = {at: [at] for at in range(len(scores.plan.conditions))}
    return with_levels(_differences(scores, "condition", each), scores.plan)


def arm_difference_table(scores: Scores) -> pd.DataFrame:
    """The paired differences, as means over each arm's conditions."""
    arms: dict[str, list[int]] = {}
    for at, condition in enumerate(scores.plan.conditions):
        arms.setdefault(condition.arm, []).append(at)
    return _differences(scores, "arm", arms)


def _differences(scores: Scores, heading: str, groups: dict[Any, list[int]]) -> pd.DataFrame:
    rows = [
        [group, later, earlier, metric, *_numbers(scores.difference(own, later, earlier, metric))]
        for group, own in groups.items()
        for earlier, later in combinations(scores.plan.conditions[own[0]].estimators, 2)
        for metric in scores.plan.measures
    ]
    return pd.DataFrame(rows, columns=[heading, "estimator", "less", "metric", *_NUMBERS])


def failure_table(plan: Plan, fits: pd.DataFrame) -> pd.DataFrame:
    failed = fits[fits["status"] == "invalid"]
    counts = failed.groupby(["condition", "estimator", "failure"]).size()
    return with_levels(counts.rename("fits").reset_index(), plan)


def with_levels(table: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    """Put each row's arm, and its level of every factor in the study, beside its `condition`."""
    factors = dict.fromkeys(factor for each in plan.conditions for factor in each.levels)
    about: dict[str, list[Any]] = {"arm": [each.arm for each in plan.conditions]}
    for factor in factors:
        name = f"{factor}_level" if factor in (*table.columns, "arm") else factor
        about[name] = [each.settings.get(factor) for each in plan.conditions]
    front = pd.DataFrame(about, dtype=object).iloc[table["condition"].tolist()]
    return pd.concat([front.reset_index(drop=True), table], axis=1)
