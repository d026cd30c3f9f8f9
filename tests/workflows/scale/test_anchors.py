"""A scale that grows year by year, with published scores that never move."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cjlink import fit_scale, freeze_study, grade_scale, load_result, run_study, verify
from cjlink.errors import InputError
from cjlink.kernel.registry import registered
from tests.simple_methods import Provider
from tests.workflows.study.protocols import PLAN, write

TRUST = Path(__file__).parents[2] / "inputs" / "trust"
PUBLISHED = ["set_id", "item_id", "mean", "sd", "lower", "upper", "judgements", "flags"]
SIZE = 20


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def lines_of(folder, name, year, columns):
    table = pd.read_csv(folder / name, dtype=str, keep_default_na=False)
    return table[table["set_id"] == year][columns].sort_values(columns[:2], ignore_index=True)


def test_the_trusts_published_scores_and_grades_never_change(cjlink, tmp_path):
    folders = {year: tmp_path / year for year in ("2023", "2024", "2025")}
    first, second, third = folders.values()
    rows = {year: TRUST / f"judgements-{year}.csv" for year in folders}
    scale = fit_scale(rows["2023"], items=TRUST / "pupils.csv", unit=(500, 50))
    fit_scale(grade_scale(scale, TRUST / "grades-2023.csv", levels="WTS,EXS,GDS").scale, out=first)
    before = contents(first)
    said = cjlink("scale", rows["2024"], "--anchors", first, "--out", second).out
    assert contents(first) == before
    assert "2024 is higher than 2023" in said
    found = fit_scale(rows["2025"], anchors=second, out=third).as_json()

    for year in ("2023", "2024"):
        for name, columns in (
            ("items.csv", [*PUBLISHED, "percentile", "infit", "pupil"]),
            ("sets.csv", ["set_id", "items", "spread", "reliability"]),
            ("grades.csv", ["set_id", "item_id", "grade"]),
        ):
            published = lines_of(folders[year], name, year, columns)
            assert len(published) >= 1
            assert published.equals(lines_of(third, name, year, columns)), (year, name)
    assert found["anchors"]["digest"] == found["provenance"]["digests"]["anchors"]

    # The truth is in logits from the first year's mean, which is 500 points.
    scale = load_result(third).in_unit("logit")
    truth = pd.read_csv(TRUST / "truth.csv").set_index("item")["theta"]
    items = scale.items.set_index("item_id")
    truth -= truth[items.index[items["set_id"] == "2023"]].mean()
    last = items[items["set_id"] == "2025"]
    assert truth[last.index].between(last["lower"], last["upper"]).mean() > 0.85
    assert scale.sets["sd"].is_monotonic_increasing


def test_a_renamed_anchor_is_refused_by_the_names_of_the_lists(tmp_path):
    first = fit_scale(TRUST / "judgements-2023.csv", items=TRUST / "pupils.csv")
    pd.DataFrame({"item": ["p", "q"], "set": "2024"}).to_csv(tmp_path / "new.csv", index=False)
    rows = pd.DataFrame({"winner": ["p", "q"], "loser": ["q", "renamed"]})
    with pytest.raises(InputError, match=r"'renamed' is not in any set of .*new\.csv or the earl"):
        fit_scale(rows, items=tmp_path / "new.csv", anchors=first)
    # The first year's table listed this year's work too.
    rows = pd.read_csv(TRUST / "judgements-2024.csv", dtype=str)
    anchor = first.items["item_id"][first.items["item_id"].isin(rows.to_numpy().ravel())].iloc[0]
    with pytest.raises(InputError, match=r"'renamed' is not in any set .* the ID that it had"):
        fit_scale(rows.replace(anchor, "renamed"), anchors=first)


def judged(theta, rng, rows_an_item=12):
    a = rng.integers(len(theta), size=rows_an_item * len(theta))
    b = (a + rng.integers(1, len(theta), size=len(a))) % len(theta)
    a_won = theta.to_numpy()[a] - theta.to_numpy()[b] + rng.logistic(size=len(a)) > 0
    ends = np.where(a_won, [a, b], [b, a])
    return pd.DataFrame({"winner": theta.index[ends[0]], "loser": theta.index[ends[1]]})


class Years:
    """Three small ones. The third has anchors from both of the others."""

    def __init__(self):
        rng = np.random.default_rng(5)
        ids = [f"{year}{at:02}" for year in "abc" for at in range(SIZE)]
        self.items = pd.DataFrame({"item": ids, "set": np.repeat(list("ABC"), SIZE)})
        self.items["mark"] = rng.integers(20, 80, len(ids))
        self.items["band"] = np.where(self.items["mark"] > 50, "high", "low")
        quality = (self.items["mark"] - 50) / 15 + 0.5 * rng.standard_normal(len(ids))
        self.theta = (quality + np.repeat([0, 0.5, 1], SIZE)).set_axis(ids)
        shown = [ids[:20], ids[12:40], [*ids[10:14], *ids[34:]]]
        self.rows = [judged(self.theta[each], rng) for each in shown]

    def listed(self, name):
        return self.items[self.items["set"] == name]

    def grown(self, **options):
        scales = [fit_scale(self.rows[0], items=self.listed("A"), **options)]
        for rows, name in zip(self.rows[1:], "BC", strict=True):
            scales.append(fit_scale(rows, items=self.listed(name), anchors=scales[-1]))
        return scales


@pytest.fixture(scope="module")
def years():
    return Years()


@pytest.fixture(scope="module")
def scales(years):
    return years.grown()


@pytest.fixture(scope="module")
def joint(years):
    return fit_scale(pd.concat(years.rows), items=years.items, origin="A")


def test_the_last_year_agrees_with_one_fit_of_all_the_rows(scales, joint):
    ours, theirs = (x.placed_items[-SIZE:] for x in (scales[-1], joint))
    assert np.abs(ours["mean"] - theirs["mean"]).max() < 0.3
    assert np.allclose(ours["sd"], theirs["sd"], rtol=0.15)
    for pair in (("C", "A"), ("c03", "c07")):
        ours, theirs = scales[-1].compare(*pair), joint.compare(*pair)
        assert ours.mean == pytest.approx(theirs.mean, abs=0.5 * theirs.sd)
        assert ours.sd == pytest.approx(theirs.sd, rel=0.2)
    # One fit would also correct the middle year, whose published scores keep their errors.
    assert scales[-1].compare("C", "B").sd > joint.compare("C", "B").sd


def test_the_errors_have_one_covariance_which_keeps_what_was_published(scales):
    def covariance(scale):
        part = scale.fitted(1)
        at_origin = part.problem.at_origin
        return part.contrast(np.eye(len(at_origin)) - at_origin / at_origin.sum()).with_items

    first, second, third = map(covariance, scales)
    assert np.allclose(third, third.T, atol=1e-8)
    assert np.linalg.eigvalsh(third).min() > -1e-8
    assert np.allclose(np.sqrt(third.diagonal()), scales[-1].placed_items["sd"], rtol=1e-4)
    assert np.allclose(third[:40, :40], second)
    assert np.allclose(second[:20, :20], first)
    # The last two years share the errors of the link before them.
    sd = scales[-1].sets.set_index("set_id")["sd"]
    assert scales[-1].compare("C", "B").sd < np.hypot(sd["B"], sd["C"])


def test_it_verifies_updates_and_anchors_again_without_the_earlier_folder(cjlink, years, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    fit_scale(years.rows[0], items=years.listed("A"), out=first)
    rows = years.rows[1].assign(id=np.arange(len(years.rows[1])))
    fit_scale(rows[:200], items=years.listed("B"), anchors=first, out=second)
    published = load_result(first).placed_items[PUBLISHED]
    evidence_digest = load_result(first).stamp.digests["evidence"]
    shutil.rmtree(first)

    updated = fit_scale(rows, out=second)
    assert updated.placed_items[PUBLISHED][:SIZE].equals(published)
    assert updated.rows["judgements"] == len(rows)
    checked = verify(second)
    assert checked.verified
    assert checked.unchecked[0].startswith(f"The {SIZE} scores of first, which are taken as")
    assert evidence_digest[:12] in checked.unchecked[0]
    other = tmp_path / "other"
    said = cjlink("reanalyse", second, "--set", "scale.anchors.unit_sd=0.5", "--out", other).out
    assert f"unable to differ: The {SIZE} scores of first" in said
    again = load_result(other).placed_items
    assert again[PUBLISHED][:SIZE].equals(published)
    assert again["sd"][SIZE:].mean() > updated.placed_items["sd"][SIZE:].mean()
    assert len(fit_scale(years.rows[2], items=years.listed("C"), anchors=second).items) == 3 * SIZE


def test_it_answers_every_question(years, scales, joint):
    scale = scales[-1]
    pairs = pd.DataFrame({"A_item": ["c01", "c02", "a01"], "B_item": ["c02", "a01", "b05"]})
    ours, theirs = (x.predict(pairs)["p_A_wins"] for x in (scale, joint))
    assert np.allclose(ours, theirs, atol=0.1)

    batch = scale.pairs(30).pairs
    assert {*batch["a"], *batch["b"]} <= {*years.rows[2].to_numpy().ravel()}

    groups = "set=C,band=high", "set=A,band=low"
    ours, theirs = scale.compare(*groups), joint.compare(*groups)
    assert ours.mean == pytest.approx(theirs.mean, abs=0.5 * theirs.sd)
    assert ours.population.sd == pytest.approx(theirs.population.sd, rel=0.25)


def test_very_many_predictions_take_few_solves_and_keep_their_intervals(years, scales):
    ids = scales[1].placed_items["item_id"].to_numpy()
    pairs = pd.DataFrame({"A_item": ids, "B_item": np.roll(ids, 7)})
    overrides = {"scale.anchors.most_covariances_solved": 0}
    hasty = fit_scale(
        years.rows[2], items=years.listed("C"), anchors=scales[1], overrides=overrides
    )
    exact, projected = (x.predict(pairs) for x in (scales[2], hasty))
    assert np.allclose(projected["p_A_wins"], exact["p_A_wins"], atol=0.01)
    widths = [x["p_A_wins_upper"] - x["p_A_wins_lower"] for x in (exact, projected)]
    assert 0 < np.abs(widths[1] / widths[0] - 1).mean() < 0.05


def test_marks_are_carried_between_anchored_years(years):
    first, _, third = years.grown(covariate="mark")
    joint = fit_scale(pd.concat(years.rows), items=years.items, covariate="mark")
    ours, theirs = (x.equivalent("A", "C", 55).marks.iloc[0] for x in (third, joint))
    assert ours["mean"] == pytest.approx(theirs["mean"], abs=0.6 * theirs["sd"])
    assert ours["sd"] == pytest.approx(theirs["sd"], rel=0.3)
    assert third.placed_items[PUBLISHED][:SIZE].equals(first.placed_items[PUBLISHED])


def test_an_export_that_holds_the_earlier_rows_counts_them_once(years, scales):
    both = pd.concat(years.rows[:2])
    found = fit_scale(both, items=years.listed("B"), anchors=scales[0])
    assert found.rows["left_out"] == {"in_two_sources": len(years.rows[0])}
    assert np.allclose(found.placed_items["mean"], scales[1].placed_items["mean"], atol=1e-6)
    with pytest.raises(InputError, match="would count twice"):
        fit_scale(both[100:], items=years.listed("B"), anchors=scales[0])


def test_an_anchor_that_has_moved_is_flagged_and_the_result_is_given_without_it(years, scales):
    theta = years.theta[10:40].copy()
    weakest = theta[:10].idxmin()
    theta[weakest] += 6
    rows = judged(theta, np.random.default_rng(1), 20)
    found = fit_scale(rows, items=years.listed("B"), anchors=scales[0])
    (warning,) = [x for x in found.warnings if x.code == "anchor_contradicted"]
    assert list(warning.concerns["anchors"]) == [weakest]
    assert "with them" in str(found)

    excluded = fit_scale(rows, items=years.listed("B"), anchors=scales[0], exclude_items=weakest)
    assert np.allclose(found.placed_items["mean"], excluded.placed_items["mean"], atol=0.35)
    assert found.sets["mean"][1] == pytest.approx(excluded.sets["mean"][1], abs=0.1)
    off = {"scale.anchors.false_alarm": 0}
    kept = fit_scale(rows, items=years.listed("B"), anchors=scales[0], overrides=off)
    with_it = found.as_json()["anchors"]["with_contradicted"]["sets"]["mean"][0]
    assert with_it == pytest.approx(kept.sets["mean"][1])
    assert excluded.placed_items[PUBLISHED][:SIZE].equals(scales[0].placed_items[PUBLISHED])


def test_a_first_year_that_named_no_set_takes_that_of_its_anchors(years):
    found = fit_scale(years.rows[1], items=years.items[12:40], anchors=fit_scale(years.rows[0]))
    assert found.sets[["set_id", "items"]].to_numpy().tolist() == [["A", SIZE], ["B", SIZE]]


def test_one_new_model_joins_a_leaderboard(years):
    board = fit_scale(years.rows[0], unit="elo")
    rng = np.random.default_rng(2)
    rivals = rng.choice(years.theta.index[:SIZE], 200)
    won = 1 - years.theta[rivals].to_numpy() + rng.logistic(size=200) > 0
    rows = pd.DataFrame(
        {"winner": np.where(won, "new", rivals), "loser": np.where(won, rivals, "new")}
    )
    found = fit_scale(rows, anchors=board)
    assert found.placed_items[PUBLISHED][:SIZE].equals(board.placed_items[PUBLISHED])
    ours = found.placed_items.iloc[-1]
    joint = fit_scale(pd.concat([years.rows[0], rows]), unit="elo").placed_items
    lead = joint["mean"].iloc[-1] - joint["mean"][:SIZE].mean()
    assert ours["mean"] - 1000 == pytest.approx(lead, abs=0.7 * ours["sd"])
    assert ours["sd"] == pytest.approx(joint["sd"].iloc[-1], rel=0.3)
    assert f"new scores {ours['mean']:,.0f}" in str(found)


def test_schools_that_never_met_share_a_scale_through_their_own_anchors(years, scales):
    rng, theta = np.random.default_rng(3), years.theta.copy()
    theta[40:] += 2
    schools = [theta[[*theta.index[:8], *theta.index[20:40]]], theta.iloc[np.r_[8:16, 40:60]]]
    rows = pd.concat([judged(each, rng) for each in schools])
    found = fit_scale(rows, items=years.items, anchors=scales[0])
    assert found.n_parts == 1
    gap = found.compare("C", "B")
    assert gap.lower < theta[40:].mean() - theta[20:40].mean() < gap.upper
    assert gap.lower > 0


@pytest.mark.parametrize("heading", ["sd", "se", None])
def test_a_table_in_any_unit_gives_the_same_answer_in_that_unit(years, scales, heading):
    def anchored(shift, factor):
        items = scales[0].placed_items
        table = pd.DataFrame({"item": items["item_id"], "score": shift + factor * items["mean"]})
        if heading:
            table[heading] = factor * items["sd"]
        found = fit_scale(years.rows[1], items=years.listed("B"), anchors=table)
        earlier = found.placed_items[found.placed_items["set_id"] == "earlier"]
        assert earlier["mean"].tolist() == table["score"].tolist()
        return found.placed_items.query("set_id == 'B'")

    points, logits = anchored(500, 40), anchored(0, 1)
    assert np.allclose(points["mean"], 500 + 40 * logits["mean"])
    assert np.allclose(points["sd"], 40 * logits["sd"])
    of_the_folder = scales[1].placed_items[SIZE:]
    assert (np.abs(logits["mean"].to_numpy() - of_the_folder["mean"]) < of_the_folder["sd"]).all()


def test_a_folder_of_the_last_release_anchors(tmp_path):
    earlier = load_result(Path(__file__).parents[2] / "samples" / "scale-2")
    items = earlier.placed_items.query("part == 1 and judgements > 0")
    logits = earlier.in_unit("logit").placed_items.loc[items.index].set_index("item_id")["mean"]
    theta = pd.concat([logits[:12], pd.Series({"x": 0.5, "y": -0.5})])
    found = fit_scale(
        judged(theta, np.random.default_rng(4)), anchors=earlier, out=tmp_path / "new"
    )
    assert found.contract.name == "standard@3"
    kept = found.placed_items.merge(items[["set_id", "item_id"]])
    assert kept[PUBLISHED].equals(items[PUBLISHED].reset_index(drop=True))
    assert verify(found.folder).verified


def test_what_would_move_or_lose_the_published_scores_is_refused(years, scales, tmp_path):
    rows, given = years.rows[1], {"items": years.listed("B"), "anchors": scales[0]}
    ranks = scales[0].items[["item_id", "rank"]].rename(columns={"rank": "score"})
    stored = fit_scale(scales[0], out=tmp_path / "first").folder
    for source, options, cause in (
        (rows, {"origin": "B"}, "would move the published scores"),
        (rows, {"by": "band"}, 'fitted without `by="band"`'),
        (rows, {"contract": "standard@2"}, "fixes no anchoring"),
        (rows, {"anchors": stored, "out": stored}, "must stay as it was published"),
        (rows, {"items": years.items.assign(set="B")}, "give it the set that it had"),
        (rows[rows.map(lambda x: x[0] == "b").all(axis=1)], {}, "none anchors"),
        (rows[rows.map(lambda x: x[0] == "a").all(axis=1)], {}, "no new work"),
        (rows, {"anchors": ranks.assign(score=1)}, "no two different scores"),
        (rows, {"anchors": ranks.assign(se=0)}, "not a number above zero"),
        (scales[:2], {"anchors": None, "items": None}, "do not all stand on the same"),
    ):
        with pytest.raises(InputError, match=cause):
            fit_scale(source, **given | options)
    assert fit_scale(rows, **given | {"anchors": ranks}).fits[0].failure_code == "anchors_reversed"


def test_without_anchors_a_few_scripts_are_not_called_their_year(years, scales):
    best = scales[0].items["item_id"][:5]
    rows = judged(years.theta[[*best, *years.listed("B")["item"]]], np.random.default_rng(6), 20)
    plain = fit_scale(rows, items=years.items[: 2 * SIZE])
    assert str(plain).startswith("The handful from A is higher than B.")
    assert "handful" in [each.code for each in plain.warnings]
    assert not plain.compare("A", "B").flags

    anchored = fit_scale(rows, items=years.listed("B"), anchors=scales[0])
    whole = anchored.compare("B", "A")
    assert whole.items == (SIZE, SIZE)
    assert whole.lower < years.theta[20:40].mean() - years.theta[:20].mean() < whole.upper
    assert "handful" not in str(anchored)

    table = scales[0].items[["set_id", "item_id", "mean", "sd"]]
    of_a_few = fit_scale(rows, items=years.listed("B"), anchors=table[:5])
    assert "handful from A" in str(of_a_few).splitlines()[0]
    assert "handful" in [each.code for each in of_a_few.warnings]
    assert "handful" not in str(fit_scale(rows, items=years.listed("B"), anchors=table))


def test_a_year_that_was_not_to_be_trusted_casts_doubt_on_the_next(years, scales):
    theta = years.theta[:40].copy()
    theta[:SIZE] += np.resize([5, -5], SIZE)
    rng = np.random.default_rng(9)
    second = fit_scale(judged(theta, rng, 30), items=years.listed("B"), anchors=scales[0])
    assert "anchors_disagree" in [each.code for each in second.warnings]
    third = fit_scale(judged(theta[30:].combine_first(years.theta[40:]), rng), anchors=second)
    (warning,) = [each for each in third.warnings if each.code == "anchors_disagree"]
    assert list(warning.concerns["sets"]) == ["B"]


def test_the_new_rows_are_not_said_to_hold_the_earlier_items(years, scales):
    assert f"Fitted to {len(years.rows[1])} judgements of 28 items" in str(scales[1])
    assert f"We scaled {SIZE} new items from" in scales[1].to_html()


def test_the_best_of_a_table_with_standard_errors_are_expected_to_regress(years, scales):
    items = scales[0].items
    theta = years.theta[[*items["item_id"][:6], *years.listed("B")["item"]]]
    rows = judged(theta, np.random.default_rng(7))
    error = 0.6 * items["mean"].std()
    unshrunken, posterior = (
        fit_scale(rows, anchors=items[["item_id", "mean"]].assign(**{heading: error}))
        for heading in ("se", "sd")
    )
    # In the new rows the anchors lead by as much either way, but from a lower place.
    of_anchors = items["mean"][:6].mean()
    gaps = [
        (of_anchors * kept - x.as_json()["anchors"]["lead"]["mean"])
        / x.as_json()["anchors"]["logit"]["mean"]
        for x, kept in ((unshrunken, 1 - 0.6**2), (posterior, 1))
    ]
    assert gaps[0] == pytest.approx(gaps[1], abs=0.1)


def test_grades_stay_though_labels_name_later_work_or_the_model_holds_them(years):
    seen = years.theta + np.random.default_rng(8).logistic(size=len(years.theta))
    labels = years.items[["item"]].assign(grade=np.where(seen > 0, "pass", "fail"))
    levels = ["fail", "pass"]
    first = fit_scale(years.rows[0], items=years.items, by="band")
    graded = grade_scale(first, labels, levels=levels)
    second = fit_scale(years.rows[1], anchors=graded.scale)
    (grading,) = second.grades.gradings
    columns = ["item_id", "grade", "theta", "p_pass"]
    pd.testing.assert_frame_equal(grading.items[columns][:SIZE], graded.items[columns])

    harsher = labels.assign(grade=np.where(seen > 1.5, "pass", "fail"))
    codes = [each.code for each in grade_scale(second, harsher).warnings]
    assert "published_grades_differ" in codes
    assert "published_grades_differ" not in [each.code for each in second.warnings]


def test_a_plan_can_stand_on_an_earlier_scale(years, scales, tmp_path):
    hypotheses = {"rose": {"first": "B", "second": "A", "above": 0}}
    analysis = {"command": "scale", "judgements": "new.csv", "items": "b.csv", "anchors": "first"}
    folder = write(tmp_path / "plan", PLAN | {"analysis": analysis, "hypotheses": hypotheses})
    freeze_study(folder)
    fit_scale(scales[0], out=folder / "first")
    years.rows[1].to_csv(folder / "new.csv", index=False)
    years.listed("B").to_csv(folder / "b.csv", index=False)
    run = run_study(folder, out=tmp_path / "run")
    (outcome,), own = run.as_json()["hypotheses"], scales[1].compare("B", "A")
    assert (outcome.mean, outcome.sd) == pytest.approx((own.mean, own.sd), rel=1e-3)
    assert verify(tmp_path / "run").verified


def test_a_method_that_gives_only_scores_and_their_covariance_anchors(years, scales):
    with registered(Provider()):
        first, second, _ = years.grown(method="example_bt@1")
        ours, usual = second.compare("B", "A"), scales[1].compare("B", "A")
    assert second.stamp.plugin == "example_bt@1"
    assert second.placed_items[PUBLISHED][:SIZE].equals(first.placed_items[PUBLISHED])
    assert ours.mean == pytest.approx(usual.mean, abs=1.5 * usual.sd)
    assert ours.sd == pytest.approx(usual.sd, rel=0.6)
