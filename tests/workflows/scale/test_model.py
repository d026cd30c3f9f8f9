"""What the joint scale must find, and what must leave it unmoved."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from cjlink import InputError, fit_scale, load_result, verify
from cjlink.model import FitFailure
from cjlink_plugins.scale.v2.fit import central_fit
from tests.scale_designs import Design, simulate
from tests.units import observable_unit

SMALL = Design((0, -0.8, 0.5), size=12, rows=700, judges=6, taste=0.3, sharpness=0.3)
FIGURES = ["mean", "sd", "win_chance"]


@pytest.fixture(scope="module")
def rows():
    return simulate(SMALL).judgements


@pytest.fixture(scope="module")
def base(rows):
    return fit_scale(rows, ordered=False)


def pairs(*named, times=1, **columns):
    """Rows in which the first of each pair won. A name is its set and then its item."""
    named = [pair.split() for pair in named] * times
    table = pd.DataFrame(
        [[a[0], a, b[0], b] for a, b in named], columns=["a_set", "a", "b_set", "b"]
    )
    return table.assign(y_a=1.0, observation_id=[f"x{at}" for at in range(len(table))], **columns)


def exchanged(rows):
    other = rows.rename(columns={"a": "b", "b": "a", "a_set": "b_set", "b_set": "a_set"})
    return pd.concat([rows[::2], other[1::2].assign(y_a=1 - other["y_a"])])


def renamed(rows):
    backwards = {name: rows[name].str[::-1] for name in ("a", "b")}
    return rows.assign(**backwards, judge="x" + (9 - rows["judge"].str[-1].astype(int)).astype(str))


def with_another_part(rows):
    other = simulate(size=6, rows=150, thresholds=(1,), prompts=3, seed=5).judgements
    sets = {name: "T" + other[name] for name in ("a_set", "b_set")}
    return pd.concat([rows, other.assign(**sets, observation_id=-1 - other["observation_id"])])


@pytest.mark.parametrize(
    "change",
    [exchanged, renamed, with_another_part, lambda rows: rows.sample(frac=1, random_state=1)],
)
def test_no_difference_changes(change, rows, base):
    found = fit_scale(change(rows), ordered=False).differences[:3]
    assert found[FIGURES].to_numpy() == pytest.approx(
        base.differences[FIGURES].to_numpy(), abs=1e-7
    )


def test_an_origin_moves_no_difference_and_no_rank(rows, base):
    found = fit_scale(rows, ordered=False, origin="S1")
    assert found.differences[FIGURES].to_numpy() == pytest.approx(
        base.differences[FIGURES].to_numpy()
    )
    columns = ["item_id", "rank", "rank_lower", "rank_upper"]
    pd.testing.assert_frame_equal(found.items[columns], base.items[columns])
    assert found.sets.loc[1, ["mean", "sd"]].tolist() == pytest.approx([0, 0], abs=1e-7)
    assert found.sets["flags"].tolist() == [[]] * 3
    assert found.sets.loc[0, "sd"] == pytest.approx(base.differences.loc[0, "sd"])
    assert base.items["mean"].mean() == pytest.approx(0, abs=1e-9)


def test_copies_count_once_and_fresh_repeats_in_full(base):
    copies = fit_scale(simulate(SMALL, copies=5).judgements, ordered=False)
    assert copies.items["sd"].mean() == pytest.approx(base.items["sd"].mean(), rel=0.1)
    fresh = simulate(SMALL, repeats=5).judgements
    weighed, plain = (
        fit_scale(fresh, ordered=False, overrides={"scale.terms.repeats": x}) for x in (True, False)
    )
    assert weighed.items["sd"].mean() == pytest.approx(plain.items["sd"].mean(), rel=0.05)
    assert weighed.parts[0]["rho"] < 0.1 < 0.8 < copies.parts[0]["rho"]


def test_every_term_is_recovered():
    design = Design(
        (0, 1),
        size=20,
        rows=6000,
        judges=30,
        taste=0.4,
        sharpness=0.4,
        lean=0.7,
        thresholds=(0.6, 1.8),
        prompts=20,
        prompt_sd=0.6,
    )
    sample = simulate(design)
    scale = fit_scale(sample.judgements, cluster=["none", "prompt"], contract="standard@2")
    (part,), judges = scale.parts, scale.judges
    assert part["thresholds"] == pytest.approx([0.6, 1.8], rel=0.1)
    assert part["cluster_sd"] == {"prompt": pytest.approx(0.6, rel=0.15)}
    assert [part["taste_sd"], part["sharpness_sd"]] == pytest.approx([0.4, 0.4], rel=0.35)
    assert part["caution_sd"] < 0.1
    assert judges["side_bias"].to_numpy() == pytest.approx(0.7 * (-1) ** np.arange(30), abs=0.45)
    (gap,) = scale.differences.to_dict("records")
    assert gap["lower"] < sample.difference("S0", "S1") < gap["upper"]


def test_every_term_is_recovered_in_the_observable_unit():
    design = Design((0, 1), 20, 6000, judges=30, taste=0.4, sharpness=0.4, thresholds=(0.6, 1.8))
    sample = simulate(design)
    rows, theta = sample.judgements, sample.truth.set_index("item_id")["theta"]
    lead, won = rows["a"].map(theta) - rows["b"].map(theta), (1 + np.sign(rows["response"] - 2)) / 2
    unit = observable_unit(lead, won)
    scale = fit_scale(rows)
    (part,) = scale.parts
    assert part["unit"] == pytest.approx(unit, rel=0.1)
    assert part["thresholds"] == pytest.approx(unit * np.array([0.6, 1.8]), rel=0.1)
    assert [part["taste_sd"], part["sharpness_sd"]] == pytest.approx([unit * 0.4, 0.4], rel=0.35)
    (gap,) = scale.differences.to_dict("records")
    assert gap["lower"] < unit * sample.difference("S0", "S1") < gap["upper"]


def test_a_judge_who_often_ties_is_cautious_and_no_less_sharp():
    samples = [simulate(size=15, rows=900, judges=3, thresholds=(x,)).judgements for x in (0.3, 2)]
    rows = samples[0].mask(samples[0]["judge"] == "j00", samples[1])
    judges = fit_scale(rows, ordered=False).judges
    assert judges["caution"][0] > 4 * judges["caution"][1:].max()
    assert judges["sharpness"].between(0.75, 1.33).all()


def test_soft_outcomes_give_the_scores_behind_them():
    theta, (a, b) = np.array([-1, -0.2, 0.3, 0.9]), np.triu_indices(4, 1)
    rows = pd.DataFrame({"a": a, "b": b, "p_a": expit(theta[a] - theta[b])}).loc[
        np.arange(1200) % 6
    ]
    off = {f"scale.terms.{term}": False for term in ("lapse", "repeats")}
    scale = fit_scale(rows.assign(observation_id=range(1200)), ordered=False, overrides=off)
    assert scale.items["mean"].to_numpy() == pytest.approx(theta[::-1], abs=0.02)


def test_the_win_chance_is_the_share_of_rows_that_are_won():
    rows = simulate(size=30, rows=6000, across=1, item_sd=1.8, thresholds=(0.5,)).judgements
    won = rows["y_a"].where(rows["a_set"] == "S0", 1 - rows["y_a"]).mean()
    scale = fit_scale(rows, ordered=False)
    assert scale.differences["win_chance"][0] == pytest.approx(won, abs=0.015)
    assert scale.compare("S1", "S0").win_chance == pytest.approx(
        1 - scale.differences["win_chance"][0]
    )


def test_taste_widens_a_difference_by_the_share_that_is_stated():
    rows = simulate(size=20, rows=2000, judges=8, taste=0.5).judgements
    off = {f"scale.terms.{term}": False for term in ("lapse", "sharpness", "clusters")}
    found, plain = (
        fit_scale(rows, ordered=False, overrides=off | {"scale.terms.taste": x}).differences.iloc[0]
        for x in (True, False)
    )
    assert found["from_judges"] == pytest.approx(1 - (plain["sd"] / found["sd"]) ** 2, abs=0.05)
    assert plain["from_judges"] == 0 < 0.5 < found["from_judges"]


@pytest.mark.parametrize("size", [40, 160])
def test_rank_ranges_hold_the_true_ranks(size):
    sample = simulate(size=size, rows=24 * size)
    items = fit_scale(sample.judgements, ordered=False).items.merge(sample.truth, on="item_id")
    held = items["theta"].rank(ascending=False).between(items["rank_lower"], items["rank_upper"])
    assert held.mean() > 0.9
    assert (items["rank_upper"] - items["rank_lower"]).mean() < 0.6 * len(items)
    assert items["rank"].tolist() == list(range(1, 2 * size + 1))


@pytest.mark.parametrize(("contract", "within"), [("standard@2", 0.1), ("standard@3", 0.15)])
def test_a_set_that_wins_everything_is_flagged_and_spoils_nothing(rows, contract, within):
    base = fit_scale(rows, ordered=False, contract=contract).differences[["mean", "sd"]]
    thin = pd.DataFrame({"a_set": "W", "a": [f"w{n % 3}" for n in range(12)], "b_set": "S0"})
    thin = thin.assign(
        b=[f"i{n:05}" for n in range(12)], y_a=1, judge="j00", observation_id=range(-12, 0)
    )
    scale = fit_scale(pd.concat([rows, thin]), ordered=False, contract=contract)
    assert [bool(flags) for flags in scale.sets["flags"]] == [False, False, False, True]
    assert "won_every_row" in scale.sets["flags"][3]
    flagged = scale.differences["flags"].map(bool)
    assert flagged.tolist() == (scale.differences["second"] == "W").tolist()
    rest = scale.differences[~flagged][["mean", "sd"]].to_numpy()
    # Under standard@3 the new set's lead widens the prior on every difference a little.
    assert (np.abs(rest - base.to_numpy()) < within * base[["sd"]].to_numpy()).all()


@pytest.mark.parametrize(("contract", "each"), [("standard@2", 1), ("standard@3", 4)])
def test_sets_that_lose_every_row_to_another_group_are_one_sided(contract, each):
    level = ["A1 B1", "B1 A1", "A2 B1", "B2 A1", "C1 D1", "D1 C1", "C2 D1", "D2 C1"]
    across = [f"{high}{n} {low}{n}" for high, low in ("AC", "BD") for n in range(1, each + 1)]
    found = fit_scale(pairs(*level, *across), ordered=False, contract=contract).differences
    assert ["one_sided" in flags for flags in found["flags"]] == [False, *[True] * 4, False]


def test_a_far_set_with_one_upset_fails_the_self_check():
    rows = simulate(levels=(0, -7), size=10, rows=200, across=0.3, judges=1).judgements
    across = rows.index[rows["a_set"] != rows["b_set"]]
    rows.loc[across[0], "y_a"] = 1 - rows.loc[across[0], "y_a"]
    scale = fit_scale(rows, ordered=False, contract="standard@2")
    assert scale.differences["flags"][0] == ["failed_self_check"]
    assert "--method MCMC" in str(scale)


def test_under_standard_2_a_chain_judged_apart_is_a_part_and_a_few_strays_are_not():
    apart = [f"B{n} B{n + 1}" for n in range(10, 14)]
    rows = pairs("A1 B1", "B2 A2", "A1 A2", "B3 B4", *apart, "C1 C2", "C3 C4")
    listed = pd.DataFrame({"item": ["A9", "D1"], "set": ["A", "D"]})
    scale = fit_scale(rows, items=listed, ordered=False, contract="standard@2")
    sets = scale.sets[["set_id", "part", "items"]].astype(object).fillna(0).to_numpy().tolist()
    assert sets == [["A", 1, 2], ["B", 1, 4], ["B", 2, 5], ["C", 3, 4], ["D", 0, 1]]
    assert scale.sets["mean"].notna().tolist() == [True, True, False, False, False]
    assert scale.items[scale.items["mean"].isna()]["item_id"].tolist() == ["A9", "D1"]
    assert scale.compare("A", "C").flags == ["not_linked"]
    assert scale.compare("A9", "A1").flags == ["not_judged"]
    assert scale.compare("A", "set=B,part=1").mean == pytest.approx(scale.differences["mean"][0])
    with pytest.raises(InputError, match="set=B,part=1"):
        scale.compare("A", "B")


def test_with_no_sets_each_connected_group_is_a_part():
    scale = fit_scale(pd.DataFrame({"winner": list("abx"), "loser": list("bcy")}))
    assert scale.items[["item_id", "part", "rank"]].to_numpy().tolist() == [
        ["a", 1, 1],
        ["b", 1, 2],
        ["c", 1, 3],
        ["x", 2, 1],
        ["y", 2, 2],
    ]
    predicted = scale.predict(pd.DataFrame({"a": ["a", "a"], "b": ["c", "x"]}))
    assert predicted["status"].tolist() == ["linked", "not linked"]
    assert predicted["p_A_wins"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("design", "cluster", "used"),
    [
        ({"judges": 1000}, None, ["prompt"]),
        ({"judges": 30}, None, ["judge", "prompt"]),
        ({"judges": 2}, None, ["judge", "prompt"]),
        ({"judges": 2}, "none", []),
        ({"judges": 1, "prompts": 1}, None, []),
        ({"judges": 1, "prompts": 10**6}, None, []),
        ({"judges": 30, "prompts": 0}, "judge", ["judge"]),
    ],
)
def test_which_clusters_are_used(design, cluster, used):
    rows = simulate(Design(size=6, rows=200, prompts=4), **design).judgements
    assert fit_scale(rows, cluster=cluster).parts[0]["clusters"] == used


def test_a_column_that_is_named_is_a_cluster_and_its_words_are_not_kept():
    rows = simulate(levels=(0,), size=8, rows=800, judges=1, prompts=5, prompt_sd=1).judgements
    topics = rows.drop(columns="prompt").assign(Topic="private words " + rows["prompt"].astype(str))
    usual, named, none = fit_scale(rows), fit_scale(topics, cluster="Topic"), fit_scale(topics)
    assert named.items["sd"].to_numpy() == pytest.approx(usual.items["sd"].to_numpy(), abs=1e-6)
    assert named.items["sd"].mean() > 1.5 * none.items["sd"].mean()
    assert "private" not in named.input.evidence.rows.to_csv()
    assert "prompts like these" in str(usual)
    assert "these prompts only" in str(fit_scale(rows, cluster="none"))


def test_many_new_prompts_do_not_hide_the_old_ones_that_repeat():
    rows = simulate(levels=(0,), size=10, rows=1200, judges=1, prompts=5, prompt_sd=1).judgements
    mixed = rows.assign(prompt=rows["prompt"].where(rows.index < 300, rows.index.to_numpy()))
    assert fit_scale(mixed).parts[0]["clusters"] == ["prompt"]
    assert fit_scale(mixed[295:]).parts[0]["clusters"] == []


def test_judges_who_toss_a_coin_lean_or_hurry_are_flagged_and_their_exclusion_is_shown():
    rows, rng = (
        simulate(size=15, rows=1600, judges=8, item_sd=1.5).judgements,
        np.random.default_rng(0),
    )
    rows["y_a"] = rows["y_a"].mask(rows["judge"] == "j00", rng.integers(2, size=len(rows)))
    rows["y_a"] = rows["y_a"].mask((rows["judge"] == "j01") & (rng.random(len(rows)) < 0.4), 1)
    rows["time_taken"] = rng.lognormal(3, 0.5, len(rows)) / np.where(rows["judge"] == "j02", 20, 1)
    scale = fit_scale(rows)
    assert scale.judges["flags"].tolist() == [["disagrees"], ["leans"], ["too_fast"], *[[]] * 5]
    without = fit_scale(rows, exclude_judges=["j00", "j01", "j02"])
    (shown,) = scale.exclusions
    assert shown.differences["mean"][0] == pytest.approx(without.differences["mean"][0])
    assert scale.judges["say"].tolist() == [0, *[1] * 7]
    assert shown.judgements == rows["judge"].isin(["j01", "j02"]).sum()
    assert "j00" in str(scale)
    assert "j00" not in scale.to_html()


def test_predictions_are_for_the_judge_who_is_named():
    rows = simulate(size=10, rows=1500, judges=4, lean=1.0, thresholds=(0.5,)).judgements
    found = fit_scale(rows).predict(rows)
    for _, own in rows.groupby("judge"):
        shares = [(own["y_a"] == y).mean() for y in (1, 0.5, 0)]
        predicted = found.loc[own.index, ["p_A_wins", "p_tie", "p_B_wins"]].mean()
        assert predicted.tolist() == pytest.approx(shares, abs=0.04)


@pytest.mark.parametrize(
    "outcomes", [[1], [0.5], [0.5] * 6, [1] * 6, [1, 0] * 3, [1, None, 0.5]], ids=str
)
def test_the_least_evidence_gives_a_valid_fit(outcomes):
    rows = pd.DataFrame(
        {"a": "p", "b": "q", "y_a": outcomes, "judge": list("uvwxyz")[: len(outcomes)]}
    )
    scale = fit_scale(rows)
    assert scale.all_valid
    assert (scale.items["sd"] > 0).all()
    assert scale.rows["used"] == rows["y_a"].notna().sum()
    assert "<svg" in scale.to_html()


def test_the_contracts_fallback_runs_where_ep_does_not_settle_and_says_so(
    rows, monkeypatch, tmp_path
):
    def only_without_lapses(model):
        if model.problem.terms.lapse:
            raise FitFailure("ep_not_converged", "It did not settle.")
        return central_fit(model)

    plain = {f"scale.terms.{term}": False for term in ("lapse", "sharpness", "caution")}
    expected = fit_scale(rows, overrides=plain)
    monkeypatch.setattr("cjlink_plugins.scale.v2.joint_scale_ep.central_fit", only_without_lapses)
    fit_scale(rows, out=tmp_path / "scale")
    scale = load_result(tmp_path / "scale")
    assert scale.items["mean"].tolist() == expected.items["mean"].tolist()
    assert scale.compare("S0", "S1").sd == expected.compare("S0", "S1").sd
    assert scale.parts[0]["terms"] == expected.parts[0]["terms"]
    assert [x.code for x in scale.warnings] == ["fallback_ran"]
    assert verify(tmp_path / "scale").verified
    assert not fit_scale(rows, overrides={"scale.fallback.after": []}).all_valid


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ({"contract": "standard@1"}, "no `scale` section.*standard@3"),
        ({"origin": "S9"}, "S9"),
        ({"method": "MCMD"}, "Did you mean 'MCMC'"),
        ({"cluster": "topic"}, "topic"),
        ({"unit": "100,0"}, "no unit"),
        ({"items": pd.DataFrame({"item": ["zz"], "mark": [1]})}, "zz"),
    ],
)
def test_bad_options_are_refused(how, said, rows):
    with pytest.raises(InputError, match=said):
        fit_scale(rows, **how)


def test_responses_that_do_not_start_at_zero_or_are_mixed_with_wins_are_refused():
    graded = pd.DataFrame({"a": list("pqr"), "b": list("qrp"), "response": [1, 3, 5]})
    with pytest.raises(InputError, match="Number the responses from 0"):
        fit_scale(graded)
    with pytest.raises(InputError, match="same kind of outcome"):
        fit_scale(
            [graded.assign(response=[0, 2, 4]), pd.DataFrame({"winner": ["p"], "loser": ["r"]})]
        )


def test_listing_items_that_nobody_judged_changes_nothing(rows, base):
    listed = pd.DataFrame({"item": [f"idle{n}" for n in range(40)], "set": "S0"})
    found = fit_scale(rows, items=listed, ordered=False)
    assert found.differences[FIGURES].to_numpy() == pytest.approx(
        base.differences[FIGURES].to_numpy(), abs=0.01
    )
    assert found.compare("S0", "S1").mean == pytest.approx(found.differences["mean"][0])


@pytest.mark.parametrize(("wins", "losses"), [(900, 100), (990, 10)])
def test_lopsided_counts_of_one_pair_are_no_copies(wins, losses):
    rows = pd.DataFrame({"player1": ["p"], "player2": ["q"], "win1": [wins], "win2": [losses]})
    found = fit_scale(rows).compare("p", "q")
    assert found.win_chance == pytest.approx(wins / 1000, abs=0.02)
    assert found.lower > 1


@pytest.mark.parametrize("each", [1, 2, 5])
def test_a_crowd_of_judges_with_few_rows_each_fits_as_one_judge_would(each):
    rows = simulate(size=10, rows=300 * each, judges=1).judgements
    one, crowd = (
        fit_scale(rows),
        fit_scale(rows.assign(judge=[f"j{n // each}" for n in rows.index])),
    )
    assert crowd.items["sd"].mean() == pytest.approx(one.items["sd"].mean(), rel=0.25)


def test_prompts_with_few_rows_each_leave_a_sound_interval():
    squares = 0
    for seed in range(3):
        sample = simulate(size=6, rows=400, judges=5, prompts=150, prompt_sd=1, seed=seed)
        (found,) = fit_scale(sample.judgements).differences.to_dict("records")
        assert found["upper"] < found["lower"] + 2.5
        squares += ((found["mean"] - sample.difference("S0", "S1")) / found["sd"]) ** 2
    assert squares < 11.3  # The 99th centile of χ² with 3 degrees of freedom.


@pytest.mark.parametrize("seed", range(3))
def test_a_judge_who_always_picks_the_worse_is_flagged(seed):
    rows = simulate(levels=(0,), size=40, rows=800, judges=7, item_sd=1.5, seed=seed).judgements
    scale = fit_scale(rows.assign(y_a=rows["y_a"].mask(rows["judge"] == "j00", 1 - rows["y_a"])))
    assert ["disagrees" in flags for flags in scale.judges["flags"]] == [True, *[False] * 6]


@pytest.mark.parametrize(
    "design",
    [
        {"size": 30, "sharpness": 1.2, "item_sd": 1.5, "epsilon": 0.2},
        {"size": 20, "sharpness": 1, "prompts": 10, "prompt_sd": 1.5, "thresholds": (1,)},
    ],
)
def test_agreement_is_near_that_with_a_fit_without_the_judge(design):
    rows = simulate(levels=(0,), rows=3000, judges=10, **design).judgements
    found = fit_scale(rows).judges.set_index("judge")["agreement"]
    for judge in "j02", "j03", "j08":
        theta = fit_scale(rows[rows["judge"] != judge]).items.set_index("item_id")["mean"]
        own = rows[(rows["judge"] == judge) & (rows["y_a"] != 0.5)]
        agreed = (own["a"].map(theta) > own["b"].map(theta)) == own["y_a"]
        assert found[judge] == pytest.approx(agreed.mean(), abs=0.035)


def test_a_half_among_probabilities_is_no_tie():
    rows = pd.DataFrame({"a": list("pqr"), "b": list("qrp"), "p_a": [0.7, 0.5, 0.2]})
    half, nearly = (fit_scale(rows.replace(0.5, x)).items["mean"] for x in (0.5, 0.50001))
    assert half.to_numpy() == pytest.approx(nearly.to_numpy(), abs=1e-3)


def test_the_highest_response_can_be_stated():
    rows = pd.DataFrame(
        {"a": "old", "b": "new", "response": [0, 0, 1, 1, 2, 2, 2], "judge": list("abcdefg")}
    )
    assert fit_scale(rows, ordered=False, top_response=4).compare("old", "new").mean < 0
    assert "from 0 to 2" in str(fit_scale(rows))


def test_an_ordinary_taste_is_no_disagreement_but_a_coin_is():
    def flagged(rows):
        return ["disagrees" in flags for flags in fit_scale(rows).judges["flags"]]

    panels = [simulate(taste=0.35, item_sd=0.5, seed=seed).judgements for seed in range(5)]
    assert sum(any(flagged(rows)) for rows in panels) <= 1
    rows = simulate(taste=0.35, item_sd=1.5).judgements
    coin = np.random.default_rng(0).integers(2, size=len(rows))
    assert flagged(rows.assign(y_a=rows["y_a"].mask(rows["judge"] == "j00", coin)))[0]


def test_a_panel_that_mostly_guesses_is_not_called_sound():
    rng = np.random.default_rng(0)
    a = rng.integers(40, size=4000)
    b = (a + rng.integers(1, 40, 4000)) % 40
    won = np.where(rng.random(4000) < 0.5, rng.random(4000), expit((a - b) / 2)) > rng.random(4000)
    said = str(fit_scale(pd.DataFrame({"a": a, "b": b, "y_a": 1 * won})))
    assert "Use this with care" in said and "look random" in said.split("The items")[0]
