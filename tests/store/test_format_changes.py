"""Every sample survives each ordinary change to cjlink, which is made to a copy of its source."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cjlink.store.folder import load
from cjlink.store.upgrades import FORMAT_VERSION
from tests.folders import SAMPLES, contents

ROOT = Path(__file__).parents[2]
FOLDERS = sorted(path.parent for path in SAMPLES.glob("*/manifest.json"))

OPEN_EVERYTHING = """
import contextlib, io, json, sys
import cjlink
from cjlink.cli import main

def printed(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        main([*arguments, "--json"])
    return json.loads(out.getvalue())

samples, scratch, *folders = sys.argv[1:]
same = ["priors.offset.sd=2.0", "estimators.E1.max_subdivisions=1000", "evidence.ties=drop"]
mine = cjlink.load_contract(f"{samples}/contract/sample.yaml")
undone = mine.amended("judge.beta=0").amended("judge.beta=estimate")
again = cjlink.reanalyse_link_session(
    f"{samples}/cohort", overrides=["priors.offset.sd=5", "evidence.ties=drop"], out=scratch
)
print(json.dumps({
    "source": cjlink.__file__,
    "shown": [printed("show", folder) for folder in folders],
    "verified": [printed("verify", folder, "--jobs", "1") for folder in folders],
    "contracts": [[each.status, each.digest] for each in (mine, mine.amended(same), undone)],
    "protocol": cjlink.run_study(f"{samples}/protocol").plan.status,
    "reanalysed": printed("show", scratch),
}))
"""


def add_fields(source, names):
    """Give each named attrs class a further field, with a default."""
    left = set(names)
    for path in source.rglob("*.py"):
        tree = ast.parse(path.read_text("utf-8"))
        classes = [x for x in tree.body if isinstance(x, ast.ClassDef) and x.decorator_list]
        found = [x for x in classes if x.name in names]
        for cls in found:
            cls.body += ast.parse("new: int = attr.field(default=7, kw_only=True)").body
            left.discard(cls.name)
        if found:
            path.write_text("import attr\n" + ast.unparse(tree), "utf-8")
    assert not left


def results_gain_a_field(source):
    names = "JudgeRecord Moments Diagnostics Stamp RubricCalibration SideSummary Comparison Measure"
    add_fields(source, names.split())


def contracts_gain_a_key(source):
    names = "EvidenceRules NormalPrior EquatingKeys QuadratureSettings MlBtlSettings Protocol"
    add_fields(source, [*names.split(), "TwoSetsSettings", "OrdinalSettings"])


def the_format_rises(source):
    """The next version calls a judge's β by another name."""
    version = FORMAT_VERSION + 1
    step = f'{{{version}: lambda old: {{"bias": old.pop("beta"), **old}}}}'
    for file, old, new in [
        ("store/upgrades.py", f"FORMAT_VERSION = {version - 1}", f"FORMAT_VERSION = {version}"),
        ("kernel/locks.py", '"contract": 1, "protocol": 2', '"contract": 2, "protocol": 3'),
        (
            "workflows/link/record.py",
            'record(Judge, "beta epsilon")',
            f'record(Judge, "bias epsilon", {step}, bias="beta")',
        ),
    ]:
        path = source / "cjlink" / file
        text = path.read_text("utf-8")
        assert old in text
        path.write_text(text.replace(old, new), "utf-8")


def assert_holds(now, then, path=""):
    """A later cjlink may print more keys. Figures that `show` works out may differ by rounding."""
    if isinstance(then, dict):
        for key in then:
            assert_holds(now[key], then[key], f"{path}.{key}")
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair, path)
    else:
        assert now == (pytest.approx(then, rel=1e-9) if isinstance(then, float) else then), path


def shown_when_written(folder):
    return json.loads((SAMPLES / "shown" / f"{folder.name}.json").read_text("utf-8"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_sample_shows_what_it_showed_when_it_was_written(folder, cjlink):
    assert_holds(cjlink("show", folder, "--json").json, shown_when_written(folder))


def test_every_sample_opens_and_verifies_after_each_kind_of_change(tmp_path):
    source = tmp_path / "source"
    before = contents(SAMPLES)
    for package in ("framework/cjlink", "plugins/cjlink_plugins"):
        shutil.copytree(ROOT / package, source / Path(package).name)
    shutil.copytree(ROOT / "contracts", source / "cjlink/shipped/contracts")
    for change in (the_format_rises, results_gain_a_field, contracts_gain_a_key):
        change(source)
    ran = subprocess.run(
        [sys.executable, "-c", OPEN_EVERYTHING, SAMPLES, tmp_path / "again", *FOLDERS],
        env=os.environ | {"PYTHONPATH": str(source)},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    found = json.loads(ran.stdout)
    assert found["source"].startswith(str(source))
    for folder, shown, verified in zip(FOLDERS, found["shown"], found["verified"], strict=True):
        assert_holds(shown, shown_when_written(folder))
        # That one was reanalysed wrongly, and is told so.
        assert len(verified["differences"]) == (folder.name == "cohort-reanalysed"), verified
    locked = json.loads((SAMPLES / "contract/sample.lock").read_text("utf-8"))["digest"]
    assert found["contracts"] == [["frozen", locked]] * 3
    assert found["protocol"] == "frozen"
    cohort = shown_when_written(SAMPLES / "cohort")
    assert found["reanalysed"]["contract"] == cohort["contract"]
    assert found["reanalysed"]["links"][0]["offset"] == pytest.approx(cohort["links"][0]["offset"])
    assert contents(SAMPLES) == before


@pytest.mark.parametrize(
    "name, rows",
    [("cohort", [230]), ("reanalysis", [230]), ("equating-of-banks", []), ("study", [])],
)
def test_the_store_gives_the_evidence_of_any_folder_once(name, rows):
    assert [len(evidence.rows) for evidence in load(SAMPLES / name).evidence()] == rows
