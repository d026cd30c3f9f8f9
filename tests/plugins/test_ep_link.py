import numpy as np
import pytest
from attrs import evolve
from scipy.special import expit

from cjlink.model import Comparisons, FitFailure, Judge, LinkProblem, NormalPrior, helmert
from tests.benchmarks.ep_problems import SD_PRIOR, RealData, after_phase_a, ep_link, ep_ranking
from tests.workloads import simulate, sparse

NO_ROWS = Comparisons.of([], [])
ESTIMATED = {"shape_sd_prior": SD_PRIOR, "judge_sd": Judge(0.05, 0.03)}


def log_likelihood(rows, theta, judge):
    eta = theta[..., rows.winner] - theta[..., rows.loser] + judge.beta * rows.side
    return np.log(judge.win_probability(expit(eta))) @ rows.count


def two_items(wins, losses, judge, prior_mean=0):
    cross = Comparisons.of([1, 1], [0, 0], [True, False], count=[wins, losses])
    prior = NormalPrior(prior_mean, 5)
    return LinkProblem(
        n_hub=1, n_spoke=1, cross=cross, within=NO_ROWS, judge=judge, offset_prior=prior
    )


@pytest.mark.parametrize(
    ("wins", "losses", "judge"),
    [(30, 20, Judge(0.3, 0.05)), (12.5, 20.5, Judge()), (9000, 3000, Judge(0, 0.1))],
)
def test_two_items_match_quadrature(wins, losses, judge):
    problem = two_items(wins, losses, judge, prior_mean=1)
    offsets = np.linspace(-30, 30, 60_001)
    log_density = log_likelihood(problem.cross, offsets[:, None] * [0, 1], judge)
    log_density -= (offsets - 1) ** 2 / 50
    weights = np.exp(log_density - log_density.max())
    mean = np.average(offsets, weights=weights)
    sd = np.sqrt(np.average((offsets - mean) ** 2, weights=weights))
    offset = ep_link(problem).offset
    assert offset.mean == pytest.approx(mean, abs=0.01 * sd)
    assert offset.sd == pytest.approx(sd, rel=0.02)


def test_halved_ties_carry_half_the_information():
    spoke = np.arange(1, 41)
    ties = Comparisons.of(np.r_[spoke, spoke], np.zeros(80), np.arange(80) < 40, count=0.5)
    problem = evolve(two_items(1, 1, Judge()), n_spoke=40, cross=ties, shape_sd=(1, 1e-3))
    offset = ep_link(problem).offset
    assert offset.mean == pytest.approx(0, abs=1e-4)
    assert offset.sd == pytest.approx(ep_link(two_items(20, 20, Judge())).offset.sd, rel=0.01)


@pytest.mark.parametrize("sd_prior", [None, SD_PRIOR])
def test_a_small_link_matches_importance_sampling(sd_prior):
    problem = simulate(4, 20, 40, -1, seed=3).problem(shape_sd_prior=sd_prior)
    fit = ep_link(problem)
    rng = np.random.default_rng(0)
    size = 200_000
    to_free = helmert.to_free(np.eye(8), 4)
    root = np.linalg.cholesky(to_free.T @ fit.state["covariance"] @ to_free)
    noise = rng.standard_t(6, (size, 7))
    free = fit.items.mean @ to_free + noise @ root.T
    theta = helmert.to_items(free, 4)
    log_weights = log_likelihood(problem.within + problem.cross, theta, problem.judge)
    log_weights += 3.5 * np.log1p(noise**2 / 6).sum(axis=1) - free[:, 0] ** 2 / 50
    for shape in free[:, 1:4], free[:, 4:]:
        log_sd = np.linspace(-2, 2, 21) if sd_prior else np.zeros(1)
        squares = (shape**2).sum(axis=1, keepdims=True) * np.exp(-2 * log_sd)
        log_weights += np.log(np.exp(-squares / 2 - 3 * log_sd - 2 * log_sd**2).sum(axis=1))
    weights = np.exp(log_weights - log_weights.max())
    mean = np.average(theta, 0, weights)
    sd = np.sqrt(np.average((theta - mean) ** 2, 0, weights))
    assert np.abs((fit.items.mean - mean) / sd).max() < 0.1
    assert fit.items.sd == pytest.approx(sd, rel=0.06)


@pytest.mark.parametrize("given", [{"cross": NO_ROWS}, {"judge": Judge(0, 1)}])
@pytest.mark.parametrize("estimated", [{}, ESTIMATED])
def test_without_informative_cross_rows_the_offset_is_its_prior(given, estimated):
    problem = simulate(8, 30, 20, 1).problem(offset_prior=NormalPrior(2, 3), **given, **estimated)
    fit = ep_link(problem)
    assert (fit.offset.mean, fit.offset.sd) == (2, 3)
    assert fit.items.mean[8:].mean() == pytest.approx(2)
    assert fit.state["covariance"][8:, 8:].mean() == pytest.approx(9)


def test_without_any_rows_the_items_keep_their_prior():
    fit = ep_link(simulate(4, 0, 0, 0).problem(shape_sd=(2, 1)))
    assert fit.items.sd**2 == pytest.approx([3] * 4 + [25.75] * 4)


@pytest.mark.parametrize("estimated", [{}, ESTIMATED])
def test_swapping_the_sets_and_renumbering_the_items_only_turns_the_offset(estimated):
    workload = simulate(20, 100, 80, 1)
    swapped = evolve(workload, a=39 - workload.a, b=39 - workload.b)
    one, other = ep_link(workload.problem(**estimated)), ep_link(swapped.problem(**estimated))
    assert other.offset.mean == pytest.approx(-one.offset.mean, abs=1e-6)
    assert other.offset.sd == pytest.approx(one.offset.sd, abs=1e-5)
    assert other.items.mean[::-1] + one.offset.mean == pytest.approx(one.items.mean, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_rounding_in_a_hub_of_one_item_does_not_keep_the_sweeps_going(seed):
    wins = np.random.default_rng(seed).integers(20, 180, 6)
    spoke = np.arange(1, 7)
    cross = Comparisons.of(
        np.r_[spoke, spoke], [0] * 12, [1] * 6 + [0] * 6, count=[*wins, *200 - wins]
    )
    problem = evolve(two_items(1, 1, Judge(0.1, 0.03)), n_spoke=6, cross=cross, **ESTIMATED)
    assert ep_link(problem).diagnostics["sweeps"] < 10


def test_the_sds_are_learnt_from_cross_rows_too():
    problem = simulate(80, 0, 1500, -1, sd=2).problem(shape_sd_prior=SD_PRIOR)
    assert ep_link(problem).diagnostics["shape_sd"] == pytest.approx([2, 2], abs=0.4)
    assert ep_link(problem, learn_shape_sd=False).diagnostics["shape_sd"] == [1, 1]


@pytest.mark.parametrize("judge_sd", [Judge(0.1, 0), Judge(0, 0.02)])
def test_doubt_about_the_judge_adds_what_refitting_shows(judge_sd):
    workload = sparse()
    crossing = (workload.a < 150) != (workload.b < 150)
    hub_first = ~crossing | (workload.a < 150)
    problem = evolve(
        workload, a=workload.a[hub_first], b=workload.b[hub_first], a_won=workload.a_won[hub_first]
    ).problem()
    exact = ep_link(problem).offset
    moved = Judge(0.1 + judge_sd.beta, 0.05 + judge_sd.epsilon)
    change = ep_link(evolve(problem, judge=moved)).offset.mean - exact.mean
    doubted = evolve(problem, judge_sd=judge_sd)
    fit = ep_link(doubted)
    offset = fit.offset
    parts = fit.diagnostics["offset_sd_parts"]
    assert parts["conditional"] == pytest.approx(exact.sd)
    assert np.hypot(*parts.values()) == pytest.approx(offset.sd)
    assert offset.mean == exact.mean
    assert np.sqrt(offset.sd**2 - exact.sd**2) == pytest.approx(abs(change), rel=0.05)
    assert ep_link(doubted, carry_judge_sd=False).offset.sd == exact.sd


def two_modes():
    """One spoke item is level with the hub's best, and also with its worst."""
    hub = np.arange(7)
    steps = Comparisons.of(
        np.r_[hub + 1, hub + 1], np.r_[hub, hub], np.arange(14) < 7, count=np.repeat([800, 200], 7)
    )
    cross = Comparisons.of([8] * 4, [0, 0, 7, 7], [1, 0, 1, 0], count=[15, 15, 15, 15])
    problem = two_items(1, 1, Judge(0, 0.1), prior_mean=5)
    return evolve(problem, n_hub=8, within=steps, cross=cross, shape_sd=(4, 1))


@pytest.mark.parametrize(
    ("problem", "settings", "code"),
    [
        (simulate(40, 300, 200, -5).problem(), {}, "ep_not_gaussian"),
        (simulate(40, 300, 5, 0.7, seed=1).problem(), {}, "ep_not_gaussian"),
        (two_modes(), {}, "ep_not_gaussian"),
        (simulate(10, 30, 30, 1).problem(), {"max_sweeps": 2}, "ep_not_converged"),
    ],
)
def test_a_doubtful_fit_is_refused_and_points_to_the_sampler(problem, settings, code):
    with pytest.raises(FitFailure, match="E3-MCMC") as failure:
        ep_link(problem, **settings)
    assert failure.value.code == code
    assert "controls" in failure.value.diagnostics


def test_the_a_level_links_are_valid(real_data):
    data = RealData.read("alevel-maths")
    ranking = ep_ranking(data.phase_a())
    for spoke in (1, 2, 3):
        fit = ep_link(data.link(0, spoke, **after_phase_a(ranking, 0, spoke)))
        assert fit.diagnostics["offset_check"]["sd_ratio"] == pytest.approx(1, abs=0.01)
