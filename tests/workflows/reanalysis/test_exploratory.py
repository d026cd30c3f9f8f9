"""Whatever is fitted from a plan's run says that it is exploratory, and repeats the deviations."""

import shutil

import pandas as pd
import pytest

import cjlink as api
from tests.folders import SAMPLES

LABEL = "This is exploratory, and not preregistered."
DEVIATION = "This run changed analysis.exclude.judges"
FURTHER = {
    "reanalysis": ["reanalyse", "--set", "analysis.exclude.judges=[]"],
    "sensitivity": ["reanalyse", "--vary", "scale.priors.epsilon.b=5"],
    "scale": ["scale"],
}


def assert_labelled(folder, printed):
    page = (folder / "report.html").read_text("utf-8")
    for text in (" ".join(printed.split()), page):
        assert LABEL in text and DEVIATION in text
    assert "<blockquote><p>This analysis was exploratory." in page
    assert "followed the frozen plan" not in page and "j03" not in page
    for table in folder.glob("*.csv"):
        assert pd.read_csv(table)["exploratory"].all(), table.name
    assert DEVIATION in (folder / "deviations.csv").read_text("utf-8")


@pytest.mark.parametrize("kind", FURTHER)
def test_a_further_fit_is_labelled_everywhere(kind, planned, cjlink, tmp_path):
    command, *rest = FURTHER[kind]
    ran = cjlink(command, planned / "deviant", *rest, "--out", tmp_path, "--jobs", 1)
    assert_labelled(tmp_path, ran.out)
    (plan,) = cjlink("show", tmp_path, "--json").json["plans"]
    assert plan["digest"] == api.load_result(planned / "deviant").study.digest


def test_the_label_outlasts_updates_and_further_steps(planned, cjlink, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    api.fit_scale(api.load_result(planned / "deviant").exploratory, out=first)
    api.fit_scale(planned / "plan/judgements.csv", out=first, unit="elo")
    assert_labelled(second, cjlink("reanalyse", first, "--out", second, "--jobs", 1).out)
    asked = cjlink("compare", second, "S1", "S0", "--json").json
    assert asked["exploratory"] is True
    assert [each["code"] for each in asked["warnings"]][:2] == ["exploratory", "changed"]


def test_what_only_rests_on_the_run_is_labelled_too(planned, cjlink, tmp_path):
    rows = pd.read_csv(planned / "plan/judgements.csv").replace("i00000", "newcomer")
    anchored = api.fit_scale(rows, anchors=planned / "deviant", distinct_files=True)
    assert [x.code for x in anchored.warnings][:2] == ["exploratory", "changed"]
    cjlink("report", planned / "deviant", "--split", "set", "--out", tmp_path)
    assert pd.read_csv(tmp_path / "S0.csv")["exploratory"].all()
    assert "Exploratory, after a run of the plan" in (tmp_path / "S0.html").read_text("utf-8")


def test_the_planned_run_itself_is_not_labelled(planned):
    run = api.load_result(planned / "clean")
    assert LABEL not in run.to_html() and "exploratory" not in run.export_tables()["hypotheses.csv"]
    assert LABEL in run.exploratory.to_html()


def test_an_older_runs_further_fit_is_labelled(tmp_path):
    run = shutil.copytree(SAMPLES / "preregistered-2", tmp_path / "run")
    (plan,) = api.fit_scale(run).plans_behind
    assert len(plan.deviations) == len(api.load_result(run).deviations)
