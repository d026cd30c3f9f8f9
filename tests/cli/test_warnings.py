"""Every warning that a command prints is in its JSON, for every kind of result."""

import shlex

import pandas as pd
import pytest

from cjlink import load_result
from cjlink.cli import main
from cjlink.kernel.registry import installed
from tests.folders import SAMPLES

STORED = sorted(path.parent for path in SAMPLES.glob("*/manifest.json"))
LINK = "link odd.csv --items demo/items.csv --estimator E1 --jobs 1"
LABELS = "--labels demo/hub-grades.csv --levels D,C,B,A"
MAKING = {
    "scale": "scale odd.csv --items demo/items.csv --jobs 1",
    "link": f"{LINK} --hub 2024",
    "reanalysis": "reanalyse link --set priors.offset.sd=1 --jobs 1",
    "sensitivity": "reanalyse scale --vary scale.terms.taste=true,false --jobs 1",
    "reference": f"rubric fit demo/hub.csv --hub 2024 {LABELS}",
    "cohort": f"{LINK} --reference reference",
    "run": "study run plan.yaml --data odd --jobs 1",
}
ASKING = [
    "scale never-errs.csv",
    "compare scale 2025 2024",
    "pairs scale --target-sd 0.24",
    "probe link demo/held-out.csv",
    "study report run",
    "rubric apply cohort",
    *(f"show {folder}" for folder in MAKING if folder != "reference"),
    *(MAKING[folder] for folder in ("scale", "link", "reanalysis", "sensitivity")),
    f"{MAKING['run']} --out run",
    f"rubric apply scale {LABELS}",
]


def printed_and_listed(cjlink, *words):
    lines = cjlink(*words).out.splitlines()
    printed = [line.removeprefix("Warning: ") for line in lines if line.startswith("Warning: ")]
    listed = cjlink(*words, "--json").json["warnings"]
    assert all(each["code"] and "concerns" in each for each in listed)
    return printed, [each["message"] for each in listed]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Results from the example, with the later year always shown first."""
    root = tmp_path_factory.mktemp("warned")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        main(["example", "demo"])
        main(["example", "odd"])
        rows = pd.read_csv("demo/judgements.csv")
        turned = rows["left"].str[:2] < rows["right"].str[:2]
        other_way = rows.rename(columns={"left": "right", "right": "left"})
        other_way["winner"] = rows["winner"].map({"left": "right", "right": "left"})
        odd = pd.concat([rows[~turned], other_way[turned]]).sort_index()
        for path in ("odd.csv", "odd/judgements.csv"):
            odd.to_csv(path, index=False)
        pd.DataFrame({"winner": list("aabbc"), "loser": list("bccdd")}).to_csv(
            "never-errs.csv", index=False
        )
        (root / "plan.yaml").write_text((root / "demo/plan.yaml").read_text().split("power:")[0])
        for folder, command in MAKING.items():
            assert main([*shlex.split(command), "--out", folder]) == 0
    return root


@pytest.mark.parametrize("command", ASKING)
def test_a_command_lists_what_it_prints(cjlink, made, monkeypatch, command):
    monkeypatch.chdir(made)
    printed, listed = printed_and_listed(cjlink, *shlex.split(command))
    assert printed and set(printed) <= set(listed)


@pytest.mark.parametrize("folder", STORED, ids=lambda path: path.name)
def test_a_stored_result_prints_just_what_it_lists(cjlink, folder):
    printed, listed = printed_and_listed(cjlink, "show", folder)
    assert set(printed) == set(listed)


def test_the_stored_results_are_of_every_kind():
    """But for cohorts and graded scales, whose folders are a link's and a scale's."""
    kinds = {entry.name for entry in installed("cjlink.workflows")} - {"cohort", "graded_scale"}
    assert {load_result(folder).kind for folder in STORED} == kinds
