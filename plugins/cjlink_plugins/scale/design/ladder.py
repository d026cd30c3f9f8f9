"""A ladder: items that met only their neighbours in some order, as when pairs are matched on marks.

Close pairs say little of how far apart the ends lie, and a prior that the items are alike would
then level the whole ladder. So the model is given each item's rung, and a slope along them.
"""

from typing import Any

import numpy as np

from cjlink.model import Floats, Ints, Mask, Meetings
from cjlink_plugins.scale.design.circles import distinct_pairs
from cjlink_plugins.scale.design.communities import adjacency

_SMOOTHINGS = 60


def rungs_in(meetings: Meetings, circle_of: Ints, inside_from: float) -> Floats | None:
    """Each item's, with a mean of 0 and an SD of 1. None if the circles make no ladder.

    A ladder always seems to fall into circles. But the rungs rise as fast within those as between
    them, whereas each true circle is flat.
    """
    if not circle_of.any():
        return None
    size, (a, b) = len(circle_of), distinct_pairs(meetings)
    graph = adjacency(a, b, size)
    degree = graph.sum(axis=1)
    rung, reached = _from_end_to_end(graph, int(degree.argmax()))
    for _ in range(_SMOOTHINGS):
        rung = (rung + graph @ rung / np.maximum(degree, 1)) / 2

    rises = (rung[a] - rung[b]) ** 2
    # Items in no circle have their sets' levels instead.
    level = np.where(circle_of > 0, circle_of, -meetings.set_of)
    if rises[level[a] == level[b]].sum() <= inside_from * rises.sum():
        return None
    return np.where(reached, (rung - rung[reached].mean()) / rung[reached].std(), 0.0)


def _from_end_to_end(graph: Any, start: int) -> tuple[Floats, Mask]:
    """How many steps nearer each item is to one far end than to the other, and which have any."""
    from scipy.sparse.csgraph import dijkstra

    def steps_from(item: int) -> Floats:
        steps: Floats = dijkstra(graph, indices=item, unweighted=True)
        return np.nan_to_num(steps, posinf=-1)

    from_one_end = steps_from(int(steps_from(start).argmax()))
    return from_one_end - steps_from(int(from_one_end.argmax())), from_one_end >= 0
