"""What a session records beside its fits: its history, probes and parent."""

from typing import Literal, Self

import pandas as pd
from attrs import field, frozen

from cjlink.model import Floats, Judge
from cjlink.model.evidence import ReadingRecord
from cjlink.model.stamp import Change, ContractStamp
from cjlink.workflows.link.link import Link, Offset
from cjlink.workflows.link.selection import Fate

SpokeStatus = Literal["active", "probe", "frozen"]


@frozen
class Refit:
    """One fit of one link, as history keeps it."""

    spoke_id: str
    estimator: str
    cross_judgements: int
    offset: Offset
    fit_valid: bool

    @classmethod
    def of(cls, link: Link) -> Self:
        cross = link.provenance.counts["cross"] or 0
        return cls(link.spoke_id, link.estimator, cross, link.offset, link.diagnostics.fit_valid)


@frozen
class ProbeScore:
    """Mean scores on held-out judgements. An SE is NaN with fewer than two pairs."""

    spoke_id: str
    estimator: str
    judgements: int
    log_loss: float
    log_loss_se: float
    brier: float
    brier_se: float


@frozen(eq=False)
class EarlierLink:
    spoke_id: str
    estimator: str
    plugin: str
    status: str
    offset: Offset
    means: Floats

    @classmethod
    def of(cls, link: Link) -> Self:
        plugin, means = link.provenance.plugin, link.locations.mean
        return cls(link.spoke_id, link.estimator, plugin, link.status, link.offset, means)


@frozen(eq=False)
class Parent:
    """The session that a reanalysis came from, with what it had found."""

    manifest_digest: str | None
    """None for a parent that was never stored."""
    contract: ContractStamp
    changes: tuple[Change, ...]
    phase_a: Literal["kept", "refitted", "not needed"]
    judge: Judge
    links: tuple[EarlierLink, ...]


@frozen(eq=False, kw_only=True)
class Ledger:
    """All that a session records beside its fits. None of it enters a likelihood.

    Attributes
    ----------
    fates : tuple of Fate
        How many judgements were used or left out, and why.
    history : tuple of Refit
        The offset of every fit so far, oldest first.
    statuses : dict of str
        Each spoke's label: "active", "probe" or "frozen".
    probes : DataFrame or None
        The held-out judgements.
    probe_scores : tuple of ProbeScore
        Each linked result's mean log loss and Brier score on them.
    probe_readings : dict of ReadingRecord
        What became of the rows of the held-out files, by their names.
    parent : Parent or None
        The session of which this is a reanalysis.
    """

    fates: tuple[Fate, ...] = ()
    history: tuple[Refit, ...] = ()
    statuses: dict[str, SpokeStatus] = field(factory=dict)
    probes: pd.DataFrame | None = None
    probe_scores: tuple[ProbeScore, ...] = ()
    probe_readings: dict[str, ReadingRecord] = field(factory=dict)
    parent: Parent | None = None
