"""`ml_btl@2`: its prior, and what it makes of ties, repeats and prompts."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.special import expit, log_expit

from cjlink import btl, btl_equate
from cjlink.errors import InputError
from cjlink.model.calibrator import ScoredRows
from cjlink.workflows.folders import load_contract
from cjlink_plugins.equating.adjacent_category import threshold_basis
from cjlink_plugins.equating.shrinkage import Shrunk
from tests.benchmarks.equating_simulation import Judging, judged
from tests.workflows.equate.cases import design_of, named, rows_of, wins

TRUTH = named(np.linspace(-2, 2, 12))
RING = [("a", "b", 3), ("b", "a", 2), ("b", "c", 3), ("c", "b", 1), ("c", "a", 1)]


def study(seed=1, judges=0, rows=600, truth=TRUTH, taste=0.0, **how):
    return judged(np.random.default_rng(seed), truth, Judging(judges, rows, **how), taste)


def test_the_fit_against_a_general_optimiser():
    rows = study(rows=40, side_bias=0.5)
    fit = btl(rows, contract=load_contract(None, {"equating.fit.repeats_z": 99}))
    design, sign = design_of(rows, fit), 2 * rows["y_A"].to_numpy() - 1
    best = minimize(lambda x: x @ x / 18 - log_expit(sign * (design @ x)).sum(), np.zeros(13)).x
    np.testing.assert_allclose([*fit.objects["location"], fit.side_bias], best, atol=1e-4)

    p = expit(design @ best)
    information = design.T * (p * (1 - p)) @ design
    centring = np.eye(12, 13) - np.r_[np.full(12, 1 / 12), 0]
    inverse = centring @ np.linalg.inv(information + np.eye(13) / 9)
    np.testing.assert_allclose(fit.covariance, inverse @ centring.T, atol=1e-3)
    from_prior = (inverse[:, :12] ** 2).sum(axis=1) / 9
    np.testing.assert_allclose(fit.objects["prior_variance"], from_prior, atol=1e-3)


@pytest.mark.parametrize("m", [1, 4])
def test_derivatives_by_finite_differences(m):
    random, basis = np.random.default_rng(m), threshold_basis(m, "free")
    a, count = np.sort(random.integers(5, size=40)), np.ones(40)
    score = random.integers(m + 1, size=40) * 1.0
    rows = ScoredRows(a, (a + 1 + a % 3) % 5, score, count, 0 * a, random.random(40) < 0.7)
    at = random.normal(size=6 + basis.shape[1])
    point = Shrunk(rows, basis, at, True, 0.7)
    slope = approx_fprime(at, lambda x: point.at(rows, x).height(), 1e-7)
    np.testing.assert_allclose(point.gradient(count), slope, atol=1e-3)
    curvature = -approx_fprime(at, lambda x: point.at(rows, x).gradient(count), 1e-7)
    information, free = point.information(count), np.arange(len(at)) > 0
    np.testing.assert_allclose(information.dense(free), curvature[1:, 1:], atol=1e-3)
    iterated = information._iterated(at, free, 1e-12)
    np.testing.assert_allclose(iterated, information.solve(at, free, 1e-12), atol=1e-9)

    moves = random.normal(size=5)
    for own, found in enumerate(point.own_information(moves)):
        alone = Shrunk(rows, basis, at + moves[own] * np.eye(len(at))[own], True, 0.0)
        assert found == pytest.approx(alone.information(count).diagonal()[own])


def test_ample_judging_gives_the_published_estimates(real_data):
    found = btl(real_data / "citations/judgements.csv").objects["location"]
    np.testing.assert_allclose(found - found[0], [0, -2.9491, -0.4796, 0.2690], atol=0.003)


def test_an_object_that_always_won_is_placed():
    fit = btl(wins(*RING, ("top", "a", 2)))
    top = fit.objects.set_index("object").loc["top"]
    assert not fit.left_out and not top["extreme"]
    assert top["location"] == fit.objects["location"].max() < 3
    assert top["se"] == fit.objects["se"].max()


def test_strays_are_left_out_and_a_second_group_is_refused():
    fit = btl(wins(*RING, ("x", "y", 1)))
    assert fit.left_out == {"with a separated object": 1}
    assert [note.code for note in fit.messages if note.warning] == ["separated_objects"]
    with pytest.raises(InputError, match="not connected"):
        btl(wins(*RING, ("x", "y", 1), ("y", "x", 1)))


def test_firths_penalty_may_still_be_asked_for():
    rows = study(rows=60)
    settings = {"equating.fit.firth": True}
    old = btl(rows, contract=load_contract("standard@2", settings))
    new = btl(rows, contract=load_contract(None, settings | {"equating.fit.repeats_z": 99}))
    np.testing.assert_allclose(new.objects["location"], old.objects["location"], atol=1e-6)


@pytest.mark.parametrize("named_runs", [False, True])
@pytest.mark.parametrize("tie_within", [0, 0.85])
def test_identical_runs_count_once(named_runs, tie_within):
    how = {"judges": 1, "rows": 300, "truth": named(np.linspace(-1, 1, 40))}
    once = btl(study(**how, tie_within=tie_within))
    thrice = btl(study(**how, tie_within=tie_within, runs=3, named_runs=named_runs))
    assert "repeats_weighed" in [note.code for note in thrice.messages]
    # A pair that one run met twice is among the repeats too, and weighs a little less.
    assert (thrice.objects["se"] / once.objects["se"]).mean() == pytest.approx(1, abs=0.1)


def test_independent_repeats_count_in_full():
    fit = btl(wins(("a", "b", 390), ("b", "a", 10)))
    gap = np.array([1, -1])
    assert fit.objects["location"] @ gap == pytest.approx(np.log(39), abs=0.03)
    assert gap @ fit.covariance @ gap == pytest.approx(1 / 390 + 1 / 10, rel=0.03)


@pytest.mark.parametrize(
    "how",
    [{"tie_within": 0.85}, {"prompts": 8}, {"judges": 4, "taste": 0.7}, {"runs": 3, "judges": 1}],
)
def test_the_errors_match_the_scatter_of_fresh_studies(how):
    fits = [btl(study(seed, **how)).objects for seed in range(25)]
    scatter = np.var([fit["location"] for fit in fits], axis=0, ddof=1).mean()
    stated = np.mean([fit["se"] ** 2 for fit in fits])
    assert np.sqrt(stated / scatter) == pytest.approx(1.05, abs=0.17)


def test_prompts_widen_the_errors_unless_they_are_switched_off(cjlink, tmp_path):
    files = [tmp_path / f"{seed}.csv" for seed in (1, 2)]
    for seed, file in enumerate(files):
        study(seed, judges=1, prompts=8).to_csv(file, index=False)
    usual = cjlink("equate", *files, "--independent", "--json").json
    assert [side["clusters"] for side in usual["sides"]] == [["prompt"], ["prompt"]]
    one_off = cjlink("equate", *files, "--independent", "--first-cluster=none", "--json").json
    assert [side["clusters"] for side in one_off["sides"]] == [[], ["prompt"]]

    found, off, as_judges = (btl(files[0], cluster=x).objects for x in ("auto", "none", "prompt"))
    np.testing.assert_allclose(found["location"], off["location"])
    assert (found["se"] > off["se"]).all()
    assert (found["se"] / off["se"]).mean() > 1.2
    np.testing.assert_allclose(as_judges["se"], found["se"])


def test_a_jackknife_of_shared_judges_keeps_what_prompts_add():
    fits = [btl(study(seed, judges=12, rows=2000, prompts=6)) for seed in (1, 2)]
    shared = btl_equate(*fits, independent=False, resampling="jackknife")
    apart = btl_equate(*fits, independent=True)
    assert shared.resampling.shared_judges == 12
    assert (shared.table["se_diff"] / apart.table["se_diff"]).mean() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("anchors", [None, {"S02": 1.0, "S05": 0.5}])
def test_deleting_a_judge_is_near_a_graded_refit(anchors):
    contract = load_contract(None, {"equating.fit.repeats_z": 99})
    rows = rows_of("polytomous_matching", 1).assign(judge=lambda frame: frame.index % 20)
    fit = btl(rows, anchors=anchors, contract=contract)
    without = btl(rows[rows["judge"] != 0], anchors=anchors, contract=contract)
    exact = without.objects["location"] - fit.objects["location"]
    np.testing.assert_allclose(fit.panel.without(0), exact, atol=0.1 * exact.abs().max())
    np.testing.assert_allclose(fit.panel.repeated(np.arange(20).clip(0, 1)), exact, atol=1e-8)
