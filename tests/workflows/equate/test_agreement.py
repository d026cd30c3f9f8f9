"""`separation_agreement@2`: the correlation that allows for error, and the votes that agree."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, pearsonr

from cjlink import btl, btl_equate, load_result, verify
from tests.benchmarks.equating_agreement import halves, ranking_of_judges
from tests.workflows.equate.cases import judged, named, wins

TRUTH = named(np.linspace(-2, 2, 12))


def table(location, se=np.nan):
    return pd.DataFrame({"object": location.index, "location": location.to_numpy(), "se": se})


def test_the_interval_holds_the_true_correlation():
    random, found = np.random.default_rng(1), []
    for _ in range(60):
        truth = random.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], 60).T
        first, second = (
            named(random.normal(side, se)) for side, se in zip(truth, (0.3, 0.9), strict=True)
        )
        found.append(btl_equate(table(first, 0.3), table(second, 0.9)).agreement)
    assert np.mean([each.correlation for each in found]) == pytest.approx(0.7, abs=0.05)
    assert np.mean([each.lower <= 0.7 <= each.upper for each in found]) >= 0.9


def test_locations_with_no_se_are_taken_as_exact():
    other = TRUTH + np.random.default_rng(1).normal(size=12)
    result, expected = btl_equate(table(TRUTH), table(other)), pearsonr(TRUTH, other)
    found = result.agreement
    assert found.correlation == result.observed_correlation == pytest.approx(expected.statistic)
    assert (found.lower, found.upper) == pytest.approx(expected.confidence_interval())
    assert "only where the locations have SEs" in result.to_html()


def test_a_side_of_noise_gets_no_agreement():
    noise = named(np.random.default_rng(1).normal(size=12))
    result = btl_equate(table(TRUTH, 0.1), table(noise, 1.5))
    assert result.agreement is None
    assert "too poorly to say how well the two agree" in result.to_html()


def test_a_correct_sparse_judge_beats_a_biased_busy_one():
    assert ranking_of_judges(10)["allowing for error"] >= 0.8


def test_the_votes_against_brute_force(cjlink, tmp_path):
    random = np.random.default_rng(1)
    sides = [judged(random, TRUTH, 300, prefix=prefix).astype({"y_A": float}) for prefix in "jk"]
    for rows in sides:
        rows["prompt"] = random.integers(3, size=300)
        rows.loc[:29, "y_A"] = 0.5
    winners = [{}, {}]
    for own, rows in zip(winners, sides, strict=True):
        for row in rows[30:].itertuples():
            cell = frozenset([row.a, row.b]), row.prompt
            own.setdefault(cell, []).append(row.a if row.y_A else row.b)
    both = winners[0].keys() & winners[1].keys()
    shares = [np.mean([x == y for x, y in product(winners[0][at], winners[1][at])]) for at in both]

    # The second side has IDs of its own, in the opposite order.
    renamed = dict(zip(TRUTH.index, [f"new{99 - at}" for at in range(12)], strict=True))
    sides[0].to_csv(tmp_path / "one.csv", index=False)
    sides[1].replace(renamed).to_csv(tmp_path / "two.csv", index=False)
    pd.DataFrame(renamed.items(), columns=["first", "second"]).to_csv(
        tmp_path / "ids.csv", index=False
    )
    files = tmp_path / "one.csv", tmp_path / "two.csv", "--objects", tmp_path / "ids.csv"
    said = cjlink("equate", *files, "--independent", "--out", tmp_path / "out").out
    found = cjlink("show", tmp_path / "out", "--json").json["vote_agreement"]
    assert (found["pairs"], found["share"]) == (len(both), pytest.approx(np.mean(shares)))
    assert f"on the {len(both)} pairs that both sides judged" in " ".join(said.split())
    assert verify(tmp_path / "out").verified
    assert load_result(tmp_path / "out").to_html().count("Judges are numbered here") == 1


def test_the_votes_interval_is_wilsons():
    chain = [(f"o{at}", f"o{at + 1}", 1) for at in range(10)]
    other = [(b, a, 1) for a, b, _ in chain[:3]] + chain[3:]
    found = btl_equate(btl(wins(*chain)), btl(wins(*other))).vote_agreement
    expected = binomtest(7, 10).proportion_ci(method="wilson")
    assert (found.share, found.lower, found.upper) == pytest.approx((0.7, *expected))


def test_no_votes_are_compared_without_a_shared_pair():
    first, second = wins(("a", "x", 1), ("x", "b", 1)), wins(("a", "b", 1))
    assert btl_equate(btl(first), btl(second)).vote_agreement is None
    assert btl_equate(btl(first), table(pd.Series({"a": 1, "b": 0}))).vote_agreement is None


def test_halves_of_a_published_session(real_data):
    found = halves(real_data / "sessions" / "Marshall2020_written.csv", splits=3).mean()
    assert found["observed"] == pytest.approx(0.72, abs=0.04)  # As its collectors found with sirt.
    assert found["allowing for error"] > 0.9
