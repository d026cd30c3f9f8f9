"""Expectation propagation (Minka, 2001), with one Gaussian site for each judgement.

All sites are updated at once, and the updates are accelerated by Anderson's (1965) mixing. An
entry of count k is k identical sites, and its cavity removes min(k, 1) of one.
"""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from attrs import field, frozen
from attrs.validators import ge, gt, le

from cjlink.model import Comparisons, FitFailure, Floats, LogNormalPrior
from cjlink.model.arrays import sum_by
from cjlink_plugins.numerics.ep_tilted import tilt

_LONGEST_LOG_SD_STEP = 0.5


@frozen
class EpSettings:
    tolerance: float = field(default=1e-4, validator=gt(0))
    """The most that a last sweep may move a mean, in its SDs, or a variance, relatively."""
    max_sweeps: int = field(default=200, validator=ge(1))
    damping: float = field(default=0.9, validator=[gt(0), le(1)])
    """The share of each update that is taken."""
    memory: int = field(default=5, validator=[ge(0), le(50)])
    """How many earlier sweeps are mixed into an update."""
    sd_step: float = field(default=0.5, validator=[gt(0), le(2)])
    """How far a log SD is moved, in its rough posterior SDs, to see what depends on it."""
    side_tolerance: float = field(default=5e-3, validator=gt(0))
    """The tolerance of the side fits that measure such dependence."""


@frozen(eq=False)
class Sites:
    """exp(shift·η − ½ precision·η²) for one judgement of each entry, and each set's log SD."""

    precision: Floats
    shift: Floats
    log_sd: Floats

    @classmethod
    def first(cls, rows: Comparisons, epsilon: float, sd: Floats) -> Self:
        """About the likelihood's expansion at η = 0, from which scores grow without overshoot."""
        slope = np.full(len(rows), (1 - epsilon) / 2)
        return cls(0.8 * slope**2, slope, np.log(sd))

    def packed(self) -> Floats:
        return np.concatenate([self.precision, self.shift, self.log_sd])

    def unpack(self, packed: Floats) -> "Sites":
        n = len(self.precision)
        return Sites(packed[:n], packed[n : 2 * n], packed[2 * n :])


@frozen(eq=False, kw_only=True)
class Marginals:
    """Of the Gaussian that is the prior times the sites."""

    mean: Floats
    variance: Floats
    eta_mean: Floats
    eta_variance: Floats
    shape_mean: Floats
    """Of each score less its set's mean."""
    shape_variance: Floats


class EpModel(ABC):
    """Sets of Normal scores, laid end to end, and the rows that compare them."""

    rows: Comparisons
    sizes: tuple[int, ...]

    @abstractmethod
    def marginals(self, sites: Sites) -> Marginals:
        """Raises `FitFailure` if the sites leave no proper Gaussian."""


@frozen(eq=False, kw_only=True)
class Sweep:
    """Sites, what follows from them, and the sites that would match each tilted distribution."""

    sites: Sites
    marginals: Marginals
    matched: Sites
    epsilon_slope: Floats
    """d log evidence / dε, for one judgement of each entry."""
    log_sd_slope: Floats
    """d log posterior / d log SD, where the SDs have a prior."""
    log_sd_information: Floats
    """Roughly, the posterior precision of each log SD."""
    mismatch: float


@frozen(eq=False)
class Propagation:
    """One model under one lapse rate."""

    model: EpModel
    epsilon: float
    sd_prior: LogNormalPrior | None
    settings: EpSettings
    max_widening: float = np.inf
    """The most by which one site may multiply the variance of its cavity."""

    def settle(self, sites: Sites, tolerance: float, learn: bool = True) -> tuple[Sweep, int]:
        """The fixed point, which was the model's last evaluation, and the sweeps that it took."""
        count, sizes = self.model.rows.count, np.array(self.model.sizes)
        mixer = _Mixer(np.sqrt(np.concatenate([count, count, sizes / 4])), self.settings)
        last: Sweep | None = None
        for done in range(1, self.settings.max_sweeps + 1):
            sweep = self._sweep(sites, learn)
            if sweep is None:
                if last is None:
                    break
                mixer.retreat()
                sites = sites.unpack((sites.packed() + last.sites.packed()) / 2)
                continue
            if last and max(sweep.mismatch, _moved(last.marginals, sweep.marginals)) < tolerance:
                return sweep, done
            last = sweep
            sites = sites.unpack(mixer.step(sites.packed(), sweep.matched.packed()))
        message = "Expectation propagation did not settle within max_sweeps."
        raise FitFailure("ep_not_converged", message, {"convergence_code": 1})

    def _sweep(self, sites: Sites, learn: bool) -> Sweep | None:
        """None if the Gaussian, or one of its cavities, is improper."""
        try:
            marginals = self.model.marginals(sites)
        except FitFailure:
            return None
        count, variance = self.model.rows.count, marginals.eta_variance
        power = np.minimum(count, 1)
        kept = 1 - power * sites.precision * variance
        if not ((kept > 0) & (variance > 0)).all():
            return None
        cavity_mean = (marginals.eta_mean - power * sites.shift * variance) / kept
        cavity_sd = np.sqrt(variance / kept)
        tilted = tilt(cavity_mean, cavity_sd, self.epsilon, power)
        narrowing = 1 / np.clip(tilted.variance, 1e-12, self.max_widening)
        precision = (narrowing - 1) / (power * cavity_sd**2)
        shift = precision * cavity_mean + narrowing * tilted.mean / (power * cavity_sd)

        slope, information = self._log_sd_derivatives(sites.log_sd, marginals)
        # Aim for the root mean square of the SD, which lies where the slope is −1, not the mode.
        learning = learn and self.sd_prior is not None
        step = learning * (slope + 1) / information
        log_sd = sites.log_sd + np.clip(step, -_LONGEST_LOG_SD_STEP, _LONGEST_LOG_SD_STEP)

        stiffer = count * (precision - sites.precision)
        pull = count * (shift - sites.shift) - stiffer * marginals.eta_mean
        gaps = stiffer * variance, pull * np.sqrt(variance), step * np.sqrt(information)
        return Sweep(
            sites=sites,
            marginals=marginals,
            matched=Sites(precision, shift, log_sd),
            epsilon_slope=tilted.epsilon_slope,
            log_sd_slope=slope,
            log_sd_information=information,
            mismatch=float(np.abs(np.concatenate(gaps)).max()),
        )

    def _log_sd_derivatives(self, log_sd: Floats, marginals: Marginals) -> tuple[Floats, Floats]:
        n_sets, sizes = len(log_sd), np.array(self.model.sizes)
        if self.sd_prior is None:
            return np.zeros(n_sets), np.ones(n_sets)
        set_of = np.repeat(np.arange(n_sets), sizes)
        prior_variance = np.exp(2 * log_sd)[set_of]
        signal = marginals.shape_mean**2 / prior_variance
        learnt = 1 - 1 / sizes[set_of] - marginals.shape_variance / prior_variance
        prior_precision = self.sd_prior.log_sd**-2
        slope = sum_by(set_of, signal - learnt, n_sets)
        slope -= prior_precision * (log_sd - np.log(self.sd_prior.median))
        learnt = np.maximum(learnt, 0)
        return slope, sum_by(set_of, learnt * (learnt + signal), n_sets) + prior_precision

    def response(self, fit: Sweep, which: Floats) -> tuple[Floats, Floats, Floats]:
        """Lower the log SDs marked by `which`: the step, and the change in slopes and in means."""
        step = -self.settings.sd_step * which / np.sqrt(fit.log_sd_information)
        start = Sites(fit.sites.precision, fit.sites.shift, fit.sites.log_sd + step)
        moved, _ = self.settle(start, self.settings.side_tolerance, learn=False)
        change = moved.marginals.mean - fit.marginals.mean
        return step, moved.log_sd_slope - fit.log_sd_slope, change


def _moved(before: Marginals, after: Marginals) -> float:
    variance = np.maximum(after.variance, 1e-12)
    in_mean = np.abs(after.mean - before.mean) / np.sqrt(variance)
    return float(max(in_mean.max(), (np.abs(after.variance - before.variance) / variance).max()))


class _Mixer:
    """Anderson mixing: step from the blend of recent points whose update is the smallest."""

    def __init__(self, weights: Floats, settings: EpSettings) -> None:
        self._weights, self._memory, self._damping = weights, settings.memory, settings.damping
        self._targets: list[Floats] = []
        self._residuals: list[Floats] = []

    def retreat(self) -> None:
        self._targets, self._residuals = [], []

    def step(self, point: Floats, matched: Floats) -> Floats:
        residual = (matched - point) * self._weights
        if self._residuals and residual @ residual > self._residuals[-1] @ self._residuals[-1]:
            self.retreat()
        target = point + self._damping * (matched - point)
        self._targets = [*self._targets, target][-self._memory - 1 :]
        self._residuals = [*self._residuals, residual][-self._memory - 1 :]
        if len(self._targets) == 1:
            return target
        differences = residual - np.array(self._residuals[:-1])
        gram = differences @ differences.T
        gram.flat[:: len(gram) + 1] += 1e-6 * gram.diagonal() + 1e-300
        blend = np.linalg.solve(gram, differences @ residual)
        mixed: Floats = target - blend @ (target - np.array(self._targets[:-1]))
        return mixed
