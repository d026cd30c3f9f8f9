"""Communities in a graph, if it has any beyond chance.

Louvain's method (Blondel and others, 2008) gives ever coarser partitions. The one that is kept
describes the edges most briefly as a planted partition, once its labels are paid for (Zhang and
Peixoto, 2020). A random graph is described most briefly with no partition at all.
"""

from typing import Any

import numpy as np

from cjlink.model import Ints
from cjlink.model.arrays import sum_by
from cjlink.model.columns import coded

_MOST_PASSES = 20
_STILL = 0.02  # Moving stops once a smaller share of the nodes would move.
_LEAST_RESOLUTION = 0.01


def adjacency(a: Ints, b: Ints, size: int) -> Any:
    """The symmetric sparse matrix of the distinct edges that have these ends."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(2 * len(a)), (np.r_[a, b], np.r_[b, a])), (size, size))


def communities(a: Ints, b: Ints, size: int) -> Ints:
    """A number for each node's community. `a` and `b` are the ends of the distinct edges."""
    whole = adjacency(a, b, size)
    rng, graph, label, resolution = np.random.default_rng(0), whole, np.arange(size), 1.0
    candidates = []
    while graph.shape[0] > 2 and resolution > _LEAST_RESOLUTION:
        merged = _moved(graph, np.arange(graph.shape[0]), resolution, rng)
        if merged.max() + 1 == graph.shape[0]:
            resolution /= 2
            continue
        label, members = merged[label], _members(merged)
        graph = (members.T @ graph @ members).tocsr()
        candidates.append((_saving(graph, label), label))
    _, label = max(candidates, key=lambda each: each[0], default=(0.0, label))
    if not label.any():
        return label
    # Nodes that an early merger misplaced can now find their own community.
    label = _moved(whole, label, 1.0, rng)
    members = _members(label)
    return label if _saving(members.T @ whole @ members, label) > 0 else 0 * label


def _members(label: Ints) -> Any:
    from scipy.sparse import csr_array

    size = len(label)
    return csr_array((np.ones(size), label, np.arange(size + 1)), (size, label.max() + 1))


def _moved(graph: Any, label: Ints, resolution: float, rng: np.random.Generator) -> Ints:
    """Move nodes to the neighbouring community that gains most modularity, half at a time."""
    from scipy.sparse import diags_array

    degree, size = graph.sum(axis=1), graph.shape[0]
    chance = resolution * degree / degree.sum()
    others = (graph - diags_array(graph.diagonal())).tocsr()
    for _ in range(_MOST_PASSES):
        volume = np.bincount(label, degree)
        links = (others @ _members(label)).tocsr()
        node = np.repeat(np.arange(size), np.diff(links.indptr))
        is_own = links.indices == label[node]
        staying = sum_by(node[is_own], links.data[is_own], size) - chance * (volume[label] - degree)
        gain = links.data - chance[node] * volume[links.indices] - staying[node]
        better = np.flatnonzero((gain > 1e-9) & ~is_own)
        gain = gain[better] * (1 + 1e-6 * rng.random(len(better)))  # This breaks ties.
        best = np.zeros(size)
        np.maximum.at(best, node[better], gain)
        moves = better[gain == best[node[better]]]
        if len(moves) <= _STILL * size / 2:
            break
        # If all moved at once, two neighbours would change places for ever.
        moves = moves[rng.random(len(moves)) < 0.6]
        label = label.copy()
        label[node[moves]] = links.indices[moves]
    return coded(label)


def _saving(between: Any, label: Ints) -> float:
    """In nats. `between` has the edges' ends between each two communities."""
    volume, inside = between.sum(axis=1), between.diagonal() / 2
    edges, sizes = volume.sum() / 2, np.bincount(label)
    by_chance = volume**2 / (4 * edges)
    found, expected = np.r_[inside, edges - inside.sum()], np.r_[by_chance, edges - by_chance.sum()]
    some = found > 0
    explained = found[some] @ np.log(found[some] / expected[some])
    labels = -sizes @ np.log(sizes / sizes.sum())
    return float(explained - labels - (len(sizes) - 1) * np.log(edges) / 2)
