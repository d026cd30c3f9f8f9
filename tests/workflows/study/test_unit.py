"""The true observable unit, against the simulators' own outcomes."""

import numpy as np
import pytest

from cjlink import InputError, run_study
from cjlink_plugins.simulation.many_sets import ManySets, ManySetsSettings
from cjlink_plugins.simulation.two_sets import TwoSets, TwoSetsSettings
from tests.units import observable_unit
from tests.workflows.study.protocols import SMALL, write

TWO = {"within": 1000, "cross": 100_000, "epsilon": 0.1, "judge_slope_log_sd": 0.5, "beta": 0}
MANY = {"rows": 200_000, "judges": 30, "epsilon": 0.1, "judge_slope_log_sd": 0.4, "offset": 1}
DESIGNS = [
    (TwoSets(), TwoSetsSettings(**TWO, extra_cross_epsilon=0.1)),
    (TwoSets(), TwoSetsSettings(**TWO | {"beta": 1}, judge_beta_sd=0.5, ordered=False)),
    (ManySets(), ManySetsSettings(**MANY, tie_threshold=1, careless=0.2, judge_beta_sd=0.5)),
    (ManySets(), ManySetsSettings(**MANY | {"judges": 2000}, taste_sd=0.8)),
    (ManySets(), ManySetsSettings(**MANY, clusters=500, cluster_sd=0.8)),
]


def observed_unit(sample, settings):
    """The logistic regression of the outcomes on the true leads, without the careless judges."""
    rows = sample.rows
    if rows.judge is not None:
        rows = rows[rows.judge >= round(settings.careless * settings.judges)]
    lead = sample.theta[rows.a] - sample.theta[rows.b]
    return observable_unit(lead, rows.y)


@pytest.mark.parametrize(("simulator", "settings"), DESIGNS)
def test_leads_are_won_with_the_odds_that_the_unit_says(simulator, settings):
    sample = simulator.simulate(settings, np.random.default_rng(3))
    assert sample.unit == pytest.approx(observed_unit(sample, settings), abs=0.015)
    assert sample.unit < 0.85

    stated = simulator.simulate_observable(settings, np.random.default_rng(3))
    assert stated.unit * stated.theta == pytest.approx(sample.theta, abs=1e-4)
    assert stated.unit == pytest.approx(observed_unit(stated, settings), abs=0.015)


@pytest.mark.parametrize("sd", [0, 1])
def test_plain_judges_see_the_observable_unit(sd):
    sample = ManySets().simulate(ManySetsSettings(sd=sd), np.random.default_rng(0))
    assert sample.unit == pytest.approx(1)


def test_the_scale_is_not_scored_in_a_unit_that_is_unknown(tmp_path):
    study = SMALL | {"contract": "standard@3", "estimators": ["scale"]}
    with pytest.raises(InputError, match=r"`Sample\.unit`"):
        run_study(write(tmp_path, study, arms__main__simulator__epsilon=1), pilot=2)
