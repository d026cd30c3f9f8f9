"""What excluding the flagged judges would do. The result itself keeps them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from attrs import frozen

from cjlink.kernel.contract import Contract
from cjlink.kernel.dispatch import plugin_for
from cjlink.model import Workers
from cjlink.model.evidence import Evidence, ReadingRecord
from cjlink.workflows.judges.run import FLAGS
from cjlink.workflows.scale.choices import Choices
from cjlink.workflows.scale.display import Display
from cjlink.workflows.scale.keys import JUDGE_FLAGS, scale_section
from cjlink.workflows.scale.part_fit import PartFit, fit_part
from cjlink.workflows.scale.problems import parts_of
from cjlink.workflows.scale.tables import DIFFERENCES, PartTables


@frozen(eq=False, kw_only=True)
class Exclusion:
    """One part, fitted again without its flagged judges. Figures are in logits.

    Attributes
    ----------
    part : int
    judges : tuple of str
    judgements : int
        How many they gave.
    differences : DataFrame
        Those between sets that are still linked.
    items_lost : int
        The judged items that would no longer be on the part's scale.
    typical_move, largest_move : float
        The median and the greatest change in an item's estimate.
    largest_rank_move : float
    """

    part: int
    judges: tuple[str, ...]
    judgements: int
    differences: pd.DataFrame
    items_lost: int
    typical_move: float = np.nan
    largest_move: float = np.nan
    largest_rank_move: float = np.nan


def exclusions(
    fitted: PartFit,
    rows: pd.DataFrame,
    items: pd.DataFrame,
    contract: Contract,
    choices: Choices,
    workers: Workers,
) -> Sequence[Exclusion]:
    """One if the part has a flagged judge. `rows` are the part's, and `items` the evidence's."""
    part, found = fitted.part, fitted.found
    raised = found.judges[list(FLAGS)].any(axis=1) if found else ()
    flagged = tuple(name for name, flag in zip(part.judges, raised, strict=False) if flag and name)
    if not (found and flagged) or len(part.rows) > plugin_for(contract, JUDGE_FLAGS)[1].refit_up_to:
        return ()
    theirs, judged = rows["judge"].isin(flagged).to_numpy(), part.judgements > 0
    # What was decided of these rows' order stands.
    own = Evidence(rows, items.iloc[part.items], ReadingRecord(ordered=True))
    before, after, tables = found.fit.items.mean, np.full(len(part.items), np.nan), None
    # What is left may fall apart. Its largest part is compared.
    for left, left_rows in parts_of(own, choices, scale_section(contract), part.traits, ~theirs):
        refit = fit_part(left, left_rows, contract, choices, workers)
        tables = PartTables(refit, own.items["item_id"].to_numpy(), None, Display(), True)
        after[left.items] = tables.items()["mean"]
        break
    both, moves = judged & np.isfinite(after), {}
    if both.any():
        change = after[both] - before[both]
        change = np.abs(change - change.mean())
        ranks = pd.DataFrame(np.c_[before, after][both].round(9)).rank(method="min").to_numpy()
        moves = {
            "typical_move": float(np.median(change)),
            "largest_move": float(change.max()),
            "largest_rank_move": float(np.ptp(ranks, axis=1).max()),
        }
    differences = tables.differences() if tables else pd.DataFrame(columns=DIFFERENCES)
    exclusion = Exclusion(
        part=part.number,
        judges=flagged,
        judgements=int(rows["count"][theirs].sum()),
        differences=differences.drop(columns=["part", "flags"]),
        items_lost=int(judged.sum() - both.sum()),
        **moves,
    )
    return (exclusion,)
