"""The manual's `sh` and `python` blocks run, a page at a time, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text("utf-8")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(text_of(p))], ids=lambda p: p.name
)
def test_the_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    names = {"__name__": "manual"}
    for language, code in BLOCK.findall(text_of(page)):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            ran = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert ran.returncode == 0, code + ran.stdout + ran.stderr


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
