"""The rule, on scores that are made up so that its answer is known."""

import numpy as np
import pytest

from cjlink.workflows.preregistration.inputs import load_study
from cjlink.workflows.study.contestants import FIT_COLUMNS
from cjlink.workflows.study.result import StudyRun
from cjlink.workflows.study.schedule import StudySchedule
from tests.workflows.study.protocols import write

N, LEVELS = 200, [10, 20, 40]
COVERS = {"metric": "coverage", "at_least": 0.9}
PREFER = [{"metric": "rmse", "margin": 0.01}, {"metric": "cpu"}]
NOISE = np.random.default_rng(0).chisquare(1, N)


@pytest.fixture
def verdict(tmp_path):
    def decided(first, second, finished=N, smallest=None, **rule):
        """Each estimator's figures: one for all levels, or a list with one for each."""
        decision = {"estimator": {"arms": ["main"], "require": [COVERS], "prefer": PREFER} | rule}
        design = {"arms__main__grid__cross": LEVELS, "arms__main__replications": N}
        write(tmp_path, decision=decision | {"smallest": smallest or {}}, **design)
        fits = []
        for label, given in (("E1", first), ("E3-MAP", second)):
            given = {"coverage": 0.96, "rmse": 0.2, "cpu": 1} | given
            for at in range(len(LEVELS)):
                own = {key: np.broadcast_to(value, len(LEVELS))[at] for key, value in given.items()}
                fits += [
                    dict.fromkeys([*FIT_COLUMNS, "score_log_loss", "score_failure_rate"], 0)
                    | {"condition": at, "replication": n, "estimator": label}
                    | {"score_coverage": n < own["coverage"] * N, "score_cpu": own["cpu"]}
                    | {"score_rmse": own["rmse"] ** 2 * NOISE[n] / NOISE.mean()}
                    for n in range(finished)
                ]
        plan = StudySchedule.of(load_study(tmp_path / "study.yaml", tmp_path))
        return StudyRun.begun(plan).with_fits(fits).verdict

    return decided


def test_a_requirement_comes_before_any_preference(verdict):
    found = verdict({"rmse": 0.1, "coverage": [0.96, 0.7, 0.96]}, {})
    assert found.sentence == "Pilot only. Choose E3-MAP: it alone meets the requirements."
    assert [each.missed_in for each in found.findings] == [("main: cross=20",), ()]


def test_where_narrows_the_conditions(verdict):
    first = {"rmse": 0.1, "coverage": [0.7, 0.96, 0.96]}
    assert verdict(first, {}, where={"cross": {"at_least": 20}}).chosen == "E1"


def test_a_difference_within_the_margin_goes_to_the_next_preference(verdict):
    assert verdict({"cpu": 2, "rmse": 0.18}, {}).chosen == "E1"
    assert verdict({"cpu": 2, "rmse": 0.195}, {}).chosen == "E3-MAP"


def test_higher_is_better_for_some_metrics(verdict):
    assert verdict({}, {"coverage": 1}, prefer=[{"metric": "coverage"}]).chosen == "E3-MAP"


@pytest.mark.parametrize(
    ("rule", "coverage", "met"),
    [
        ({"doubt": "fails"}, 0.93, False),  # One-sided Wilson limits: 0.894 at 200 trials,
        ({"doubt": "fails", "over": "mean"}, 0.93, True),  # and 0.911 at 600.
        ({"doubt": "passes"}, 0.86, True),  # 0.904 at 5% ÷ 3, but 0.896 at 5%.
        ({"doubt": "passes"}, 0.85, False),
        ({"doubt": "passes", "over": "mean"}, 0.86, False),
    ],
)
def test_monte_carlo_error_is_allowed_for(verdict, rule, coverage, met):
    found = verdict({"coverage": coverage}, {}, require=[COVERS | rule])
    assert found.findings[0].met is met


def test_no_decision_is_possible(verdict):
    nobody, tied = verdict({"coverage": 0.5}, {"coverage": 0.5}), verdict({}, {})
    assert (nobody.chosen, nobody.why) == (None, "no estimator meets the requirements")
    assert tied.chosen is None and "does not tell them apart" in tied.why
    early = verdict({"coverage": 0.1}, {}, finished=N - 1)
    assert early.chosen is None and "not finished" in early.why


def test_a_missing_figure_meets_nothing(verdict):
    require = [{"metric": "rmse", "at_most": 1, "doubt": "passes"}]
    assert verdict({"rmse": [0.1, np.nan, 0.1]}, {}, require=require).chosen == "E3-MAP"


@pytest.mark.parametrize(
    ("rmse", "level"),
    [([0.5, 0.2, 0.1], 20), ([0.1, 0.5, 0.1], 40), ([0.1, 0.1, 0.5], None), (0.295, None)],
)
def test_the_least_level_needs_every_higher_level_too(verdict, rmse, level):
    rule = {"arms": ["main"], "factor": "cross", "require": [{"metric": "rmse", "at_most": 0.3}]}
    budgets = verdict({"rmse": rmse}, {}, smallest={"enough": rule}).budgets
    assert {each.estimator: each.level for each in budgets} == {"E1": level, "E3-MAP": 10}


def test_failing_fast_wins_nothing(verdict):
    found = verdict({"rmse": [0.9, np.nan, 0.9], "cpu": 0.1}, {}, require=[])
    assert found.chosen is None
    assert "E1 and E3-MAP have too few scores to be compared on rmse" in found.why


def test_a_metric_that_nobody_has_is_named(verdict):
    require = [COVERS, {"metric": "rmse", "at_most": 1}]
    found = verdict({"rmse": np.nan}, {"rmse": np.nan}, require=require)
    assert found.why.endswith("all of them lack a figure for rmse")


def test_the_least_level_shares_its_doubt_among_the_levels(verdict):
    rule = {"arms": ["main"], "factor": "cross", "require": [COVERS | {"doubt": "passes"}]}
    found = verdict({"coverage": 0.86}, {"coverage": [0.85, 0.86, 0.96]}, smallest={"n": rule})
    assert [each.level for each in found.budgets] == [10, 20]
