"""One replication: draw its sample, and hand that to the task that fits and scores it."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from attrs import frozen

from cjlink.errors import CheckError, InputError, PluginError, listed
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import REPORT_IT, dispatch
from cjlink.kernel.registry import registry
from cjlink.kernel.sections import configured
from cjlink.kernel.typed import typed
from cjlink.model import Sample
from cjlink.model.workers import one_blas_thread
from cjlink.workflows.protocol.schema import Split
from cjlink.workflows.replication.conditions import Condition
from cjlink.workflows.replication.real_data import split

Row: TypeAlias = dict[str, Any]
"""Of a run's table: its `condition` and `replication`, and the columns that its task fills."""

# The CPU clock and the BLAS limit belong to the process, and a dask worker may have threads.
_ALONE = threading.Lock()


class Task(Protocol):
    """What is fitted and scored of each sample. It is sent to other processes."""

    def rows(self, sample: Sample, contract: Contract, seed: int) -> Iterable[Row]: ...


@frozen(eq=False, kw_only=True)
class Job:
    """What a worker needs for any replication of one condition."""

    position: int
    condition: Condition
    entropy: int
    contract: Contract
    real: Sample | None
    """All the rows of an arm of real files."""
    sources: dict[str, str | None]
    """The digest of each plugin's source, where the run is directed from."""
    task: Task
    is_observable: bool = False
    """Whether the scores that the simulator's settings state are in the observable unit."""


def draw(job: Job, replication: int) -> tuple[Sample, int]:
    """A replication's sample, and the seed of its fits."""
    for_data, for_fits = np.random.SeedSequence(job.entropy, spawn_key=[replication]).spawn(2)
    rng = np.random.default_rng(for_data)
    seed = int(for_fits.generate_state(1)[0])
    if job.real is not None:
        return split(job.real, typed(job.condition.data, Split), rng), seed
    return simulated(job.condition, rng, job.is_observable), seed


def simulated(
    condition: Condition, rng: np.random.Generator, is_observable: bool = False
) -> Sample:
    plugin, settings = configured(condition.data, "simulator", condition.arm)
    operation = "simulate_observable" if is_observable else "simulate"
    sample: Sample | None = dispatch(plugin, operation, settings, rng)
    if sample is None:
        raise InputError(
            f"{plugin.key} cannot simulate {condition.name!r} in the unit that the scale reports, "
            "in which a lead of d is won with odds of exp(d).",
            "No item can lead by much if the judges often guess, so lower the lapse rate or the "
            "spread. A simulator of your own needs the method `simulate_observable`.",
        )
    return sample


def replicate(job: Job, replications: Sequence[int]) -> list[Row]:
    """On one BLAS thread wherever it runs, so that the last bit is the same everywhere."""
    with _ALONE, one_blas_thread():
        _refuse_other_code(job)
        return [row for number in replications for row in _replication(job, number)]


def _refuse_other_code(job: Job) -> None:
    builds = registry().builds
    here = {key: builds[key].source for key in job.sources if key in builds}
    if other := [key for key, source in here.items() if source != job.sources[key]]:
        cause = f"A worker has other code for {listed(other)} than this run has."
        raise CheckError(cause, "Install the same packages everywhere, and run it again.")


def _replication(job: Job, number: int) -> list[Row]:
    place = {"condition": job.position, "replication": number}
    try:
        sample, seed = draw(job, number)
        return [place | row for row in job.task.rows(sample, job.contract, seed)]
    except PluginError as error:
        where = f"{job.condition.name}, replication {number}"
        mend = "That is no result, so the study has stopped. Mend it, and run it again."
        stopped = PluginError(error.cause, mend, where)
        stopped.code = error.code
        raise stopped from error


def refuse_crash(failure_code: str | None, failure_message: str | None) -> None:
    """A fit that failed is a result, but one in which a plugin raised an exception is none."""
    if failure_code == PluginError.code:
        raise PluginError(str(failure_message).removesuffix(f" {REPORT_IT}"))
