"""The stored form of a study's run."""

from cjlink.model import Verdict
from cjlink.model.study_rules import Budget, Contest, Finding, Measure
from cjlink.store.codec import record
from cjlink.store.folder import FolderPath, Stored, load
from cjlink.workflows.replication.record import SCHEDULE_FIELDS, open_run
from cjlink.workflows.study import upgrades
from cjlink.workflows.study.result import StudyRun
from cjlink.workflows.study.schedule import StudySchedule
from cjlink.workflows.study.tally import Tally


def open_study_run(stored: Stored) -> StudyRun:
    return stored.completed(open_run(stored, StudyRun, upgrades.FITS), upgrades.RUN)


def load_study_run(folder: FolderPath) -> StudyRun:
    """Open a run's folder, even while it is being written. No estimator or metric is needed.

    Parameters
    ----------
    folder : path
        The `out` of `run_study` or of `cjlink study run`.

    Returns
    -------
    StudyRun
        The replications that have been stored so far.

    Raises
    ------
    InputError
        If the folder holds no run of a study.
    CheckError
        If something stored does not match its digest.
    """
    return open_study_run(load(folder, StudyRun.kind))


record(StudySchedule, f"{SCHEDULE_FIELDS} measures")
record(Measure, "plugin summary form better timed")
record(Tally, "level figures differences arm_differences means verdict")
record(Verdict, "chosen why conditions findings contests budgets")
record(Finding, "estimator metric requirement met value mcse worst missed_in")
record(Contest, "metric estimator other difference mcse beaten")
record(Budget, "rule factor estimator arm given level highest")
