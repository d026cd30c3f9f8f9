import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.special import expit

from cjlink.model import FitFailure, LogNormalPrior
from cjlink_plugins.numerics import ep
from cjlink_plugins.numerics.ep.cholesky import CholeskyEngine
from cjlink_plugins.numerics.ep.design import Sites
from cjlink_plugins.numerics.ep.linear_response import integrate_sds, offset_loading

TIGHT = ep.EpSettings(tolerance=1e-9, side_tolerance=1e-9, side_step=0.05)


def dense(rows, size):
    return sum(
        np.eye(size)[columns] * values[:, None] for columns, values in zip(*rows, strict=True)
    )


def random_design(seed, apart, border):
    """Four groups. Rows join the first two, a term the last two, and all unless they are apart."""
    rng, n, size = np.random.default_rng(seed), 60, 12 + border
    groups = [
        ep.Group(4, 1.5, mean="zero"),
        ep.Group(1, 0.7),
        ep.Group(4, 0.8, mean="flat"),
        ep.Group(3, 1.2, mean="zero" if seed % 2 else "random"),
    ]
    low, high = np.array([[0, 5], [5, 9], [9, 12]] if apart else [[0, 12]] * 3)[np.arange(n) % 3].T
    columns = np.r_[
        rng.integers(low, high, (3, n)), rng.integers(size - (border or 1), size, (1, n))
    ]
    values = rng.normal(size=(4, n))
    values[3] *= bool(border) * (rng.random(n) < 0.7)
    between_means = np.repeat([0, 1 / 4, -1 / 3, 0], [5, 4, 3, border])
    negative = np.r_[rng.normal(size=5), np.zeros(7), rng.normal(size=border)]
    terms = [
        ep.RankOne(between_means, 0.3, 1.0),
        ep.RankOne(negative, -0.2 / (negative @ negative)),
    ]
    count, offset = rng.choice([0.5, 1, 3], n), rng.normal(0, 0.3, n)
    rows = ep.SparseRows(columns, values)
    return ep.Design(rows, count, offset, groups, terms, [0.4, 0.9][:border])


def brute_force(design, sites):
    """The mean and covariance, by inversion in a basis of the space that the constraints leave."""
    a, weights = dense(design.rows, design.size), design.count * sites.precision
    sds = np.r_[np.repeat(np.exp(sites.log_sd), design.sizes), design.border_sd]
    precision = np.diag(sds**-2) + a.T @ (weights[:, None] * a)
    shift, constraints = a.T @ (design.count * sites.shift - weights * design.offset), []
    for group, span in zip(design.groups, design.spans, strict=True):
        if group.mean == "flat":
            precision[span, span] -= group.sd**-2 / group.size
        if group.mean == "zero":
            constraints.append(np.eye(design.size)[span].sum(axis=0))
    for vector, term_precision, mean in design.terms:
        precision += term_precision * np.outer(vector, vector)
        shift += term_precision * mean * vector
    basis = null_space(np.array(constraints))
    covariance = basis @ np.linalg.inv(basis.T @ precision @ basis) @ basis.T
    return covariance @ shift, covariance


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize("border", [0, 1, 2])
def test_every_answer_matches_dense_algebra(seed, apart, border):
    design, rng = random_design(seed, apart, border), np.random.default_rng(seed)
    fit, size = ep.Propagation(design, ep.EpSettings()).fit(ep.Wins(0.1)), design.size
    mean, covariance = brute_force(design, fit.sites)
    weights = rng.normal(size=(3, size))
    other = ep.SparseRows(rng.integers(size, size=(5, 30)), rng.normal(size=(5, 30)))

    assert fit.mean == pytest.approx(mean, abs=1e-10)
    assert fit.marginal_variance == pytest.approx(covariance.diagonal())
    assert fit.contrast(weights)[0] == pytest.approx(weights @ mean)
    assert fit.contrast(weights)[1] == pytest.approx(weights @ covariance @ weights.T)
    for rows, found in (design.rows, fit.eta_variance), (other, fit.variance(other)):
        assert found == pytest.approx(np.diag(dense(rows, size) @ covariance @ dense(rows, size).T))
    for _ in range(2):  # Overwriting a covariance must not reach the next one.
        found = fit.covariance()
        assert found == pytest.approx(covariance, abs=1e-10)
        found[:] = 0
    root = fit.draws_from(np.eye(size)) - mean
    assert root.T @ root == pytest.approx(covariance, abs=1e-10)


@pytest.mark.parametrize("epsilon", [0, 0.2])
def test_each_site_matches_its_tilted_distribution(epsilon):
    design, eta = random_design(0, True, 1), np.linspace(-30, 30, 3001)[:, None]
    fit, power = ep.Propagation(design, TIGHT).fit(ep.Wins(epsilon)), np.minimum(design.count, 1)
    log_site = fit.sites.shift * eta - fit.sites.precision * eta**2 / 2
    log_p = np.log(epsilon / 2 + (1 - epsilon) * expit(eta))
    tilted = np.exp(power * (log_p - log_site) - (eta - fit.eta_mean) ** 2 / fit.eta_variance / 2)
    z = (eta - fit.eta_mean) / np.sqrt(fit.eta_variance)
    assert np.average(z, 0, tilted) == pytest.approx(0, abs=1e-5)
    assert np.average(z**2, 0, tilted) == pytest.approx(1, abs=1e-5)


def test_draws_are_seeded_and_have_the_posteriors_moments():
    fit = ep.Propagation(random_design(0, True, 1), ep.EpSettings()).fit(ep.Wins(0.1))
    draws, again = (fit.draws(20_000, np.random.default_rng(0)) for _ in range(2))
    assert np.array_equal(draws, again)
    standard_errors = np.sqrt(fit.marginal_variance / len(draws))
    assert (np.abs(draws.mean(axis=0) - fit.mean) < 4 * standard_errors).all()
    assert draws.var(axis=0) == pytest.approx(fit.marginal_variance, rel=0.04)
    assert draws[:, :4].sum(axis=1) == pytest.approx(0, abs=1e-12)


def test_blocks_give_what_one_matrix_gives():
    apart = random_design(1, True, 2)
    joining = ep.RankOne(np.ones(apart.size), 0)
    parts = apart.rows, apart.count, apart.offset, apart.groups
    whole = ep.Design(*parts, [*apart.terms, joining], apart.border_sd)
    assert CholeskyEngine(apart).blocks == [slice(0, 5), slice(5, 12)]
    assert CholeskyEngine(whole).blocks == [slice(0, 12)]
    one, other = (ep.Propagation(design, TIGHT).fit(ep.Wins(0.05)) for design in (apart, whole))
    draws = [fit.draws(5, np.random.default_rng(0)) for fit in (one, other)]
    assert one.covariance() == pytest.approx(other.covariance(), abs=1e-8)
    assert draws[0] == pytest.approx(draws[1], abs=1e-8)


def test_a_posterior_keeps_its_answers_after_a_later_fit():
    propagation = ep.Propagation(random_design(0, False, 0), ep.EpSettings())
    fit = propagation.fit(ep.Wins(0))
    propagation.fit(ep.Wins(0.5))
    assert fit.covariance() == pytest.approx(brute_force(fit.design, fit.sites)[1], abs=1e-10)


@pytest.mark.parametrize("column", [0, 1])
def test_an_improper_block_or_border_is_a_failure(column):
    rows = ep.SparseRows(np.array([[column]]), np.ones((1, 1)))
    design = ep.Design(rows, np.ones(1), np.zeros(1), [ep.Group(1, 1)], border_sd=[1])
    with pytest.raises(FitFailure):
        ep.Posterior(
            CholeskyEngine(design), Sites(np.array([-2.0]), np.ones(1), np.zeros(1)), ep.Wins(0)
        )


def two_unknowns(n, sd_prior=None):
    """A lapsing logistic regression, and a grid with its log likelihood at any ε."""
    rng = np.random.default_rng(0)
    a, offset = rng.normal(size=(n, 2)), rng.normal(0, 0.3, n)
    sign = np.where(rng.random(n) < expit(a @ [1, -0.6] + offset), 1, -1)
    a, offset = a * sign[:, None], offset * sign
    rows = ep.SparseRows(np.repeat([[0], [1]], n, axis=1), a.T)
    grid = np.stack(np.meshgrid(*[np.linspace(-6, 6, 121)] * 2), axis=-1).reshape(-1, 2)
    logistic = expit(grid @ a.T + offset)

    def log_likelihood(epsilon):
        return np.log(epsilon / 2 + (1 - epsilon) * logistic).sum(axis=1)

    return ep.Design(rows, np.ones(n), offset, [ep.Group(2, 1, sd_prior)]), grid, log_likelihood


@pytest.mark.parametrize("epsilon", [0.001, 0.1])
@pytest.mark.parametrize(("n", "error"), [(1, 1e-5), (400, 0.05)])
def test_two_unknowns_match_quadrature(n, error, epsilon):
    """EP is exact for one judgement, and close for many."""
    design, grid, log_likelihood = two_unknowns(n)
    lower, weights, upper = (
        np.exp(log_likelihood(epsilon + step) - (grid**2).sum(axis=1) / 2)
        for step in (-1e-5, 0, 1e-5)
    )
    covariance = np.cov(grid.T, aweights=weights, ddof=0)
    variance, slope = covariance.diagonal().min(), np.log(upper.sum() / lower.sum()) / 2e-5
    fit = ep.Propagation(design, TIGHT).fit(ep.Wins(epsilon))
    assert fit.mean == pytest.approx(np.average(grid, 0, weights), abs=error * variance**0.5)
    assert fit.covariance() == pytest.approx(covariance, abs=error * variance)
    assert fit.epsilon_slope.sum() == pytest.approx(slope, abs=error * n**0.5)


def test_a_learnt_sd_matches_quadrature():
    design, grid, log_likelihood = two_unknowns(150, LogNormalPrior(2, 0.3))
    log_sd = np.linspace(-2, 3, 51)[:, None]
    log_prior = -(grid**2).sum(axis=1) / 2 * np.exp(-2 * log_sd) - 2 * log_sd
    weights = np.exp(log_likelihood(0) + log_prior - (log_sd - np.log(2)) ** 2 / 0.18)
    propagation = ep.Propagation(design, TIGHT)
    sds, mean, _ = integrate_sds(propagation, propagation.fit(ep.Wins(0)))
    assert sds == pytest.approx(np.average(np.exp(log_sd), 0, weights.sum(axis=1)), rel=0.02)
    assert mean == pytest.approx(np.average(grid, 0, weights.sum(axis=0)), abs=0.005)


def test_the_loading_on_an_offset_is_what_refitting_shows():
    design = two_unknowns(150)[0]
    change = 0.01 * design.rows.values[0]
    moved = ep.Design(design.rows, design.count, design.offset + change, design.groups)
    before, after = (ep.Propagation(each, TIGHT).fit(ep.Wins(0.05)) for each in (design, moved))
    assert offset_loading(before, change)[:, 0] == pytest.approx(after.mean - before.mean, abs=1e-4)
