"""Each file of tests/inputs/reading gives the right value, and each option reaches each command."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import cjlink as api
from cjlink.evidence import read_judgements
from cjlink.evidence.further import cluster_name
from cjlink.kernel.digests import digest_evidence
from tests.folders import SAMPLES, contents, verify
from tests.workflows.study.protocols import PLAN, write


@pytest.fixture
def scale(cjlink, inputs, monkeypatch):
    monkeypatch.chdir(inputs / "reading")

    def run(*arguments, status=0):
        found = cjlink("scale", *arguments, "--json", status=status)
        return found.err if status else found.json

    return run


@pytest.fixture
def save(tmp_path):
    def saved(rows, name="rows.csv", encoding="utf-8"):
        rows.to_csv(tmp_path / name, index=False, encoding=encoding)
        return tmp_path / name

    return saved


def means(found):
    return {item["item_id"]: item["mean"] for item in found["items"]}


def most_likely(evidence, with_order=False):
    """Bradley and Terry's scores by a general optimiser, and the worth of being first."""
    rows, items = evidence.rows, list(evidence.items["item_id"])
    a, b = (rows[side].map(items.index).to_numpy() for side in ("A_item", "B_item"))

    def loss(x):
        lead = x[a] - x[b] + (x[-1] * rows["ordered"] if with_order else 0)
        each = rows["y_A"] * np.logaddexp(0, -lead) + (1 - rows["y_A"]) * np.logaddexp(0, lead)
        return rows["count"] @ each

    *scores, order = minimize(loss, np.zeros(len(items) + 1)).x
    return dict(zip(items, scores - np.mean(scores), strict=True)), order


def test_where_not(scale):
    found = scale("where-not.csv", "--where", "left!=check")
    assert (found["rows"]["used"], found["rows"]["left_out"]) == (6, {"where": 2})
    excluded = scale("where-not.csv", "--exclude-item", "check")
    assert excluded["rows"]["left_out"] == {"excluded_item": 2}
    assert means(excluded) == means(found)
    assert set(means(found)) == {"ash", "elm", "fir"}


def test_counts_under_n(scale):
    assert scale("tally-n.csv")["rows"]["judgements"] == 1000


def test_weights(scale):
    assert "--columns weight=weight" in scale("weights.csv", status=2)
    scores, _ = most_likely(read_judgements("weights.csv", columns={"weight": "weight"}))
    assert scores["elm"] - scores["ash"] == pytest.approx(math.log(5), abs=1e-3)
    found = means(scale("weights.csv", "--columns", "weight=weight"))
    assert found["elm"] - found["ash"] == pytest.approx(math.log(5), abs=0.15)


def test_neutral_ground(scale):
    scores, home = most_likely(read_judgements("neutral.csv"), with_order=True)
    assert list(scores.values()) == pytest.approx([0] * 4, abs=1e-3)
    assert home == pytest.approx(1.39, abs=0.005)
    found = scale("neutral.csv")
    assert list(means(found).values()) == pytest.approx([0] * 4, abs=0.01)
    assert found["parts"][0]["side_bias"] == pytest.approx(1.39, abs=0.1)


def test_criteria(scale):
    assert '--where "criterion=clarity"' in scale("criteria.csv", status=2)
    for criterion, ash in (("clarity", 1.97), ("depth", -2.08)):
        scores, _ = most_likely(read_judgements("criteria.csv", where={"criterion": criterion}))
        assert scores["ash"] == pytest.approx(ash, abs=0.01)


def test_votes_that_were_not_blind(scale):
    found = scale("not-blind.csv")
    known = int((~pd.read_csv("not-blind.csv")["anony"]).sum())
    assert found["rows"]["left_out"] == {"not_blind": known}
    assert all(item["lower"] < 0 < item["upper"] for item in found["items"])


def test_a_prompt_under_another_spelling(scale, save):
    renamed = save(pd.read_csv("prompt-id.csv").rename(columns={"prompt_id": "prompt"}))
    found = scale("prompt-id.csv")
    assert found["items"] == scale(renamed)["items"]
    assert found["parts"][0]["clusters"] == ["prompt"]


def test_two_batches(scale, tmp_path, save):
    batches = ["batches/batch1.csv", "batches/batch2.csv"]
    at_once = scale(save(pd.concat(map(pd.read_csv, batches))))
    for number, batch in enumerate(batches):
        scale(batch, "--out", tmp_path / str(number))
    for sources in (batches, [tmp_path / "0", batches[1]], [tmp_path / "0", tmp_path / "1"]):
        found = scale(*sources)
        assert found["rows"]["judgements"] == 600
        assert found["provenance"]["digests"] == at_once["provenance"]["digests"]
    assert scale(tmp_path / "0", *batches)["rows"]["left_out"] == {"in_two_sources": 300}


def test_two_weeks_from_windows(scale, tmp_path):
    weeks = "two-weeks/week1.csv", "two-weeks/week2.csv"
    said = scale(*weeks, status=2)
    assert all(part in said for part in (*weeks, "cp932", "cp1251", "--encoding cp1252"))
    pupils = means(scale(*weeks, "--encoding", "cp1252"))
    assert len(pupils) == 8
    assert "Seán" in pupils
    scale(weeks[0], "--out", tmp_path)
    assert "afresh" in scale(tmp_path, weeks[1], "--encoding", "cp1252", status=2)


def assert_holds_none(folder, words):
    for name, data in contents(folder).items():
        for word in words:
            spellings = word.encode(), word.lower().encode(), word.encode("unicode_escape")
            assert not any(spelling in data for spelling in spellings), (name, word)


@pytest.mark.parametrize("options", [(), ("--cluster", "none"), ("--cluster", "prompt")])
def test_short_prompts_are_not_stored(scale, tmp_path, options):
    scale("short-prompts.csv", *options, "--out", tmp_path)
    assert_holds_none(tmp_path, set(pd.read_csv("short-prompts.csv")["prompt"]))


def test_a_matrix_with_no_row_names(scale):
    scores, _ = most_likely(read_judgements("matrix-no-row-names.csv"))
    assert scores == pytest.approx({"ash": 0.94, "elm": -0.16, "fir": -0.78}, abs=0.006)


def test_an_array_of_pairs(scale):
    assert "7 pairs" in scale("pairs-array.json", status=2)
    found = scale("pairs-array.json", "--columns", "winner=1,loser=2")
    assert found["rows"]["judgements"] == 7
    assert max(means(found), key=means(found).get) == "ash"


def test_a_nested_export(scale):
    evidence = read_judgements("nested-export.json")
    assert (len(evidence.rows), set(evidence.rows["judge"])) == (18, {"1", "2", "3"})
    scores, _ = most_likely(evidence)
    assert scores == pytest.approx({"ash": 0.95, "elm": 0.66, "fir": -1.60}, abs=0.006)


# Every command.

PROMPTS = ["明天的天气", "Привет", "haiku", "안녕하세요", "Say something kind"]
CHOICES = "--where", "task!=practice", "--exclude-item", "check"


@pytest.fixture
def clean(clean_rows):
    numbers = np.arange(len(clean_rows))
    prompts = np.array(PROMPTS)[numbers % len(PROMPTS)]
    return clean_rows.assign(prompt_text=prompts, task="essay", remark="fine")


@pytest.fixture
def noisy(clean):
    wrong = clean[:20].assign(y_A=1 - clean["y_A"])
    return pd.concat([clean, wrong[:12].assign(task="practice"), wrong[12:].assign(B_item="check")])


def labels_of(clean):
    scores = api.btl(clean).objects.set_index("object")["location"]
    noise = np.random.default_rng(0).normal(0, 1, len(scores))
    return pd.DataFrame({"item": scores.index, "label": pd.qcut(scores + noise, 3, labels=False)})


@pytest.mark.parametrize("command", ["scale", "link", "equate", "rubric"])
def test_every_command_chooses_rows_lists_columns_and_stores_no_prompt(
    cjlink, clean, noisy, save, tmp_path, command
):
    file, out = save(noisy), tmp_path / "out"
    if command == "rubric":
        labels = pd.concat([labels_of(clean), pd.DataFrame({"item": ["check"], "label": [0]})])
        arguments = "fit", file, "--labels", save(labels, "labels.csv"), "--hub", "H", "--no-draws"
    elif command == "link":
        arguments = file, "--hub", "H", "--estimator", "E3-EP", "--jobs", 1
    elif command == "equate":
        arguments = file, save(clean[::2], "other.csv"), "--cluster", "prompt_text"
    else:
        arguments = (file,)
    said = " ".join(cjlink(command, *arguments, *CHOICES, "--out", out).out.split())
    assert "not chosen by --where (12); with an item that was excluded (8)" in said
    assert "Columns not used: 'remark'." in said
    assert "Columns not used: 1." in (out / "report.html").read_text("utf-8")
    assert_holds_none(out, PROMPTS)


def test_a_plan_chooses_rows(cjlink, clean, noisy, tmp_path):
    choices = {"analysis__where": {"task!=": "practice"}, "analysis__exclude_items": "check"}
    hypotheses = {"fell": {"first": "S", "second": "H", "below": 0}}
    folder = write(tmp_path, PLAN | {"hypotheses": hypotheses}, **choices)
    api.freeze_study(folder)
    noisy.to_csv(folder / "judgements.csv", index=False)
    evidence = api.run_study(folder, tmp_path / "run").exploratory.input.evidence
    assert "Columns not used: 'remark'." in " ".join(cjlink("show", tmp_path / "run").out.split())
    assert digest_evidence(evidence) == digest_evidence(read_judgements(clean))


def test_an_item_is_excluded_from_a_result_and_its_list(clean, noisy, save, tmp_path):
    noisy = noisy[noisy["task"] == "essay"]
    wanted = digest_evidence(api.fit_scale(clean).input.evidence)
    items = read_judgements(noisy).items
    api.fit_scale(save(noisy), out=tmp_path / "all")
    without = api.fit_scale(tmp_path / "all", items=items, exclude_items="check")
    assert digest_evidence(without.input.evidence) == wanted
    assert digest_evidence(api.fit_scale([without, noisy]).input.evidence) == wanted


@pytest.mark.parametrize("again", [CHOICES[:2], CHOICES[2:]])
def test_no_row_enters_a_link_because_a_choice_was_left_off(cjlink, noisy, save, tmp_path, again):
    common = save(noisy), "--hub", "H", "--estimator", "E3-EP", "--jobs", 1, "--out", tmp_path / "o"
    cjlink("link", *common, *CHOICES)
    before = digest_evidence(api.load_link_session(tmp_path / "o").run.given.evidence)
    assert "Inherited from before" in cjlink("link", *common, *again).out
    assert digest_evidence(api.load_link_session(tmp_path / "o").run.given.evidence) == before


@pytest.mark.parametrize("contract", ["standard@2", "standard@3"])
@pytest.mark.parametrize("weight", [0.75, 300])
def test_a_weight_is_not_taken_for_repeats(contract, weight):
    """Each judge sees each pair once, and a win over z weighs three times a loss to it."""
    rng, judges = np.random.default_rng(0), np.arange(200)
    pairs = [
        pd.DataFrame({"judge": judges, "a": a, "b": "z", "y_a": rng.permutation(judges) % 2})
        for a in "pqr"
    ]
    rows = pd.concat(pairs).assign(w=lambda rows: np.where(rows["y_a"], weight, weight / 3))
    options = {"columns": {"weight": "w"}, "ordered": False, "cluster": "none"}
    scores = api.fit_scale(rows, contract=contract, **options).items.set_index("item_id")["mean"]
    assert scores["p"] - scores["z"] == pytest.approx(math.log(3), abs=0.25)


def test_weights_in_every_command(cjlink, linked, clean, save, tmp_path):
    """A row that is split into two halves is the row again."""
    halves = pd.concat([clean.assign(run=1), clean.assign(run=2)]).assign(weight=0.5)
    named = "--columns", "weight=weight"
    whole, split = save(clean), save(halves, "halves.csv")
    one = linked(whole, "--contract", "standard@1")["links"][0]["offset"]
    other = linked(split, *named, "--contract", "standard@1")["links"][0]["offset"]
    assert other["delta_mean"] == pytest.approx(one["delta_mean"], abs=1e-3)
    one, other = api.btl(clean).objects, api.btl(halves, columns={"weight": "weight"}).objects
    np.testing.assert_allclose(other["location"], one["location"], atol=1e-3)

    uneven = save(clean.assign(weight=np.random.default_rng(0).uniform(0.1, 2, len(clean))))
    labels = "--labels", save(labels_of(clean), "labels.csv")
    runs = {
        "scale": ("scale", uneven),
        "link": ("link", uneven, "--hub", "H", "--estimator", "E3-EP", "--jobs", 1),
        "equate": ("equate", uneven, split),
        "rubric": ("rubric", "fit", uneven, *labels, "--hub", "H", "--no-draws"),
    }
    for name, arguments in runs.items():
        cjlink(*arguments, *named, "--out", tmp_path / name)
        assert not verify(tmp_path / name)


def test_an_equating_keeps_neutral_ground(cjlink, inputs, tmp_path):
    file = inputs / "reading/neutral.csv"
    cjlink("equate", file, file, "--out", tmp_path)
    assert api.load_result(tmp_path).sides[0].side_bias == pytest.approx(1.39, abs=0.03)


def test_a_garbled_name_is_refused_by_every_command(cjlink, clean, save, tmp_path):
    named = clean.replace({"h-016": "Łukasz"}).drop(columns="prompt_text")
    polish, plain = save(named, "polish.csv", "cp1250"), save(named[::2], "plain.csv")
    items = save(read_judgements(named).items[["item_id"]].assign(age=9), "items.csv")
    labels = save(labels_of(named), "labels.csv")
    points = save(read_judgements(named).items.assign(theta=0), "points.csv")
    fit = "rubric", "fit", "--labels", labels, "--hub", "H", "--no-draws"
    cjlink(*fit, save(named), "--out", tmp_path / "hub")
    for arguments in [
        ("scale", polish, "--items", items),
        ("equate", polish, plain),
        (*fit, polish, "--out", tmp_path / "other"),
        ("link", polish, "--hub", "H", "--estimator", "E3-EP", "--points", points),
        ("link", polish, "--reference", tmp_path / "hub", "--estimator", "E3-EP"),
    ]:
        assert "--encoding cp1250" in cjlink(*arguments, status=2).err
    cjlink("equate", polish, plain, "--encoding", "cp1250")


def test_a_reanalysis_keeps_no_prompt_that_an_older_folder_did():
    stored = api.load_result(SAMPLES / "scale-2").input.evidence
    (column,) = [name for name in stored.rows if name.startswith("cluster:")]
    rebuilt = api.reanalyse(SAMPLES / "scale-2").input.evidence
    assert list(rebuilt.rows[column]) == list(map(cluster_name, stored.rows[column]))
