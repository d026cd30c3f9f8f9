"""The manual's `sh` and `python` blocks run, a page at a time, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RELEASED = "dec00dc"
RELEASED_PAGES = "contracts ep equating files linking plugins reports rubrics sessions studies"
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text("utf-8")


def run_blocks(text, name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    names = {"__name__": "manual"}
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(compile(code, name, "exec"), names)
        else:
            ran = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert ran.returncode == 0, code + ran.stdout + ran.stderr


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(text_of(p))], ids=lambda p: p.name
)
def test_the_commands_run(page, tmp_path, monkeypatch):
    run_blocks(text_of(page), page.name, tmp_path, monkeypatch)


@pytest.mark.parametrize("page", RELEASED_PAGES.split())
def test_the_commands_of_the_released_manual_still_run(page, tmp_path, monkeypatch):
    shown = ["git", "show", f"{RELEASED}:docs/{page}.md"]
    if (found := subprocess.run(shown, cwd=ROOT, capture_output=True)).returncode:
        pytest.skip("this copy has no history")
    then, now = found.stdout.decode(), ROOT / "docs" / f"{page}.md"
    blocks = BLOCK.findall(then)
    assert blocks
    # A page that still opens with the same blocks has been run by the test above.
    if not now.exists() or BLOCK.findall(text_of(now))[: len(blocks)] != blocks:
        run_blocks(then, page, tmp_path, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(path), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in text_of(PAGES[0])] == []
