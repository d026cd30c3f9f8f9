"""One replication: one sample, one Phase A, and every estimator's fit and scores."""

import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from attrs import frozen

from cjlink.errors import CheckError, InputError, PluginError, listed
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import dispatch
from cjlink.kernel.registry import registry
from cjlink.kernel.sections import Section, configured
from cjlink.kernel.typed import typed
from cjlink.model import Sample, Workers
from cjlink.model.workers import one_blas_thread
from cjlink.workflows.link.inputs import LinkInput
from cjlink.workflows.link.run import LinkRun, start_run
from cjlink.workflows.link.task import fit_task
from cjlink.workflows.scale.display import ESTIMATE
from cjlink.workflows.study.conditions import Condition
from cjlink.workflows.study.contestants import is_scale, link_attempt, scale_attempt
from cjlink.workflows.study.plan import Plan, metrics_of
from cjlink.workflows.study.power.design import verdict_fits
from cjlink.workflows.study.protocol import Protocol, Split
from cjlink.workflows.study.real_data import split
from cjlink.workflows.study.samples import link_input

FIT_COLUMNS = {
    "condition": "int64",
    "replication": "int64",
    "estimator": "object",
    "status": "object",
    "failure": "object",
    "warnings": "object",
    "true_offset": "float64",
    "delta_mean": "float64",
    "delta_sd": "float64",
    "delta_lower": "float64",
    "delta_upper": "float64",
    "cpu_seconds": "float64",
    "phase_a_seconds": "float64",
}
Fit: TypeAlias = dict[str, Any]
"""`FIT_COLUMNS`, and a `score_column` for each metric."""

# The CPU clock and the BLAS limit belong to the process, and a dask worker may have threads.
_ALONE = threading.Lock()


def score_column(metric: str) -> str:
    return f"score_{metric}"


@frozen(eq=False)
class Job:
    """What a worker needs for any replication of one condition."""

    position: int
    condition: Condition
    entropy: int
    contract: Contract
    metrics: dict[str, Section]
    real: Sample | None
    sources: dict[str, str | None]
    """The digest of each plugin's source, where the run is directed from."""
    of_own_interval: frozenset[str] = frozenset()
    plan: Protocol | None = None
    """A real study's, if the replication is to show its power."""


def job_for(plan: Plan, position: int, real: dict[str, Sample]) -> Job:
    condition, study = plan.conditions[position], plan.study
    entropy, rows = plan.entropy(condition), real.get(condition.arm)
    metrics = plan.metric_sections
    own = frozenset(metrics.keys() - study.protocol.metrics.keys())
    sources = {key: build.source for key, build in registry().builds.items() if key in plan.plugins}
    contract, real_study = (
        plan.contracts[position],
        study.protocol if study.protocol.analysis else None,
    )
    return Job(position, condition, entropy, contract, metrics, rows, sources, own, real_study)


def replicate(job: Job, replications: Sequence[int]) -> list[Fit]:
    """On one BLAS thread wherever it runs, so that the last bit is the same everywhere."""
    with _ALONE, one_blas_thread():
        builds = registry().builds
        if other := [
            k for k, source in job.sources.items() if k in builds and builds[k].source != source
        ]:
            cause = f"A worker has other code for {listed(other)} than this run has."
            raise CheckError(cause, "Install the same packages everywhere, and run it again.")
        metrics, fits = metrics_of(job.metrics), list[Fit]()
        for number in replications:
            try:
                fits += _replication(job, number, metrics)
            except PluginError as error:
                where = f"{job.condition.name}, replication {number}"
                mend = "That is no result, so the study has stopped. Mend it, and run it again."
                stopped = PluginError(error.cause, mend, where)
                stopped.code = error.code
                raise stopped from error
        return fits


def draw(job: Job, replication: int) -> tuple[Sample, int]:
    """A replication's sample, and the seed of its fits."""
    for_data, for_fits = np.random.SeedSequence(job.entropy, spawn_key=[replication]).spawn(2)
    rng, seed = np.random.default_rng(for_data), int(for_fits.generate_state(1)[0])
    if job.real is not None:
        return split(job.real, typed(job.condition.data, Split), rng), seed
    plugin, settings = configured(job.condition.data, "simulator", job.condition.arm)
    return dispatch(plugin, "simulate", settings, rng), seed


def _phase_a(job: Job, given: LinkInput, labels: Sequence[str], seed: int) -> LinkRun | None:
    try:
        return start_run(given, job.contract, labels, seed, Workers())
    except PluginError as error:
        if error.code == PluginError.code:
            raise
        return None
    except InputError as error:
        cause = f"The condition {job.condition.name!r} cannot be fitted: {error.cause}"
        mend = "Change that arm or the contract, in an amendment if the study is frozen."
        raise InputError(cause, mend) from None


def _replication(job: Job, number: int, metrics: dict[str, tuple[Any, Any]]) -> Iterator[Fit]:
    sample, seed = draw(job, number)
    shared = {"condition": job.position, "replication": number}
    if job.plan:
        yield from (shared | x for x in verdict_fits(job.plan, sample, job.contract, seed))
        return
    given, labels = link_input(sample), job.condition.estimators
    links, started = [x for x in labels if not is_scale(job.contract, x)], time.process_time()
    first = _phase_a(job, given, links, seed) if links else None
    phase_a_seconds = time.process_time() - started
    for label in labels:
        if label in links:
            # An estimator does not fail for a part of Phase A that only the others need.
            run, alone = first or _phase_a(job, given, [label], seed), Workers()
            task = run.task(given.spokes[0], label, alone) if run else None
            link = run.reported(fit_task(task), alone) if run and task else None
            found = link_attempt(sample, link, phase_a_seconds)
        else:
            found = scale_attempt(sample, job.contract, seed)
        trials = {x: found.own if x in job.of_own_interval else found.trial for x in metrics}
        yield (
            shared
            | {
                "estimator": label,
                "status": found.status,
                "failure": found.failure,
                "warnings": " ".join(found.warnings),
                "true_offset": sample.true_offset,
                **{f"delta_{k}": float(getattr(found.trial.offset, k)) for k in ESTIMATE},
                "cpu_seconds": found.trial.cpu_seconds,
                "phase_a_seconds": phase_a_seconds,
            }
            | {
                score_column(name): float(dispatch(plugin, "score", trials[name], settings))
                for name, (plugin, settings) in metrics.items()
            }
        )
