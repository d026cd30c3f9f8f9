import shutil

import pytest

from cjlink.cli import main
from tests.report.hostile import hostile_files

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def run(*arguments):
    assert main([str(argument) for argument in arguments]) == 0


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """A result of each kind, from files in which sets, items, judges and grades are hostile."""
    root = tmp_path_factory.mktemp("report")
    hostile_files(root)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        link = ["--items", "items.csv", "--hub", "<b>hub</b>", "--jobs", 1, "--out", "link"]
        run("link", "judgements.csv", *link, "--estimator", "E3-EP", "--estimator", "E1")
        run("link", "judgements.csv", "more.csv", *link)
        run("probe", "link", "held-out.csv")
        changed = ["--set", "priors.offset.sd=0.5", "--estimator", "E1", "--jobs", 1]
        run("reanalyse", "link", *changed, "--out", "reanalysis")
        run("equate", "first.csv", "second.csv", "--independent", "--jobs", 1, "--out", "equating")
    return root


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--no-first-run"])
