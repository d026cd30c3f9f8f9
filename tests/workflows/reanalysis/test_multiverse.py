"""Every combination of some choices, which of them matters, and where they are fitted."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import cjlink as api
from cjlink.workflows.sensitivity.influence import influence_table
from tests.folders import SAMPLES
from tests.workflows.reanalysis.raw import run
from tests.workflows.study.protocols import PLAN, write

JUDGES, PRIOR = "analysis.exclude.judges", "scale.priors.epsilon.b"
FEW = "analysis.exclude.judges_with_fewer_rows_than"


@pytest.fixture(scope="module")
def crossed(planned, tmp_path_factory):
    out = tmp_path_factory.mktemp("crossed")
    vary = ["--vary", f"{JUDGES}=[],[j01],[j02]", "--vary", f"{FEW}=none,20"]
    run("reanalyse", planned / "deviant", *vary, "--crossed", "--out", out)
    return out


def test_every_combination_has_its_row_and_equals_a_run_on_the_files(crossed, planned):
    table = pd.read_csv(crossed / "sensitivity.csv").query("finding == 'fell'")
    values = list(zip(table[JUDGES], table[FEW], strict=True))
    assert values == [("j03", "none"), *product(["none", "j01", "j02"], ["none", "20"])]
    assert table["estimate"].nunique() == 7
    direct = api.run_study(planned / "plan", overrides={JUDGES: ["j02"], FEW: 20})
    assert table["estimate"].iloc[-1] == pytest.approx(direct.hypotheses[0].mean, abs=1e-9)
    assert api.verify(crossed).verified


def test_the_page_says_what_matters_most_and_names_no_judge(crossed, cjlink):
    table = pd.read_csv(crossed / "sensitivity.csv").query("finding == 'fell'")
    grid = table["estimate"].to_numpy()[1:].reshape(3, 2)
    moves = {JUDGES: np.ptp(grid, axis=0).mean(), FEW: np.ptp(grid, axis=1).mean()}
    influence = pd.read_csv(crossed / "influence.csv").query("finding == 'fell'")
    assert dict(zip(influence["choice"], influence["mean_move"], strict=True)) == pytest.approx(
        moves
    )
    page = (crossed / "report.html").read_text("utf-8")
    assert f"“fell” is moved most by {max(moves, key=moves.get)}" in page
    assert "list 2" in page and "j0" not in page
    assert "none, j01, j02" in cjlink("show", crossed).out


def test_the_curve_has_the_estimates_in_order_over_their_choices(crossed):
    result = api.load_result(crossed)
    rows = result.table.query("finding == 'fell' and analysis != 'original'").sort_values(
        "estimate"
    )
    above, below = result.plot("specification_curve").axes
    dots = [line.get_xydata() for line in above.lines if line.get_linestyle() == "None"]
    assert sorted(map(tuple, np.vstack(dots))) == list(enumerate(rows["estimate"], 1))
    row = [label.get_text() for label in below.get_yticklabels()].index("20")
    marked = {x for line in below.lines for x, y in line.get_xydata() if y == row}
    assert marked == set(np.flatnonzero(rows[FEW] == "20") + 1)


def test_a_choice_that_acts_in_opposite_ways_still_counts():
    rows = [
        {"a": a, "b": b, "c": c, "estimate": 2.0 * a * b + 3.0 * b + 0.5 * c}
        for a, b, c in product([-1, 1], repeat=3)
    ]
    table = pd.DataFrame(rows).assign(finding="x", compared_with="x", unit="logits")
    table = table.assign(analysis=table.index.astype(str), verdict=table["estimate"] > 0)
    found = influence_table(table, ["a", "b", "c"])
    assert list(found["mean_move"]) == [4, 6, 1] and list(found["largest_move"]) == [4, 10, 1]
    assert list(found["moves_most"]) == [False, True, False]
    assert list(found["conclusion_changes"]) == [0, 4, 0]


@pytest.mark.parametrize("planned_as, changed_to", [(["none"], []), ([], ["none"])])
def test_an_option_can_be_given_and_taken_back(planned_as, changed_to, planned, tmp_path):
    api.freeze_study(write(tmp_path, PLAN, analysis__cluster=planned_as))
    change = {"analysis.cluster": changed_to}
    again = api.reanalyse(api.run_study(tmp_path, data=planned / "plan"), overrides=change)
    direct = api.run_study(tmp_path, data=planned / "plan", overrides=change)
    assert again.hypotheses == direct.hypotheses and again.contract == direct.contract


def test_a_links_estimator_and_an_equatings_options_can_be_changed():
    link = api.reanalyse(SAMPLES / "preregistered-link-2", overrides="analysis.estimator=E2")
    assert link.exploratory.run.estimators == ("E2",)
    purified = api.reanalyse(SAMPLES / "preregistered-equating-2", overrides="analysis.purify=true")
    undone = api.reanalyse(purified, overrides="analysis.purify=false")
    assert "equating.method.purify" in [change.key for change in purified.contract.changes]
    assert undone.contract == api.load_contract(SAMPLES / "preregistered-equating-2")


def test_contracts_are_crossed_too_and_processes_change_nothing(built):
    asked = {"contracts": ["standard@1", "standard@2"], "vary": "priors.offset.sd=0.1,2"}
    here = api.sensitivity(built["link"], **asked, crossed=True)
    assert list(here.table["contract"][1:]) == ["standard@1"] * 2 + ["standard@2"] * 2
    assert here.influence.query("moves_most")["choice"].tolist() == ["priors.offset.sd"]
    assert_frame_equal(
        api.sensitivity(built["link"], **asked, crossed=True, jobs=2).table, here.table
    )


def test_a_dask_scheduler_changes_nothing(built):
    distributed = pytest.importorskip("distributed")
    asked = {"vary": ["priors.offset.sd=0.1,2", "equating.method.alpha=0.1"], "crossed": True}
    local = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as c:
        there = api.sensitivity(built["link"], **asked, scheduler=c.scheduler_address)
        assert c.workers[0].state.executed_count == 2
    assert_frame_equal(there.table, api.sensitivity(built["link"], **asked).table)
    assert "cannot affect this result: equating.method.alpha" in str(there.summary())


@pytest.mark.parametrize(
    "arguments, said",
    [
        (["--vary", "analysis.where.task=a,b"], "cannot change analysis.where.task"),
        (["--set", "analysis.unit=elo"], "cannot change analysis.unit"),
        (["--vary", "analysis.exclude.judges_faster=1,2"], "Did you mean 'judges_faster_than'"),
        (["--vary", f"{FEW}=9999"], f"{FEW}=9999: The rule"),
        (["--vary", f"{PRIOR}=5,6", "--set", f"{PRIOR}=7", "--crossed"], "both set and crossed"),
        (["--crossed"], "needs several variants"),
        ([*(f"--vary=k{n}=1,2" for n in range(11)), "--crossed"], "2,048 combinations is past"),
    ],
)
def test_what_cannot_be_varied_is_refused(arguments, said, planned, cjlink, tmp_path):
    out = ["--out", tmp_path / "x", "--jobs", 1]
    assert said in cjlink("reanalyse", planned / "clean", *arguments, *out, status=2).err
    assert not (tmp_path / "x").exists()


def test_only_a_plan_has_options_to_vary(built, cjlink):
    assert "no plan's run" in cjlink("reanalyse", built["link"], "--set", f"{FEW}=2", status=2).err
