"""Filters, soft outcomes and further columns, from the command to the stored result."""

import numpy as np
import pandas as pd
import pytest
from attrs import evolve

import cjlink as api
from cjlink.evidence.further import cluster_name
from cjlink.kernel.digests import digest_further
from cjlink.workflows.folders import load_result
from cjlink.workflows.link.predict import predict_session

ANN = "ann@school.example"
FILTERS = "--where", "task=essay", "--exclude-judge", ANN


@pytest.fixture
def clean(clean_rows):
    rows = clean_rows
    judges = [f"j{n % 6}" for n in range(len(rows))]
    return rows.assign(judge=judges, task="essay", prompt=[f"p{n % 7}" for n in range(len(rows))])


@pytest.fixture
def noisy(clean):
    """The clean rows, then 30 by Ann and 20 of another task, all across the sets."""
    wrong = clean[clean["A_set"] != clean["B_set"]].assign(y_A=lambda rows: 1 - rows["y_A"])
    return pd.concat([clean, wrong[:30].assign(judge=ANN), wrong[30:50].assign(task="poem")])


@pytest.fixture
def save(tmp_path):
    def saved(rows, name="rows.csv"):
        rows.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return saved


def offset(found):
    return found["links"][0]["offset"]


def assert_accounted(reading, folder):
    assert (reading["input_rows"], reading["where"]) == (410, {"task": ["essay"]})
    assert reading["left_out"] == {"where": 20, "excluded_judge": 30}
    page = (folder / "report.html").read_text("utf-8")
    assert "410 rows" in page
    assert "1 judge was excluded" in page
    assert ANN not in page


def test_a_link(linked, cjlink, clean, noisy, save, tmp_path):
    found = linked(save(noisy), *FILTERS, "--out", tmp_path / "out")
    assert offset(found) == offset(linked(save(clean)))
    shown = cjlink("show", tmp_path / "out", "--json").json
    assert_accounted(shown["evidence"]["reading"], tmp_path / "out")


def test_an_equating_excludes_a_judge_of_one_side(cjlink, clean, noisy, save, tmp_path):
    files = save(noisy), save(clean, "clean.csv")
    found = cjlink("equate", *files, *FILTERS, "--out", tmp_path / "out", "--json").json
    assert found["shift"] == pytest.approx(0, abs=1e-9)
    assert_accounted(found["sides"][0]["reading"], tmp_path / "out")
    own = cjlink("equate", *files, "--first-where", "task=essay", *FILTERS[2:], "--json").json
    assert own["sides"][0]["reading"] == found["sides"][0]["reading"]
    assert "'nobody'" in cjlink("equate", *files, "--exclude-judge", "nobody", status=2).err
    fit = api.btl(noisy, where={"task": "essay"}, exclude_judges=ANN)
    assert fit.objects.equals(api.btl(clean).objects)


def test_a_reference_and_its_cohort(linked, cjlink, clean, noisy, save, tmp_path):
    items = sorted({*clean["A_item"], *clean["B_item"]})
    scores = api.btl(clean).objects.set_index("object")["location"][items]
    noise = np.random.default_rng(0).normal(0, 1, len(items))
    marks = pd.DataFrame({"item": items, "mark": pd.qcut(scores + noise, 3, labels=False)})
    marks.iloc[[0, -1], 1] = 99
    labels = "--labels", save(marks, "marks.csv"), "--label-column", "mark", "--missing", 99
    hub, cohort = tmp_path / "hub", tmp_path / "cohort"
    options = "--hub", "H", "--no-draws", "--out", hub, "--json"
    assert_accounted(
        cjlink("rubric", "fit", save(noisy), *labels, *FILTERS, *options).json["reading"], hub
    )
    lent = linked(save(noisy), "--reference", hub)
    assert lent["evidence"]["reading"]["left_out"] == {"where": 20, "excluded_judge": 30}
    linked(save(noisy), "--reference", hub, "--forget", "exclude-judge", "where", "--out", cohort)
    assert "excluded from the reference gave 30" in " ".join(cjlink("show", cohort).out.split())
    check = cjlink("rubric", "apply", cohort, *labels, "--json").json["transports"][0]["check"]
    assert check["agreement"]["items"] == sum(item.startswith("s") for item in items) - 1


@pytest.mark.parametrize(
    ("again", "says"), [(FILTERS[:2], "was excluded before"), (FILTERS[2:], "--where 'task=essay'")]
)
def test_a_forgotten_filter_lets_no_row_in(linked, noisy, save, tmp_path, again, says):
    linked(save(noisy), *FILTERS, "--out", tmp_path / "out")
    lent = linked(save(noisy), *again, "--out", tmp_path / "out")
    assert lent["evidence"]["reading"]["left_out"] == {"where": 20, "excluded_judge": 30}
    forget = "--forget", "where", "exclude-judge"
    assert says in linked(save(noisy), *again, *forget, "--out", tmp_path / "out", status=2)
    wider = linked(save(noisy), *FILTERS, "--where", "task=poem", "--out", tmp_path / "out")
    assert wider["evidence"]["reading"]["left_out"] == {"excluded_judge": 30}


def test_an_exclusion_outlasts_an_export_without_the_judge(linked, noisy, save, tmp_path):
    out = "--out", tmp_path / "out"
    linked(save(noisy[:390]), "--exclude-judge", ANN, *out)
    linked(save(noisy[noisy["judge"] != ANN]), *out)
    assert linked(save(noisy), *out)["evidence"]["reading"]["left_out"] == {"excluded_judge": 30}


def held_out(clean):
    """Pairs across the sets that were never judged."""
    sides = [clean[[f"{x}_set", f"{x}_item"]].drop_duplicates() for x in "AB"]
    pairs = sides[0].query("A_set == 'H'").merge(sides[1].query("B_set == 'S'"), how="cross")
    met = set(map(frozenset, zip(clean["A_item"], clean["B_item"], strict=True)))
    return pairs[
        [frozenset(x) not in met for x in zip(pairs["A_item"], pairs["B_item"], strict=True)]
    ][:12]


def test_probes_are_filtered_and_soft_ones_scored(linked, cjlink, clean, save, tmp_path):
    linked(save(clean), "--out", out := tmp_path / "out")
    probes = held_out(clean).assign(p_a=0.3, judge=[ANN] * 2 + ["j1"] * 10)
    options = "--columns", "p_a=p_a", "--exclude-judge", ANN, "--json"
    found = cjlink("probe", out, save(probes, "held.csv"), *options).json
    assert found["probe_readings"]["held.csv"]["left_out"] == {"excluded_judge": 2}
    predicted = predict_session(api.load_link_session(out), probes[2:])
    assert predicted.index.equals(probes.index[2:])
    p = predicted["p_A_wins"]
    expected = -(0.3 * np.log(p) + 0.7 * np.log(1 - p)).mean()
    assert found["probes"][0]["log_loss"] == pytest.approx(expected)
    assert ANN not in (out / "report.html").read_text("utf-8")


def test_soft_outcomes_fit_as_their_shares_of_wins(linked, cjlink, clean, save, tmp_path):
    rows = clean[["A_set", "A_item", "B_set", "B_item"]]
    wins = np.where(clean["y_A"] == 1, 3, 1)
    soft = save(rows.assign(p_a=wins / 4, n=4), "soft.csv"), "--columns", "p_a=p_a,count=n"
    independent = "--contract", "standard@1"  # Later contracts weigh repeats by how they agree.
    both = pd.concat([rows.assign(y_A=1, n=wins), rows.assign(y_A=0, n=4 - wins)])
    found = linked(*soft, *independent, "--out", tmp_path / "out")
    counted = linked(save(both), "--columns", "count=n", *independent)
    assert offset(found) == pytest.approx(offset(counted))
    assert found["evidence"]["soft_judgements"] == 1440
    assert sum(fate["judgements"] for fate in found["evidence"]["fates"]) == 1440
    fit = api.btl(soft[0], columns={"p_a": "p_a", "count": "n"})
    hard = api.btl(both, columns={"count": "n"})
    assert (fit.n_comparisons, fit.left_out) == (1440, {})
    pd.testing.assert_frame_equal(fit.objects, hard.objects)
    cjlink("equate", soft[0], *soft, "--out", tmp_path / "equated")


def test_a_further_columns_digest_follows_rows_and_not_their_order(clean):
    def digests(rows):
        return digest_further(api.read_judgements(rows))

    twice = pd.concat([clean, clean[:5].assign(prompt="other")]).assign(timeTaken=range(365))
    before = digests(twice)
    assert digests(twice[::-1]) == before
    moved = digests(twice.assign(prompt=np.roll(twice["prompt"], 1)))
    assert [name for name in before if moved[name] != before[name]] == ["cluster:prompt"]


def test_verify_checks_further_columns(linked, clean, save, tmp_path):
    linked(save(clean), "--out", tmp_path / "out")
    session = load_result(tmp_path / "out")
    assert api.verify(session).verified
    session.run.input.evidence.rows.loc[0, "cluster:prompt"] = "changed"
    fault, in_the_model, *_ = api.verify(session).differences
    assert fault == "The judgements' column 'cluster:prompt' no longer matches its digest."
    assert "the joint digest differs" in in_the_model


@pytest.mark.parametrize("lacking", [0, 1])
def test_a_continuation_keeps_and_gains_further_columns(
    linked, clean, noisy, save, tmp_path, lacking
):
    for at, rows in enumerate([clean, noisy]):
        linked(save(rows.drop(columns=["prompt"] * (at == lacking))), "--out", tmp_path / "out")
    session = load_result(tmp_path / "out")
    evidence = session.run.input.evidence
    assert list(evidence.further["cluster:prompt"][:360]) == list(
        map(cluster_name, clean["prompt"])
    )
    assert evidence.further_digests == digest_further(evolve(evidence, further_digests={})) != {}


def test_python_keeps_indexes_and_the_order_of_levels(clean):
    link = api.fit_link(api.prepare_link_input(clean, hub="H"), "E1")
    pairs = held_out(clean).set_axis(range(112, 100, -1))
    assert api.predict_link(link, pairs).index.equals(pairs.index)
    theta = pd.Series(np.linspace(-2, 2, 40), range(140, 100, -1))
    noisy = theta + np.random.default_rng(0).normal(0, 1, 40)
    labels = pd.qcut(noisy, 3, labels=["weak", "fair", "good"])
    hub = pd.DataFrame({"item": theta.index, "theta": theta, "theta_raw_sd": 0.2, "band": labels})
    fit = api.fit_rubric(hub, label_column="band")
    assert fit.levels == ("weak", "fair", "good")
    assert set(fit.labelled["sd"]) == {0.2}
    assert fit.predict(theta).index.equals(theta.index)
