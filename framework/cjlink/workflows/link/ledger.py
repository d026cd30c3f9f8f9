"""What a session records beside its fits: its account of the rows, history, probes and parent."""

from collections.abc import Sequence
from typing import Literal, Self

import pandas as pd
from attrs import evolve, field, frozen

from cjlink.evidence.options import Reading
from cjlink.model import Floats, Judge
from cjlink.model.evidence import ReadingRecord
from cjlink.model.stamp import Change
from cjlink.workflows.lineage import Update
from cjlink.workflows.link.checks import Calibration, ProbeScore, calibrations, score_probes
from cjlink.workflows.link.history import Outcome, history_of
from cjlink.workflows.link.link import Link, score_sources
from cjlink.workflows.link.run import LinkRun
from cjlink.workflows.link.selection import Fate

SpokeStatus = Literal["active", "probe", "frozen"]


@frozen(eq=False, kw_only=True)
class Parent:
    """How a reanalysis differs from the analysis before it in its lineage, which has the rest."""

    changes: tuple[Change, ...]
    phase_a: Literal["kept", "refitted", "not needed"]
    judge: Judge
    """That of the analysis before."""
    item_means: tuple[Floats, ...]
    """For each of that one's links, so long as the two share their evidence."""


@frozen(eq=False, kw_only=True)
class Ledger:
    """All that a session records beside its fits. None of it enters a likelihood.

    Attributes
    ----------
    fates : tuple of Fate
        How many judgements were used or left out, and why.
    updates : tuple of Update
        Oldest first. Each has a conclusion for every link that it fitted.
    history : list of Outcome
        Those conclusions: the offset of every fit so far.
    statuses : dict of str
        Each spoke's label: "active", "probe" or "frozen".
    probes : DataFrame or None
        The held-out judgements.
    probe_scores : tuple of ProbeScore
        Each linked result's mean log loss and Brier score on them.
    probe_calibration : tuple of Calibration
        Each estimator's predictions of those across, beside their outcomes.
    probe_readings : dict of ReadingRecord
        What became of the rows of the held-out files, by their names.
    parent : Parent or None
        For a reanalysis, what was changed.
    """

    fates: tuple[Fate, ...] = ()
    updates: tuple[Update, ...] = ()
    statuses: dict[str, SpokeStatus] = field(factory=dict)
    probes: pd.DataFrame | None = None
    probe_scores: tuple[ProbeScore, ...] = ()
    probe_calibration: tuple[Calibration, ...] = ()
    probe_readings: dict[str, ReadingRecord] = field(factory=dict)
    probe_options: Reading | None = None
    """Those with which held-out rows were last read."""
    parent: Parent | None = None

    @property
    def history(self) -> list[Outcome]:
        return history_of(self.updates)

    def for_links(self, run: LinkRun, links: Sequence[Link]) -> Self:
        """Brought up to date with links that have just been fitted."""
        statuses = {spoke: self.statuses.get(spoke, "active") for spoke in run.input.spokes}
        return evolve(self.scored(run, links), fates=_fates(run, links), statuses=statuses)

    def scored(self, run: LinkRun, links: Sequence[Link]) -> Self:
        """With the scores of these links on its held-out judgements."""
        if self.probes is None:
            return self
        return evolve(
            self,
            probe_scores=score_probes(run.contract, links, self.probes),
            probe_calibration=calibrations(run, links, self.probes, held_out=True),
        )


def _fates(run: LinkRun, links: Sequence[Link]) -> tuple[Fate, ...]:
    """Where each judgement went, in the fits of these links."""
    linked, phase_a = set(run.input.linked_sets), run.phase_a
    read = linked if "rows" in score_sources(links) else linked & phase_a.sets.keys()
    if run.input.reference:
        return run.selection.fates(read)
    if phase_a.judge.estimated:
        # Another set's rows bear on a link only through the judge.
        read |= phase_a.sets.keys() & phase_a.runs[0].sets
    with_ties = {link.spoke_id for link in links if link.constants or link.joint}
    return run.selection.fates(read, with_ties)
