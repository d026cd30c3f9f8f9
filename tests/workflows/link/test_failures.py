import numpy as np
import pytest
from attrs import evolve

from cjlink import CheckError, fit_link, predict_link
from cjlink.model import Comparisons, FitFailure, Judge, LinkProblem, NormalPrior
from cjlink_plugins.estimators.fixed_shape_offset import FixedShapeOffset
from cjlink_plugins.estimators.joint_offset import JointOffset
from cjlink_plugins.numerics import nuts
from cjlink_plugins.numerics.mode import ModeSettings
from cjlink_plugins.numerics.quadrature import QuadratureSettings
from tests.workloads import brought, given_judge, simulate, sparse

WORKLOAD = simulate(5, 20, 30, 0.5)
INPUT = brought(WORKLOAD)


def assert_failed(link, code):
    found = link.diagnostics
    assert (found.fit_valid, found.failure_code, link.offset.identification) == (
        False,
        code,
        "failed",
    )
    assert link.items.filter(regex="theta|rank").isna().all(axis=None)
    assert np.isnan([link.offset.delta_mean, link.offset.delta_sd]).all()
    assert link.uncertainty.covariance is None
    with pytest.raises(CheckError, match=code):
        predict_link(link, WORKLOAD.frame)


@pytest.mark.parametrize(
    "estimator, setting, value, code, kept",
    [
        ("E1", "max_subdivisions", 9, "quadrature_subdivisions", "quadrature"),
        ("E2", "max_iterations", 1, "optimizer_failure", "bridge"),
        ("E3-MAP", "max_iterations", 1, "optimizer_failure", "optimization"),
        ("E3-MAP", "gradient_tolerance", 1e-30, "gradient_tolerance", "optimization"),
    ],
)
def test_a_missed_tolerance_is_an_invalid_result(estimator, setting, value, code, kept):
    contract = given_judge().amended({f"estimators.{estimator}.{setting}": value})
    link = fit_link(INPUT, estimator, contract=contract)
    assert_failed(link, code)
    assert link.diagnostics.details[kept]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_normalization_failure():
    points = INPUT.points | {"S": np.array([1e308, -1e308, 1e308, -1e308, 0])}
    link = fit_link(evolve(INPUT, points=points), "E1", contract=given_judge(Judge(0, 0)))
    assert_failed(link, "normalization_failure")


def test_bridge_covariance_invalid():
    huge = evolve(INPUT, draws=INPUT.draws | {"S": INPUT.draws["S"] * 1e200})
    assert_failed(fit_link(huge, "E2", contract=given_judge()), "bridge_covariance_invalid")


def test_constant_draws_take_the_first_jitter_or_exhaust_the_ladder():
    constant = evolve(INPUT, draws=INPUT.draws | {"S": np.tile([0.1, 0.7, -0.3, 0.2, 1.1], (7, 1))})
    link = fit_link(constant, "E2", contract=given_judge())
    assert (link.diagnostics.covariance_jitter, link.diagnostics.warning_code) == (
        1e-12,
        "few_draws",
    )

    link = fit_link(constant, "E2", contract=given_judge(estimators__E2__jitter_ladder=[0]))
    assert_failed(link, "bridge_jitter_exhausted")
    assert list(link.diagnostics.details["bridge"]) == ["hub"]


def test_a_saddle_is_not_repaired():
    # Whoever is shown first wins, which at β = −6 is an upset either way: δ = 0 is a trough.
    cross = Comparisons.of([1, 0], [0, 1], count=30)
    problem = LinkProblem(
        n_hub=1,
        n_spoke=1,
        cross=cross,
        within=Comparisons.of([], []),
        judge=Judge(-6, 0.1),
        offset_prior=NormalPrior(0, 5),
    )
    with pytest.raises(FitFailure) as failure:
        JointOffset().fit(problem, ModeSettings(starts=(0.0,)))
    assert (failure.value.code, failure.value.diagnostics["hessian_pd"]) == (
        "hessian_not_pd",
        False,
    )
    assert abs(JointOffset().fit(problem, ModeSettings()).offset.mean) > 5


def test_a_sampling_error_gives_missing_summaries(monkeypatch):
    def broken(*_):
        raise RuntimeError("no initial point")

    monkeypatch.setattr(nuts, "_run_chain", broken)
    assert_failed(fit_link(INPUT, "E3-MCMC", contract=given_judge()), "e3_mcmc_failure")


def test_a_failed_audit_keeps_its_summaries_but_cannot_predict():
    contract = given_judge().amended(
        ["estimators.E3-MCMC.draws=50", "estimators.E3-MCMC.warmup=100"]
    )
    link = fit_link(INPUT, "E3-MCMC", contract=contract)

    assert (link.diagnostics.failure_code, link.status) == ("mcmc_audit_gate_failed", "invalid")
    assert "min_ess_bulk" in link.diagnostics.failure_message
    assert np.isfinite(link.uncertainty.covariance).all(axis=None)
    assert link.prediction["free_draws"].shape == (4, 50, 9)
    with pytest.raises(CheckError):
        predict_link(link, WORKLOAD.frame)


def test_the_mode_says_how_far_off_centre_it_is():
    link = fit_link(brought(sparse()), "E3-MAP", contract=given_judge())
    assert link.diagnostics.mode_to_mean < -1
    assert link.diagnostics.warning_code == "off_centre"


def test_mode_to_mean_agrees_with_the_exact_posterior():
    # With one item a set, E1 integrates the very posterior that E3-MAP approximates.
    cross = Comparisons.of([1, 0], [0, 1], count=[48, 12])
    problem = LinkProblem(
        n_hub=1,
        n_spoke=1,
        cross=cross,
        within=Comparisons.of([], []),
        points=np.zeros(2),
        judge=Judge(),
        offset_prior=NormalPrior(0, 5),
    )
    mode = JointOffset().fit(problem, ModeSettings())
    mean = FixedShapeOffset().fit(problem, QuadratureSettings()).offset.mean
    distance = (mean - mode.offset.mean) / mode.offset.sd
    assert mode.diagnostics["mode_to_mean"] == pytest.approx(distance, rel=0.03)
