"""Ordinary files that are not one row a judgement give the evidence of the plain file."""

import json

import numpy as np
import pandas as pd
import pytest

from cjlink.errors import InputError
from cjlink.evidence import read_judgements, read_table
from cjlink.kernel.digests import digest_evidence
from cjlink.model import limits

SEEDS = range(5)
NAMES = np.array(["ash", "elm", "fir", "oak"])


def digest(source, **options):
    return digest_evidence(read_judgements(source, **options))


def votes(seed):
    """Twelve tasks, each judged by some of three judges."""
    rng = np.random.default_rng(seed)
    pairs = [(a, b) for a in NAMES.tolist() for b in NAMES.tolist() if a != b]
    rows = [
        (task, *pair, f"rater_{judge}", str(rng.choice(["left", "right"])))
        for task, pair in enumerate(pairs)
        for judge in rng.permutation(3)[: rng.integers(1, 4)]
    ]
    return pd.DataFrame(rows, columns=["task", "left", "right", "judge", "winner"])


def annotation(row, *more):
    choice = {"from_name": "pw", "type": "pairwise", "value": {"selected": row.winner}}
    return {"completed_by": row.judge, "was_cancelled": False, "result": [*more, choice]}


def tasks(frame, *more):
    return [
        {
            "id": int(task),
            "data": {"left": a, "right": b},
            "annotations": [annotation(row, *more) for row in own.itertuples()],
            "predictions": [{"score": 1}, {"score": 2}],
        }
        for (task, a, b), own in frame.groupby(["task", "left", "right"])
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_matrix_needs_no_row_names(write, seed):
    rng = np.random.default_rng(seed)
    wins = rng.integers(1, 9, (4, 4)) * (1 - np.eye(4, dtype=int))
    bare = pd.DataFrame(wins, columns=rng.permutation(NAMES))
    wanted = digest(bare.set_axis(bare.columns))
    dashed = bare.astype(object).mask(bare == 0, "-")
    texts = [bare.to_csv(index=False), bare.to_csv(), dashed.to_csv(index=False, sep=";")]
    texts.append(bare.astype("Int64").mask(bare == 0).to_csv(index=False))
    assert {digest(each) for each in (bare, *map(write, texts))} == {wanted}


@pytest.mark.parametrize("text", ["1,2\n0,2\n1,0", "x,y,z\n1,2,1\n2,3,0\n3,1,1"])
def test_a_few_rows_of_numbers_are_no_matrix(write, text):
    with pytest.raises(InputError, match=r'columns=."winner": "1", "loser": "2"'):
        read_judgements(write(text))


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("items", [NAMES.tolist(), [0, 1, 2, 3]])
def test_arrays_of_pairs(write, items, indent):
    pairs = [[a, b] for a in items for b in items if a < b] + [items[1::-1]]
    wanted = digest(pd.DataFrame(pairs, columns=["winner", "loser"]))
    for text in (json.dumps(pairs, indent=indent), "\n".join(map(json.dumps, pairs))):
        with pytest.raises(InputError, match="7 pairs and no header"):
            read_judgements(write(text))
        assert digest(write(text), columns={"winner": 1, "loser": 2}) == wanted
    assert digest(write(json.dumps([["winner", "loser"], *pairs], indent=indent))) == wanted
    with pytest.raises(InputError, match="row 7: This is not a JSON array"):
        read_table(write(json.dumps(pairs)[:-3]))


def test_ids_in_brackets_are_no_json(write):
    assert read_table(write("[1],[2]\n[2],[3]"), header=False).cells[1, 1] == "[3]"


@pytest.mark.parametrize("seed", SEEDS)
def test_label_studio_however_it_is_saved(write, seed):
    frame = votes(seed)
    comment = {"from_name": "why", "type": "textarea", "value": {"text": ["Neat", "Short"]}}
    export = tasks(frame, comment)
    sources = [
        write(json.dumps(export, indent=1)),
        write("\n".join(map(json.dumps, export))),
        write(pd.DataFrame(export).to_csv()),
        pd.DataFrame(export),
    ]
    for source in sources:
        found = read_judgements(source)
        assert digest_evidence(found) == digest(frame)
        assert (found.reading.input_rows, found.reading.left_out) == (len(frame), {})


def test_label_studios_skips_accounts_and_criteria(write):
    frame = votes(0)
    export = tasks(frame)
    for task in export:
        for each in task["annotations"]:
            each["completed_by"] = {"id": each["completed_by"], "email": "a@b.example"}
    export[0]["annotations"].append({"was_cancelled": True, "result": []})
    export.append({"data": {"left": "ash", "right": "elm"}, "annotations": []})
    rows = read_judgements(write(json.dumps(export))).rows
    assert sorted(rows["judge"][rows["outcome"] == "win"]) == sorted(frame["judge"])
    assert (rows["outcome"] == "skipped").sum() == 2

    export[1]["annotations"][0]["result"][0]["type"] = "Pairwise"
    assert len(read_judgements(write(json.dumps(export))).rows) == len(rows)

    depth = {"from_name": "depth", "type": "pairwise", "value": {"selected": "left"}}
    file = write(json.dumps(tasks(frame, depth)))
    with pytest.raises(InputError, match="several criteria"):
        read_judgements(file)
    assert digest(file, where="annotations.result.from_name=pw") == digest(frame)


def test_options_reach_nested_keys(write):
    frame = votes(1)
    records = [
        {
            "models": [row.left, row.right],
            "vote": {"by": row.judge, "choices": [row.winner]},
            "meta": {"round": row.task % 2},
            "tags": ["x", "y"],
            "seen": [{"by": "Ann"}, {"by": "Bo"}],
        }
        for row in frame.itertuples()
    ]
    file = write(json.dumps(records))
    columns = {"a": "models.0", "b": "models.1", "judge": "vote.by", "winner": "vote.choices"}
    assert digest(file, columns=columns) == digest(frame)
    assert digest(file, columns=columns, where="meta.round!=0") == digest(
        frame.query("task % 2 == 1")
    )
    with pytest.raises(InputError, match="count once for each"):
        read_judgements(file, columns=columns | {"judge": "seen.by"})
    with pytest.raises(InputError, match=r"Did you mean 'vote\.by'"):
        read_judgements(file, columns=columns | {"judge": "vote.bye"})


def test_an_inconsistent_verdict_is_a_tie(write):
    text = "model_a,model_b,winner\np,q,tie (inconsistent)\np,q,model_b"
    assert list(read_judgements(write(text)).rows["y_A"]) == [0.5, 0]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_column_for_each_judge(write, seed):
    frame = votes(seed)
    wide = frame.pivot(index=["task", "left", "right"], columns="judge", values="winner")
    found = read_judgements(write(wide.to_csv()))
    assert digest_evidence(found) == digest(frame)
    assert found.reading.unused_columns == ("task",)
    coded = write(wide.replace({"left": "L", "right": "R"}).to_csv())
    assert digest(coded, outcomes={"first": "L", "second": "R"}) == digest(frame)

    names = {"rater_0": "Ann", "rater_1": "Bo", "rater_2": "Cy"}
    file = write(wide.rename(columns=names).to_csv())
    with pytest.raises(InputError, match=r'a judge, or a criterion.*"judges": "Ann\+Bo\+Cy"'):
        read_judgements(file)
    assert digest(file, columns={"judges": "Ann+Bo+Cy"}) == digest(frame.replace(names))


def test_a_row_of_votes_is_no_second_header(write):
    text = "left,right,rater1,rater2,rater3\np,q,left,left,left\nq,r,left,right,tie\nr,p,left,,"
    assert sorted(read_judgements(write(text)).rows["y_A"]) == [0, 0.5, 1, 1, 1, 1, 1]


def test_a_parquet_dictionary_is_counted_once(write, monkeypatch):
    pytest.importorskip("pyarrow")
    rng = np.random.default_rng(0)
    prompts = [f"{number:0500}x" for number in range(200)]
    frame = pd.DataFrame({"won": "p", "lost": "q", "prompt": rng.choice([*prompts, None], 20_000)})
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1_000_000)
    cells = read_table(write(frame.astype("category").to_parquet())).cells
    assert cells.tolist() == frame.fillna("").to_numpy().tolist()
