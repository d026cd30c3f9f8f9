"""A deposit's judgements, as a table that gives the same evidence again."""

import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import cjlink as api
from cjlink.evidence import csv_text
from cjlink.evidence.tabulation import judgement_table
from cjlink.kernel.digests import digest_evidence
from cjlink.store.folder import load
from tests.folders import SAMPLES

PAIRS = {"a": ["007", "=1+1", "Seán, J", "007"], "b": ["=1+1", "Seán, J", "007", "Seán, J"]}
RANKED = {"pack": [1, 1, 1, 2, 2, 2], "item": [*"pqr"] * 2, "rank": [1, 2, 3] * 2}


@pytest.mark.parametrize(
    "given, options",
    [
        (PAIRS | {"y_a": [1, 0, 0.5, None], "prompt": ["Why?", "How?"] * 2}, {}),
        (PAIRS | {"p_a": [0.2, 1, 0.7, 0.5], "time_taken": [1, 2, 3, 4]}, {}),
        (PAIRS | {"response": [0, 1, 4, 2], "created_at": ["2025-01-02"] * 4}, {}),
        (PAIRS | {"slider": [-3, 1, 2, 0]}, {}),
        (PAIRS | {"y_a": [1, 0, 1, 0], "neutral_site": [True, False] * 2}, {}),
        (PAIRS | {"y_a": [1, 0, 1, 0], "weight": [1, 2, 3, 4]}, {"columns": {"weight": "weight"}}),
        (PAIRS | {"wins_a": [3, 0, 2, 5], "wins_b": [1, 4, 2, 0]}, {"ordered": False}),
        (RANKED, {"ordered": False}),
    ],
)
def test_the_table_reads_as_the_same_evidence(given, options, tmp_path):
    evidence = api.read_judgements(pd.DataFrame(given), **options)
    (tmp_path / "x.csv").write_text(csv_text(judgement_table(evidence)), "utf-8")
    again = api.read_judgements(tmp_path / "x.csv", **options)
    assert digest_evidence(again) == digest_evidence(evidence)
    assert again.further.equals(evidence.further)


@pytest.mark.parametrize("name", ["scale-2", "cohort", "reference-2", "sensitivity-2"])
def test_each_stored_row_is_exported_once(name, cjlink):
    table = pd.read_csv(io.StringIO(cjlink("export", SAMPLES / name).out))
    (stored,) = load(SAMPLES / name).evidence()
    assert list(table["observation_id"].astype(str)) == list(stored.rows["observation_id"])


def test_an_equating_names_each_rows_side(built):
    sides = api.export_judgements(built["equating"]).groupby("calibration")["judge"].first()
    assert sides.to_dict() == {"first": "first0", "second": "second0"}


def test_a_plans_export_marks_its_exclusions_and_gives_its_fit(planned, cjlink, tmp_path):
    (tmp_path / "x.csv").write_text("mine")
    cjlink("export", planned / "deviant", "--out", tmp_path / "x.csv")
    assert (tmp_path / "x-kept.csv").read_text() == "mine"
    table = pd.read_csv(tmp_path / "x.csv")
    assert len(table) == 400 and set(table["judge"][table["excluded"]]) == {"j03"}
    planned_mean = api.load_result(planned / "deviant").hypotheses[0].mean
    again = api.fit_scale(tmp_path / "x.csv", seed=7).compare("S1", "S0")
    assert again.mean == pytest.approx(planned_mean)


def test_a_folder_without_judgements_is_refused(cjlink):
    assert "holds no judgements" in cjlink("export", SAMPLES / "study-2", status=2).err


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_the_page_on_r_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/from-r.md").read_text("utf-8")
    code = "".join(re.findall(r"^```r\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    (tmp_path / "page.R").write_text(code, "utf-8")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    ran = subprocess.run(["Rscript", "page.R"], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    stored = api.load_result(tmp_path / "my scale")
    assert f"{stored.compare('2025', '2024').mean:.3f}" in ran.stdout
    assert f"[1] {stored.rows['judgements']}" in ran.stdout
