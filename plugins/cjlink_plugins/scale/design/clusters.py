"""A part's clusters: groups of rows, such as prompts, in which an item may show differently.

A sitting is one judge with one pair or pack, and a showing is one item under one value of a column.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cjlink.model import Cluster, Grouping, Ints, Mask, Meetings, ModelProblem, Note
from cjlink.model.columns import coded, representatives
from cjlink.model.modeller import JUDGE
from cjlink_plugins.scale.design.packs import pack_codes
from cjlink_plugins.scale.design.settings import DesignSettings

_NOT_ASKED, _ONE_LEVEL = "it was not asked for", "it has one value"
_PLURALS = {
    JUDGE: "judges",
    "prompt": "prompts",
    "instruction": "instructions",
    "scene": "scenes",
    "question_id": "questions",
}


class RowCluster(NamedTuple):
    """A cluster, with its level in each row."""

    cluster: Cluster
    level: Ints


def part_clusters(
    problem: ModelProblem, settings: DesignSettings, sees_often: Callable[..., bool]
) -> list[RowCluster]:
    """Each cluster that is used, or that users might expect to be."""
    meetings = problem.meetings
    ends = np.array([np.minimum(meetings.a, meetings.b), np.maximum(meetings.a, meetings.b)])
    pack = ends if meetings.packs is None else [pack_codes(meetings.packs)]
    sittings = coded(problem.judges.level, *pack)
    groupings = [each for each in (problem.judges, *problem.groupings) if any(each.values)]
    # To a judge, a pair in another scene is another pair.
    occasions = coded(sittings, *(each.level for each in groupings))
    finds_clusters = problem.terms.clusters and problem.finds_clusters

    found: list[RowCluster] = []
    for grouping in groupings:
        is_judge, level = grouping is problem.judges, grouping.level
        blank = np.array([value == "" and not is_judge for value in grouping.values])[level]
        showings = coded(np.r_[level, level], ends.ravel())[~np.r_[blank, blank]]
        if is_judge:
            called_for = _named(grouping) > 1 and sees_often(
                grouping, occasions, showings, settings
            )
        else:
            called_for = _values_repeat(grouping, sittings, showings, blank, settings)

        if distinct(showings) == distinct(ends[:, ~blank]):
            left_out = _ONE_LEVEL if _named(grouping) == 1 else "no item has two of its values"
        elif not is_judge and _names_rankings(level, blank, meetings):
            left_out = "each of its values has one ranking, which counts once anyway"
        elif grouping.asked or (finds_clusters and called_for):
            left_out = ""
        else:
            left_out = _NOT_ASKED if called_for else "its values hardly repeat"

        is_twin = any(_same_groups(level, x.level) for x in found if not x.cluster.left_out)
        is_unexpected = is_judge and left_out and not grouping.asked
        if not (is_twin or is_unexpected):
            # A row with no value is in a cluster of its own, with its repeats.
            level = np.where(blank, len(grouping.values) + sittings, level)
            found.append(RowCluster(Cluster(grouping.name, grouping.values, left_out), level))
    return found


def _names_rankings(level: Ints, blank: Mask, meetings: Meetings) -> bool:
    if meetings.packs is None:
        return False
    return distinct(coded(level, meetings.packs.group)[~blank]) == distinct(level[~blank])


def _values_repeat(
    grouping: Grouping, sittings: Ints, showings: Ints, blank: Mask, settings: DesignSettings
) -> bool:
    least = settings.column_cluster_from
    if distinct(coded(grouping.level, sittings)[~blank]) >= least * _named(grouping):
        return True
    # Many prompts that are used once must not hide a few that hold many of the rows. So count the
    # sittings that share a showing with a random one.
    in_sitting = coded(showings, np.tile(sittings[~blank], 2))
    sizes = np.bincount(showings[representatives(in_sitting, in_sitting.max() + 1)])
    return float(sizes @ sizes / sizes.sum()) >= least


def _named(grouping: Grouping) -> int:
    return sum(value != "" for value in grouping.values)


def distinct(codes: Ints) -> int:
    return int(np.count_nonzero(np.bincount(codes.ravel())))


def _same_groups(one: Ints, other: Ints) -> bool:
    return bool(coded(one, other).max() == one.max() == other.max())


def cluster_decision(cluster: Cluster) -> Note:
    """What the intervals hold for, given whether this cluster is used."""
    name = cluster.name
    values = _PLURALS.get(name, f"values of {name!r}")
    if cluster.left_out in (_NOT_ASKED, _ONE_LEVEL):
        why = "there is only one" if cluster.left_out == _ONE_LEVEL else "they are no cluster here"
        return Note("cluster_left_out", f"The intervals hold for these {values} only, since {why}.")
    if cluster.left_out:
        said = f"The column {name!r} is not a cluster, since {cluster.left_out}."
        return Note("cluster_left_out", said)
    if name == JUDGE:
        said = (
            "Each judge may have their own opinion of each item. So a judge who saw an item many "
            "times counts for less than as many different judges would."
        )
        return Note("judge_is_cluster", said)
    said = (
        f"The intervals hold for {values} like these, since they allow for an item doing better "
        f"under one {name!r} than under another. --cluster none gives intervals for these {values} "
        "only."
    )
    return Note("cluster_used", said)
