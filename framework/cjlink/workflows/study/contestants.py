"""What a study compares: the contract's estimators of a link, and the joint scale."""

import math
import time
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from attrs import frozen

from cjlink.errors import PluginError
from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import REPORT_IT
from cjlink.model import Floats, Pairs, Sample, Summary, Trial, Workers
from cjlink.workflows.link.keys import LinkKeys
from cjlink.workflows.link.link import Link
from cjlink.workflows.link.result import win_probabilities
from cjlink.workflows.scale.display import ESTIMATE
from cjlink.workflows.scale.inputs import ScaleInput
from cjlink.workflows.scale.keys import ScaleKeys, chosen_method, method_path, scale_section
from cjlink.workflows.scale.options import ScaleOptions
from cjlink.workflows.scale.result import Scale
from cjlink.workflows.scale.run import fitted_scale
from cjlink.workflows.study.samples import evidence_of, item_names, sorted_items

SCALE = "scale"
"""Among a protocol's estimators, it is the joint scale of all the sample's sets."""


@frozen(eq=False)
class Attempt:
    """One contestant's fit. `own` has its interval before any widening."""

    status: str
    failure: str
    warnings: Sequence[str]
    trial: Trial
    own: Trial


def is_scale(contract: Contract, label: str) -> bool:
    return label == SCALE and label not in contract.typed(LinkKeys).estimators


def contestant_key(contract: Contract, label: str) -> str:
    """Where the contract names its plugin."""
    if is_scale(contract, label):
        return method_path(scale_section(contract).method)
    return f"estimators.{label}"


def steps_of(
    contract: Contract, labels: Sequence[str], method: str | None = None
) -> Iterator[tuple[str, str, str]]:
    """The job, plugin and kind of all that these contestants use. `method` is the scale's."""
    terms, links = contract.typed(LinkKeys), [x for x in labels if not is_scale(contract, x)]
    if links:
        yield "Phase A", terms.phase_a["plugin"], "ranker"
        yield from ((x, terms.estimators[x]["plugin"], "estimator") for x in links)
    widened = links and terms.safeguards and contract.typed(ScaleKeys).scale
    if widened or len(links) < len(labels):
        contract, label = chosen_method(contract, method)
        yield "joint scale", scale_section(contract).methods[label]["plugin"], "scaler"


def refuse_crash(code: str | None, message: str | None) -> None:
    if code == PluginError.code:
        raise PluginError(str(message).removesuffix(f" {REPORT_IT}"))


def link_attempt(sample: Sample, link: Link | None, phase_a_seconds: float) -> Attempt:
    """An invalid link may hold numbers, as when a sampler fails its gate. None is scored."""
    if link is None:
        return _failed(sample, "phase_a_failed", (), 0.0, phase_a_seconds)
    found = link.diagnostics
    refuse_crash(found.failure_code, found.failure_message)
    warnings, times = [x.code for x in found.warnings], (found.cpu_seconds, phase_a_seconds)
    if link.status == "invalid":
        return _failed(sample, found.failure_code or "", warnings, *times)
    reported, own = (
        Trial(
            sample=sample,
            valid=True,
            offset=Summary(x.delta_mean, x.delta_sd, x.delta_lower, x.delta_upper),
            items=link.locations,
            predict=partial(win_probabilities, link),
            cpu_seconds=found.cpu_seconds,
            phase_a_seconds=phase_a_seconds,
        )
        for x in (link.offset, link.own_offset or link.offset)
    )
    return Attempt(link.status, found.failure_code or "", warnings, reported, own)


def scale_attempt(sample: Sample, contract: Contract, seed: int) -> Attempt:
    """Where the scale gives the hub and the spoke no difference, it has failed."""
    evidence, (hub, spoke) = evidence_of(sample), sample.names[:2]
    given = ScaleInput(evidence, pd.DataFrame(index=evidence.items.index))
    choices = ScaleOptions(method=scale_section(contract).method, origin=hub, seed=seed)
    started = time.process_time()
    scale = fitted_scale(given, contract, choices, Workers())
    found, seconds = scale.compare({"set": spoke}, {"set": hub}), time.process_time() - started
    for part in scale.fits:
        refuse_crash(part.failure_code, part.failure_message)
    if math.isnan(found.mean):
        failures = [x.failure_code for x in scale.fits if x.failure_code]
        return _failed(sample, [*failures, *found.flags][0], (), seconds, 0.0)
    items = scale.placed_items.set_axis(sorted_items(sample).index).sort_index()
    trial = Trial(
        sample=sample,
        valid=True,
        offset=Summary(*(getattr(found, name) for name in ESTIMATE)),
        items=Summary(*items[ESTIMATE][: sample.n_hub + sample.n_spoke].to_numpy(float).T),
        predict=partial(_chances, scale, item_names(sample)),
        cpu_seconds=seconds,
        phase_a_seconds=0.0,
    )
    return Attempt("linked", "", found.flags, trial, trial)


def _chances(scale: Scale, names: pd.DataFrame, pairs: Pairs) -> Floats:
    """As a link's: for a new judge, and given that the pair is not a tie."""
    cells = np.hstack([names.to_numpy(object)[ends] for ends in (pairs.a, pairs.b)])
    found = scale.predict(pd.DataFrame(cells, columns=["A_set", "A_item", "B_set", "B_item"]))
    return (found["p_A_wins"] / (1 - found["p_tie"])).to_numpy(float)


def _failed(
    sample: Sample, failure: str, warnings: Sequence[str], seconds: float, phase_a_seconds: float
) -> Attempt:
    unknown = np.full(sample.n_hub + sample.n_spoke, math.nan)
    trial = Trial(
        sample=sample,
        valid=False,
        offset=Summary.normal(math.nan, math.nan),
        items=Summary.normal(unknown, unknown),
        predict=lambda pairs: np.full(len(pairs), math.nan),
        cpu_seconds=seconds,
        phase_a_seconds=phase_a_seconds,
    )
    return Attempt("invalid", failure, warnings, trial, trial)
