"""The stored form of a study's run."""

import pandas as pd

from cjlink.model import Rows, Sample
from cjlink.store.codec import record
from cjlink.store.folder import FolderPath, Stored, load
from cjlink.workflows.lineage import lineage_in, wording_in
from cjlink.workflows.study.conditions import Condition
from cjlink.workflows.study.plan import Measure, Plan
from cjlink.workflows.study.result import History, StudyRun, in_order

FITS = "fits"
"""Starts the name of each part that holds fits. An unfinished run has several."""


def run_parts(run: StudyRun) -> dict[str, object]:
    return {"plan": run.plan, "real": run.real, "history": run.history, FITS: run.fits}


def open_run(stored: Stored, cls: type[StudyRun] = StudyRun) -> StudyRun:
    parts = [name for name in stored.manifest.parts if name.startswith(FITS)]
    fits = in_order([stored.get(name, pd.DataFrame) for name in parts])
    plan, real = stored.get("plan", Plan), stored.get("real", dict[str, Sample])
    history = stored.get_or("history", History())
    return cls(plan, fits, real, history, lineage_in(stored), wording=wording_in(stored))


def load_study_run(folder: FolderPath) -> StudyRun:
    """Open a run's folder, even while it is being written. No plugin is needed.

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
    return open_run(load(folder, StudyRun.kind))


record(Condition, "arm levels settings replications estimators")
record(Measure, "plugin summary form better timed")
record(Plan, "study pilot conditions measures software builds")
record(History, "stretches reused readings")
record(Rows, "a b y ordered")
record(Sample, "n_hub n_spoke rows held_out theta")
