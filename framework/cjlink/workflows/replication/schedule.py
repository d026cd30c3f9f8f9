"""The replications that a run is to hold. Each kind of run says what it fits and scores."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, ClassVar, Self

import pandas as pd
from attrs import evolve, field, frozen

from cjlink.kernel.builds import software
from cjlink.kernel.contract import Contract
from cjlink.kernel.digests import digest
from cjlink.kernel.registry import registry
from cjlink.kernel.sections import frozen_section
from cjlink.model import Sample
from cjlink.model.stamp import Build, Change, Stamp
from cjlink.workflows.protocol.resolved import Study, without
from cjlink.workflows.replication.conditions import Condition, conditions_of
from cjlink.workflows.replication.jobs import Job, Row, Task
from cjlink.workflows.replication.keys import STUDY_RULES
from cjlink.workflows.replication.steps import Step, step_at


@frozen(kw_only=True, repr=False)
class Schedule(ABC):
    """All that a run needs to know. A condition is named by its position in `conditions`."""

    subject: ClassVar[str]
    """The column that tells the rows of one replication apart."""
    cause: ClassVar[str]
    """The column that says why a row has no result."""
    tally_type: ClassVar[type[Any]]

    study: Study
    pilot: bool
    conditions: tuple[Condition, ...]
    software: dict[str, str]
    steps: tuple[Step, ...] = ()
    builds: dict[str, Build] = field(factory=dict)
    """Of each plugin, when the run began."""

    @property
    @abstractmethod
    def columns(self) -> dict[str, str]:
        """The type of each column that a task fills."""

    @abstractmethod
    def subjects(self, at: int) -> list[str]:
        """What each replication of a condition has a row for, in order."""

    @abstractmethod
    def task(self, at: int) -> Task:
        """What is done with each sample of a condition."""

    @abstractmethod
    def task_steps(self, at: int) -> Iterable[Step]:
        """The plugins that the task uses."""

    @abstractmethod
    def keys_read(self, at: int) -> list[str]:
        """The keys of the contract on which the task can depend."""

    @abstractmethod
    def tally(self, fits: pd.DataFrame) -> Any:
        """All that is concluded from these rows, as a `tally_type`."""

    @classmethod
    def of(cls, study: Study, pilot_replications: int | None = None, **own: Any) -> Self:
        """`own` are the fields that a subclass adds. A draft always runs as a pilot."""
        schedule = cls(
            study=study,
            pilot=pilot_replications is not None or not study.locked,
            conditions=conditions_of(study.protocol, pilot_replications),
            software=dict(software()),
            **own,
        ).with_steps()
        builds = registry().builds
        used = [step.plugin for step in schedule.steps]
        return evolve(schedule, builds={key: builds[key] for key in used if key in builds})

    def with_steps(self) -> Self:
        steps = []
        for at in range(len(self.conditions)):
            steps += [*self.task_steps(at), *self.sampling_steps(at)]
        steps += self.closing_steps()
        return evolve(self, steps=tuple(dict.fromkeys(steps)))

    def sampling_steps(self, at: int) -> list[Step]:
        simulator = self.conditions[at].settings.get("plugin")
        return [Step("simulator", simulator, "simulator")] if simulator else []

    def states_observable_scores(self, at: int) -> bool:
        """Whether a condition's scores are in the observable unit, and not in its judges' own."""
        return False

    def closing_steps(self) -> list[Step]:
        """Those that all the conditions share."""
        return [self.rules]

    @property
    def rules(self) -> Step:
        """The step that makes the tally."""
        return step_at(self.study.contract, STUDY_RULES, "Monte Carlo errors")

    @property
    def status(self) -> str:
        if self.pilot:
            return "pilot"
        return "reanalysis" if self.study.under else "frozen"

    @cached_property
    def contracts(self) -> list[Contract]:
        """That of each condition."""
        varied = {repr(each.overrides): each.overrides for each in self.conditions}
        amended = {name: self.study.contract.amended(keys) for name, keys in varied.items()}
        return [amended[repr(each.overrides)] for each in self.conditions]

    @property
    def replications(self) -> int:
        return sum(condition.replications for condition in self.conditions)

    @property
    def plugins(self) -> frozenset[str]:
        return frozenset(step.plugin for step in self.steps)

    @property
    def stamps(self) -> list[tuple[str, Stamp]]:
        contract = self.study.contract.stamp
        seed = self.study.protocol.seed

        def stamp(plugin: str) -> Stamp:
            return Stamp(contract, plugin, {}, seed, self.software, build=self.builds.get(plugin))

        return [(step.job, stamp(step.plugin)) for step in self.steps]

    def entropy(self, at: int) -> int:
        """The root of a condition's seeds. Other conditions, and the contract, do not reach it."""
        condition = self.conditions[at]
        levels = without(condition.levels, *condition.overrides)
        stage = "pilot" if self.pilot else "frozen"
        return int(digest([self.study.protocol.seed, stage, condition.arm, levels]), 16)

    def job(self, at: int, real: dict[str, Sample]) -> Job:
        """`real` has the rows of the arms of real files."""
        builds = registry().builds
        return Job(
            position=at,
            condition=self.conditions[at],
            entropy=self.entropy(at),
            contract=self.contracts[at],
            real=real.get(self.conditions[at].arm),
            sources={key: builds[key].source for key in self.plugins if key in builds},
            task=self.task(at),
            is_observable=self.states_observable_scores(at),
        )

    def table(self, rows: list[Row]) -> pd.DataFrame:
        types = {"condition": "int64", "replication": "int64", **self.columns}
        columns = {name: pd.Series([x[name] for x in rows], dtype=types[name]) for name in types}
        return pd.DataFrame(columns)

    def changes_to(self, other: Self) -> tuple[Change, ...]:
        """How the other's protocol differs from this one's."""
        return self.study.changes_to(other.study)

    def fits_as(self, at: int, earlier: Self, twin: int) -> bool:
        """Whether a condition would be fitted just as `twin`, with its seeds, was fitted before."""
        data = frozen_section(self.conditions[at].data)
        return (
            data == frozen_section(earlier.conditions[twin].data)
            and set(self.subjects(at)) <= set(earlier.subjects(twin))
            and not earlier.contracts[twin].changes_to(self.contracts[at], self.keys_read(at))
        )

    def taken_over(self, job: Job, earlier: Self, stored: pd.DataFrame) -> Iterator[Row]:
        """The rows of whichever of a twin's stored replications can serve this job."""
        for row in stored.to_dict("records"):
            yield {str(name): value for name, value in row.items()} | {"condition": job.position}

    def __repr__(self) -> str:
        return f"<Schedule of {self.study.protocol.name} ({self.status})>"
