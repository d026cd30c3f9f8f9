"""Plugins defined here are dispatched, gated and stamped by an unchanged framework."""

from importlib.metadata import EntryPoint
from types import SimpleNamespace

import numpy as np
import pytest
from attrs import evolve, frozen

from cjlink import (
    InputError,
    fit_link,
    hookimpl,
    load_link_session,
    predict_link,
    start_link_session,
)
from cjlink.conformance import check_estimator
from cjlink.errors import PluginError
from cjlink.kernel import registry as registry_module
from cjlink.kernel.registry import registered
from cjlink.model import SamplerDiagnostics, Summary
from cjlink_plugins.numerics.gaussian import GaussianEstimator, gaussian_estimate
from tests.workloads import brought, given_judge, simulate

WORKLOAD = simulate(4, 10, 10, 0.5)
INPUT = brought(WORKLOAD)
AT_THE_THRESHOLDS = SamplerDiagnostics(
    rhat=np.array([1.0, 1.01]),
    ess_bulk=np.array([5000.0, 1000]),
    ess_tail=np.array([5000.0, 500]),
    mcse_over_sd=np.array([0.01, 0.05]),
    divergences=np.zeros(2),
    ebfmi=np.array([1.0, 0.3]),
    treedepth_hits=np.array([0.0, 20]),
    draws_per_chain=1000,
)


@frozen
class ShiftSettings:
    shift: float = 0.25


def offering(alter=lambda estimate, problem: estimate):
    class Shift(GaussianEstimator):
        id = "shift"
        version = 2
        summary = "A constant."
        needs = "points"
        Settings = ShiftSettings

        def fit(self, problem, settings):
            in_spoke = np.repeat([0.0, 1.0], [problem.n_hub, problem.n_spoke])
            mean = problem.points + settings.shift * in_spoke
            return alter(
                gaussian_estimate(problem, mean, np.outer(in_spoke, in_spoke), {}), problem
            )

    class Provider:
        @hookimpl
        def register_plugins(self, register):
            register(Shift())

    return registered(Provider())


def test_a_new_plugin_gets_typed_settings_and_a_stamp():
    contract = given_judge().amended(
        ["estimators.Mine.plugin=shift@2", "estimators.Mine.shift=1e-1"]
    )
    with offering():
        link = fit_link(INPUT, "Mine", contract=contract)
        by_id = fit_link(INPUT, "shift@2", contract=given_judge())

    assert (link.estimator, link.estimator_id, link.estimator_version) == ("Mine", "shift", 2)
    assert link.offset.delta_mean == pytest.approx(0.1)
    assert link.provenance.contract == contract.stamp
    assert link.provenance.digests["cross"] == by_id.provenance.digests["cross"]
    assert "estimators.shift-v2.shift" in [
        change.key for change in by_id.provenance.contract.changes
    ]


@pytest.mark.parametrize(
    "field, values, check",
    [
        ("divergences", [0, 1], "max_divergences"),
        ("rhat", [1, 1.0101], "max_rhat"),
        ("ess_bulk", [999, 5000], "min_ess_bulk"),
        ("ess_tail", [499, 5000], "min_ess_tail"),
        ("ebfmi", [0.29, 1], "min_ebfmi"),
        ("treedepth_hits", [10, 11], "max_treedepth_fraction"),
        ("mcse_over_sd", [0.051, 0.01], "max_mcse_over_sd"),
        ("ess_bulk", [np.nan, 5000], "min_ess_bulk"),
        ("rhat", [], "max_rhat"),
        ("rhat", [1, 1.01], None),
    ],
)
def test_each_audit_threshold_fails_on_its_own(field, values, check):
    sampler = evolve(AT_THE_THRESHOLDS, **{field: np.array(values, float)})
    with offering(lambda estimate, _: evolve(estimate, sampler=sampler)):
        found = fit_link(INPUT, "shift", contract=given_judge()).diagnostics
    assert found.sampler["audit_gate"]["failed"] == ([check] if check else [])
    assert found.failure_code == ("mcmc_audit_gate_failed" if check else None)


@pytest.mark.parametrize(
    "alter, code",
    [
        (lambda estimate, problem: 1 / 0, "plugin_error"),
        (lambda estimate, problem: problem.within, "plugin_error"),
        (lambda estimate, problem: problem.points.fill(0), "plugin_error"),
        (lambda estimate, problem: 0.3, "plugin_output_invalid"),
        (
            lambda estimate, _: evolve(estimate, offset=Summary.normal(np.nan, 1)),
            "plugin_output_invalid",
        ),
        (
            lambda estimate, _: evolve(estimate, offset=Summary.normal(1, 0)),
            "plugin_output_invalid",
        ),
        (lambda estimate, _: evolve(estimate, items=estimate.offset), "plugin_output_invalid"),
        (lambda estimate, _: evolve(estimate, state={"f": print}), "plugin_output_invalid"),
        (lambda estimate, _: evolve(estimate, diagnostics={"f": print}), "plugin_output_invalid"),
    ],
)
def test_a_broken_plugin_is_named_and_the_others_go_on(alter, code, tmp_path):
    with offering(alter):
        session = start_link_session(INPUT, ["shift", "E1"], contract=given_judge(), out=tmp_path)
    broken, sound = load_link_session(session.folder).links
    assert (broken.diagnostics.failure_code, sound.status) == (code, "linked")
    assert "shift@2" in broken.diagnostics.failure_message


def test_a_result_shows_without_its_plugin_but_predicts_with_no_other(tmp_path, cjlink):
    with offering():
        start_link_session(INPUT, "shift", contract=given_judge(), out=tmp_path)
    assert "+0.250" in cjlink("show", tmp_path).out
    with pytest.raises(InputError, match="No estimator 'shift@2' is installed"):
        predict_link(load_link_session(tmp_path).links[0], WORKLOAD.frame)


def test_an_id_registered_twice_is_an_error():
    with offering(), offering(), pytest.raises(PluginError, match="shift@2 is registered twice"):
        fit_link(INPUT, "shift", contract=given_judge())


def test_a_provider_that_fails_to_load_is_named(monkeypatch):
    installed = list(registry_module.installed("cjlink"))
    misspelt = SimpleNamespace(register_plugin=hookimpl(lambda register: None))
    more = [
        EntryPoint("gone", "no_such_module", "cjlink"),
        SimpleNamespace(value="typo", load=lambda: misspelt),
    ]
    monkeypatch.setattr(registry_module, "installed", lambda group: more + installed)

    found = registry_module.registry.__wrapped__()

    assert list(found.failures) == ["no_such_module", "typo"]
    assert found.find("joint_offset@1", "estimator").needs == "rows"
    with pytest.raises(InputError, match="no_such_module failed to load"):
        found.find("theirs@1", "estimator")


def test_the_conformance_suite_catches_a_wrong_estimator():
    with offering():
        failed = {outcome.check for outcome in check_estimator("shift") if outcome.fault}
    assert failed == {
        "recovering the truth",
        "negating everything",
        "swapping hub and spoke",
        "calibration of the offset's SD",
        "calibration of the offset's interval",
    }
