"""Run a study, saving replications as they finish, or go on with one that was stopped."""

import time
from collections.abc import Collection
from pathlib import Path

from attrs import evolve

from cjlink.errors import InputError, nearest
from cjlink.kernel.registry import registry
from cjlink.kernel.trees import diff
from cjlink.model import Sample, Workers
from cjlink.model.workers import Jobs
from cjlink.store.folder import FolderPath, Stored
from cjlink.store.writer import Writer, writing_if
from cjlink.workflows.folders import save_result
from cjlink.workflows.study.execution import finishing, pool_for
from cjlink.workflows.study.inputs import load_study, locate
from cjlink.workflows.study.plan import Plan
from cjlink.workflows.study.real_data import read_arm
from cjlink.workflows.study.record import FITS, open_run, run_parts
from cjlink.workflows.study.replication import Fit, job_for
from cjlink.workflows.study.result import StudyRun, fit_table

# A save costs more the more parts there are, so a long run saves less often than a short one.
_SAVE_SECONDS, _SAVE_SHARE = (1.0, 10.0), 0.01


def run_study(
    protocol: FolderPath,
    out: FolderPath | None = None,
    *,
    data: FolderPath | None = None,
    arms: Collection[str] = (),
    pilot: int | None = None,
    jobs: Jobs = 1,
    scheduler: str | None = None,
) -> StudyRun:
    """Run a study, or go on with a run that was stopped.

    A protocol that is not frozen always runs as a pilot.

    Parameters
    ----------
    protocol : str or path
        A protocol's file, a folder that holds `study.yaml`, or the name of a shipped study.
    out : path, optional
        A folder in which replications are stored as they finish. A run that it holds is resumed.
    data : path, optional
        The folder of the study's real files, if it is not the protocol's own.
    arms : collection of str, optional
        Run only these arms, and leave the rest for later.
    pilot : int, optional
        Run this many replications of each condition, at least 2, as a pilot on other seeds.
    jobs : int, default 1
        The number of processes to use. It changes no result.
    scheduler : str, optional
        The address of a dask scheduler, which is used in place of local processes.

    Returns
    -------
    StudyRun
        The fits, with their figures and the verdict.

    Raises
    ------
    InputError
        If the protocol is invalid, it or its data no longer match the lock, or `out` holds another
        run.
    CheckError
        If the cluster fails, or a simulator or metric does.

    Examples
    --------
    >>> run = run_study("quick", "run")
    >>> print(run.verdict.sentence)
    """
    path = locate(protocol)
    data = Path(data or path.parent)
    if pilot is not None and pilot < 2:
        raise InputError("A pilot needs 2 replications or more.", "Raise --pilot.")
    plan = Plan.of(load_study(path, data), pilot)
    known = plan.study.protocol.arms
    for name in sorted(set(arms) - set(known)):
        raise InputError(f"The study has no arm {name!r}.", nearest(name, known), path)
    with writing_if(out, StudyRun.kind) as writer, Workers.of(jobs) as workers:
        run = (
            _resumed(writer.previous, plan) if writer and writer.previous else StudyRun.begun(plan)
        )
        chosen = {at for at, x in enumerate(run.plan.conditions) if not arms or x.arm in arms}
        if waiting := {at: numbers for at, numbers in run.waiting().items() if at in chosen}:
            unread = {run.plan.conditions[at].arm for at in waiting} - run.real.keys()
            real = {arm: _real(arm, plan, data) for arm in sorted(unread) if known[arm].files}
            run = _continued(evolve(run, real=run.real | real), waiting, writer, workers, scheduler)
        if writer:
            save_result(run, writer)
    return run


def _resumed(stored: Stored, plan: Plan) -> StudyRun:
    run, mend = open_run(stored), "Give this run another folder."
    if run.plan.study.digest != plan.study.digest:
        held, wanted = run.plan.study.protocol.name, plan.study.protocol.name
        changes = "; ".join(map(str, diff(run.plan.study.content, plan.study.content)[:8]))
        how = changes if held == wanted else f"{held}, not {wanted}"
        cause = f"It holds a run of another protocol: {how}."
        raise InputError(cause, mend, stored.folder)
    if (run.plan.pilot, run.plan.replications) != (plan.pilot, plan.replications):
        cause = f"It holds a {run.plan.status} run of {run.plan.replications:,} replications."
        raise InputError(cause, mend, stored.folder)
    return run


def _real(name: str, plan: Plan, data: Path) -> Sample:
    study = plan.study
    sample, found = read_arm(name, study.protocol.arms[name], data, study.contract)
    if found != (locked := study.pins.data[name]):
        cause = f"The data no longer match the lock: arms.{name}.files: {locked} → {found}."
        raise InputError(cause, "Use the files that the study was frozen with.", data)
    return sample


def _continued(
    run: StudyRun,
    waiting: dict[int, list[int]],
    writer: Writer | None,
    workers: Workers,
    scheduler: str | None,
) -> StudyRun:
    # A plugin that is not installed is refused here, before any work.
    plugins = {registry().find(key, kind).key for _, key, kind in run.plan.steps}
    if not plugins | {x.plugin for x in run.plan.measures.values()} <= registry().installed:
        workers = Workers(1, workers.progress)  # Another process would not find them.
    jobs = {job_for(run.plan, position, run.real): found for position, found in waiting.items()}
    what, done = f"Running {run.plan.study.protocol.name}", run.replications
    total = done + sum(map(len, waiting.values()))
    saver = _Saver(run, writer)
    with pool_for(workers, scheduler) as pool:
        try:
            workers.progress(what, done, total)
            for fits in finishing(jobs, pool):
                saver.add(fits)
                done += len({fit["replication"] for fit in fits})
                workers.progress(what, done, total)
        finally:
            saver.save()
    return run.with_fits(saver.fits)


class _Saver:
    """Adds a part to the folder for each few seconds' fits. A finished run merges them."""

    def __init__(self, run: StudyRun, writer: Writer | None) -> None:
        self.fits: list[Fit] = []
        self._run, self._writer, self._saved = run, writer, 0
        self._began = self._due = time.monotonic()

    def add(self, fits: list[Fit]) -> None:
        self.fits += fits
        if (now := time.monotonic()) >= self._due:
            self.save()
            soonest, latest = _SAVE_SECONDS
            self._due = now + min(max((now - self._began) * _SAVE_SHARE, soonest), latest)

    def save(self) -> None:
        if self._writer is None or not (unsaved := self.fits[self._saved :]):
            return
        first = self._saved == 0
        # Named by where it starts, so that a save which is cut short and repeated replaces itself.
        part = {f"{FITS}-{self._saved}": fit_table(self._run.plan, unsaved)}
        self._writer.save(run_parts(self._run) | part if first else part, keep=not first)
        self._saved += len(unsaved)
