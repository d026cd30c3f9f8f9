"""The stored form of a run of replications."""

from typing import TypeVar

import pandas as pd

from cjlink.kernel.formats import Upgrades
from cjlink.model import Rows, Sample
from cjlink.store.codec import record
from cjlink.store.folder import Stored
from cjlink.workflows.lineage import lineage_in, wording_in
from cjlink.workflows.replication import upgrades
from cjlink.workflows.replication.conditions import Condition
from cjlink.workflows.replication.result import Replicated, WorkLog, in_order
from cjlink.workflows.replication.steps import Step

RunT = TypeVar("RunT", bound=Replicated)

FITS = "fits"
"""Starts the name of each part that holds fits. A run that is under way has several."""
TALLY = "tally"
"""A run that is under way, or was stopped, lacks this part, and is tallied when it is opened."""
SCHEDULE_FIELDS = "study pilot conditions software steps builds"


def run_parts(run: Replicated) -> dict[str, object]:
    return {"plan": run.plan, "real": run.real, "work": run.work, FITS: run.fits, TALLY: run.tally}


def open_run(stored: Stored, cls: type[RunT], of_fits: Upgrades | None = None) -> RunT:
    """`of_fits` are the steps that have changed the columns of this kind's table."""
    parts = stored.manifest.parts
    plan = stored.completed(stored.get("plan", cls.schedule_type), upgrades.SCHEDULE)
    fits = in_order([stored.get(name, pd.DataFrame) for name in parts if name.startswith(FITS)])
    fits = stored.completed(fits, of_fits or {})
    return cls(
        plan=plan,
        fits=fits,
        tally=stored.get(TALLY, plan.tally_type) if TALLY in parts else plan.tally(fits),
        real=stored.get("real", dict[str, Sample]),
        work=stored.completed(stored.get_or("work", WorkLog()), upgrades.of_work_log(stored)),
        lineage=lineage_in(stored),
        wording=wording_in(stored),
    )


record(Condition, "arm levels settings replications")
record(Step, "job plugin kind")
record(WorkLog, "stretches reused readings faults")
record(Rows, "a b y ordered")
record(Sample, "n_hub n_spoke rows held_out theta")
