"""Folders of 0.2.0 held short prompts word for word. Nothing that is stored today does."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import cjlink as api
from cjlink.model.evidence import CLUSTER
from cjlink.workflows.folders import save_wording
from cjlink.workflows.wording import Wording
from tests.folders import contents

WORDED = Path(__file__).parents[1] / "inputs/worded"
WORDS = ["zebra", "quokka", "天气", json.dumps("天气")[1:-1]]
N_PROMPTS = 6


@pytest.fixture(autouse=True)
def _among_the_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(WORDED, tmp_path / "worded"))


def has_words(folder):
    return any(word.encode() in held for held in contents(Path(folder)).values() for word in WORDS)


@pytest.mark.parametrize("kind", ["scale", "reference", "cohort", "plan"])
def test_a_folder_loses_its_words_when_it_is_saved_and_still_verifies(cjlink, kind):
    assert has_words(kind)
    cjlink("verify", kind)
    save_wording(kind, Wording(title="Again"))
    assert not has_words(kind)
    cjlink("verify", kind)


@pytest.mark.parametrize("kind", ["scale", "equating", "reference", "cohort", "plan"])
def test_a_reanalysis_holds_no_words(cjlink, kind):
    assert has_words(kind)
    cjlink("reanalyse", kind, "--contract", "standard@3", "--out", "again")
    assert not has_words("again")
    cjlink("verify", "again")


def test_digests_give_the_numbers_that_words_gave():
    old, new = api.load_result("scale"), api.fit_scale("rows.csv", contract="standard@2")
    assert old.fits[0].part.cluster_names == new.fits[0].part.cluster_names == ("prompt",)
    pd.testing.assert_frame_equal(old.items, new.items, rtol=0, atol=1e-9)
    pd.testing.assert_frame_equal(old.predict("rows.csv"), new.predict("rows.csv"), atol=1e-9)


def test_an_update_knows_the_old_prompts_again():
    more = pd.read_csv("rows.csv", dtype=str).sample(60, random_state=0)
    more.to_csv("more.csv", index=False)
    updated = api.fit_scale(["scale", "more.csv"], distinct_files=True, out="scale")
    at_once = api.fit_scale(["rows.csv", "more.csv"], distinct_files=True, contract="standard@2")
    pd.testing.assert_frame_equal(updated.items, at_once.items, rtol=0, atol=1e-9)
    assert not has_words("scale")


def test_a_cohort_shares_its_prompts_with_an_old_reference():
    given = api.prepare_link_input("rows.csv", reference="reference", spoke="S")
    assert given.evidence.rows[CLUSTER + "prompt"].nunique() == N_PROMPTS


def test_the_same_files_are_no_second_look_at_a_plan(cjlink):
    cjlink("study", "run", "plan.yaml", "--data", ".", "--out", "plan")
    assert len(api.load_result("plan").updates) == 1
