"""A page is for handing on, so it numbers the judges."""

import io
import re

import pandas as pd
import pytest

from cjlink import load_result
from cjlink.cli import main
from tests.folders import report_of
from tests.workflows.hostile import example_tables

KINDS = ["link", "reanalysis", "sensitivity", "equating", "two-judges", "reference", "cohort"]
CONTRARY = "j03@zq.org"


def run(*arguments):
    assert main([str(argument) for argument in arguments]) == 0


def write_files(folder, rename):
    for file, text in example_tables():
        table = pd.read_csv(io.StringIO(text), dtype=object)
        if "judge" in table:
            turned = table["winner"].map({"left": "right", "right": "left"})
            table["winner"] = table["winner"].mask(table["judge"] == "j03", turned)
            table["judge"] = table["judge"].map(rename)
        table.to_csv(folder / file, index=False)


LINK = ["link", "judgements.csv", "--items", "items.csv", "--estimator", "E3-MAP", "--jobs", 1]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("judges")
    write_files(root, "{}@zq.org".format)
    pairs = [(a, b) for a in "wxyz" for b in "wxyz" if a != b] + [("w", "x"), ("y", "z")]
    rows = [(judge, *pair) for judge in ("a@zq.org", "b@zq.org") for pair in pairs]
    pd.DataFrame(rows, columns=["judge", "winner", "loser"]).to_csv(root / "two.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        run(*LINK, "--hub", 2024, "--out", "link")
        run("reanalyse", "link", "--set", "priors.offset.sd=1", "--jobs", 1, "--out", "reanalysis")
        run(
            "reanalyse", "link", "--vary", "priors.offset.sd=1", "--jobs", 1, "--out", "sensitivity"
        )
        run("equate", "first.csv", "second.csv", "--independent", "--jobs", 1, "--out", "equating")
        sides = ["--first-where", "judge=a@zq.org", "--second-where", "judge=b@zq.org"]
        run("equate", "two.csv", "two.csv", *sides, "--cluster", "none", "--out", "two-judges")
        hub = ["--hub", 2024, "--labels", "hub-grades.csv", "--levels", "D,C,B,A", "--no-draws"]
        run("rubric", "fit", "hub.csv", *hub, "--jobs", 1, "--out", "reference")
        run(*LINK, "--reference", "reference", "--out", "cohort")
        run("rubric", "apply", "cohort", "--labels", "spoke-grades.csv")
    return root


@pytest.mark.parametrize("kind", KINDS)
def test_no_page_plot_or_notebook_shows_an_address(root, kind):
    result = load_result(root / kind)
    assert "zq.org" not in (root / kind / "report.html").read_text("utf-8")
    assert "zq.org" not in result._repr_html_()
    names = [name for name in report_of(result).plots if "judges" in name]
    assert not any("zq.org" in result.plot(name).svg() for name in names)


@pytest.mark.parametrize("kind", ["link", "equating", "reference"])
def test_the_table_gives_the_name_behind_each_number(root, kind):
    judges = pd.read_csv(root / kind / "judges.csv")
    assert sorted(judges["number"]) == list(range(1, len(judges) + 1))
    page = (root / kind / "report.html").read_text("utf-8")
    for judge in judges.itertuples():
        row = re.search(rf">Judge {judge.number}</td>.*?</tr>", page, re.DOTALL)[0]
        assert f">{judge.judgements}<" in row
        assert f">{judge.infit:.2f}<" in row


def test_the_terminal_and_the_option_give_names_and_a_later_page_none(root, cjlink):
    folder, page = root / "link", root / "link/report.html"
    assert CONTRARY in cjlink("show", folder).out
    session = load_result(folder)
    assert CONTRARY in session.plot("judges", name_judges=True).svg()
    assert CONTRARY not in session.plot("judges").svg()
    for _ in range(2):  # The second time, the result does not change.
        cjlink("report", folder, "--name-judges")
        assert CONTRARY in page.read_text("utf-8")
        cjlink("status", folder, 2025, "frozen")
        assert "zq.org" not in page.read_text("utf-8")
    assert not list(folder.glob("*-kept*"))


def test_the_numbers_tell_nothing_of_the_names(root, tmp_path, monkeypatch):
    def backwards(name):
        return f"{99 - int(name[1:3])}{name[0]}"

    write_files(tmp_path, backwards)
    monkeypatch.chdir(tmp_path)
    run(*LINK, "--hub", 2024, "--out", "link")
    one, other = (pd.read_csv(x / "link/judges.csv", index_col="judge") for x in (root, tmp_path))
    assert one["number"].rename(backwards).to_dict() == other["number"].to_dict()
    pages = [(x / "link/report.html").read_text("utf-8") for x in (root, tmp_path)]
    assert re.findall(r"Judge \d+", pages[0]) == re.findall(r"Judge \d+", pages[1])


def test_a_page_counts_the_chosen_values_of_any_column(root, cjlink, tmp_path):
    rows = pd.read_csv(root / "judgements.csv").rename(columns={"judge": "marker"})
    rows.assign(marker="all@zq.org").to_csv(tmp_path / "all.csv", index=False)
    options = ["--items", root / "items.csv", *LINK[4:], "--hub", 2024, "--out", tmp_path / "link"]
    said = cjlink("link", tmp_path / "all.csv", *options, "--where", "marker=all@zq.org").out
    assert "marker=all@zq.org" in said
    two = pd.read_csv(root / "two.csv").rename(columns={"judge": "marker"})
    two.to_csv(file := tmp_path / "two.csv", index=False)
    sides = ["--first-where", "marker=a@zq.org", "--second-where", "marker=b@zq.org"]
    assert "marker=b@zq.org" in cjlink("equate", file, file, *sides, "--out", tmp_path / "e").out
    for folder in ("link", "e"):
        page = (tmp_path / folder / "report.html").read_text("utf-8")
        assert "1 value of marker" in page
        assert "zq.org" not in page
