"""What a session folder holds, and how it is saved and opened."""

from pathlib import Path
from typing import Literal

import pandas as pd
from attrs import evolve, field, frozen

from cjlink.errors import InputError, nearest, some
from cjlink.kernel.contract import Contract
from cjlink.model import Floats, Judge
from cjlink.model.stamp import Change, ContractStamp
from cjlink.store.folder import Stored
from cjlink.store.manifest import removed_method
from cjlink.workflows.interface import Displayed
from cjlink.workflows.link.inputs import LinkInput
from cjlink.workflows.link.link import Link, Offset
from cjlink.workflows.link.phase_a_result import PhaseA
from cjlink.workflows.link.result import LinkResult
from cjlink.workflows.link.run import LinkRun
from cjlink.workflows.link.selection import Fate

KIND = "link"
SpokeStatus = Literal["active", "probe", "frozen"]


@frozen
class Refit:
    """One fit of one link, as history keeps it."""

    spoke_id: str
    estimator: str
    cross_judgements: int
    offset: Offset
    fit_valid: bool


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
    """All that a session records beside its fits. None of it enters a likelihood."""

    fates: tuple[Fate, ...] = ()
    history: tuple[Refit, ...] = ()
    statuses: dict[str, SpokeStatus] = field(factory=dict)
    probes: pd.DataFrame | None = None
    probe_scores: tuple[ProbeScore, ...] = ()
    parent: Parent | None = None


@frozen(eq=False, repr=False)
class LinkSession(Displayed):
    """Every spoke's link by every estimator, under one contract and one Phase A."""

    run: LinkRun
    links: tuple[LinkResult, ...]
    ledger: Ledger
    folder: Path | None = None
    digest: str | None = None
    """That of the folder's manifest, when this session was saved or read."""

    def link(self, spoke: str, estimator: str) -> LinkResult:
        """By the estimator's label or its plugin ID."""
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
        """One row a link."""
        return pd.DataFrame(
            {
                "spoke_id": link.spoke_id,
                "estimator": link.estimator,
                "status": link.status,
                "delta_mean": link.offset.delta_mean,
                "delta_sd": link.offset.delta_sd,
                "delta_lower": link.offset.delta_lower,
                "delta_upper": link.offset.delta_upper,
                "identification": link.offset.identification,
                "cross_judgements": link.provenance.counts["cross"],
                "failure_code": link.diagnostics.failure_code,
                "warning_code": link.diagnostics.warning_code,
            }
            for link in self.links
        )

    def __repr__(self) -> str:
        head = f"<LinkSession: hub {self.run.input.hub!r}, under {self.run.contract.stamp}"
        return "\n  ".join([head, *map(repr, self.links)]) + ">"


@frozen
class _Choices:
    estimators: tuple[str, ...]
    seed: int
    links: int


def session_parts(session: LinkSession) -> dict[str, object]:
    """Each link is a part of its own, so that refitting one spoke rewrites no other."""
    run = session.run
    evidence = evolve(run.input.evidence, rows=without_folders(run.input.evidence.rows))
    # A reference holds its own scores, and their draws are large.
    frozen_sets = run.input.reference.phase_a.sets if run.input.reference else {}
    own_sets = {s: scores for s, scores in run.phase_a.sets.items() if s not in frozen_sets}
    return {
        "choices": _Choices(run.estimators, run.seed, len(session.links)),
        "contract": run.contract,
        "input": evolve(run.input, evidence=evidence),
        "phase_a": evolve(run.phase_a, sets=own_sets),
        "ledger": session.ledger,
    } | {f"link_{i}": link.stored for i, link in enumerate(session.links)}


def without_folders(rows: pd.DataFrame) -> pd.DataFrame:
    """A folder that is handed on should not tell where its input files lay."""
    names = {file: Path(file).name for file in rows["file"].unique()}
    return rows.assign(file=rows["file"].map(names).astype(object))


def open_session(stored: Stored) -> LinkSession:
    choices = stored.get("choices", _Choices)
    link_input, phase_a = stored.get("input", LinkInput), stored.get("phase_a", PhaseA)
    if link_input.reference:
        phase_a = evolve(phase_a, sets=link_input.reference.phase_a.sets | phase_a.sets)
    run = LinkRun(
        input=link_input,
        contract=stored.get("contract", Contract),
        estimators=choices.estimators,
        phase_a=phase_a,
        seed=choices.seed,
    )
    links = [stored.get(f"link_{i}", Link) for i in range(choices.links)]
    if any(link.estimator_id == "anchored_joint" for link in links):
        raise removed_method(stored.folder)
    results = tuple(LinkResult.of(link, run) for link in links)
    return LinkSession(
        run, results, stored.get("ledger", Ledger), stored.folder, stored.manifest.digest
    )
