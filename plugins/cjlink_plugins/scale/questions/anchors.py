"""Sets that are joined only through a few of their best items, or of their worst.

If those were picked by the judgements in the fit, it allows for that. If they were picked by marks
that it was not given, it draws them too far towards their set, and takes the other set with them.
The rows cannot say which it was.
"""

import numpy as np

from cjlink.model import Floats, Ints, Mask, ScaleProblem
from cjlink.model.arrays import components
from cjlink_plugins.scale.questions.settings import QuestionSettings2

_SEEN_OFTEN = 3  # Rows across for each anchor. With fewer, it was chance that picked them.


def through_picked_anchors(
    problem: ScaleProblem, theta: Floats, item_sd: Floats, settings: QuestionSettings2
) -> Mask:
    """Sets × sets: whether every chain of meetings between the two has such a link."""
    rows, set_of, n_sets = problem.rows, problem.set_of, problem.n_sets
    # Items × sets: how often each item met each other set.
    met = np.zeros((problem.n_items, n_sets))
    np.add.at(met, (np.r_[rows.a, rows.b], set_of[np.r_[rows.b, rows.a]]), np.tile(rows.count, 2))
    met[np.arange(problem.n_items), set_of] = 0

    def by_set(values: Floats | Mask) -> Floats:
        return np.array([values[set_of == each].sum(axis=0) for each in range(n_sets)])

    def joined_by(links: Mask) -> Ints:
        first, second = np.nonzero(links)
        return components(first, second, n_sets)

    sizes, across, anchors = by_set(problem.counted), by_set(met), by_set(met > 0)
    set_mean = by_set(theta * problem.counted) / sizes
    standing = (theta - set_mean[set_of]) / item_sd[set_of]
    are_picked = (
        (anchors <= settings.anchors_up_to * sizes[:, None])
        & (across >= _SEEN_OFTEN * anchors)
        & (np.abs(by_set(met * standing[:, None])) > settings.picked_from * across)
    )
    group, joined = joined_by((across > 0) & ~are_picked & ~are_picked.T), joined_by(across > 0)
    return np.asarray((group[:, None] != group) & (joined[:, None] == joined))
