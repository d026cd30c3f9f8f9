"""A link's safeguards and checks are versioned plugins, and what they find is stored with it."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from attrs import evolve

import cjlink as api
from cjlink.kernel.registry import registry
from cjlink.model import FitFailure, Note
from cjlink.workflows.link.history import Outcome, history_of
from cjlink_plugins.linking import design, predictions, sets, widening
from cjlink_plugins.scale.design import scale_design_2
from cjlink_plugins.scale.design.scale_design_2 import ScaleDesign2
from tests.folders import SAMPLES, contents
from tests.plugin_doubles import offering, variant_of
from tests.workloads import simulate

WORKLOAD = simulate(20, 300, 240, 0.6, seed=4)
JUDGES, CONTRARY = 6, "j3"
ROWS = WORKLOAD.frame.assign(judge=[f"j{at % JUDGES}" for at in range(len(WORKLOAD.frame))])
ROWS["y_A"] = ROWS["y_A"].mask(ROWS["judge"] == CONTRARY, 1 - ROWS["y_A"])
CLASS_APART = Path(__file__).parents[2] / "inputs" / "class-apart"
EARLIER = ROWS[:-40]
LINK = "--hub=H", "--estimator=E1", "--jobs=1", "--out=out"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    EARLIER.to_csv("earlier.csv", index=False)
    ROWS.to_csv("all.csv", index=False)


def linked(rows=ROWS, estimators="E1", overrides=(), **options):
    given = api.prepare_link_input(rows, hub="H", **options)
    return api.start_link_session(given, estimators, contract=api.load_contract(None, overrides))


def codes(result):
    return [warning.code for warning in result.warnings]


def edit(monkeypatch, key, module=None, name=None, changed=None):
    """As if the plugin's source had been edited, and its version left as it was."""
    if module:
        monkeypatch.setattr(module, name, changed)
    monkeypatch.setitem(registry().builds, key, evolve(registry().builds[key], source="edited"))


JUDGE_IS_NO_CLUSTER = "scale_design@2", ScaleDesign2, "sees_items_often", lambda *_: False
EDITS = {
    "widening": ("standard_safeguards@2", widening, "mean_squared_error", lambda _, x: x.sd**2 * 2),
    "thin joins": ("standard_safeguards@2", design, "thin_join", lambda *_: design.ThinJoin(5, 1)),
    "model": JUDGE_IS_NO_CLUSTER,
    "reliability": ("standard_link_checks@1", sets, "reliability", lambda *_: 0.5),
    "left out": (
        "standard_link_checks@1",
        predictions,
        "left_out_chances",
        lambda link, pairs, *_: np.full(len(pairs), 0.5),
    ),
}


@pytest.mark.parametrize("rule", EDITS)
def test_a_link_is_not_continued_once_a_rule_has_changed(cjlink, monkeypatch, rule):
    cjlink("link", "earlier.csv", *LINK)
    before = contents(Path("out"))
    edit(monkeypatch, *EDITS[rule])
    said = cjlink("link", "all.csv", *LINK, status=3).err
    assert f"numbers have moved, and its version has not. The code of {EDITS[rule][0]}" in said
    assert contents(Path("out")) == before
    assert api.verify("out").differences


def test_a_scale_is_not_continued_once_a_rule_for_its_model_has_changed(cjlink, monkeypatch):
    cjlink("scale", "earlier.csv", "--out=out")
    before = contents(Path("out"))
    edit(monkeypatch, *JUDGE_IS_NO_CLUSTER)
    said = cjlink("scale", "all.csv", "--out=out", status=3).err
    assert "numbers have moved, and its version has not. The code of scale_design@2" in said
    assert contents(Path("out")) == before


def test_a_link_is_not_continued_once_other_classes_are_judged_apart(monkeypatch):
    rows = pd.concat(pd.read_csv(CLASS_APART / x) for x in ("hub.csv", "new.csv"))
    ids = sorted({*rows["winner"], *rows["loser"]})
    items = pd.DataFrame({"item": ids, "set": ["H" if x.startswith("h") else "S" for x in ids]})
    session = linked(rows[["winner", "loser"]], items=items)
    assert session.run.input.spokes == ("S", "S (judged apart)")
    edit(monkeypatch, "scale_design@2", scale_design_2, "stands_alone", lambda size, *_: size < 0)
    with pytest.raises(api.CheckError, match="number of items in the set S differs"):
        api.reanalyse(session)


@pytest.mark.parametrize("key", sorted({key for key, *_ in EDITS.values()}))
def test_a_link_is_continued_by_other_code_that_agrees_and_records_both(cjlink, monkeypatch, key):
    cjlink("link", "earlier.csv", *LINK)
    first = registry().builds[key]
    edit(monkeypatch, key)
    cjlink("link", "all.csv", *LINK)
    assert {x for x in api.load_result("out").builds if x.plugin == key} == {
        first,
        registry().builds[key],
    }


def flagged(judges):
    flags = judges.set_index("judge")[["disagrees", "leans", "too_fast"]]
    return {name: sorted(flags.columns[own]) for name, own in flags.iterrows() if own.any()}


def assert_alike(judges, scale):
    assert scale.all_valid
    assert flagged(judges) == flagged(scale.checked_judges)
    figures = ["judge", "agreement", "sharpness", "side_bias"]
    pd.testing.assert_frame_equal(judges[figures], scale.checked_judges[figures])


@pytest.mark.parametrize("ordered", [None, True])
def test_a_link_flags_the_judges_that_a_scale_does(ordered):
    """Rows that are sorted by ID get a side bias only because their order is stated."""
    rows = ROWS.drop(columns="observation_id")
    turned = rows["A_item"] > rows["B_item"]
    mirror = {"A_set": "B_set", "B_set": "A_set", "A_item": "B_item", "B_item": "A_item"}
    if ordered:
        rows = pd.concat([rows[~turned], rows[turned].rename(columns=mirror).eval("y_A = 1 - y_A")])

    judges = linked(rows, ordered=ordered).checks.judging.judges
    assert_alike(judges, api.fit_scale(rows, ordered=ordered))
    assert "disagrees" in flagged(judges)[CONTRARY]
    assert judges["side_bias"].notna().all()


def test_an_equating_flags_the_judges_that_a_scale_does(cjlink):
    rows = ROWS[["A_item", "B_item", "y_A", "judge"]]
    rows.to_csv("one.csv", index=False)
    rows[::2].assign(judge="k" + rows["judge"]).to_csv("two.csv", index=False)
    cjlink("equate", "one.csv", "two.csv", "--jobs=1", "--out=out")
    sides = api.load_result("out").checks.sides
    for side, file in {"first": "one.csv", "second": "two.csv"}.items():
        assert_alike(sides[side].judges, api.fit_scale(file))
    assert CONTRARY in flagged(sides["first"].judges)


def test_an_older_contract_checks_infit_and_says_so():
    session = api.start_link_session(
        api.prepare_link_input(ROWS, hub="H"), "E1", contract="standard@1"
    )
    (warning,) = [each for each in session.warnings if each.code == "judge_disagrees"]
    assert f"more than chance explains (infit): '{CONTRARY}'" in warning.message
    assert "a sound panel gets one at most about 1 time in 20" in session.to_html()


def test_judges_who_were_checked_on_a_scale_are_stored_and_verified(cjlink):
    cjlink("link", "all.csv", *LINK)
    assert "judge_disagrees" in codes(api.load_result("out"))
    assert CONTRARY not in Path("out/report.html").read_text("utf-8")
    assert api.verify("out").verified


def test_a_link_says_if_the_scale_for_its_judges_is_invalid():
    def fails(_):
        raise FitFailure("stalled", "The search stalled.")

    overrides = {"scale.methods.EP.plugin": "broken@1"}
    with offering(variant_of("joint_scale_ep@2", "broken", "fit", fails)):
        assert "judges_not_checked" in codes(linked(overrides=overrides))


def test_the_joint_scale_is_that_of_the_contracts_modeller():
    def with_a_decision(model):
        decisions = (*model.decisions, Note("odd", "It is odd.", warning=True))
        return evolve(model, decisions=decisions)

    with offering(variant_of("scale_design@2", "theirs", "model", with_a_decision)):
        session = linked(overrides={"scale.design.plugin": "theirs@1"})
    assert "odd" in codes(session)
    assert "theirs@1" in {stamp.plugin for _, stamp in session.workflow.steps(session)}


def test_the_thresholds_are_the_contracts():
    loose = {"safeguards.method.thin_up_to": 100, "safeguards.method.inside_for_each_out": 0}
    assert "class_thinly_joined" not in codes(linked())
    assert "class_thinly_joined" in codes(linked(overrides=loose))
    assert "class_thinly_joined" not in codes(
        linked(overrides=loose | {"scale.design.judged_apart_from": 11})
    )


def test_a_contract_without_safeguards_rests_on_none():
    given = api.prepare_link_input(ROWS, hub="H")
    session = api.start_link_session(given, "E1", contract="standard@1")
    kinds = {registry().plugins[x.plugin].kind for _, x in session.workflow.steps(session)}
    assert kinds == {"ranker", "estimator", "link_check", "judge_check"}


def test_the_json_has_every_warning_that_is_printed(cjlink):
    lone = ROWS["judge"].mask(ROWS["A_set"] != ROWS["B_set"], "Ann")
    ROWS.assign(judge=lone).to_csv("lone.csv", index=False)
    pd.concat([WORKLOAD.items, pd.DataFrame({"set_id": "T", "item_id": ["t1", "t2"]})]).to_csv(
        "items.csv", index=False
    )
    out = cjlink("link", "lone.csv", "--items=items.csv", *LINK).out
    printed = [line for line in out.splitlines() if line.startswith("Warning: ")]
    warnings = cjlink("show", "out", "--json").json["warnings"]
    assert sorted(printed) == sorted(f"Warning: {each['message']}" for each in warnings)
    assert {each["code"]: each["concerns"] for each in warnings} == {
        "one_judge_across": {"sets": ["S"], "estimators": ["E1"]},
        "not_linked": {"sets": ["T"], "estimators": ["E1"]},
        "judge_disagrees": {"judges": [CONTRARY]},
        "unjudged": {"items": ["t1", "t2"]},
    }
    assert "'Ann'" in out
    assert "Ann" not in Path("out/report.html").read_text("utf-8")


def test_a_reference_shows_and_reports_with_no_plugin(cjlink, monkeypatch):
    hub = ROWS[(ROWS["A_set"] == "H") & (ROWS["B_set"] == "H")]
    labels = WORKLOAD.items[:20].assign(label=pd.qcut(WORKLOAD.theta[:20], 3, labels=False))
    api.prepare_linked_rubric_reference(hub, labels=labels[["item_id", "label"]], out="ref")
    shown, judges = cjlink("show", "ref", "--json").json, Path("ref/judges.csv").read_text()
    assert api.verify("ref").verified
    Path("ref/judges.csv").unlink()
    monkeypatch.setattr(registry(), "plugins", {})
    assert cjlink("show", "ref", "--json").json == shown
    cjlink("report", "ref")
    assert Path("ref/judges.csv").read_text() == judges


def test_an_update_holds_the_links_that_it_fitted():
    other = EARLIER.replace("S", "by T").assign(observation_id="t" + EARLIER["observation_id"])
    other = other[(other["A_set"] != "H") | (other["B_set"] != "H")]
    session = linked(pd.concat([EARLIER, other]), ["E1", "E3-MAP"])
    assert session.ledger.history == list(map(Outcome.of, session.links))
    fuller = api.prepare_link_input(pd.concat([ROWS, other]), hub="H")
    first, second = api.resume_link_session(session, fuller).updates
    assert second.judgements == first.judgements + 40
    assert [each.name for each in second.conclusions] == [
        "offset of S by E1",
        "offset of S by E3-MAP",
    ]


def test_an_older_folder_gains_its_checks_and_updates_with_no_build():
    session = api.load_link_session(shutil.copytree(SAMPLES / "session-2", "old"))
    steps = dict(session.workflow.steps(session))
    assert [steps[job].build for job in ("checks", "judges")] == [None, None]
    assert history_of(session.updates[-1:]) == list(map(Outcome.of, session.links))
    assert api.verify(session).verified
    again = api.reanalyse(session)
    assert all(stamp.build for job, stamp in again.workflow.steps(again) if job != "Phase A")
