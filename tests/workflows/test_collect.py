"""`collect`: what it asks, what it keeps, and when it stops."""

import shutil
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import cjlink
from cjlink import InputError, collect
from tests.folders import SAMPLES

SCORES = {"ash": 1.2, "elm": 0.4, "fir": -0.3, "oak": -1.3}
PROMPTS = [f"a secret question, number {at}" for at in range(150)]
PLAN = """
schema: 1
id: trees
version: 1
question: Is ash better than oak?
contract: standard@3
seed: 1
analysis: {command: scale, judgements: votes.csv}
hypotheses:
  ahead: {first: item=ash, second: item=oak, above: 0}
stopping: {looks: [7, 60], rows_at_most: 200, once_settled: [ahead]}
"""


class Judge:
    """Its answer depends only on the question. It raises on the calls that it `fails_at`."""

    def __init__(self, fails_at=()):
        self.answered, self.calls, self.fails_at = [], 0, fails_at

    def __call__(self, a, b, prompt=""):
        self.calls += 1
        if self.calls in self.fails_at:
            raise ConnectionError("no reply")
        self.answered.append((a, b, prompt))
        luck = np.random.default_rng(zlib.crc32(f"{a}{b}{prompt}".encode())).random()
        return a if luck < expit(SCORES[a] - SCORES[b]) else b


def gather(judge, out, **given):
    return collect(SCORES, judge, out=out, **{"prompts": PROMPTS, "progress": False} | given)


def test_an_interrupted_collection_ends_as_an_unbroken_one_does(tmp_path):
    asked = {"budget": 90, "both_orders": True, "baseline": "fir"}
    whole = gather(Judge(), tmp_path / "whole", **asked)
    judge, out = Judge(fails_at=(1, 30, 43)), tmp_path / "broken"
    for _ in range(3):
        with pytest.raises(ConnectionError):
            gather(judge, out, **asked)
        assert len(pd.read_csv(out / "judgements.csv")) == len(judge.answered)
        with (out / "journal.jsonl").open("a") as journal:  # As if killed in the midst of a line.
            journal.write('{"question": ["jud')
    found = gather(judge, out, **asked)
    assert (found.stopped_by, found.questions, found.asked) == ("budget", 90, 50)
    assert len(set(judge.answered)) == len(judge.answered) == 90
    assert {(b, a, prompt) for a, b, prompt in judge.answered} == set(judge.answered)
    pd.testing.assert_frame_equal(found.judgements, whole.judgements)
    pd.testing.assert_frame_equal(cjlink.load_result(out / "scale").items, whole.scale.items)
    assert gather(judge, out, **asked).asked == 0
    assert not any(b"secret" in file.read_bytes() for file in out.rglob("*") if file.is_file())


def test_each_answer_is_on_disk_before_the_next_is_asked_for(tmp_path):
    on_disk = []

    def judge(a, b):
        on_disk.append((tmp_path / "journal.jsonl").read_text().count('"answer"'))
        return max(a, b)

    found = collect(SCORES, judge, out=tmp_path, budget=100, progress=False)
    assert on_disk == list(range(6)) and found.stopped_by == "exhausted"


def test_it_stops_at_the_first_fit_that_reaches_its_target(tmp_path, capsys):
    found = gather(Judge(), tmp_path, budget=500, sd=0.3, batch=40, progress=True)
    sds = [float(x.split("SD ")[1].rstrip(".")) for x in capsys.readouterr().err.splitlines()]
    assert found.stopped_by == "sd" and sds[-1] <= 0.3 < min(sds[:-1])
    more = gather(Judge(), tmp_path, budget=500, reliability=0.93, batch=40)
    assert more.stopped_by == "reliability" and more.scale.parts[0]["reliability"] >= 0.93
    assert more.questions == found.questions + more.asked


def test_a_verdict_is_sequential_and_its_pairs_are_direct(tmp_path):
    found = gather(Judge(), tmp_path, budget=500, compare=("elm", "ash"), batch=30)
    assert (found.stopped_by, found.difference.verdict) == ("verdict", "contradicted")
    assert found.difference.sequential and "Contradicted" in str(found)
    assert set(found.judgements[30:][["a", "b"]].to_numpy().ravel()) == {"ash", "elm"}


def test_it_makes_a_plans_looks_and_no_others(tmp_path):
    plan = tmp_path / "plan.yaml"
    plan.write_text(PLAN)
    with pytest.raises(InputError, match="not frozen"):
        gather(Judge(), tmp_path / "out", plan=plan)
    cjlink.freeze_study(plan)
    judge = Judge(fails_at=(8,))
    with pytest.raises(ConnectionError):
        gather(judge, tmp_path / "out", plan=plan)
    found = gather(judge, tmp_path / "out", plan=plan)
    assert (found.stopped_by, found.run.status) == ("plan", "frozen")
    assert [each.read for each in found.run.updates] == [7, 60] and len(judge.answered) == 60
    assert found.run.hypotheses[0].verdict == "supported"


def test_a_plan_may_look_only_once(tmp_path):
    plan = tmp_path / "plan.yaml"
    plan.write_text(PLAN.partition("stopping")[0] + "stopping: {rows_at_most: 12}")
    cjlink.freeze_study(plan)
    found = gather(Judge(), tmp_path / "out", plan=plan)
    assert (found.stopped_by, found.run.status, found.run.updates[-1].read) == (
        "plan",
        "frozen",
        12,
    )


def test_judges_share_the_work_and_answer_in_their_own_ways(tmp_path):
    judges = {
        "words": lambda a, b: "First" if SCORES[a] > SCORES[b] else "second",
        "chances": lambda a, b: expit(SCORES[a] - SCORES[b]),
        "wary": lambda a, b: None if "oak" in (a, b) else "tie",
    }
    items = pd.DataFrame({"item": list(SCORES), "set": ["x", "x", "y", "y"]})
    found = collect(items, judges, out=tmp_path, budget=50, progress=False)
    assert (found.stopped_by, found.questions, len(found.judgements)) == ("exhausted", 18, 15)
    assert found.scale.items["item_id"].tolist() == list(SCORES)
    assert found.scale.parts[0]["thresholds"], "a tie must be read as one, and not as a chance"


def test_a_judge_that_only_skips_does_not_spend_the_budget(tmp_path):
    found = gather(lambda *_: None, tmp_path, budget=500)
    assert (found.stopped_by, found.questions, found.scale) == ("skips", 20, None)


@pytest.mark.parametrize("answer", ["maybe", 2, float("nan"), 1])
def test_an_answer_that_could_mean_anything_is_refused(tmp_path, answer):
    with pytest.raises(InputError, match="returned"):
        collect([0, 1], lambda a, b: answer, out=tmp_path, budget=5, progress=False)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"budget": None}, "no `budget`"),
        ({"compare": ("ash", "yew")}, "'yew' is not among"),
        ({"within": 1}, "needs `compare`"),
        ({"reliability": 90}, "between 0 and 1"),
        ({"prompts": PROMPTS[::-1]}, "differs in `prompts`"),
    ],
)
def test_a_slip_is_refused_before_anything_is_asked(tmp_path: Path, given, said):
    judge = Judge(fails_at=(1,))
    with pytest.raises(ConnectionError):
        gather(judge, tmp_path, budget=9)
    with pytest.raises(InputError, match=said):
        gather(judge, tmp_path, **{"budget": 9} | given)
    assert not judge.answered


def test_a_judge_that_always_takes_the_first_is_told_of_and_stops_nothing(tmp_path):
    found = gather(lambda *_: "first", tmp_path, budget=40, batch=40, baseline="item=fir")
    assert found.stopped_by == "budget" and found.scale.warnings
    assert found.scale.items.set_index("item_id")["win_rate"]["fir"] == 0.5


def test_prompts_that_are_not_text_must_stay_the_same_too(tmp_path):
    chats = [[{"role": "user", "content": prompt}] for prompt in PROMPTS]
    with pytest.raises(ConnectionError):
        gather(Judge(fails_at=(3,)), tmp_path, budget=9, prompts=chats)
    with pytest.raises(InputError, match="differs in `prompts`"):
        gather(Judge(), tmp_path, budget=9, prompts=chats[::-1])
    with pytest.raises(InputError, match="not a list"):
        gather(Judge(), tmp_path, budget=9, prompts=set(PROMPTS))


def test_the_judges_exception_is_not_hidden_by_a_table_that_cannot_be_written(
    tmp_path, monkeypatch
):
    def locked(*_, **__):
        raise PermissionError

    def judge(*_):
        monkeypatch.setattr("cjlink.workflows.collect.record.write_file", locked)
        raise ConnectionError

    with pytest.raises(ConnectionError):
        gather(judge, tmp_path, budget=9)


def test_a_plan_that_needs_a_column_or_a_judge_is_refused_at_once(tmp_path):
    plan = tmp_path / "plan.yaml"
    plan.write_text(PLAN.replace("votes.csv", "votes.csv, ordered: true, each: task"))
    cjlink.freeze_study(plan)
    with pytest.raises(InputError, match=r"cannot give: 'each task'\."):
        gather(Judge(fails_at=(1,)), tmp_path / "out", plan=plan)


def test_listed_ids_that_look_alike_are_two_items(tmp_path):
    ids = ["1", "1.0", "2", "3"]
    found = collect(ids, max, out=tmp_path, budget=6, progress=False)
    assert sorted(found.scale.items["item_id"]) == sorted(ids)


def test_the_saved_sample_of_a_journal_goes_on_where_it_stopped(tmp_path):
    shutil.copytree(SAMPLES / "collection", out := tmp_path / "votes")
    before, judge = (out / "journal.jsonl").read_bytes(), Judge()
    assert gather(judge, out, budget=40).questions == 40
    assert judge.calls == 10 and (out / "journal.jsonl").read_bytes().startswith(before)
