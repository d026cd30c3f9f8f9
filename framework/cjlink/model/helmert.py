"""Helmert coordinates, z = H u, by cumulative sums along the last axis. H is never formed.

Column j of H holds −1/√(j(j+1)) in rows 1…j and j/√(j(j+1)) in row j+1.
"""

from functools import lru_cache

import numpy as np

from cjlink.model.arrays import Floats


@lru_cache(maxsize=64)
def _columns(size: int) -> tuple[Floats, Floats]:
    """Each column's number j, and the factor 1/√(j(j+1)) that gives it unit length."""
    j = np.arange(1.0, size)
    return j, 1 / np.sqrt(j * (j + 1))


def to_shape(reduced: Floats) -> Floats:
    """H u: N centred scores from N − 1 reduced coordinates."""
    size = reduced.shape[-1] + 1
    j, norm = _columns(size)
    scaled = reduced * norm
    shape = np.zeros((*reduced.shape[:-1], size))
    sum_from_here_on = scaled[..., ::-1].cumsum(axis=-1)[..., ::-1]
    shape[..., 1:] = scaled * j
    shape[..., :-1] -= sum_from_here_on
    return shape


def to_reduced(scores: Floats) -> Floats:
    """Hᵀ z. The mean of z drops out."""
    j, norm = _columns(scores.shape[-1])
    sum_up_to_j = scores[..., :-1].cumsum(axis=-1)
    reduced: Floats = (j * scores[..., 1:] - sum_up_to_j) * norm
    return reduced


def to_items(free: Floats, n_hub: int) -> Floats:
    """θ = T q for q = (δ, u_H, u_S): the hub's locations, then the spoke's."""
    delta = free[..., :1]
    hub_shape = to_shape(free[..., 1:n_hub])
    spoke_shape = to_shape(free[..., n_hub:])
    return np.concatenate([hub_shape, delta + spoke_shape], axis=-1)


def to_free(theta: Floats, n_hub: int) -> Floats:
    """The q for which T q = θ, once the hub is centred."""
    hub, spoke = theta[..., :n_hub], theta[..., n_hub:]
    delta = spoke.mean(axis=-1, keepdims=True) - hub.mean(axis=-1, keepdims=True)
    return np.concatenate([delta, to_reduced(hub), to_reduced(spoke)], axis=-1)


def pull_back(gradient: Floats, n_hub: int) -> Floats:
    """Tᵀ g: a gradient over items as a gradient over q."""
    hub, spoke = gradient[..., :n_hub], gradient[..., n_hub:]
    delta = spoke.sum(axis=-1, keepdims=True)
    return np.concatenate([delta, to_reduced(hub), to_reduced(spoke)], axis=-1)
