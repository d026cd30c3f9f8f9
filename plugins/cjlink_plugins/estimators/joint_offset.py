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
    """E3-MAP runs Newton's method with conjugate gradients from each start, and keeps the best.

    With lapses there can be several modes, and the starts may miss the best. The observed Hessian
    is never repaired. The diagnostic `mode_to_mean` is the first-order distance, −½·H⁻¹·∇ log det
    H, from the offset's mode to its mean, in SDs; it corrects nothing. It fails with
    `optimizer_failure` if no start converges, `gradient_tolerance` if the search stalls, and
    `hessian_not_pd` if it ends at no maximum.
    """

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
        theta = posterior.theta(mode.x)
        likelihood = posterior.likelihood
        with FitFailure.keeping(mode.diagnostics):
            covariance = joint_covariance(problem, likelihood.rows, likelihood.weights(theta))
        diagnostics = mode.diagnostics | {"covariance_jitter": 0}
        return laplace_estimate(problem, likelihood, theta, covariance, diagnostics)
