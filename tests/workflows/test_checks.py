import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

import cjlink
from cjlink.model.arrays import components
from cjlink.workflows.checks.report import check_section
from cjlink.workflows.panel import check_judges
from tests.workloads import simulate

KNOWN_JUDGE = ["judge.beta=0.1", "judge.epsilon=0.05"]


def linked(rows, estimator="E3-MAP", **given):
    contract = cjlink.load_contract("adaptive-linking@1", KNOWN_JUDGE)
    link_input = cjlink.prepare_link_input(rows, hub="H", **given)
    return cjlink.start_link_session(link_input, estimator, contract=contract)


def check_session(session):
    return session.checks.judging


def judge_table(rows, chance, fit):
    return check_judges(cjlink.load_contract("standard@2"), rows, chance, fit).table


def panel(seed, judges=20, cross=300):
    rows = simulate(40, 500, cross, 0.7, seed).frame
    return rows.assign(judge=[f"j{at % judges}" for at in range(len(rows))])


def test_infit_and_side_shares_by_hand():
    rows = pd.DataFrame(
        {"judge": list("aab"), "y_A": [1, 0, 1], "count": [2, 1, 1], "ordered": [True, True, False]}
    )
    table = judge_table(rows, np.array([0.8, 0.6, 0.5]), np.zeros(3, int)).set_index("judge")
    assert table.loc["a", "infit"] == pytest.approx((2 * 0.04 + 0.36) / (2 * 0.16 + 0.24))
    # A coin's toss says nothing of a judge, so here the first judge is the whole panel.
    assert table.loc["a", "infit_expected"] == pytest.approx(table.loc["a", "infit"])
    assert list(table.loc["a", ["first_share", "first_expected"]]) == pytest.approx(
        [2 / 3, 2.2 / 3]
    )
    assert table.loc["b", ["first_share", "side_p"]].isna().all()
    assert not table[["misfit", "side_biased"]].any(axis=None)


def test_p_values_hold_their_level_for_judges_with_few_skewed_rows():
    rng, judges, each = np.random.default_rng(1), 20_000, 12
    p = expit(rng.normal(0.5, 2.5, judges * each))
    rows = pd.DataFrame({"judge": np.arange(len(p)) // each, "y_A": rng.random(len(p)) < p})
    table = judge_table(rows.assign(count=1, ordered=True), p, np.zeros(len(p), int))
    for level in (0.05, 0.002):
        ceiling = level + 3 * np.sqrt(level / judges)
        assert level / 4 < (table["infit_p"] < level).mean() < ceiling
        assert level / 4 < (table["side_p"] < level).mean() < ceiling


def test_sound_panels_are_seldom_flagged():
    tables = [check_session(linked(panel(seed, judges=60))).judges for seed in range(20)]
    assert all(table["infit"].mean() < 1 for table in tables)
    assert sum(table["misfit"].any() for table in tables) <= 2
    assert sum(table["side_biased"].any() for table in tables) <= 2


def test_a_judge_is_not_flagged_for_being_given_close_pairs():
    """Their infit is near 1, while that of a panel with easier pairs is well under it."""
    rows = simulate(150, 600, 300, 0.7, seed=3).frame
    link = linked(rows).links[0]
    close = (cjlink.predict_link(link, rows)["p_A_wins"] - 0.5).abs() < 0.1
    judges = check_session(linked(rows.assign(judge=np.where(close, "close", "easy")))).judges
    assert judges["infit"][0] > judges["infit"][1] + 0.15
    assert not judges["misfit"].any()


def test_a_contrary_and_a_one_sided_judge_are_flagged_and_kept():
    rows = panel(0)
    rows.loc[rows["judge"] == "j3", "y_A"] = 1 - rows["y_A"]
    rows.loc[rows["judge"] == "j7", "y_A"] = 0
    session = linked(rows)
    judges = check_session(session).judges.set_index("judge")
    assert judges["infit_p"].idxmin() == "j3"
    assert set(judges.index[judges["misfit"]]) - {"j7"} == {"j3"}
    assert list(judges.index[judges["side_biased"]]) == ["j7"]
    assert all(fate.used for fate in session.ledger.fates)
    assert judges["judgements"].sum() == len(rows)


def test_rows_with_no_order_have_no_side_bias():
    judges = check_session(linked(panel(0).assign(y_A=1), ordered=False)).judges
    assert judges["first_share"].isna().all()
    assert not judges["side_biased"].any()


@pytest.mark.parametrize("cross", [0, 3])
def test_reliability_is_the_squared_correlation_with_the_truth(cross):
    """However uncertain the offset is, since that moves a whole set."""
    workload = simulate(400, 2400, cross, 0.7, seed=2)
    session = linked(workload.frame, "joint_offset_ep" if not cross else "E3-MAP")
    found = session.links[0].locations.mean.reshape(2, -1)
    for check, scores, truth in zip(
        check_session(session).sets, found, workload.theta.reshape(2, -1), strict=True
    ):
        assert check.reliability == pytest.approx(np.corrcoef(scores, truth)[0, 1] ** 2, abs=0.06)


def test_brought_points_have_no_reliability():
    workload = simulate(10, 0, 60, 0.7)
    session = linked(workload.frame, "E1", points=workload.items.assign(theta=workload.theta))
    checks = check_session(session)
    assert all(np.isnan(check.reliability) and check.parts == () for check in checks.sets)
    assert "Reliability: not known" in check_section(checks).parts[0].text


def test_extremes_and_parts():
    wins = "Ha>Hb Hb>Ha Hb>Hc Hd>He He>Hd Sa>Sb Sb>Sa Sc>Sd Sd>Sc Sa>Ha Hb>Sc".split()  # noqa: SIM905
    rows = pd.DataFrame(
        [(w[0], w[1], w[3], w[4], 1) for w in wins],
        columns=["A_set", "A_item", "B_set", "B_item", "y_A"],
    )
    session = linked(rows)
    checks = check_session(session)
    assert checks.extremes.to_numpy().tolist() == [["H", "c", "lost", 1]]
    # The spoke's halves are joined through the hub.
    assert [(s.parts, s.cut_off) for s in checks.sets] == [((3, 2), ("d", "e")), ((4,), ())]
    assert any("H (2 parts)" in x.message for x in session.warnings if x.code == "set_in_parts")


@pytest.mark.parametrize("edges", [0, 150, 300, 900])
def test_components_agree_with_scipy(edges):
    a, b = np.random.default_rng(edges).integers(400, size=(2, edges))
    graph = coo_array((np.ones(edges), (a, b)), shape=(400, 400))
    expected = connected_components(graph, directed=False)[1]
    assert (pd.factorize(components(a, b, 400))[0] == pd.factorize(expected)[0]).all()
