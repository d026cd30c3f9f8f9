"""An estimator from outside cjlink: the offset's posterior on a grid, as a Gaussian."""

import numpy as np
from attrs import field, frozen
from attrs.validators import ge

from cjlink import hookimpl
from cjlink.model import OFFSET_ONLY, Estimate, FitFailure, LinkProblem, Register
from cjlink_plugins.numerics.gaussian import GaussianEstimator, gaussian_estimate
from cjlink_plugins.numerics.likelihood import Likelihood


@frozen
class GridSettings:
    nodes: int = field(default=2001, validator=ge(11))
    reach: float = field(default=5.0, validator=ge(1))  # in prior SDs


class GridOffset(GaussianEstimator[GridSettings]):
    id = "example_offset"
    version = 1
    summary = "The offset on a grid, with Phase A's scores held fixed."
    needs = "points"
    uncertainty_scope = OFFSET_ONLY
    Settings = GridSettings

    def fit(self, problem: LinkProblem, settings: GridSettings) -> Estimate:
        in_spoke = np.repeat([0.0, 1.0], [problem.n_hub, problem.n_spoke])
        likelihood, prior = Likelihood(problem.cross, problem.judge), problem.offset_prior
        z = np.linspace(-settings.reach, settings.reach, settings.nodes)
        grid = prior.mean + prior.sd * z
        log_density = -0.5 * z**2 + [
            likelihood.terms(problem.points + offset * in_spoke).log_p @ problem.cross.count
            for offset in grid
        ]
        weights = np.exp(log_density - log_density.max())
        mean = np.average(grid, weights=weights)
        variance = np.average((grid - mean) ** 2, weights=weights)
        if variance < (grid[1] - grid[0]) ** 2:
            raise FitFailure("grid_too_coarse", "The posterior is narrower than a step. Add nodes.")
        covariance = variance * np.outer(in_spoke, in_spoke)
        return gaussian_estimate(problem, problem.points + mean * in_spoke, covariance, {})


@hookimpl
def register_plugins(register: Register) -> None:
    register(GridOffset())
