"""The pairs that a selector weighs: all of them if they are few, and otherwise a sample."""

import numpy as np

from cjlink.model import Ints, PairProblem

_FOR_EACH_PAIR, _FOR_EACH_ITEM = 4, 2
_NEAR = 0.5  # In logits.


def candidate_pairs(problem: PairProblem, most: int, near: bool, rng: np.random.Generator) -> Ints:
    """With `near`, a sample is mostly of items that are closely matched."""
    items = np.flatnonzero(problem.goal_of >= 0)
    size = max(most, _FOR_EACH_PAIR * problem.count, _FOR_EACH_ITEM * len(items))
    if len(items) * (len(items) - 1) <= 2 * size:
        return items[np.array(np.triu_indices(len(items), 1))]
    sets = problem.goal_of[items]
    a, b = rng.integers(len(items), size=(2, size))
    order = np.lexsort([problem.mean[items], sets])
    sizes = np.bincount(sets)
    starts = sizes.cumsum() - sizes
    if problem.goal == "sets":  # Every set alike, however small, and against another.
        first = rng.integers(len(sizes), size=size)
        both = np.array([first, (first + rng.integers(1, len(sizes), size)) % len(sizes)])
        a, b = order[starts[both] + rng.integers(sizes[both])]
    if near:
        # One sorted line on which the sets lie far apart finds the nearest in each at once.
        gap, target = 2 * np.ptp(problem.mean) + 1, sets[b]
        line = (problem.mean[items] + gap * sets)[order]
        at = np.searchsorted(
            line, problem.mean[items[a]] + gap * target + rng.normal(0, _NEAR, size)
        )
        b = order[np.clip(at, starts[target], starts[target] + sizes[target] - 1)]
    # So that every part can be joined, and every new item come in.
    judged = items[problem.scale.counted[items]]
    _, firsts = np.unique(problem.part_of[items], return_index=True)
    apart = np.tile(items[firsts], _FOR_EACH_ITEM)
    return np.hstack(
        [items[np.array([a, b])], [apart, rng.choice(judged if len(judged) else items, len(apart))]]
    )
