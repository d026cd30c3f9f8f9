"""Forecasts of further judging, against the fits that they must agree with."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import cjlink as api
from cjlink.model import NoSettings
from cjlink.workflows.scale.pairs.problem import pair_problem
from cjlink_plugins.selection.random_pairs import RandomPairs
from tests.benchmarks.pair_selection import World, in_schools
from tests.scale_designs import simulate


def at_random(count, sizes, **kind):
    world = World(0, sizes, **kind)
    return world.fit(world.at_random(count))


def schools():
    world = World(0, (60,))
    return world.fit(in_schools(world, 3, 4))


def thin_chain():
    made = simulate(levels=(0,) * 8, size=8, rows=800, across=0.03, chain=True, judges=1)
    return api.fit_scale(made.judgements)


def probabilities():
    world = World(0, (30,))
    rows = world.at_random(200)
    lead = world.theta[rows["a"]].to_numpy() - world.theta[rows["b"]].to_numpy()
    return world.fit(rows.drop(columns="y_a").assign(p_a=expit(world.rng.normal(lead, 0.7))))


KINDS = {
    "views": (lambda: at_random(1200, (50,), judges=4, view=1.0), "items"),
    "prompts": (lambda: at_random(1200, (50,), prompts=3), "items"),
    "prompts of sets": (lambda: at_random(1200, (25, 25), prompts=3), "sets"),
    "guessers": (lambda: at_random(1200, (50,), sd=2, judges=6, guessers=2), "items"),
    "circles": (schools, "items"),
    "chain": (thin_chain, "sets"),
    "probabilities": (probabilities, "items"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_with_no_more_pairs_the_linear_model_gives_the_fits_sd(kind):
    fitted, goal = KINDS[kind]
    scale, no_pairs = fitted(), np.zeros((2, 0), np.intp)
    problem = pair_problem(scale, goal, (), (), 0).problem
    variance = RandomPairs().forecast(problem, no_pairs, no_pairs[0], 1, NoSettings())
    assert np.sqrt(variance) == pytest.approx(scale.pairs(1).sd, rel=0.1)


@pytest.mark.parametrize("selector", [None, "random_pairs@1"])
@pytest.mark.parametrize(("levels", "goal"), [((0,), "items"), ((0, 1), "items"), ((0, 1), "sets")])
def test_a_forecast_does_not_rise_because_an_item_is_listed(levels, goal, selector):
    made = simulate(levels=levels, size=10, rows=600, judges=30)
    rows, items = made.judgements, made.truth[["set_id", "item_id"]]
    longer = pd.concat([items, pd.DataFrame({"set_id": ["S0"], "item_id": ["new"]})])
    if len(levels) == 1:
        rows = rows.drop(columns=["a_set", "b_set"])
        items, longer = items[["item_id"]], longer[["item_id"]]
    before, after = (api.fit_scale(rows, items=x) for x in (items, longer))
    for count in (1, 10):
        plain, listed = (x.pairs(count, goal=goal, selector=selector) for x in (before, after))
        assert "new" in {*listed.pairs["a"], *listed.pairs["b"]}
        assert listed.sd == pytest.approx(plain.sd, rel=1e-3)
        # The pairs that bring the new item in do little for the rest.
        assert listed.expected_sd <= listed.sd
        assert listed.expected_sd == pytest.approx(plain.expected_sd, rel=0.02)
    assert "leave out 1 listed item" in str(listed)
    assert "leave out" not in str(plain)


def test_a_set_that_nobody_has_judged_has_a_forecast():
    made = simulate(size=10, rows=300, judges=1)
    new = pd.DataFrame({"set_id": "S9", "item_id": list("pqr")})
    scale = api.fit_scale(made.judgements, items=pd.concat([made.truth, new]))
    found = scale.pairs(30)
    again = api.fit_scale([scale, found.pairs.assign(y_a=[0, 1] * 15)])
    assert found.expected_sd == pytest.approx(again.pairs(1).sd, rel=0.15)


@pytest.mark.parametrize(("sizes", "prompts"), [((40,), 0), ((40,), 3), ((20, 20), 3)])
def test_a_target_in_the_scales_own_unit_is_reached(sizes, prompts):
    world = World(1, sizes, prompts=prompts)
    rows = world.at_random(200)
    in_logits, in_elo = world.fit(rows), world.fit(rows, unit="elo")
    now = in_elo.pairs(1)
    assert now.sd == pytest.approx(in_logits.pairs(1).sd * 400 / np.log(10))
    need = in_elo.pairs(target_sd=0.7 * now.sd).need
    world.new_prompts = True
    batch = in_elo.pairs(need.judgements)
    reached = world.fit(pd.concat([rows, world.judged(batch.pairs)]), unit="elo").pairs(1).sd
    assert reached == pytest.approx(need.target_sd, rel=0.15)
    assert reached == pytest.approx(batch.expected_sd, rel=0.15)


def test_nothing_is_expected_of_a_judge_who_has_no_say():
    scale = KINDS["guessers"][0]()
    wasted, sound = (scale.pairs(100, judges=x) for x in ("j4,j5", "j0,j1"))
    assert (wasted.without_say, sound.without_say) == (100, 0)
    assert wasted.expected_sd == pytest.approx(wasted.sd, rel=0.005)
    assert sound.expected_sd < 0.97 * sound.sd
    assert "no say" in str(wasted)
    assert scale.pairs(target_sd=0.1).need.judges == 4
