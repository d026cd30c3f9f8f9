"""Separation reliability, split-half reliability, infit and percentiles."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import root
from scipy.special import expit
from scipy.stats import percentileofscore

import cjlink as api
from tests.progress_designs import two_years

ROWS, ITEMS = two_years(4, pupils=30, anchors=10)


@pytest.fixture(scope="module")
def scale():
    return api.fit_scale(ROWS, items=ITEMS[["item", "set"]])


def test_the_figures_are_those_of_a_plain_fit(scale):
    ids = pd.Index(ITEMS["item"])
    design = np.eye(len(ids))[ids.get_indexer(ROWS["winner"])]
    design -= np.eye(len(ids))[ids.get_indexer(ROWS["loser"])]
    met, wins = np.abs(design).sum(axis=0), (design > 0).sum(axis=0)
    total = 0.3 + (met - 0.6) * wins / met

    def equations(theta):
        chance = expit(design @ theta)
        expected = chance @ (design > 0) + (1 - chance) @ (design < 0)
        steps = (total - expected) / (chance * (1 - chance) @ np.abs(design))
        return steps - steps.mean() - theta.mean()

    theta = root(equations, np.zeros(len(ids))).x
    chance = expit(design @ theta)
    variance, surprise = chance * (1 - chance), (1 - chance) ** 2
    separation = 1 - np.mean(1 / (variance @ np.abs(design))) / theta.var(ddof=1)
    assert scale.parts[0]["separation_reliability"] == pytest.approx(separation, abs=2e-3)
    of_items = surprise @ np.abs(design) / (variance @ np.abs(design))
    assert scale.items.set_index("item_id")["infit"][ids].tolist() == pytest.approx(of_items, 0.02)
    of_judges = pd.DataFrame({"s": surprise, "v": variance}).groupby(ROWS["judge"]).sum()
    found = scale.judges.set_index("judge")["infit"].sort_index()
    assert found.tolist() == pytest.approx((of_judges["s"] / of_judges["v"]).tolist(), 0.02)
    assert "separation reliability (SSR)" in str(scale)


def test_split_halves_show_judges_who_share_no_order():
    rng, size = np.random.default_rng(0), 20
    a = rng.integers(size, size=1200)
    b, judge = (a + rng.integers(1, size, 1200)) % size, rng.integers(2, size=1200)
    first, other = 2 * rng.standard_normal((2, size))
    views = np.array([first, other - first * np.cov(first, other)[0, 1] / first.var(ddof=1)])
    a_won = views[judge, a] - views[judge, b] + rng.logistic(size=1200) > 0
    rows = pd.DataFrame({"a": a, "b": b, "y_a": a_won})
    by_judge = api.fit_scale(rows.assign(judge=judge)).parts[0]["split_half_reliability"]
    by_judgement = api.fit_scale(rows).parts[0]["split_half_reliability"]
    assert abs(by_judge) < 0.25
    assert by_judgement > 0.7


def test_a_percentile_is_within_the_items_own_set(scale):
    for _, items in scale.items.groupby("set_id"):
        expected = percentileofscore(items["mean"], items["mean"], "mean")
        assert items["percentile"].to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize("session", ["Bramley2018_1a", "Jones2013b", "Luckett2018_pizza"])
def test_separation_reliability_is_the_published_one(real_data, session):
    published = pd.read_csv(real_data / "sessions/published.csv", index_col="session")["ssr"]
    (part,) = api.fit_scale(real_data / f"sessions/{session}.csv").parts
    assert part["separation_reliability"] == pytest.approx(published[session], abs=0.005)


@pytest.mark.parametrize("wins", [30, 300])
def test_two_items_have_the_reliability_of_their_scores_and_errors(wins):
    rows = pd.DataFrame({"winner": ["a", "b"], "loser": ["b", "a"], "count": [wins, 12]})
    scale = api.fit_scale(rows)
    between, error = scale.items["mean"].var(ddof=0), np.mean(scale.items["sd"] ** 2)
    assert scale.parts[0]["reliability"] == pytest.approx(between / (between + error))
