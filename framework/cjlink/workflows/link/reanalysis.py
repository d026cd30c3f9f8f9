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
    """Fit a session's evidence again under another contract, estimator or seed.

    Parameters
    ----------
    session : LinkSession or path
        The first analysis, or its folder. It is left untouched.
    out : path, optional
        A new or empty folder, outside that of `session`. Without it, nothing is stored.
    contract : Contract, str or path, optional
        The contract to use in place of the stored one.
    overrides : mapping or iterable of str, optional
        Values by dotted key, or texts of the form `key=value`. They apply to `contract` or, if none
        is named, to the stored contract.
    estimators : str or sequence of str, optional
        Labels or plugin IDs; by default, those of the session.
    seed : int, optional
        By default, that of the session.
    jobs : int, default 1
        The number of processes. It changes no result.

    Returns
    -------
    LinkSession
        A new session, whose `ledger.parent` records the first one and what was changed.

    Raises
    ------
    InputError
        If `out` cannot be used, or a key, value or estimator is refused.
    CheckError
        If a stored file is missing or does not match its digest.
    """
    old = opened(session)
    if out and old.folder and Path(out).resolve().is_relative_to(old.folder.resolve()):
        cause = "A reanalysis leaves its parent untouched."
        raise InputError(cause, "Give a folder outside it.", out)
    asked = load_contract(old.run.contract if contract is None else contract, overrides)
    asked, labels = choose_estimators(asked, estimators or _counterparts(old.run, asked))
    seed = old.run.seed if seed is None else seed
    wants_draws = any(estimator_of(asked, label).needs == "draws" for label in labels)
    has_draws = all(scores.draws is not None for scores in old.run.phase_a.sets.values())
    same = phase_a_terms(asked) == phase_a_terms(old.run.contract) and seed == old.run.seed
    settled = old.run.phase_a if same and (has_draws or not wants_draws) else None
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
        links=tuple(map(EarlierLink.of, old.links)),
    )


def _counterparts(run: LinkRun, contract: Contract) -> list[str]:
    """Each old estimator by its label, or by its plugin ID where the new contract lacks that."""
    old, new = run.terms.estimators, contract.terms(LinkTerms).estimators
    return [label if label in new else old[label]["plugin"] for label in run.estimators]
