"""Phase A without a sampler: scores and β by expectation propagation, ε and the SDs integrated."""

from functools import partial

import numpy as np
from attrs import asdict, field, frozen
from attrs.validators import ge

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
from cjlink.model.plugin import later_setting
from cjlink_plugins.descriptions import MINKA
from cjlink_plugins.numerics import ep
from cjlink_plugins.numerics.ep.lapse import (
    LapsePosterior,
    LapseSettings,
    span_epsilon,
    start_between,
)
from cjlink_plugins.numerics.ep.linear_response import refit
from cjlink_plugins.numerics.ep.perturbation import PerturbationEngine


@frozen
class RankingEpSettings(LapseSettings):
    draws: int = field(default=1000, validator=ge(2))
    """The fewest joint draws to give."""
    large_from: int = later_setting(0, ge(0))
    """With a set of so many items, ε is found without inverting a matrix. Zero means never."""
    large_samples: int = later_setting(16, ge(1))
    """The perturbation samples from which variances then come."""


class _Fit:
    """The posterior given one ε, in which each set's log SD is Normal. It starts from `others`."""

    def __init__(
        self, propagation: ep.Propagation, epsilon: float, others: list["_Fit"], rough: bool
    ) -> None:
        design = propagation.design
        start = None
        guess: Floats | float = 0.0
        if others:
            shares, start = start_between([other.posterior for other in others], epsilon)
            guess = shares @ [other.site_response for other in others]
        tolerance = propagation.settings.side_tolerance if rough else None
        self.posterior: ep.Posterior = propagation.fit(ep.Wins(epsilon), start, tolerance)

        log_sd = self.posterior.sites.log_sd
        n_items = len(design.group_of)
        self.site_response: Floats | float = 0.0
        self.log_sd_variance = np.zeros_like(log_sd)
        self.sd_loading = np.zeros(n_items)
        self.log_factor = 0.0
        if design.learnt.any():
            # The sets are independent but for β, so one refit serves them all.
            response = refit(propagation, self.posterior, lower_sds=1, guess=guess)
            information = -response.slope / response.log_sd
            variance = 1 / np.maximum(information, design.log_sd_prior_precision)
            steps_in_an_sd = np.sqrt(variance) / response.log_sd
            self.site_response = response.sites
            self.log_sd_variance = variance
            self.sd_loading = response.mean[:n_items] * steps_in_an_sd[design.group_of]
            # What integrating over the SDs adds to the log evidence, beyond what its slope sees.
            self.log_factor = ((variance + np.log(variance)) / 2 - log_sd).sum()
        # The sweeps put each log SD one variance above its mean, which suits the variances.
        self.log_sd_mean = log_sd - self.log_sd_variance


class EpBtl(Ranker[RankingEpSettings]):
    """This approximates the posterior that `bayes_btl@1` samples.

    Each set is one Gaussian block, joined to the others only through the side bias, so the cost
    follows the largest set. Each log SD is taken as Normal given the lapse rate, which is
    integrated over, since its posterior is skewed. Draws are Gaussian and seeded, and no summary
    depends on them. It can fail to settle on large counts that flatly contradict each other, and
    then names `bayes_btl@1`.
    """

    id = "ep_btl"
    version = 1
    summary = "Each set's scores and the shared judge, by expectation propagation."
    description = "It approximated their posterior by expectation propagation (Minka, 2001)."
    credit = (MINKA,)
    tolerance = 1e-3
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


def _beta_mean(problem: RankingProblem) -> float:
    """That of β's prior, or β itself if it is given."""
    return problem.beta.mean if isinstance(problem.beta, NormalPrior) else problem.beta


def _design(problem: RankingProblem, centred: bool = True) -> ep.Design:
    """The unknowns are each set's centred scores and then, if it is estimated, β less its mean."""
    rows = problem.rows
    columns = [rows.winner, rows.loser]
    values = [np.ones(len(rows)), -np.ones(len(rows))]
    border_sd = []
    if isinstance(problem.beta, NormalPrior):
        columns.append(np.full(len(rows), sum(problem.sizes)))
        values.append(rows.side)
        border_sd.append(problem.beta.sd)
    matrix = ep.SparseRows(np.array(columns), np.array(values))

    if isinstance(problem.shape_sd, LogNormalPrior):
        sd, sd_prior = problem.shape_sd.median, problem.shape_sd
    else:
        sd, sd_prior = problem.shape_sd, None
    groups = [
        ep.Group(size, sd, sd_prior, mean="zero" if centred else "random") for size in problem.sizes
    ]
    offset = _beta_mean(problem) * rows.side
    return ep.Design(matrix, rows.count, offset, groups, border_sd=border_sd)


def _lapse_posterior(
    problem: RankingProblem,
    prior: BetaPrior,
    propagation: ep.Propagation,
    settings: RankingEpSettings,
) -> tuple[LapsePosterior, list[_Fit]]:
    """The posterior of ε, and the rough fits that span it."""
    if 0 < settings.large_from <= max(problem.sizes):
        # No row sees a set's mean, so leaving that free changes nothing else.
        design = _design(problem, centred=False)
        engine = PerturbationEngine(design, settings.large_samples, problem.seed)
        propagation = ep.Propagation(design, settings, engine)
    fit_at = partial(_Fit, propagation, rough=True)
    return span_epsilon(prior, fit_at(prior.mean, []), fit_at, settings)


def _ranking(problem: RankingProblem, settings: RankingEpSettings, n_draws: int) -> Ranking:
    design = _design(problem)
    propagation = ep.Propagation(design, settings)

    # ε, and how far the unknowns and the log SDs move with one SD of it.
    if isinstance(problem.epsilon, BetaPrior):
        lapse, fits = _lapse_posterior(problem, problem.epsilon, propagation, settings)
        epsilon = Moments(lapse.mean, lapse.sd)
        with_epsilon = lapse.loading(np.array([fit.posterior.mean for fit in fits]))
        log_sd_with_epsilon = lapse.loading(np.array([fit.log_sd_mean for fit in fits]))
    else:
        fits = []
        epsilon = Moments(problem.epsilon)
        with_epsilon = np.zeros(design.size)
        log_sd_with_epsilon = np.zeros(1)

    # Everything else, from one close fit at ε's mean.
    centre = _Fit(propagation, epsilon.mean, fits, rough=False)
    mean = centre.posterior.mean
    variance = centre.posterior.marginal_variance + with_epsilon**2
    if isinstance(problem.beta, NormalPrior):
        beta = Moments(problem.beta.mean + float(mean[-1]), float(np.sqrt(variance[-1])))
    else:
        beta = Moments(problem.beta)
    if isinstance(problem.shape_sd, LogNormalPrior):
        log_sd_variance = centre.log_sd_variance + log_sd_with_epsilon**2
        shape_sd = tuple(map(_log_normal, centre.log_sd_mean, log_sd_variance))
    else:
        shape_sd = (Moments(problem.shape_sd),) * len(problem.sizes)

    # The scores move as each log SD comes down to its mean.
    items = slice(sum(problem.sizes))
    to_mean_sd = -np.sqrt(centre.log_sd_variance)[design.group_of] * centre.sd_loading
    loadings = np.array([to_mean_sd, with_epsilon[items], centre.sd_loading])
    return Ranking(
        points=mean[items] + to_mean_sd,
        sd=np.sqrt(variance[items] + centre.sd_loading**2),
        draws=_draws(centre.posterior, loadings, n_draws, problem.seed)[:, items],
        beta=beta,
        epsilon=epsilon,
        shape_sd=shape_sd,
        diagnostics={
            "controls": asdict(settings),
            "epsilon_fits": [fit.posterior.epsilon for fit in fits],
        },
    )


def _draws(posterior: ep.Posterior, loadings: Floats, n: int, seed: int) -> Floats:
    """Draws moved by the three rows of `loadings`: always, with ε, and with their own set's SD.

    Stored results are refitted from these draws, so the order of the random numbers is fixed.
    """
    design = posterior.design
    rng = np.random.default_rng(seed)
    for_beta, for_epsilon = rng.standard_normal((n, 2)).T
    noise = np.empty((n, design.size))
    # The last column is β's, if β is estimated. If not, the last set overwrites it.
    noise[:, -1] = for_beta
    for_sds = []
    for span, size in zip(design.spans, design.sizes, strict=True):
        noise[:, span] = rng.standard_normal((n, size))
        for_sds.append(rng.standard_normal(n))
    draws = posterior.draws_from(noise)
    for span, for_sd in zip(design.spans, for_sds, strict=True):
        draws[:, span] += np.c_[np.ones(n), for_epsilon, for_sd] @ loadings[:, span]
    return draws


def _log_normal(log_mean: float, log_variance: float) -> Moments:
    mean = float(np.exp(log_mean + log_variance / 2))
    return Moments(mean, mean * float(np.sqrt(np.expm1(log_variance))))
