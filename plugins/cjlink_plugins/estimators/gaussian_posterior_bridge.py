"""E2: each set's Phase A posterior as a full Gaussian, updated by the cross rows alone."""

from typing import Any

import numpy as np
from attrs import field, frozen
from attrs.validators import deep_iterable, ge, min_len
from scipy.linalg import blas, lapack

from cjlink.model import Estimate, FitFailure, Floats, LinkProblem, helmert
from cjlink_plugins.numerics.dense import add_information, cholesky_in_place
from cjlink_plugins.numerics.gaussian import GaussianEstimator, laplace_estimate
from cjlink_plugins.numerics.likelihood import Likelihood
from cjlink_plugins.numerics.mode import Mode, ModeSettings, find_mode
from cjlink_plugins.numerics.posterior import WhitenedPosterior

_DRAWS_AT_ONCE = 2048


@frozen
class BridgeSettings(ModeSettings):
    jitter_ladder: tuple[float, ...] = field(
        default=(0.0, 1e-12, 1e-10, 1e-8, 1e-6), validator=deep_iterable(ge(0), min_len(1))
    )
    """A covariance with no Cholesky factor gets the least of these that gives it one, which is
    recorded."""


@frozen(eq=False)
class Bridge:
    """u ~ N(μ, Σ). `factor` is H·chol(Σ), which takes whitened coordinates to centred scores."""

    shape: Floats
    factor: Floats
    diagnostics: dict[str, Any]


def bridge(draws: Floats, ladder: tuple[float, ...]) -> Bridge:
    """The Gaussian with the draws' moments, at the least jitter that gives it a Cholesky factor."""
    mean, covariance = _reduced_moments(draws)
    largest_variance = float(covariance.diagonal().max(initial=0))
    scale = largest_variance if largest_variance > 0 else 1.0
    rounding = len(mean) * np.finfo(float).eps * scale
    for jitter in sorted(ladder):
        stabilised = covariance + jitter * scale * np.eye(len(mean))
        try:
            lower = np.asarray(np.linalg.cholesky(stabilised), np.float64)
        except np.linalg.LinAlgError:
            continue
        # A singular matrix can factor by luck of rounding, and then the result would be noise.
        if jitter > 0 or (lower.diagonal() ** 2 > rounding).all():
            diagnostics = {
                "draws": len(draws),
                "scale": scale,
                "jitter": jitter * scale,
                "mean": mean,
                "covariance": stabilised,
            }
            factor = np.ascontiguousarray(helmert.to_shape(lower.T).T)
            return Bridge(helmert.to_shape(mean), factor, diagnostics)
    message = "The draws' covariance has no Cholesky factor at any jitter on the ladder."
    raise FitFailure("bridge_jitter_exhausted", message)


def _reduced_moments(draws: Floats) -> tuple[Floats, Floats]:
    size = draws.shape[1] - 1
    covariance = np.zeros((size, size))
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        # Measured from the first draw, so that constant draws have exactly no variance.
        varies = np.ptp(draws, axis=0) > 0
        centre = draws[0] + np.where(varies, draws.mean(axis=0) - draws[0], 0)
        for start in range(0, len(draws), _DRAWS_AT_ONCE):
            reduced = helmert.to_reduced(draws[start : start + _DRAWS_AT_ONCE] - centre)
            covariance += reduced.T @ reduced
        covariance /= len(draws) - 1
    if len(draws) < 2 or not np.isfinite(covariance).all():
        raise FitFailure("bridge_covariance_invalid", "The draws have no finite covariance.")
    return helmert.to_reduced(centre), covariance


class BridgePosterior(WhitenedPosterior):
    """E2: the cross rows alone, under the offset's prior and each set's bridge."""

    def __init__(self, problem: LinkProblem, hub: Bridge, spoke: Bridge) -> None:
        self.likelihood = Likelihood(problem.cross, problem.judge)
        self.origin = np.r_[hub.shape, problem.offset_prior.mean + spoke.shape]
        self._hub, self._spoke = hub.factor, spoke.factor
        self._n_hub = problem.n_hub
        self._offset_sd = problem.offset_prior.sd

    def forward(self, x: Floats) -> Floats:
        hub = self._hub @ x[1 : self._n_hub]
        spoke = self._offset_sd * x[0] + self._spoke @ x[self._n_hub :]
        return np.concatenate([hub, spoke])

    def backward(self, gradient: Floats) -> Floats:
        hub, spoke = gradient[: self._n_hub], gradient[self._n_hub :]
        offset = self._offset_sd * spoke.sum(axis=0, keepdims=True)
        return np.concatenate([offset, self._hub.T @ hub, self._spoke.T @ spoke])

    def hessian(self, x: Floats) -> Floats:
        """I + Bᵀ G B, for the cross rows' information G."""
        weights = self.likelihood.weights(self.theta(x))
        n_items = len(self.origin)
        information = add_information(np.zeros((n_items, n_items)), self.likelihood.rows, weights)
        hessian = self.backward(self.backward(information).T)
        hessian[np.diag_indices(self.size)] += 1
        return hessian

    def item_covariance(self, upper: Floats) -> Floats:
        """B H⁻¹ Bᵀ, from the Cholesky factor of H."""
        to_items = np.zeros((len(self.origin), self.size), order="F")
        to_items[: self._n_hub, 1 : self._n_hub] = self._hub
        to_items[self._n_hub :, 0] = self._offset_sd
        to_items[self._n_hub :, self._n_hub :] = self._spoke
        root: Floats = blas.dtrsm(1.0, upper, to_items, side=1, overwrite_b=True)  # B U⁻¹.
        return root @ root.T


class GaussianPosteriorBridge(GaussianEstimator[BridgeSettings]):
    """E2 finds its mode as E3-MAP does, and can fail in the same ways.

    It also fails with `bridge_covariance_invalid` or `bridge_jitter_exhausted` if the draws have no
    usable covariance.
    """

    id = "gaussian_posterior_bridge"
    version = 1
    summary = "Phase A's joint draws as Gaussians, updated by the cross rows, at the mode."
    description = (
        "It took a Gaussian approximation to each set's within-set posterior as its prior, "
        "updated it with the cross-set judgements alone, and gave the mode with Laplace "
        "intervals."
    )
    needs = "draws"
    Settings = BridgeSettings

    def fit(self, problem: LinkProblem, settings: BridgeSettings) -> Estimate:
        diagnostics: dict[str, Any] = {"bridge": {}}
        with FitFailure.keeping(diagnostics):
            hub_draws, spoke_draws = problem.draws
            hub = bridge(hub_draws, settings.jitter_ladder)
            diagnostics["bridge"]["hub"] = hub.diagnostics
            spoke = bridge(spoke_draws, settings.jitter_ladder)
            diagnostics["bridge"]["spoke"] = spoke.diagnostics
            diagnostics["covariance_jitter"] = max(
                hub.diagnostics["jitter"], spoke.diagnostics["jitter"]
            )

            posterior = BridgePosterior(problem, hub, spoke)
            mode = find_mode(posterior, settings)
            diagnostics |= mode.diagnostics
            upper = cholesky_in_place(_record_hessians(posterior, mode).copy())
        theta = posterior.theta(mode.x)
        covariance = posterior.item_covariance(upper)
        return laplace_estimate(problem, posterior.likelihood, theta, covariance, diagnostics)


def _record_hessians(posterior: BridgePosterior, mode: Mode) -> Floats:
    """Add one Hessian for each distinct end point to the diagnostics; return the selected one."""
    records = mode.diagnostics["optimization"]["attempts"]
    distinct: list[int] = []
    for index in (mode.selected, *range(len(records))):
        x = mode.attempts[index].x
        same = [i for i in distinct if np.allclose(mode.attempts[i].x, x, rtol=0, atol=1e-4)]
        if same:
            twin = same[0]
        else:
            twin = index
            distinct.append(index)
            hessian = posterior.hessian(x)
            records[index] |= {"hessian": hessian, "rcond": _reciprocal_condition(hessian)}
        records[index] |= {"hessian_of_attempt": twin, "rcond": records[twin]["rcond"]}
    selected: Floats = records[mode.selected]["hessian"]
    return selected


def _reciprocal_condition(hessian: Floats) -> float | None:
    """None if it is not positive definite."""
    upper, failed = lapack.dpotrf(hessian)
    if failed:
        return None
    rcond, _ = lapack.dpocon(upper, np.linalg.norm(hessian, 1))
    return float(rcond)
