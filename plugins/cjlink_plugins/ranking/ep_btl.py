"""Phase A without a sampler: scores and β by expectation propagation, ε and the SDs integrated."""

import numpy as np
from attrs import asdict, field, frozen
from attrs.validators import deep_iterable, ge, gt, lt, min_len

from cjlink.model import (
    BetaPrior,
    FitFailure,
    Floats,
    LogNormalPrior,
    Moments,
    NormalPrior,
    Ranker,
    Ranking,
    RankingProblem,
    limits,
)
from cjlink_plugins.numerics.ep.cholesky import SetsModel
from cjlink_plugins.numerics.ep.lapse import LapsePosterior, interpolation, lapse_posterior
from cjlink_plugins.numerics.ep.propagation import EpSettings, Propagation, Sites, Sweep


@frozen
class RankingEpSettings(EpSettings):
    tolerance: float = field(default=1e-3, validator=gt(0))
    draws: int = field(default=1000, validator=ge(2))
    epsilon_quantiles: tuple[float, ...] = field(
        default=(0.5, 0.95, 0.05), validator=deep_iterable([gt(0), lt(1)], min_len(2))
    )
    """The quantiles of ε's posterior that must each have a fit nearby."""
    epsilon_gap: float = field(default=0.6, validator=gt(0))
    """How near, in posterior SDs."""
    max_epsilon_fits: int = field(default=30, validator=ge(2))


@frozen(eq=False)
class _Fit:
    """The posterior given one ε, in which each set's log SD is Normal."""

    epsilon: float
    sweep: Sweep
    side_change: Floats
    """What lowering the SDs did to the packed sites: a start for the next side fit."""
    log_sd_variance: Floats
    sd_loading: Floats
    """How far each score moves with one posterior SD of its set's log SD."""

    @property
    def log_sd_mean(self) -> Floats:
        return self.sweep.sites.log_sd - self.log_sd_variance

    @property
    def log_factor(self) -> float:
        """What integrating over the SDs adds to the log evidence, beyond what its slope sees."""
        variance = self.log_sd_variance
        if not variance.any():
            return 0.0
        return float(((variance + np.log(variance)) / 2 - self.sweep.sites.log_sd).sum())


class _Fitter:
    def __init__(self, problem: RankingProblem, settings: RankingEpSettings) -> None:
        self.model, self._settings, sd = SetsModel(problem), settings, problem.shape_sd
        self._sd_prior = sd if isinstance(sd, LogNormalPrior) else None
        self._sd = np.full(len(problem.sizes), sd.median if isinstance(sd, LogNormalPrior) else sd)
        self.fits: list[_Fit] = []

    def at(self, epsilon: float, tolerance: float) -> _Fit:
        settings, sizes = self._settings, self.model.sizes
        propagation = Propagation(self.model, epsilon, self._sd_prior, settings)
        start = Sites.first(self.model.rows, epsilon, self._sd)
        side_change = np.zeros_like(start.packed())
        if self.fits:
            fitted = np.array([fit.epsilon for fit in self.fits])
            shares = interpolation(fitted, np.clip([epsilon], fitted[0], fitted[-1]))[0]
            start = start.unpack(shares @ [fit.sweep.sites.packed() for fit in self.fits])
            side_change = shares @ [fit.side_change for fit in self.fits]
        sweep, _ = propagation.settle(start, tolerance)
        if self._sd_prior is None:
            return _Fit(epsilon, sweep, side_change, np.zeros(len(sizes)), np.zeros(sum(sizes)))
        # The sets are independent but for β, so one side fit serves them all.
        start = start.unpack(sweep.sites.packed() + side_change)
        side = propagation.with_lower_sds(sweep, np.ones(len(sizes)), start)
        step = side.sites.log_sd - sweep.sites.log_sd
        slope_change = side.log_sd_slope - sweep.log_sd_slope
        mean_change = side.marginals.shape_mean - sweep.marginals.shape_mean
        variance = 1 / np.maximum(-slope_change / step, self._sd_prior.log_sd**-2)
        loading = mean_change * np.repeat(np.sqrt(variance) / step, sizes)
        return _Fit(epsilon, sweep, side.sites.packed() - sweep.sites.packed(), variance, loading)

    def explore(self, prior: BetaPrior) -> LapsePosterior:
        """Add `fits`, in order of ε, until they span its posterior."""
        settings, count = self._settings, self.model.rows.count
        epsilon = prior.a / (prior.a + prior.b)
        for _ in range(settings.max_epsilon_fits):
            self.fits.append(self.at(epsilon, settings.side_tolerance))
            self.fits.sort(key=lambda fit: fit.epsilon)
            fitted = np.array([fit.epsilon for fit in self.fits])
            slopes = np.array([count @ fit.sweep.epsilon_slope for fit in self.fits])
            log_factors = np.array([fit.log_factor for fit in self.fits])
            curvature = float(count @ self.fits[0].sweep.epsilon_slope ** 2)
            lapse = lapse_posterior(prior, fitted, slopes, log_factors, curvature)
            wanted = lapse.quantiles(settings.epsilon_quantiles)
            lacking = np.abs(wanted[:, None] - fitted).min(axis=1) > settings.epsilon_gap * lapse.sd
            if not lacking.any():
                return lapse
            epsilon = float(wanted[lacking][0])
        message = "The posterior of ε was not spanned within max_epsilon_fits."
        raise FitFailure("ep_not_converged", message)


class EpBtl(Ranker[RankingEpSettings]):
    id = "ep_btl"
    version = 1
    summary = "Each set's scores and the shared judge, by expectation propagation."
    Settings = RankingEpSettings

    def fit(self, problem: RankingProblem, settings: RankingEpSettings) -> Ranking:
        n_draws = max(settings.draws, problem.min_draws)
        limits.refuse_past(
            limits.ITEMS_IN_ONE_FIT, max(problem.sizes), "items in one set", "Split the set."
        )
        mend = "Ask for fewer draws, or use an estimator that needs none."
        limits.refuse_past(limits.DRAW_CELLS, n_draws * sum(problem.sizes), "draws × items", mend)
        try:
            return _ranking(problem, settings, n_draws)
        except FitFailure as failure:
            message = f"{failure.message} Use bayes_btl@1 for Phase A, which samples."
            raise FitFailure(failure.code, message, failure.diagnostics) from None


def _ranking(problem: RankingProblem, settings: RankingEpSettings, n_draws: int) -> Ranking:
    fitter = _Fitter(problem, settings)
    if isinstance(problem.epsilon, BetaPrior):
        lapse = fitter.explore(problem.epsilon)
        epsilon, fits = Moments(lapse.mean, lapse.sd), fitter.fits
        centre = fitter.at(lapse.mean, settings.tolerance)
        with_epsilon = lapse.loading(np.array([fit.sweep.marginals.mean for fit in fits]))
        log_sd_with_epsilon = lapse.loading(np.array([fit.log_sd_mean for fit in fits]))
    else:
        epsilon, centre = Moments(problem.epsilon), fitter.at(problem.epsilon, settings.tolerance)
        with_epsilon, log_sd_with_epsilon = np.zeros(sum(problem.sizes) + 1), np.zeros(1)

    marginals, rng = centre.sweep.marginals, np.random.default_rng(problem.seed)
    variance = marginals.variance + with_epsilon**2
    beta_sd = float(np.sqrt(variance[-1])) if isinstance(problem.beta, NormalPrior) else None
    if isinstance(problem.shape_sd, LogNormalPrior):
        log_sd_variance = centre.log_sd_variance + log_sd_with_epsilon**2
        shape_sd = tuple(map(_log_normal, centre.log_sd_mean, log_sd_variance))
    else:
        shape_sd = (Moments(problem.shape_sd),) * len(problem.sizes)
    # The sweeps put each log SD one variance above its mean, which suits the variances.
    excess = np.repeat(np.sqrt(centre.log_sd_variance), problem.sizes)
    points = marginals.shape_mean - excess * centre.sd_loading
    draws = fitter.model.deviations(
        centre.sweep.sites, with_epsilon, centre.sd_loading, n_draws, rng
    )
    draws += points
    return Ranking(
        points=points,
        sd=np.sqrt(variance[:-1] + centre.sd_loading**2),
        draws=draws,
        beta=Moments(float(marginals.mean[-1]), beta_sd),
        epsilon=epsilon,
        shape_sd=shape_sd,
        diagnostics={
            "controls": asdict(settings),
            "epsilon_fits": [fit.epsilon for fit in fitter.fits],
        },
    )


def _log_normal(log_mean: float, log_variance: float) -> Moments:
    mean = float(np.exp(log_mean + log_variance / 2))
    return Moments(mean, mean * float(np.sqrt(np.expm1(log_variance))))
