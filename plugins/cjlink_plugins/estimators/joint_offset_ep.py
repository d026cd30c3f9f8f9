"""E3-EP: the joint model's posterior by expectation propagation, checked along the offset."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from attrs import asdict, field, frozen
from attrs.validators import gt
from scipy.linalg import blas

from cjlink.model import Estimate, FitFailure, Floats, LinkProblem
from cjlink_plugins.descriptions import MINKA, joint_text
from cjlink_plugins.numerics import ep
from cjlink_plugins.numerics.ep.cseke_heskes import ContrastCheck
from cjlink_plugins.numerics.ep.linear_response import (
    epsilon_loading,
    integrate_sds,
    offset_loading,
)
from cjlink_plugins.numerics.gaussian import GaussianEstimator, gaussian_estimate

USE_MCMC = "Use E3-MCMC, which is exact for any design."


@frozen
class LinkEpSettings(ep.EpSettings):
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


class JointOffsetEp(GaussianEstimator[LinkEpSettings]):
    """This is E3-EP under `standard@1`: the posterior mean of E3's model, without a sampler.

    Equal judgements share a site, and moments come from a trapezoid rule whose step shrinks as the
    uncertainty widens. All sites move at once, with damping and the acceleration of Anderson
    (1965). With `learn_shape_sd` and `carry_judge_sd` off, it approximates just what E3-MCMC
    samples. The diagnostic `offset_sd_parts` says what each adds to the offset's SD, and `shape_sd`
    gives the two SDs that were used.

    With few cross rows, or one set winning nearly all, lapses give the offset a long tail. So
    `offset_check` retraces its posterior across the whole prior, with the cross rows' true
    likelihoods. It holds the judge and the SDs still, and examines no single item. The fit fails
    with `ep_not_gaussian` if that moves the offset too far or the SDs have no single peak, and with
    `ep_not_converged` if the sweeps do not settle.
    """

    id = "joint_offset_ep"
    version = 1
    summary = "All rows at once, by expectation propagation. Fast, centred and self-checking."
    credit: ClassVar[tuple[str, ...]] = (MINKA,)
    needs = "rows"
    covers = True
    tolerance = 1e-3
    Settings = LinkEpSettings

    def describe(self, settings: LinkEpSettings, facts: Mapping[str, Any]) -> str:
        how = "by expectation propagation (Minka, 2001)"
        text = joint_text(how, facts, settings.learn_shape_sd)
        if settings.carry_judge_sd and facts["judge_estimated"]:
            text += " Its intervals were widened for the uncertainty of the judge's parameters."
        return text

    def fit(self, problem: LinkProblem, settings: LinkEpSettings) -> Estimate:
        diagnostics: dict[str, Any] = {"controls": asdict(settings)}
        try:
            mean, covariance = _posterior(problem, settings, diagnostics)
        except FitFailure as failure:
            message = f"{failure.message} {USE_MCMC}"
            raise FitFailure(failure.code, message, diagnostics | failure.diagnostics) from None
        return gaussian_estimate(problem, mean, covariance, diagnostics)


def _posterior(
    problem: LinkProblem, settings: LinkEpSettings, diagnostics: dict[str, Any]
) -> tuple[Floats, Floats]:
    """The mean and covariance. `diagnostics` is filled on the way, so that a failure keeps it."""
    rows = problem.within + problem.cross
    prior = problem.offset_prior
    judge_sd = problem.judge_sd
    sd_prior = problem.shape_sd_prior if settings.learn_shape_sd else None
    hub = ep.Group(problem.n_hub, problem.shape_sd[0], sd_prior, mean="zero")
    spoke = ep.Group(problem.n_spoke, problem.shape_sd[1], sd_prior, mean="flat")
    # δ, as weights on the items.
    offset = np.repeat([-1 / hub.size, 1 / spoke.size], [hub.size, spoke.size])
    signs = np.broadcast_to([[1.0], [-1.0]], (2, len(rows)))
    design = ep.Design(
        rows=ep.SparseRows(np.array([rows.winner, rows.loser]), signs),
        count=rows.count,
        offset=problem.judge.beta * rows.side,
        groups=[hub, spoke],
        terms=[ep.RankOne(offset, prior.sd**-2.0, prior.mean)],
    )

    propagation = ep.Propagation(design, settings)
    fit = propagation.fit(ep.Wins(problem.judge.epsilon))
    diagnostics |= {"convergence_code": 0, "sweeps": fit.sweeps, "shape_sd": [hub.sd, spoke.sd]}
    if problem.informative:
        in_spoke = np.repeat([0.0, 1.0], [hub.size, spoke.size])
        _check(ContrastCheck(fit, offset, in_spoke, prior), settings, diagnostics)

    # What was held still: each loading L on it adds L Lᵀ to the covariance.
    loadings: dict[str, Floats] = {}
    if settings.carry_judge_sd and judge_sd.beta:
        loadings["beta"] = offset_loading(fit, judge_sd.beta * rows.side)
    # Taken before any refit, while the last sweep's matrix is still at hand.
    covariance = fit.covariance()
    mean = fit.mean
    if sd_prior:
        sds, mean, on_sds = integrate_sds(propagation, fit)
        loadings = {"shape_sd": on_sds} | loadings
        diagnostics["shape_sd"] = sds.tolist()
    if settings.carry_judge_sd and judge_sd.epsilon and fit.epsilon < 1:
        loadings["epsilon"] = epsilon_loading(propagation, fit, judge_sd.epsilon)

    parts = {"conditional": float(np.sqrt(offset @ covariance @ offset))}
    for name, loading in loadings.items():
        parts[name] = float(np.linalg.norm(offset @ loading))
        covariance = blas.dgemm(1, loading, loading.T, 1, covariance.T, overwrite_c=True).T
    diagnostics["offset_sd_parts"] = parts
    return mean, covariance


def _check(check: ContrastCheck, settings: LinkEpSettings, diagnostics: dict[str, Any]) -> None:
    shift, ratio = check.departure(settings.tail_from)
    diagnostics["offset_check"] = {"shift": shift, "sd_ratio": ratio}
    mean_holds = abs(shift) <= settings.max_offset_shift
    sd_holds = 1 / settings.max_offset_sd_ratio <= ratio <= settings.max_offset_sd_ratio
    if not (mean_holds and sd_holds):
        raise not_gaussian({})


def not_gaussian(diagnostics: dict[str, Any]) -> FitFailure:
    message = (
        "The offset's posterior is too far from a Gaussian, as happens when cross rows are "
        "few or one set wins nearly all of them."
    )
    return FitFailure("ep_not_gaussian", message, diagnostics)
