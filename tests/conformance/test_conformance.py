"""Right plugins pass, and the command finds them and their settings."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from cjlink import InputError
from cjlink.conformance import check_estimator, check_plugin
from cjlink.conformance.runner import SUITES
from cjlink.conformance.suite import ReplicatedSuite
from cjlink.kernel.registry import registered, registry

EXAMPLE = Path(__file__).parents[2] / "plugins/example/cjlink_example.py"
SHORT_CHAINS = ["chains=2", "warmup=50", "draws=70", "target_accept=0.8"]
# The gates follow the chains' length. The limits of calibration do not change.
SHORT_GATES = ["max_rhat=1.2", "min_ess_bulk=15", "min_ess_tail=10", "max_mcse_over_sd=0.3"]


def results(found):
    return {each["check"]: each["result"] for each in found.json["checks"]}


@pytest.mark.parametrize("key", registry().plugins)
def test_every_installed_plugin_conforms(key, cjlink, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0}, raising=False)
    plugin = registry().plugins[key]
    options = []
    if hasattr(plugin.Settings(), "chains"):
        gate = {"estimator": "mcmc_audit", "scaler": "mcmc_audit", "ranker": "phase_a"}[plugin.kind]
        options += [f"--setting={each}" for each in SHORT_CHAINS]
        options += [f"--set=gates.{gate}.{each}" for each in SHORT_GATES]
    found = cjlink("plugins", "check", key, *options, "--json")
    assert (found.json["plugin"], found.json["passed"]) == (key, True)
    notes = [x["note"] for x in found.json["checks"] if x["check"].startswith("calibration")]
    if issubclass(SUITES[plugin.kind], ReplicatedSuite):
        assert f"; {30 if options else 64} fits" in notes[0]


def test_the_example_conforms(cjlink):
    with registered(SimpleNamespace(**runpy.run_path(str(EXAMPLE)))):
        found = cjlink("plugins", "check", "example_offset@1", "--json")
    assert set(results(found).values()) == {"passed"}


def test_a_label_brings_the_settings_of_its_contract(cjlink):
    options = ["--contract", "adaptive-linking@1", "--set", "estimators.E3-MAP.max_iterations=1"]
    found = cjlink("plugins", "check", "E3-MAP", *options, "--json", status=3)
    assert found.json["settings"]["max_iterations"] == 1
    assert results(found)["result shape"] == "failed"


def test_settings_reach_a_simulator_and_what_they_leave_untested_is_shown(cjlink):
    found = cjlink("plugins", "check", "two_sets", "--setting", "epsilon=1")
    assert "epsilon=1.0" in found.out
    assert found.out.count("not tested") == 2


def test_an_equater_that_is_told_not_to_shift_conforms():
    outcomes = check_plugin("common_objects@1", settings={"shift": "none"})
    assert not any(outcome.fault for outcome in outcomes)


def test_a_seed_fixes_the_outcomes():
    first, again, other = (check_plugin("linear_objects", seed=seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["ep_blt@1"], "Did you mean 'ep_btl@1'?"),
        (["coverage@1", "--setting", "faild=omit"], "Did you mean 'failed'?"),
        (["coverage@1", "--setting", "omit"], "KEY=VALUE"),
        (["coverage@1", "--setting", "plugin=bias@1"], "not a setting"),
        (["two_sets@1", "--setting", "items=1"], "items must be >= 2"),
        (["joint_offset", "--set", "estimators.Mine.plugin=joint_offset@1"], "E3-MAP or Mine"),
    ],
)
def test_a_bad_name_or_setting_is_refused(arguments, said, cjlink):
    assert said in " ".join(cjlink("plugins", "check", *arguments, status=2).err.split())


def test_check_estimator_refuses_another_kind():
    with pytest.raises(InputError, match="no estimator"):
        check_estimator("bias@1")
