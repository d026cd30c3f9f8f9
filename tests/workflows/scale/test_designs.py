"""The default scale on ordinary designs whose truth is known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cjlink import fit_scale
from cjlink.model import Meetings
from cjlink_plugins.scale.design.circles import circles_in
from cjlink_plugins.scale.design.ladder import rungs_in
from cjlink_plugins.scale.design.settings import DesignSettings2
from tests.designs import KINDS, draw, scoring
from tests.national import national
from tests.scale_designs import simulate

INPUTS = Path(__file__).parents[2] / "inputs"


def fitted(name, **options):
    path = INPUTS / "fitting" / name
    if path.is_dir():
        items = path / "items.csv"
        path = path / "judgements.csv"
        options["items"] = items if items.exists() else None
    scale = fit_scale(path, **options)
    assert scale.all_valid and not any(each.part.without for each in scale.fits)
    return scale


def by_id(scale):
    return scale.items.set_index("item_id")


def flagged_judges(scale):
    return {name: flags for name, flags in scale.judges[["judge", "flags"]].to_numpy() if flags}


def test_a_class_that_one_row_joins_gives_no_false_finding():
    gap = fitted("one-join").compare("2024", "2025")
    assert gap.lower < 0 < gap.upper
    assert gap.flags == ["rests_on_prior"]


def test_schools_that_never_met_are_two_parts():
    items = fitted("schools-never-met").items
    assert items.groupby(items["item_id"].str[:3])["part"].unique().map(list).tolist() == [[1], [2]]


def test_two_papers_each_get_their_own_equivalent():
    found = fitted("two-papers", covariate="mark").equivalent("old", "new", [40]).marks
    assert found["part"].tolist() == [1, 2]
    assert ((found["lower"] < [44, 36.4]) & (found["upper"] > [44, 36.4])).all()
    assert found["lower"][0] > found["upper"][1]


def test_a_long_chain_keeps_its_rise():
    gap = fitted("long-chain.csv").compare("Y29", "Y00")
    assert 10 < gap.lower < 14.5 < gap.upper


def test_items_that_met_only_a_baseline_keep_their_spread():
    (part,) = fitted("against-a-baseline.csv").parts
    assert (part["item_sd"], part["rho"]) == pytest.approx((1, 0), abs=0.15)


def test_a_baseline_that_is_always_first_is_no_side_bias():
    scale = fitted("baseline-first.csv")
    gap = scale.compare("heron", "kestrel")
    assert by_id(scale)["rank_lower"]["kestrel"] == 5
    assert (gap.mean, gap.sd) == pytest.approx((2.2, 0.53), rel=0.15)


def test_a_set_that_is_always_first_keeps_an_interval_that_holds():
    gap = fit_scale(INPUTS / "spoke-always-first.csv").compare("S", "H")
    assert gap.lower < 0.5 < gap.upper and gap.flags == ["rests_on_prior"]


def test_390_wins_to_10_are_those_odds():
    gap = fitted("lopsided.csv", columns={"count": "none"}).compare("heron", "plover")
    assert (gap.mean, gap.lower, gap.upper) == pytest.approx((3.66, 3.04, 4.41), abs=0.16)


def test_a_reliability_that_is_missing_gets_no_sentence(monkeypatch):
    questions = "cjlink_plugins.scale.questions.scale_questions_2"
    monkeypatch.setattr(f"{questions}.item_reliability", lambda *_: float("nan"))
    scale = fitted("lopsided.csv", columns={"count": "none"})
    assert "heron ranks first" in str(scale) and "ranking's reliability" not in str(scale)


def test_repeats_with_no_judge_named_can_be_independent():
    scale = fitted("independent.csv")
    assert scale.parts[0]["rho"] == 0
    assert by_id(scale).loc["x0", ["mean", "sd"]].tolist() == pytest.approx([2, 0.39], rel=0.1)


def test_judges_own_views_do_not_stretch_the_unit():
    means = by_id(fitted("own-views.csv"))["mean"]
    assert means[["tea7", "tea0"]].tolist() == pytest.approx([0.85, -0.85], abs=0.2)


def test_one_busy_model_does_not_drown_the_people():
    items = by_id(fitted("people-and-model"))
    truth = pd.read_csv(INPUTS / "fitting/people-and-model/truth.csv", index_col="item")["people"]
    truth = truth[items.index] - truth.mean()
    assert truth.between(items["lower"], items["upper"]).sum() >= 10


def test_judges_with_orders_of_their_own_give_the_odds_of_the_wins():
    items = by_id(fitted("own-orders.csv"))
    assert items.loc["logo9", ["mean", "sd"]].tolist() == pytest.approx([1.41, 0.2], rel=0.2)
    assert items["mean"].min() == pytest.approx(-0.92, abs=0.2)


@pytest.mark.parametrize(
    ("name", "bad"),
    [
        ("bad-workers.csv", ["w07", "w08", "w09"]),
        ("bad-workers-slow.csv", [f"w{number}" for number in range(12, 20)]),
        ("one-left-clicker.csv", ["w7"]),
    ],
)
def test_bad_workers_are_flagged_and_change_nothing(name, bad):
    scale = fitted(name)
    assert list(flagged_judges(scale)) == bad
    with_them, without = by_id(scale), by_id(fitted(name, exclude_judges=bad))
    assert ((with_them["mean"] - without["mean"]).abs() / without["sd"]).max() < 0.15


def test_each_bad_worker_is_flagged_for_what_they_did():
    flags = flagged_judges(fitted("bad-workers.csv"))
    assert flags == {"w07": ["leans"], "w08": ["leans"], "w09": ["disagrees"]}


def test_a_big_crowd_is_fitted():
    scale = fitted("big-crowd.csv")
    assert scale.parts[0]["reliability"] > 0.9 and not flagged_judges(scale)


def test_a_teacher_who_guesses_for_one_year_is_found_in_two():
    scale = fit_scale(sorted((INPUTS / "trust").glob("judgements-202[34].csv")))
    assert flagged_judges(scale) == {"Birch.t3": ["disagrees"]}
    assert scale.judges.set_index("judge")["say"]["Birch.t3"] == pytest.approx(0.5, abs=0.02)


def test_pairs_that_were_matched_on_marks_keep_their_spread():
    kinds = {"pairing": "matched on marks", "panel": "3 to 30", "outcome": "wins"}
    designs = [draw(seed, items=(60, 60), seen=(60, 60), **kinds) for seed in range(4)]
    table = pd.DataFrame(scoring.scores(each, scoring.fitted(each)[0]) for each in designs)
    assert table["items covered"].mean() > 0.9
    assert table["slope"].mean() == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("seed", range(4))
def test_the_bands_that_adaptive_pairing_makes_are_no_circles(seed):
    kinds = {"pairing": "adaptive", "panel": "unnamed", "outcome": "wins"}
    scale, _ = scoring.fitted(draw(seed, items=(150, 150), seen=(16, 16), **kinds))
    assert "circle" not in scale.items


@pytest.mark.parametrize(("pairing", "picked"), [("best as anchors", True), ("level chain", False)])
def test_a_link_through_the_best_few_is_flagged(pairing, picked):
    kinds = {"pairing": pairing, "panel": "unnamed", "outcome": "wins"}
    scale, _ = scoring.fitted(draw(1, items=(150, 150), seen=(20, 20), **kinds))
    first, *_, last = sorted(scale.sets["set_id"])
    assert ("picked_anchors" in scale.compare(first, last).flags) == picked
    assert ("picked_anchors" in [each.code for each in scale.warnings]) == picked


def test_a_large_fit_widens_for_prompts_about_as_a_small_one_does(monkeypatch):
    rows = simulate(levels=(0,), size=12, rows=150, judges=1, prompts=40, prompt_sd=1, repeats=8)
    rows, unweighed = rows.judgements.drop(columns="judge"), {"scale.terms.repeats": False}
    exact = fit_scale(rows, overrides=unweighed).items["sd"].mean()
    monkeypatch.setattr("cjlink_plugins.scale.v2.widening._EXACT_UP_TO", 0)
    assert fit_scale(rows, overrides=unweighed).items["sd"].mean() == pytest.approx(exact, rel=0.1)


def test_two_hundred_schools_that_are_named_need_no_circles_and_make_no_ladder():
    rows, items = national(10_000)
    ends = (pd.Index(items["item"]).get_indexer(rows[x]) for x in ("winner", "loser"))
    a, b, ones = *ends, np.ones(len(rows))
    set_of = pd.factorize(items["set"])[0]
    ids = list(items["item"])
    meetings = Meetings(set_of=set_of, item_ids=ids, a=a, b=b, ordered=ones < 0, count=ones)
    circle_of = circles_in(meetings, ones, DesignSettings2())
    assert not circle_of.any()
    assert rungs_in(meetings, 1 * (set_of == 7), DesignSettings2().ladder_from) is None


def test_a_camp_keeps_its_say_and_judges_who_reverse_the_order_do_not():
    rng = np.random.default_rng(0)
    theta, divides = rng.standard_normal((2, 20))
    a, judge = rng.integers(20, size=3000), rng.integers(60, size=3000)
    b, luck = (a + rng.integers(1, 20, 3000)) % 20, rng.logistic(size=3000)

    def silenced(minority_view):
        views = np.where(judge[:, None] < 15, minority_view, theta)
        lead = views[np.arange(3000), a] - views[np.arange(3000), b]
        rows = pd.DataFrame({"a": a, "b": b, "y_a": 1 * (lead + luck > 0), "judge": judge})
        return (fit_scale(rows).judges["say"] < 1).sum()

    assert silenced(divides - theta / 2) == 0
    assert silenced(-theta) == 15


def test_a_slice_of_the_generated_designs_is_valid_and_covered():
    kinds = [(by, kind) for by, named in KINDS.items() for kind in named]
    designs = [
        draw(seed, items=(10, 100), seen=(4, 30), **{by: kind})
        for seed, (by, kind) in enumerate(kinds)
    ]
    table = pd.DataFrame(scoring.scores(each, scoring.fitted(each)[0]) for each in designs)
    assert table["valid"].all()
    assert 0.92 < np.mean(table["items covered"]) < 0.98
    assert np.mean(table["good rows silenced"]) < 0.02
