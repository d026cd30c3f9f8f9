"""A plan's verdicts and a study's figures rest on plugins, as their fits do."""

import pytest
from attrs import evolve

import cjlink
from cjlink.kernel.registry import registry
from cjlink_plugins.rules import performance, posterior_verdicts
from tests.scale_designs import simulate
from tests.workflows.study.protocols import PLAN, write

ROWS = simulate(levels=(0, -0.2), size=6, rows=240, judges=4).judgements
SIMULATOR = {"plugin": "many_sets@1", "sets": ["S0", "S1"], "items": 5, "rows": 100, "judges": 3}
POWER = {"stated": {"simulator": SIMULATOR, "replications": 2}}
RULE = {"estimator": {"arms": ["main"], "prefer": [{"metric": "rmse"}]}}


def as_another_build(monkeypatch, key):
    builds = registry().builds
    monkeypatch.setitem(builds, key, evolve(builds[key], source="other"))


@pytest.fixture
def plan(tmp_path):
    cjlink.freeze_study(write(tmp_path / "plan", PLAN))
    ROWS.to_csv(tmp_path / "plan/judgements.csv", index=False)
    cjlink.run_study(tmp_path / "plan", tmp_path / "run")
    return tmp_path / "plan"


@pytest.fixture
def half_a_study(tmp_path):
    later = {"simulator": {"plugin": "two_sets@1", "items": 5}, "replications": 2}
    cjlink.freeze_study(write(tmp_path / "study", arms__later=later, decision=RULE))
    cjlink.run_study(tmp_path / "study", tmp_path / "half", arms=["main"])
    return tmp_path / "study"


def test_a_plan_is_refused_once_its_probabilities_have_moved(plan, tmp_path, monkeypatch):
    right = posterior_verdicts._chance_below
    as_another_build(monkeypatch, "posterior_verdicts@2")
    assert cjlink.reanalyse(tmp_path / "run").hypotheses
    monkeypatch.setattr(posterior_verdicts, "_chance_below", lambda *x: 0.999 * right(*x))
    assert "The probability of fell differs" in cjlink.verify(tmp_path / "run").differences[0]
    with pytest.raises(cjlink.CheckError, match=r"numbers have moved.*posterior_verdicts@2"):
        cjlink.run_study(plan, tmp_path / "run", seed=2)


def test_a_study_is_refused_once_its_errors_have_moved(half_a_study, tmp_path, monkeypatch):
    right = performance._standard_error
    as_another_build(monkeypatch, "monte_carlo_limits@1")
    monkeypatch.setattr(performance, "_standard_error", lambda effects: 0.99 * right(effects))
    assert "the mcse of" in cjlink.verify(tmp_path / "half").differences[0]
    with pytest.raises(cjlink.CheckError, match=r"numbers have moved.*monte_carlo_limits@1"):
        cjlink.run_study(half_a_study, tmp_path / "half")


def test_another_level_moves_the_intervals_and_refits_nothing(half_a_study, tmp_path):
    first = cjlink.load_study_run(tmp_path / "half")
    again = cjlink.reanalyse(first, overrides={"study_rules.level": 0.5})
    assert again.work.reused == first.replications and "50% Monte Carlo" in again.to_html()
    scattered = first.figures["mcse"] > 0
    assert (again.figures["upper"] < first.figures["upper"])[scattered].all()


def test_each_kind_of_run_shows_without_the_plugins_that_ruled_on_it(
    plan, half_a_study, tmp_path, monkeypatch
):
    cjlink.study_power(write(tmp_path / "powered", PLAN, power=POWER), tmp_path / "power")
    folders = [tmp_path / name for name in ("run", "half", "power")]
    summaries = [cjlink.load_result(folder).summary()[0] for folder in folders]
    monkeypatch.setattr(registry(), "plugins", {})
    for folder, summary in zip(folders, summaries, strict=True):
        result = cjlink.load_result(folder)
        assert result.summary()[0] == summary and result.to_html()
        assert not cjlink.verify(folder).differences
