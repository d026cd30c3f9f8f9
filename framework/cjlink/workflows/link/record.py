"""The stored form of a session."""

from attrs import evolve, frozen

from cjlink.evidence.row_forms import without_folders
from cjlink.kernel.contract import Contract
from cjlink.kernel.trees import with_values
from cjlink.model import Judge
from cjlink.store.codec import record
from cjlink.store.folder import Stored
from cjlink.workflows.lineage import Lineage, lineage_in, wording_in
from cjlink.workflows.link.conclusions import offset_conclusion, session_analysis
from cjlink.workflows.link.inputs import LinkInput
from cjlink.workflows.link.ledger import EarlierLink, Ledger, Parent, ProbeScore, Refit
from cjlink.workflows.link.link import Diagnostics, JointCheck, Link, Offset, Provenance
from cjlink.workflows.link.phase_a_result import PhaseA
from cjlink.workflows.link.result import LinkResult
from cjlink.workflows.link.run import LinkRun
from cjlink.workflows.link.selection import Fate
from cjlink.workflows.link.session import LinkSession


@frozen
class _Choices:
    estimators: tuple[str, ...]
    seed: int
    links: int


def session_parts(session: LinkSession) -> dict[str, object]:
    """Each link is a part of its own, so that refitting one spoke rewrites no other."""
    run = session.run
    evidence = evolve(run.given.evidence, rows=without_folders(run.given.evidence.rows))
    # A reference holds its own scores, and their draws are large.
    frozen_sets = run.input.reference.phase_a.sets if run.input.reference else {}
    own_sets = {s: scores for s, scores in run.phase_a.sets.items() if s not in frozen_sets}
    return {
        "choices": _Choices(run.estimators, run.seed, len(session.links)),
        "contract": run.contract,
        "input": evolve(run.given, evidence=evidence),
        "phase_a": evolve(run.phase_a, sets=own_sets),
        "ledger": session.ledger,
    } | {f"link_{i}": link for i, link in enumerate(session.links)}


def open_session(stored: Stored) -> LinkSession:
    choices = stored.get("choices", _Choices)
    link_input, phase_a = stored.get("input", LinkInput), stored.get("phase_a", PhaseA)
    if link_input.reference:
        phase_a = evolve(phase_a, sets=link_input.reference.phase_a.sets | phase_a.sets)
    contract = stored.get("contract", Contract)
    run = LinkRun(link_input, contract, choices.estimators, phase_a, choices.seed)
    links = [stored.get(f"link_{i}", Link) for i in range(choices.links)]
    results = tuple(LinkResult.of(link, run) for link in links)
    ledger = stored.get("ledger", Ledger)
    session = LinkSession(
        run,
        results,
        ledger,
        stored.folder,
        stored.manifest.digest,
        lineage_in(stored),
        wording=wording_in(stored),
    )
    return _with_parent_as_original(session) if stored.manifest.version == 1 else session


def _with_parent_as_original(session: LinkSession) -> LinkSession:
    """Version 1 has no lineage, but a reanalysis records its parent's offsets and changes."""
    if (parent := session.ledger.parent) is None:
        return session
    own, undone = session_analysis(session), {c.key: c.old for c in parent.changes}
    seed, stamp = undone.pop("seed", own.seed), parent.contract
    contract = Contract(with_values(own.contract.content, undone), stamp.status, stamp.changes)
    conclusions = tuple(map(offset_conclusion, parent.links))
    original = evolve(
        own,
        contract=contract,
        seed=seed,
        conclusions=conclusions,
        folder_digest=parent.manifest_digest,
    )
    own = own if conclusions else evolve(own, conclusions=())
    return session.with_lineage(Lineage((original, own)))


record(_Choices, "estimators seed links")
record(LinkInput, "evidence hub spokes points draws reference package_commit")
record(Judge, "beta epsilon")
record(Offset, "delta_mean delta_sd delta_lower delta_upper identification")
record(
    Diagnostics,
    """fit_attempted fit_valid convergence_code finite_objective finite_gradient hessian_pd
    covariance_valid covariance_jitter mode_to_mean warnings failure_code failure_message
    uncertainty_scope sampler elapsed_seconds cpu_seconds peak_memory_bytes n_parameters details""",
)
record(
    Provenance,
    "contract plugin digests seed software build counts phase_a_sources judge_source "
    "package_commit",
)
record(
    Link,
    """hub_id spoke_id estimator hub_items spoke_items judge offset locations prediction
    diagnostics provenance own_offset joint constants""",
)
record(JointCheck, "mean sd withheld stamp")
record(Fate, "code used reason judgements")
record(Refit, "spoke_id estimator cross_judgements offset fit_valid")
record(ProbeScore, "spoke_id estimator judgements log_loss log_loss_se brier brier_se")
record(EarlierLink, "spoke_id estimator plugin status offset means")
record(Parent, "manifest_digest contract changes phase_a judge links")
record(Ledger, "fates history statuses probes probe_scores probe_readings parent")
