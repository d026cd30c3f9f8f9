"""The stored form of a plan's power, and the folder that holds it unless another is named."""

from contextlib import suppress
from pathlib import Path

from cjlink.errors import CjlinkError
from cjlink.store.codec import record
from cjlink.store.folder import Stored, load
from cjlink.workflows.plan.inputs import changes_between
from cjlink.workflows.plan.power import upgrades
from cjlink.workflows.plan.power.result import Power
from cjlink.workflows.plan.power.schedule import PowerSchedule
from cjlink.workflows.protocol.resolved import Study
from cjlink.workflows.replication.record import SCHEDULE_FIELDS, open_run


def open_power(stored: Stored) -> Power:
    return open_run(stored, Power, upgrades.FITS)


def usual_folder(design: Study, beside: Path) -> Path:
    """One that holds this design already, or else a new one, so that no design replaces another."""
    named = beside / f"power-{design.digest[:8]}"
    if named.exists():
        return named
    # A design's digest moves when a command gains an option, though it means the same.
    for folder in sorted(beside.glob("power-" + 8 * "[0-9a-f]")):
        with suppress(CjlinkError):
            held = load(folder, Power.kind).get("plan", PowerSchedule).study
            if held.under is None and not changes_between(held, design):
                return folder
    return named


record(PowerSchedule, SCHEDULE_FIELDS, upgrades.SCHEDULE)
