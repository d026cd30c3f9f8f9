"""E3-EP: the joint model's posterior by expectation propagation, checked along the offset."""

from typing import Any

import numpy as np
from attrs import asdict, evolve, field, frozen
from attrs.validators import gt
from scipy.linalg import blas

from cjlink.model import Estimate, FitFailure, Floats, LinkProblem
from cjlink_plugins.numerics.dense import contrast_variance, joint_covariance
from cjlink_plugins.numerics.ep.cseke_heskes import OffsetCheck
from cjlink_plugins.numerics.ep.linear_response import beta_loading, epsilon_loading, learnt_sds
from cjlink_plugins.numerics.ep.propagation import (
    EpModel,
    EpSettings,
    Marginals,
    Propagation,
    Sites,
)
from cjlink_plugins.numerics.gaussian import GaussianEstimator, gaussian_estimate

_USE_MCMC = "Use E3-MCMC, which is exact for any design."


@frozen
class LinkEpSettings(EpSettings):
    learn_shape_sd: bool = True
    """Where the contract estimates the sets' SDs, learn them from all the link's rows."""
    carry_judge_sd: bool = True
    """Widen the posterior by Phase A's uncertainty about the judge, who is still held fixed."""
    max_offset_shift: float = field(default=0.25, validator=gt(0))
    """How far, in SDs, the check may move the offset's mean."""
    max_offset_sd_ratio: float = field(default=1.1, validator=gt(1))
    """By what factor, either way, the check may change the offset's SD."""
    tail_from: float = field(default=3.0, validator=gt(0))
    """How many SDs out the check stops trusting a rise in its own correction."""


class JointModel(EpModel):
    """E3's priors and rows. `covariance` belongs to the last sites that it was given."""

    covariance: Floats

    def __init__(self, problem: LinkProblem) -> None:
        self._problem, prior = problem, problem.offset_prior
        self.rows, self.sizes = problem.within + problem.cross, (problem.n_hub, problem.n_spoke)
        self._bias = problem.judge.beta * self.rows.side
        offset = np.repeat([-1 / problem.n_hub, 1 / problem.n_spoke], self.sizes)
        self._prior_shift = offset * prior.mean / prior.sd**2

    def marginals(self, sites: Sites) -> Marginals:
        rows, spoke = self.rows, slice(self.sizes[0], None)
        self.covariance = np.empty(0)  # Frees the last one before the next is built.
        problem = evolve(self._problem, shape_sd=tuple(np.exp(sites.log_sd)))
        self.covariance = joint_covariance(problem, rows, rows.count * sites.precision)
        shift = rows.count * (sites.shift - sites.precision * self._bias)
        mean = self.covariance @ (rows.spread(shift, problem.n_items) + self._prior_shift)
        variance = self.covariance.diagonal().copy()
        shape_mean, shape_variance = mean.copy(), variance.copy()
        with_offset = self.covariance[spoke, spoke].mean(axis=0)
        shape_mean[spoke] -= mean[spoke].mean()
        shape_variance[spoke] += with_offset.mean() - 2 * with_offset
        return Marginals(
            mean=mean,
            variance=variance,
            eta_mean=rows.contrast(mean) + self._bias,
            eta_variance=contrast_variance(self.covariance, rows.winner, rows.loser),
            shape_mean=shape_mean,
            shape_variance=shape_variance,
        )


class JointOffsetEp(GaussianEstimator[LinkEpSettings]):
    id = "joint_offset_ep"
    version = 1
    summary = "All rows at once, by expectation propagation. Fast, centred and self-checking."
    needs = "rows"
    covers = True
    tolerance = 1e-3
    Settings = LinkEpSettings

    def fit(self, problem: LinkProblem, settings: LinkEpSettings) -> Estimate:
        diagnostics: dict[str, Any] = {"controls": asdict(settings)}
        try:
            mean, covariance = _posterior(problem, settings, diagnostics)
        except FitFailure as failure:
            message = f"{failure.message} {_USE_MCMC}"
            raise FitFailure(failure.code, message, diagnostics | failure.diagnostics) from None
        return gaussian_estimate(problem, mean, covariance, diagnostics)


def _posterior(
    problem: LinkProblem, settings: LinkEpSettings, diagnostics: dict[str, Any]
) -> tuple[Floats, Floats]:
    """The mean and covariance. `diagnostics` is filled on the way, so that a failure keeps it."""
    model, epsilon = JointModel(problem), problem.judge.epsilon
    sd_prior = problem.shape_sd_prior if settings.learn_shape_sd else None
    propagation = Propagation(model, epsilon, sd_prior, settings)
    start = Sites.first(model.rows, epsilon, np.array(problem.shape_sd, float))
    fit, sweeps = propagation.settle(start, settings.tolerance)
    mean, covariance = fit.marginals.mean, model.covariance
    diagnostics |= {"convergence_code": 0, "sweeps": sweeps, "shape_sd": list(problem.shape_sd)}
    if problem.informative:
        _check(OffsetCheck(problem, model.rows, fit, covariance), settings, diagnostics)

    doubts: dict[str, Floats] = {}
    if sd_prior:
        learnt = learnt_sds(propagation, fit)
        mean, doubts["shape_sd"] = learnt.scores, learnt.loadings
        diagnostics["shape_sd"] = learnt.sds.tolist()
    if settings.carry_judge_sd and problem.judge_sd.beta:
        doubts["beta"] = beta_loading(model.rows, fit, covariance, problem.judge_sd.beta)
    if settings.carry_judge_sd and problem.judge_sd.epsilon and epsilon < 1:
        doubts["epsilon"] = epsilon_loading(propagation, fit, problem.judge_sd.epsilon)
    diagnostics["offset_sd_parts"] = _offset_sd_parts(problem.n_hub, covariance, doubts)
    for loadings in doubts.values():
        covariance = blas.dgemm(1, loadings, loadings.T, 1, covariance.T, overwrite_c=True).T
    return mean, covariance


def _check(check: OffsetCheck, settings: LinkEpSettings, diagnostics: dict[str, Any]) -> None:
    (shift, ratio), most = check.departure(settings.tail_from), settings.max_offset_sd_ratio
    diagnostics["offset_check"] = {"shift": shift, "sd_ratio": ratio}
    if not (abs(shift) <= settings.max_offset_shift and 1 / most <= ratio <= most):
        message = (
            "The offset's posterior is too far from a Gaussian, as happens when cross rows are "
            "few or one set wins nearly all of them."
        )
        raise FitFailure("ep_not_gaussian", message)


def _offset_sd_parts(n_hub: int, covariance: Floats, doubts: dict[str, Floats]) -> dict[str, float]:
    """Their squares sum to the offset's variance."""
    parts = {"conditional": float(np.sqrt(covariance[n_hub:, n_hub:].mean()))}
    for name, loadings in doubts.items():
        parts[name] = float(np.linalg.norm(loadings[n_hub:].mean(axis=0)))
    return parts
