"""The rules by which `standard@2` chooses a model from the rows."""

from collections.abc import Iterator

import numpy as np
from attrs import evolve

from cjlink.model import (
    Floats,
    Ints,
    Meetings,
    Modeller,
    ModelProblem,
    Note,
    ScaleModel,
    ScaleRows,
)
from cjlink.model.arrays import leagues
from cjlink_plugins.scale.design import order
from cjlink_plugins.scale.design.clusters import cluster_decision, part_clusters
from cjlink_plugins.scale.design.gathering import gathered_rows
from cjlink_plugins.scale.design.parts import part_of_items
from cjlink_plugins.scale.design.settings import DesignSettings
from cjlink_plugins.scale.terms import BLANK, SIDE_BIAS

NEVER_ERRS = Note(
    "unit_from_prior",
    "No judgement contradicts any other, so they fix the order of the items but not how far apart "
    "they lie. The unit rests on the prior. Go by the ranks and the win chance.",
    warning=True,
)


class ScaleDesign(Modeller[DesignSettings]):
    """Items are in one part if a chain of rows, or a set that they share, joins them.

    Within a part, the judge and columns such as the prompt are clusters where their values repeat.
    An order that follows the IDs is set aside. Two sets of which one is nearly always first get a
    side bias of their own, and so does each judge who has enough ordered rows.
    """

    id = "scale_design"
    version = 1
    summary = "Finds the parts, the clusters, the repeats and the side biases that the rows show."
    description = "The parts, clusters and side biases were chosen from the rows by fixed rules."
    Settings = DesignSettings

    def parts(self, meetings: Meetings, settings: DesignSettings) -> Ints:
        return part_of_items(meetings, settings.judged_apart_from)

    def follows_ids(self, meetings: Meetings, settings: DesignSettings) -> Note | None:
        return order.BY_IDS if order.follows_ids(meetings, settings) else None

    def least_class(self, settings: DesignSettings) -> int:
        return settings.judged_apart_from

    def model(self, problem: ModelProblem, settings: DesignSettings) -> ScaleModel:
        meetings = problem.meetings
        by_ids = not problem.order_is_stated and order.follows_ids(meetings, settings)
        if by_ids:
            meetings = evolve(meetings, ordered=np.zeros_like(meetings.ordered))
            problem = evolve(problem, meetings=meetings)
        lopsided = np.full(len(meetings.a), -1)
        if problem.terms.side_bias:
            lopsided = order.lopsided_rows(meetings, settings)

        clusters = part_clusters(problem, settings)
        rows = gathered_rows(problem, clusters, lopsided)
        return ScaleModel(
            rows=rows,
            clusters=tuple(each.cluster for each in clusters),
            needs={SIDE_BIAS: settings.rows_to_lean, BLANK: settings.blanks_vary_above},
            decisions=(*_warnings(rows, by_ids), *(cluster_decision(x.cluster) for x in clusters)),
        )


def _warnings(rows: ScaleRows, by_ids: bool) -> Iterator[Note]:
    if never_errs(rows.a, rows.b, rows.score):
        yield NEVER_ERRS
    if by_ids:
        yield order.BY_IDS
    if (rows.lopsided >= 0).any():
        yield order.LOPSIDED


def never_errs(a: Ints, b: Ints, score: Floats) -> bool:
    """`score` is A's share of each row. A tie or a soft outcome is a win each way."""
    size = int(max(a.max(initial=0), b.max(initial=0))) + 1
    winner, loser = np.r_[a[score > 0], b[score < 1]], np.r_[b[score > 0], a[score < 1]]
    return len(a) > 0 and len(np.unique(leagues(winner, loser, size))) == size
