"""One replication: one sample, one Phase A, and every estimator's fit and scores."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from cjlink.errors import CheckError, InputError, PluginError, listed
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import REPORT_IT, dispatch
from cjlink.kernel.registry import registry
from cjlink.kernel.sections import Section, configured
from cjlink.kernel.typed import typed
from cjlink.model import Sample, Summary, Trial, Workers
from cjlink.model.evidence import ROW_COLUMNS, Evidence
from cjlink.model.workers import one_blas_thread
from cjlink.workflows.link.inputs import LinkInput
from cjlink.workflows.link.link import Link
from cjlink.workflows.link.result import win_probabilities
from cjlink.workflows.link.run import LinkRun, start_run
from cjlink.workflows.link.task import fit_task
from cjlink.workflows.study.conditions import Condition
from cjlink.workflows.study.plan import Plan, metrics_of
from cjlink.workflows.study.protocol import Split
from cjlink.workflows.study.real_data import split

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


def job_for(plan: Plan, position: int, real: dict[str, Sample]) -> Job:
    condition, study = plan.conditions[position], plan.study
    entropy, rows = plan.entropy(condition), real.get(condition.arm)
    metrics = plan.metric_sections
    own = frozenset(metrics.keys() - study.protocol.metrics.keys())
    sources = {key: build.source for key, build in registry().builds.items() if key in plan.plugins}
    return Job(position, condition, entropy, plan.contracts[position], metrics, rows, sources, own)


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


def link_input(sample: Sample) -> LinkInput:
    """IDs of one width, so that their sorted order is the sample's own."""
    rows = sample.rows
    sets = np.repeat(np.array(["hub", "spoke"], object), [sample.n_hub, sample.n_spoke])
    items = _ids(len(sets))
    columns = {
        "observation_id": _ids(len(rows)),
        "A_set": sets[rows.a],
        "A_item": items[rows.a],
        "B_set": sets[rows.b],
        "B_item": items[rows.b],
        "outcome": np.array(["win", "tie"], object)[(rows.y == 0.5).astype(int)],
        "y_A": rows.y,
        "count": np.ones(len(rows)),
        "judge": np.full(len(rows), "", object),
        "ordered": rows.ordered,
        "file": np.full(len(rows), "", object),
        "row": np.arange(len(rows)),
    }
    table = pd.DataFrame({k: pd.Series(v, dtype=ROW_COLUMNS[k]) for k, v in columns.items()})
    listed = pd.DataFrame({"set_id": sets, "item_id": items}, dtype=object)
    return LinkInput(evidence=Evidence(table, listed), hub="hub", spokes=("spoke",))


@lru_cache(maxsize=8)
def _ids(count: int) -> Any:
    return np.array([f"{number:07d}" for number in range(count)], object)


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
    given, labels = link_input(sample), job.condition.estimators
    started = time.process_time()
    shared = _phase_a(job, given, labels, seed)
    phase_a_seconds = time.process_time() - started
    for label in labels:
        # An estimator does not fail for a part of Phase A that only the others need.
        run = shared or _phase_a(job, given, [label], seed)
        link = (
            run.reported(fit_task(run.task("spoke", label, Workers())), Workers()) if run else None
        )
        if link and link.diagnostics.failure_code == PluginError.code:
            raise PluginError(str(link.diagnostics.failure_message).removesuffix(f" {REPORT_IT}"))
        trial = own = _trial(sample, link, phase_a_seconds)
        if link and link.own_offset and job.of_own_interval:
            own = _trial(sample, evolve(link, offset=link.own_offset), phase_a_seconds)
        found, offset = link.diagnostics if link else None, trial.offset
        yield {
            "condition": job.position,
            "replication": number,
            "estimator": label,
            "status": link.status if link else "invalid",
            "failure": (found.failure_code or "") if found else "phase_a_failed",
            "warnings": " ".join(caution.code for caution in found.warnings) if found else "",
            "true_offset": sample.true_offset,
            **{f"delta_{k}": float(getattr(offset, k)) for k in ("mean", "sd", "lower", "upper")},
            "cpu_seconds": trial.cpu_seconds,
            "phase_a_seconds": phase_a_seconds,
        } | {
            score_column(name): float(
                dispatch(plugin, "score", own if name in job.of_own_interval else trial, settings)
            )
            for name, (plugin, settings) in metrics.items()
        }


def _trial(sample: Sample, link: Link | None, phase_a_seconds: float) -> Trial:
    """An invalid link may hold numbers, as when a sampler fails its gate. None is scored."""
    seconds = link.diagnostics.cpu_seconds if link else 0.0
    trial = partial(Trial, sample=sample, cpu_seconds=seconds, phase_a_seconds=phase_a_seconds)
    if link is None or link.status == "invalid":
        unknown = np.full(sample.n_hub + sample.n_spoke, math.nan)
        return trial(
            valid=False,
            offset=Summary.normal(math.nan, math.nan),
            items=Summary.normal(unknown, unknown),
            predict=lambda pairs: np.full(len(pairs), math.nan),
        )
    found = link.offset
    return trial(
        valid=True,
        offset=Summary(found.delta_mean, found.delta_sd, found.delta_lower, found.delta_upper),
        items=link.locations,
        predict=partial(win_probabilities, link),
    )
