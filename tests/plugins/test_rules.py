"""A plan's verdicts and a study's Monte Carlo errors, against values found by other means."""

import numpy as np
import pytest
from attrs import evolve
from scipy import stats

from cjlink.model import CheckedJudges, Claim, Estimated, ExclusionProblem
from cjlink.workflows.protocol.schema import Hypothesis
from cjlink_plugins.rules.performance import (
    in_one_condition,
    mean_over_conditions,
    paired_difference,
)
from cjlink_plugins.rules.posterior_verdicts import PosteriorVerdicts, VerdictSettings


def ruling(estimate, settings=None, **rule):
    hypothesis = Hypothesis(**rule)
    least, most = hypothesis.bounds
    claim = Claim(least=least, most=most, probability=hypothesis.probability, estimate=estimate)
    return PosteriorVerdicts().test(claim, settings or VerdictSettings())


@pytest.mark.parametrize(
    "rule, mean, verdict, chance",
    [
        ({"below": 0}, -1.7, "supported", stats.norm.cdf(1.7)),
        ({"below": 0}, -1.6, "undecided", stats.norm.cdf(1.6)),
        ({"above": 1}, -0.7, "contradicted", stats.norm.sf(1.7)),
        ({"within": 2.5}, 0.3, "supported", stats.norm.cdf(2.2) - stats.norm.cdf(-2.8)),
        ({"above": 0, "probability": 0.8}, 0.9, "supported", stats.norm.cdf(0.9)),
    ],
)
def test_a_verdict_follows_the_probability_of_its_statement(rule, mean, verdict, chance):
    lower, upper = stats.norm.interval(0.95, mean)
    found = Estimated(mean=mean, sd=1, interval=(lower, upper))
    outcome = ruling(found, **rule)
    assert (outcome.verdict, outcome.probability) == (verdict, pytest.approx(chance))
    flagged = ruling(evolve(found, flags=("one_sided",)), **rule)
    assert flagged.verdict == "withheld" and np.isnan(flagged.probability)


def test_a_standard_error_gives_students_interval_and_probability():
    found = ruling(Estimated(mean=1, sd=0.5, df=7), above=0)
    assert (found.lower, found.upper) == pytest.approx(stats.t.interval(0.95, 7, 1, 0.5))
    assert found.probability == pytest.approx(stats.t.cdf(2, 7))
    assert ruling(Estimated(mean=1, sd=0), above=0).flags == ("no_interval",)


def test_only_the_warnings_that_the_settings_name_withhold_a_verdict():
    found = Estimated(mean=5, sd=1, warnings=("off_centre", "class_thinly_joined"))
    assert ruling(found, above=0).flags == ("class_thinly_joined",)
    assert ruling(found, VerdictSettings(withheld_by=()), above=0).verdict == "supported"


def test_agreement_is_pooled_over_a_judges_parts_by_their_rows():
    checked = CheckedJudges(
        judge=np.array([0, 0, 1, 1, 2]),
        rows=np.array([90.0, 10, 10, 90, 50]),
        agreement=np.array([0.4, 0.9, 0.4, np.nan, 0.5]),
        disagrees=np.zeros(5, bool),
    )
    problem = ExclusionProblem(
        rule="judges_with_agreement_below",
        limit=0.5,
        judgements=np.full(4, 100.0),
        median_time=np.full(4, np.nan),
        checked=checked,
    )
    caught = PosteriorVerdicts().exclude(problem, VerdictSettings())
    assert caught.tolist() == [True, True, False, False]


@pytest.mark.parametrize("form", ["mean", "root", "share"])
def test_the_standard_errors_are_the_spread_of_repeated_studies(form):
    rng = np.random.default_rng(0)
    errors = rng.normal(0.1, 0.3, (1500, 2, 1, 200)) + rng.normal(0, 0.15, (1500, 2, 2, 200))
    errors[:, 1] *= 1.5
    scores = {"mean": errors, "root": errors**2, "share": 1.0 * (abs(errors) < 0.6)}[form]
    for summarise in (
        lambda study: in_one_condition(study[0, 0], form),
        lambda study: paired_difference(*study[0], form),
        lambda study: mean_over_conditions(
            [paired_difference(*condition, form) for condition in study]
        ),
    ):
        found = [summarise(study) for study in scores]
        spread = np.std([each.value for each in found])
        assert np.mean([each.mcse for each in found]) == pytest.approx(spread, rel=0.06)


def test_limits_are_students_or_wilsons():
    scores = np.array([0.3, -1.0, 0.8, np.nan, 2.0])
    expected = stats.ttest_1samp(scores, 0, nan_policy="omit").confidence_interval()
    assert in_one_condition(scores, "mean").limits(0.025) == pytest.approx(tuple(expected))
    for hits in (0, 17, 20):
        expected = stats.binomtest(hits, 20).proportion_ci(method="wilson")
        found = in_one_condition(1.0 * (np.arange(20) < hits), "share").limits(0.025)
        assert found == pytest.approx(tuple(expected))


def test_refusing_hard_samples_wins_no_paired_difference():
    errors = np.array([0.01, 0.04, 9.0, 0.09])
    choosy = np.where(errors > 1, np.nan, errors)
    assert in_one_condition(choosy, "root").value < in_one_condition(errors, "root").value
    found = paired_difference(choosy, errors, "root")
    assert (found.value, found.n) == (0, 3)


def test_a_figure_without_scores_is_missing():
    none, one = (
        in_one_condition(np.array([np.nan]), "share"),
        in_one_condition(np.array([1.0]), "mean"),
    )
    assert np.isnan(
        [none.value, *none.limits(0.025), one.mcse, mean_over_conditions([none, one]).value]
    ).all()


def test_a_mean_over_conditions_has_welchs_limits():
    wide, narrow = np.array([0.3, -1.0, 2.0]), np.linspace(0, 0.4, 12)
    expected = stats.ttest_ind(wide, -narrow, equal_var=False).confidence_interval()
    found = mean_over_conditions([in_one_condition(wide, "mean"), in_one_condition(narrow, "mean")])
    assert found.limits(0.025) == pytest.approx((expected.low / 2, expected.high / 2))
    assert mean_over_conditions([in_one_condition(np.ones(3), "mean")] * 2).limits(0.025) == (1, 1)
