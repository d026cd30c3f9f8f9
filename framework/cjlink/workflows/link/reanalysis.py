"""What if the contract had been different? The stored evidence, fitted again into a new folder."""

from collections.abc import Sequence
from pathlib import Path

from cjlink.errors import InputError
from cjlink.kernel.contract import Contract, ContractSource, Overrides, load_contract
from cjlink.model import Workers
from cjlink.model.stamp import Change
from cjlink.model.workers import Jobs
from cjlink.store.folder import FolderPath
from cjlink.workflows.link.estimators import choose_estimators, estimator_of
from cjlink.workflows.link.phase_a import phase_a_terms
from cjlink.workflows.link.run import LinkRun, start_run
from cjlink.workflows.link.session import EarlierLink, Ledger, LinkSession, Parent
from cjlink.workflows.link.sessions import SessionSource, fitted, new_folder, opened, saved
from cjlink.workflows.link.terms import LinkTerms


def reanalyse_link_session(
    session: SessionSource,
    *,
    out: FolderPath | None = None,
    contract: ContractSource = None,
    overrides: Overrides = (),
    estimators: str | Sequence[str] | None = None,
    seed: int | None = None,
    jobs: Jobs = 1,
) -> LinkSession:
    """`overrides` apply to `contract` or, if none is named, to the stored contract."""
    old = opened(session)
    if out and old.folder and Path(out).resolve().is_relative_to(old.folder.resolve()):
        cause = "A reanalysis leaves its parent untouched."
        raise InputError(cause, "Give a folder outside it.", out)
    asked = load_contract(old.run.contract if contract is None else contract, overrides)
    asked, labels = choose_estimators(asked, estimators or _counterparts(old.run, asked))
    seed = old.run.seed if seed is None else seed
    settled = old.run.phase_a if _phase_a_stands(old.run, asked, labels, seed) else None
    with new_folder(out) as writer, Workers.of(jobs) as workers:
        run = start_run(old.run.input, asked, labels, seed, workers, settled)
        parent = _parent(old, run)
        ledger = Ledger(statuses=old.ledger.statuses, probes=old.ledger.probes, parent=parent)
        return saved(fitted(run, ledger, workers), writer)


def _parent(old: LinkSession, run: LinkRun) -> Parent:
    changes = old.run.contract.changes_to(run.contract)
    if run.seed != old.run.seed:
        changes += (Change("seed", old.run.seed, run.seed),)
    kept, needed = run.phase_a is old.run.phase_a, bool(run.phase_a.runs)
    return Parent(
        manifest_digest=old.digest,
        contract=old.run.contract.stamp,
        changes=changes,
        phase_a=("kept" if kept else "refitted") if needed else "not needed",
        judge=old.run.judge.fixed,
        links=tuple(
            EarlierLink(
                x.spoke_id, x.estimator, x.provenance.plugin, x.status, x.offset, x.locations.mean
            )
            for x in old.links
        ),
    )


def _counterparts(run: LinkRun, contract: Contract) -> list[str]:
    """Each old estimator by its label, or by its plugin ID where the new contract lacks that."""
    old = run.terms.estimators
    return [
        x if x in contract.terms(LinkTerms).estimators else old[x]["plugin"] for x in run.estimators
    ]


def _phase_a_stands(run: LinkRun, contract: Contract, labels: Sequence[str], seed: int) -> bool:
    wants_draws = any(estimator_of(contract, label).needs == "draws" for label in labels)
    has_draws = all(scores.draws is not None for scores in run.phase_a.sets.values())
    same = phase_a_terms(contract) == phase_a_terms(run.contract) and seed == run.seed
    return same and (has_draws or not wants_draws)
