"""A page is for handing on, so it numbers the judges."""

import io
import re

import pandas as pd
import pytest
import yaml

from cjlink import fit_scale, grade_scale, load_result, transport_rubric
from cjlink.cli import main
from cjlink.kernel.registry import installed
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
        # A judge may also stand in the table of those who changed their minds.
        rows = re.findall(rf">Judge {judge.number}</td>.*?</tr>", page, re.DOTALL)
        figures = f">{judge.judgements}<", f">{judge.agreement:.0%}<"
        assert any(all(figure in row for figure in figures) for row in rows)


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


# Every kind of page, made from rows in which a judge is flagged and another is excluded by name.

GONE = "--exclude-judge j05@zq.org"
LABELS = "--labels hub-grades.csv --levels D,C,B,A"
VARY = "--vary priors.offset.sd=1"
CHANGE = "--set priors.offset.sd=1"
ROWS = "judgements.csv --items items.csv"
PAGES = {
    "scale": f"scale {ROWS} {GONE}",
    "scale-built-on": "scale scale --exclude-judge j06@zq.org",
    "scale-reanalysed": f"reanalyse scale {CHANGE}",
    "scale-varied": f"reanalyse scale {VARY}",
    "graded": f"scale {ROWS}",
    "graded-reanalysed": f"reanalyse graded {CHANGE}",
    "link": f"link {ROWS} --hub 2024 --estimator E3-MAP {GONE}",
    "link-reanalysed": f"reanalyse link {CHANGE}",
    "link-varied": f"reanalyse link {VARY}",
    "reference": f"rubric fit hub.csv --hub 2024 {LABELS} --no-draws {GONE}",
    "reference-reanalysed": "reanalyse reference --set priors.epsilon.b=10",
    "cohort": f"link {ROWS} --reference reference --estimator E3-MAP",
    "cohort-reanalysed": f"reanalyse cohort {CHANGE}",
    "equating": "equate some.csv others.csv --independent",
    "equating-reanalysed": "reanalyse equating --set equating.method.alpha=0.1",
    "plan": f"study run of-scale --data . {GONE}",
    "plan-reanalysed": f"reanalyse plan {CHANGE}",
    "plan-varied": f"reanalyse plan {VARY}",
    "plan-with-rules": "study run with-rules --data .",
    "plan-of-link": "study run of-link --data .",
    "plan-of-link-reanalysed": f"reanalyse plan-of-link {CHANGE}",
    "plan-of-equating": "study run of-equating --data .",
    "power": "study power with-rules",
}
THEN = {
    "graded": f"rubric apply graded {LABELS}",
    "link": "probe link held-out.csv",
    "cohort": "rubric apply cohort --labels spoke-grades.csv",
    "plan": "study run of-scale --data . --exclude-judge j06@zq.org --out plan --jobs 1",
}


def write_plans(folder):
    plan = yaml.safe_load((folder / "plan.yaml").read_text("utf-8"))
    read = {"judgements": ["judgements.csv"], "items": "items.csv"}
    rules = {"judges": ["j05@zq.org"], "judges_who_disagree": True}
    of_sets = {"rose": {"first": "2025", "second": "2024", "above": 0}}
    power = plan.pop("power")
    power["expected"] |= {"grid": {"rows": [500]}, "replications": 2}
    for name, analysis, further in [
        ("of-scale", {"command": "scale", **read}, {}),
        ("with-rules", {"command": "scale", **read, "exclude": rules}, {"power": power}),
        ("of-link", {"command": "link", **read, "hub": "2024", "estimator": "E3-MAP"}, {}),
        ("of-equating", EQUATE, {"hypotheses": {"moved": {"of": "shift", "above": 0}}}),
    ]:
        (folder / name).mkdir()
        own = plan | {"analysis": analysis, "hypotheses": of_sets} | further
        (folder / name / "study.yaml").write_text(yaml.safe_dump(own), "utf-8")
        run("study", "freeze", name)


EQUATE = {"command": "equate", "judgements": ["some.csv", "others.csv"], "independent": True}


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    root = tmp_path_factory.mktemp("pages")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        run("example", ".")
        write_files(root, "{}@zq.org".format)
        rows = pd.read_csv("judgements.csv")
        rows[rows["judge"] < "j07"].to_csv("some.csv", index=False)
        rows[rows["judge"] >= "j07"].to_csv("others.csv", index=False)
        write_plans(root)
        for name, command in PAGES.items():
            run(*command.split(), "--jobs", 1, "--out", name)
            if name in THEN:
                run(*THEN[name].split())
    return root


@pytest.mark.parametrize("name", PAGES)
def test_no_kind_of_page_names_any_judge(pages, name):
    result = load_result(pages / name)
    assert "zq.org" not in (pages / name / "report.html").read_text("utf-8")
    assert "zq.org" not in result._repr_html_()
    if not name.endswith(("varied", "power")):
        assert CONTRARY in result.to_html(name_judges=True)
        was_left_out = name == "plan-with-rules"
        assert was_left_out or any(CONTRARY in each.message for each in result.warnings)


def test_every_kind_that_has_judges_is_among_those_pages(pages):
    kinds = {id(load_result(pages / name).workflow) for name in PAGES}
    others = [x.name for x in installed("cjlink.workflows") if id(x.load()) not in kinds]
    assert others == ["study"]


def test_nor_does_the_page_of_anything_that_is_never_stored(pages):
    cohort = load_result(pages / "cohort")
    for each in (
        cohort.links[0],
        transport_rubric(cohort),
        grade_scale(pages / "graded"),
        fit_scale(pages / "scale"),
    ):
        assert "zq.org" not in each.to_html()
