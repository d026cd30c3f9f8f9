"""Firth's penalty, and the floor under the errors."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from cjlink.errors import InputError
from cjlink.workflows.equate.calibration import btl
from cjlink.workflows.equate.run import btl_equate
from cjlink.workflows.folders import load_contract
from tests.workflows.equate.cases import PUBLISHED, design_of, judged, named, wins

pytestmark = pytest.mark.usefixtures("_standard_2")

ALWAYS = load_contract("standard@2", {"equating.fit.firth": True})
RING = [("a", "b", 3), ("b", "a", 2), ("b", "c", 3), ("c", "b", 1), ("c", "a", 1)]
ISLAND = [("x", "y", 1), ("y", "x", 1)]


def locations(fit):
    return fit.objects.set_index("object")["location"]


def separated(seed, judges=0):
    """The upper six objects always beat the lower six, and the last beats everything."""
    truth = named(np.r_[np.linspace(0, 1, 6), np.linspace(30, 31, 5), 60])
    return judged(np.random.default_rng(seed), truth, 300, judges, side_bias=0.5)


def model_covariance(rows, fit):
    design = design_of(rows, fit)
    p = expit(design @ np.r_[fit.objects["location"], fit.side_bias])
    return np.linalg.pinv(design.T * (p * (1 - p)) @ design, 1e-10)[:-1, :-1]


def test_in_a_tree_each_pair_gains_half_a_win_each_way():
    fit = btl(wins(("a", "b", 7), ("b", "c", 2)))
    assert (fit.firth, fit.n_comparisons, fit.objects["extreme"].any()) == (True, 9, False)
    np.testing.assert_allclose(-np.diff(locations(fit)), np.log([15, 5]), atol=1e-7)
    assert "no finite estimate" in fit.notes[0]
    anchored = btl(wins(("a", "b", 7), ("b", "c", 2)), anchors={"a": 1})
    np.testing.assert_allclose(locations(anchored), 1 - np.log([1, 15, 75]), atol=1e-7)


def test_against_a_general_optimiser():
    fit = btl(rows := separated(1))
    design, sign = design_of(rows, fit)[:, 1:], 2 * rows["y_A"].to_numpy() - 1

    def loss(x):
        p = expit(design @ x)
        penalty = np.linalg.slogdet(design.T * (p * (1 - p)) @ design)[1] / 2
        return -log_expit(sign * (design @ x)).sum() - penalty

    found = np.r_[locations(fit).iloc[1:] - locations(fit).iloc[0], fit.side_bias]
    np.testing.assert_allclose(found, minimize(loss, 0 * found).x, atol=1e-3)


def test_only_where_the_plain_fit_is_refused_unless_asked():
    rows = wins(*RING, ("top", "a", 2))
    plain, asked = btl(rows), btl(rows, contract=ALWAYS)
    assert (plain.firth, asked.firth) == (False, True)
    np.testing.assert_allclose(locations(plain), locations(btl(rows, contract=PUBLISHED)))
    assert "firth_on_one_side" in [note.code for note in btl_equate(plain, asked).messages]


def test_groups_that_never_meet_stay_refused_and_the_mend_works():
    rows = wins(*RING, ("top", "a", 2), *ISLAND)
    with pytest.raises(InputError, match=r"not connected.*'x', 'y'"):
        btl(rows)
    fit = btl(rows, contract=ALWAYS.amended({"equating.fit.separated": "drop"}))
    assert (fit.n_comparisons, fit.left_out) == (12, {"with a separated object": 2})


def test_graded_responses_get_it_too():
    """With one pair the model is saturated, so each response gains half a count."""
    fit = btl(pd.DataFrame({"a": "x", "b": "y", "response": [2, 1, 2]}))
    assert fit.firth
    assert -np.diff(locations(fit))[0] == pytest.approx(np.log(2.5 / 0.5) / 2)


@pytest.mark.parametrize("resampling", ["none", "jackknife", "bootstrap"])
def test_an_object_that_always_won_is_not_thought_certain(resampling):
    rows = [separated(seed, judges=0 if resampling == "none" else 10) for seed in (1, 2)]
    contract = load_contract(None, {"equating.method.bootstrap_resamples": 20})
    fits = [btl(each) for each in rows]
    result = btl_equate(*fits, independent=True, resampling=resampling, contract=contract)
    ratio = result.table["se_1"] / np.sqrt(model_covariance(rows[0], fits[0]).diagonal())
    assert ratio.between(0.9, 2).all()
    assert (result.n_inference, result.drifting) == (12, [])
    assert len(result.equated.table.dropna()) == 12
    if resampling == "none":
        np.testing.assert_allclose(fits[0].covariance.sum(), 0, atol=1e-10)


def test_the_bootstrap_refits_with_the_penalty():
    fit = btl(rows := separated(1, judges=10))
    exact = locations(btl(rows[rows["judge"] != "j00"])) - locations(fit)
    np.testing.assert_allclose(fit.panel.repeated(np.arange(10).clip(0, 1)), exact, atol=1e-6)


def test_the_floor_allows_for_half_wins():
    rows = pd.DataFrame({"a": "x", "b": "y", "winner": ["x", "y"] * 5 + ["tie"] * 30})
    floored, sandwich = (btl(rows, ties="half", contract=name) for name in (None, PUBLISHED))
    np.testing.assert_allclose(floored.covariance, sandwich.covariance)


def test_all_the_a_level_rows_against_bradleyterry2(real_data):
    folder = real_data / "alevel-maths"
    expected = pd.read_csv(folder / "reference.csv", dtype={"item": str}).set_index("item")
    found = locations(btl(folder / "judgements.csv"))
    np.testing.assert_allclose(found[expected.index], expected["theta_all_years"], atol=1e-5)


def test_a_fit_that_sets_extreme_objects_aside_names_the_penalty():
    rows = wins(*RING, ("top", "next", 9), ("next", "a", 9))
    fit = btl(rows)
    assert (fit.firth, fit.n_comparisons, btl(rows, contract=ALWAYS).n_comparisons) == (
        False,
        10,
        28,
    )
    assert "--set equating.fit.firth=true" in " ".join(fit.notes)
    assert "firth" not in " ".join(btl(rows, contract=PUBLISHED).notes)
