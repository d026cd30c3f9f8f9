"""`verify` reads the tables and the page, and holds a run to a lock."""

import json
import re
import shutil

import pytest

import cjlink as api
from cjlink.kernel.contract import shipped_contracts
from cjlink.kernel.files import file_digest, sha256
from cjlink.store.folder import load
from cjlink.workflows.written_files.check import checked_files
from tests.folders import SAMPLES
from tests.workflows.reanalysis.raw import KINDS
from tests.workflows.study.protocols import PLAN, write


def redo_digests(folder):
    """As someone would who has read how a folder lists its exports."""
    for path in (folder / "objects").glob("*.exports"):
        listed = json.loads(path.read_bytes())
        listed["files"] = {name: file_digest(folder / name) or "" for name in listed["files"]}
        content = json.dumps(listed, sort_keys=True).encode()
        path.unlink()
        path.with_stem(sha256(content)).write_bytes(content)


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text("utf-8"), count=1)
    assert count == 1
    path.write_text(text, "utf-8")


def files_of(folder, figures=False):
    return checked_files(api.load_result(folder), folder, load(folder).manifest, figures)


@pytest.fixture
def run(planned, tmp_path):
    return shutil.copytree(planned / "clean", tmp_path / "run")


@pytest.mark.parametrize("cover_up", [redo_digests, lambda _: None], ids=["redone", "left"])
def test_a_verdict_that_was_edited_fails(run, cover_up, cjlink):
    for name in ("hypotheses.csv", "report.html"):
        edit(run / name, "contradicted", "supported")
    cover_up(run)
    table, page = cjlink("verify", run, "--json", "--jobs", 1, status=3).json["differences"]
    assert "hypotheses.csv" in table and "verdict is 'supported', and should be 'contra" in table
    assert "report.html" in page and "“rose” is contradicted" in page


@pytest.mark.parametrize("kind", KINDS)
def test_every_table_and_page_of_every_kind_is_read(kind, built, tmp_path):
    folder = shutil.copytree(built[kind], tmp_path / kind)
    tables = sorted(path.name for path in folder.glob("*.csv"))
    assert {*tables, "report.html"} <= set(files_of(folder).agreeing)
    for name in tables:
        # The first figure, or else the heading of a table that has none.
        has_figure = re.search(r"\d\.\d", (folder / name).read_text("utf-8"))
        edit(folder / name, *((r"(\d)\.(\d)", r"1\1.\2") if has_figure else ("^", "x")))
    edit(folder / "report.html", '<p class="answer">', '<p class="answer">It is false that ')
    redo_digests(folder)
    assert sorted(x.split()[0] for x in files_of(folder).differences) == sorted(
        [*tables, "report.html"]
    )


@pytest.mark.parametrize(
    "name, pattern, replacement, said",
    [
        ("deviations.csv", "changed,.*\n", "", "its rows number 0"),
        ("deviations.csv", "code,text\nchanged,.*", "code\nchanged", "lacks the column 'text'"),
        ("report.html", '<p class="warning">.*\n', "", "in place of"),
        ("report.html", "</style>", ".warning { display: none }</style>", "display: none"),
        ("report.html", '<meta name="cjlink".*\n', "", "does not say how it was made"),
    ],
)
def test_a_deviation_cannot_be_hidden(name, pattern, replacement, said, planned, tmp_path):
    folder = shutil.copytree(planned / "deviant", tmp_path / "run")
    edit(folder / name, pattern, replacement)
    redo_digests(folder)
    (difference,) = files_of(folder).differences
    assert said in difference


def test_another_runs_files_are_not_this_runs(run, planned):
    for name in ("hypotheses.csv", "report.html"):
        shutil.copy(planned / "deviant" / name, run)
    for listing in (run / "objects").glob("*.exports"):
        listing.unlink()
    assert len(files_of(run).differences) == 2


def test_a_figure_is_held_to_its_digest_and_drawn_again_if_asked(run):
    edit(run / "report.html", ">fell</text>", ">rose</text>")
    assert "has changed since" in files_of(run).differences[0]
    redo_digests(run)
    assert "The page's figures, which --all draws again." in files_of(run).unchecked
    (difference,) = files_of(run, figures=True).differences
    assert "rose" in difference


def test_what_was_asked_of_report_is_no_edit(built, tmp_path, cjlink):
    folder = shutil.copytree(built["scale"], tmp_path / "scale")
    items = api.load_result(folder).items[["set_id", "item_id"]]
    items.assign(name="A pupil <with> a long, long name").to_csv(tmp_path / "i.csv", index=False)
    shown = ["--show", "name", "--items", tmp_path / "i.csv", "--name-judges"]
    cjlink(
        "report", folder, "--unit", "100,15", "--title", 'Our "best"', "--higher", "finer", *shown
    )
    (folder / "sets.csv").write_bytes((folder / "sets.csv").read_bytes().replace(b"\n", b"\r\n"))
    (folder / "notes.csv").write_text("mine")
    found = files_of(folder, figures=True)
    assert found.differences == [] and {"sets.csv", "report.html"} <= set(found.agreeing)
    assert [any(x in said for said in found.unchecked) for x in ("'name'", "best", "notes")] == [
        True
    ] * 3
    edit(folder / "report.html", r'(long name</td>.*?class="n">)', r"\g<1>1")
    redo_digests(folder)
    assert len(files_of(folder).differences) == 1


def test_an_older_folder_is_read_too(tmp_path):
    folder = shutil.copytree(SAMPLES / "preregistered-2", tmp_path / "run")
    (outcome,) = api.load_result(folder).hypotheses
    # Its own page is not among the samples. This one has other words, as that had.
    page = api.load_result(folder).to_html()
    page = re.sub('<meta name="cjlink".*\n', "", page).replace("The sample", "Sample")
    (folder / "report.html").write_text(page, "utf-8")
    found = files_of(folder)
    assert found.differences == [] and "hypotheses.csv" in found.agreeing
    assert any(said.startswith("report.html, which this") for said in found.unchecked)
    edit(folder / "hypotheses.csv", f",{outcome.verdict},", ",proven,")
    edit(folder / "report.html", f"<td>{outcome.verdict}</td>", "<td>proven</td>")
    redo_digests(folder)
    assert ["'proven'" in said for said in files_of(folder).differences] == [True, True]


def test_an_older_folder_may_leave_a_boundary_unnamed():
    folder = SAMPLES / "scale-graded-2"
    assert "2024,2025,,50.0" in (folder / "boundaries.csv").read_text("utf-8")
    assert list(api.load_result(folder).boundaries["begins"]) == ["C", "B"]
    assert "boundaries.csv" in files_of(folder).agreeing


def test_verify_gives_the_plans_digest_verdicts_and_deviations(planned, cjlink):
    digest = json.loads((planned / "plan/study.lock").read_text("utf-8"))["digest"]
    said = " ".join(cjlink("verify", planned / "deviant", "--jobs", 1).out.split())
    assert digest in said and "rose: contradicted" in said
    assert "It records 1 deviation. Warning: This run changed analysis.exclude.judges" in said
    assert "Not checked: That this is the plan which was deposited" in said


def test_a_run_is_held_to_that_very_lock(planned, tmp_path, cjlink):
    def held(folder, lock, status):
        found = cjlink("verify", folder, "--lock", lock, "--json", "--jobs", 1, status=status).json
        assert found["follows_lock"] == (status == 0)
        return " ".join(found["differences"])

    own = planned / "plan/study.lock"
    assert held(planned / "clean", own, 0) == ""
    assert "did not follow it wholly: it has 1 deviation" in held(planned / "deviant", own, 3)
    api.freeze_study(write(tmp_path / "namesake", PLAN))
    assert "It did not follow study.lock" in held(
        planned / "clean", tmp_path / "namesake/study.lock", 3
    )
    edited = shutil.copy(own, tmp_path / "edited.lock")
    edit(edited, '"seed": 7', '"seed": 8')
    assert "not an intact" in held(planned / "clean", edited, 3)
    api.reanalyse(planned / "clean", out=tmp_path / "again")
    assert "It is exploratory" in held(tmp_path / "again", own, 3)
    yaml = planned / "plan/study.yaml"
    assert "not a cjlink lock" in cjlink("verify", planned / "clean", "--lock", yaml, status=2).err


def test_other_kinds_are_held_to_their_locks(built, planned):
    first, second = (shipped_contracts()[f"standard@{n}"].with_suffix(".lock") for n in (1, 2))
    assert api.verify(built["equating"], lock=first).follows_lock
    assert not api.verify(built["equating"], lock=second).verified
    assert not api.verify(built["equating"], lock=planned / "plan/study.lock").verified
    protocol = built["study"].with_suffix(".protocol") / "study.lock"
    assert api.verify(built["study"], lock=protocol).verified
    pilot = api.run_study(protocol, pilot=2)
    assert [x.code for x in api.verify(pilot, lock=protocol).plan.deviations] == ["pilot"]
