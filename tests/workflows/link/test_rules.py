"""Which rows a link uses, and how far Phase A runs."""

import numpy as np
import pandas as pd
import pytest

from cjlink import InputError, fit_link, load_contract, prepare_link_input, start_link_session
from cjlink.model import Judge, Workers, limits
from cjlink.workflows.link import fit
from tests.workloads import brought, given_judge, simulate

WORKLOAD = simulate(5, 40, 30, 0.5)
QUICK = {"phase_a.chains": 2, "phase_a.warmup": 100, "phase_a.draws": 50}


def with_rows(*rows):
    more = pd.DataFrame(rows, columns=["A_set", "A_item", "B_set", "B_item", "y_A"])
    more["observation_id"] = [f"extra{i}" for i in range(len(more))]
    return pd.concat([WORKLOAD.frame, more])


MIXED = with_rows(
    ("H", "h00000", "S", "s00000", 0.5),
    ("H", "h00000", "S", "s00000", None),
    ("T", "t1", "S", "s00000", 1),
    ("T", "t1", "H", "h00000", 1),
    ("T", "t1", "T", "t2", 0),
)


def fates(session):
    return {fate.code: fate.judgements for fate in session.ledger.fates}


def test_every_row_is_accounted_for_once():
    link_input = prepare_link_input(MIXED, hub="H", spoke="S")
    session = start_link_session(link_input, "E3-MAP", contract=given_judge())
    plain = fit_link(prepare_link_input(WORKLOAD.frame, hub="H"), "E3-MAP", contract=given_judge())

    expected = {
        "within": 80,
        "cross": 30,
        "tie": 1,
        "skipped": 1,
        "between_spokes": 1,
        "other_set": 2,
    }
    assert fates(session) == expected
    assert session.links[0].offset == plain.offset
    assert not session.run.phase_a.runs


def test_a_kept_tie_is_half_a_win_each_way():
    pair = ("H", "h00000", "S", "s00000")
    ties, wins = with_rows((*pair, 0.5), (*pair, 0.5)), with_rows((*pair, 1), (*pair, 0))
    halved, decided = (
        fit_link(
            prepare_link_input(rows, hub="H"), "E3-MAP", contract=given_judge(evidence__ties="half")
        )
        for rows in (ties, wins)
    )
    assert halved.offset == decided.offset


@pytest.mark.parametrize("rule", ["skipped", "between_spokes"])
def test_a_contract_can_refuse_rows(rule):
    contract = given_judge().amended({f"evidence.{rule}": "refuse"})
    with pytest.raises(InputError, match=rf"row \d+.*evidence.{rule}=drop"):
        start_link_session(prepare_link_input(MIXED, hub="H"), "E3-MAP", contract=contract)


def test_beta_acts_on_ordered_rows_only():
    unordered = prepare_link_input(WORKLOAD.frame, hub="H", ordered=False)
    biased, fair = (
        fit_link(unordered, "E3-MAP", contract=given_judge(Judge(b, 0))) for b in (2, 0)
    )
    assert (biased.offset, biased.judge.beta) == (fair.offset, 0)
    assert biased.provenance.judge_source["beta"] == "no_order"


@pytest.mark.parametrize(
    "variant, sources",
    [
        ("btl", ("absent", "absent")),
        ("btl_b", ("estimated", "absent")),
        ("btl_e", ("absent", "estimated")),
        ("btl_e_b", ("estimated", "estimated")),
    ],
)
def test_each_variant_estimates_its_own_components(variant, sources):
    contract = load_contract("adaptive-linking@1", QUICK | {"judge.variant": variant})
    link = fit_link(prepare_link_input(WORKLOAD.frame, hub="H"), "E2", contract=contract)

    assert tuple(link.provenance.judge_source.values()) == sources
    assert [link.judge.beta != 0, link.judge.epsilon != 0] == [s == "estimated" for s in sources]
    assert link.diagnostics.details["bridge"]["hub"]["draws"] >= 25 * 5
    assert link.diagnostics.warning_code == "phase_a_diagnostics"


def test_the_judge_is_shared_by_all_sets_whichever_spoke_is_chosen():
    contract = load_contract("adaptive-linking@1", QUICK)
    one, every = (
        start_link_session(prepare_link_input(MIXED, hub="H", spoke=spoke), "E1", contract=contract)
        for spoke in ("S", None)
    )
    assert one.links[0].offset == every.link("S", "E1").offset
    assert fates(one)["judge_only"] == 1


def test_brought_scores_replay_no_row_and_have_no_known_count():
    session = start_link_session(brought(WORKLOAD), ["E1", "E2"], contract=given_judge())
    assert fates(session) == {"within": 0, "cross": 30, "scores_brought": 80}
    for link in session.links:
        assert (link.provenance.counts["hub_likelihood"], link.provenance.counts["hub_source"]) == (
            0,
            None,
        )


def test_a_judge_cannot_be_estimated_from_cross_rows():
    with pytest.raises(InputError, match="no row compares two items of one set"):
        fit_link(brought(WORKLOAD, WORKLOAD.frame[80:]), "E1", contract="adaptive-linking@1")


def test_listed_items_stay_in_their_set():
    items = pd.concat([WORKLOAD.items, pd.DataFrame({"set_id": ["S"], "item_id": ["absent"]})])
    link = fit_link(
        prepare_link_input(WORKLOAD.frame, hub="H", items=items), "E3-MAP", contract=given_judge()
    )
    assert link.continuation.selection.unjudged() == [("S", "absent")]
    assert link.items.set_index("item_id")["theta_link_sd"].idxmax() == "absent"


def test_a_result_cannot_be_changed_through_its_table():
    link = fit_link(brought(WORKLOAD), "E1", contract=given_judge())
    table = link.items
    table.loc[:, "theta_link_mean"] = 99.0
    assert np.array_equal(link.theta_link_eap, link.items["theta_link_mean"])
    assert link.items["theta_link_mean"].max() < 99


def test_limits_are_refused_before_any_fit(monkeypatch):
    link_input = prepare_link_input(WORKLOAD.frame, hub="H")
    monkeypatch.setattr(limits, "DRAW_CELLS", 1000)
    with pytest.raises(InputError, match="1,250 Phase A draws × items"):
        fit_link(link_input, "E2")
    monkeypatch.setattr(limits, "ITEMS_IN_ONE_FIT", 9)
    with pytest.raises(InputError, match="10 items in a hub and spoke"):
        fit_link(link_input, "E3-MAP")


def test_spokes_fitted_by_workers_equal_those_fitted_here(monkeypatch):
    own = WORKLOAD.frame[40:]
    more = [own.replace("S", s).assign(observation_id=s + own["observation_id"]) for s in "TU"]
    link_input = prepare_link_input(pd.concat([WORKLOAD.frame, *more]), hub="H")
    estimators = ["E1", "E2", "E3-MAP", "E3-EP"]
    here = start_link_session(link_input, estimators)
    monkeypatch.setattr(fit, "_POOL_SECONDS", 0)
    with Workers(2) as workers:
        pooled = start_link_session(link_input, estimators, jobs=workers)
        assert workers._pool is not None

    pd.testing.assert_frame_equal(pooled.offsets, here.offsets)
    assert [x.provenance for x in pooled.links] == [x.provenance for x in here.links]
    assert set(pooled.offsets["status"]) == {"linked"}
