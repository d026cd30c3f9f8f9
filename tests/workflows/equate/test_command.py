import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from attrs import evolve

from cjlink.store.plain import plain
from cjlink.store.writer import writing
from cjlink.workflows.equate.bank_file import read_bank
from cjlink.workflows.equate.options import EquateOptions
from cjlink.workflows.equate.record import load_equating
from cjlink.workflows.equate.workflow import EQUATING
from cjlink.workflows.folders import csv_files
from tests.folders import contents, verify
from tests.workflows.equate.cases import GOLDEN, PUBLISHED, expected_of, judged, named

TRUTH = named(np.linspace(-1.5, 1.5, 16))
SAMPLE = Path(__file__).parents[2] / "samples" / "equating"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(7)
    for name, truth in {"one": TRUTH[:14], "two": TRUTH[2:], "three": TRUTH}.items():
        judged(random, truth, 600).to_csv(f"{name}.csv", index=False)


def rename_second(change):
    rows = pd.read_csv("two.csv")
    rows.assign(a=rows["a"].map(change), b=rows["b"].map(change)).to_csv("other.csv", index=False)


@pytest.mark.usefixtures("_standard_2")
def test_the_command_jackknifes_when_it_must_and_says_so(cjlink):
    run = cjlink("equate", "one.csv", "two.csv", "--independent")
    assert run.out.startswith("To put the scores of two.csv on the scale of one.csv, add 0.")
    assert "Shift the second side by +0." in run.out
    assert "jackknife" in run.out
    assert "Used: 600, from 12 judges" in run.out
    found = cjlink("equate", "one.csv", "two.csv", "--independent", "--json").json
    assert (found["n_inference"], found["contract"]["changes"]) == (12, [])
    without = cjlink("equate", "one.csv", "two.csv", "--independent", "--resampling=none", "--json")
    assert (without.json["shift_se"], without.json["contract"]["status"]) == (None, "deviation")


def test_the_help_lists_every_option(cjlink):
    listed = re.findall(r"│ (--[a-z-]+)", cjlink("equate", "--help").out)
    assert {each.flag for each in EquateOptions.declared()} <= set(listed)


def test_equal_judge_names_prove_nothing(cjlink):
    unstated = cjlink("equate", "one.csv", "two.csv", "--json").json
    assert not unstated["inferential"]
    assert "--independent" in " ".join(unstated["notes"])
    paired = cjlink("equate", "one.csv", "two.csv", "--no-independent", "--json").json
    assert (paired["inferential"], paired["resampling"]["shared_judges"]) == (True, 12)
    assert paired["shift"] == unstated["shift"]


@pytest.mark.usefixtures("_standard_2")
def test_a_file_is_not_independent_of_itself(cjlink):
    found = cjlink("equate", "one.csv", "one.csv", "--independent", "--json").json
    assert (found["shift"], found["inferential"], found["independent"]) == (0, False, False)


def test_objects_pairs_ids_and_the_bank_keeps_its_own(cjlink):
    plain = cjlink("equate", "one.csv", "two.csv", "--independent", "--json").json
    rename_second(lambda name: f"new-{name}")
    assert "--objects" in cjlink("equate", "one.csv", "other.csv", status=2).err
    common = TRUTH.index[2:14]
    pd.DataFrame({"first": common, "second": "new-" + common}).to_csv("map.csv", index=False)
    ids = [*TRUTH.index, *("new-" + TRUTH.index)]
    pd.DataFrame({"item": ids, "essay": [*range(16)] * 2}).to_csv("list.csv", index=False)
    for options in (["map.csv"], ["list.csv", "--match", "essay"]):
        arguments = "one.csv", "other.csv", "--independent", "--json", "--objects", *options
        found = cjlink("equate", *arguments).json
        assert found["shift_se"] == pytest.approx(plain["shift_se"])
        assert found["table"][0]["object_2"] == found["equated"][0]["object"] == "new-o0002"


def test_doubtful_ids_are_refused(cjlink):
    rename_second(lambda name: name.upper() if name == "o0005" else name)
    assert "spelt in two ways" in cjlink("equate", "one.csv", "other.csv", status=2).err
    Path("map.csv").write_text("first,second\no0002,o0003\no0003,o0004\n")
    arguments = "equate", "one.csv", "two.csv", "--objects", "map.csv"
    assert "--only-listed" in cjlink(*arguments, status=2).err
    assert cjlink(*arguments, "--only-listed", "--json").json["n_common"] == 2
    Path("map.csv").write_text("first,second\no0002,nobody\n")
    assert "map.csv, row 2" in cjlink(*arguments, status=2).err


def test_anchors_may_name_their_side(cjlink):
    Path("anchors.csv").write_text("object,location,side\nS04,0.25,first\nS04,-0.5,second\n")
    files = [GOLDEN / "exact_common_anchor" / f"comparisons_{side}.csv" for side in (1, 2)]
    options = "--anchors", "anchors.csv", "--independent", "--contract", PUBLISHED
    found = cjlink("equate", *files, *options, "--json").json
    expected = expected_of("exact_common_anchor")
    assert (found["shift"], found["shift_se"]) == (0.75, 0)
    assert found["table"][0]["p"] == pytest.approx(expected["table"][0]["p"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--shift", "none"], "arbitrary"),
        (["--alpha", "2"], "alpha"),
        (["--linear", "--shift", "none"], "its own shift"),
        (["--p-adjust", "sidak"], "not one of"),
        (["--df", "3"], "neither side"),
        (["--cluster", "marker"], "no column"),
        (["--first-where", "judge=j99"], "j99"),
        (["--first-where", "judge"], "HEADING=VALUE"),
        (["--match", "essay"], "--objects"),
        (["--distinct-files"], "read by itself"),
        (["--alpha=0.1", "--set=equating.method.alpha=0.2"], "set twice"),
    ],
)
def test_bad_options_leave_nothing(cjlink, options, message):
    assert message in cjlink("equate", "one.csv", "two.csv", *options, "--out=out", status=2).err
    assert not Path("out").exists()


@pytest.mark.parametrize("options", [[], ["--linear", "--purify"], ["--resampling", "none"]])
def test_a_folder_holds_the_result_and_verifies(cjlink, options):
    arguments = "equate", "one.csv", "two.csv", "--independent", "--out=out", "--json", *options
    printed = cjlink(*arguments).json
    assert plain(load_equating("out").as_json()) == printed == cjlink(*arguments).json
    assert verify("out") == []
    for name, text in csv_files(EQUATING.export(load_equating("out"))).items():
        assert Path("out", name).read_text() == text


def test_a_folder_holds_its_options_and_no_path(cjlink, tmp_path):
    (private := tmp_path / "private").mkdir()
    (private / "anchors.csv").write_text("object,location,side\no0000,-1.5,first\n")
    (private / "map.csv").write_text("first,second\no0002,o0002\n")
    (private / "bank.csv").write_text("object,location\no0002,-1\no0003,0\n")
    (private / "cov.csv").write_text("object,o0002,o0003\no0002,0.1,0\no0003,0,0.1\n")
    files = {"anchors": "anchors.csv", "objects": "map.csv", "covariance": "cov.csv"}
    flags = [f"--{option}={private / name}" for option, name in files.items()]
    others = "--alpha=0.1", "--exclude-judge=j01", "--df=9"
    cjlink("equate", tmp_path / "one.csv", private / "bank.csv", *flags, *others, "--out=out")
    expected = EquateOptions(**files, alpha=0.1, exclude_judges="j01", df=9)
    assert load_equating("out").inputs.options == expected
    for content in contents(Path("out")).values():
        assert b"private" not in content and tmp_path.name.encode() not in content


def test_verify_finds_a_changed_result(cjlink):
    cjlink("equate", "one.csv", "two.csv", "--out=out")
    changed = evolve(load_equating("out"), shift=9.0)
    with writing("out", "equating") as writer:
        writer.save({"result": changed}, keep=True)
    (difference,) = verify("out")
    assert difference.startswith("The number shift differs: it is stored as 9,")


def test_a_different_equating_does_not_replace_a_stored_one(cjlink):
    cjlink("equate", "one.csv", "two.csv", "--out=out")
    before = Path("out/equated.csv").read_text()
    assert "second side" in cjlink("equate", "one.csv", "three.csv", "--out=out", status=2).err
    cjlink("equate", "one.csv", "two.csv", "--out=out", "--alpha=0.1", status=2)
    assert Path("out/equated.csv").read_text() == before
    cjlink("equate", "one.csv", "three.csv", "--out=out", "--replace")
    assert load_equating("out").n_common == 14


def test_the_equated_bank_is_a_side_of_the_next_equating(cjlink):
    cjlink("equate", "one.csv", "two.csv", "--independent", "--out=out")
    from_file = cjlink("equate", "out/equated.csv", "three.csv", "--json", "--out=next").json
    assert from_file["inferential"]
    assert from_file["table"] == cjlink("equate", "out", "three.csv", "--json").json["table"]
    assert verify("next") == []
    assert not cjlink("equate", "one.csv", "next/equated.csv", "--json").json["inferential"]


def test_the_saved_sample_opens():
    result = load_equating(SAMPLE)
    assert result.shift == pytest.approx(expected_of("bank_with_df")["shift"])
    assert result.equated.df == read_bank(SAMPLE / "equated.csv").df == 11
    assert verify(SAMPLE) == []


def test_proofs_rigour_across_the_studies(cjlink, real_data):
    file = real_data / "proofs" / "judgements.csv"
    found = cjlink(
        *("equate", file, file, "--independent", "--json"),
        *("--first-where", "study=study1,dimension=rigour"),
        *("--second-where", "study=study2,dimension=rigour"),
        *("--objects", real_data / "proofs" / "items.csv", "--match", "proof"),
    ).json
    assert (found["n_inference"], found["shift_se"] > 0) == (13, True)
    assert [side["n_comparisons"] for side in found["sides"]] == [438, 636]


@pytest.mark.usefixtures("_standard_2")
def test_adaptive_pairing_stretched_the_gcse_scale(cjlink, real_data):
    files = [real_data / "gcse-english" / f"judgements{end}.csv" for end in ("", "-adaptive")]
    finding, _, warning, *_ = cjlink("equate", *files).out.splitlines()
    assert "further apart in one" in finding and "The two scales have different units" in warning
    unit = cjlink("equate", *files, "--independent", "--json").json["unit"]
    assert 2 < unit["lower"] < unit["ratio"] < unit["upper"] < 10
