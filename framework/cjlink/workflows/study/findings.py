"""Check a stored run against its digests, and run some of its replications again."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cjlink.kernel.dispatch import plugin_for
from cjlink.model import Workers
from cjlink.store.folder import FolderPath
from cjlink.workflows.study.conditions import conditions_of
from cjlink.workflows.study.replication import Fit, job_for, replicate, score_column
from cjlink.workflows.study.result import StudyRun, load_study_run


def verify_study_run(folder: FolderPath, jobs: int | Workers = 1) -> list[str]:
    """What differs. The last finished replication of each condition is drawn and fitted again."""
    run = load_study_run(folder)
    if faults := list(_unplanned(run)):
        return faults
    last = run.fits.groupby("condition")["replication"].max()
    tasks = [(job_for(run.plan, int(at), run.real), [int(last[at])]) for at in last.index]
    with Workers.of(jobs) as workers:
        again = workers.map(replicate, tasks, "Fitting again")
    stored = run.fits.merge(last.reset_index()).to_dict("records")
    pairs = zip(stored, (fit for fits in again for fit in fits), strict=True)
    return [fault for old, new in pairs for fault in _differences(run, old, new)]


def _unplanned(run: StudyRun) -> Iterator[str]:
    plan = run.plan
    pilot_size = plan.conditions[0].replications
    options = [None, pilot_size] if plan.pilot else [None]
    if all(conditions_of(plan.study.protocol, size) != plan.conditions for size in options):
        yield "The stored conditions are not those of the stored protocol."
    for at, fits in run.fits.groupby("condition"):
        condition = plan.conditions[int(str(at))]
        numbers = fits["replication"].unique()
        planned = list(condition.estimators) * len(numbers)
        if fits["estimator"].tolist() != planned or numbers.max() >= condition.replications:
            yield f"{condition.name}: the stored fits are not those that were planned."


def _differences(run: StudyRun, old: dict[Any, Any], fit: Fit) -> Iterator[str]:
    label, plan = fit["estimator"], run.plan
    tolerance = plugin_for(plan.study.contract, f"estimators.{label}")[0].tolerance
    numbers = ["true_offset", "delta_mean", "delta_sd"]
    numbers += [score_column(name) for name, measure in plan.measures.items() if not measure.timed]
    changed = [key for key in ("status", "failure") if old[key] != fit[key]]
    changed += [
        key for key in numbers if not np.isclose(old[key], fit[key], tolerance, tolerance, True)
    ]
    where = f"{plan.conditions[fit['condition']].name}, replication {fit['replication']}, {label}"
    for key in changed[:1]:
        yield f"{where}: {key} is stored as {old[key]}, and a refit gives {fit[key]}."
