"""Sensitivity analyses, chains of reanalyses, and what a folder cannot give."""

import shutil

import pandas as pd
import pytest

import cjlink as api
from tests.folders import SAMPLES, contents
from tests.workflows.reanalysis.raw import KINDS, WORKLOAD, build, write_contract
from tests.workloads import simulate


def test_variants_give_one_table_one_figure_and_a_file(built, files, cjlink, tmp_path):
    tight = write_contract(tmp_path / "tight.yaml", "standard@1", {"priors.offset.sd": 0.01})
    before, out = contents(built["cohort"]), tmp_path / "out"
    variants = ["--contract", tight, "--vary", "priors.epsilon.b=20,4", "--vary", "judge.beta=0"]
    said = cjlink("reanalyse", built["cohort"], *variants, "--out", out, "--jobs", 1).out
    table = pd.read_csv(out / "sensitivity.csv", keep_default_na=False)
    offsets = table[table["finding"] == "offset of S by E3-EP"].set_index("analysis")
    labels = ["original", "tight@1", "standard@1", "priors.epsilon.b=4", "judge.beta=0"]
    assert list(offsets.index) == labels
    above = offsets["lower"].astype(float) > 0
    assert list(offsets["change"] == "conclusion changes") == list(above != above["original"])
    assert said.startswith("A conclusion changes under tight@1")
    assert len(table) == 5 * 3
    other = write_contract(tmp_path / "other.yaml", "standard@1", {"priors.epsilon.b": 4})
    rebuilt = api.load_link_session(build("cohort", files, other, tmp_path / "rebuilt"))
    under = table[table["analysis"] == "priors.epsilon.b=4"]["estimate"].astype(float)
    shares = api.transport_rubric(rebuilt).shares["at_or_above"][:0:-1]
    assert list(under) == pytest.approx([rebuilt.links[0].offset.delta_mean, *shares])
    assert list(api.load_result(out).plots()) == ["reanalysis"]
    assert api.verify(out, everything=True).verified
    assert contents(built["cohort"]) == before


@pytest.mark.parametrize("kind", KINDS)
def test_a_chain_shows_the_original_too(kind, built, cjlink, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    cjlink("reanalyse", built[kind], "--set", "priors.shape.sd=1", "--out", first, "--jobs", 1)
    last = ["--set", "equating.method.alpha=0.5", "--out", second, "--json", "--jobs", 1]
    shown = cjlink("reanalyse", first, *last).json
    assert [each["contract"]["status"] for each in shown["analyses"]] == [
        "frozen",
        *["deviation"] * 2,
    ]
    original = api.load_result(built[kind])
    assert [row["finding"] for row in shown["comparison"] if row["analysis"] == "original"] == [
        found.name for found in original.workflow.analysis(original).conclusions
    ]
    assert "Against the original analysis" in (second / "report.html").read_text("utf-8")
    assert api.verify(second, everything=True).verified


def test_a_reference_is_fitted_again_only_if_it_read_what_changed(built, cjlink):
    old = api.load_link_session(built["cohort"]).run.input.reference.digest
    kept = api.reanalyse(built["cohort"], overrides={"priors.offset.sd": 1})
    assert kept.run.input.reference.digest == old
    ran = cjlink("reanalyse", built["cohort"], "--set", "priors.beta.sd=1", "--jobs", 1)
    new = api.reanalyse(built["cohort"], overrides={"priors.beta.sd": 1}).run.input.reference.digest
    assert f"Its digest was {old[:12]}, and is now {new[:12]}" in ran.out


@pytest.mark.parametrize(
    "change", ["priors.epsilon.b=4", "priors.shape.sd=3", "evidence.ties=half"]
)
def test_a_link_refuses_a_reference_that_its_contract_would_not_give(change, built, files, cjlink):
    linking = ["link", files / "rows.csv", "--reference", built["reference"], "--estimator", "E1"]
    said = cjlink(*linking, "--set", change, status=2).err
    assert change.partition("=")[0] in said
    assert "cjlink reanalyse" in said


def test_a_label_keeps_the_varied_value_among_many_changes(built):
    same = {"judge.beta": 0, "judge.epsilon": 0.05}
    table = api.sensitivity(built["link"], vary="priors.offset.sd=1,2", overrides=same).table
    assert list(table["analysis"])[1:] == [f"priors.offset.sd={sd}, 2 more" for sd in (1, 2)]
    assert "judge.epsilon=0.05" in table["contract_changes"][2]


def test_a_cohorts_seed_is_not_its_references(built):
    again = api.reanalyse(built["cohort"], seed=7)
    assert again.run.input.reference.digest == api.load_result(built["reference"]).digest


def test_a_protocols_lock_gives_its_contract(built):
    lock = built["study"].with_suffix(".protocol") / "study.lock"
    assert api.load_contract(lock).stamp == api.load_contract("standard@1").stamp


def test_a_cohort_that_was_reanalysed_wrongly_is_told_so_and_can_be_mended(cjlink):
    wrong = SAMPLES / "cohort-reanalysed"
    said = cjlink("verify", wrong, "--jobs", 1, status=3).out
    assert "did not follow the contract" in said
    assert "priors.epsilon.b: 20.0 → 4.0" in said
    assert "did not follow the contract" in cjlink("show", wrong).out
    with pytest.raises(api.CheckError, match="another contract"):
        api.transport_rubric(api.load_link_session(wrong))
    mended = api.reanalyse(wrong)
    assert len(mended.lineage.analyses) == 2
    right = api.reanalyse(SAMPLES / "cohort", overrides={"priors.epsilon.b": 4})
    assert mended.links[0].offset == right.links[0].offset != api.load_result(wrong).links[0].offset
    assert api.verify(mended).verified


def test_a_session_that_grew_set_by_set_is_reanalysed_as_one_fit():
    later = simulate(12, 100, 50, -0.5, seed=4).frame[100:].replace({"S": "T"})
    every = pd.concat([WORKLOAD.frame, later.assign(observation_id="t" + later["observation_id"])])
    first, whole = (api.prepare_link_input(rows, hub="H") for rows in (WORKLOAD.frame, every))
    grown = api.resume_link_session(api.start_link_session(first, "E2"), whole)
    assert api.verify(grown, everything=True).verified
    tight = api.load_contract(None, {"priors.offset.sd": 1})
    again = api.reanalyse(grown, contract=tight)
    assert again.offsets.equals(api.start_link_session(whole, "E2", contract=tight).offsets)


@pytest.mark.parametrize(
    "kind, arguments, said",
    [
        ("equating", ["--estimator", "E1"], "Only a link"),
        ("study", ["--seed", "3"], "Write an amendment"),
        ("link", ["--vary", "priors.offset.sd=1,000"], "with a point for decimals"),
        ("link", ["--vary", "priors.ofset.sd=1,2"], "Did you mean 'offset'"),
    ],
)
def test_what_cannot_be_done_is_refused_and_nothing_is_left(
    kind, arguments, said, built, cjlink, tmp_path
):
    assert (
        said in cjlink("reanalyse", built[kind], *arguments, "--out", tmp_path / "x", status=2).err
    )
    assert not (tmp_path / "x").exists()


def test_verify_all_finds_a_phase_a_that_does_not_follow(built, tmp_path):
    session = api.load_link_session(shutil.copytree(built["link"], tmp_path / "link"))
    session.run.phase_a.sets["H"].points[3] += 0.1  # E3-EP never reads the points.
    assert "phase_a_reliability of H differs" in api.verify(session).differences[0]
    session = session.checked()
    assert api.verify(session).verified
    (found,) = api.verify(session, everything=True).differences
    assert found.startswith("Phase A, in H: the score of item 4 differs")
