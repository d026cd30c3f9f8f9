"""A run of replications, finished or not."""

from collections.abc import Collection
from typing import Any, ClassVar, Self

import pandas as pd
from attrs import evolve, field, frozen

from cjlink.kernel.contract import Contract
from cjlink.model import Sample
from cjlink.model.evidence import ReadingRecord
from cjlink.workflows.interface import Result
from cjlink.workflows.lineage import Lineage
from cjlink.workflows.protocol.resolved import Study
from cjlink.workflows.replication.jobs import Row
from cjlink.workflows.replication.schedule import Schedule
from cjlink.workflows.wording import Wording


@frozen
class WorkLog:
    """How a run's rows came to be there."""

    stretches: tuple[tuple[int, int], ...] = ()
    """The condition and replication at which each stretch of work took up each condition."""
    reused: int = 0
    """The replications that were taken from an earlier run."""
    readings: dict[str, ReadingRecord] = field(factory=dict)
    """How each real arm's files were read."""
    faults: tuple[str, ...] = ()
    """What the next stretch of work has to mend."""


@frozen(eq=False, repr=False, kw_only=True)
class Replicated(Result):
    """The base of a simulated study's run, and of a plan's power."""

    schedule_type: ClassVar[type[Schedule]]

    plan: Schedule
    fits: pd.DataFrame
    tally: Any
    """What its schedule concludes from the fits."""
    real: dict[str, Sample] = field(factory=dict)
    work: WorkLog = field(factory=WorkLog)
    lineage: Lineage = field(factory=Lineage)
    wording: Wording = field(factory=Wording)

    @classmethod
    def begun(cls, plan: Schedule) -> Self:
        """Make a run that has no fits yet."""
        fits = plan.table([])
        return cls(plan=plan, fits=fits, tally=plan.tally(fits))

    @property
    def contract(self) -> Contract:
        return self.plan.study.contract

    @property
    def study(self) -> Study:
        return self.plan.study

    @property
    def replications(self) -> int:
        """How many have finished, of `plan.replications`."""
        return len(self.fits.drop_duplicates(["condition", "replication"]))

    @property
    def complete(self) -> bool:
        """Whether every planned replication has finished."""
        return self.replications == self.plan.replications

    def waiting(self, arms: Collection[str] = ()) -> dict[int, list[int]]:
        """By condition, the replications still to be run: in these arms, if any are named."""
        done = set(zip(self.fits["condition"], self.fits["replication"], strict=True))
        waiting = {}
        for at, condition in enumerate(self.plan.conditions):
            numbers = [n for n in range(condition.replications) if (at, n) not in done]
            if numbers and (not arms or condition.arm in arms):
                waiting[at] = numbers
        return waiting

    def with_fits(self, rows: list[Row]) -> Self:
        """Return a copy of the run that holds these fits too."""
        if not rows:
            return self
        fits = in_order([self.fits, self.plan.table(rows)])
        return evolve(self, fits=fits, tally=self.plan.tally(fits))

    def with_real(self, real: dict[str, Sample], readings: dict[str, ReadingRecord]) -> Self:
        """With the rows of these arms, and the account of each, unless it has them already."""
        given = {arm: reading for arm, reading in readings.items() if arm in real}
        work = evolve(self.work, readings=given | self.work.readings)
        return evolve(self, real=real | self.real, work=work)


def in_order(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """In one order, whatever the order of the work."""
    return pd.concat(tables).sort_values(["condition", "replication"], ignore_index=True)
