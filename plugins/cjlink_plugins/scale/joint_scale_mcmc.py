"""The joint scale, sampled. The kernel holds its run to the contract's audit gate."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import asdict, astuple, field, frozen
from attrs.validators import ge, le

from cjlink.model import Arrays, FitFailure, Floats, ScaleFit, ScaleProblem, Summary, limits
from cjlink.model.logistic import logistic
from cjlink_plugins.descriptions import HOFFMAN_GELMAN, VEHTARI, audited_nuts_text
from cjlink_plugins.numerics import nuts
from cjlink_plugins.numerics.ep import SparseRows
from cjlink_plugins.scale.belief import Belief, JointScale, Sums, constants_of, scale_fit
from cjlink_plugins.scale.density import Density
from cjlink_plugins.scale.fit import central_fit
from cjlink_plugins.scale.layout import Layout
from cjlink_plugins.scale.model import Model
from cjlink_plugins.scale.settings import CentralSettings
from cjlink_plugins.scale.terms import LAPSES

_ROWS_AT_ONCE = 256


@frozen
class ScaleNutsSettings(nuts.NutsSettings):
    """Beside the sampler's own:

    Parameters
    ----------
    guide : CentralSettings
        Of the EP fit that gives the sampler its coordinates, and the weights of repeats.
    """

    warmup: int = field(default=500, validator=[ge(10), le(1_000_000)])
    draws: int = field(default=3000, validator=ge(10))
    guide: CentralSettings = field(factory=CentralSettings)


class JointScaleMcmc(JointScale[ScaleNutsSettings]):
    """This samples every term and every SD, and its intervals are the draws' quantiles.

    It takes up to 12,000 unknowns, since its coordinates are a dense matrix, and its folder stores
    the draws.
    """

    id = "joint_scale_mcmc"
    version = 1
    summary = "Every set on one scale, sampled and audited. Exact for any design; slow."
    credit = (HOFFMAN_GELMAN, VEHTARI)
    Settings = ScaleNutsSettings

    def describe(self, settings: ScaleNutsSettings, facts: Mapping[str, Any]) -> str:
        return (
            f"The posterior was sampled {audited_nuts_text(settings)}. The weights of any repeats "
            "came from a fit by expectation propagation, and were held fixed."
        )

    def fit(self, problem: ScaleProblem, settings: ScaleNutsSettings) -> ScaleFit:
        model = Model(problem, settings.guide, self.terms)
        mend = "Use a method that does not sample."
        limits.refuse_past(limits.ITEMS_IN_ONE_FIT, model.layout.size, "unknowns to sample", mend)
        guide = central_fit(model)
        density, diagnostics = Density(model, guide), {"controls": asdict(settings)}
        try:
            chains = nuts.sample(density, density.size, settings, problem.seed, problem.workers)
        except RuntimeError as error:
            raise FitFailure("mcmc_failure", f"Sampling failed: {error}", diagnostics) from error
        points = density.point(chains.draws)
        varying = points.log_sd[..., np.ptp(points.log_sd, axis=(0, 1)) > 0]
        judged = np.concatenate([points.x, varying, *points[2:]], axis=-1)
        x, log_sd, log_gaps, logit_epsilon = (np.concatenate(part) for part in points)

        # Single precision halves what is stored, and every figure comes from what is stored.
        mean_square = np.exp(2 * log_sd[:, : len(model.layout.groups)]).mean(axis=0)
        state = {"draws": x.astype(np.float32), "log_sd": np.log(mean_square) / 2}
        belief, sds = Draws(model.layout, state), np.exp(log_sd).mean(axis=0)
        epsilon, factors = logistic(logit_epsilon).sum(axis=1), density.judge_factors(x)
        sharpness, caution = (None if each is None else Summary.empirical(each) for each in factors)
        constants = constants_of(
            belief,
            model.outcomes,
            np.exp(log_gaps).mean(axis=0),
            sds,
            epsilon=float(epsilon.mean()) if LAPSES.is_in(problem) else problem.stated.epsilon,
            epsilon_sd=float(epsilon.std(ddof=1)) if LAPSES.is_in(problem) else np.nan,
            sharpness_sd=float(sds[len(model.layout.groups)]) if sharpness else 0.0,
            caution_sd=float(sds[-1]) if caution else 0.0,
            rho=guide.start.rho,
        )
        return scale_fit(
            belief,
            constants,
            sharpness,
            caution,
            doubtful=np.zeros(problem.n_sets, bool),
            state=state,
            sampler=nuts.diagnose(chains, judged, problem.workers),
            diagnostics=diagnostics
            | {"unknowns": model.layout.size, "guide_settled": guide.settled},
        )

    def belief(self, problem: ScaleProblem, fit: ScaleFit, settings: ScaleNutsSettings) -> Belief:
        return Draws(Layout(problem, self.terms), fit.state)


class Draws(Belief):
    """Draws of the unknowns, which the log sharpnesses follow."""

    def __init__(self, layout: Layout, state: Arrays) -> None:
        self.layout, self.log_sd = layout, state["log_sd"]
        self._all = np.ascontiguousarray(state["draws"].T, float)
        self._x = self._all[: layout.size]
        self.mean = self._x.mean(axis=1)

    def rows(self, rows: SparseRows, about: Floats | None = None) -> Summary:
        return self._summary(rows.compressed(self.layout.size), about)

    def means(self, means: Any, about: Floats) -> Summary:
        return self._summary(means.toarray() - about)

    def sums(self, basis: Floats, weights: Floats) -> Sums:
        deviations = basis @ self._x - (basis @ self.mean)[:, None]
        covariance = deviations @ self._all.T / (self._x.shape[1] - 1)
        return Sums(self._summary(weights @ basis), covariance[:, : len(self._x)], covariance)

    def at_one_unit(self, basis: Floats, sums: Sums) -> Floats:
        unit = self.item_draws().std(axis=1)
        return np.atleast_2d(np.cov(basis @ self._x * (unit.mean() / unit)))

    def item_draws(self) -> Floats:
        return np.asarray(self.layout.item_matrix @ self._x).T

    def _summary(self, rows: Any, about: Floats | None = None) -> Summary:
        origin = 0 if about is None else about @ self._x
        starts = range(0, rows.shape[0], _ROWS_AT_ONCE)
        draws = ((rows[at : at + _ROWS_AT_ONCE] @ self._x - origin).T for at in starts)
        return Summary(*np.hstack([astuple(Summary.empirical(each)) for each in draws]))
