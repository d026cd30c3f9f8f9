import shutil

import pytest

from cjlink import prepare_link_input, resume_link_session, start_link_session
from cjlink.cli import main
from tests import charts
from tests.workflows.hostile import GRADES, HUB, hostile_files

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def run(*arguments):
    assert main([str(argument) for argument in arguments]) == 0


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """A result of each kind, from files in which sets, items, judges and grades are hostile."""
    root = tmp_path_factory.mktemp("report")
    hostile_files(root)
    with pytest.MonkeyPatch.context() as patch, charts.as_drawings():
        patch.chdir(root)
        given = {"items": "items.csv", "hub": HUB}
        start_link_session(
            prepare_link_input("judgements.csv", **given), ["E3-EP", "E1"], out="link"
        )
        resume_link_session("link", prepare_link_input(["judgements.csv", "more.csv"], **given))
        run("probe", "link", "held-out.csv")
        changed = ["--set", "priors.offset.sd=0.5", "--estimator", "E1", "--jobs", 1]
        run("reanalyse", "link", *changed, "--out", "reanalysis")
        run("scale", "judgements.csv", "--items", "items.csv", "--unit", "elo", "--out", "scale")
        run("equate", "first.csv", "second.csv", "--independent", "--jobs", 1, "--out", "equating")
        hub = ["--hub", HUB, "--labels", "hub-grades.csv", "--levels", ",".join(GRADES.values())]
        run("rubric", "fit", "hub.csv", *hub, "--out", "reference")
        linked = prepare_link_input("judgements.csv", items="items.csv", reference="reference")
        start_link_session(linked, "E3-EP", out="transport")
        run("rubric", "apply", "transport", "--labels", "spoke-grades.csv")
        run("study", "run", "protocol", "--jobs", 1, "--out", "study")
    return root


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--no-first-run"])
