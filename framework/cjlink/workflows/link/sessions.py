"""Start, continue and open sessions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias, get_args

from attrs import evolve

from cjlink.errors import InputError, nearest
from cjlink.evidence import Source, read_judgements
from cjlink.evidence.joining import with_another_export
from cjlink.evidence.row_forms import without_folders
from cjlink.evidence.sets import as_items
from cjlink.kernel.contract import Contract, ContractSource
from cjlink.kernel.digests import digest_evidence
from cjlink.model import Workers
from cjlink.model.evidence import Evidence
from cjlink.model.workers import Jobs
from cjlink.store.folder import FolderPath, holds_result, load, stored_kind
from cjlink.store.writer import Writer, writing, writing_if
from cjlink.workflows.folders import restore_exports, save_result
from cjlink.workflows.link.extension import extended_run
from cjlink.workflows.link.fit import first_run, fit_links
from cjlink.workflows.link.inputs import LinkInput
from cjlink.workflows.link.ledger import Ledger, Refit, SpokeStatus
from cjlink.workflows.link.probes import refuse_overlap, score_probes
from cjlink.workflows.link.record import open_session
from cjlink.workflows.link.run import LinkRun
from cjlink.workflows.link.session import LinkSession, fates_of
from cjlink.workflows.verification import agreeing_builds, verify

SessionSource: TypeAlias = LinkSession | FolderPath


def load_link_session(folder: FolderPath) -> LinkSession:
    """Open a stored session, checking every file against its digest. No plugin is needed.

    Parameters
    ----------
    folder : path
        A folder that `cjlink link --out` or `start_link_session` made.

    Returns
    -------
    LinkSession
        The session as it was stored.

    Raises
    ------
    InputError
        If the folder holds no session, or has a newer format than this cjlink reads.
    CheckError
        If a stored file is missing or does not match its digest.
    """
    return open_session(load(folder, LinkSession.kind))


def opened(session: SessionSource) -> LinkSession:
    return session if isinstance(session, LinkSession) else load_link_session(session)


def stored_contract(folder: FolderPath) -> Contract | None:
    """The contract that a folder goes on under, if it holds a session."""
    if not holds_result(Path(folder)):
        return None
    return load(folder, LinkSession.kind).get("contract", Contract)


def start_link_session(
    link_input: LinkInput,
    estimators: str | Sequence[str],
    *,
    out: FolderPath | None = None,
    contract: ContractSource = None,
    seed: int | None = None,
    jobs: Jobs = 1,
) -> LinkSession:
    """Link every spoke to the hub by every estimator, with one Phase A for them all.

    Parameters
    ----------
    link_input : LinkInput
        From `prepare_link_input`.
    estimators : str or sequence of str
        Labels of the contract, or plugin IDs. The first that gives a link leads the report.
    out : path, optional
        A new or empty folder for the session. Without it, the session stays in memory.
    contract : Contract, str or path, optional
        A contract, the `id@version` of a shipped one, or a YAML file. The default is the
        reference's contract if there is a reference, and otherwise `standard@2`.
    seed : int, optional
        The seed of any sampling. The default is fixed.
    jobs : int, default 1
        The number of processes. It changes no result.

    Returns
    -------
    LinkSession
        A link that fails numerically is in it with the status `invalid`.

    Raises
    ------
    InputError
        If `out` is in use, an estimator is unknown, or a size limit is passed.
    PluginError
        If Phase A fails.
    """
    with writing_if(out, LinkSession.kind) as writer, Workers.of(jobs) as workers:
        if writer and writer.previous:
            mend = "Give a new folder, or continue it with `cjlink link` or resume_link_session."
            raise InputError("It holds a session already.", mend, out)
        run = first_run(link_input, estimators, contract, seed, workers)
        return save_result(fitted(run, Ledger(), workers), writer)


def resume_link_session(
    session: SessionSource,
    link_input: LinkInput,
    *,
    estimators: str | Sequence[str] | None = None,
    contract: ContractSource = None,
    seed: int | None = None,
    jobs: Jobs = 1,
) -> LinkSession:
    """Add evidence to a session, and refit the spokes that gained rows.

    Parameters
    ----------
    session : LinkSession or path
        A session, or its folder. A stored session is read again, and its folder is updated.
    link_input : LinkInput
        All the evidence so far, the old rows included, in any order.
    estimators : str or sequence of str, optional
        If given, they must be the session's.
    contract : Contract, str or path, optional
        If given, it must equal the session's.
    seed : int, optional
        If given, it must be the session's.
    jobs : int, default 1
        The number of processes. It changes no result.

    Returns
    -------
    LinkSession
        The continued session, or the old one if nothing is new.

    Raises
    ------
    InputError
        If an old row is missing or changed, Phase A or the method would change, a new row
        overlaps the held-out ones, or a filter that kept rows out has been dropped.
    CheckError
        If a stored file is missing or does not match its digest.
    """
    with _changing(session) as (old, writer), Workers.of(jobs) as workers:
        run = extended_run(old.run, link_input, estimators, contract, seed, workers)
        before, now = (digest_evidence(r.given.evidence) for r in (old.run, run))
        crashed = any(link.crashed for link in old.links)
        if before == now and run.input.spokes == old.run.input.spokes and not crashed:
            then, today = (r.given.evidence.reading for r in (old.run, run))
            if then.input_rows is not None and then.left_out != today.left_out:
                return save_result(evolve(old, run=run), writer)
            restore_exports(writer)
            return old
        if old.ledger.probes is not None:
            refuse_overlap(run.input.evidence.rows, old.ledger.probes, "held-out")
        # A reanalysis is compared with its parent only while they share their evidence.
        parent = old.ledger.parent and evolve(old.ledger.parent, links=())
        analyses = tuple(evolve(each, conclusions=()) for each in old.lineage.analyses)
        # Its history keeps what earlier builds found, even once every link has been refitted.
        earlier = [x.provenance.build for x in old.links if x.provenance.build and not x.crashed]
        builds = [*earlier, *agreeing_builds(old, workers)]
        lineage = evolve(old.lineage, analyses=analyses).with_builds(builds)
        session = fitted(run, evolve(old.ledger, parent=parent), workers, old)
        return save_result(session.with_lineage(lineage), writer)


def probe_link_session(
    session: SessionSource, rows: Source | Sequence[Source], **reading: Any
) -> LinkSession:
    """Add held-out judgements, and score the links on all that the session holds out.

    Parameters
    ----------
    session : LinkSession or path
        A session, or its folder. A stored session is read again, and its folder is updated.
    rows : path, DataFrame, or sequence of these
        Judgements of the session's items. They are stored, and never fitted.
    **reading
        Keywords for `read_judgements`, such as `columns`, `outcomes`, `where` and `exclude_judges`.

    Returns
    -------
    LinkSession
        The session, with the scores in `ledger.probe_scores`.

    Raises
    ------
    InputError
        If a row names an unknown item, or shares its ID or its pair with a row of the evidence.
    CheckError
        If a stored file is missing or does not match its digest.
    """
    with _changing(session) as (old, writer):
        evidence = old.run.given.evidence
        read = _read_probes(rows, evidence, reading)
        probes, record, readings = read.rows, read.reading, old.ledger.probe_readings
        files = ", ".join(without_folders(probes)["file"].unique())
        refuse_overlap(probes, evidence.rows, "fitted")
        if (held := old.ledger.probes) is not None:
            read = with_another_export(held, read, readings.get(files))
            probes, record = read.rows, read.reading
        lineage = old.lineage.with_builds(agreeing_builds(old, Workers()))
        scores = score_probes(old.links, probes)
        ledger = evolve(
            old.ledger,
            probes=without_folders(probes),
            probe_scores=scores,
            probe_readings=readings | {files: record},
        )
        return save_result(evolve(old, ledger=ledger, lineage=lineage), writer)


def _read_probes(
    rows: Source | Sequence[Source], evidence: Evidence, reading: dict[str, Any]
) -> Evidence:
    probes = read_judgements(rows, **reading)
    if "" in probes.sets:
        return read_judgements(rows, items=evidence.items, **reading)
    known = set(as_items(evidence.items))
    for row in probes.rows.to_dict("records"):
        for set_id, item in {(row[f"{side}_set"], row[f"{side}_item"]) for side in "AB"} - known:
            mend = f"Hold out only items that it knows. {nearest(item, evidence.item_ids(set_id))}"
            cause = f"The session has no item {item!r} in {set_id!r}."
            raise InputError(cause, mend, row["file"], row["row"])
    return probes


def set_spoke_status(session: SessionSource, spoke: str, status: SpokeStatus) -> LinkSession:
    """Label a spoke for your team. The label changes no fit.

    Parameters
    ----------
    session : LinkSession or path
        A session, or its folder. A stored session is read again, and its folder is updated.
    spoke : str
        The name of one of its spokes.
    status : {"active", "probe", "frozen"}
        The new label.

    Returns
    -------
    LinkSession
        The session, with the label in `ledger.statuses`.

    Raises
    ------
    InputError
        If the spoke or the status is unknown.
    """
    with _changing(session) as (old, writer):
        for name, known in ((str(spoke), old.run.input.spokes), (status, get_args(SpokeStatus))):
            if name not in known:
                raise InputError(f"{name!r} is not a spoke or status here.", nearest(name, known))
        ledger = evolve(old.ledger, statuses=old.ledger.statuses | {str(spoke): status})
        return save_result(evolve(old, ledger=ledger), writer)


def fitted(
    run: LinkRun, ledger: Ledger, workers: Workers, old: LinkSession | None = None
) -> LinkSession:
    """Fit the links that `old` does not have already, and bring the ledger up to date."""
    links = fit_links(run, workers, old.links if old else ())
    unchanged = [link.provenance for link in old.links if not link.crashed] if old else []
    refits = [Refit.of(link) for link in links if link.provenance not in unchanged]
    ledger = evolve(
        ledger,
        fates=fates_of(run, links),
        history=(*ledger.history, *refits),
        statuses={spoke: ledger.statuses.get(spoke, "active") for spoke in run.input.spokes},
        probe_scores=() if ledger.probes is None else score_probes(links, ledger.probes),
    )
    return LinkSession(run, links, ledger)


@contextmanager
def _changing(session: SessionSource) -> Iterator[tuple[LinkSession, Writer | None]]:
    """A stored session is read again under the lock, so that no other writer's work is lost."""
    if isinstance(session, LinkSession):
        if session.folder is None:
            yield session, None
            return
        session = session.folder
    stored_kind(session)  # Refuses a folder that is not there, before `writing` would make it.
    with writing(session, LinkSession.kind) as writer:
        yield open_session(writer.previous or load(session, LinkSession.kind)), writer


def verify_link_session(source: SessionSource, *, jobs: Jobs = 1) -> list[str]:
    """Fit each link again from the stored evidence and Phase A, and compare the results.

    Parameters
    ----------
    source : LinkSession or path
        A session, or its folder. A stored session is read again from its folder.
    jobs : int, default 1
        The number of processes. It changes no result.

    Returns
    -------
    list of str
        A sentence for each difference, so it is empty if all agrees. Digests must match exactly,
        and numbers within the plugin's tolerance and any Monte Carlo error.

    Raises
    ------
    InputError
        If the folder holds no session, or a plugin that it used is not installed.
    CheckError
        If a stored file is missing or does not match its digest.
    """
    stored = (source.folder or source) if isinstance(source, LinkSession) else source
    found = verify(opened(stored), jobs=jobs)
    return [*found.differences, *found.missing]
