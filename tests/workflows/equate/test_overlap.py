"""Two exports of one study are dependent, and two studies that only look alike are not."""

import numpy as np
import pytest

from cjlink.workflows.equate.calibration import btl
from cjlink.workflows.equate.run import btl_equate
from cjlink.workflows.folders import load_contract
from tests.workflows.equate.cases import judged, named

TRUTH = named(np.linspace(-1.5, 1.5, 40))
ROWS = judged(np.random.default_rng(1), TRUTH, 1200)


def equated(first, second):
    return btl_equate(btl(first), btl(second), independent=True, resampling="jackknife")


def test_shared_observation_ids_make_the_sides_dependent():
    rows = ROWS.assign(observation_id=range(len(ROWS)))
    result = equated(rows[:605], rows[600:])
    assert (result.independent, result.resampling.shared_judges) == (False, 12)
    assert "5 of their observation IDs" in result.notes[0]


@pytest.mark.parametrize("dropped", [[], ["judge"]])
def test_shared_rows_are_found_in_any_order_and_layout(dropped):
    later = ROWS[300:].sample(frac=1, random_state=0).drop(columns=dropped)
    later = later.assign(a=later["b"], b=later["a"], y_A=1 - later["y_A"])
    result = equated(ROWS if dropped else ROWS[:900], later)
    assert result.independent is False
    assert "share judgements" in result.notes[0]
    assert result.inferential == (not dropped)


@pytest.mark.parametrize("spread", [1, 5])
def test_the_same_schedule_with_new_outcomes_is_independent(spread):
    random, sides = np.random.default_rng(2), []
    gaps = spread * (TRUTH[ROWS["a"]].to_numpy() - TRUTH[ROWS["b"]].to_numpy())
    for _ in range(2):
        won = (random.logistic(gaps) > 0).astype(int)
        sides.append(ROWS.assign(y_A=won, observation_id=range(len(ROWS))))
    assert equated(*sides).independent is True


@pytest.mark.parametrize(("min_upsets", "independent"), [(30, False), (1000, True)])
def test_the_thresholds_are_the_contracts(min_upsets, independent):
    contract = load_contract(None, {"equating.overlap.min_upsets": min_upsets})
    result = btl_equate(btl(ROWS[:900]), btl(ROWS[300:]), independent=True, contract=contract)
    assert result.independent is independent
