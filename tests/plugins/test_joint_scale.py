"""The joint scale's plugins against finite differences, brute force and each other."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import cjlink
from cjlink_plugins.scale.density import Density
from cjlink_plugins.scale.settings import CentralSettings
from cjlink_plugins.scale.v1.fit import central_fit
from cjlink_plugins.scale.v1.joint_scale_mcmc import _guide
from cjlink_plugins.scale.v1.model import Model
from tests.scale_designs import Design, simulate

EVERY_TERM = Design(
    size=8, rows=500, judges=4, taste=0.3, lean=0.4, thresholds=(0.5, 1.5), prompts=3, prompt_sd=0.5
)


@pytest.fixture(scope="module")
def density():
    scale = cjlink.fit_scale(simulate(EVERY_TERM).judgements, contract="standard@2")
    problem = scale.problem_of(scale.fits[0].part)
    model = Model(problem, CentralSettings())
    guide = central_fit(model)
    return model, guide, Density(_guide(model, guide))


def test_the_samplers_gradient_is_that_of_its_density(density):
    at = np.random.default_rng(0).normal(0, 0.7, (density := density[2]).size)
    steps = 1e-5 * np.eye(density.size)
    slopes = [(density(at + step)[0] - density(at - step)[0]) / 2e-5 for step in steps]
    assert density(at)[1] == pytest.approx(slopes, abs=1e-5)


@pytest.mark.filterwarnings("error")
def test_a_step_that_overflows_prints_no_warning(density):
    density, rng = density[2], np.random.default_rng(0)
    steps = np.geomspace(10, 1e4, 300)[:, None] * rng.standard_normal((300, density.size))
    assert not np.isfinite([density(step)[1] for step in steps]).all()


def test_the_samplers_density_is_the_model_as_the_manual_writes_it(density):
    model, guide, density = density
    rows, terms, set_of = model.problem.rows, model.layout.unknowns, model.problem.set_of

    def flat(free):
        x, log_sd, log_gaps, logit = density.point(free)
        return np.r_[x, np.delete(log_sd, terms["shared_side_bias"].group), log_gaps, logit]

    def written_out(free):
        x, log_sd, log_gaps, (logit,) = density.point(free)

        def term(name, keys):
            known = pd.Series(x[terms[name].span], terms[name].keys)
            return known.reindex(keys, fill_value=0).to_numpy()

        def seen(item):
            showings = [term(f"cluster {at}", 16 * c + item) for at, c in enumerate(rows.clusters)]
            taste = term("taste", 2 * rows.judge + set_of[item]) * (
                set_of[rows.a] != set_of[rows.b]
            )
            return x[item] + term("set", set_of[item]) + taste + sum(showings)

        s, k = (
            np.exp(v - np.average(v[rows.judge], weights=rows.count))[rows.judge]
            for v in (x[-8:-4], x[-4:])
        )
        eta = s * (seen(rows.a) - seen(rows.b))
        eta += term("side_bias", rows.judge) + term("shared_side_bias", [0])
        low, high = np.exp(log_gaps).cumsum()
        cuts, epsilon = np.array([-np.inf, -high, -low, low, high, np.inf]), special.expit(logit)
        p = special.expit(eta - k * cuts[rows.margin + 2]) - special.expit(
            eta - k * cuts[rows.margin + 3]
        )
        shares = np.bincount(rows.margin + 2, rows.count) / rows.count.sum()
        p = (1 - epsilon) * p + epsilon * ((shares + shares[::-1]) / 2)[rows.margin + 2]
        sizes = [group.size for group in model.layout.groups] + [4, 4]
        # After the sets' own: level, the two side biases, two clusters, taste, s and k.
        medians, log_sds = [3.5, 1, 0.3, 0.5, 0.5, 0.2, 0.3, 0.3], [0.5, 1, 1, 1, 1, 1, 0.5, 1]
        jacobian = np.array(
            [flat(free + step) - flat(free - step) for step in 1e-5 * np.eye(len(free))]
        )
        return (
            guide.posterior.design.count @ np.log(p)
            + stats.norm.logpdf(x, 0, np.repeat(np.exp(log_sd), sizes)).sum()
            + stats.multivariate_normal.logpdf(log_sd[:2], cov=1 + 0.09 * np.eye(2))
            + stats.norm.logpdf(log_sd[2:], np.log(medians), log_sds).sum()
            + stats.norm.logpdf(log_gaps, 0, 2).sum()
            + stats.beta.logpdf(epsilon, 2, 21)
            + np.linalg.slogdet(jacobian)[1]
        )

    one, other = np.random.default_rng(1).normal(0, 0.7, (2, density.size))
    expected = written_out(one) - written_out(other)
    assert density(one)[0] - density(other)[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("wins", "losses"), [(60, 40), (30, 8)])
def test_two_items_agree_with_quadrature(wins, losses):
    rows = pd.DataFrame({"player1": ["p"], "player2": ["q"], "win1": [wins], "win2": [losses]})
    unweighed = {"scale.terms.repeats": False}
    found = cjlink.fit_scale(rows, contract="standard@2", overrides=unweighed).compare("p", "q")
    gap, log_sd, epsilon = np.ix_(
        np.linspace(-3, 9, 601), np.linspace(-5, 5, 101), np.arange(0.002, 0.5, 0.004)
    )
    prior = stats.norm.pdf(gap, 0, np.sqrt(2) * np.exp(log_sd)) * stats.norm.pdf(
        log_sd, 0, 1.09**0.5
    )
    p = epsilon / 2 + (1 - epsilon) * special.expit(gap)
    weights = (
        prior.sum(axis=1, keepdims=True) * (1 - epsilon) ** 19 * p**wins * (1 - p) ** losses
    ).sum(axis=(1, 2))
    mean = np.average(gap.ravel(), weights=weights)
    sd = np.sqrt(np.average((gap.ravel() - mean) ** 2, weights=weights))
    assert abs(found.mean - mean) < 0.2 * sd
    assert found.sd == pytest.approx(sd, rel=0.2)


@pytest.mark.parametrize(("wins", "losses"), [(60, 40), (30, 8), (390, 10), (5, 1)])
def test_two_items_agree_with_quadrature_in_the_observable_unit(wins, losses):
    rows = pd.DataFrame({"player1": ["p"], "player2": ["q"], "win1": [wins], "win2": [losses]})
    found = cjlink.fit_scale(rows, overrides={"scale.terms.repeats": False}).compare("p", "q")
    gap, log_sd, epsilon = np.ix_(
        np.linspace(-4, 12, 801), np.linspace(-3, 3, 61), np.arange(0.0005, 0.3, 0.001)
    )
    prior = stats.norm.pdf(gap, 0, np.sqrt(2) * 1.2 * np.exp(log_sd))
    prior = (prior * stats.norm.pdf(log_sd, 0, np.hypot(0.5, 0.3))).sum(axis=1, keepdims=True)
    p = epsilon / 2 + (1 - epsilon) * special.expit(gap)
    weights = prior * (1 - epsilon) ** 39 * p**wins * (1 - p) ** losses
    mean = np.average(special.logit(p), weights=weights)
    sd = np.sqrt(np.average((special.logit(p) - mean) ** 2, weights=weights))
    assert abs(found.mean - mean) < 0.2 * sd
    assert found.sd == pytest.approx(sd, rel=0.1)


@pytest.mark.parametrize(
    ("contract", "exactly"),
    [("standard@2", {}), ("standard@3", {"scale.methods.EP.exact_variances_up_to": 1e12})],
)
def test_the_large_engine_agrees_with_the_dense_one(contract, exactly):
    design = Design(
        tuple(np.linspace(-1, 1, 8)), size=40, rows=3200, taste=0.3, sharpness=0.3, epsilon=0.05
    )
    rows = simulate(design).judgements
    dense, large = (
        cjlink.fit_scale(rows, ordered=False, contract=contract, overrides=changes)
        for changes in (exactly, {"scale.methods.EP.dense_up_to": 0})
    )
    assert [x.fits[0].diagnostics["engine"] for x in (dense, large)] == ["dense", "large"]
    for name, within in (("differences", 0.05), ("placed_items", 0.15)):
        one, other = getattr(dense, name), getattr(large, name)
        assert ((one["mean"] - other["mean"]).abs() < 0.1 * one["sd"]).all()
        assert other["sd"].to_numpy() == pytest.approx(one["sd"].to_numpy(), rel=within)
