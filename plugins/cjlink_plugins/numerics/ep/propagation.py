"""Expectation propagation (Minka, 2001), with one Gaussian site for each judgement.

All sites are updated at once. A row of count k is k identical sites, and its cavity removes
min(k, 1) of one. Where the groups' SDs have a prior, they are learnt in the same sweeps.
"""

import numpy as np
from attrs import field, frozen
from attrs.validators import ge, gt, le

from cjlink.model import FitFailure
from cjlink_plugins.numerics.ep.anderson import Anderson
from cjlink_plugins.numerics.ep.cholesky import CholeskyEngine
from cjlink_plugins.numerics.ep.design import Design, Sites
from cjlink_plugins.numerics.ep.posterior import Posterior
from cjlink_plugins.numerics.ep.tilted import tilt

_LONGEST_LOG_SD_STEP = 0.5


@frozen
class EpSettings:
    """How the sweeps run.

    Parameters
    ----------
    tolerance : float
        The most that a last sweep may move a mean, in its SDs, or a variance, relatively.
    max_sweeps : int
    damping : float
        The share of each update that is taken.
    memory : int
        How many earlier sweeps Anderson acceleration draws on.
    side_step : float
        How far a sensitivity refit moves ε or a log SD, in its posterior SDs.
    side_tolerance : float
        The tolerance of such a refit.
    """

    tolerance: float = field(default=1e-4, validator=gt(0))
    max_sweeps: int = field(default=500, validator=ge(1))
    damping: float = field(default=0.9, validator=[gt(0), le(1)])
    memory: int = field(default=5, validator=[ge(1), le(50)])
    side_step: float = field(default=0.5, validator=[gt(0), le(2)])
    side_tolerance: float = field(default=5e-3, validator=gt(0))


class Propagation:
    """Fits one design, at any lapse rate.

    Parameters
    ----------
    design : Design
    settings : EpSettings
    """

    def __init__(self, design: Design, settings: EpSettings) -> None:
        self.design, self.settings, self._engine = design, settings, CholeskyEngine(design)

    def fit(
        self, epsilon: float, start: Sites | None = None, rough: bool = False, learn: bool = True
    ) -> Posterior:
        """Sweep to the fixed point.

        Parameters
        ----------
        epsilon : float
            The lapse rate.
        start : Sites, optional
            Those of a fit nearby.
        rough : bool
            Stop at `side_tolerance`, and not at `tolerance`.
        learn : bool
            If false, every SD stays where it starts.

        Returns
        -------
        Posterior

        Raises
        ------
        FitFailure
            `ep_not_converged`, after `max_sweeps`.
        """
        design, settings, sites = self.design, self.settings, start or self._first_sites(epsilon)
        tolerance = settings.side_tolerance if rough else settings.tolerance
        weights = np.sqrt(np.concatenate([design.count, design.count, design.sizes / 4]))
        anderson = Anderson(weights, settings.damping, settings.memory)
        last: Posterior | None = None
        for sweeps in range(1, settings.max_sweeps + 1):
            posterior = self._if_proper(sites, epsilon)
            if last and (posterior is None or _overshot(last, posterior)):
                anderson.restart()
                sites = sites.unpack((np.concatenate(sites) + np.concatenate(last.sites)) / 2)
            elif posterior is None:  # A borrowed start. Without its negative sites it is proper.
                sites = sites._replace(precision=np.maximum(sites.precision, 0))
            else:
                matched, mismatch = _match_moments(posterior, learn)
                if last and mismatch < tolerance and _change(last, posterior) < tolerance:
                    posterior.sweeps = sweeps
                    return posterior
                last = posterior
                sites = sites.unpack(anderson.step(np.concatenate(sites), np.concatenate(matched)))
        message = "Expectation propagation did not settle within max_sweeps."
        raise FitFailure("ep_not_converged", message, {"convergence_code": 1})

    def _first_sites(self, epsilon: float) -> Sites:
        """About the likelihood's expansion at η = 0, from which scores grow without overshoot."""
        slope = np.full(len(self.design.count), (1 - epsilon) / 2)
        return Sites(0.8 * slope**2, slope, np.log([group.sd for group in self.design.groups]))

    def _if_proper(self, sites: Sites, epsilon: float) -> Posterior | None:
        try:
            posterior = Posterior(self._engine, sites, epsilon)
        except FitFailure:
            return None
        return posterior if (posterior.eta_variance > 0).all() else None


def _match_moments(posterior: Posterior, learn: bool) -> tuple[Sites, float]:
    """The sites that match each tilted distribution, and how far off the present ones are.

    The tilted distributions also give the posterior its `epsilon_slope`.
    """
    design, sites, variance = posterior.design, posterior.sites, posterior.eta_variance
    power = np.minimum(design.count, 1)
    kept = 1 - power * sites.precision * variance
    # An upset's site can be negative, and leave a neighbour's cavity improper. That site waits.
    waiting = kept <= 0
    kept[waiting] = 1
    cavity_mean = (posterior.eta_mean - power * sites.shift * variance) / kept
    cavity_sd = np.sqrt(variance / kept)
    tilted = tilt(cavity_mean, cavity_sd, posterior.epsilon, power)
    posterior.epsilon_slope = tilted.epsilon_slope
    narrowing = 1 / np.maximum(tilted.variance, 1e-12)
    precision = (narrowing - 1) / (power * cavity_sd**2)
    shift = precision * cavity_mean + narrowing * tilted.mean / (power * cavity_sd)
    precision[waiting], shift[waiting] = sites.precision[waiting], sites.shift[waiting]

    stiffer = design.count * (precision - sites.precision)
    pull = design.count * (shift - sites.shift) - stiffer * posterior.eta_mean
    gaps, log_sd = [stiffer * variance, pull * np.sqrt(variance)], sites.log_sd
    if learn and design.learnt.any():
        # Aim for the root mean square of the SD, which lies where the slope is −1, not the mode.
        slope, information = posterior.log_sd_derivatives
        step = design.learnt * (slope + 1) / information
        log_sd = log_sd + np.clip(step, -_LONGEST_LOG_SD_STEP, _LONGEST_LOG_SD_STEP)
        gaps.append(step * np.sqrt(information))
    mismatch = np.inf if waiting.any() else np.abs(np.concatenate(gaps)).max(initial=0)
    return Sites(precision, shift, log_sd), mismatch


def _overshot(before: Posterior, after: Posterior) -> bool:
    """Whether some η has left the range in which its site was matched."""
    reach = 2 + np.sqrt(before.eta_variance) + np.abs(before.eta_mean) / 2
    return bool((np.abs(after.eta_mean - before.eta_mean) > reach).any())


def _change(before: Posterior, after: Posterior) -> float:
    # The floor hides the rounding error of an unknown that is held at zero.
    old, new = np.maximum([before.marginal_variance, after.marginal_variance], 1e-12)
    in_mean = np.abs(after.mean - before.mean) / np.sqrt(new)
    return float(max(in_mean.max(), (np.abs(new - old) / new).max()))
