"""Grading a scale's sets from those that have labels."""

import numpy as np
import pandas as pd
import pytest

import cjlink as api
from cjlink.model.grading import UNLABELLED
from cjlink_plugins.rubric.grading.labels import sampling_warnings
from cjlink_plugins.rubric.grading.settings import GradingSettings
from cjlink_plugins.rubric.grading.units import graded_units
from tests import trait_designs as designs

ROWS, ITEMS = designs.graded_years(1, years=3, size=40, rows=(300, 150))
LABELS = ITEMS[ITEMS["set"] == "2020"][["item", "label"]]
FEW = ["rubric.draws=500", "rubric.folds=2"]


@pytest.fixture(scope="module")
def scale():
    return api.fit_scale(ROWS, items=ITEMS)


@pytest.fixture(scope="module")
def grades(scale):
    return api.grade_scale(scale, LABELS, overrides=FEW)


def test_the_end_of_a_chain_is_graded_from_its_start(grades):
    last = grades.shares[grades.shares["set_id"] == "2022"]
    truth = np.bincount(ITEMS["label"][ITEMS["set"] == "2022"]) / 40
    assert ((last["share_lower"] <= truth) & (truth <= last["share_upper"])).all()
    chances = grades.items[grades.items["set_id"] == "2022"][["p_0", "p_1", "p_2", "p_3"]]
    assert last["share"].values == pytest.approx(chances.mean().values)
    assert not grades.warnings


def test_errors_are_about_the_graded_items_whatever_the_origin(scale, grades):
    moved = api.fit_scale(ROWS, items=ITEMS, origin="2020")
    level = np.where(np.arange(120) < 40, ITEMS["label"], UNLABELLED)
    units = graded_units(scale.fitted(1), level, GradingSettings())
    assert units.sd == pytest.approx(moved.placed_items["sd"].values, abs=1e-6)
    assert np.sqrt(units.set_variance) == pytest.approx(moved.sets["sd"].values, abs=1e-4)
    again = api.grade_scale(moved, LABELS, overrides=FEW)
    assert again.items["p_3"].values == pytest.approx(grades.items["p_3"].values, abs=1e-4)


def test_labels_that_the_fit_used_do_not_count_twice(grades):
    used = api.grade_scale(api.fit_scale(ROWS, items=ITEMS, by="label"), LABELS, overrides=FEW)
    pd.testing.assert_frame_equal(used.shares, grades.shares)
    assert "fitted again without label" in str(used)


@pytest.fixture(scope="module")
def scripts():
    rows, items = designs.graded_scripts(0, answers=3, rows=1200)
    return api.fit_scale(rows, items=items, nested="script"), items


def test_labels_may_name_the_scripts(scripts):
    scale, items = scripts
    by_item, by_script = (
        api.grade_scale(scale, x, levels="E,B,A", overrides=FEW)
        for x in (items[["item", "grade"]], items[["script", "grade"]].drop_duplicates())
    )
    pd.testing.assert_frame_equal(by_item.shares, by_script.shares)
    with pytest.raises(api.InputError, match="script '99' is not in"):
        api.grade_scale(scale, pd.DataFrame({"script": [0, 99], "grade": ["A", "B"]}))


def test_one_slip_that_makes_every_answer_count_is_named(scripts):
    scale, items = scripts
    labels = items[["item"]].assign(grade=items["grade"].mask(items.index == 0, "B"))
    found = api.grade_scale(scale, labels, levels="E,B,A", overrides=FEW)
    assert "differ among 'i0000', 'i0001', 'i0002'" in str(found)


def test_two_items_of_one_nest_that_agree_do_not_make_all_labels_the_nests(scripts):
    scale, items = scripts
    labels = items[(items.index % 3 == 0) | (items.index == 1)][["item", "grade"]]
    assert api.grade_scale(scale, labels, levels="E,B,A", overrides=FEW).graded_by == "item"


def test_a_scripts_label_counts_once_and_quotas_are_noticed(scripts):
    scale, items = scripts
    quota = items.groupby(["set", "grade"]).head(9)
    found = api.grade_scale(scale, quota[["item", "grade"]], levels="E,B,A", overrides=FEW)
    assert (found.graded_by, found.rubrics[1].n_labelled) == ("script", 18)
    assert found.items.groupby(items["script"].values)["p_A"].nunique().max() == 1
    assert "picked_by_grade" in [x.code for x in found.warnings]


def test_a_sample_that_lacks_most_weak_items_is_noticed(scale):
    picked = pd.concat(
        [ITEMS[ITEMS["label"] >= 2], ITEMS[ITEMS["label"] < 2].groupby("label").head(4)]
    )
    found = api.grade_scale(scale, picked[["item", "label"]], overrides=FEW)
    assert "look picked" in str(found)


def test_a_few_odd_items_with_no_label_do_not_make_the_rest_look_picked():
    theta = np.arange(500.0)
    level = pd.cut(theta, [6, 50, 400, 500]).codes
    assert not list(sampling_warnings(np.zeros(500, int), theta, level, GradingSettings()))


def test_a_part_with_no_labels_is_not_graded():
    year = ITEMS.set_index("item")["set"]
    apart = (year[ROWS["a"]] == "2022").values == (year[ROWS["b"]] == "2022").values
    found = api.grade_scale(api.fit_scale(ROWS[apart], items=ITEMS), LABELS, overrides=FEW)
    assert set(found.items["set_id"]) == set(found.shares["set_id"]) == {"2020", "2021"}
    assert "Part 2 cannot be graded" in str(found)


def test_parts_with_no_sets_are_named_and_so_is_a_label_that_is_not_used():
    year = ITEMS.set_index("item")["set"]
    rows = ROWS[year[ROWS["a"]].values == year[ROWS["b"]].values]
    rows = rows[(rows["a"] != "i0000") & (rows["b"] != "i0000")][["a", "b", "y_a"]]
    scale = api.fit_scale(rows, items=ITEMS[["item", "theta"]])
    found = api.grade_scale(scale, ITEMS[["item", "label"]], overrides=FEW)
    said = " ".join(str(found).split())
    assert "% of part 2 (" in said
    assert "each is held to its own labels" in said
    assert "never judged, so not used: 'i0000'" in said
    top = found.shares[found.shares["level"] == "3"]
    assert top["share_upper"].tolist() == top["at_or_above_upper"].tolist()


@pytest.mark.parametrize(
    ("labels", "levels", "said"),
    [
        (LABELS.replace({"i0003": "i3"}), None, "'i3' is not in the scale"),
        (LABELS, "3,2,1,0", "upside down"),
    ],
)
def test_labels_that_cannot_serve_are_refused(scale, labels, levels, said):
    with pytest.raises(api.InputError, match=said):
        api.grade_scale(scale, labels, levels=levels, overrides=FEW)


def test_the_command_adds_tables_and_a_page(tmp_path, monkeypatch, cjlink):
    monkeypatch.chdir(tmp_path)
    api.fit_scale(ROWS, items=ITEMS, covariate="theta", out="s")
    LABELS.to_csv("labels.csv", index=False)
    assert "--labels FILE" in cjlink("rubric", "apply", "s", status=2).err
    found = cjlink("rubric", "apply", "s", "--labels", "labels.csv", "--json").json
    assert (found["method"], len(found["items"])) == ("ordinal_marginal@1", 120)
    assert pd.read_csv("s/shares.csv")["share"].tolist() == pytest.approx(
        [x["share"] for x in found["shares"]]
    )
    assert "Grades on one standard" in (tmp_path / "s/report.html").read_text("utf-8")
    cjlink("verify", "s")
