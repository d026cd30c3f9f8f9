"""A run's findings: that its fits are those planned, and each fit's outcome, times aside."""

from collections.abc import Iterator

import pandas as pd
from attrs import evolve

from cjlink.workflows.findings import Finding, Findings, table_findings
from cjlink.workflows.link.estimators import estimator_of
from cjlink.workflows.study.replication import score_column
from cjlink.workflows.study.result import StudyRun


def study_findings(run: StudyRun) -> Findings:
    plan, fits = run.plan, run.fits
    scores = [score_column(name) for name, measure in plan.measures.items() if not measure.timed]
    table = fits[["status", "failure", "true_offset", "delta_mean", "delta_sd", *scores]]
    labels = [
        f"{plan.conditions[at].name}, replication {number}, {label}"
        for at, number, label in fits[["condition", "replication", "estimator"]].to_numpy(object)
    ]
    of_label = {x: estimator_of(plan.study.contract, x).tolerance for x in set(fits["estimator"])}
    tolerance = fits["estimator"].map(of_label).to_numpy(float)
    design = {
        "list of conditions": plan.conditions,
        "list of unplanned fits": list(_unplanned(run)),
    }
    # A fit that is stored twice is unplanned, and is named as such.
    once = ~pd.Index(labels).duplicated()
    found = table_findings("The ", table.set_axis(labels)[once], tolerance[once])
    return {"The": Finding.exact(design)} | {k: evolve(v, sampled=True) for k, v in found.items()}


def _unplanned(run: StudyRun) -> Iterator[str]:
    for at, fits in run.fits.groupby("condition"):
        condition = run.plan.conditions[int(str(at))]
        numbers = fits["replication"].unique()
        planned = list(condition.estimators) * len(numbers)
        if fits["estimator"].tolist() != planned or numbers.max() >= condition.replications:
            yield condition.name
