"""Resampling, purification, the unit check and linear equating."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit

from cjlink.errors import InputError
from cjlink.workflows.equate.bank import Bank
from cjlink.workflows.equate.calibration import btl
from cjlink.workflows.equate.run import btl_equate
from cjlink.workflows.folders import load_contract
from tests.benchmarks.equating_simulation import simulate
from tests.workflows.equate.cases import design_of, judged, named, sides_of

TRUTH = named(np.linspace(-1.5, 1.5, 16))
LINEAR = "linear_objects@1"


def study(seed, truth=TRUTH, n_rows=900, **options):
    return judged(np.random.default_rng(seed), truth, n_rows, **options)


def one_step_moves(rows):
    """Each judge's Newton step, by a dense design matrix and a pseudo-inverse."""
    fit = btl(rows)
    design = design_of(rows, fit)
    p, moves = expit(design @ np.r_[fit.objects["location"], fit.side_bias]), []
    for judge in sorted(set(rows["judge"])):
        kept = design * (rows["judge"] != judge).to_numpy()[:, None]
        information = kept.T * (p * (1 - p)) @ kept
        moves.append(np.linalg.pinv(information, 1e-10) @ kept.T @ (rows["y_A"] - p))
    moves = np.array(moves)[:, :-1]
    weights = np.linalg.pinv(design.T * (p * (1 - p)) @ design, 1e-10).diagonal()[:-1]
    return (moves - np.mean(moves, axis=0)) * np.sqrt(1 - 1 / len(moves)), weights


@pytest.mark.parametrize("independent", [True, False])
@pytest.mark.usefixtures("_standard_2")
def test_the_jackknife_against_dense_algebra(independent):
    rows = study(1, taste=0.5), study(2, taste=0.5)
    result = btl_equate(*map(btl, rows), independent=independent, resampling="jackknife")
    (first, v1), (second, v2) = map(one_step_moves, rows)
    u = 1 / (v1 + v2) / (1 / (v1 + v2)).sum()
    if independent:
        first, second = np.vstack([first, 0 * second]), np.vstack([0 * first, second])
    shift = (first - second) @ u
    assert result.shift == pytest.approx(u @ result.table["difference"])
    assert result.shift_se == pytest.approx(np.linalg.norm(shift))
    contrasts, equated = first - second - shift[:, None], second + shift[:, None]
    np.testing.assert_allclose(result.table["se_diff"], np.linalg.norm(contrasts, axis=0))
    np.testing.assert_allclose(result.equated.covariance, equated.T @ equated, atol=1e-10)
    assert result.resampling.shared_judges == (0 if independent else 12)
    assert result.table["df"].between(11, 22 if independent else 11).all()


@pytest.mark.usefixtures("_standard_2")
def test_nothing_is_resampled_or_assumed_unless_asked():
    fits = btl(study(1)), btl(study(2, prefix="k"))
    unasked = btl_equate(*fits, independent=True)
    assert (unasked.inferential, unasked.resampling) == (False, None)
    assert "jackknife" in " ".join(unasked.notes)
    for independent in (None, False):
        assert not btl_equate(*fits, independent=independent, resampling="jackknife").inferential
    with pytest.raises(InputError, match="neither side"):
        btl_equate(*sides_of("independent_true"), resampling="jackknife")


def test_an_object_that_hangs_on_one_judge_has_no_se():
    lone = pd.DataFrame({"a": "lone", "b": "o0003", "y_A": [0, 1], "judge": "j00"})
    second = btl(pd.concat([study(2), lone]))
    result = btl_equate(btl(study(1)), second, independent=True, resampling="jackknife")
    se = result.equated.table.set_index("object")["se"]
    assert result.n_inference == 16
    assert se[se.isna()].index.tolist() == ["lone"]


def test_too_few_judges_are_not_resampled():
    fits = btl(study(1, judges=3)), btl(study(2))
    result = btl_equate(*fits, independent=True, resampling="jackknife")
    assert result.resampling.withheld
    assert np.isnan(result.shift_se)


@pytest.mark.parametrize("independent", [True, False])
def test_the_bootstrap_is_seeded_and_near_the_jackknife(independent):
    fits = btl(study(1, taste=0.5)), btl(study(2, taste=0.5))
    contract = load_contract(None, {"equating.method.bootstrap_resamples": 60})
    one, same, other, jackknife = (
        btl_equate(*fits, independent=independent, resampling=how, seed=seed, contract=contract)
        for how, seed in [("bootstrap", 1), ("bootstrap", 1), ("bootstrap", 2), ("jackknife", 1)]
    )
    assert one.shift_se == same.shift_se != other.shift_se
    ratio = one.table["se_diff"] / jackknife.table["se_diff"]
    assert ratio.mean() == pytest.approx(1, abs=0.15)


@pytest.mark.usefixtures("_standard_2")
def test_a_bootstrap_that_often_fails_is_withheld():
    fits = btl(study(1, n_rows=100)), btl(study(2, n_rows=100))
    result = btl_equate(*fits, independent=True, resampling="bootstrap")
    assert (result.resampling.withheld, result.resampling.failed) == (True, 101)
    assert not result.inferential


def banks(second, se=0.1):
    return [
        Bank(
            pd.DataFrame({"object": side.index, "location": side.to_numpy()}),
            covariance=se**2 * np.eye(len(side)),
        )
        for side in (TRUTH[: len(second)], second)
    ]


def test_purification_drops_the_worst_first():
    moved = TRUTH - 1
    moved.iloc[[3, 8]] += [1, 3]
    result = btl_equate(*banks(moved), purify=True)
    assert [step.object for step in result.purification] == ["o0008", "o0003"]
    assert [step.shift_before for step in result.purification] == pytest.approx([0.75, 14 / 15])
    assert (result.shift, result.drifting) == (pytest.approx(1), ["o0003", "o0008"])
    assert not btl_equate(*banks(moved)).purification


@pytest.mark.usefixtures("_standard_2")
def test_purification_keeps_a_majority():
    result = btl_equate(*banks(TRUTH[:10] + np.arange(10) ** 2), purify=True)
    assert result.purification[-1].remaining == 6
    assert "no_stable_majority" in [note.code for note in result.messages]


def test_the_unit_check_allows_for_measurement_error():
    random, truth, ratios, covered = np.random.default_rng(3), named(np.linspace(-2, 2, 60)), [], []
    contract = load_contract()
    for _ in range(100):
        sides = [
            Bank(
                pd.DataFrame({"object": truth.index, "location": random.normal(truth, se)}),
                covariance=se**2 * np.eye(60),
            )
            for se in (0.2, 1.0)
        ]
        unit = btl_equate(*sides, contract=contract).unit
        ratios.append(unit.ratio)
        covered.append(not unit.differs)
    assert np.mean(ratios) == pytest.approx(1, abs=0.04)  # The raw SDs' ratio is 1.3.
    assert np.mean(covered) >= 0.9


def test_the_unit_interval_is_wider_while_dependence_is_unknown():
    fits = sides_of("planted_drift")
    stated, unstated = btl_equate(*fits, independent=True).unit, btl_equate(*fits).unit
    assert unstated.lower < stated.lower < stated.ratio < stated.upper < unstated.upper


def test_linear_equating_recovers_origin_and_unit():
    sides = banks(2.5 * TRUTH + 4, se=1e-4)
    assert btl_equate(*sides).unit.differs
    result = btl_equate(*sides, method=LINEAR)
    assert (result.scale, result.shift, result.drifting) == (
        pytest.approx(0.4),
        pytest.approx(-1.6),
        [],
    )
    np.testing.assert_allclose(result.equated.table["location"], TRUTH, atol=1e-7)
    with pytest.raises(InputError, match="do not rise together"):
        btl_equate(*banks(-TRUTH), method=LINEAR)


def test_linear_errors_by_finite_differences():
    root = 0.01 * np.random.default_rng(5).normal(size=(2, 7, 7))
    covariances, contract = root @ root.transpose(0, 2, 1), load_contract()
    first, names = np.linspace(-2, 3, 7), np.array([list("abcdefX"), list("abcdefY")])

    def equate(locations):
        tables = [
            pd.DataFrame({"object": objects, "location": part})
            for objects, part in zip(names, locations.reshape(2, 7), strict=True)
        ]
        sides = [Bank(table, covariance=c) for table, c in zip(tables, covariances, strict=True)]
        return btl_equate(*sides, method=LINEAR, contract=contract)

    def estimates(locations):
        found = equate(locations)
        columns = found.table["shifted_difference"], found.equated.table["location"]
        return np.r_[found.shift, found.scale, *columns]

    at = np.r_[first, 2 * first + 1]
    slopes = approx_fprime(at, estimates).reshape(-1, 2, 7)
    expected = np.sqrt(np.einsum("isj,sjk,isk->i", slopes, covariances, slopes))
    found = equate(at)
    errors = np.r_[
        found.shift_se, found.scale_se, found.table["se_diff"], found.equated.table["se"]
    ]
    np.testing.assert_allclose(errors, expected, rtol=1e-3)


def test_a_short_simulation_covers():
    rates = simulate(20)["mean"]
    assert rates["inference given"] == 1
    assert rates["shift covered"] >= 0.85
    assert rates["any false drift"] <= 0.15


def first_warning(result):
    return result.warnings[0].message


@pytest.mark.usefixtures("_standard_2")
def test_a_drifter_is_not_taken_for_a_change_of_unit():
    moved = TRUTH.copy()
    moved.iloc[-1] += 3
    drifted, stretched = btl_equate(*banks(moved)), btl_equate(*banks(2 * TRUTH))
    assert drifted.unit.differs
    assert "may have different units" in first_warning(drifted)
    assert "--purify" in first_warning(drifted)
    assert stretched.drifting
    assert "Use --linear" in first_warning(stretched)
    assert "--purify" not in " ".join(stretched.notes)


@pytest.mark.usefixtures("_standard_2")
def test_the_iterative_jackknife_against_dense_algebra():
    truth = named(np.linspace(-1, 1, 210))
    rows = [study(seed, truth, 4000, judges=5) for seed in (1, 2)]
    result = btl_equate(*map(btl, rows), independent=True, resampling="jackknife")
    expected = np.linalg.norm(one_step_moves(rows[0])[0], axis=0)
    np.testing.assert_allclose(result.table["se_1"], expected, rtol=1e-6)


def test_notes_do_not_speak_of_judges_that_no_file_names():
    result = btl_equate(btl(study(1, judges=0)), btl(study(2, judges=0)), independent=True)
    assert result.inferential
    assert "judges" not in " ".join(result.notes)


@pytest.mark.usefixtures("_standard_2")
def test_an_object_that_only_tied_is_named():
    tie = pd.DataFrame({"a": ["level"], "b": "o0003", "y_A": 0.5, "judge": "j00"})
    assert "only ever tied are left out: 'level'" in btl(pd.concat([study(1), tie])).notes[0]
