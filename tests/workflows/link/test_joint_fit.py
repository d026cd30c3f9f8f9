"""A link's joint fit under the default contract: its unit, its remedies, and what a link states."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import cjlink as api
from cjlink.model.personal import with_names
from tests.benchmarks.link_coverage import DESIGNS, Design, simulate
from tests.workloads import simulate as workload

LARGE_ENGINE = {"estimators.E3-EP.joint.dense_up_to": 0}


def linked(rows, estimators="E3-EP", overrides=(), contract=None, **reading):
    given = api.prepare_link_input(rows, **{"hub": "H"} | reading)
    return api.start_link_session(
        given, estimators, contract=api.load_contract(contract, overrides)
    )


def rows_of(design, seed=0):
    return simulate(design, seed)[0]


def words(session):
    return " ".join(with_names(getattr(block, "text", "")) for block in session.summary())


def holds(link, truth):
    return link.offset.delta_lower < truth < link.offset.delta_upper


def test_a_link_keeps_the_judges_own_unit_and_says_so():
    """Ties take about a quarter from the odds with which a lead is won."""
    rows = rows_of(Design(1.0, within=1000, across=6000, tie=1.5, size=10))
    session = linked(rows)
    assert session.links[0].offset.delta_mean == pytest.approx(1, abs=0.1)
    assert api.fit_scale(rows).compare("S", "H").upper < 0.85
    assert "logits of the published design" in words(session)


def test_judges_own_views_do_not_stretch_a_links_unit():
    """Within one judge's view the offset is 1.5, and the published design sees far less."""
    rows = rows_of(Design(within=1000, across=1000, judges=30, views=1.2, size=15))
    joint, published = linked(rows, ["E3-EP", "E3-MAP"]).links
    assert joint.constants.cluster_sd[0] / joint.constants.unit == pytest.approx(1.2, rel=0.2)
    assert joint.offset.delta_mean == pytest.approx(published.offset.delta_mean, rel=0.08)
    assert published.offset.delta_mean < 1.2

    stated = {"priors.offset": {"mean": 0.8, "sd": 0.02}}
    offset = linked(rows, overrides=stated).links[0].offset
    assert offset.delta_mean == pytest.approx(0.8, abs=0.03)
    assert offset.delta_sd == pytest.approx(0.02, rel=0.25)


def test_a_class_that_one_row_joins_widens_every_interval():
    files = Path(__file__).parents[2] / "inputs" / "fitting" / "one-join"
    reading = {"items": files / "items.csv", "hub": "2024"}
    session = linked(files / "judgements.csv", ["E3-EP", "E3-MAP", "E1"], **reading)
    assert all(holds(link, 0) for link in session.links)
    assert [warning.code for warning in session.warnings] == ["class_poorly_placed"]

    (before,) = linked(files / "judgements.csv", contract="standard@2", **reading).links
    assert not holds(before, 0) and before.diagnostics.warns_of("class_thinly_joined")


@pytest.mark.parametrize("name", ["bad workers", "left clicker"])
def test_bad_judges_have_no_say_and_are_flagged(name):
    rows, bad = rows_of(DESIGNS[name]), [f"j{at}" for at in range(len(DESIGNS[name].bad))]
    session, theirs = linked(rows, ["E3-EP", "E1"]), rows["judge"].isin(bad)
    (joint, fixed), (without,) = session.links, linked(rows[~theirs]).links
    assert joint.offset.delta_mean == pytest.approx(without.offset.delta_mean, abs=0.05)
    assert joint.offset.delta_sd == pytest.approx(without.offset.delta_sd, rel=0.1)
    assert holds(fixed, DESIGNS[name].offset)

    flagged = {name for each in session.warnings for name in each.concerns.get("judges", ())}
    assert flagged == set(bad)
    assert f"E3-EP gives no say to {theirs.sum()} judgements" in words(session)
    # E1 counts every row, so no warning may speak for all the fits.
    assert not any("the fit" in each.message.lower() for each in session.warnings)


def test_a_fit_that_diverges_under_the_older_contract_is_invalid_and_no_crash():
    rows = workload(20, 300, 240, 0.6, seed=4).frame
    rows["judge"] = [f"j{at % 6}" for at in range(len(rows))]
    rows["y_A"] = rows["y_A"].mask(rows["judge"] == "j3", 1 - rows["y_A"])
    rows.loc[rows["judge"] == "j1", "y_A"] = 1
    (joint,) = linked(rows, contract="standard@2").links
    assert joint.diagnostics.failure_code == "ep_not_converged"
    assert "diverged" in joint.diagnostics.failure_message


@pytest.mark.parametrize("epsilon", [0.1, 0.95])
def test_two_items_have_the_posterior_of_what_is_stated(epsilon):
    """The rows disagree with the prior, which a scale would stretch."""
    won = np.arange(80) < 60
    rows = pd.DataFrame({"a_set": "S", "a": "s", "b_set": "H", "b": "h", "y_a": won.astype(int)})
    stated = {
        "priors.offset": {"mean": -1, "sd": 0.3},
        "judge.beta": 0.4,
        "judge.epsilon": epsilon,
        "scale.terms.repeats": False,
        "safeguards.weigh_repeats": False,
        "scale.design.min_order_rows": 1000,
    }
    (link,) = linked(rows, overrides=stated, ordered=True).links

    offsets = np.linspace(-4, 4, 4001)
    chance = epsilon / 2 + (1 - epsilon) * expit(offsets + 0.4)
    density = chance**60 * (1 - chance) ** 20 * np.exp(-((offsets + 1) ** 2) / (2 * 0.3**2))
    mean = np.average(offsets, weights=density)
    sd = np.sqrt(np.average((offsets - mean) ** 2, weights=density))
    assert link.constants.epsilon == epsilon
    assert link.offset.delta_mean == pytest.approx(mean, abs=0.05 * sd)
    assert link.offset.delta_sd == pytest.approx(sd, rel=0.05)


@pytest.mark.parametrize("engine", [{}, LARGE_ENGINE])
@pytest.mark.parametrize("name", ["clean", "ten joins"])
def test_a_tight_prior_holds_the_offset_itself_and_not_the_classes(name, engine):
    stated = {"priors.offset": {"mean": -0.5, "sd": 0.01}, **engine}
    (link,) = linked(rows_of(DESIGNS[name]), overrides=stated).links
    assert link.offset.delta_mean == pytest.approx(-0.5, abs=0.01)
    assert link.offset.delta_sd == pytest.approx(0.01, rel=0.02)


def test_the_sampler_holds_the_offset_to_its_prior_too():
    stated = {
        "priors.offset": {"mean": -0.5, "sd": 0.05},
        "scale.methods.MCMC": {"chains": 2, "warmup": 100, "draws": 200},
    }
    rows = rows_of(Design(within=30, across=30, size=5))
    by_ep, sampled = (
        linked(
            rows, "E1", stated | {"scale.method": method, "judge_checks.plugin": "judge_infit@1"}
        )
        .links[0]
        .joint
        for method in ("EP", "MCMC")
    )
    assert sampled.mean == pytest.approx(by_ep.mean, abs=0.02)
    assert sampled.sd == pytest.approx(0.05, rel=0.2)


def test_the_side_bias_and_the_spread_have_the_links_priors():
    rows = rows_of(Design(lean_within=1, lean_across=1))
    stated = {"priors.beta": {"mean": -0.3, "sd": 0.01}, "priors.shape.sd": 0.4}
    constants = linked(rows, overrides=stated).links[0].constants
    assert constants.shared_side_bias == pytest.approx(-0.3, abs=0.02)
    assert constants.item_sd == pytest.approx(0.4, abs=0.005)
    assert linked(rows).links[0].constants.shared_side_bias == pytest.approx(1, abs=0.25)


def test_a_set_that_wins_every_row_across_is_named():
    session = linked(rows_of(Design(12.0, across=30)))
    (warning,) = [each for each in session.warnings if each.code == "one_set_always_won"]
    assert "S won every judgement across" in warning.message
    assert not linked(rows_of(Design())).warnings


def test_a_link_that_does_not_beat_a_coin_keeps_its_warning(tmp_path):
    rows = rows_of(Design())
    rows = rows[~pd.DataFrame(np.sort(rows[["a", "b"]], axis=1)).duplicated()]
    api.start_link_session(api.prepare_link_input(rows[:-30], hub="H"), "E1", out=tmp_path)
    api.probe_link_session(tmp_path, rows[-30:].eval("y_a = 1 - y_a"))
    (warning,) = api.load_result(tmp_path).warnings
    assert (warning.code, warning.concerns["sets"]) == ("no_better_than_a_coin", ("S",))
