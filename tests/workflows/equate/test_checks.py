"""The checks and warnings are made once, by versioned plugins, and stored with the result."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from attrs import evolve
from scipy.special import expit

from cjlink import btl, btl_equate, load_result, reanalyse, verify
from cjlink.errors import CheckError
from cjlink.kernel.registry import registry
from cjlink.model import Note
from cjlink.store.writer import writing
from cjlink.workflows.equate import checks, upgrades
from cjlink_plugins.equating import repeated_upsets, separation_agreement, separation_agreement_2
from tests.folders import SAMPLES
from tests.plugin_doubles import offering, variant_of
from tests.workflows.equate.cases import design_of, judged, named

TRUTH = named(np.linspace(-2, 2, 12))
EQUATE = "equate", "one.csv", "two.csv", "--independent", "--jobs=1", "--out=out"
CONTRARY = "j03"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    """One judge of the first side chooses the worse object, and one object drifts."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(3)
    one = judged(random, TRUTH, 1800)
    one["y_A"] = one["y_A"].mask(one["judge"] == CONTRARY, 1 - one["y_A"])
    one.to_csv("one.csv", index=False)
    moved = 0.8 * TRUTH
    moved["o0005"] += 1.5
    judged(random, moved, 1800, prefix="k").to_csv("two.csv", index=False)


def test_the_json_has_every_warning_that_is_printed(cjlink):
    printed = [line for line in cjlink(*EQUATE).out.splitlines() if line.startswith("Warning: ")]
    warnings = cjlink("show", "out", "--json").json["warnings"]
    assert printed == [f"Warning: {each['message']}" for each in warnings]
    assert {each["code"]: each["concerns"] for each in warnings} == {
        "drift_found": {"items": ["o0005"]},
        "judge_disagrees": {"sides": ["first"], "judges": [CONTRARY]},
    }
    assert CONTRARY not in Path("out/report.html").read_text("utf-8")


def test_a_folder_shows_and_reports_with_no_plugin(cjlink, monkeypatch):
    fresh = cjlink(*EQUATE, "--json").json
    summary, judges = cjlink("show", "out").out, Path("out/judges.csv").read_text()
    Path("out/judges.csv").unlink()
    monkeypatch.setattr(registry(), "plugins", {})
    assert cjlink("show", "out", "--json").json == fresh
    assert cjlink("show", "out").out == summary
    cjlink("report", "out")
    assert Path("out/judges.csv").read_text() == judges
    assert "Scale separation reliability: 0.9" in Path("out/report.html").read_text("utf-8")


@pytest.mark.usefixtures("_standard_2")
def test_the_reliability_against_dense_algebra(cjlink):
    cjlink(*EQUATE)
    rows = pd.read_csv("two.csv")
    fit = btl(rows)
    design, location = design_of(rows, fit), fit.objects["location"]
    p = expit(design @ np.r_[location, fit.side_bias])
    information = (p * (1 - p)) @ design[:, :-1] ** 2
    found = load_result("out").checks.sides["second"].separation_reliability
    assert found == pytest.approx(1 - np.mean(1 / information) / location.var())


@pytest.mark.parametrize(("ties", "used"), [("drop", 1700), ("half", 1790)])
@pytest.mark.usefixtures("_standard_2")
def test_the_judges_check_gets_the_rows_that_the_side_used(cjlink, monkeypatch, ties, used):
    rows = pd.read_csv("one.csv", dtype={"y_A": float})
    rows.loc[:89, "y_A"] = 0.5
    rows.loc[90:99, "y_A"] = np.nan
    extreme = pd.DataFrame({"a": ["top"], "b": "o0001", "y_A": 1, "judge": "j00"})
    pd.concat([rows, extreme]).to_csv("one.csv", index=False)
    given, check_judges = [], checks.check_judges

    def watched(contract, rows, chance, *others):
        given.append((len(rows), np.isfinite(chance).sum()))
        return check_judges(contract, rows, chance, *others)

    monkeypatch.setattr(checks, "check_judges", watched)
    cjlink(*EQUATE, "--ties", ties)
    assert given == [(used, 1700), (1800, 1800)]


def test_verify_finds_a_changed_flag(cjlink):
    cjlink(*EQUATE)
    result = load_result("out")
    result.checks.sides["first"].judges["disagrees"] = False
    with writing("out", "equating") as writer:
        writer.save({"result": result}, keep=True)
    (difference,) = verify("out").differences
    assert "first side's judges, the disagrees of row 4 differs" in difference


@pytest.mark.parametrize(
    ("key", "module", "formula", "changed"),
    [
        ("separation_agreement@2", separation_agreement_2, "_reliability", 0.5),
        ("separation_agreement@2", separation_agreement_2, "_vote_agreement", None),
        ("separation_agreement@2", separation_agreement, "_correlation", None),
        ("repeated_upsets@1", repeated_upsets, "_repeated_upsets", (99, 99)),
    ],
)
def test_a_formula_cannot_change_without_a_new_version(
    cjlink, monkeypatch, key, module, formula, changed
):
    cjlink(*EQUATE)
    monkeypatch.setattr(module, formula, lambda *_: changed)
    monkeypatch.setitem(registry().builds, key, evolve(registry().builds[key], source="edited"))
    with pytest.raises(CheckError, match=f"its version has not. The code of {key}"):
        reanalyse("out")


def test_the_equating_is_verified_without_the_plugin_of_its_checks(cjlink):
    with offering(variant_of("separation_agreement@1", "theirs", "check_side", lambda x: x)):
        cjlink(*EQUATE, "--set=equating.checks.plugin=theirs@1")
    found = verify("out")
    assert (found.differences, len(found.missing)) == ([], 1)
    changed = evolve(load_result("out"), shift=9.0)
    with writing("out", "equating") as writer:
        writer.save({"result": changed}, keep=True)
    assert "shift differs" in verify("out").differences[0]


def test_another_packages_plugins_get_the_checks_and_their_notes_warn(cjlink):
    def with_notes(found):
        return evolve(found, messages=(Note("odd", "It is odd.", True), Note("fine", "It is.")))

    calibrator = variant_of("ml_btl@2", "their_fit", "fit", with_notes)
    equater = variant_of("common_objects@2", "theirs", "equate", lambda x: (with_notes(x[0]), x[1]))
    theirs = "--set=equating.fit.plugin=their_fit@1", "--set=equating.method.plugin=theirs@1"
    usual = cjlink(*EQUATE, "--json").json
    with offering(calibrator, equater):
        found = cjlink(*EQUATE, *theirs, "--replace", "--json").json
    assert found["agreement"] == usual["agreement"]
    assert [(each["code"], each["concerns"].get("sides")) for each in found["warnings"]] == [
        ("odd", ["first"]),
        ("odd", ["second"]),
        ("odd", None),
        ("judge_disagrees", ["first"]),
    ]
    assert len(found["remarks"]) == len(found["notes"]) == 6


def test_the_agreements_threshold_is_the_contracts(cjlink):
    said = cjlink(*EQUATE, "--set=equating.checks.min_common_objects=13").out
    assert "Agreement is not given. It needs 13 common objects" in said


@pytest.mark.usefixtures("_standard_2")
def test_sides_that_agree_exactly_have_an_interval():
    for scale in np.linspace(0.3, 3, 30):
        bank = pd.DataFrame({"object": TRUTH.index, "location": TRUTH.to_numpy()})
        found = btl_equate(bank, bank.assign(location=scale * bank["location"])).agreement
        assert (found.lower, found.correlation, found.upper) == pytest.approx((1, 1, 1))


def test_an_older_folder_gains_its_checks_with_no_build(cjlink):
    result = load_result(folder := shutil.copytree(SAMPLES / "equating-2", "old"))
    steps = dict(result.workflow.steps(result))
    added = [steps[job] for job in ("overlap", "reliability and agreement", "judges")]
    assert [stamp.build for stamp in added] == [None] * 3
    assert result.inputs.options.independent is True
    assert list(result.checks.sides) == ["first", "second"]
    assert verify(folder).verified
    assert all(stamp.build for _, stamp in result.workflow.steps(reanalyse(folder, out="new")))


def test_an_older_name_that_holds_a_judges_is_kept_off_the_page(cjlink):
    cjlink(*EQUATE)
    result = load_result("out")
    names = "all.csv (judge=j01,task=essay)", "all.csv (task=poem)"
    sides = tuple(evolve(side, name=name) for side, name in zip(result.sides, names, strict=True))
    page = upgrades.EQUATING[3](evolve(result, sides=sides)).to_html()
    assert "judge=j01" not in page
    assert "Equating all.csv (task=poem) to all.csv (judge=…,task=…) (part 1)" in page


def test_a_contract_may_check_the_judges_as_a_scale_does(cjlink):
    cjlink(*EQUATE, "--set=judge_checks.plugin=judge_agreement@1")
    result = load_result("out")
    judges = result.checks.sides["first"].judges
    assert list(judges["judge"][judges["disagrees"]]) == [CONTRARY]
    assert "agreement" in judges
    assert "scale" in result.workflow.analysis(result).reads
    assert verify("out").verified
