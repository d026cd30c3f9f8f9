"""Expectation propagation (Minka, 2001), with one Gaussian site for each judgement.

All sites are updated at once. An entry of count k is k identical sites, and its cavity removes
min(k, 1) of one. Where the sets' SDs have a prior, they are learnt in the same sweeps.
"""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from attrs import evolve, field, frozen
from attrs.validators import ge, gt, le

from cjlink.model import Comparisons, FitFailure, Floats, LogNormalPrior
from cjlink.model.arrays import sum_by
from cjlink_plugins.numerics.ep.anderson import Mixer
from cjlink_plugins.numerics.ep.tilted import tilt

_LONGEST_LOG_SD_STEP = 0.5


@frozen
class EpSettings:
    tolerance: float = field(default=1e-4, validator=gt(0))
    """The most that a last sweep may move a mean, in its SDs, or a variance, relatively."""
    max_sweeps: int = field(default=500, validator=ge(1))
    damping: float = field(default=0.9, validator=[gt(0), le(1)])
    """The share of each update that is taken."""
    memory: int = field(default=5, validator=[ge(1), le(50)])
    """How many earlier sweeps are mixed into an update."""
    side_step: float = field(default=0.5, validator=[gt(0), le(2)])
    """How far a side fit moves ε or a log SD, in its posterior SDs, to see what depends on it."""
    side_tolerance: float = field(default=5e-3, validator=gt(0))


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

    def settle(self, sites: Sites, tolerance: float, learn: bool = True) -> tuple[Sweep, int]:
        """The fixed point, which was the model's last evaluation, and the sweeps that it took."""
        count, sizes = self.model.rows.count, np.array(self.model.sizes)
        weights = np.sqrt(np.concatenate([count, count, sizes / 4]))
        mixer = Mixer(weights, self.settings.damping, self.settings.memory)
        last: Sweep | None = None
        for done in range(1, self.settings.max_sweeps + 1):
            marginals = self._proper(sites)
            if last and (marginals is None or _leapt(last.marginals, marginals)):
                mixer.retreat()
                sites = sites.unpack((sites.packed() + last.sites.packed()) / 2)
                continue
            if marginals is None:  # A borrowed start. Without its negative sites it is proper.
                sites = Sites(np.maximum(sites.precision, 0), sites.shift, sites.log_sd)
                continue
            sweep = self._sweep(sites, marginals, learn)
            if last and max(sweep.mismatch, _moved(last.marginals, sweep.marginals)) < tolerance:
                return sweep, done
            last = sweep
            sites = sites.unpack(mixer.step(sites.packed(), sweep.matched.packed()))
        message = "Expectation propagation did not settle within max_sweeps."
        raise FitFailure("ep_not_converged", message, {"convergence_code": 1})

    def _proper(self, sites: Sites) -> Marginals | None:
        try:
            marginals = self.model.marginals(sites)
        except FitFailure:
            return None
        return marginals if (marginals.eta_variance > 0).all() else None

    def _sweep(self, sites: Sites, marginals: Marginals, learn: bool) -> Sweep:
        count, variance = self.model.rows.count, marginals.eta_variance
        power = np.minimum(count, 1)
        kept = 1 - power * sites.precision * variance
        # An upset's site can be negative, and leave a neighbour's cavity improper. That site waits.
        waiting = kept <= 0
        kept[waiting] = 1
        cavity_mean = (marginals.eta_mean - power * sites.shift * variance) / kept
        cavity_sd = np.sqrt(variance / kept)
        tilted = tilt(cavity_mean, cavity_sd, self.epsilon, power)
        narrowing = 1 / np.maximum(tilted.variance, 1e-12)
        precision = (narrowing - 1) / (power * cavity_sd**2)
        shift = precision * cavity_mean + narrowing * tilted.mean / (power * cavity_sd)
        precision[waiting], shift[waiting] = sites.precision[waiting], sites.shift[waiting]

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
            mismatch=np.inf if waiting.any() else float(np.abs(np.concatenate(gaps)).max()),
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

    def with_lower_sds(self, fit: Sweep, which: Floats, start: Sites | None = None) -> Sweep:
        """A side fit, with the log SDs that `which` marks held a step below the fit's."""
        step = self.settings.side_step * which / np.sqrt(fit.log_sd_information)
        start = evolve(start or fit.sites, log_sd=fit.sites.log_sd - step)
        return self.settle(start, self.settings.side_tolerance, learn=False)[0]


def _leapt(before: Marginals, after: Marginals) -> bool:
    """Whether some η has left the range in which its site was matched."""
    reach = 2 + np.sqrt(before.eta_variance) + np.abs(before.eta_mean) / 2
    return bool((np.abs(after.eta_mean - before.eta_mean) > reach).any())


def _moved(before: Marginals, after: Marginals) -> float:
    variance = np.maximum(after.variance, 1e-12)
    in_mean = np.abs(after.mean - before.mean) / np.sqrt(variance)
    return float(max(in_mean.max(), (np.abs(after.variance - before.variance) / variance).max()))
