"""Prove that a session is whole: its digests exactly, and its numbers by fitting them again."""

from collections.abc import Iterator

import numpy as np

from cjlink.model import Floats, Workers
from cjlink.workflows.link.fit import fit_links
from cjlink.workflows.link.link import Link
from cjlink.workflows.link.result import plugin_of
from cjlink.workflows.link.sessions import Jobs, SessionSource, opened

_MONTE_CARLO_SES = 4
# The SE of a Normal 2.5% quantile, in SDs, from one independent draw.
_QUANTILE_SE = 2.67


def verify_link_session(source: SessionSource, *, jobs: Jobs = 1) -> list[str]:
    """What a refit from the stored evidence and Phase A finds different. A damaged file raises."""
    session = opened(source)
    if session is source and session.folder:
        session = opened(session.folder)
    with Workers.of(jobs) as workers:
        refits = fit_links(session.run, workers)
    if [(x.spoke_id, x.estimator) for x in refits] != [
        (x.spoke_id, x.estimator) for x in session.links
    ]:
        return ["The stored links are not one for each spoke and estimator."]
    return [
        f"{stored.spoke_id} by {stored.estimator}: {difference}."
        for stored, refit in zip(session.links, refits, strict=True)
        for difference in _differences(stored, refit)
    ]


def _differences(stored: Link, refit: Link) -> Iterator[str]:
    old, new = stored.provenance, refit.provenance
    for name in old.digests | new.digests:
        if old.digests.get(name) != new.digests.get(name):
            yield f"the {name} digest is not that of the stored input"
    labels = {
        "the contract": (old.contract, new.contract),
        "the plugin": (old.plugin, new.plugin),
        "the judge": (stored.judge, refit.judge),
        "the identification": (stored.offset.identification, refit.offset.identification),
        "the failure code": (stored.diagnostics.failure_code, refit.diagnostics.failure_code),
    }
    yield from (f"{what} was {a}, and is now {b}" for what, (a, b) in labels.items() if a != b)
    if stored.item_keys != refit.item_keys:
        yield "the items differ"
        return
    names = ["the offset", *(f"item {item!r}" for _, item in stored.item_keys)]
    for part in ("mean", "sd", "lower", "upper"):
        was, now = link_numbers(stored, part), link_numbers(refit, part)
        allowed = allowance(stored, refit, part)
        if len(off := np.flatnonzero(~np.isclose(was, now, 0, allowed, equal_nan=True))):
            first, more = off[0], f", as do {len(off) - 1:,} more" if len(off) > 1 else ""
            values = f"{was[first]:.6g}, now {now[first]:.6g}"
            yield f"the {part} of {names[first]} differs ({values}){more}"


def link_numbers(link: Link, part: str) -> Floats:
    """The `mean`, `sd`, `lower` or `upper` of the offset, and then of each item."""
    numbers: Floats = np.r_[getattr(link.offset, f"delta_{part}"), getattr(link.locations, part)]
    return numbers


def allowance(stored: Link, refit: Link, part: str) -> Floats:
    """The plugin's tolerance, and for a sampler 4 SEs of the difference between two runs."""
    variance = 0.0
    for link in (stored, refit):
        if sampler := link.diagnostics.sampler:
            ess = np.min(sampler["ess_bulk" if part == "mean" else "ess_tail"])
            variance += (_QUANTILE_SE if part in ("lower", "upper") else 1) ** 2 / ess
    noise = np.nan_to_num(_MONTE_CARLO_SES * np.sqrt(variance) * link_numbers(refit, "sd"))
    allowed: Floats = plugin_of(stored).tolerance + noise
    return allowed
