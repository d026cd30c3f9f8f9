"""A plan's `analysis` comes from its command's record of options, which may gain more."""

import json
import shutil

import pytest
from attrs import frozen

from cjlink import InputError, freeze_study, load_result, run_study, study_power
from cjlink.options import WHOLE, option
from cjlink.workflows.plan.commands.scale import ScaleCommand
from cjlink.workflows.plan.inputs import COMMANDS, command_in
from cjlink.workflows.preregistration.run import power_folder
from cjlink.workflows.scale.options import ScaleOptions
from tests.folders import SAMPLES
from tests.scale_designs import simulate
from tests.workflows.study.protocols import PLAN, write
from tools.manual.keys import study_page

ROWS = simulate(size=6, rows=240, judges=4).judgements


@frozen(kw_only=True, slots=False)
class LaterOptions(ScaleOptions):
    patience: int = option(WHOLE, "How long to wait.", default=3)


@pytest.fixture
def gain_an_option(monkeypatch):
    return lambda: monkeypatch.setattr(ScaleCommand, "record", LaterOptions)


def test_a_new_option_is_typed_locked_passed_on_and_documented(gain_an_option, tmp_path):
    folder = write(tmp_path, PLAN, analysis__patience=5)
    with pytest.raises(InputError, match=r"analysis\.patience is not a known key"):
        freeze_study(folder)
    gain_an_option()
    with pytest.raises(InputError, match=r"analysis\.patience: 'long' is not a number"):
        freeze_study(write(tmp_path / "wrong", PLAN, analysis__patience="long"))
    assert freeze_study(folder).protocol.analysis["patience"] == 5
    ROWS.to_csv(folder / "judgements.csv", index=False)
    assert run_study(folder).exploratory.options.patience == 5
    assert "patience: 5" in (folder / "study-preregistration.txt").read_text("utf-8")
    assert "| `analysis.patience` | `3` | How long to wait. |" in "\n".join(study_page())


@pytest.mark.parametrize("is_draft", [False, True])
def test_a_run_that_predates_an_option_goes_on_unchanged(gain_an_option, tmp_path, is_draft):
    folder = write(tmp_path / "plan", PLAN)
    if not is_draft:
        freeze_study(folder)
    ROWS.to_csv(folder / "judgements.csv", index=False)
    before = run_study(folder, tmp_path / "run")
    gain_an_option()
    after = run_study(folder, tmp_path / "run")
    assert (after.status, after.study.digest) == (before.status, before.study.digest)
    assert len(after.updates) == 1


def test_a_saved_lock_stays_frozen_and_is_amended_in_what_changed(gain_an_option, tmp_path):
    gain_an_option()
    parent = shutil.copytree(SAMPLES / "plan", tmp_path / "plan")
    ROWS.to_csv(parent / "judgements.csv", index=False)
    run = run_study(parent)
    locked = json.loads((parent / "study.lock").read_bytes())["digest"]
    assert (run.status, run.study.digest) == ("frozen", locked)

    amendment = {"version": 2, "extends": "../plan", "reason": "Another seed.", "seed": 2}
    (amended,) = freeze_study(write(tmp_path / "two", amendment)).pins.amendments
    assert [change.key for change in amended.changes] == ["seed"]


def test_a_saved_power_is_found_beside_its_plan_and_not_run_again(gain_an_option, tmp_path):
    gain_an_option()
    plan = shutil.copytree(SAMPLES / "plan", tmp_path / "plan")
    saved = shutil.copytree(SAMPLES / "power-2", plan / "power-0123abcd")
    assert power_folder(plan) == saved
    assert study_power(plan, saved).verdicts.equals(load_result(SAMPLES / "power-2").verdicts)


@pytest.mark.parametrize(
    "name", ["preregistered-2", "preregistered-link-2", "preregistered-equating-2"]
)
def test_every_key_of_a_saved_lock_keeps_its_value(name):
    locked = load_result(SAMPLES / name).study.protocol.analysis
    section = command_in(locked).section
    assert {key: section[key] or None for key in locked} == {
        k: x or None for k, x in locked.items()
    }


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("key", ["seed", "exclude_judges"])
def test_what_a_plan_says_otherwise_is_no_option(command, key):
    with pytest.raises(InputError, match=f"analysis.{key} is not a known key"):
        command_in({"command": command, "judgements": "rows.csv", key: "1"})
