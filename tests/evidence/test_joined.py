"""Exports that were joined or pasted, and honest repeats that look like them."""

import itertools

import numpy as np
import pandas as pd
import pytest

from cjlink.errors import InputError
from cjlink.evidence import read_draws, read_judgements
from cjlink.kernel.digests import digest_evidence

HEADERS = [
    ["winner", "loser"],
    ["judge", "a", "b", "winner"],
    ["model_a", "model_b", "winner", "note"],
    ["A_set", "A_item", "B_set", "B_item", "y_A"],
]


def judgements(rng, header, rows, items=30):
    a = rng.integers(items, size=rows)
    b = (a + rng.integers(1, items, size=rows)) % items
    first = [f"p{i}" for i in a]
    second = [f"p{i}" for i in b]
    won = rng.random(rows) < 0.5
    cells = {
        **dict.fromkeys(["a", "model_a", "A_item"], first),
        **dict.fromkeys(["b", "model_b", "B_item", "loser"], second),
        **dict.fromkeys(["A_set", "B_set", "note"], "H"),
        "winner": first if "loser" in header else np.where(won, "model_a", "model_b"),
        "y_A": won.astype(int),
        "judge": [f"j{i}" for i in rng.integers(3, size=rows)],
    }
    return pd.DataFrame({name: cells[name] for name in header})


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("seed", range(8))
def test_joined_parts_may_order_and_spell_their_headings_as_they_like(write, header, seed):
    rng = np.random.default_rng(seed)
    whole = judgements(rng, header, rng.choice([12, 500]))
    cuts = [0, *sorted(rng.choice(np.arange(1, len(whole)), 3, replace=False)), len(whole)]
    spellings = [str, str.upper, lambda name: f" {name.replace('_', ' ').title()}"]
    parts = [
        whole[start:end][rng.permutation(header)].rename(columns=spellings[rng.integers(3)])
        for start, end in itertools.pairwise(cuts)
    ]
    joined = write("".join(part.to_csv(index=False) for part in parts))
    assert digest_evidence(read_judgements(joined)) == digest_evidence(read_judgements(whole))


@pytest.mark.parametrize("rows", [3, 300])
@pytest.mark.parametrize(
    "second",
    ["loser,winner\nq,p", "notChosen,chosen,rater\nq,p,j", "judge,loser,winner,set\nj,q,p,H"],
)
def test_a_second_header_with_other_columns_is_refused(write, rows, second):
    first = judgements(np.random.default_rng(0), ["winner", "loser", "judge"], rows)
    with pytest.raises(InputError, match="second header") as refusal:
        read_judgements(write(first.to_csv(index=False) + second))
    assert refusal.value.row == rows + 2


def test_a_wider_export_below_does_not_hide_the_first(write):
    with pytest.raises(InputError, match="second header"):
        read_judgements(write("winner,loser\np,q\nq,r\njudge,winner,loser\nj,r,p"))


@pytest.mark.parametrize(
    "text",
    [
        "item1,item2,result\nitem1,item2,1\nitem2,item1,1\nitem1,item3,0\nitem2,item3,0",
        "set1,item1,set2,item2,result\n" + "set1,item1,set2,item2,1\n" * 4,
        "left,right,winner\nfirst,second,left\nsecond,first,right\nfirst,p,left\nsecond,p,right",
        "a,b,winner\na,b,a\nb,a,tie\na,b,tie\na,c,a",
    ],
)
def test_items_named_like_headings_are_still_items(write, text):
    assert len(read_judgements(write(text)).rows) == 4


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("seed", range(8))
def test_a_block_pasted_anywhere_is_refused(write, header, seed):
    rng = np.random.default_rng(seed)
    whole = judgements(rng, header, 200)
    start, length = rng.integers(100), rng.integers(12, 100)
    at = rng.choice([0, start + length, rng.integers(start + length, 200), 200])
    pasted = pd.concat([whole[:at], whole[start : start + length], whole[at:]], ignore_index=True)
    for source in (pasted, write(pasted.to_csv())):
        with pytest.raises(InputError, match="pasted twice"):
            read_judgements(source)
    assert len(read_judgements(pasted.assign(trial=range(len(pasted)))).rows) == len(pasted)


@pytest.mark.parametrize("items", [2, 3, 4, 5, 8])
@pytest.mark.parametrize("sort", [False, True])
def test_few_items_repeat_honestly(items, sort):
    frame = judgements(np.random.default_rng(items), ["winner", "loser"], 5_000, items)
    frame = frame.sort_values(["winner", "loser"]) if sort else frame
    assert len(read_judgements(frame).rows) == 5_000


def one_list(rng, judges, pairs):
    """Judges who are not named, and mostly agree, go through the same pairs in the same order."""
    rows = [
        (f"p{i}", f"q{i}", (i + 1) % 2 if rng.random() < 0.05 else i % 2)
        for _ in range(judges)
        for i in range(pairs)
    ]
    return pd.DataFrame(rows, columns=["a", "b", "y_A"])


@pytest.mark.parametrize(("judges", "pairs"), [(2, 100), (3, 45), (30, 12), (30, 45)])
@pytest.mark.parametrize("seed", range(5))
def test_judges_may_go_through_one_list_of_pairs(judges, pairs, seed):
    frame = one_list(np.random.default_rng(seed), judges, pairs)
    assert len(read_judgements(frame).rows) == judges * pairs
    with pytest.raises(InputError, match="pasted twice"):
        read_judgements(pd.concat([frame, frame]))


def test_a_second_header_in_a_frame_parquet_or_json(inputs, tmp_path):
    frame = pd.read_csv(inputs / "joined-other-order.csv")
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.json", orient="records")
    clean = digest_evidence(read_judgements(inputs / "joined-other-order.csv"))
    for source in (frame, tmp_path / "a.parquet", tmp_path / "a.json"):
        assert digest_evidence(read_judgements(source)) == clean


@pytest.mark.parametrize("header", ["101,102,103", "103,102,101", "101,102,104"])
def test_a_second_header_is_no_draw(write, header):
    with pytest.raises(InputError, match="second header") as refusal:
        read_draws(write(f"101,102,103\n.1,.2,.3\n.2,.1,.3\n{header}\n.3,.2,.1"))
    assert refusal.value.row == 4


def test_a_copy_is_known_through_small_changes(inputs, write):
    rows = pd.read_csv(inputs / "clean.csv", dtype=object)
    outcome = rows.columns[-1]
    respelt, corrected = rows.copy(), rows.copy()
    respelt[outcome] += ".0"
    corrected.loc[100, outcome] = str(1 - int(rows.loc[100, outcome]))
    numbered = pd.concat([rows, rows], ignore_index=True).reset_index(names="Unnamed: 0")
    for text in (
        pd.concat([rows, respelt]).to_csv(index=False),
        pd.concat([rows, corrected]).to_csv(index=False),
        numbered.to_csv(index=False),
        numbered.to_csv(),
    ):
        with pytest.raises(InputError, match=r"Rows 362 to 721 .* pasted twice"):
            read_judgements(write(text))
