"""The one grading: its rules as a plugin, its records, and its warnings."""

import json

import numpy as np
import pandas as pd
import pytest
from attrs import evolve

import cjlink as api
from cjlink.kernel.registry import registry
from cjlink.model import Rubric, RubricCalibration, RubricSettings
from cjlink.model.logistic import logistic
from cjlink.store.codec import decode, encode, with_arrays
from cjlink.store.manifest import FORMAT_VERSION
from cjlink.store.plain import plain
from cjlink.workflows.grading.options import ReferenceOptions
from cjlink.workflows.grading.result import Grading
from cjlink_plugins.rubric.grading import grades, labels
from tests.folders import SAMPLES
from tests.plugin_doubles import offering
from tests.workflows.rubric.cohorts import LEVELS

RULES = "mean_chances@1"


@pytest.fixture(scope="module")
def scale(data):
    return api.fit_scale(data.all_rows, items=data.items)


@pytest.fixture(scope="module")
def gradings(data, scale, links):
    (of_scale,) = api.grade_scale(scale, data.hub_labels, levels=LEVELS).gradings
    return {
        "scale": of_scale,
        "cohort": api.transport_rubric(links["E1"], labels=data.spoke_labels),
    }


@pytest.mark.parametrize("source", ["scale", "cohort"])
def test_a_grading_can_be_stored_whole(gradings, source):
    grading = gradings[source]
    tree, arrays = encode(grading)
    again = decode(with_arrays(json.loads(json.dumps(tree)), arrays), Grading, FORMAT_VERSION, {})
    assert plain(again).items() <= plain(grading).items()


def test_a_threshold_is_a_setting_that_grading_may_change(data, scale):
    changed = api.grade_scale(
        scale, data.hub_labels, levels=LEVELS, overrides=["grading.least_chi_square=1000"]
    )
    assert "weak_slope" in [warning.code for warning in changed.warnings]
    assert [change.key for change in changed.contract.changes] == ["grading.least_chi_square"]


def test_a_cohorts_reanalysis_calibrates_again_under_other_rules(links):
    again = api.reanalyse(links["E3-MAP"], overrides=["grading.least_chi_square=1000"])
    assert "weak_slope" in [warning.code for warning in again.warnings]


def narrower(estimate, draws, confidence, right=grades._with_interval):
    return right(estimate, draws, confidence - 0.1)


def stricter(level, levels, calibration, settings, right=labels.calibration_warnings):
    return right(level, levels, calibration, evolve(settings, least_chi_square=1000))


@pytest.mark.parametrize(
    ("name", "moved"),
    [("grades._with_interval", narrower), ("mean_chances.calibration_warnings", stricter)],
)
def test_rules_that_moved_without_a_new_version_are_refused(
    reference, links, monkeypatch, name, moved
):
    builds = registry().builds
    monkeypatch.setitem(builds, RULES, evolve(builds[RULES], source="other"))
    assert api.transport_rubric(links["E1"]).rules_stamp.plugin == RULES
    monkeypatch.setattr(f"cjlink_plugins.rubric.grading.{name}", moved)
    assert api.verify(reference).differences[0].startswith(RULES)
    with pytest.raises(api.CheckError, match=f"numbers have moved.*{RULES}"):
        api.transport_rubric(links["E1"])


class Fixed(Rubric):
    """It has only what the interface asks for."""

    id, version, summary = "fixed", 1, "Cuts at the labels' quantiles."
    Settings = RubricSettings

    def calibrate(self, graded, settings):
        below = np.bincount(graded.level).cumsum()[:-1] / len(graded.level)
        return RubricCalibration(
            centre=0.0,
            scale=1.0,
            thresholds=2 * np.quantile(graded.theta, below),
            slope=2.0,
            cov=np.eye(len(below) + 1),
            loglik=0.0,
        )

    def probabilities(self, calibration, theta, sd):
        at_or_below = logistic(calibration.thresholds - calibration.slope * theta[:, None])
        return np.diff(at_or_below, prepend=0, append=1)


def test_a_rubric_from_elsewhere_gets_the_same_rules(data, scale):
    with offering(Fixed()):
        found = api.grade_scale(
            scale, data.hub_labels, levels=LEVELS, overrides=["rubric.plugin=fixed@1"]
        )
        assert "Graded by fixed@1" in str(found)
    assert found.shares.groupby("set_id")["share"].sum().tolist() == pytest.approx([1, 1])
    assert found.rubrics[1].agreement["fixed@1"].items == 30


def test_a_reference_keeps_its_options_and_a_reanalysis_keeps_them_too(data, cjlink, tmp_path):
    rows, file = tmp_path / "hub.csv", tmp_path / "labels.csv"
    data.hub_rows.to_csv(rows, index=False)
    marks = data.hub_labels["label"].map({"D": -1, "C": 0, "B": 1, "A": 2})
    data.hub_labels[["item"]].assign(band=marks).to_csv(file, index=False)
    given = "--levels -1,0,1,2 --label-column band --missing 99 --no-draws --exclude-judge j0"
    cjlink("rubric", "fit", rows, "--labels", file, *given.split(), "--out", tmp_path / "out")
    wanted = ReferenceOptions(
        levels=[-1, 0, 1, 2], label_column="band", missing=99, draws=False, exclude_judges="j0"
    )
    assert api.load_reference(tmp_path / "out").rubric.options == wanted
    assert api.reanalyse(tmp_path / "out", seed=5).rubric.options == evolve(wanted, seed=5)


@pytest.mark.parametrize("sample", ["reference", "reference-2"])
def test_an_older_reference_names_its_rules_with_no_build(sample):
    stamp = api.load_reference(SAMPLES / sample).rubric.rules_stamp
    assert (stamp.plugin, stamp.build) == (RULES, None)


def printed_and_given(cjlink, *command):
    lines = cjlink(*command).out.splitlines()
    printed = [line.removeprefix("Warning: ") for line in lines if line.startswith("Warning: ")]
    return printed, cjlink(*command, "--json").json["warnings"]


def test_the_summary_of_a_graded_scale_has_the_warnings_of_its_json(data, cjlink, tmp_path):
    items = pd.concat([data.items, pd.DataFrame({"item": ["absent"], "set": ["old"]})])
    api.fit_scale(data.all_rows, items=items, out=tmp_path / "s")
    absent = pd.DataFrame({"item": ["absent"], "label": ["A"]})
    file = tmp_path / "labels.csv"
    pd.concat([data.hub_labels, absent]).to_csv(file, index=False)
    command = "rubric", "apply", tmp_path / "s", "--labels", file, "--levels", ",".join(LEVELS)
    printed, given = printed_and_given(cjlink, *command)
    assert printed == [warning["message"] for warning in given]
    assert [x["concerns"] for x in given if x["code"] == "not_judged"] == 2 * [
        {"items": ["absent"]}
    ]


def test_a_cohort_is_warned_only_of_the_grades_that_were_asked_for(
    data, reference, cjlink, tmp_path
):
    given = api.prepare_link_input(data.new_rows, reference=reference)
    folder = tmp_path / "cohort"
    api.start_link_session(given, ["E1", "E3-MAP"], out=folder)
    file = tmp_path / "labels.csv"
    data.spoke_labels.assign(label="D").to_csv(file, index=False)
    for command, codes in [
        (["show", folder], ["no_item_uncertainty"]),
        (["rubric", "apply", folder], ["no_item_uncertainty"]),
        (["rubric", "apply", folder, "--estimator", "E3-MAP"], []),
        (
            ["rubric", "apply", folder, "--estimator", "E3-MAP", "--labels", file],
            ["labels_disagree"],
        ),
    ]:
        printed, warnings = printed_and_given(cjlink, *command)
        of_grades = [x for x in warnings if x["code"] in ("no_item_uncertainty", "labels_disagree")]
        assert [warning["code"] for warning in of_grades] == codes
        about_grades = [said for said in printed if "calibration" in said or "labels" in said]
        assert about_grades == [warning["message"] for warning in of_grades]
