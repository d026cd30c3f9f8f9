"""The steps from older formats of a link's folder, and of a reference's Phase A and checks."""

from collections.abc import Iterator, Sequence
from math import log
from typing import Any, Literal

from attrs import evolve, frozen

from cjlink.evidence.further import wordless_in_order
from cjlink.kernel.contract import Contract
from cjlink.kernel.formats import Upgrades
from cjlink.kernel.gates import failures
from cjlink.kernel.trees import with_values
from cjlink.model import Caveat, Floats, Judge
from cjlink.model.stamp import Change, ContractStamp, Stamp
from cjlink.store.codec import record
from cjlink.store.folder import Stored
from cjlink.workflows.lineage import Lineage, Update
from cjlink.workflows.link.checks import calibrations, check_hub
from cjlink.workflows.link.findings import session_analysis
from cjlink.workflows.link.history import Outcome, update_of
from cjlink.workflows.link.ledger import Ledger, Parent
from cjlink.workflows.link.link import Offset, Status
from cjlink.workflows.link.phase_a_result import RankerRun
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.result import LinkSession
from cjlink.workflows.link.run import LinkRun, decide

Fields = dict[str, Any]


def _as_old_as(stamps: dict[str, Stamp], stored: Sequence[Stamp]) -> dict[str, Stamp]:
    """No build was recorded for these, since their formulas were no plugin's."""
    software = stored[-1].software
    return {job: evolve(each, software=software, build=None) for job, each in stamps.items()}


def _with_options(link_input: Fields) -> Fields:
    """The others had left their mark on the rows, and were not kept."""
    hub = None if link_input.get("reference") else link_input["hub"]
    options = {"hub": hub, "package_commit": link_input.get("package_commit")}
    return link_input | {"options": options}


def _with_warnings(run: RankerRun) -> RankerRun:
    """That of its repeats was among its diagnostics, and that of its audit was made when shown."""
    diagnostics = dict(run.diagnostics)
    code = "repeats_as_copies"
    warnings = [Caveat(code, said) for said in diagnostics.pop(code, ())]
    if run.audit and not run.audit["passed"]:
        said = f"Phase A's sampler fell short: {failures(run.audit)}."
        warnings.append(Caveat("phase_a_diagnostics", said))
    return evolve(run, diagnostics=diagnostics, warnings=tuple(warnings))


def _with_checks_on_hub(reference: FrozenHub) -> FrozenHub:
    checks = check_hub(reference)
    stamps = _as_old_as(checks.stamps, [run.stamp for run in reference.phase_a.runs])
    return evolve(reference, checks=evolve(checks, stamps=stamps))


def _with_verdict(score: Fields) -> Fields:
    """It was made when shown. A missing SE is stored as None, and an infinite loss as text."""
    loss, error = float(score["log_loss"]), score["log_loss_se"]
    return score | {"beats_a_coin": error is not None and loss + 2 * float(error) < log(2)}


def _without_old_parent(ledger: Fields) -> Fields:
    """The session's own step makes the new one, with the lineage at hand."""
    return ledger | {"parent": None}


def _without_words_in_probes(ledger: Ledger) -> Ledger:
    if ledger.probes is None:
        return ledger
    return evolve(ledger, probes=wordless_in_order(ledger.probes))


LINK_INPUT: Upgrades = {3: _with_options}
RANKER_RUN: Upgrades = {3: _with_warnings}
REFERENCE: Upgrades = {3: _with_checks_on_hub}
PROBE_SCORE: Upgrades = {3: _with_verdict}
LEDGER: Upgrades = {3: _without_old_parent}
PROBES: Upgrades = {3: _without_words_in_probes}


def of_run(stamps: Sequence[Stamp]) -> Upgrades:
    """`stamps` are those of its links."""

    def with_decisions(run: LinkRun) -> LinkRun:
        """They were made again whenever a folder was opened."""
        decisions, _ = decide(run.given, run.contract)
        return evolve(run, decisions=evolve(decisions, stamps=_as_old_as(decisions.stamps, stamps)))

    return {3: with_decisions}


# Before format 3, the ledger had a history and a parent of its own.


@frozen
class _Refit:
    spoke_id: str
    estimator: str
    cross_judgements: int
    offset: Offset
    fit_valid: bool


@frozen(eq=False)
class _EarlierLink:
    spoke_id: str
    estimator: str
    plugin: str
    status: Status
    offset: Offset
    means: Floats


@frozen(eq=False)
class _Parent:
    manifest_digest: str | None
    contract: ContractStamp
    changes: tuple[Change, ...]
    phase_a: Literal["kept", "refitted", "not needed"]
    judge: Judge
    links: tuple[_EarlierLink, ...]

    @property
    def outcomes(self) -> list[Outcome]:
        """Their numbers of judgements were not kept."""
        return [
            Outcome(x.spoke_id, x.estimator, x.plugin, x.status, x.offset, 0) for x in self.links
        ]


@frozen(eq=False)
class _Ledger:
    history: tuple[_Refit, ...]
    parent: _Parent | None


def of_session(stored: Stored) -> Upgrades:
    def to_version_2(session: LinkSession) -> LinkSession:
        parent = stored.get("ledger", _Ledger).parent
        return _with_parent_as_original(session, parent) if parent else session

    def to_version_3(session: LinkSession) -> LinkSession:
        old = stored.get("ledger", _Ledger)
        if old.parent:
            session = _with_parent_in_lineage(session, old.parent)
        ledger = evolve(session.ledger, updates=tuple(_updates(session, old.history)))
        return _with_checks(evolve(session, ledger=ledger))

    return {2: to_version_2, 3: to_version_3}


def _with_parent_as_original(session: LinkSession, parent: _Parent) -> LinkSession:
    """Format 1 has no lineage, but a reanalysis records its parent's offsets and changes."""
    own = session_analysis(session)
    undone = {change.key: change.old for change in parent.changes}
    seed = undone.pop("seed", own.seed)
    content = with_values(own.contract.content, undone)
    original = evolve(
        own,
        contract=Contract(content, parent.contract.status, parent.contract.changes),
        seed=seed,
        conclusions=tuple(each.conclusion for each in parent.outcomes),
        folder_digest=parent.manifest_digest,
    )
    if not original.conclusions:  # The session has gained evidence since.
        own = evolve(own, conclusions=())
    return session.with_lineage(Lineage((original, own)))


def _with_parent_in_lineage(session: LinkSession, old: _Parent) -> LinkSession:
    """The parent's analysis gains its offsets' figures. A parent with faults has no analysis."""
    analyses, item_means = list(session.lineage.analyses), []
    if len(analyses) > 1 and analyses[-2].folder_digest == old.manifest_digest:
        whole = {each.conclusion.name: each.conclusion for each in old.outcomes}
        conclusions = tuple(whole.get(each.name, each) for each in analyses[-2].conclusions)
        analyses[-2] = evolve(analyses[-2], conclusions=conclusions)
        item_means = [link.means for link in old.links]
    parent = Parent(
        changes=old.changes, phase_a=old.phase_a, judge=old.judge, item_means=tuple(item_means)
    )
    return evolve(
        session,
        ledger=evolve(session.ledger, parent=parent),
        lineage=evolve(session.lineage, analyses=tuple(analyses)),
    )


def _updates(session: LinkSession, history: Sequence[_Refit]) -> Iterator[Update]:
    """Fits were listed one after another, so an update is taken to end before a link recurs.

    Only the evidence of the last is known.
    """
    plugins = {link.estimator: link.provenance.plugin for link in session.links}
    fitted: dict[tuple[str, str], Outcome] = {}

    def update(of: Update) -> Update:
        return evolve(of, conclusions=tuple(each.conclusion for each in fitted.values()))

    last = update_of(session.run, ())
    for fit in history:
        if (fit.spoke_id, fit.estimator) in fitted:
            yield update(evolve(last, judgements=0, items=0, evidence_digest=""))
            fitted.clear()
        status = fit.offset.status(fit.fit_valid)
        plugin = plugins[fit.estimator]
        fitted[fit.spoke_id, fit.estimator] = Outcome(
            fit.spoke_id, fit.estimator, plugin, status, fit.offset, fit.cross_judgements
        )
    yield update(last)


def _with_checks(session: LinkSession) -> LinkSession:
    """They, and the warnings, were made at each showing."""
    session, ledger = session.checked(), session.ledger
    judging = session.checks.judging
    stamps = _as_old_as(judging.stamps, [link.provenance for link in session.links])
    if ledger.probes is not None:
        found = calibrations(session.run, session.links, ledger.probes, held_out=True)
        ledger = evolve(ledger, probe_calibration=found)
    checks = evolve(session.checks, judging=evolve(judging, stamps=stamps))
    return evolve(session, checks=checks, ledger=ledger)


record(_Refit, "spoke_id estimator cross_judgements offset fit_valid")
record(_EarlierLink, "spoke_id estimator plugin status offset means")
record(_Parent, "manifest_digest contract changes phase_a judge links")
record(_Ledger, "history parent")
