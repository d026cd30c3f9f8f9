"""What a study concludes, and the values on which a refit must agree. Times are left aside."""

from collections.abc import Iterator

from cjlink.kernel.registry import registry
from cjlink.model import Verdict
from cjlink.model.study_rules import Budget
from cjlink.workflows.findings import Finding, Findings
from cjlink.workflows.lineage import Analysis, Conclusion
from cjlink.workflows.replication.conditions import level_text, levels_text
from cjlink.workflows.replication.findings import fit_findings, run_analysis, tally_findings
from cjlink.workflows.study.contestants import OFFSET_COLUMNS, score_column
from cjlink.workflows.study.result import StudyRun


def study_findings(run: StudyRun) -> Findings:
    plan, tally = run.plan, run.tally
    untimed = [name for name, measure in plan.measures.items() if not measure.timed]
    columns = [
        "status",
        "failure",
        "true_offset",
        "unit",
        *OFFSET_COLUMNS,
        *map(score_column, untimed),
    ]
    tolerances = {
        step.job: registry().tolerance(step.plugin)
        for step in plan.steps
        if step.kind == "estimator"
    }
    findings = fit_findings(run, columns, tolerances)
    for what, table, keys in (
        ("figures", tally.figures, ["condition", "estimator", "metric"]),
        ("differences", tally.differences, ["condition", "estimator", "less", "metric"]),
        ("mean differences", tally.arm_differences, ["arm", "estimator", "less", "metric"]),
        ("means", tally.means, ["metric", "estimator"]),
    ):
        findings |= tally_findings(run, what, table[table["metric"].isin(untimed)], keys)
    return findings | {"The decision on": Finding.exact(_decisions(tally.verdict))}


def _decisions(verdict: Verdict) -> dict[str, object]:
    decided: dict[str, object] = {"the estimator": verdict.chosen}
    for finding in verdict.findings:
        decided[f"{finding.requirement}, for {finding.estimator}"] = list(finding.missed_in)
    for at, contest in enumerate(verdict.contests, 1):
        decided[f"contest {at}, of {contest.estimator} with {contest.other}"] = contest.beaten
    for budget in verdict.budgets:
        decided[_budget_name(budget)] = budget.level
    return decided


def _budget_name(budget: Budget) -> str:
    where = [budget.estimator, budget.arm]
    if budget.given:
        where.append(levels_text(budget.given))
    return f"least {budget.factor} ({budget.rule}): {', '.join(where)}"


def study_analysis(run: StudyRun) -> Analysis:
    return run_analysis(run, _conclusions(run))


def _conclusions(run: StudyRun) -> Iterator[Conclusion]:
    """The verdict and the budgets, and the mean of each metric that the rule turns on."""
    verdict = run.verdict
    if run.study.protocol.decision.estimator:
        chosen = f"choose {verdict.chosen}" if verdict.chosen else "no decision"
        yield Conclusion("verdict", verdict=chosen)
    for budget in verdict.budgets:
        level = "none" if budget.level is None else level_text(budget.level)
        yield Conclusion(_budget_name(budget), verdict=level)
    for row in run.tally.means.dropna(subset="value").to_dict("records"):
        metric = row["metric"]
        yield Conclusion(
            f"mean {metric} of {row['estimator']}",
            unit="share" if run.plan.measures[metric].form == "share" else metric,
            estimate=row["value"],
            lower=row["lower"],
            upper=row["upper"],
        )
