"""E logit⁻¹(X) for Normal X, with its derivatives, in closed form.

Monahan and Stefanski (1992) write logit⁻¹(x) as Σ p·Φ(s·x), to within 2.2e-9 with eight terms.
"""

import numpy as np

from cjlink.model import Floats

_TERMS = (
    (0.003246343272134, 1.365340806296348),
    (0.051517477033972, 1.059523971016916),
    (0.195077912673858, 0.830791313765644),
    (0.315569823632818, 0.650732166639391),
    (0.274149576158423, 0.508135425366489),
    (0.131076880695470, 0.396313345166341),
    (0.027912418727972, 0.308904252267995),
    (0.001449567805354, 0.238212616409306),
)
_P, _S = np.array(_TERMS).T


def _inverse_sds(variance: Floats) -> Floats:
    """E Φ(s·X) is Φ(mean / √(1/s² + variance)). This is the factor on the mean, for each s."""
    return np.asarray(1 / np.sqrt(_S**-2 + variance[..., None]))


def expectation(mean: Floats, variance: Floats) -> Floats:
    from scipy.special import ndtr

    return np.asarray(ndtr(mean[..., None] * _inverse_sds(variance)) @ _P)


def derivatives(mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """By the mean, and by the variance."""
    inverse_sd = _inverse_sds(variance)
    z = mean[..., None] * inverse_sd
    density = inverse_sd * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    by_mean = density @ _P
    by_variance = -mean / 2 * ((density * inverse_sd**2) @ _P)
    return by_mean, by_variance
