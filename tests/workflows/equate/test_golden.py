import json

import numpy as np
import pytest

from cjlink.errors import InputError
from cjlink.store.plain import plain
from cjlink.workflows.equate.bank import Bank
from cjlink.workflows.equate.run import btl_equate
from cjlink_plugins.equating.p_adjust import p_adjust
from tests.workflows.equate.cases import CASES, GOLDEN, PUBLISHED, expected_of, options_of, sides_of

SCALARS = ("shift", "shift_se", "shift_method", "n_common", "n_inference", "inferential")
REFUSALS = {
    "conflicting_anchors": "different shifts",
    "one_common_shift_mean": "at least two",
    "polytomous_bank_without_m": "score steps",
    "polytomous_mismatching": "different scales",
}


def assert_same(found, expected, path=""):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), path
        for key in expected:
            assert_same(found[key], expected[key], f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), path
        for at, pair in enumerate(zip(found, expected, strict=True)):
            assert_same(*pair, f"{path}[{at}]")
    elif expected is None or isinstance(expected, bool | str):
        assert found == expected, path
    else:
        tolerance = {"rel": 1e-6} if path.endswith(".df") else {"abs": 1e-6}
        assert found == pytest.approx(expected, **tolerance), path


def matrix(covariance):
    if covariance is None:
        return None
    return {"objects": list(covariance.index), "matrix": covariance.to_numpy()}


def described(fit):
    if isinstance(fit, Bank):
        return None
    names = ("objects", "df", "clustered", "n_judges", "n_comparisons", "m", "thresholds", "loglik")
    return {name: getattr(fit, name) for name in names} | {"cov": matrix(fit.covariance)}


@pytest.mark.parametrize("case", CASES)
def test_reference_case(case):
    options, expected = options_of(case), expected_of(case)
    arguments = {key: options[key] for key in ("alpha", "p_adjust", "independent", "shift")}
    first, second = sides_of(case)
    if "refused" in expected:
        with pytest.raises(InputError, match=REFUSALS[case]):
            btl_equate(first, second, **arguments)
        return
    result = btl_equate(first, second, **arguments)
    bank = result.equated
    found = {name: getattr(result, name) for name in ("table", *SCALARS)} | {
        "fit_1": described(first),
        "fit_2": described(second),
        "equated": {
            "objects": bank.table,
            "cov": matrix(bank.covariance),
            "df": bank.df,
            "m": bank.m,
        },
    }
    del expected["notes"]
    assert_same(plain(found), expected)


@pytest.mark.parametrize("case", ["planted_drift", "judge_clustered", "bank_with_df"])
def test_the_command_gives_the_same(cjlink, case):
    folder, expected = GOLDEN / case, expected_of(case)
    second = [folder / "comparisons_2.csv", "--independent"]
    if case == "bank_with_df":
        second = [folder / "bank.csv", "--covariance", folder / "bank_cov.csv", "--df", 11]
    found = cjlink(
        "equate", folder / "comparisons_1.csv", *second, "--contract", PUBLISHED, "--json"
    ).json
    for name in ("table", *SCALARS):
        assert_same(found[name], expected[name], name)
    assert_same(found["equated"], expected["equated"]["objects"])


def test_every_digit_of_the_published_table():
    table = btl_equate(*sides_of("published_example"), independent=True).table
    published = {
        "location_1": "-1.0161822 -0.5553217 -0.1387659 0.7692300 1.2374851 1.8209314",
        "se_1": "0.1424913 0.1363539 0.1454378 0.1424835 0.1430865 0.1682478",
        "location_2": "-1.4290667 -1.1019358 -0.5398557 0.1589980 0.3920252 0.9978767",
        "se_2": "0.1437563 0.1420704 0.1370181 0.1227805 0.1300981 0.1373542",
        "difference": "0.4128844 0.5466140 0.4010897 0.6102320 0.8454599 0.8230547",
        "shifted_difference": "-0.191440169 -0.057710563 -0.203234869 0.005907421 0.241135288 "
        "0.218730044",
        "se_diff": "0.1997993 0.1941698 0.1945965 0.1784021 0.1865883 0.2194493",
        "t": "-0.95816214 -0.29721701 -1.04439116 0.03311296 1.29233859 0.99672260",
        "p": "0.3379810 0.7663008 0.2963044 0.9735845 0.1962399 0.3188992",
    }
    for column, line in published.items():
        digits = len(line.rpartition(".")[2])
        assert [f"{value:.{digits}f}" for value in table[column]] == line.split()


@pytest.mark.parametrize("case", json.loads((GOLDEN / "p_adjust.json").read_text()))
def test_p_adjust_is_rs(case):
    family = np.array(case["p"] + [None] * (case["n"] - len(case["p"])), float)
    assert len(case["adjusted"]) == 8
    for method, expected in case["adjusted"].items():
        found = p_adjust(family, method)[: len(expected)]
        np.testing.assert_allclose(found, np.array(expected, float), atol=1e-12)
