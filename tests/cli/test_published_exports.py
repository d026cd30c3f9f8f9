"""Real exports, read as they were published, with every row accounted for."""

import numpy as np
import pandas as pd
import pytest


def rows_of(side):
    """The input's rows, which must equal those used and those left out."""
    reading = side["reading"]
    left_out = sum(side["left_out"].values()) + sum(reading["left_out"].values())
    assert side["n_comparisons"] + left_out == reading["input_rows"]
    return reading["input_rows"]


def test_two_exports_of_one_wiki_survey_overlap(cjlink, real_data):
    files = (real_data / "wiki-survey" / name for name in ("experts.csv", "experts-later.csv"))
    drop = "--set", "equating.fit.separated=drop"
    found = cjlink("equate", *files, "--independent", *drop, "--jobs", 1, "--json").json
    assert [rows_of(side) for side in found["sides"]] == [364, 530]
    assert [side["reading"]["left_out"]["marked_invalid"] for side in found["sides"]] == [21, 44]
    assert found["independent"] is False


def test_light_fields_by_scene(cjlink, real_data):
    file = real_data / "light-fields/judgements.csv"
    options = "--hub", "DQ", "--spoke", "NN", "--estimator", "E3-EP", "--where", "scene=Car"
    found = cjlink("link", file, *options, "--jobs", 1, "--json").json["evidence"]
    chosen = (pd.read_csv(file)["scene"] == "Car").sum()
    assert sum(fate["judgements"] for fate in found["fates"]) == chosen
    assert found["reading"]["left_out"] == {"where": 26_580 - chosen}


def test_european_cup_matches(cjlink, real_data):
    file = real_data / "european-cup/matches.csv"
    seasons = [f"--where=Season={year}" for year in range(2000, 2018)]
    options = "--hub", "ENG", "--spoke", "ESP", "--estimator", "E3-MAP", "--jobs", 1, "--json"
    judge = "--set", "judge.beta=0.4", "--set", "judge.epsilon=0", "--set", "priors.shape.sd=1"
    columns = "--columns", "a_set=hcountry,b_set=vcountry"
    found = cjlink("link", file, *columns, *seasons, *options, *judge).json
    made = cjlink("link", file.with_name("judgements.csv"), *options, *judge).json
    assert found["links"][0]["offset"] == pytest.approx(made["links"][0]["offset"])
    reading, fates = found["evidence"]["reading"], found["evidence"]["fates"]
    counted = sum(fate["judgements"] for fate in fates) + sum(reading["left_out"].values())
    assert counted == reading["input_rows"] == len(pd.read_csv(file))


def test_alpaca_eval_gives_the_published_win_rate(cjlink, real_data):
    file = real_data / "alpaca-eval/judgements.csv"
    side = cjlink("equate", file, file, "--ties", "half", "--jobs", 1, "--json").json["sides"][0]
    assert rows_of(side) == 5635
    assert side["soft_judgements"] > 5000
    location = {row["object"]: row["location"] for row in side["objects"]}
    gap = location["gpt-3.5-turbo-1106"] - location["gpt4_1106_preview"]
    assert 1 / (1 + np.exp(-gap)) == pytest.approx(0.0918, abs=5e-5)
