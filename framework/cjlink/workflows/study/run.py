"""Run a study, saving replications as they finish, or go on with one that was stopped."""

import time
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar, cast

from attrs import evolve

from cjlink.errors import InputError, nearest
from cjlink.evidence.options import Values
from cjlink.kernel.contract import ContractSource, Overrides
from cjlink.kernel.registry import registry
from cjlink.kernel.trees import diff
from cjlink.model import Workers
from cjlink.model.workers import Jobs
from cjlink.store.folder import FolderPath, Stored
from cjlink.store.writer import Writer, writing_if
from cjlink.workflows.folders import load_result, result_parts, save_result, with_todays_software
from cjlink.workflows.reanalysis import concluded
from cjlink.workflows.study.analysis.result import Preregistered
from cjlink.workflows.study.analysis.run import run_plan
from cjlink.workflows.study.conditions import conditions_of
from cjlink.workflows.study.execution import finishing, pool_for
from cjlink.workflows.study.inputs import Study, load_study, locate
from cjlink.workflows.study.plan import Plan
from cjlink.workflows.study.real_data import read_arm
from cjlink.workflows.study.record import FITS, load_study_run, open_run
from cjlink.workflows.study.replication import Fit, job_for
from cjlink.workflows.study.result import StudyRun, fit_table
from cjlink.workflows.study.reuse import with_reused
from cjlink.workflows.verification import agreeing_builds

_RunT = TypeVar("_RunT", bound=StudyRun)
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
    reuse: FolderPath | None = None,
    contract: ContractSource = None,
    overrides: Overrides = (),
    seed: int | None = None,
    exclude_judges: Values | None = None,
) -> StudyRun | Preregistered:
    """Run a simulated study or go on with one, or run a real study's plan on its data.

    A protocol that is not frozen always runs as a pilot, and such a plan as a draft.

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
    reuse : path, optional
        The folder of an earlier run, such as that of the protocol which this one amends. Its fits
        are taken wherever this run would give the same ones.
    contract, overrides, seed, exclude_judges : optional
        For a plan: what to change in this run, each of which is listed as a deviation. A key of
        `overrides` is the contract's, or one of the plan's such as `analysis.by`.

    Returns
    -------
    StudyRun or Preregistered
        The fits, with their figures and the verdict; or a plan's verdicts and deviations.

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
    data = Path(data or (path if path.is_dir() else path.parent))
    study = load_study(path, data)
    of_plans = {
        "--contract": contract,
        "--set": overrides,
        "--seed": seed,
        "--exclude-judge": exclude_judges,
    }
    of_simulations = {"--arm": arms, "--pilot": pilot, "--scheduler": scheduler, "--reuse": reuse}
    is_plan = not study.protocol.arms
    for option, value in (of_simulations if is_plan else of_plans).items():
        if value or value == 0:
            cause = f"{option} is for a protocol {'without' if is_plan else 'with'} an `analysis`."
            raise InputError(cause, "Leave it out.", path)
    if is_plan:
        with writing_if(out, Preregistered.kind) as writer, Workers.of(jobs) as workers:
            return run_plan(
                study,
                data,
                writer,
                workers,
                contract=contract,
                overrides=overrides,
                seed=seed,
                exclude_judges=exclude_judges,
            )
    if pilot is not None and pilot < 2:
        raise InputError("A pilot needs 2 replications or more.", "Raise --pilot.")
    # A run's folder stands for its protocol and its data, and a pilot's for that pilot.
    source = cast("StudyRun", load_result(path)) if path.is_dir() else None
    if source and source.plan.pilot and source.plan.conditions != conditions_of(study.protocol):
        pilot = pilot or source.plan.conditions[0].replications
    for name in sorted(set(arms) - set(study.protocol.arms)):
        raise InputError(
            f"The study has no arm {name!r}.", nearest(name, study.protocol.arms), path
        )
    how: dict[str, Any] = {"data": data, "arms": arms, "reuse": reuse, "source": source}
    cls, plan = type(source) if source else StudyRun, Plan.of(study, pilot)
    return simulated_run(cls, plan, out, jobs=jobs, scheduler=scheduler, **how)


def simulated_run(
    cls: type[_RunT],
    plan: Plan,
    out: FolderPath | None,
    *,
    jobs: Jobs,
    scheduler: str | None,
    data: Path = Path(),
    arms: Collection[str] = (),
    reuse: FolderPath | None = None,
    source: StudyRun | None = None,
) -> _RunT:
    """Fit whatever `out` lacks. `source` lends the rows of real files."""
    with writing_if(out, cls.kind) as writer, Workers.of(jobs) as workers:
        previous = writer and writer.previous
        run = (_resumed(previous, plan, cls) if previous else cls.begun(plan)).without_crashes()
        if source:
            run = run.with_real(source.real, source.history.readings)
        if _waiting(run, arms):
            if len(run.fits):
                run = run.with_lineage(run.lineage.with_builds(agreeing_builds(run, workers)))
            if reuse is not None:
                earlier = load_study_run(reuse).without_crashes()
                others = [
                    x for x in earlier.builds if x.plugin in plan.plugins and x not in run.builds
                ]
                agreeing_builds(earlier, workers, among=plan.plugins)
                run = with_reused(run.with_lineage(run.lineage.with_builds(others)), earlier)
            unread = {run.plan.conditions[at].arm for at in _waiting(run, arms)} - run.real.keys()
            for arm in sorted(name for name in unread if plan.study.protocol.arms[name].files):
                run = _with_files(run, arm, plan.study, data)
            run = continued(run, arms, writer, workers, scheduler)
        return cast("_RunT", save_result(concluded(run), writer))


def _waiting(run: StudyRun, arms: Collection[str]) -> dict[int, list[int]]:
    waiting, conditions = run.waiting(), run.plan.conditions
    return {
        at: numbers for at, numbers in waiting.items() if not arms or conditions[at].arm in arms
    }


def _resumed(stored: Stored, plan: Plan, cls: type[StudyRun]) -> StudyRun:
    run, mend = open_run(stored, cls), "Give this run another folder."
    if run.plan.study.digest != plan.study.digest:
        held, wanted = run.plan.study.protocol.name, plan.study.protocol.name
        changes = "; ".join(map(str, diff(run.plan.study.content, plan.study.content)[:8]))
        how = changes if held == wanted else f"{held}, not {wanted}"
        cause = f"It holds a run of another protocol: {how}."
        if run.plan.study.digest in [each.parent_digest for each in plan.study.pins.amendments]:
            mend += " To take the fits that this amendment leaves as they were, add --reuse."
        raise InputError(cause, mend, stored.folder)
    if keys := run.contract.changes_to(plan.study.contract):
        cause = f"It holds a run under another contract: {'; '.join(map(str, keys[:8]))}."
        raise InputError(cause, mend, stored.folder)
    if (run.plan.pilot, run.plan.replications) != (plan.pilot, plan.replications):
        cause = f"It holds a {run.plan.status} run of {run.plan.replications:,} replications."
        raise InputError(cause, mend, stored.folder)
    return run


def _with_files(run: StudyRun, name: str, study: Study, data: Path) -> StudyRun:
    sample, found, reading = read_arm(name, study.arm_as_written(name), data, study.contract)
    if found != (locked := study.pins.data[name]):
        cause = f"The data no longer match the lock: arms.{name}.files: {locked} → {found}."
        raise InputError(cause, "Use the files that the study was frozen with.", data)
    return run.with_real({name: sample}, {name: reading})


def continued(
    run: StudyRun,
    arms: Collection[str],
    writer: Writer | None,
    workers: Workers,
    scheduler: str | None,
) -> StudyRun:
    """The run with all that waits in these arms fitted, or in every arm if none is named."""
    waiting = _waiting(run, arms)
    stretches = {*run.history.stretches, *((at, numbers[0]) for at, numbers in waiting.items())}
    run = evolve(run, history=evolve(run.history, stretches=tuple(sorted(stretches))))
    # A plugin that is not installed is refused here, before any work.
    plugins = {registry().find(key, kind).key for _, key, kind in run.plan.steps}
    if not plugins <= registry().installed:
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
        whole = result_parts(with_todays_software(self._run)) if first else {}
        self._writer.save(whole | part, keep=not first)
        self._saved += len(unsaved)
