"""`StudyRun`: a simulated study's run, finished or not."""

from functools import cached_property

import pandas as pd
from attrs import evolve, frozen

from cjlink.model import Verdict
from cjlink.workflows.replication.conditions import with_levels
from cjlink.workflows.replication.result import Replicated
from cjlink.workflows.study.schedule import StudySchedule
from cjlink.workflows.study.tally import ScoreSheet, Tally


@frozen(eq=False, repr=False, kw_only=True)
class StudyRun(Replicated):
    """A study's run, finished or not.

    Attributes
    ----------
    plan : Schedule
        The study, its conditions and metrics, and whether this is a pilot.
    fits : pandas.DataFrame
        A row for each fit, with its outcome and scores. Its `condition` is a position in
        `plan.conditions`.
    real : dict of Sample
        The rows of each arm of real files, without their IDs, so that the run can be verified.
    replications : int
        How many have finished, of `plan.replications`.
    complete : bool
        Whether every planned replication has finished.
    """

    kind = "study"
    schedule_type = StudySchedule

    plan: StudySchedule
    tally: Tally

    @cached_property
    def scores(self) -> ScoreSheet:
        """The scores of the fits, lined up by replication."""
        return self.plan.scores(self.fits)

    @cached_property
    def figures(self) -> pd.DataFrame:
        """A row for each condition, estimator and metric, with its Monte Carlo SE."""
        return with_levels(self.tally.figures, self.plan.conditions)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Each estimator less each earlier one, on the replications in which both have a score."""
        return with_levels(self.tally.differences, self.plan.conditions)

    @cached_property
    def failures(self) -> pd.DataFrame:
        """How many fits failed, by condition, estimator and cause."""
        failed = self.fits[self.fits["status"] == "invalid"]
        counts = failed.groupby(["condition", "estimator", "failure"]).size()
        return with_levels(counts.rename("fits").reset_index(), self.plan.conditions)

    @cached_property
    def verdict(self) -> Verdict:
        """What the protocol's decision rule makes of the figures."""
        return evolve(self.tally.verdict, pilot=self.plan.pilot)

    def __repr__(self) -> str:
        done = f"{self.replications:,} of {self.plan.replications:,} replications"
        return f"<StudyRun of {self.study.protocol.name} ({self.plan.status}): {done}>"
