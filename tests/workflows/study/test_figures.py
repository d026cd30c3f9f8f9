"""Metrics and their Monte Carlo SEs, against values worked out by other means."""

from types import SimpleNamespace as Bag

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from cjlink import fit_link, predict_link, prepare_link_input, run_study
from cjlink.workflows.replication.jobs import draw
from cjlink_plugins.metrics.items import RankCorrelation
from cjlink_plugins.simulation.two_sets import TwoSets, TwoSetsSettings
from tests.workflows.study.protocols import write


def _frame(sample, rows):
    sets = np.repeat(["H", "S"], [sample.n_hub, sample.n_spoke])
    ids = np.array([f"i{i:02d}" for i in range(len(sets))])
    sides = {"A_set": sets[rows.a], "A_item": ids[rows.a], "B_set": sets[rows.b]}
    return pd.DataFrame(sides | {"B_item": ids[rows.b], "y_A": rows.y.astype(int)})


def test_every_figure_follows_from_links_fitted_one_by_one(tmp_path):
    names = ["mean_offset", "bias", "interval_width", "item_rmse", "rank_correlation"]
    more = {f"metrics__{name}__plugin": f"{name}@1" for name in names}
    design = {"arms__main__grid__cross": [30], "arms__main__replications": 4}
    run = run_study(write(tmp_path, estimators=["E3-MAP"], **more, **design))
    rows = []
    for replication in range(4):
        sample, seed = draw(run.plan.job(0, {}), replication)
        given = prepare_link_input(_frame(sample, sample.rows), hub="H")
        link = fit_link(given, "E3-MAP", contract="standard@1", seed=seed)
        p = predict_link(link, _frame(sample, sample.held_out))["p_A_wins"]
        found, theta = link.offset, link.items["theta_link_mean"]
        rows.append(
            {
                "mean_offset": found.delta_mean,
                "bias": found.delta_mean - 0.7,
                "rmse": (found.delta_mean - 0.7) ** 2,
                "coverage": 1.0 * (found.delta_lower < 0.7 < found.delta_upper),
                "interval_width": found.delta_upper - found.delta_lower,
                "item_rmse": ((theta - sample.theta) ** 2).mean(),
                "rank_correlation": stats.spearmanr(theta, sample.theta).statistic,
                "log_loss": -stats.bernoulli.logpmf(sample.held_out.y, p).mean(),
                "failure_rate": 0.0,
            }
        )
    figures = run.figures.set_index("metric")
    for name, scores in pd.DataFrame(rows).items():
        value, error = scores.mean(), stats.sem(scores)
        if name.endswith("rmse"):
            value, error = value**0.5, error / (2 * value**0.5)
        assert figures.loc[name, ["value", "mcse"]].tolist() == pytest.approx([value, error]), name
    assert figures.loc["cpu", "value"] == pytest.approx(run.fits["cpu_seconds"].mean())


def test_the_simulator_follows_its_settings():
    settings = TwoSetsSettings(
        items=400, spoke_size_ratio=0.5, within=100, cross=60_000, held_out=5, offset=-1, sd=2,
        spoke_sd_ratio=0.25, beta=0.2, epsilon=0.1, extra_cross_beta=0.5, extra_cross_epsilon=0.2,
        spoke_first=0.8,
    )  # fmt: skip
    sample = TwoSets().simulate(settings, np.random.default_rng(3))
    rows, theta = sample.rows, sample.theta
    assert (len(rows), len(sample.held_out)) == (120_000, 5)
    assert sample.true_offset == pytest.approx(-1, abs=1e-12)
    assert [theta[:400].std(), theta[400:].std()] == pytest.approx([2, 0.5], rel=0.15)
    crossing = (rows.a < 400) != (rows.b < 400)
    assert (rows.a[crossing] >= 400).mean() == pytest.approx(0.8, abs=0.01)
    for own, beta, epsilon in ((rows[~crossing], 0.2, 0.1), (rows[crossing], 0.7, 0.3)):
        eta = theta[own.a] - theta[own.b] + beta
        p = epsilon / 2 + (1 - epsilon) * expit(eta)
        for band in (eta < -2, abs(eta) < 1, eta > 2):
            assert abs((own.y - p)[band].sum()) < 4 * np.sqrt((p * (1 - p))[band].sum())


@pytest.mark.parametrize("unlike", [{"judge_slope_log_sd": 1.0}, {"judge_beta_sd": 1.5}])
def test_judges_who_differ_agree_less_with_the_truth(unlike):
    def agreement(**options):
        settings = TwoSetsSettings(within=500, judges=200, **options)
        sample = TwoSets().simulate(settings, np.random.default_rng(1))
        rows = sample.rows
        return ((sample.theta[rows.a] > sample.theta[rows.b]) == rows.y).mean()

    assert agreement(**unlike) < agreement() - 0.02


def test_rank_correlation_shares_ties_and_is_missing_for_a_failed_fit():
    def score(found, true):
        trial = Bag(items=Bag(mean=np.array(found)), sample=Bag(true_items=np.array(true)))
        return RankCorrelation().score(trial, None)

    found, true = [0.0, 0.0, 2.0, -1.0, 0.0], [0.5, 1.0, 1.0, -2.0, -3.0]
    assert score(found, true) == pytest.approx(stats.spearmanr(found, true).statistic)
    assert np.isnan([score([np.nan] * 5, true), score(found, [np.nan] * 5)]).all()
