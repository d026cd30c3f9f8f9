"""Groups, marks, nests and adjustments, against known truths and invariances."""

import numpy as np
import pandas as pd
import pytest

import cjlink as api
from cjlink.model.traits import Polynomials
from tests import trait_designs as designs
from tests.benchmarks import like_with_like
from tests.folders import report_of

ESTIMATE = ["mean", "sd", "lower", "upper"]
LENGTH = "length=length_1,length_2"
SCRIPTS = designs.graded_scripts(0, answers=3, rows=1500)
MARKED = designs.marked_scripts(0, size=60, rows=700)
ANSWERS = designs.long_answers(0, models=6, rows=900)


@pytest.fixture(scope="module")
def graded():
    return api.fit_scale(SCRIPTS[0], items=SCRIPTS[1], by="Grade", nested="script")


@pytest.fixture(scope="module")
def marked():
    return api.fit_scale(MARKED[0], items=MARKED[1], covariate="mark")


@pytest.fixture(scope="module")
def adjusted():
    return api.fit_scale(ANSWERS[0], adjust=LENGTH)


def with_marks(marks):
    return api.fit_scale(MARKED[0], items=MARKED[1].assign(mark=marks), covariate="mark")


def test_the_polynomials_are_orthonormal_in_each_set_as_far_as_its_values_allow():
    rng, set_of = np.random.default_rng(0), np.repeat(np.arange(4), 30)
    x = np.r_[1e6 + rng.gamma(2, size=30), np.arange(30) % 2, np.full(30, 0.1), [np.nan] * 30]
    polynomials = Polynomials(x, set_of, set_of >= 0)
    values = polynomials.at(x, set_of)
    for at, degree in enumerate([3, 1, 0, 0]):
        own = np.vstack([np.ones(30), values[:, set_of == at]])
        assert own @ own.T / 30 == pytest.approx(np.diag(1.0 * (np.arange(4) <= degree)), abs=1e-8)
    assert values[0, :30] == pytest.approx((x[:30] - x[:30].mean()) / x[:30].std())


def test_a_group_is_the_mean_of_its_items_and_compares_as_the_truth_does(graded):
    means = graded.items.groupby(["set_id", "grade"])["mean"].mean()
    assert graded.groups.set_index(["set_id", "group"])["mean"].values == pytest.approx(
        means.values
    )
    gap = graded.compare("set=new,grade=B", {"set": "old", "grade": "E"})
    truth = SCRIPTS[1].groupby(["set", "grade"])["theta"].mean()
    assert gap.mean == pytest.approx(means["new", "B"] - means["old", "E"])
    assert gap.mean == pytest.approx(truth["new", "B"] - truth["old", "E"], abs=3 * gap.sd)
    # Five and ten scripts of three answers each, whose SDs are 0.5 and 1.
    sampling = np.sqrt((0.25 + 1 / 3) * (1 / 5 + 1 / 10))
    assert np.sqrt(gap.population.sd**2 - gap.sd**2) == pytest.approx(sampling, rel=0.3)


def test_work_like_a_set_is_no_surer_for_knowing_the_marks_of_its_sample(marked):
    plain = api.fit_scale(MARKED[0], items=MARKED[1])
    known, unknown = (x.compare("new", "old") for x in (marked, plain))
    sampling = np.sqrt((MARKED[1].groupby("set")["theta"].var() / 60).sum())
    assert np.sqrt(known.population.sd**2 - known.sd**2) == pytest.approx(sampling, rel=0.25)
    assert known.population.sd == pytest.approx(unknown.population.sd, rel=0.15)


def test_quality_that_falls_with_the_mark_is_warned_of(marked):
    (warning,) = [x for x in with_marks(-MARKED[1]["mark"]).warnings if x.code == "falls_with_mark"]
    assert sorted(warning.concerns["sets"]) == ["new", "old"] and "backwards" in warning.message
    marks = MARKED[1]["mark"].where(MARKED[1]["set"] == "old", -MARKED[1]["mark"])
    (warning,) = [x for x in with_marks(marks).warnings if x.code == "falls_with_mark"]
    assert "in 'new'" in warning.message and "backwards" not in warning.message
    assert "falls_with_mark" not in [each.code for each in marked.warnings]


def test_a_flag_on_a_saved_mark_is_no_warning_about_another(cjlink, marked, tmp_path):
    api.fit_scale(marked, out=tmp_path / "scale")
    asked = ("equivalent", tmp_path / "scale", "--from", "old", "--to", "new", "--mark")
    assert "outside the sample" in cjlink(*asked, 500, "--save").out
    assert "outside the sample" not in cjlink(*asked, MARKED[1]["mark"].median()).out


def test_an_example_mark_outside_the_sample_is_flagged_but_is_no_warning():
    items = MARKED[1].copy()
    new_marks = items["mark"][items["set"] == "new"]
    items.loc[new_marks.nlargest(15).index, "mark"] = np.nan
    scale = api.fit_scale(MARKED[0], items=items, covariate="mark", origin="old")
    assert any("outside_sample" in flags for flags in scale.boundaries["flags"])
    assert "outside_sample" not in [each.code for each in scale.warnings]


def test_marks_that_nobody_gave_are_not_called_boundaries():
    items = MARKED[1].assign(grade=pd.qcut(MARKED[1]["mark"], 3, labels=list("CBA")).astype(str))
    said = str(api.fit_scale(MARKED[0], items=items, covariate="mark", by="grade"))
    assert "lowest sampled in" in said and "begins" not in said


def test_a_table_of_items_without_sets_is_said_to_have_none():
    items = MARKED[1].rename(columns={"set": "year"})
    assert "taken as one set" in str(api.fit_scale(MARKED[0], items=items))
    assert "taken as one set" in str(api.first_pairs(items, 80, pack=4))


def test_one_script_is_no_sample(graded):
    assert graded.compare("script=0", "script=1").population is None


def test_the_sampler_agrees_on_every_term():
    rows, items = designs.graded_scripts(1, answers=2, rows=700)
    rng = np.random.default_rng(0)
    items["mark"] = np.round(10 * items["theta"] + rng.normal(0, 6, len(items)))
    items.loc[:3, ["grade", "mark"]] = None
    rows = rows.drop(columns="judge").assign(length_1=rng.random(700), length_2=rng.random(700))
    how = {"items": items, "by": "grade", "covariate": "mark", "nested": "script", "adjust": LENGTH}
    short = {
        f"scale.methods.MCMC.{k}": x for k, x in (("chains", 2), ("warmup", 200), ("draws", 500))
    }
    loose = {"max_rhat": 1.2, "min_ess_bulk": 20, "min_ess_tail": 20, "max_divergences": 20}
    loose |= {"max_mcse_over_sd": 0.3}
    gates = {f"gates.mcmc_audit.{k}": x for k, x in loose.items()}
    # Lapses would give the unit a long tail here, which so short a chain finds only by luck.
    how["contract"] = api.load_contract(None, {"scale.terms.lapse": False})
    ep, mcmc = (
        api.fit_scale(rows, **how),
        api.fit_scale(rows, **how, method="MCMC", overrides=short | gates),
    )
    for name in ("groups", "adjustments"):
        one, other = getattr(ep, name), getattr(mcmc, name)
        assert (abs(one["mean"] - other["mean"]) < 0.25 * other["sd"]).all()
        assert one["sd"].values == pytest.approx(other["sd"].values, rel=0.15)
    one, other = (x.equivalent("old", "new", 0).marks.iloc[0] for x in (ep, mcmc))
    assert abs(one["mean"] - other["mean"]) < 0.4 * other["sd"]
    assert one["sd"] == pytest.approx(other["sd"], rel=0.25)


def test_items_with_blanks_stay_and_are_not_drawn_to_any_group(graded):
    best = SCRIPTS[1].query("set == 'old' and grade == 'A'")["item"]
    items = SCRIPTS[1].assign(grade=SCRIPTS[1]["grade"].mask(SCRIPTS[1]["item"].isin(best), "NA"))
    scale = api.fit_scale(SCRIPTS[0], items=items, by="grade", nested="script")
    was, now = (x.items.set_index("item_id").loc[best, "mean"] for x in (graded, scale))
    assert now.mean() == pytest.approx(was.mean(), abs=0.25)
    assert len(scale.groups) == 5
    assert "With no grade, and kept in the fit: 9 judged items" in str(scale)


def test_a_set_that_has_no_grades_does_not_keep_the_fit_from_settling():
    rows, items = designs.graded_years(0, years=2, size=100, rows=(1000, 333))
    items["grade"] = items["label"].astype(str).mask(items["set"] == "2021")
    scale = api.fit_scale(rows.drop(columns="judge"), items=items, by="grade")
    assert scale.all_valid
    assert scale.sets["spread"][1] == pytest.approx(items["theta"][100:].std(), rel=0.25)


def test_a_lone_item_and_a_script_in_two_sets_are_named():
    items = SCRIPTS[1].assign(script=SCRIPTS[1]["script"].replace({18: 0}))
    items.loc[0, "grade"] = "A*"
    scale = api.fit_scale(SCRIPTS[0], items=items, by="grade", nested="script")
    assert "more than one set: '0'" in str(scale)
    assert "more than one set, and" in scale.to_html()
    assert "more than one set:" not in scale.to_html()
    assert "'old A*'" in str(scale)
    lone = scale.compare("set=old,grade=A*", "set=old,grade=E")
    assert lone.population.sd > 0.8


@pytest.mark.parametrize(
    ("change", "options", "said"),
    [
        ({}, {"by": "grades"}, "Did you mean 'grade'"),
        ({}, {"by": "set"}, "has the sets already"),
        ({}, {"covariate": "grade"}, "row 1: Column 'grade' holds 'A'"),
        ({"grade": ""}, {"by": "grade"}, "No item has a value"),
        ({"grade": ["a", "A"] * 54}, {"by": "grade"}, "spelt in two ways"),
        ({"script": range(108)}, {"nested": "script"}, "none is nested"),
        ({}, {"by": "script", "nested": "script"}, "named twice"),
        ({}, {"by": "grade", "overrides": ["scale.terms.groups=false"]}, "switched them off"),
    ],
)
def test_columns_that_cannot_serve_are_refused(change, options, said):
    with pytest.raises(api.InputError, match=said):
        api.fit_scale(SCRIPTS[0], items=SCRIPTS[1].assign(**change), **options)


def test_equivalents_hold_the_truth_and_run_both_ways(marked):
    found = marked.equivalent("old", "new", [40, 60, 140]).marks
    truth = designs.true_equivalent(found["from_mark"])
    assert ((found["lower"] < truth) & (truth < found["upper"])).all()
    assert ["outside_sample" in flags for flags in found["flags"]] == [False, False, True]
    back = marked.equivalent("new", "old", found["mean"]).marks["mean"]
    assert back.tolist() == pytest.approx([40, 60, 140], abs=0.01)


def test_equivalents_follow_the_unit_of_the_marks(marked):
    new, marks = MARKED[1]["set"] == "new", MARKED[1]["mark"]
    was = marked.equivalent("old", "new", 50).marks.iloc[0]
    now = with_marks(marks.mask(new, 2 * marks + 7)).equivalent("old", "new", 50).marks.iloc[0]
    ends = ["mean", "lower", "upper"]
    assert now[ends].tolist() == pytest.approx((2 * was[ends] + 7).tolist(), abs=0.02)
    turned = with_marks(-marks).equivalent("old", "new", -50).marks.iloc[0]
    assert [-turned["mean"], turned["sd"]] == pytest.approx([was["mean"], was["sd"]], abs=0.02)


@pytest.mark.parametrize(
    ("marks", "said"),
    [
        (lambda x: np.random.default_rng(0).permutation(x), "predicts quality"),
        (lambda x: 0 * x + 30, "does not vary in new"),
        (lambda x: x * np.nan, "No judged item of new has a mark"),
        (lambda x: -x, "falls with it in the other"),
    ],
)
def test_no_equivalent_is_given_where_the_marks_cannot_bear_one(marks, said):
    own = MARKED[1]["mark"].to_numpy()
    scale = with_marks(np.r_[own[:60], marks(own[60:])])
    found = scale.equivalent("old", "new", 50)
    assert said in found.refusal
    assert found.marks[ESTIMATE].isna().all(axis=None)
    assert "no equivalent" in scale.to_html() or scale.boundaries.empty


def test_a_bend_is_reported_and_followed():
    rows, items = designs.marked_scripts(0, size=150, rows=3000, bend=0.3)
    found = api.fit_scale(rows, items=items, covariate="mark").equivalent("old", "new", [50, 80])
    assert [x.straight for x in found.relations] == [True, False]
    # 0.08·d + 0.3·(d / 15)² = 0.08·(mark − 50), where d is in old marks from 50.
    roots = [np.roots([0.3 / 225, 0.08, -0.08 * (x - 50)]).max() for x in (50, 80)]
    truth = designs.true_equivalent(50 + np.array(roots))
    assert ((found.marks["lower"] < truth) & (truth < found.marks["upper"])).all()


def test_groups_too_small_to_have_a_level_are_warned_of(graded):
    assert "may stretch" in str(api.fit_scale(MARKED[0], items=MARKED[1], by="mark"))
    assert "may stretch" not in str(graded)


def test_with_no_sets_the_parts_are_told_apart_and_no_set_is_spoken_of():
    items = MARKED[1].drop(columns="set").assign(grade=MARKED[1]["mark"] > 50)
    rows = MARKED[0][["a", "b", "y_a"]]
    again = rows.assign(a="x" + rows["a"], b="x" + rows["b"])
    items = pd.concat([items, items.assign(item="x" + items["item"])])
    said = str(api.fit_scale(pd.concat([rows, again]), items=items, by="grade", covariate="mark"))
    assert "part  relation" in said
    assert "set=" not in said
    assert "cjlink equivalent" not in said


def test_a_code_for_absence_among_the_marks_is_named():
    marks = MARKED[1]["mark"].mask(MARKED[1].index == 0, 999)
    assert "is far from the rest: '999" in str(with_marks(marks))


def test_an_adjustment_recovers_the_worth_and_the_quality(adjusted):
    worth, truth = adjusted.adjustments.iloc[0], ANSWERS[1].set_index("item")["theta"]
    assert worth["lower"] < designs.WORTH < worth["upper"]
    items, plain = (
        x.items.set_index("item_id").loc[truth.index] for x in (adjusted, api.fit_scale(ANSWERS[0]))
    )
    assert (abs(items["mean"] - truth + truth.mean()) < 3 * items["sd"]).all()
    assert items["unadjusted_mean"].values == pytest.approx(plain["mean"].values)
    assert items["unadjusted_rank"].tolist() == plain["rank"].tolist()
    assert "removes whatever merit goes with length" in str(adjusted)


def test_an_adjustment_follows_its_items_whichever_side_they_are_on():
    rows = ANSWERS[0].drop(columns="observation_id")
    swap = {"a": "b", "b": "a", "length_1": "length_2", "length_2": "length_1"}
    turned = rows.rename(columns=swap).assign(y_a=1 - rows["y_a"])
    mixed = pd.concat([rows[::2], turned[1::2]], ignore_index=True)
    mixed[["length_1", "length_2"]] /= 1000
    one, other = (api.fit_scale(x, adjust=LENGTH, ordered=False) for x in (rows, mixed))
    assert other.items["mean"].values == pytest.approx(one.items["mean"].values, abs=1e-3)
    assert other.adjustments["mean"][0] == pytest.approx(
        1000 * one.adjustments["mean"][0], rel=1e-3
    )


def test_an_update_may_give_a_row_the_other_way_round(tmp_path):
    rows = ANSWERS[0][:300]
    was = api.fit_scale(rows, adjust=LENGTH, ordered=False, out=tmp_path / "s")
    swap = {"a": "b", "b": "a", "length_1": "length_2", "length_2": "length_1"}
    turned = rows.rename(columns=swap).assign(y_a=1 - rows["y_a"])
    now = api.fit_scale(turned, ordered=False, out=tmp_path / "s")
    assert now.adjustments["mean"][0] == pytest.approx(was.adjustments["mean"][0])


def test_predictions_use_the_lengths_if_they_are_given(adjusted):
    pair = pd.DataFrame({"A_item": ["m00"] * 2, "B_item": ["m01"] * 2})
    p = adjusted.predict(pair.assign(length_1=[500, 1500], length_2=500))["p_A_wins"]
    assert p[0] == pytest.approx(adjusted.predict(pair)["p_A_wins"][0])
    assert np.diff(np.log(p / (1 - p)))[0] == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(
    ("change", "asked", "said"),
    [
        (
            {"length_1": lambda x: x["a"].str[1:], "length_2": lambda x: x["b"].str[1:]},
            LENGTH,
            "`covariate`",
        ),
        (
            {"length_2": lambda x: x["length_2"].mask(x.index == 4)},
            LENGTH,
            "row 5: Column 'length_2'",
        ),
        ({}, "length=length_1", "a name and two columns"),
        ({}, [LENGTH, "size=length_2,length_1"], "twice"),
    ],
)
def test_adjustments_that_cannot_serve_are_refused(change, asked, said):
    with pytest.raises(api.InputError, match=said):
        api.fit_scale(ANSWERS[0].assign(**change), adjust=asked)


def test_the_commands_go_from_a_refused_selector_to_a_page(tmp_path, monkeypatch, cjlink):
    monkeypatch.chdir(tmp_path)
    items = MARKED[1].assign(grade=np.where(MARKED[1]["mark"] < 50, "<low>", "=high"))
    api.fit_scale(MARKED[0], items=items, out="s")
    selectors = "set=new,grade=<low>", "set=old,grade=<low>"
    assert cjlink("compare", "s", *selectors, "--json").json["side_fit"]
    asked = "equivalent", "s", "--from", "old", "--to", "new", "--mark", "45", "60"
    assert "--covariate mark" in cjlink(*asked, status=2).err
    found = cjlink(
        "scale", "s", "--by", "grade", "--covariate", "mark", "--out", "s", "--json"
    ).json
    assert {"set_id", "group", "items", *ESTIMATE} <= found["groups"][0].keys()
    assert cjlink("compare", "s", *selectors, "--json").json["population"]["sd"] > 0
    assert pd.read_csv("s/boundaries.csv")["begins"].tolist() == ["'=high"]
    marks = cjlink(*asked, "--save", "--json").json["marks"]
    assert pd.read_csv("s/boundaries.csv")["mean"].tolist() == pytest.approx(
        [x["mean"] for x in marks]
    )
    assert len(pd.read_csv("s/marks.csv")) == 120
    assert "<low>" not in (tmp_path / "s/report.html").read_text("utf-8")
    assert {"groups", "marks"} <= report_of(api.load_result("s")).plots.keys()
    cjlink("verify", "s")
    # A corrected mark is new input, though no judgement has changed.
    again = api.fit_scale("s", items=items.assign(mark=items["mark"] + 1), by="none", out="s")
    assert again.groups.empty
    assert again.equivalent("old", "new", 46).marks["mean"][0] == pytest.approx(
        marks[0]["mean"] + 1, abs=1.5
    )
    assert len(again.updates) == 3


def test_a_level_standards_are_as_published(real_data):
    folder = real_data / "alevel-maths"
    scale = api.fit_scale(
        folder / "judgements.csv", items=folder / "items.csv", by="label", nested="script"
    )
    gap = scale.compare("set=2012,label=B", "set=1968,label=E")
    assert abs(gap.mean) < 0.25
    assert gap.lower < 0 < gap.upper
    assert scale.compare("set=1996,label=A", "set=1968,label=A").population.upper < 0
    later = scale.compare("set=2012,label=A", "set=1996,label=A")
    assert later.lower < 0 < later.upper


def test_length_explains_most_of_what_verbosity_wins(real_data):
    items = api.fit_scale(real_data / "alpaca-eval/judgements.csv", adjust=LENGTH).items
    means = items.set_index("item_id")[["mean", "unadjusted_mean"]]
    gap = means.loc["gpt-3.5-turbo-1106_verbose"] - means.loc["gpt-3.5-turbo-1106_concise"]
    assert abs(gap["mean"]) < gap["unadjusted_mean"] / 3


def test_seven_added_marks_are_found(real_data):
    assert abs(like_with_like.splits(0)["error at 20"]) < 2
