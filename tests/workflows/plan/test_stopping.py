"""A plan that looks at its data as they grow."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import cjlink as package
from cjlink import InputError, fit_scale, freeze_study, run_study, study_power
from cjlink.workflows.plan.stopping import Place, place_of
from tests.folders import contents
from tests.scale_designs import simulate
from tests.workflows.study.protocols import PLAN, write

ROWS = simulate(size=6, rows=340, judges=6).judgements
STOPPING = {"looks": [100, 200], "rows_at_most": 300}


def frozen(folder, settles):
    """At its first look, the hypothesis is beyond doubt, or would just pass as the only look."""
    found = fit_scale(ROWS[:100], seed=7).compare("S1", "S0")
    bound = round(found.mean + (6 if settles else 1.9) * found.sd, 3)
    stopping = STOPPING | {"once_settled": ["fell"]}
    freeze_study(write(folder, PLAN, stopping=stopping, hypotheses__fell__below=bound))
    return folder


@pytest.fixture(scope="module")
def begun(tmp_path_factory):
    folder = frozen(tmp_path_factory.mktemp("begun"), settles=False)
    return folder, look(folder, ROWS[:100])


@pytest.fixture
def plan(begun, tmp_path):
    return shutil.copytree(begun[0], tmp_path / "plan")


def look(folder, rows, **options):
    rows.to_csv(folder / "judgements.csv", index=False)
    return run_study(folder, folder / "run", **options)


def codes(run):
    return [each.code for each in run.deviations]


def test_a_first_look_needs_more_than_a_lone_one_would(begun):
    folder, run = begun
    (outcome,) = run.hypotheses
    # A third of the way, a ninth of the error rate is spent.
    assert run.levels["fell"] == pytest.approx(1 - 0.05 / 9)
    assert outcome.probability > 0.95 and outcome.verdict == "undecided"
    assert run.status == "frozen" and "Its next look is at 200" in run.warnings[0].message
    text = (folder / "study-preregistration.txt").read_text("utf-8")
    assert "80 to 120" in text and "99.44%" in text
    assert pd.read_csv(folder / "run/hypotheses.csv")["goes_on"].tolist() == [True]
    checked = package.verify(folder / "run", lock=folder / "study.lock")
    assert checked.plan.goes_on and not checked.follows_lock
    assert checked.differences == [
        "It is an early look, at which study.lock does not end the study."
    ]


def test_planned_looks_are_no_deviation_and_are_told(plan):
    run = look(plan, ROWS[:290])
    assert (run.status, run.as_json()["look"]["number"]) == ("frozen", 3)
    assert 1.7 < norm.ppf(run.levels["fell"]) < 1.9
    assert "At 100 judgements, fell was undecided. There is no record of look 2," in run.to_html()
    assert "study_goes_on" not in [each.code for each in run.warnings]
    assert package.verify(plan / "run", lock=plan / "study.lock").verified


@pytest.mark.parametrize(
    "rows, expected",
    [
        (ROWS[:110], "earlier_run"),
        (ROWS[:150], "unplanned_look"),
        (ROWS[:301], "past_stop"),
        (ROWS[100:300], "earlier_run"),
    ],
    ids=["the same look again", "between looks", "too many rows", "other rows"],
)
def test_any_other_look_is_a_deviation(plan, rows, expected):
    assert codes(look(plan, rows)) == [expected]


def test_going_on_once_settled_is_a_deviation(tmp_path):
    stopped = look(frozen(tmp_path, settles=True), ROWS[:100])
    assert stopped.status == "frozen" and "the study stops here" in " ".join(str(stopped).split())
    assert look(tmp_path, ROWS[:100]).updates == stopped.updates
    before = contents(tmp_path / "run")
    with pytest.raises(InputError, match="as it stopped, at 100 judgements"):
        look(tmp_path, ROWS[:200])
    assert contents(tmp_path / "run") == before
    later = run_study(tmp_path / "run", tmp_path / "later", data=tmp_path)
    assert codes(later) == ["past_stop"] and "stops here" not in " ".join(str(later).split())


def test_a_reanalysis_keeps_the_time_of_its_look_and_names_another_unit(begun, monkeypatch):
    monkeypatch.setattr("cjlink.workflows.plan.run.now", lambda: "2099-01-01T00:00:00Z")
    folder, run = begun
    again = package.reanalyse(
        folder / "run", overrides=["scale.methods.EP.plugin=joint_scale_ep@1"]
    )
    assert again.updates[-1].ran_at == run.updates[-1].ran_at
    assert "not all in one unit" in " ".join(str(again).split())
    assert "one unit" not in " ".join(str(package.reanalyse(folder / "run", seed=3)).split())


@pytest.mark.parametrize(
    "sample, rows, expected",
    [({}, 239, ["unplanned_look"]), ({}, 240, []), ({"rows_at_least": 100}, 100, [])],
)
def test_a_lone_look_cannot_be_made_early(tmp_path, sample, rows, expected):
    freeze_study(write(tmp_path, PLAN, stopping__rows_at_most=300, analysis__sample=sample))
    ROWS[:rows].to_csv(tmp_path / "judgements.csv", index=False)
    assert codes(run_study(tmp_path)) == expected


@pytest.mark.parametrize(
    "keys, rows, options",
    [
        ({}, 100, {}),
        ({"analysis__sample": {"rows_at_least": 200}}, 100, {}),
        ({}, 303, {}),
        ({"stopping__looks": [150]}, 303, {}),
        ({}, 300, {"seed": 3}),
    ],
)
def test_the_last_look_replaces_a_run_that_was_not_planned_and_is_kept(
    tmp_path, keys, rows, options
):
    freeze_study(write(tmp_path, PLAN, stopping__rows_at_most=300, **keys))
    look(tmp_path, ROWS[:rows], **options)
    assert codes(look(tmp_path, ROWS[:300])) == ["earlier_run"]
    with pytest.raises(InputError, match="as it stopped, at 300 judgements"):
        look(tmp_path, ROWS)


def test_a_lone_look_is_told_in_advance_and_says_that_the_study_stops(tmp_path):
    freeze_study(write(tmp_path, PLAN, stopping__rows_at_most=300))
    assert "at least 240" in (tmp_path / "study-preregistration.txt").read_text("utf-8")
    assert "study stops" not in str(look(tmp_path, ROWS[:239]))
    assert "study stops" in str(look(tmp_path, ROWS[:240]))


def test_a_look_between_two_is_held_to_the_stricter(begun):
    protocol = begun[1].study.protocol
    places = [place_of(protocol, rows) for rows in (10, 120, 179, 180, 279, 300, 301)]
    assert places == [
        *(Place(1, False), Place(1, True), Place(1, False), Place(2, True)),
        *(Place(2, False), Place(3, True), Place(3, False)),
    ]
    with pytest.raises(InputError, match="amendment"):
        run_study(begun[0], overrides=["stopping.rows_at_most=900"])


def test_power_gives_the_expected_sample(tmp_path):
    simulator = {"plugin": "many_sets@1", "sets": ["S0", "S1"], "items": 4, "rows": 300}
    power = {"stated": {"simulator": simulator, "grid": {"offset": [-2, 0]}, "replications": 2}}
    stopping = STOPPING | {"once_settled": ["fell"]}
    found = study_power(write(tmp_path, PLAN, stopping=stopping, power=power), tmp_path / "power")
    assert found.verdicts["rows_used"].tolist() == [100, 100, 300, 300]
    assert np.unique(found.chances["expected_rows"]).tolist() == [100, 300]
    assert "The expected sample is 100 to 300 judgements" in " ".join(str(found).split())
    assert "100% (34% to 100%)" in " ".join(str(found).split())  # Wilson's, for two of two.
    assert package.verify(tmp_path / "power").verified


@pytest.mark.parametrize(
    "changes, said",
    [
        ({"stopping__looks": [200, 100]}, "each above the one before"),
        ({"stopping__looks": [400]}, "must not go past"),
        ({"stopping__once_settled": ["fall"]}, "'fall', which is no hypothesis"),
        ({"stopping__once_settled": ["fell"], "stopping__looks": []}, "must have `looks`"),
        ({"analysis__sample": {"rows_at_least": 400}}, "may end the study at 300"),
        (
            {"power__x": {"simulator": {"plugin": "many_sets@1", "sets": ["S0", "S1"]}}}
            | {"power__x__replications": 2},
            "simulates 2,000 rows",
        ),
    ],
)
def test_a_rule_that_could_not_be_followed_is_refused(tmp_path, changes, said):
    with pytest.raises(InputError, match=said):
        freeze_study(write(tmp_path, PLAN | {"stopping": STOPPING}, **changes))
