"""Each side's own order of presentation and clustering, and what the summary says of them."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import log_expit
from scipy.stats import pearsonr

from cjlink.report.blocks import Passage
from cjlink.workflows.equate.calibration import btl
from cjlink.workflows.equate.record import load_equating
from cjlink.workflows.equate.run import btl_equate
from tests.folders import report_of, verify
from tests.workflows.equate.cases import PUBLISHED, design_of, judged, named

TRUTH = named(np.linspace(-1.5, 1.5, 12))
FILES = "equate", "panel.csv", "model.csv", "--independent"


def study(seed, judges=0, side_bias=0.8):
    return judged(np.random.default_rng(seed), TRUTH, 600, judges, side_bias=side_bias)


def turned(rows, which):
    mirror = rows.assign(a=rows["b"], b=rows["a"], y_A=1 - rows["y_A"])
    return rows.mask(which, mirror)


def codes(found):
    return [note.code for note in found.messages]


@pytest.fixture
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study(1, judges=10).to_csv("panel.csv", index=False)
    model = study(2, judges=1, side_bias=-0.8)
    model.assign(prompt=model.index % 8).to_csv("model.csv", index=False)


@pytest.mark.usefixtures("_standard_2")
def test_the_side_bias_against_a_logistic_regression():
    fit = btl(rows := study(1))
    design, sign = design_of(rows, fit)[:, 1:], 2 * rows["y_A"].to_numpy() - 1
    expected = minimize(lambda x: -log_expit(sign * (design @ x)).sum(), np.zeros(12))
    assert fit.side_bias == pytest.approx(expected.x[-1], abs=1e-5)
    assert fit.loglik == pytest.approx(-expected.fun)
    weights = np.exp(log_expit(design @ expected.x) + log_expit(-design @ expected.x))
    variance = np.linalg.inv(design.T * weights @ design)[-1, -1]
    assert fit.side_bias_se == pytest.approx(np.sqrt(variance), rel=0.1)
    mirrored = btl(turned(rows, rows["y_A"] >= 0))
    assert mirrored.side_bias == pytest.approx(-fit.side_bias)
    pd.testing.assert_frame_equal(mirrored.objects, fit.objects)


@pytest.mark.parametrize("rule", ["ids", "numbers", "outcome"])
def test_an_order_that_nobody_saw_gives_what_unordered_does(rule):
    rows = study(1)
    rows = turned(rows, rows["y_A"] == 0 if rule == "outcome" else rows["a"] > rows["b"])
    if rule == "numbers":
        rows[["a", "b"]] = rows[["a", "b"]].map(lambda name: f"s{int(name[1:])}")
    fit = btl(rows)
    assert np.isnan(fit.side_bias)
    pd.testing.assert_frame_equal(fit.objects, btl(rows, ordered=False).objects)
    assert rule == "outcome" or "order_doubted" in codes(fit)
    assert np.isfinite(btl(rows, ordered=True).side_bias)


def test_a_baseline_that_is_always_first_hides_the_side_bias():
    rows = study(1).query("a == 'o0005'")
    assert "order_confounded" in codes(btl(rows))
    assert np.isnan(btl(rows).side_bias)


@pytest.mark.usefixtures("_standard_2")
def test_an_extreme_object_is_listed_net_of_the_side_bias():
    top = pd.DataFrame({"a": "top", "b": "o0003", "y_A": [1, 1]})
    fit = btl(pd.concat([study(1), top]))
    location = fit.objects.set_index("object")["location"]
    assert location["top"] - location["o0003"] + fit.side_bias == pytest.approx(np.log(3))


def test_two_judges_who_lean_alike_do_not_share_judgements():
    truth, random = named(np.linspace(-0.3, 0.3, 40)), np.random.default_rng(1)
    rows = judged(random, truth, 800, judges=0)
    fits = [btl(rows.assign(y_A=(random.random(800) < 0.95) * 1)) for _ in range(2)]
    assert btl_equate(*fits, independent=True).independent is True


@pytest.mark.usefixtures("_files", "_standard_2")
def test_a_panel_against_one_judge(cjlink):
    assert "only one" in cjlink(*FILES, "--contract=standard@1", status=2).err
    said = " ".join(cjlink(*FILES, "--out=out").out.split())
    result = load_equating("out")
    assert (result.n_inference, result.resampling.judges, verify("out")) == (12, (10, 0), [])
    assert [side.side_bias for side in result.sides] == pytest.approx([0.8, -0.8], abs=0.25)
    expected = pearsonr(result.table["location_1"], result.table["location_2"])
    found = result.agreement
    assert found.correlation == pytest.approx(expected.statistic)
    assert (found.lower, found.upper) == pytest.approx(expected.confidence_interval())
    for words in ("logits (SE", f"correlate {found.correlation:.2f}", "only 1 judge", "Side bias"):
        assert words in said
    (methods,) = (part for part in report_of(result).parts if isinstance(part, Passage))
    for words in ("rasch", "side bias", "second side's comparisons were taken as independent"):
        assert words in methods.text


@pytest.mark.usefixtures("_files", "_standard_2")
def test_each_side_names_its_own_clusters(cjlink):
    own = "--first-cluster=none", "--second-cluster=prompt"
    said = " ".join(cjlink(*FILES, *own, "--out=out").out.split())
    assert "jackknife over the second side's 8 'prompt' clusters" in said
    fits = btl("panel.csv", cluster="none"), btl("model.csv", cluster="prompt")
    expected = btl_equate(*fits, independent=True, resampling="jackknife")
    assert load_equating("out").shift_se == pytest.approx(expected.shift_se)
    assert verify("out") == []
    assert "both sides" in cjlink(*FILES, *own, "--cluster=judge", status=2).err


@pytest.mark.usefixtures("_files")
def test_the_order_is_kept_for_a_reanalysis_and_is_no_part_of_an_older_result(cjlink):
    files = *FILES, "--second-cluster=none", "--json"
    old = cjlink(*files, "--contract", PUBLISHED, "--out=old").json
    assert old == cjlink(*files, "--contract", PUBLISHED, "--unordered").json
    cjlink("reanalyse", "old", "--contract=standard@3", "--out=new")
    assert cjlink("show", "new", "--json").json["table"] == cjlink(*files).json["table"]
    assert cjlink(*files, "--unordered").json["sides"][0]["side_bias"] is None


@pytest.mark.usefixtures("_files", "_standard_2")
def test_the_summary_says_why_an_se_is_missing(cjlink):
    said = " ".join(cjlink(*FILES, "--resampling=none").out.split())
    assert "The shift's SE and the drift tests are withheld: the first fit has no" in said
    assert "Where the first side has no SE, its fit's covariance is withheld" in said


def test_the_two_model_judges_of_llmfao_lean_opposite_ways(real_data):
    gpt3, gpt4 = (btl(real_data / f"llmfao/judgements-gpt{n}.csv") for n in (3, 4))
    assert gpt3.side_bias > 5 * gpt3.side_bias_se
    assert gpt4.side_bias < -5 * gpt4.side_bias_se


@pytest.mark.usefixtures("_standard_2")
def test_a_side_bias_alone_does_not_bring_the_penalty():
    rows = pd.DataFrame({"a": list("pppqqq"), "b": list("qqqppp"), "y_A": [1, 1, 1, 1, 0, 0]})
    fit, plain = btl(rows), btl(rows, contract="standard@1")
    assert "order_unestimable" in codes(fit)
    assert fit.objects["location"].tolist() == pytest.approx(plain.objects["location"].tolist())
