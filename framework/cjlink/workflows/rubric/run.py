"""Score a hub from its own judgements, calibrate its rubric, and freeze the two together."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd
from attrs import evolve

from cjlink.errors import InputError, nearest, some
from cjlink.evidence import Source, read_judgements, read_labels, read_points
from cjlink.evidence.account import encoding_of, with_encodings
from cjlink.evidence.options import Values
from cjlink.evidence.reader import file_of
from cjlink.evidence.row_forms import regrouped, within, without_folders
from cjlink.kernel.contract import Contract, ContractSource
from cjlink.model import Caveat, Workers
from cjlink.model.estimator import Needs
from cjlink.model.evidence import Evidence
from cjlink.model.stamp import DEFAULT_SEED
from cjlink.model.workers import Jobs, one_blas_thread
from cjlink.store.folder import FolderPath
from cjlink.store.writer import writing_if
from cjlink.workflows.equate.bank import Bank
from cjlink.workflows.folders import load_contract, save_result
from cjlink.workflows.link.inputs import LinkInput
from cjlink.workflows.link.phase_a import run_phase_a
from cjlink.workflows.link.phase_a_result import PhaseA
from cjlink.workflows.link.reference import FrozenHub
from cjlink.workflows.link.reference_record import FROM_JUDGEMENTS, NO_EVIDENCE, sealed
from cjlink.workflows.link.reference_rubric import CalibratedRubric
from cjlink.workflows.link.selection import Selection
from cjlink.workflows.rubric.fit import calibrate
from cjlink.workflows.rubric.grading import method_of
from cjlink.workflows.rubric.levels import Levels, checked_levels, labels_in

UNNAMED_HUB = "reference"
DRAWS_UP_TO_ITEMS = 1000
"""The draws that E2 wants grow as the square of the hub, and take 200 MB at this size."""


def prepare_linked_rubric_reference(
    rows: Evidence | Source | Sequence[Source],
    labels: Source,
    *,
    levels: Levels = None,
    label_column: str | None = None,
    missing: Values | None = None,
    trait: str = "",
    provenance: Mapping[str, object] | None = None,
    hub: str | None = None,
    draws: bool | None = None,
    contract: ContractSource = None,
    seed: int | None = None,
    jobs: Jobs = 1,
    out: FolderPath | None = None,
    **reading: Any,
) -> FrozenHub:
    """Score a graded set, calibrate its rubric, and freeze both as a reference.

    Parameters
    ----------
    rows : Evidence, path, pandas.DataFrame or a sequence of tables
        The set's own judgements. Those that involve another set are left out.
    labels : path or pandas.DataFrame
        A table of item and label. Not every item needs one.
    levels : sequence or str, optional
        The levels, lowest first, as a list or as text with commas. Labels that are numbers need
        none, nor do those of an ordered Categorical.
    label_column : str, optional
        The heading of the labels, if it is unusual or two columns could hold them.
    missing : str, number or iterable of them, optional
        Codes, such as 99, that mean that an item has no label.
    trait : str, optional
        What was graded, such as "writing".
    provenance : mapping, optional
        A description to keep with it, such as a study's name. It changes no digest.
    hub : str, optional
        The set to take from judgements that have several, or a name for those that have none.
    draws : bool, optional
        Whether to keep the posterior draws that E2 needs. By default they are kept for up to 1,000
        items.
    contract : str, path or Contract, optional
        A shipped `id@version`, a YAML file or a loaded contract. Without it, the default contract
        is used.
    seed : int, optional
        The seed of any sampling. The default is fixed.
    jobs : int, default 1
        The number of processes to use. It changes no result.
    out : path, optional
        A folder in which to store the reference.
    **reading
        Other keywords go to `read_judgements`, such as `outcomes`, `where` and `exclude_judges`.

    Returns
    -------
    FrozenHub
        The reference, which `prepare_link_input` takes as `reference`.

    Raises
    ------
    InputError
        If scores are given in place of judgements, the hub is unclear, the labels cannot calibrate
        a rubric, or `out` holds a different reference.
    PluginError
        If the plugin fails or returns malformed numbers.
    """
    chosen, file = load_contract(contract), file_of(labels)
    method_of(chosen)
    evidence, set_id = _with_hub(_judgements(rows, reading), hub)
    table = read_labels(
        labels, label_column=label_column, missing=missing, encoding=reading.get("encoding")
    )
    evidence = with_encodings(evidence, encoding_of(labels, table))
    given = labels_in(table, set_id, evidence.items, "the judgements", file)
    checked_levels(given, levels, file)  # Before Phase A, which may take minutes.
    own = _own_part(evidence, set_id)
    with writing_if(out, FrozenHub.kind) as writer:
        with Workers.of(jobs) as workers:
            keep_draws = len(own.items) <= DRAWS_UP_TO_ITEMS if draws is None else draws
            phase_a = scored_hub(
                own, chosen, keep_draws, DEFAULT_SEED if seed is None else seed, workers
            )
        cautions = _cautions(evidence, own)
        reference = frozen_hub(own, phase_a, given, levels, trait, chosen, cautions, file)
        described = {str(key): str(value) for key, value in (provenance or {}).items()}
        reference = evolve(reference, provenance=described)
        if writer and writer.previous:
            old = writer.previous.get("reference", FrozenHub).digests
            if changed := [name for name, now in reference.digests.items() if old.get(name) != now]:
                cause = f"It holds a frozen reference that differs in its {', '.join(changed)}."
                raise InputError(cause, "Name another folder.", writer.folder)
        return save_result(reference, writer)


def frozen_hub(
    own: Evidence,
    phase_a: PhaseA,
    labels: "pd.Series[str]",
    levels: Levels,
    trait: str,
    contract: Contract,
    cautions: Iterable[Caveat],
    file: object = None,
) -> FrozenHub:
    """Calibrate the rubric on the hub's scores, and seal the two together."""
    ((set_id, scores),) = phase_a.sets.items()
    scored = pd.DataFrame({"theta": scores.points, "sd": scores.sd}, own.items["item_id"])
    with one_blas_thread():
        rubric = calibrate(scored, labels, levels, contract, file)
    unsealed = FrozenHub(
        digest="",
        digests={},
        set_id=set_id,
        trait=trait,
        contract=contract,
        evidence=own,
        phase_a=phase_a,
        rubric=evolve(rubric, warnings=(*rubric.warnings, *phase_a.runs[0].cautions, *cautions)),
    )
    return sealed(unsealed)


def _judgements(rows: Any, reading: dict[str, Any]) -> Evidence:
    if isinstance(rows, CalibratedRubric | Bank):
        raise InputError(NO_EVIDENCE, FROM_JUDGEMENTS)
    try:
        return read_judgements(rows, **reading)
    except InputError as error:
        scores = None
        with suppress(InputError):
            scores = read_points(rows[0] if isinstance(rows, list) and rows else rows)
        if scores is None:
            raise
        raise InputError(f"These are scores. {NO_EVIDENCE}", FROM_JUDGEMENTS, error.file) from None


def _with_hub(evidence: Evidence, hub: str | None) -> tuple[Evidence, str]:
    sets = evidence.sets
    if sets == [""]:
        name = str(hub or UNNAMED_HUB)
        return regrouped(evidence, lambda _: name), name
    if hub is None and len(sets) != 1:
        cause = f"A reference is one set, and these judgements have {some(sets) or 'none'}."
        raise InputError(cause, "Give --hub SET, the set that was graded.")
    if (name := sets[0] if hub is None else str(hub)) not in sets:
        raise InputError(f"The hub {name!r} is not a set in this input.", nearest(name, sets))
    return evidence, name


def _own_part(evidence: Evidence, set_id: str) -> Evidence:
    rows, items = evidence.rows[within(evidence.rows, set_id)], evidence.items
    if not rows["outcome"].isin(["win", "soft"]).any():
        cause = f"No decided judgement compares two items of {set_id!r}."
        raise InputError(cause, FROM_JUDGEMENTS)
    own_items = items[items["set_id"] == set_id].reset_index(drop=True)
    return evidence.with_rows(without_folders(rows).reset_index(drop=True), own_items)


def scored_hub(
    own: Evidence, contract: Contract, draws: bool, seed: int, workers: Workers
) -> PhaseA:
    needs: list[Needs] = ["points", "draws"] if draws else ["points"]
    # With one thread, the last bits, and so the digest, do not depend on the number of cores.
    with one_blas_thread():
        return run_phase_a(hub_selection(own, contract), contract, needs, seed, workers)


def hub_selection(own: Evidence, contract: Contract) -> Selection:
    alone = LinkInput(evidence=own, hub=own.sets[0], spokes=())
    return Selection(alone, contract)


def _cautions(evidence: Evidence, own: Evidence) -> list[Caveat]:
    cautions = []
    if others := evidence.rows["count"].sum() - own.rows["count"].sum():
        message = f"{others:,} judgements involve another set, and are no part of the reference."
        cautions.append(Caveat("other_sets", message))
    if idle := sorted(set(own.items["item_id"]) - {*own.rows["A_item"], *own.rows["B_item"]}):
        message = f"No judgement within the hub names {some(idle)}, so they lie at its mean."
        cautions.append(Caveat("unjudged", message))
    return cautions
