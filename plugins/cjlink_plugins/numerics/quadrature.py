"""A one-dimensional posterior on the whole line, by adaptive Gauss–Kronrod (7/15) quadrature.

The coordinate t in (−1, 1) stands for δ = mean + sd·t/(1 − t²), so both tails are integrated.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from attrs import asdict, field, frozen
from attrs.validators import ge, gt

from cjlink.model import FitFailure, Floats, Mask, NormalPrior

_HALF_NODES = (
    *(0.9914553711208126, 0.9491079123427585, 0.8648644233597691, 0.7415311855993945),
    *(0.5860872354676911, 0.4058451513773972, 0.2077849550078985, 0.0),
)
_HALF_WEIGHTS = (
    *(0.022935322010529224, 0.06309209262997856, 0.10479001032225019, 0.14065325971552592),
    *(0.1690047266392679, 0.19035057806478542, 0.20443294007529889, 0.20948214108472782),
)
NODES = np.r_[np.negative(_HALF_NODES), _HALF_NODES[-2::-1]]
KRONROD = np.r_[_HALF_WEIGHTS, _HALF_WEIGHTS[-2::-1]]
GAUSS = np.zeros(15)
GAUSS[1::2] = np.polynomial.legendre.leggauss(7)[1]
_FIRST_PANELS = 8


@frozen
class QuadratureSettings:
    relative_tolerance: float = field(default=1e-9, validator=gt(0))
    """The error that the integral may have, as a share of it."""
    absolute_tolerance: float = field(default=1e-11, validator=gt(0))
    """An error that is always small enough."""
    quantile_tolerance: float = field(default=1e-8, validator=gt(0))
    """The error that an interval's end may have."""
    max_subdivisions: int = field(default=1000, validator=ge(1))
    """The most times that panels are halved."""


@frozen
class Integrand:
    prior: NormalPrior
    log_likelihood: Callable[[Floats], Floats]
    log_ceiling: Callable[[Floats, Floats], Floats]
    """An upper bound on the log likelihood between two offsets."""
    too_wide: Callable[[Floats, Floats], Any]
    """Whether something that matters could hide between the nodes of such a panel."""

    def offset(self, t: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return self.prior.mean + self.prior.sd * t / (1 - t * t)

    def log_terms(self, left: Floats, right: Floats) -> tuple[Floats, Floats]:
        """Each panel's nodes as offsets, and the log integrand there times its half-width."""
        half_width = (right - left)[:, None] / 2
        t = left[:, None] + half_width * (NODES + 1)
        in_prior_sds = t / (1 - t * t)
        log_prior = -0.5 * in_prior_sds**2 - 0.5 * np.log(2 * np.pi)
        log_jacobian = np.log(half_width * (1 + t * t) / (1 - t * t) ** 2)
        offsets = self.offset(t)
        return offsets, self.log_likelihood(offsets) + log_prior + log_jacobian

    def log_mass_ceiling(self, left: Floats, right: Floats) -> Floats:
        """An upper bound for each panel. Its prior mass is at most that of either tail it is in."""
        from scipy.special import log_ndtr

        low, high = self.offset(left), self.offset(right)
        smaller_tail = np.minimum(high - self.prior.mean, self.prior.mean - low)
        log_prior_mass: Floats = log_ndtr(smaller_tail / self.prior.sd)
        return self.log_ceiling(low, high) + log_prior_mass


class _Panels(NamedTuple):
    """Each array has a row for each panel."""

    left: Floats
    right: Floats
    offsets: Floats
    log_terms: Floats
    log_mass_ceiling: Floats

    @classmethod
    def between(cls, left: Floats, right: Floats, integrand: Integrand) -> "_Panels":
        offsets, log_terms = integrand.log_terms(left, right)
        return cls(left, right, offsets, log_terms, integrand.log_mass_ceiling(left, right))

    def halved(self, chosen: Mask, integrand: Integrand) -> "_Panels":
        """With two halves in place of each chosen panel, and still in order."""
        left, right = self.left[chosen], self.right[chosen]
        middle = (left + right) / 2
        halves = _Panels.between(np.r_[left, middle], np.r_[middle, right], integrand)
        joined = _Panels(*(np.r_[old[~chosen], new] for old, new in zip(self, halves, strict=True)))
        order = np.argsort(joined.left)
        return _Panels(*(part[order] for part in joined))


class Posterior:
    """Panels halved until the mass and two moments meet the tolerance and none can hide mass.

    Attributes
    ----------
    offsets, weights : ndarray of shape (panels, 15)
        The nodes, and the posterior mass that each stands for.
    mean, sd : float
    diagnostics : dict
    """

    def __init__(self, integrand: Integrand, settings: QuadratureSettings) -> None:
        self._integrand = integrand
        self._settings = settings
        self.diagnostics: dict[str, Any] = {
            "method": "adaptive Gauss-Kronrod 7/15",
            "domain": "(-inf, inf)",
            "coordinate": "delta = prior mean + prior sd * t / (1 - t^2)",
            "controls": asdict(settings),
            "status": "failed",
        }
        edges = np.linspace(-1, 1, _FIRST_PANELS + 1)
        panels = _Panels.between(edges[:-1], edges[1:], integrand)
        while True:
            errors = self._integrate(panels)
            unsettled = self._inexact(errors) | self._may_hide_mass(panels)
            if not unsettled.any():
                break
            if len(unsettled) + unsettled.sum() > settings.max_subdivisions:
                message = "The integral missed its tolerance within max_subdivisions."
                raise self._failure("quadrature_subdivisions", message)
            panels = panels.halved(unsettled, integrand)
        self._panels = panels
        self.offsets = panels.offsets
        self.diagnostics["status"] = "converged"

    def _failure(self, code: str, message: str) -> FitFailure:
        return FitFailure(code, message, {"quadrature": self.diagnostics})

    def _integrate(self, panels: _Panels) -> Floats:
        """Set the weights and moments. Return each panel's error in E 1, E z and E z², by row."""
        peak = panels.log_terms.max()
        if not np.isfinite(peak):
            raise self._failure("normalization_failure", "The posterior has no finite mass.")
        mass_over_peak = (np.exp(panels.log_terms - peak) @ KRONROD).sum()
        self._log_normaliser = float(peak + np.log(mass_over_peak))
        density = np.exp(panels.log_terms - self._log_normaliser)
        self.weights: Floats = density * KRONROD
        self.mean = float((self.weights * panels.offsets).sum())
        self.sd = float(np.sqrt((self.weights * (panels.offsets - self.mean) ** 2).sum()))

        z = (panels.offsets - self.mean) / max(self.sd, 1e-9)
        integrands = np.array([density, density * z, density * z * z])
        errors: Floats = np.abs(integrands @ (KRONROD - GAUSS))
        self._mass_error = float(errors[0].sum())
        mean_error = float(errors[1].sum() * self.sd)
        variance_error = float(errors[2].sum() * self.sd**2)
        self.diagnostics |= {
            "partitions": np.r_[panels.left, panels.right[-1]],
            "subdivisions": len(panels.left),
            "log_normalizer": self._log_normaliser,
            "mass_error": self._mass_error,
            "moment_errors": [mean_error, variance_error],
        }
        return errors

    def _inexact(self, errors: Floats) -> Mask:
        """The panels that have more than their share of an error that is too large in all."""
        # The three integrals are 1, 0 and 1, so relative and absolute errors are alike.
        allowed = max(self._settings.relative_tolerance, self._settings.absolute_tolerance)
        too_large_in_all = errors.sum(axis=1, keepdims=True) > allowed
        more_than_its_share = errors > allowed / errors.shape[1]
        return np.asarray((too_large_in_all & more_than_its_share).any(axis=0))

    def _may_hide_mass(self, panels: _Panels) -> Mask:
        negligible = np.log(self._settings.absolute_tolerance) - 5
        may_matter = panels.log_mass_ceiling - self._log_normaliser > negligible
        low, high = self._integrand.offset(panels.left), self._integrand.offset(panels.right)
        return np.asarray(may_matter & self._integrand.too_wide(low, high))

    def quantile(self, probability: float) -> float:
        """The offset below which the posterior has this mass. Its error joins the diagnostics."""
        from scipy.optimize import brentq

        mass_before = np.r_[0, self.weights.sum(axis=1).cumsum()]
        panel = int(np.searchsorted(mass_before, probability)) - 1
        left, right = self._panels.left[panel], self._panels.right[panel]

        def excess(t: float) -> float:
            # At the panel's ends, the very sums that chose it, so that the root is bracketed.
            if t == right:
                return float(mass_before[panel + 1] - probability)
            if t == left:
                return float(mass_before[panel] - probability)
            _, log_terms = self._integrand.log_terms(np.array([left]), np.array([t]))
            mass_inside = np.exp(log_terms[0] - self._log_normaliser) @ KRONROD
            return float(mass_before[panel] + mass_inside - probability)

        tolerance = self._settings.quantile_tolerance / (1000 * self._integrand.prior.sd)
        root = brentq(excess, left, right, xtol=tolerance)
        low, found, high = map(float, self._integrand.offset(np.array([left, root, right])))
        error = self._mass_error + abs(excess(root))
        self.diagnostics["cdf_error"] = max(self.diagnostics.get("cdf_error", 0), error)
        self.diagnostics.setdefault("root_brackets", []).append([low, high])
        return found
