"""The results of linking: one link, and a session of every spoke's link by every estimator."""

from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd
from attrs import asdict, evolve, field, fields, frozen

from cjlink.errors import InputError, nearest, some
from cjlink.kernel.contract import Contract
from cjlink.model import Caveat, Workers
from cjlink.model.stamp import Build
from cjlink.report.sections import Report
from cjlink.store.manifest import read_manifest
from cjlink.workflows.grading.result import Grades
from cjlink.workflows.interface import Result, Workflow, workflow_named
from cjlink.workflows.lineage import Analysis, Lineage, Update
from cjlink.workflows.link.checks import SessionChecks, check_links
from cjlink.workflows.link.history import Outcome, outcomes_in
from cjlink.workflows.link.ledger import Ledger
from cjlink.workflows.link.link import Link, leading
from cjlink.workflows.link.run import LinkRun
from cjlink.workflows.link.uncertainty import Uncertainty
from cjlink.workflows.link.warnings import found_warnings
from cjlink.workflows.wording import Wording


@frozen(eq=False, repr=False, kw_only=True)
class LinkResult(Link, Result):
    """The link of one spoke to the hub by one estimator.

    Attributes
    ----------
    hub_id, spoke_id : str
        The names of the two sets.
    estimator : str
        The estimator's label in the contract.
    status : {"linked", "not linked", "invalid"}
        A valid fit is not linked if no judgement informs its offset.
    offset : Offset
        The spoke's mean less the hub's.
    own_offset, joint, interval_scope
        The offset before widening; the joint scale's `mean` and `sd`; and whether the interval is
        `joint`, `widened` or `conditional`.
    items : DataFrame
        Each item's location on the hub's scale, as `theta_link_mean`, `theta_link_sd`,
        `theta_link_lower` and `theta_link_upper`, with `rank_link` from 1 for the highest. E1's SDs
        for the hub are truly 0, since it holds the hub fixed.
    judge : Judge
        The first-shown bias and lapse rate under which it was fitted.
    uncertainty : Uncertainty
        The joint covariance.
    diagnostics : Diagnostics
        Whether the fit is valid, and its numerical checks.
    provenance : Provenance
        The contract, plugin, seed, and digests and counts of the input.
    prediction : dict of ndarray
        The state from which the estimator predicts.
    mode : ndarray or None
        The posterior mode over δ and the two shapes, from an estimator that finds one.
    continuation : LinkRun
        All that is needed to fit the link again.
    """

    kind = "link"
    continuation: LinkRun

    @classmethod
    def of(cls, link: Link, run: LinkRun) -> Self:
        return cls(**{f.name: getattr(link, f.name) for f in fields(Link)}, continuation=run)

    @cached_property
    def subject(self) -> "LinkSession":
        """This link as a session of its own, to be checked, reported and reanalysed."""
        # Its input was split for all the spokes, and stays so.
        whole = self.continuation
        run = evolve(
            whole,
            given=evolve(whole.input, spokes=(self.spoke_id,)),
            estimators=(self.estimator,),
            decisions=evolve(whole.decisions, apart=None),
        )
        ledger = Ledger().for_links(run, [self])
        lineage = Lineage(inherited=whole.given.inherited)
        return LinkSession(run=run, links=(self,), ledger=ledger, lineage=lineage).checked()

    def report(self, own: Report | None = None) -> Report:
        return self.subject.report(own or self.workflow.report(self.subject))

    @property
    def warnings(self) -> list[Caveat]:
        return self.subject.warnings

    def as_json(self) -> dict[str, Any]:
        return self.subject.as_json()

    @property
    def builds(self) -> list[Build]:
        return self.subject.builds

    @property
    def contract(self) -> Contract:
        return self.continuation.contract

    @property
    def uncertainty(self) -> Uncertainty:
        return Uncertainty(self)

    @property
    def theta_link_eap(self) -> "pd.Series[float]":
        """Another name for `theta_link_mean`, which is a mode for E2 and E3-MAP."""
        return self.items["theta_link_eap"]


@frozen(eq=False, repr=False, kw_only=True)
class LinkSession(Result):
    """Every spoke's link by every estimator, under one contract and one Phase A.

    Its `warnings` have the codes of its links' `Diagnostics`, those of the reading and of the
    judges' flags, and these:

    - `invalid_fit`, `not_linked`: a link has that status.
    - `no_interval`: the estimator that gives the answer states no uncertainty.
    - `scores_taken_as_exact`: it holds each set's scores fixed, and nothing widens its interval.
    - `no_rows_behind_scores`: the widening had no row within a set whose scores were brought.
    - `brought_scores_unused`: no estimator reads the points or draws.
    - `spread_wider`, `spread_narrower`: a set contradicts an SD that the contract fixes.
    - `set_in_parts`: no chain of judgements joins the parts of a set.
    - `judges_not_checked`: the scale on which the contract checks them is invalid.
    - `no_better_than_a_coin`: a link did not beat one on the held-out judgements.
    - `unjudged`: an item is listed, and never judged.

    Attributes
    ----------
    run : LinkRun
        What the links were fitted from.
    links : tuple of LinkResult
        By spoke, and then by estimator.
    ledger : Ledger
        The history, held-out scores and other records.
    checks : SessionChecks
        The checks on the judging, and each link's win chance and advice on stopping.
    grades : Grades or None
        If it was linked to a reference: the grades that its links give.
    updates : tuple of Update
        Its history, oldest first. Each has a conclusion for every link that it fitted.
    folder : Path or None
        Where the session is stored, if it is.
    digest : str or None
        That of the folder's manifest, when this session was saved or read.
    """

    kind = "link"
    run: LinkRun
    links: tuple[LinkResult, ...]
    ledger: Ledger
    checks: SessionChecks = field(factory=SessionChecks)
    caveats: tuple[Caveat, ...] = ()
    grades: Grades | None = None
    folder: Path | None = None
    digest: str | None = None
    lineage: Lineage = field(factory=Lineage)
    wording: Wording = field(factory=Wording)

    @cached_property
    def updates(self) -> tuple[Update, ...]:
        return self.ledger.updates

    def checked(self) -> Self:
        """With the checks on its links, the warnings that they and the fits raise, and grades."""
        checks = check_links(self.run, self.links, self.ledger.history)
        caveats = found_warnings(self.run, self.links, checks.judging)
        whole: Self = self.workflow.finish(evolve(self, checks=checks, caveats=caveats), Workers())
        return whole

    @property
    def earlier_analysis(self) -> Analysis | None:
        """The one of which this is a reanalysis, if it is."""
        analyses = self.lineage.analyses
        return analyses[-2] if len(analyses) > 1 else None

    @property
    def earlier_links(self) -> list[Outcome]:
        """Those of that analysis, so long as the two share their evidence."""
        return outcomes_in(self.earlier_analysis.conclusions) if self.earlier_analysis else []

    @property
    def contracts(self) -> list[Contract]:
        reference = self.run.given.reference
        return [reference.contract, self.contract] if reference else [self.contract]

    @property
    def contract(self) -> Contract:
        return self.run.contract

    def stored_in(self, folder: Path) -> Self:
        return evolve(self, folder=folder, digest=read_manifest(folder).digest)

    @property
    def workflow(self) -> Workflow[Any]:
        """A session that was linked to a reference is a cohort, whose report has its grades."""
        return workflow_named("cohort" if self.run.given.reference else self.kind)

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
        return leading(self.links, self.run.estimators)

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
        spokes = self.run.input.spokes
        if str(spoke) not in spokes:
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
                "cross_judgements": link.cross,
                "failure_code": link.diagnostics.failure_code,
                "warning_code": link.diagnostics.warning_code,
            }
            for link in self.links
        )
        return table if self.run.keys.safeguards else table.drop(columns=["own_sd", "interval"])

    def __repr__(self) -> str:
        head = f"<LinkSession: hub {self.run.input.hub!r}, under {self.run.contract.stamp}"
        return "\n  ".join([head, *map(repr, self.links)]) + ">"
