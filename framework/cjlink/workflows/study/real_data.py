"""An arm's real files, as the rows that a link of its two sets may use."""

from pathlib import Path

import numpy as np
from attrs import evolve

from cjlink.errors import InputError
from cjlink.evidence.identity import error_at
from cjlink.kernel.contract import Contract
from cjlink.kernel.digests import digest_evidence
from cjlink.model import Ints, Rows, Sample
from cjlink.model.evidence import ReadingRecord
from cjlink.workflows.link.inputs import prepare_link_input
from cjlink.workflows.link.selection import Selection
from cjlink.workflows.study.protocol import Arm, Split

ROW_RULES = ("evidence.ties", "evidence.skipped", "evidence.graded", "evidence.between_spokes")
"""The keys of the contract that decide which of a file's rows are kept."""


def read_arm(
    name: str, arm: Arm, folder: Path, contract: Contract
) -> tuple[Sample, str, ReadingRecord]:
    """All the arm's rows; a digest that no layout, encoding or order can move; and its account."""
    assert arm.files is not None
    files, pair = arm.files, [arm.files.hub, arm.files.spoke]
    for path in filter(None, (files.judgements, files.items)):
        if not (folder / path).is_file():
            mend = "Give its folder as --data. A frozen study's other arms can run with --arm."
            raise InputError(f"The arm {name!r} needs {path}, which is not here.", mend, folder)
    found = prepare_link_input(
        folder / files.judgements,
        hub=files.hub,
        spoke=files.spoke,
        items=folder / files.items if files.items else None,
        columns=files.columns or None,
        outcomes=files.outcomes,
        where=files.where,
        exclude_judges=files.exclude_judges,
        ordered=files.ordered,
    )
    selection = Selection(found, contract)
    used = selection.within(pair) | selection.cross([files.spoke])
    # Whole judgements are split, and each link then weighs the repeats among its own.
    rows = selection.comparisons(used, pair, weighted=False)
    if (used & (selection.rows["outcome"] == "tie")).any():
        cause = f"The arm {name!r} has ties, and the contract keeps them, but a split takes wins."
        raise InputError(cause, "Use a contract with `evidence.ties: drop`.", files.judgements)
    if (soft := used & selection.soft).any():
        cause = f"The arm {name!r} has soft outcomes ({soft.sum():,} rows), but a split takes wins."
        raise error_at(selection.rows[soft], 0, cause, "Give it a file of wins and losses.")
    each = np.repeat(np.arange(len(rows)), rows.count.astype(int))
    winner, loser, first = rows.winner[each], rows.loser[each], rows.side[each] >= 0
    a, b = np.where(first, winner, loser), np.where(first, loser, winner)
    single = Rows(a, b, first.astype(float), rows.side[each] != 0)
    n_hub, n_spoke = (len(selection.item_ids[set_id]) for set_id in pair)
    whole = Sample(n_hub=n_hub, n_spoke=n_spoke, rows=single, held_out=single[:0])
    wanted = max(arm.grid.get("cross") or [arm.split["cross"]])
    if wanted > (there := len(_cross(whole))):
        cause = f"The arm {name!r} links from {wanted:,} cross judgements, and has {there:,}."
        raise InputError(cause, "Lower `cross`.", files.judgements)
    return whole, digest_evidence(found.evidence), found.evidence.reading


def _cross(whole: Sample) -> Ints:
    return np.flatnonzero((whole.rows.a < whole.n_hub) != (whole.rows.b < whole.n_hub))


def split(whole: Sample, rule: Split, rng: np.random.Generator) -> Sample:
    held = np.zeros(len(whole.rows), bool)
    held[rng.permutation(_cross(whole))[rule.cross :]] = True
    return evolve(whole, rows=whole.rows[~held], held_out=whole.rows[held])
