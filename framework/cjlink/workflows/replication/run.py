"""Run a schedule, saving replications as they finish; go on with one; or run it anew."""

import time
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from attrs import evolve

from cjlink.errors import InputError
from cjlink.kernel.contract import Contract
from cjlink.kernel.registry import registry
from cjlink.model import Workers
from cjlink.model.workers import Jobs
from cjlink.store.folder import FolderPath, Stored, load
from cjlink.store.writer import Writer, writing_if
from cjlink.workflows.folders import result_parts, save_result, with_todays_software
from cjlink.workflows.interface import Request, workflow_named
from cjlink.workflows.protocol.resolved import Study, without
from cjlink.workflows.reanalysis import concluded
from cjlink.workflows.replication.execution import finishing, pool_for
from cjlink.workflows.replication.jobs import Row
from cjlink.workflows.replication.real_data import ROW_RULES, read_arm
from cjlink.workflows.replication.record import FITS, TALLY, RunT
from cjlink.workflows.replication.result import Replicated
from cjlink.workflows.replication.schedule import Schedule
from cjlink.workflows.verification import agreeing_builds

# A save costs more the more parts there are, so a long run saves less often than a short one.
_SAVE_AFTER_SHARE = 0.01
_SOONEST_SAVE, _LATEST_SAVE = 1.0, 10.0  # In seconds.
_MOST_CHANGES = 8


def replicated_run(
    cls: type[RunT],
    plan: Schedule,
    out: FolderPath | None,
    *,
    jobs: Jobs,
    scheduler: str | None,
    data: Path = Path(),
    arms: Collection[str] = (),
    reuse: FolderPath | None = None,
    lender: Replicated | None = None,
) -> RunT:
    """Fit whatever `out` lacks. `lender` is a run that lends the rows of its real files."""
    with writing_if(out, cls.kind) as writer, Workers.of(jobs) as workers:
        if writer and writer.previous:
            run = _opened(cls, writer.previous)
            _refuse_other_run(run.plan, plan, writer.folder)
        else:
            run = cls.begun(plan)
        if lender:
            run = run.with_real(lender.real, lender.work.readings)

        if run.waiting(arms):
            if len(run.fits):
                run = run.with_lineage(run.lineage.with_builds(agreeing_builds(run, workers)))
            if reuse is not None:
                run = _with_checked_reuse(run, _opened(cls, load(reuse, cls.kind)), workers)
            run = _with_files(run, arms, plan.study, data)
            run = _continued(run, arms, writer, workers, scheduler)
        return save_result(concluded(run), writer)


def rebuilt_run(old: RunT, request: Request, workers: Workers) -> RunT:
    """The same samples, in the arms that have begun. It is saved as it goes, to be resumed."""
    if request.estimators or request.seed not in (None, old.study.protocol.seed):
        cause = "A study's estimators and seed belong to its protocol."
        raise InputError(cause, "Write an amendment, and run it with --reuse.")
    contract = request.contract
    changes = old.contract.changes_to(contract, ROW_RULES)
    if old.real and changes:
        raise InputError(
            f"The run keeps only the rows that its contract chose from its files ({changes[0]}).",
            "Write an amendment that names the other contract, and run it on the files.",
        )

    plan = old.plan.of(_under(old.study, contract))
    plan = evolve(plan, pilot=old.plan.pilot, conditions=old.plan.conditions)
    run = old.begun(plan).with_lineage(request.lineage).with_real(old.real, old.work.readings)
    arms = {plan.conditions[at].arm for at in set(old.fits["condition"])}
    return _continued(_with_reused(run, old), arms, request.writer, workers, None)


def _under(study: Study, contract: Contract) -> Study:
    return evolve(study, under=None if contract == study.pinned_contract else contract)


def _opened(cls: type[RunT], stored: Stored) -> RunT:
    run: RunT = workflow_named(cls.kind).load(stored)
    return run


def _refuse_other_run(held: Schedule, wanted: Schedule, folder: Path) -> None:
    mend = "Give this run another folder."
    if changes := held.changes_to(wanted):
        how = "; ".join(map(str, changes[:_MOST_CHANGES]))
        if held.study.protocol.name != wanted.study.protocol.name:
            how = f"{held.study.protocol.name}, not {wanted.study.protocol.name}"
        if held.study.digest in [each.parent_digest for each in wanted.study.pins.amendments]:
            mend += " To take the fits that this amendment leaves as they were, add --reuse."
        raise InputError(f"It holds a run of another protocol: {how}.", mend, folder)
    if changes := held.study.contract.changes_to(wanted.study.contract):
        how = "; ".join(map(str, changes[:_MOST_CHANGES]))
        raise InputError(f"It holds a run under another contract: {how}.", mend, folder)
    if held.pilot != wanted.pilot or held.replications != wanted.replications:
        cause = f"It holds a {held.status} run of {held.replications:,} replications."
        raise InputError(cause, mend, folder)


def _with_checked_reuse(run: RunT, earlier: RunT, workers: Workers) -> RunT:
    """Today's code must still give the earlier run's numbers, whose builds then join the record."""
    plugins = run.plan.plugins
    agreeing_builds(earlier, workers, among=plugins)
    others = [x for x in earlier.builds if x.plugin in plugins and x not in run.builds]
    return _with_reused(run.with_lineage(run.lineage.with_builds(others)), earlier)


def _with_reused(run: RunT, earlier: RunT) -> RunT:
    """The run, with each waiting replication that the earlier run has fitted just as it would."""
    plan, old = run.plan, earlier.plan
    old_digests = old.study.pins.data
    same_files = {}
    if not earlier.contract.changes_to(run.contract, ROW_RULES):
        for arm, whole in earlier.real.items():
            if plan.study.pins.data.get(arm) == old_digests[arm]:
                same_files[arm] = whole
    run = run.with_real(same_files, earlier.work.readings)

    by_entropy = defaultdict(list)
    for twin in range(len(old.conditions)):
        by_entropy[old.entropy(twin)].append(twin)
    rows: list[Row] = []
    for at, numbers in run.waiting().items():
        arm = plan.conditions[at].arm
        if arm in old_digests and arm not in same_files:
            continue
        twins = [twin for twin in by_entropy[plan.entropy(at)] if plan.fits_as(at, old, twin)]
        if twins:
            stored = earlier.fits[earlier.fits["condition"] == twins[0]]
            wanted = stored[stored["replication"].isin(numbers)]
            rows += plan.taken_over(plan.job(at, run.real), old, wanted)

    fuller = run.with_fits(rows)
    reused = run.work.reused + fuller.replications - run.replications
    return evolve(fuller, work=evolve(run.work, reused=reused))


def _with_files(run: RunT, arms: Collection[str], study: Study, data: Path) -> RunT:
    """With the rows of each arm of real files that is about to be needed."""
    needed = {run.plan.conditions[at].arm for at in run.waiting(arms)}
    for name in sorted(needed - run.real.keys()):
        if study.protocol.replicated[name].files:
            found = read_arm(name, study.arm_as_written(name), data, study.contract)
            locked = study.pins.data[name]
            if found.digest != locked:
                change = f"arms.{name}.files: {locked} → {found.digest}"
                mend = "Use the files that the study was frozen with."
                raise InputError(f"The data no longer match the lock: {change}.", mend, data)
            run = run.with_real({name: found.whole}, {name: found.reading})
    return run


def _continued(
    run: RunT, arms: Collection[str], writer: Writer | None, workers: Workers, scheduler: str | None
) -> RunT:
    """The run with all that waits in these arms fitted, or in every arm if none is named."""
    waiting = run.waiting(arms)
    starts = [(at, numbers[0]) for at, numbers in waiting.items()]
    stretches = tuple(sorted({*run.work.stretches, *starts}))
    run = evolve(run, work=evolve(run.work, stretches=stretches, faults=()))

    # A plugin that is not installed is refused here, before any work.
    for step in run.plan.steps:
        registry().find(step.plugin, step.kind)
    workers = workers_that_find(run.plan.plugins, workers)
    jobs = {run.plan.job(at, run.real): numbers for at, numbers in waiting.items()}

    what = f"Running {run.study.protocol.name}"
    done = run.replications
    total = done + sum(map(len, waiting.values()))
    saver = _Saver(run, writer)
    with pool_for(workers, scheduler) as pool:
        try:
            workers.progress(what, done, total)
            for rows in finishing(jobs, pool):
                saver.add(rows)
                done += len({row["replication"] for row in rows})
                workers.progress(what, done, total)
        finally:
            saver.save()
    return run.with_fits(saver.rows)


def workers_that_find(plugins: frozenset[str], workers: Workers) -> Workers:
    """A plugin that was registered in this process alone must run in it."""
    return workers if plugins <= registry().installed else Workers(1, workers.progress)


class _Saver:
    """Adds a part to the folder for each few seconds' rows. A finished run merges them."""

    def __init__(self, run: Replicated, writer: Writer | None) -> None:
        self.rows: list[Row] = []
        self._run = run
        self._writer = writer
        self._saved = 0
        self._began = time.monotonic()
        self._due = self._began

    def add(self, rows: list[Row]) -> None:
        self.rows += rows
        now = time.monotonic()
        if now >= self._due:
            self.save()
            pause = (now - self._began) * _SAVE_AFTER_SHARE
            self._due = now + min(max(pause, _SOONEST_SAVE), _LATEST_SAVE)

    def save(self) -> None:
        unsaved = self.rows[self._saved :]
        if self._writer is None or not unsaved:
            return
        # Named by where it starts, so that a save which is cut short and repeated replaces itself.
        part = {f"{FITS}-{self._saved}": self._run.plan.table(unsaved)}
        if self._saved == 0:
            whole = without(result_parts(with_todays_software(self._run)), TALLY)
            self._writer.save(whole | part)
        else:
            self._writer.save(part, keep=True)
        self._saved += len(unsaved)
