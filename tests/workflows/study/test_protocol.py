import json
import time

import pytest

from cjlink import InputError, run_study
from cjlink.workflows.preregistration.freezing import freeze_study
from cjlink.workflows.preregistration.inputs import load_study, shipped_studies
from tests.folders import contents
from tests.workflows.study.protocols import write

RULE = {"arms": ["main"]}


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"arms__main__replicatons": 3}, "arms.main.replicatons is not a known key"),
        ({"arms__main__grid__crss": [1]}, "crss is not a known key. Did you mean 'cross'"),
        ({"arms__main__grid__cross": [10, "1e1"]}, "grid.cross repeats a level"),
        ({"arms__main__grid__cross": [10, -1]}, "cross must be >= 0"),
        ({"arms__main__grid__cross": []}, "no level of cross"),
        ({"arms__main__grid__items": [5]}, "also set in arms.main.simulator"),
        ({"arms__main__simulator__items": 10**6}, "at most 12,000"),
        ({"arms__main__simulator__plugin": "two_sets@2"}, "No simulator 'two_sets@2'"),
        ({"arms__main__simulator": ""}, "either a `simulator`, or `files`"),
        ({"estimators": ["E1", "E3-map"]}, "Did you mean 'E3-MAP'"),
        ({"arms__main__simulator__sd": ""}, "arms.main.simulator.sd has no value"),
        ({"estimators": ["E1", "E1"]}, "twice"),
        ({"metrics__rmse__plugin": "two_sets@1"}, "No metric"),
        ({"decision__estimator": {"arms": ["man"]}}, "Did you mean 'main'"),
        ({"decision__estimator": RULE | {"prefer": [{"metric": "bias"}]}}, "prefer names 'bias'"),
        ({"decision__estimator": RULE | {"require": [{"metric": "rmse"}]}}, "`at_least` or"),
        ({"decision__estimator": RULE | {"where": {"cross": {"at_least": 41}}}}, "no condition"),
        ({"decision__estimator": RULE, "arms__main__estimators": ["E1"]}, "does not run E3-MAP"),
        (
            {"decision__estimator": RULE | {"require": [{"metric": "coverage", "at_least": 90}]}},
            "coverage at least 90, but it is a share",
        ),
        (
            {
                "decision__smallest__n": RULE
                | {"factor": "cross", "require": [{"metric": "rmse", "at_most": 1, "over": "mean"}]}
            },
            "each level is judged on its own",
        ),
        ({"decision__smallest__n": RULE | {"factor": "items"}}, "factor names 'items'"),
        (
            {
                "metrics__bias__plugin": "bias@1",
                "decision__estimator": RULE | {"prefer": [{"metric": "bias"}]},
            },
            "neither more nor less is better",
        ),
    ],
)
def test_a_faulty_protocol_is_refused_before_anything_is_written(tmp_path, changes, said):
    folder = write(tmp_path / "study", **changes)
    before = contents(tmp_path)
    for attempt in (freeze_study, lambda folder: run_study(folder, tmp_path / "run")):
        with pytest.raises(InputError, match=said):
            attempt(folder)
    assert contents(tmp_path) == before


def test_a_huge_grid_is_refused_before_it_is_expanded(tmp_path):
    factors = ["cross", "offset", "sd", "beta", "within", "judge_beta_sd"]
    grid = {factor: list(range(1, 101)) for factor in factors}
    started = time.process_time()
    with pytest.raises(InputError, match="1,000,000,000,000 conditions is past the limit"):
        run_study(write(tmp_path, arms__main__grid=grid))
    with pytest.raises(InputError, match="4,000,000,000 fits is past the limit of 1,000,000"):
        run_study(write(tmp_path, arms__main__replications=10**9))
    with pytest.raises(InputError, match="fits is past the limit"):
        run_study(write(tmp_path), pilot=10**9)
    assert time.process_time() - started < 3


def test_the_lock_holds_the_defaults_and_the_contract(tmp_path, cjlink):
    frozen = cjlink("study", "freeze", write(tmp_path), "--json").json
    content = json.loads((tmp_path / "study.lock").read_text("utf-8"))["content"]
    assert content["arms"]["main"]["simulator"]["epsilon"] == 0.05
    assert content["pinned"]["contract"]["estimators"]["E1"]["plugin"] == "fixed_shape_offset@1"
    text = (tmp_path / "study-preregistration.txt").read_text("utf-8")
    assert frozen["digest"] in text and "Which is better?" in text and "cross 0, 40" in text
    before = contents(tmp_path)
    assert cjlink("study", "freeze", tmp_path, "--json").json == frozen
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"seed": 8}, "seed: 7 → 8"),
        ({"arms__main__grid__cross": [0, 41]}, "arms.main.grid.cross"),
        ({"arms__main__simulator__sd": 2}, "arms.main.simulator.sd"),
        ({"metrics__cpu": ""}, "metrics.cpu.plugin"),
        ({"decision__estimator__arms": ["main"]}, "decision.estimator.arms"),
    ],
)
def test_an_edit_after_freezing_is_refused_by_its_key(tmp_path, cjlink, changes, key):
    freeze_study(write(tmp_path / "study"))
    folder = write(tmp_path / "study", **changes)
    assert key in cjlink("study", "run", folder, "--out", tmp_path / "run", status=2).err
    assert key in cjlink("study", "freeze", folder, status=2).err


def test_an_edit_to_its_own_contract_is_refused_by_its_key(tmp_path):
    text = "id: own\nversion: 1\nextends: standard@1\nreason: Tighter.\npriors: {offset: {sd: 2}}"
    (tmp_path / "own.yaml").write_text(text)
    freeze_study(write(tmp_path, contract="own.yaml"))
    (tmp_path / "own.yaml").write_text(text.replace("sd: 2", "sd: 3"))
    with pytest.raises(InputError, match=r"priors.offset.sd: 2.0 → 3.0"):
        run_study(tmp_path)


def test_an_amendment_is_a_new_version_whose_reason_is_reported(tmp_path, cjlink):
    first = write(tmp_path / "v1")
    amended = {"version": 2, "extends": "../v1", "reason": "Too few items."}
    changes = {"arms__main__grid__items": [7], "metrics__log_loss": ""}
    second = write(tmp_path / "v2", amended, **changes)
    with pytest.raises(InputError, match="is not frozen"):
        freeze_study(second)
    parent = freeze_study(first)
    for fault, said in (({"reason": ""}, "no reason"), ({"version": 1}, "must be higher")):
        with pytest.raises(InputError, match=said):
            freeze_study(write(tmp_path / "bad", amended | fault))
    (amendment,) = freeze_study(second).pins.amendments
    assert amendment.parent_digest == parent.digest
    assert {change.key for change in amendment.changes} == {
        *("arms.main.grid.items", "arms.main.simulator.items"),
        *("metrics.log_loss.plugin", "metrics.log_loss.floor"),
    }
    out = cjlink("study", "run", second, "--out", tmp_path / "run", "--jobs", 1).out
    assert "small@2 amends small@1. Reason: Too few items." in out and "(frozen)" in out
    assert "Too few items." in (second / "study-preregistration.txt").read_text("utf-8")
    with pytest.raises(InputError, match=r"metrics.rmse has no value"):
        run_study(write(second, amended, **changes, metrics__rmse=""))


def test_the_shipped_studies_are_frozen():
    paths = shipped_studies()
    found = {name: load_study(path, path.parent) for name, path in paths.items()}
    assert {name: (study.locked, study.digest[:12]) for name, study in found.items()} == {
        "estimator-selection": (True, "1bbc274b3564"),
        "estimator-selection-2": (True, "7eaf8b9dc73f"),
        "estimator-selection-3": (True, "095c975937e1"),
        "quick": (True, "8280fb5423cf"),
    }


def test_a_no_break_space_from_a_web_page_is_named(tmp_path):
    (tmp_path / "study.yaml").write_text("schema: 1\nid:\xa0mine\nversion: 1\n", "utf-8")
    with pytest.raises(InputError, match="no-break space in row 2"):
        freeze_study(tmp_path)
