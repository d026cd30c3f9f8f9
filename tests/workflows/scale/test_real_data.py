"""The joint scale on published judgements."""

import pandas as pd
import pytest

from cjlink import fit_scale
from tests.benchmarks import scale_real


def fitted(real_data, name, file="judgements.csv", **how):
    items = real_data / name / "items.csv"
    return fit_scale(real_data / name / file, items=items if items.exists() else None, **how)


def test_a_level_standards_are_as_standard_2_gave_them(real_data):
    scale = fitted(real_data, "alevel-maths", origin="1968", contract="standard@2")
    assert scale.sets["mean"].tolist() == pytest.approx([-0.28, 0, -1.63, -1.31], abs=0.03)
    gap = scale.compare(2012, 1968)
    assert (gap.sd, gap.win_chance) == pytest.approx((0.16, 0.32), abs=0.015)


def test_a_level_leads_are_won_as_often_as_their_odds_say(real_data):
    scale = fitted(real_data, "alevel-maths")
    (part,) = scale.parts
    assert not any(each["misfit"] for each in part["fit_check"])
    assert scale.compare(2012, 1968).win_chance == pytest.approx(0.32, abs=0.015)


def test_win_chances_are_alpaca_evals_published_rates(real_data):
    assert scale_real.win_rate_errors(real_data, rounded=False).abs().max() < 0.5


def test_rounded_to_wins_only_the_weakest_models_draws_move_them_further(real_data):
    errors = scale_real.win_rate_errors(real_data, rounded=True).abs()
    drew_thrice_or_more = ["phi-2", "minichat-3b"]
    assert errors.drop(drew_thrice_or_more).max() < 0.5
    assert errors[drew_thrice_or_more].max() < 0.6


def test_gpt_4_has_the_plain_elo_of_the_workers_who_have_a_say(real_data):
    elo = scale_real.elo_of_gpt_4(real_data)
    assert elo["everyone"] == pytest.approx(1171, abs=25)
    assert elo["default"] == pytest.approx(elo["plain"], abs=25)


@pytest.mark.parametrize(
    ("name", "file", "parts", "clusters"),
    [
        ("primary-writing", "judgements.csv", 6, ["judge"]),
        ("ukp-arguments", "judgements.csv", 32, []),
        ("alpaca-eval", "judgements.csv", 1, ["instruction"]),
        ("llmfao", "judgements.csv", 1, ["judge", "prompt"]),
        ("llmfao", "judgements-gpt4.csv", 1, ["prompt"]),
        ("european-cup", "judgements.csv", 1, []),
        ("citations", "matrix.csv", 1, []),
        ("wiki-survey", "experts.csv", 1, ["judge"]),
    ],
)
def test_a_published_file_gives_a_valid_fit(name, file, parts, clusters, real_data):
    scale = fitted(real_data, name, file)
    assert scale.all_valid
    assert (len(scale.parts), scale.parts[0]["clusters"]) == (parts, clusters)
    assert "The items" in str(scale)


def test_the_crowd_workers_who_are_flagged_are_those_whom_the_others_outvote(real_data):
    rows = pd.read_csv(real_data / "llmfao/judgements.csv", dtype={"worker": str})
    vote = rows["winner"].map({"left": 1, "tie": 0, "right": -1})
    with_others = vote * (vote.groupby(rows["id"]).transform("sum") - vote)
    counted = (with_others[with_others != 0] > 0).groupby(rows["worker"]).agg(["mean", "size"])
    judges = fit_scale(real_data / "llmfao/judgements.csv").judges.set_index("judge").join(counted)
    busy, flagged = judges[judges["size"] > 50], judges["flags"].map(lambda x: "disagrees" in x)
    assert busy["agreement"].corr(busy["mean"]) > 0.8
    assert flagged.any() and judges["mean"][flagged].max() < 0.7


def test_an_exclusion_that_spares_a_flagged_judge_says_whom_it_counts(real_data):
    scale = fit_scale(real_data / "icle-cefr/judgements.csv")
    flagged = scale.judges[scale.judges["flags"].map(bool)]
    counted = flagged.query("say == 1")["rows"].sum()
    assert 0 < counted < flagged["rows"].sum()
    assert f"a full say would remove {counted} judgements" in " ".join(str(scale).split())
