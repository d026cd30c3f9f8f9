"""The stored form of a reference, and what its digest binds."""

from attrs import evolve

from cjlink.errors import CheckError, InputError
from cjlink.evidence.row_forms import one_way_round
from cjlink.kernel.digests import digest, digest_arrays, digest_rows, digest_texts, named_fields
from cjlink.model import Moments
from cjlink.store.codec import record
from cjlink.store.folder import FolderPath, Stored, load
from cjlink.store.plain import plain
from cjlink.workflows.lineage import lineage_in, wording_in
from cjlink.workflows.link.link import global_item_id
from cjlink.workflows.link.phase_a_result import JudgeRecord, PhaseA, RankerRun, SetScores
from cjlink.workflows.link.reference import FrozenHub

NO_EVIDENCE = "This fit recorded no evidence, so it cannot be a reference."
FROM_JUDGEMENTS = "Give the hub's judgements, from which cjlink fits the scores itself."


def _part_digests(hub: FrozenHub) -> dict[str, str]:
    """Of the parts as they are now."""
    scores, ids, rubric = hub.scores, hub.item_ids, hub.rubric
    shape_sd = named_fields(scores.shape_sd, "mean sd")
    covered = "centre scale thresholds slope cov loglik score_variance"
    calibrations = {key: named_fields(each, covered) for key, each in rubric.calibrations.items()}
    labelled = rubric.labelled[["item_id", "theta", "sd", "label"]]
    return {
        "items": digest_texts(ids, [global_item_id(hub.set_id, item) for item in ids]),
        "points": digest_arrays(scores.points),
        "SDs": digest_arrays(scores.sd),
        "draws": digest_arrays([] if scores.draws is None else scores.draws),
        "rows": digest([digest_rows(one_way_round(hub.evidence.rows)), scores.observations]),
        "judge": hub.phase_a.judge.digest,
        "trait": digest(hub.trait),
        "orientation": digest(hub.orientation),
        "priors and settings": digest([hub.contract.digest, shape_sd]),
        "calibration": digest(plain([rubric.levels, rubric.hub_mean, labelled, calibrations])),
    }


def sealed(hub: FrozenHub) -> FrozenHub:
    digests = _part_digests(hub)
    return evolve(hub, digests=digests, digest=digest(digests))


def open_reference(stored: Stored) -> FrozenHub:
    return stored.get(
        "reference", FrozenHub, lineage=lineage_in(stored), wording=wording_in(stored)
    )


def load_reference(source: FolderPath | FrozenHub) -> FrozenHub:
    """Open a rubric reference, and check each of its parts against its digest.

    Parameters
    ----------
    source : path or FrozenHub
        A folder that `cjlink rubric fit` made, or a reference in memory, which is only checked.

    Returns
    -------
    FrozenHub
        The reference.

    Raises
    ------
    InputError
        If the folder holds no reference, or the reference records no evidence.
    CheckError
        If any part has changed since it was frozen.
    """
    if not isinstance(source, FrozenHub):
        source = open_reference(load(source, FrozenHub.kind))
    if not source.phase_a.runs or source.evidence.rows.empty:
        raise InputError(NO_EVIDENCE, FROM_JUDGEMENTS)
    changed = [k for k, now in _part_digests(source).items() if source.digests.get(k) != now]
    if changed or digest(source.digests) != source.digest:
        parts = ", ".join(changed) or "digest"
        cause = f"The reference has changed since it was frozen, in its {parts}."
        raise CheckError(cause, "Use it as `cjlink rubric fit` made it.")
    return source


record(JudgeRecord, "beta epsilon beta_sd epsilon_sd beta_source epsilon_source variant")
record(Moments, "mean sd")
record(SetScores, "points sd draws shape_sd observations")
record(RankerRun, "sets stamp audit diagnostics")
record(PhaseA, "judge sets runs")
record(
    FrozenHub, "digest digests set_id trait orientation contract evidence phase_a rubric provenance"
)
