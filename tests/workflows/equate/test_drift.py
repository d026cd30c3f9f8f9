"""`common_objects@2`: no drift is invented, a real one is found, and a bank must be in logits."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_expit

from cjlink import btl, btl_equate, load_result, verify
from cjlink.errors import InputError
from cjlink.workflows.equate.bank import Bank
from cjlink.workflows.folders import load_contract
from tests.benchmarks.equating_simulation import Judging, simulate
from tests.benchmarks.equating_simulation import judged as with_prompts
from tests.plugin_doubles import offering, variant_of
from tests.workflows.equate.cases import judged, named, wins

TRUTH = named(np.linspace(-1.5, 1.5, 16))


def bank(location, se=0.1):
    table = pd.DataFrame({"object": location.index, "location": location.to_numpy()})
    return Bank(table, covariance=np.diag(np.broadcast_to(se, len(table)) ** 2))


def study(seed, truth=TRUTH, n_rows=900):
    return judged(np.random.default_rng(seed), truth, n_rows)


@pytest.mark.parametrize(
    "design", ["ties", "identical-runs", "named-runs", "prompts", "same-names", "units", "runaway"]
)
def test_a_short_simulation_invents_no_drift(design):
    rates = simulate(10, design)["mean"]
    assert rates["inference given"] == 1
    assert rates["any false drift"] <= 0.2


def test_a_short_simulation_finds_a_drift():
    assert simulate(10, "units", drifts=[2])["mean"]["drift of 2 found"] >= 0.9


def test_the_same_prompts_cancel_and_the_same_names_do_not():
    def equated(*seeds):
        sides = [Judging(1, 4000, prompts=10, prompt_seed=seed) for seed in seeds]
        random = np.random.default_rng(1)
        fits = [btl(with_prompts(random, TRUTH, side, 0)) for side in sides]
        return btl_equate(*fits, independent=True).table

    same, other = equated(0, 0), equated(0, 1)
    assert same["se_drift"].mean() < 0.65 * other["se_drift"].mean()
    assert other["se_drift"].mean() == pytest.approx(other["se_diff"].mean(), rel=0.15)


def test_a_difference_of_unit_is_no_drift_and_hides_none():
    stretched = 2 * TRUTH
    result = btl_equate(bank(TRUTH), bank(stretched))
    assert result.drifting == []
    assert result.table["shifted_difference"].abs().max() == pytest.approx(1.5)
    assert "drift tests allow for that" in result.warnings[0].message
    # It rose, though a shift alone would have it fall.
    stretched["o0000"] += 1.4
    moved = btl_equate(bank(TRUTH), bank(stretched))
    assert moved.drifting == ["o0000"]
    assert "was judged higher in second" in moved.to_html()


def test_the_line_against_a_general_optimiser():
    random = np.random.default_rng(2)
    se = random.uniform(0.1, 0.4, (2, 16))
    first, second = TRUTH + random.normal(0, se[0]), 1.6 * TRUTH + random.normal(0, se[1])

    def deviance(x):
        shift, log_scale, truth = x[0], x[1], x[2:]
        misfit = np.r_[
            (first - shift - np.exp(log_scale) * truth) / se[0], (second - truth) / se[1]
        ]
        return misfit @ misfit + 2 * np.log(0.3**2 + log_scale**2)

    shift, log_scale, *_ = minimize(deviance, np.r_[0, -0.5, second]).x
    found = btl_equate(bank(first, se[0]), bank(second, se[1])).table["drift"]
    np.testing.assert_allclose(found, first - shift - np.exp(log_scale) * second, atol=1e-4)


def test_the_test_is_close_to_the_likelihood_ratios():
    fit = btl(wins(("a", "b", 47), ("b", "a", 3)), anchors={"b": 0.0})
    exact = bank(pd.Series({"a": 1.0, "b": 0.0}), se=0.0)
    row = btl_equate(fit, exact, shift="none").table.iloc[0]

    def deviance(gap):
        return -2 * (47 * log_expit(gap) + 3 * log_expit(-gap)) + gap**2 / 18

    expected = np.sqrt(deviance(1.0) - minimize_scalar(deviance).fun)
    assert row["t"] == pytest.approx(expected, rel=0.03)
    assert row["shifted_difference"] / row["se_diff"] < 0.85 * expected


@pytest.mark.parametrize("bank_first", [True, False])
@pytest.mark.parametrize("with_se", [True, False])
def test_a_bank_of_500_and_50_is_refused(cjlink, tmp_path, bank_first, with_se):
    table = pd.DataFrame({"object": TRUTH.index, "location": 500 + 50 * TRUTH.to_numpy()})[::3]
    (table.assign(se=10) if with_se else table).to_csv(tmp_path / "bank.csv", index=False)
    study(1).to_csv(tmp_path / "pupils.csv", index=False)
    files = [tmp_path / "bank.csv", tmp_path / "pupils.csv"][:: 1 if bank_first else -1]
    said = " ".join(cjlink("equate", *files, "--out", tmp_path / "out", status=2).err.split())
    for words in ("bank.csv", "worth about 0.0", "logits, not 1", "divide them"):
        assert words in said
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("location", "message"),
    [(TRUTH / 20, "not 1"), (-TRUTH, "Reverse"), (50 * TRUTH[::15], "not 1")],
)
def test_other_banks_and_anchors_that_the_judgements_contradict(location, message):
    with pytest.raises(InputError, match=message):
        btl_equate(btl(study(1)), bank(location, se=0.0))
    with pytest.raises(InputError, match=f"anchors.*{message}"):
        btl(study(1), anchors=location)


def test_of_two_banks_the_wider_is_refused():
    with pytest.raises(InputError, match=r"second side's bank.* 0\.02 logits"):
        btl_equate(bank(TRUTH), bank(500 + 50 * TRUTH))


def test_a_bank_in_logits_is_not_refused_for_noise_or_disagreement():
    random = np.random.default_rng(0)
    for seed in range(15):
        fit = btl(study(seed, n_rows=60))
        for location in (TRUTH, TRUTH[7:9], named(random.permutation(TRUTH))):
            assert np.isfinite(btl_equate(fit, bank(location + 3)).shift)


def test_linear_equating_keeps_a_banks_own_unit():
    result = btl_equate(bank(500 + 50 * TRUTH, 0.0), btl(study(1)), method="linear_objects@1")
    np.testing.assert_allclose(result.equated.table["location"], 500 + 50 * TRUTH, atol=30)


def test_linear_equating_calls_no_banks_unit_a_logit(cjlink, tmp_path):
    files = tmp_path / "bank.csv", tmp_path / "pupils.csv"
    bank(500 + 50 * TRUTH, 0.0).table.to_csv(files[0], index=False)
    study(1).to_csv(files[1], index=False)
    said = " ".join(cjlink("equate", *files, "--linear", "--out", tmp_path / "out").out.split())
    assert re.search(r"shift it by \+\d{3}\.\d+ bank units", said)
    assert "A logit is" not in said
    page = (tmp_path / "out/report.html").read_text("utf-8")
    for label in ("bank.csv (bank units)", "pupils.csv (logits)", "second (bank units, 95%"):
        assert label in page

    # The headline's own figures must take the bank's mean to the other side's, which is 0.
    said = " ".join(cjlink("equate", *files[::-1], "--linear").out.split())
    factor, shift = re.search(r"them by ([\d.]+) and subtract ([\d.]+),", said).groups()
    assert float(factor) * (500 + 50 * TRUTH.mean()) - float(shift) == pytest.approx(0, abs=0.1)


def test_an_equater_with_no_rule_for_a_reference_item_leaves_it_to_the_plugin_for_banks():
    covariance = 0.01 * (np.eye(16) + 1)
    covariance[0] = covariance[:, 0] = 0
    referenced = Bank(
        bank(TRUTH).table[["object", "location"]], covariance=covariance, reference_item="o0000"
    )
    with offering(variant_of("common_objects@2", "theirs", "about_the_mean", lambda _: None)):
        theirs = load_contract(None, {"equating.method.plugin": "theirs@1"})
        for contract in (None, theirs):
            found = btl_equate(referenced, bank(TRUTH + 1), contract=contract)
            np.testing.assert_allclose(found.table["se_1"], 0.1 * np.sqrt(15 / 16))


def test_the_mathematics_scripts_do_not_run_away(cjlink, real_data, tmp_path):
    folder = real_data / "maths-problem-solving"
    files = folder / "judgements.csv", folder / "judgements-250.csv"
    cjlink("equate", *files, "--independent", "--out", tmp_path / "out")
    result = load_result(tmp_path / "out")
    assert (result.n_inference, result.drifting) == (250, [])
    assert result.table["drift"].abs().max() < 5
    scores = result.sides[0].objects.set_index("object")["location"]
    marks = pd.read_csv(folder / "marks.csv", dtype={"individual": str}).set_index("individual")
    assert scores.abs().max() < 8
    assert scores.corr(marks["Mark"]) > 0.87
    assert verify(tmp_path / "out").verified
