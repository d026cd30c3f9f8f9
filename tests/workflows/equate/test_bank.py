import numpy as np
import pandas as pd
import pytest

from cjlink.errors import InputError
from cjlink.workflows.equate.bank import Bank
from cjlink.workflows.equate.bank_file import read_bank, write_bank
from cjlink.workflows.equate.calibration import btl
from cjlink.workflows.equate.run import btl_equate
from tests.workflows.equate.cases import GOLDEN, rows_of, sides_of, wins

TABLE = pd.DataFrame({"object": ["a", "b"], "location": [0.5, -0.5]})


def codes(result):
    return {note.code for note in result.messages}


def test_numbers_may_be_text_or_categories():
    bank = Bank(TABLE.assign(location=pd.Categorical(["10", "2"]), se=["0.5", ""]))
    np.testing.assert_array_equal(bank.table[["location", "se"]], [[10, 0.5], [2, np.nan]])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE.assign(object="a"), {}, "twice"),
        (TABLE.assign(object=["a", None]), {}, "without a name"),
        (TABLE[["object", "location", "location"]], {}, "repeats"),
        (TABLE[["object"]], {}, "columns object and location"),
        (TABLE.assign(location=[1, np.inf]), {}, "finite location"),
        (TABLE.assign(location=[True, False]), {}, "not a number"),
        (TABLE.assign(location=pd.Timestamp("2020-01-01")), {}, "not a number"),
        (TABLE.assign(se=-1), {}, "negative"),
        (TABLE.assign(se=2), {"covariance": np.eye(2)}, "root of its variance"),
        (TABLE, {"covariance": np.eye(3)}, "shape"),
        (TABLE, {"covariance": [[1, 0], [0.5, 1]]}, "symmetric"),
        (TABLE, {"covariance": [[1, 2], [2, 1]]}, "semidefinite"),
        (TABLE, {"covariance": [[1, np.nan], [np.nan, 1]]}, "missing"),
        (TABLE, {"covariance": pd.DataFrame(np.eye(2), ["a", "c"], ["a", "c"])}, "for 'b'"),
        (TABLE, {"df": 0}, "positive"),
        (TABLE, {"m": 2.5}, "whole"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(InputError, match=message):
        Bank(table, **options)


def test_a_covariance_is_matched_by_name():
    covariance = pd.DataFrame([[0.0, 9], [4, 0]], ["b", "a"], ["a", "b"])
    assert Bank(TABLE, covariance=covariance).table["se"].tolist() == [2, 3]


def test_a_bank_survives_its_file(tmp_path):
    names = ["007", "=1+1", "a,b", " padded", "df"]
    root = np.random.default_rng(0).normal(size=(5, 5))
    table = pd.DataFrame({"object": names, "location": root[0]})
    bank = Bank(table, covariance=root @ root.T, df=11.5, m=4, conditional=True, sources=["x", "y"])
    write_bank(bank, tmp_path / "bank.csv")
    again = read_bank(tmp_path / "bank.csv")
    pd.testing.assert_frame_equal(again.table, bank.table, check_exact=True)
    pd.testing.assert_frame_equal(again.covariance, bank.covariance, check_exact=True)
    assert (again.df, again.m, again.conditional, again.sources) == (11.5, 4, True, ("x", "y"))
    with pytest.raises(InputError, match=r"both 3 and 11\.5"):
        read_bank(tmp_path / "bank.csv", df=3)


@pytest.mark.parametrize("independent", [None, True])
def test_an_equated_bank_is_dependent_on_its_sources(tmp_path, independent):
    first, second = sides_of("independent_true")
    write_bank(btl_equate(first, second, independent=True).equated, tmp_path / "bank.csv")
    for source in (second, btl(rows_of("independent_true", 1)[::-1])):
        result = btl_equate(source, tmp_path / "bank.csv", independent=independent)
        assert not result.inferential
        assert "shared_source" in codes(result)
    third = btl(rows_of("planted_drift", 1))
    onward = btl_equate(third, tmp_path / "bank.csv")
    assert onward.inferential
    assert not btl_equate(first, onward.equated).inferential


def test_a_conditional_bank_supports_no_inference():
    fit, bank = sides_of("bank_marginal_shift_none")
    result = btl_equate(fit, Bank(bank.table, conditional=True), shift="none")
    assert not result.inferential
    assert result.equated.table["se"].isna().all()
    assert "conditional" in codes(result)


def test_a_bank_may_be_the_first_side():
    fit, bank = sides_of("bank_with_df")
    forward, back = btl_equate(fit, bank), btl_equate(bank, fit)
    assert (back.shift, back.shift_se) == pytest.approx((-forward.shift, forward.shift_se))
    np.testing.assert_allclose(back.table["p"], forward.table["p"])
    assert not btl_equate(fit, bank, independent=False).inferential


@pytest.mark.usefixtures("_standard_2")
def test_anchors_are_tested_even_when_their_fit_has_no_covariance():
    fit = btl(rows_of("too_few_judges", 1), anchors={"S03": 1.0})
    bank = read_bank(GOLDEN / "bank_marginal_shift_none" / "bank.csv")
    tested = btl_equate(fit, bank, shift="none").table.dropna()
    assert tested[["object", "se_diff", "df"]].to_numpy().tolist() == [["S03", 0.12, np.inf]]


def test_no_shift_needs_anchors():
    with pytest.raises(InputError, match="arbitrary"):
        btl_equate(*sides_of("independent_true"), shift="none")


@pytest.mark.usefixtures("_standard_2")
def test_a_fit_s_extreme_objects_do_not_enter_a_bank(tmp_path):
    fit = btl(wins(("a", "b", 7), ("b", "a", 3), ("top", "a", 2)))
    fit.objects.to_csv(tmp_path / "fit.csv", index=False)
    for bank in (Bank(fit.objects, covariance=fit.covariance), read_bank(tmp_path / "fit.csv")):
        assert bank.table["object"].tolist() == ["a", "b"]


def test_a_gap_in_a_covariance_is_laid_to_its_own_file(tmp_path):
    (tmp_path / "square.csv").write_text("object,a,b\na,1,0\nb,,1\n")
    with pytest.raises(InputError, match=r"square\.csv: .* covariance for 'b'"):
        read_bank(TABLE, covariance=tmp_path / "square.csv")
