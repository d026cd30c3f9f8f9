"""The steps from the older formats of any run of replications."""

from cjlink.kernel.formats import Upgrades
from cjlink.store.folder import Stored
from cjlink.workflows.replication.result import WorkLog

SCHEDULE: Upgrades = {3: lambda schedule: schedule.with_steps()}
"""The steps were worked out each time. Those that are new have no build on record."""


def of_work_log(stored: Stored) -> Upgrades:
    return {3: lambda _: stored.get_or("history", WorkLog())}
