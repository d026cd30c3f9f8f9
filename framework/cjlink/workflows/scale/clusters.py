"""A part's clusters: groups of rows, such as prompts, in which an item may show differently."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from attrs import frozen

from cjlink.errors import InputError, some
from cjlink.evidence.further import CLUSTER_HEADINGS
from cjlink.model import Ints
from cjlink.model.columns import coded, factorize, representatives
from cjlink.model.evidence import CLUSTER
from cjlink.workflows.scale.choices import NONE
from cjlink.workflows.scale.inputs import JUDGE, cluster_column
from cjlink.workflows.scale.keys import ScaleSection

NOT_ASKED, ONE_LEVEL = "it was not asked for", "it has one value"


@frozen
class Cluster:
    """A column that groups the rows, its values in order, and why it is not in the model, if so."""

    name: str
    levels: tuple[str, ...]
    left_out: str = ""


def refuse_unknown_clusters(
    rows: pd.DataFrame, asked: Sequence[str], section: ScaleSection
) -> None:
    for name in (name for name in asked if name != NONE):
        if not section.terms.clusters:
            cause = f"--cluster asks for {name!r}, and the contract has switched clusters off."
            raise InputError(cause, "Leave it out, or add --set scale.terms.clusters=true.")
        if (column := cluster_column(name)) not in rows or not rows[column].fillna("").any():
            known = [x.removeprefix(CLUSTER) for x in rows.columns if x.startswith(CLUSTER)]
            mend = (
                "A result keeps only the clusters that it used, so give the files."
                + f" These rows have {some(known)}." * bool(known)
            )
            cause = f"--cluster asks for {name!r}, and no judgement has a value for it."
            raise InputError(cause, mend)


def _usual_repeats(showings: Ints, sittings: Ints) -> float:
    """For an item in a random sitting, the number of sittings that show it under that value."""
    both = coded(showings, sittings)
    sizes = np.bincount(showings[representatives(both, both.max() + 1)])
    return float(sizes @ sizes / sizes.sum())


def _distinct(codes: Ints) -> int:
    return int(np.count_nonzero(np.bincount(codes.ravel())))


def part_clusters(
    rows: pd.DataFrame, ends: Ints, judge: Ints, asked: Sequence[str], section: ScaleSection
) -> list[tuple[Cluster, Ints]]:
    """Each cluster that is used or that users might expect, with its level in each row.

    `ends` has the two items of each row, with the lower first.
    """
    named = {cluster_column(name): name for name in asked if name != NONE}
    columns = dict.fromkeys([JUDGE, *named, *(CLUSTER + name for name in CLUSTER_HEADINGS)])
    unasked, rules = section.terms.clusters and NONE not in asked, section.design
    sittings, found = coded(judge, *ends), list[tuple[Cluster, Ints]]()
    texts = (rows[x].fillna("") if x != JUDGE else rows[x] for x in columns if x in rows)
    coding = {str(cells.name): factorize(cells, sort=True) for cells in texts}
    levels = {
        x: (level, np.array(names, object)) for x, (level, names) in coding.items() if any(names)
    }
    # To a judge, a pair in another scene is another pair.
    occasions = coded(sittings, *(level for level, _ in levels.values()))
    for column, (level, names) in levels.items():
        blank = (names == "")[level] & (column != JUDGE)
        pairs = _distinct((occasions if column == JUDGE else coded(level, sittings))[~blank])
        showings = coded(np.r_[level, level], ends.ravel())[~np.r_[blank, blank]]
        n_showings, n_items = _distinct(showings), _distinct(ends[:, ~blank])
        if column == JUDGE:
            called_for = (
                2 * pairs >= rules.judge_cluster_from * n_showings and sum(map(bool, names)) > 1
            )
        else:
            # Many prompts that are used once must not hide a few that hold many of the rows.
            least = rules.column_cluster_from
            called_for = pairs >= least * int(np.count_nonzero(names)) or (
                _usual_repeats(showings, np.tile(sittings[~blank], 2)) >= least
            )
        left_out = ""
        if column not in named and not (unasked and called_for):
            left_out = NOT_ASKED if called_for else "its values hardly repeat"
        if n_showings == n_items:
            left_out = (
                ONE_LEVEL if np.count_nonzero(names) == 1 else "no item has two of its values"
            )
        used = (other for cluster, other in found if not cluster.left_out)
        if any(coded(level, other).max() == level.max() == other.max() for other in used):
            continue
        if column != JUDGE or column in named or not left_out:
            # A row with no value is in a cluster of its own, with its repeats.
            level = np.where(blank, len(names) + sittings, level)
            found.append((Cluster(column.removeprefix(CLUSTER), tuple(names), left_out), level))
    return found
