"""A session: every spoke's link by every estimator."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import pandas as pd
from attrs import asdict, evolve, field, frozen

from cjlink.errors import InputError, nearest, some
from cjlink.kernel.contract import Contract
from cjlink.store.manifest import read_manifest
from cjlink.workflows.interface import Result, Workflow, workflow_named
from cjlink.workflows.lineage import Lineage
from cjlink.workflows.link.ledger import Ledger
from cjlink.workflows.link.link import Link
from cjlink.workflows.link.result import LinkResult
from cjlink.workflows.link.run import LinkRun
from cjlink.workflows.link.selection import Fate
from cjlink.workflows.wording import Wording


@frozen(eq=False, repr=False)
class LinkSession(Result):
    """Every spoke's link by every estimator, under one contract and one Phase A.

    Attributes
    ----------
    run : LinkRun
        What the links were fitted from.
    links : tuple of LinkResult
        By spoke, and then by estimator.
    ledger : Ledger
        The history, held-out scores and other records.
    folder : Path or None
        Where the session is stored, if it is.
    digest : str or None
        That of the folder's manifest, when this session was saved or read.
    """

    kind = "link"
    run: LinkRun
    links: tuple[LinkResult, ...]
    ledger: Ledger
    folder: Path | None = None
    digest: str | None = None
    lineage: Lineage = field(factory=Lineage)
    wording: Wording = field(factory=Wording)

    @classmethod
    def of(cls, link: LinkResult) -> Self:
        """One link as a session of its own."""
        given = evolve(link.continuation.input, spokes=(link.spoke_id,))
        run = evolve(link.continuation, given=given, estimators=(link.estimator,))
        object.__setattr__(run, "input", given)  # It was split for all the spokes, and stays so.
        ledger = Ledger(fates=fates_of(run, [link]), statuses={link.spoke_id: "active"})
        return cls(run, (link,), ledger)

    @property
    def contracts(self) -> list[Contract]:
        return [x.contract for x in (self.run.input.reference, self) if x]

    @property
    def contract(self) -> Contract:
        return self.run.contract

    def stored_in(self, folder: Path) -> Self:
        return evolve(self, folder=folder, digest=read_manifest(folder).digest)

    @property
    def workflow(self) -> Workflow[Any]:
        """A session that was linked to a reference is a cohort, whose report has its grades."""
        return workflow_named("cohort" if self.run.input.reference else self.kind)

    @property
    def all_valid(self) -> bool:
        return all(link.status != "invalid" for link in self.links)

    def linked(self, label: str | None = None) -> list[LinkResult]:
        """Give the links whose status is `linked`.

        Parameters
        ----------
        label : str, optional
            An estimator's label. Without it, the links by every estimator are given.

        Returns
        -------
        list of LinkResult
            In the order of `links`.
        """
        return [x for x in self.links if x.status == "linked" and label in (None, x.estimator)]

    @property
    def leading_links(self) -> list[LinkResult]:
        """The linked results of the first estimator that has any, which give the answer."""
        return next(filter(None, map(self.linked, self.run.estimators)), [])

    def link(self, spoke: str, estimator: str) -> LinkResult:
        """Give the link of one spoke by one estimator.

        Parameters
        ----------
        spoke : str
            The spoke's name.
        estimator : str
            The estimator's label, or its plugin ID with or without the version.

        Returns
        -------
        LinkResult
            The link, whatever its status.

        Raises
        ------
        InputError
            If the session has no such spoke or estimator.
        """
        if str(spoke) not in (spokes := self.run.input.spokes):
            raise InputError(f"This session has no spoke {spoke!r}.", nearest(str(spoke), spokes))
        for link in self.links:
            names = link.estimator, link.estimator_id, link.provenance.plugin
            if link.spoke_id == str(spoke) and estimator in names:
                return link
        mend = f"It has {some(self.run.estimators)}; `cjlink reanalyse` fits others."
        raise InputError(f"This session has no link by {estimator!r}.", mend)

    @property
    def offsets(self) -> pd.DataFrame:
        """A table with one row for each link: its status, offset and any failure or warning."""
        table = pd.DataFrame(
            {
                "spoke_id": link.spoke_id,
                "estimator": link.estimator,
                "status": link.status,
                **asdict(link.offset),
                "own_sd": (link.own_offset or link.offset).delta_sd,
                "interval": link.interval_scope,
                "cross_judgements": link.provenance.counts["cross"],
                "failure_code": link.diagnostics.failure_code,
                "warning_code": link.diagnostics.warning_code,
            }
            for link in self.links
        )
        return table if self.run.keys.safeguards else table.drop(columns=["own_sd", "interval"])

    def __repr__(self) -> str:
        head = f"<LinkSession: hub {self.run.input.hub!r}, under {self.run.contract.stamp}"
        return "\n  ".join([head, *map(repr, self.links)]) + ">"


def fates_of(run: LinkRun, links: Sequence[Link]) -> tuple[Fate, ...]:
    """Where each judgement went, in the fits of these links."""
    # Another set's rows bear on a link only through the judge.
    found_judge = "estimated" in run.phase_a.judge.sources.values() and not run.input.reference
    bearing = {run.input.hub, *run.input.spokes, *(run.phase_a.runs[0].sets if found_judge else ())}
    read_sets = set(run.phase_a.sets) & bearing
    if "rows" in score_sources(links):
        read_sets |= {run.input.hub, *run.input.spokes}
    joint = {x.spoke_id for x in links if x.constants or x.joint}
    return run.selection.fates(read_sets, () if run.input.reference else joint)


def score_sources(links: Iterable[Link]) -> set[str]:
    """Where these links got what they know of each set."""
    return {source for link in links for source in link.provenance.phase_a_sources.values()}
