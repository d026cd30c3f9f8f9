import numpy as np
import pytest
from attrs import evolve
from scipy.special import expit

from cjlink.errors import InputError
from cjlink.model import Comparisons, FitFailure, Moments
from tests.benchmarks.ep_problems import RealData, ep_ranking, ranking_problem
from tests.workloads import simulate

NO_ROWS = Comparisons.of([], [])


def two_sets(n, within, **options):
    return ranking_problem((n, n), simulate(n, within, 0, 0, **options).problem().within)


def test_every_summary_matches_weighted_draws_from_the_prior():
    problem = two_sets(3, 12, seed=2)
    rng = np.random.default_rng(0)
    size = 400_000
    beta = rng.normal(0, 0.3, (size, 1))
    epsilon = rng.beta(2, 20, (size, 1))
    sds = rng.lognormal(0, 0.5, (size, 2))
    scores = rng.standard_normal((size, 2, 3)) * sds[..., None]
    scores = (scores - scores.mean(axis=2, keepdims=True)).reshape(size, 6)
    rows = problem.rows
    logistic = expit(scores[:, rows.winner] - scores[:, rows.loser] + beta * rows.side)
    weights = np.exp(np.log(epsilon / 2 + (1 - epsilon) * logistic) @ rows.count)
    draws = np.c_[beta, epsilon, sds, scores]
    mean = np.average(draws, 0, weights)
    sd = np.sqrt(np.average((draws - mean) ** 2, 0, weights))

    fit = ep_ranking(problem)

    found = [fit.beta, fit.epsilon, *fit.shape_sd]
    assert np.abs((np.r_[[one.mean for one in found], fit.points] - mean) / sd).max() < 0.15
    assert np.r_[[one.sd for one in found], fit.sd] == pytest.approx(sd, rel=0.15)


def test_draws_are_centred_seeded_and_agree_with_the_summaries():
    problem = two_sets(10, 60)
    fit, more = ep_ranking(problem), ep_ranking(evolve(problem, min_draws=20_000))
    assert (fit.draws.shape, more.draws.shape) == ((1000, 20), (20_000, 20))
    assert np.array_equal(fit.points, more.points)
    assert fit.epsilon == more.epsilon
    assert np.array_equal(fit.draws, ep_ranking(problem).draws)
    assert not np.array_equal(fit.draws, ep_ranking(evolve(problem, seed=1)).draws)
    assert more.draws.reshape(-1, 2, 10).sum(axis=2) == pytest.approx(0, abs=1e-9)
    assert more.draws.mean(axis=0) == pytest.approx(fit.points, abs=0.02)
    assert more.draws.std(axis=0) == pytest.approx(fit.sd, rel=0.02)


def test_what_is_fixed_stays_fixed_and_has_no_sd():
    fit = ep_ranking(evolve(two_sets(5, 20), beta=0.2, epsilon=0.1, shape_sd=1.5))
    assert (fit.beta, fit.epsilon) == (Moments(0.2), Moments(0.1))
    assert fit.shape_sd == (Moments(1.5),) * 2


def test_without_rows_everything_keeps_its_prior():
    fit = ep_ranking(ranking_problem((1, 5), NO_ROWS))
    assert (fit.epsilon.mean, fit.epsilon.sd) == pytest.approx((1 / 11, (10 / 121 / 23) ** 0.5))
    assert [sd.mean for sd in fit.shape_sd] == pytest.approx([np.exp(0.125)] * 2, rel=1e-3)
    assert fit.sd == pytest.approx([0] + [(0.8 * np.exp(0.5)) ** 0.5] * 5, abs=1e-3)


@pytest.mark.parametrize(("size", "count"), [(2, 1), (2, 5000), (30, 1), (12, 100)])
def test_a_perfectly_ordered_set_stays_finite_and_in_order(size, count):
    worse, better = np.triu_indices(size, 1)
    fit = ep_ranking(ranking_problem([size], Comparisons.of(better, worse, True, False, count)))
    assert (np.diff(fit.points) > 0).all()
    assert np.isfinite(fit.draws).all()
    assert 1 < fit.shape_sd[0].mean < 100


def test_plentiful_rows_recover_the_judge():
    fit = ep_ranking(two_sets(30, 30_000, sd=2))
    assert abs(fit.beta.mean - 0.1) < 3 * fit.beta.sd < 0.05
    assert abs(fit.epsilon.mean - 0.05) < 3 * fit.epsilon.sd < 0.015


def test_a_failure_names_the_sampler():
    with pytest.raises(FitFailure, match="bayes_btl@1"):
        ep_ranking(two_sets(5, 20), max_sweeps=2)


def test_too_large_a_set_is_refused():
    with pytest.raises(InputError, match="limit"):
        ep_ranking(ranking_problem([50_000], NO_ROWS))


@pytest.mark.parametrize("name", ["primary-writing", "proofs", "ukp-arguments"])
def test_real_sets_stay_finite(real_data, name):
    fit = ep_ranking(RealData.read(name).phase_a())
    assert np.isfinite(fit.draws).all()
    assert 0 < fit.epsilon.mean < 0.1
