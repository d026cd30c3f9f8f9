"""Grades and boundaries are part of a result, and go wherever it goes."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from attrs import evolve

import cjlink as api
from cjlink.kernel.registry import registry
from cjlink.store.writer import writing
from cjlink.workflows.folders import save_result
from tests import trait_designs as designs
from tests.folders import SAMPLES, contents
from tests.workflows.rubric.cohorts import LEVELS

ROWS, JUDGED = designs.graded_years(1, years=2, size=30, rows=(250, 150))
ROWS = ROWS.sample(frac=1, random_state=0)
ABSENT = pd.DataFrame({"item": ["absent"], "set": ["2021"]})
ITEMS = pd.concat([JUDGED.assign(mark=(50 + 10 * JUDGED["theta"]).round()), ABSENT])
ITEMS = ITEMS[["item", "set", "mark"]]
LABELS = JUDGED[JUDGED["set"] == "2020"][["item", "label"]]
FEW = ["--set", "rubric.draws=300", "--set", "rubric.folds=2"]
TABLES = ["grades.csv", "shares.csv", "cutpoints.csv"]
SAVE = ["--from", "2020", "--to", "2021", "--save", "--mark"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LABELS.to_csv("labels.csv", index=False)


def graded(cjlink, out, rows=ROWS, **options):
    if "covariate" in options:
        options["contract"] = "standard@2"  # Which fits marks more quickly.
    api.fit_scale(rows, items=ITEMS, out=out, **options)
    cjlink("rubric", "apply", out, "--labels", Path("labels.csv").resolve(), *FEW)
    return Path(out)


def assert_same_grades(one, other):
    for name in TABLES:
        tables = [pd.read_csv(Path(folder, name)) for folder in (one, other)]
        pd.testing.assert_frame_equal(*tables, atol=1e-6)


def test_saving_boundaries_keeps_the_grades_and_the_earlier_boundaries(cjlink, tmp_path):
    folder = graded(cjlink, "s", covariate="mark")
    before = {name: (folder / name).read_bytes() for name in TABLES}
    cjlink("equivalent", folder, *SAVE, 45)
    cjlink("equivalent", folder, *SAVE, 55, 45)
    cjlink("equivalent", folder, "--from", 2021, "--to", 2020, "--mark", 60, "--save")
    for name in TABLES:
        (folder / name).unlink()
    cjlink("report", folder)
    assert {name: (folder / name).read_bytes() for name in TABLES} == before
    page = (folder / "report.html").read_text("utf-8")
    assert "Grades on one standard" in page
    assert "Boundaries at 45 and 55 in 2020" in page
    assert "A boundary at 60 in 2021" in page
    assert api.verify(folder).verified
    assert not any(str(tmp_path).encode() in file for file in contents(folder).values())

    cjlink("scale", folder, "--exclude-judge", 3, "--out", "t")
    cjlink("reanalyse", "t", "--set", "priors.offset.sd=1", "--out", "u")
    assert pd.read_csv("u/boundaries.csv")["from_mark"].tolist() == [45, 55, 60]
    cjlink("equivalent", folder, *SAVE, 50, "--replace")
    assert pd.read_csv(folder / "boundaries.csv")["from_mark"].tolist() == [50]


def test_the_mark_sheet_has_every_item_in_the_scales_unit(cjlink):
    logits, points = graded(cjlink, "logits"), graded(cjlink, "points", unit="500,50")
    sheet, plain = (pd.read_csv(x / "grades.csv", index_col="item_id") for x in (points, logits))
    items = pd.read_csv(points / "items.csv", index_col="item_id").loc[sheet.index]
    assert set(sheet.index) == set(ITEMS["item"])
    assert sheet.loc["absent", ["grade", "score"]].isna().all()
    assert sheet.loc["absent", "flags"] == "not_judged"
    scores = sheet[["score", "score_lower", "score_upper", "theta"]]
    np.testing.assert_allclose(scores, items[["mean", "lower", "upper", "mean"]])
    assert (sheet["score"].mean(), sheet["score"].std()) == pytest.approx((500, 50))
    assert sheet["grade"].equals(plain["grade"])

    factor, shift = np.polyfit(plain["score"].dropna(), sheet["score"].dropna(), 1)
    cuts, plain_cuts = (pd.read_csv(x / "cutpoints.csv") for x in (points, logits))
    ends = ["theta", "lower", "upper"]
    np.testing.assert_allclose(cuts[ends], shift + factor * plain_cuts[ends])
    np.testing.assert_allclose(cuts["sd"], factor * plain_cuts["sd"])
    assert {*cuts["unit"], *sheet["unit"]} == {"500,50"}
    assert "Score (points)" in api.load_result(points).plot("curves").svg()
    cjlink("report", logits, "--unit", "500,50")
    assert_same_grades(logits, points)


@pytest.mark.parametrize(
    ("options", "change"),
    [
        ({}, "priors.offset.sd=0.1"),
        ({"covariate": "mark", "unit": "elo"}, "scale.priors.epsilon.b=1"),
    ],
)
def test_a_reanalysed_scale_has_the_grades_of_a_rebuild(cjlink, options, change):
    changes = [change, "rubric.hard_score=mode"]
    original = graded(cjlink, "original", **options)
    found = api.reanalyse(original, overrides=changes, out="again")
    assert_same_grades("again", graded(cjlink, "rebuilt", overrides=changes, **options))
    was, now = (pd.read_csv(Path(x, "shares.csv"))["share"] for x in (original, "again"))
    assert (was - now).abs().max() > 0.005
    assert "2021 at 2 or above" in set(found.as_json()["comparison"].iloc[:, 0])


def test_a_reanalysis_overrules_what_grading_set(cjlink):
    again = api.reanalyse(graded(cjlink, "s"), overrides=["rubric.draws=200"])
    assert again.grades.contract.content["rubric"].items() >= {"draws": 200, "folds": 2}.items()


@pytest.mark.parametrize("out", ["s", "new"])
def test_more_judgements_give_the_grades_of_them_all(cjlink, out):
    graded(cjlink, "s", ROWS[:450])
    Path("labels.csv").rename("moved.csv")
    assert "the labels that set the grades" in str(api.fit_scale(["s", ROWS[450:]], out=out))
    Path("moved.csv").rename("labels.csv")
    assert_same_grades(out, graded(cjlink, "at-once"))
    cjlink("scale", out, "--forget", "grades", "--out", out)
    assert not Path(out, "grades.csv").exists()


def test_a_second_grading_inherits_from_the_first(cjlink):
    named = LABELS.assign(label=LABELS["label"].map(dict(enumerate(LEVELS))))
    named.to_csv("labels.csv", index=False)
    api.fit_scale(ROWS, items=ITEMS, out="s")
    cjlink("rubric", "apply", "s", "--labels", "labels.csv", "--levels", ",".join(LEVELS), *FEW)
    named[3:].to_csv("fewer.csv", index=False)
    found = cjlink("rubric", "apply", "s", "--labels", "fewer.csv", "--json").json
    assert (found["inherited"].keys(), found["levels"]) == ({"levels", "set"}, LEVELS)
    assert api.grade_scale("s").rubrics[1].n_labelled == 27


def test_a_fit_that_cannot_be_graded_stands_and_keeps_its_labels(cjlink):
    again = api.reanalyse(graded(cjlink, "s"), overrides=["rubric.max_iterations=1"], out="t")
    assert again.all_valid
    assert "There are no grades" in str(again)
    assert not Path("t/grades.csv").exists()
    assert api.verify("t").verified
    api.reanalyse("t", contract="s", out="u")
    assert_same_grades("s", "u")


def cohort(cjlink, data, out, contract=None):
    reference = api.prepare_linked_rubric_reference(
        data.hub_rows, data.hub_labels, levels=LEVELS, draws=False, contract=contract
    )
    given = api.prepare_link_input(data.new_rows, reference=reference)
    api.start_link_session(given, ["E3-MAP", "E1"], out=out)
    data.spoke_labels.to_csv("checks.csv", index=False)
    cjlink("rubric", "apply", out, "--labels", "checks.csv", "--estimator", "E3-MAP", *FEW[:2])
    return Path(out)


def test_a_reanalysed_cohort_has_the_grades_of_a_rebuild(cjlink, data):
    changes = ["priors.offset.sd=0.1", "priors.epsilon.b=5"]
    original = cohort(cjlink, data, "original")
    cjlink("status", original, "new", "frozen")
    again = api.reanalyse(original, overrides=changes, out="again")
    rebuilt = cohort(cjlink, data, "rebuilt", api.load_contract(None, changes))
    assert_same_grades("again", rebuilt)
    (found,), (wanted,) = again.grades.gradings, api.load_result(rebuilt).grades.gradings
    assert found.check.level_gap == pytest.approx(wanted.check.level_gap)
    was = pd.read_csv(original / "shares.csv")["share"]
    assert (was - found.shares["share"]).abs().max() > 0.005
    assert "Check against graded items" in cjlink("show", "again").out


@pytest.mark.parametrize("kind", ["scale", "cohort"])
def test_verify_finds_a_grade_that_was_changed(cjlink, data, kind):
    folder = graded(cjlink, "s") if kind == "scale" else cohort(cjlink, data, "s")
    result = api.load_result(folder)
    assert api.verify(result).verified
    (grading,) = result.grades.gradings
    items = grading.items.copy()
    items.loc[items["theta"].idxmin(), "grade"] = grading.rubric.levels[-1]
    grades = evolve(result.grades, gradings=(evolve(grading, items=items),))
    with writing(folder, result.kind) as writer:
        save_result(evolve(result, grades=grades), writer)
    (said,) = api.verify(folder).differences
    assert f"the grade of ('{items['set_id'][items['theta'].idxmin()]}'" in said


def test_a_graded_scale_is_shown_without_its_plugins(cjlink, monkeypatch):
    folder = graded(cjlink, "s", covariate="mark", unit="elo")
    said = cjlink("show", folder).out
    for key in ("ordinal_linear@1", "ordinal_marginal@1", "mean_chances@1"):
        monkeypatch.delitem(registry().plugins, key)
    assert cjlink("show", folder).out == said
    cjlink("report", folder)
    assert len(api.verify(folder).missing) == 3


# Folders of 0.2.0, in which grades were only tables.

OLD = SAMPLES / "scale-graded-2"
CHANGES = [
    ["report", "old"],
    ["equivalent", "old", "--from", 2024, "--to", 2025, "--mark", 45, "--save"],
    ["scale", "old", "--title", "Exams", "--out", "old"],
    ["scale", "old", "--covariate", "none", "--out", "old"],
    ["rubric", "apply", "old", "--labels", "old/grades.csv", "--label-column", "label"],
]


@pytest.mark.parametrize("command", CHANGES, ids=lambda words: " ".join(map(str, words[:3])))
def test_old_grade_tables_are_never_lost(cjlink, command):
    shutil.copytree(OLD, "old")
    cjlink(*command)
    cjlink("report", "old")
    cjlink("scale", "old", "--unit", "elo", "--out", "old")
    for name in TABLES:
        kept = Path("old", name.replace(".csv", "-kept.csv"))
        assert kept.read_bytes() == (OLD / name).read_bytes()
    assert len(list(Path("old").glob("*-kept*"))) == len(TABLES)
    was, now = (pd.read_csv(x / "grades.csv", index_col="item_id") for x in (OLD, Path("old")))
    assert now["grade"][was.index].equals(was["grade"])
    assert "How well the scores predict grades" in Path("old/report.html").read_text("utf-8")


def test_old_tables_that_their_labels_do_not_give_are_kept_and_not_adopted(cjlink):
    shutil.copytree(OLD, "old")
    table = pd.read_csv("old/grades.csv")
    table.assign(grade=table["grade"].mask(table.index == 0, "D")).to_csv("old/grades.csv")
    moderated = Path("old/grades.csv").read_bytes()
    assert api.load_result("old").grades is None
    cjlink(*CHANGES[1])
    assert Path("old/grades-kept.csv").read_bytes() == moderated
    assert Path("old/shares-kept.csv").read_bytes() == (OLD / "shares.csv").read_bytes()
