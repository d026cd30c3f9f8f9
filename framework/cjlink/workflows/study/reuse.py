"""Take what an earlier run has fitted, wherever another plan would fit just the same."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pandas as pd
from attrs import evolve

from cjlink.errors import CjlinkError
from cjlink.kernel.dispatch import dispatch
from cjlink.kernel.sections import frozen_section
from cjlink.model import Summary, Trial
from cjlink.workflows.study.plan import OWN, Plan, metrics_of
from cjlink.workflows.study.real_data import ROW_RULES
from cjlink.workflows.study.replication import Fit, Job, draw, job_for, score_column
from cjlink.workflows.study.result import StudyRun


class _NotStored(CjlinkError):
    """A metric asked for more of a fit than a run keeps."""


class _Unstored:
    """Stands for a trial's items and predictions."""

    def __getattr__(self, name: str) -> Any:
        raise _NotStored(name)

    def __call__(self, *_: object) -> Any:
        raise _NotStored("predict")


def with_reused(run: StudyRun, earlier: StudyRun) -> StudyRun:
    """The run, with each waiting replication that the earlier run has and that can be scored."""
    plan, old, earlier = run.plan, earlier.plan, earlier.without_crashes()
    digests, by_entropy = old.study.pins.data, defaultdict(list)
    same = {
        arm: rows
        for arm, rows in earlier.real.items()
        if plan.study.pins.data.get(arm) == digests[arm]
    }
    if old.study.contract.changes_to(plan.study.contract, ROW_RULES):
        same = {}
    run, fits = run.with_real(same, earlier.history.readings), list[Fit]()
    for at, condition in enumerate(old.conditions):
        by_entropy[old.entropy(condition)].append(at)
    # A metric keeps its scores under any label, so long as its plugin and settings are the same.
    sections = old.study.protocol.metrics
    kept = {
        new: was
        for new, x in plan.study.protocol.metrics.items()
        for was in sections
        if sections[was] == x
    }
    kept |= {new + OWN: was + OWN for new, was in kept.items() if was + OWN in old.measures}
    kept = {new: was for new, was in kept.items() if new in plan.measures}
    for at, numbers in run.waiting().items():
        condition = plan.conditions[at]
        if condition.arm in digests and condition.arm not in same:
            continue
        for twin in [
            x for x in by_entropy[plan.entropy(condition)] if _fits_alike(plan, at, old, x)
        ][:1]:
            stored = earlier.fits[
                (earlier.fits["condition"] == twin) & earlier.fits["replication"].isin(numbers)
            ]
            fits += _rescored(job_for(plan, at, run.real), stored, kept)
    before, run = run.replications, run.with_fits(fits)
    return evolve(
        run, history=evolve(run.history, reused=run.history.reused + run.replications - before)
    )


def _fits_alike(plan: Plan, at: int, old: Plan, twin: int) -> bool:
    new, was = plan.conditions[at], old.conditions[twin]
    return (
        frozen_section(new.data) == frozen_section(was.data)
        and set(new.estimators) <= set(was.estimators)
        and not old.contracts[twin].changes_to(plan.contracts[at], plan.keys_read(new.estimators))
    )


def _rescored(job: Job, stored: pd.DataFrame, kept: dict[str, str]) -> Iterator[Fit]:
    """A new metric is worked out from the stored offset. If it needs more, nothing is given."""
    new = metrics_of({label: x for label, x in job.metrics.items() if label not in kept})
    by_replication: dict[int, dict[str, Any]] = defaultdict(dict)
    for row in stored.to_dict("records"):
        by_replication[row["replication"]][row["estimator"]] = row
    for number, rows in by_replication.items():
        sample, fits = draw(job, number)[0] if new else None, []
        with suppress(_NotStored):
            for row in (rows[label] for label in job.condition.estimators):
                scores = {label: row[score_column(was)] for label, was in kept.items()}
                for label, (plugin, settings) in new.items():
                    scores[label] = float(dispatch(plugin, "score", _trial(row, sample), settings))
                own = {score_column(label): score for label, score in scores.items()}
                fits.append({**row, **own, "condition": job.position})
            yield from fits


def _trial(row: Fit, sample: Any) -> Trial:
    unstored: Any = _Unstored()
    return Trial(
        sample=sample,
        valid=row["status"] != "invalid",
        offset=Summary(*(row[f"delta_{part}"] for part in ("mean", "sd", "lower", "upper"))),
        items=unstored,
        predict=unstored,
        cpu_seconds=row["cpu_seconds"],
        phase_a_seconds=row["phase_a_seconds"],
    )
