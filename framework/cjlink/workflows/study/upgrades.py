"""The steps from a study's older formats."""

from attrs import evolve

from cjlink.errors import PluginError
from cjlink.kernel.formats import Upgrades
from cjlink.report.text import counted
from cjlink.workflows.study.result import StudyRun


def _without_crashes(run: StudyRun) -> StudyRun:
    """cjlink 0.1.0 stored a plugin's exception as a failed fit, and format 2 could keep those."""
    crashed = run.fits["failure"] == PluginError.code
    if not crashed.any():
        return run
    lost = crashed.groupby([run.fits["condition"], run.fits["replication"]]).transform("any")
    fits = run.fits[~lost].reset_index(drop=True)
    fault = (
        f"In {counted(int(crashed.sum()), 'fit')} a plugin raised an exception, which is no "
        "result. Mend the plugin and run the study again: those replications are refitted."
    )
    work = evolve(run.work, faults=(fault,))
    return evolve(run, fits=fits, tally=run.plan.tally(fits), work=work)


FITS: Upgrades = {3: lambda fits: fits.assign(unit=1.0)}
"""Every method reported in the unit of the true scores."""
RUN: Upgrades = {3: _without_crashes}
