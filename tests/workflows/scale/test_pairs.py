"""Choosing pairs: the rules of a batch, the choice against brute force, and the forecasts."""

import io
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from attrs import evolve
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import cjlink as api
from cjlink.errors import PluginError
from cjlink.kernel.dispatch import dispatch
from cjlink.model import Selector
from cjlink.workflows.scale.pairs.problem import pair_problem
from cjlink_plugins.selection.variance_reduction import VarianceReduction, VarianceSettings
from tests.benchmarks.pair_selection import World, in_schools
from tests.scale_designs import simulate

THREE = simulate(levels=(0, 0.5, 1), size=12, rows=500, judges=5, taste=0.3).judgements
SAMPLES = Path(__file__).parents[2] / "samples"
JUDGES = ["j00", "j01", "j02", "new"]
INDEPENDENT = {"scale.pairs.selector.exact_up_to": 0, "scale.pairs.selector.candidates": 100}


@pytest.fixture(scope="module", params=[{}, INDEPENDENT], ids=["exact", "large"])
def scale(request):
    return api.fit_scale(THREE, overrides=request.param)


def keys(rows, *more):
    return pd.Series([(*sorted(x[:2]), *x[2:]) for x in rows[["a", "b", *more]].values.tolist()])


def imbalance(pairs, first, second):
    return pairs[first].value_counts().sub(pairs[second].value_counts(), fill_value=0).abs().max()


def showings(pairs):
    return pd.concat([pairs["a"], pairs["b"]]).value_counts()


@pytest.mark.parametrize("selector", [None, "random_pairs@1"])
@pytest.mark.parametrize("goal", ["sets", "items"])
def test_a_batch_can_be_handed_out_as_it_is(scale, goal, selector):
    found = scale.pairs(61, goal=goal, judges=JUDGES, max_per_item=5, selector=selector)
    pairs = found.pairs
    assert list(pairs) == ["a_set", "a", "b_set", "b", "judge"]
    assert (len(pairs), showings(pairs).max() <= 5) == (61, True)
    assert not keys(pairs, "judge").isin(keys(THREE, "judge")).any()
    assert not keys(pairs, "judge").duplicated().any()
    assert max(imbalance(pairs, "a", "b"), imbalance(pairs, "a_set", "b_set")) <= 1
    assert np.ptp(pairs["judge"].value_counts()) <= 1
    kinds = pd.crosstab(np.sort(pairs[["a_set", "b_set"]].values).sum(axis=1), pairs["judge"])
    assert np.ptp(kinds.values, axis=1).max() <= 2
    assert found.expected_sd < found.sd


def test_the_seed_alone_decides_the_batch(scale):
    one, same, other = (scale.pairs(20, judges=JUDGES, seed=x).to_csv() for x in (1, 1, 2))
    assert one == same != other


def test_chosen_pairs_are_fresh_and_promise_more_than_random_ones(scale):
    chosen, random = (scale.pairs(40, selector=x) for x in (None, "random_pairs@1"))
    assert not keys(random.pairs).isin(keys(THREE)).any()
    assert keys(chosen.pairs).isin(keys(THREE)).mean() < 0.1
    assert chosen.expected_sd < random.expected_sd
    assert (random.contract.status, random.selector) == ("deviation", "random_pairs@1")


def test_between_shows_only_those_sets_and_starts_from_their_difference(scale):
    found = scale.pairs(20, between=["S0", "S2"])
    assert set(found.pairs["a_set"]) | set(found.pairs["b_set"]) == {"S0", "S2"}
    assert found.sd == scale.compare("S0", "S2").sd


def test_each_choice_is_the_best_by_brute_force():
    known = {"scale.priors.item_sd.log_sd": 0.001}
    scale = api.fit_scale(simulate(size=4, rows=60, judges=1).judgements, overrides=known)
    problem = evolve(pair_problem(scale, "items", (), (), 0).problem, count=4, afresh=True)
    plugin, settings = VarianceReduction(), VarianceSettings(repeat_worth=1)
    chosen = plugin.select(problem, settings)
    for step in range(4):
        falls = {}
        for pair in [(), *itertools.combinations(range(8), 2)]:
            pairs = np.c_[chosen[:, :step], np.reshape(pair, (2, -1))].astype(int)
            falls[pair] = plugin.forecast(problem, pairs, 0 * pairs[0], 1, settings)
        fall = falls[()] - falls[tuple(chosen[:, step])]
        assert fall > 0.99 * (falls[()] - min(falls.values()))


@pytest.mark.parametrize("overrides", [{}, INDEPENDENT])
def test_one_pair_in_four_is_uneven_where_the_goal_is_the_items(overrides):
    world = World(0, (80,))
    small_sample = {"scale.pairs.selector.candidates": 100} | overrides
    scale = world.fit(world.at_random(400), overrides=small_sample)
    mean = scale.items.set_index("item_id")["mean"]

    def share_uneven(selector):
        pairs = scale.pairs(80, selector=selector).pairs
        lead = mean[pairs["a"]].to_numpy() - mean[pairs["b"]].to_numpy()
        return np.mean(np.abs(lead) >= min(1, np.sqrt(2 * mean.var(ddof=0))))

    assert share_uneven("variance_reduction@1") < 0.15
    assert 0.25 <= share_uneven(None) < 0.4


@pytest.mark.parametrize("overrides", [{}, INDEPENDENT])
def test_circles_that_were_judged_apart_are_joined(overrides):
    world = World(0, (90,))
    scale = world.fit(in_schools(world, 3, 6), overrides=overrides)
    school = pd.Series(np.arange(90) % 3, world.theta.index)
    pairs = scale.pairs(20).pairs
    assert scale.fits[0].part.circle_of is not None
    assert np.mean(school[pairs["a"]].to_numpy() != school[pairs["b"]].to_numpy()) >= 0.9


@pytest.mark.parametrize("overrides", [{}, INDEPENDENT])
def test_parts_are_joined_and_listed_items_come_in(overrides):
    made = simulate(levels=(0, 0, 0), size=10, rows=200, across=0)
    items = pd.concat([made.truth, pd.DataFrame({"set_id": ["S0", "S9"], "item_id": ["x", "y"]})])
    scale = api.fit_scale(made.judgements, items=items, overrides=overrides)
    found = scale.pairs(4)
    assert np.isnan(found.sd)
    assert {"x", "y"} <= set(showings(found.pairs).index)
    again = api.fit_scale([scale, found.pairs.assign(y_a=0.5)])
    assert (len(scale.fits), len(again.fits), again.items["judgements"].min() > 0) == (3, 1, True)


def test_a_lone_judge_never_meets_a_pair_again_but_under_a_new_prompt():
    rows = simulate(levels=(0,), size=5, rows=6, judges=1).judgements
    found = api.fit_scale(rows).pairs(20)
    assert len(found.pairs) == 10 - keys(rows).nunique()
    assert f"Only {len(found.pairs)} of the 20" in str(found)
    prompted = simulate(levels=(0,), size=5, rows=200, judges=1, prompts=20).judgements
    assert len(api.fit_scale(prompted).pairs(40).pairs) == 40


def test_judges_who_have_met_most_pairs_get_the_rest():
    rows = simulate(levels=(0,), size=6, rows=40, judges=3).judgements
    pairs = api.fit_scale(rows).pairs(45, judges="j00,j01,j02", max_per_item=45).pairs
    assert len(pairs) == 45 - keys(rows, "judge").nunique()
    assert not keys(pairs, "judge").isin(keys(rows, "judge")).any()
    assert not keys(pairs, "judge").duplicated().any()


@pytest.mark.parametrize(
    ("size", "count"), [(2, 1), (7, 6), (8, 28), (12, 31), (30, 200), (31, 47)]
)
def test_a_first_batch_is_connected_and_even(size, count):
    items = pd.DataFrame({"item": range(size), "set": np.arange(size) % 2})
    pairs = api.first_pairs(items, count, judges="p,q,r").pairs
    ends = pairs[["a", "b"]].astype(int).values.T
    assert connected_components(coo_array((np.ones(count), ends), (size, size)))[0] == 1
    assert not keys(pairs).duplicated().any()
    assert np.ptp(showings(pairs)) <= 2
    assert max(imbalance(pairs, "a", "b"), imbalance(pairs, "a_set", "b_set")) <= 1


def test_a_target_is_reached_with_the_judgements_that_were_said():
    world = World(0, (30, 30), 0.5)
    rows = world.within()
    rows, scale = world.go_on(rows, world.fit(rows), [60])
    need = scale.pairs(target_sd=0.2).need
    assert world.go_on(rows, scale, [need.judgements])[1].pairs(1).sd == pytest.approx(
        0.2, rel=0.15
    )
    assert scale.pairs(target_sd=1).need.judgements == 0


# A row's variance. In the unit in which leads are won, the prompts' part is in the 4 already.
@pytest.mark.parametrize(("contract", "noise"), [("standard@2", 4 + 2 * 1.5**2), (None, 4)])
def test_new_prompts_set_no_floor(contract, noise):
    design = {"levels": (0,), "size": 20, "judges": 1, "prompt_sd": 1.5}
    first = simulate(rows=1500, prompts=10, **design)
    scale, target = api.fit_scale(first.judgements, contract=contract), 0.07
    need = scale.pairs(target_sd=target).need
    assert need.least_sd < target / 5
    # With a prompt each, n rows give an item's mean a variance of about size / 2n times a row's.
    assert 1 < need.judgements / (20 / 2 * noise / target**2) < 3


def test_tastes_set_a_floor_that_only_more_judges_lower():
    scale = api.fit_scale(simulate(size=30, rows=1500, judges=6, taste=0.5).judgements)
    need, taste = scale.pairs(target_sd=0.15).need, scale.parts[0]["taste_sd"]
    assert need.judgements is None
    assert need.least_sd == pytest.approx(taste * np.sqrt(2 / 6), rel=0.25)
    assert need.enough_judges == pytest.approx(2 * (taste / 0.135) ** 2, rel=0.4)


def test_a_selector_that_breaks_the_rules_is_named(scale):
    class Greedy(Selector):
        id, version = "greedy", 1

        def select(self, problem, settings):
            return np.tile([[0], [20]], 6)

    problem = evolve(pair_problem(scale, "sets", (), (), 0).problem, count=6)
    with pytest.raises(PluginError, match="greedy@1 returned a pair that may not"):
        dispatch(Greedy(), "select", problem, None)


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({}, "Nothing was asked"),
        ({"count": 10**6}, "to 20,000"),
        ({"count": 1, "between": ["S0", "S7"]}, "'S7' is not in"),
        ({"count": 1, "judges": "J00"}, "spelt in two ways"),
        ({"target_sd": 0}, "above zero"),
    ],
)
def test_bad_requests_are_refused(scale, asked, said):
    with pytest.raises(api.InputError, match=said):
        scale.pairs(**asked)


def test_the_commands_close_the_loop(tmp_path, monkeypatch, cjlink):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"item": ["=1+1", "007", *"pqrstu"]}).to_csv("items.csv", index=False)
    assert "It takes 7 pairs" in cjlink("pairs", "--items", "items.csv", "--count", 3, status=2).err
    sources, asked = [], ["--items", "items.csv"]
    for name in ("one.csv", "two.csv"):
        text = cjlink("pairs", *asked, "--count", 12, "--judges", "Ann,Bo").out
        batch = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
        batch.assign(y_a=[1, 0, 1] * 4).to_csv(name, index=False)
        found = cjlink("scale", *sources, name, "--out", "s", "--json").json
        sources = asked = ["s"]
    assert (found["rows"]["judgements"], "'=1+1" in text) == (24, True)
    assert {"=1+1", "007"} <= {x["item_id"] for x in found["items"]}
    data = cjlink("pairs", "s", "--count", 4, "--target-sd", 0.01, "--json").json
    assert (len(data["pairs"]), data["expected_sd"] < data["sd"]) == (4, True)
    assert "cjlink scale" in cjlink("pairs", SAMPLES / "session", "--count", 4, status=2).err


def test_a_pair_may_be_left_blank_twice():
    scale = api.fit_scale(THREE)
    pairs = scale.pairs(3, judges="new").pairs
    scale = api.fit_scale([scale, pairs.assign(y_a=[1, None, None])])
    scale = api.fit_scale([scale, pairs[1:].assign(y_a=[1, None])])
    assert scale.input.evidence.rows["y_A"].count() == len(THREE) + 2


@pytest.mark.parametrize("size", [9, 10, 15, 18])
def test_a_first_batch_keeps_to_an_odd_limit(size):
    items = pd.DataFrame({"item": range(size)})
    for seed in range(3):
        assert showings(api.first_pairs(items, 99, max_per_item=5, seed=seed).pairs).max() == 5


def test_a_target_counts_only_on_pairs_that_can_be_given():
    rows = pd.DataFrame(itertools.combinations("abcdefgh", 2), columns=["a", "b"])
    spent = api.fit_scale(rows.assign(y_a=(rows.index % 5 > 0).astype(int), judge="me"))
    sd = spent.pairs(1).sd
    need = spent.pairs(target_sd=0.9 * sd).need
    assert (need.judgements, need.least_sd) == (None, pytest.approx(sd))
    assert need.enough_judges > 1
    outside = THREE[THREE["a_set"] == "S2"].iloc[:5, :4]
    found = api.fit_scale(THREE).pairs(target_sd=0.1, between=["S0", "S1"], among=outside)
    assert (found.need.judgements, found.need.enough_judges) == (None, None)


def test_a_target_is_not_reached_before_all_is_joined():
    apart = api.fit_scale(simulate(levels=(0,) * 4, size=6, rows=200, across=0).judgements)
    assert apart.pairs(target_sd=50).need.judgements == 3


def test_a_lone_judge_keeps_their_name():
    scale = api.fit_scale(simulate(size=20, rows=300, judges=1).judgements)
    found = scale.pairs(10)
    assert (set(found.pairs["judge"]), found.to_add) == ({"j00"}, ("y_a",))
    assert len(api.fit_scale([scale, found.pairs.assign(y_a=[0, 1] * 5)]).judges) == 1


def test_it_names_the_columns_that_the_next_fit_needs():
    rows = simulate(size=20, rows=300, judges=3, prompts=5, thresholds=(0.5, 1.5)).judgements
    rows = rows.assign(topic=rows.index % 7, one=rows.index % 3, other=rows.index % 4)
    found = api.fit_scale(rows, cluster=["topic", "prompt"], adjust="n=one,other").pairs(5)
    assert found.to_add == ("response", "judge", "prompt", "topic", "one", "other")
    assert "y_a" not in str(found)


def test_it_warns_of_repeats_that_new_names_cannot_tell_apart():
    rows = simulate(size=3, rows=60).judgements.drop(columns="judge")
    assert "--distinct-files" in str(api.fit_scale(rows).pairs(6, judges="p,q"))
