"""E3-MAP: the mode of the single-use joint model, with Laplace uncertainty."""

from collections.abc import Mapping
from typing import Any

from cjlink.model import Estimate, FitFailure, LinkProblem
from cjlink_plugins.descriptions import joint_text
from cjlink_plugins.numerics.dense import joint_covariance
from cjlink_plugins.numerics.gaussian import GaussianEstimator, laplace_estimate
from cjlink_plugins.numerics.mode import ModeSettings, find_mode
from cjlink_plugins.numerics.posterior import JointPosterior


class JointOffset(GaussianEstimator[ModeSettings]):
    id = "joint_offset"
    version = 1
    summary = "All rows at once, at the posterior mode. Fast, but off centre on sparse designs."
    needs = "rows"
    Settings = ModeSettings

    def describe(self, settings: ModeSettings, facts: Mapping[str, Any]) -> str:
        return joint_text("and gave the posterior mode with Laplace intervals", facts)

    def fit(self, problem: LinkProblem, settings: ModeSettings) -> Estimate:
        posterior = JointPosterior(problem)
        mode = find_mode(posterior, settings)
        theta, likelihood = posterior.theta(mode.x), posterior.likelihood
        with FitFailure.keeping(mode.diagnostics):
            covariance = joint_covariance(problem, likelihood.rows, likelihood.weights(theta))
        diagnostics = mode.diagnostics | {"covariance_jitter": 0}
        return laplace_estimate(problem, likelihood, theta, covariance, diagnostics)
