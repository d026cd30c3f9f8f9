"""A heading or an option that could mean two things is asked about."""

from itertools import permutations

import pandas as pd
import pytest

from cjlink.errors import InputError
from cjlink.evidence import read_judgements, read_labels


def test_marks_do_not_displace_the_decision(write):
    file = write("a,b,score_a,score_b,decision\np,q,29,10,B\nq,r,10,26,A")
    with pytest.raises(InputError, match="'decision'"):
        read_judgements(file)
    assert list(read_judgements(file, columns={"winner": "decision"}).rows["y_A"]) == [0, 1]
    scores = {"score_a": "score_a", "score_b": "score_b"}
    assert list(read_judgements(file, columns=scores).rows["y_A"]) == [1, 0]
    for text in ("judge,a,b,score_a,score_b\nj,p,q,2,1", "cup,a,b,goals_a,goals_b\nFA,p,q,2,1"):
        assert list(read_judgements(write(text)).rows["y_A"]) == [1]


@pytest.mark.parametrize(
    "text",
    [
        "observation_id,a,b,y_a,Freq\n1,p,q,1,440\n2,q,r,0,880",
        "observation_id,a_set,a,b_set,b,y_a,count\n1,H,p,H,q,1,780\n2,H,q,H,r,0,609",
        "a,b,y_a,count\np,q,1,780\nq,r,0,609",
        "judge,winner,loser,count\nj,p,q,1\nj,q,r,2",
    ],
)
def test_a_name_alone_makes_no_count(write, text):
    with pytest.raises(InputError, match="a count"):
        read_judgements(write(text))


@pytest.mark.parametrize("heading", ["Number of votes", "n_matches", "Anzahl"])
def test_a_tally_is_known_by_its_shape_under_any_heading(heading):
    tally = pd.DataFrame(permutations("pqrs", 2), columns=["winner", "loser"])
    tally[heading] = [3, 9, 4] * 4
    with pytest.raises(InputError, match=f"'{heading}' a count"):
        read_judgements(tally)
    assert read_judgements(tally, columns={"count": heading}).rows["count"].sum() == 64
    assert read_judgements(tally, columns={"count": "none"}).rows["count"].sum() == 12
    with_a_repeat = pd.concat([tally, tally[:1]])
    assert read_judgements(with_a_repeat).reading.unused_columns == (heading,)


def test_two_encodings_that_are_read_as_one_split_no_name(tmp_path):
    files = [tmp_path / "windows.csv", tmp_path / "mac.csv"]
    files[0].write_bytes("winner,loser\nRenée,Ben\n".encode("cp1252"))
    files[1].write_bytes("winner,loser\nAmy,Renée\n".encode("mac_roman"))
    with pytest.raises(InputError, match=r"are one name.*Save each file as UTF-8"):
        read_judgements(files, encoding="cp1252")


def test_our_own_rows_keep_their_counts(write):
    rows = read_judgements(write("a,b,win1,win2\np,q,3,2")).rows
    assert list(read_judgements(rows).rows["count"]) == [3, 2]


@pytest.mark.parametrize("heading", ["n_ties", "nties", "drawn"])
def test_other_headings_count_ties_only_beside_wins(write, heading):
    rows = read_judgements(write(f"a,b,win1,win2,{heading}\np,q,3,2,4")).rows
    assert list(rows["count"]) == [3, 2, 4]
    assert list(read_judgements(write(f"winner,loser,{heading}\np,q,1")).rows["y_A"]) == [1]


def test_a_comma_in_a_code_for_absence(write):
    file = write("item;label\np;99\nq;98\nr;1\ns;9,5")
    for codes in ("99,98", "absent, ill"):
        with pytest.raises(InputError, match="each code on its own"):
            read_labels(file, missing=codes)
    assert list(read_labels(file, missing=[99, 98, "9,5"])["item_id"]) == ["r"]


def test_our_own_grades_are_no_labels(write):
    file = write("item,grade,median_label,modal_label,mine\np,A,A,A,B")
    for column in (None, "grade", "modal_label"):
        with pytest.raises(InputError, match="cjlink wrote"):
            read_labels(file, label_column=column)
    assert list(read_labels(file, label_column="mine")["label"]) == ["B"]


@pytest.mark.parametrize(("named", "other"), [("1.0", "1"), ("A", "a")])
def test_a_short_value_spelt_another_way(write, named, other):
    with pytest.raises(InputError, match="looks like one that was named"):
        read_judgements(
            write(f"winner,loser,task\np,q,{named}\nq,r,{other}"), where={"task": named}
        )


def test_spaces_after_a_quoted_cell(write):
    rows = read_judgements(write('winner,loser\n"p, x" ,q\n"a"" ,b", "p, x"  \nq,"p, x" ')).rows
    assert list(rows["A_item"]) == ["p, x", 'a" ,b', "q"]
    assert list(rows["B_item"]) == ["q", "p, x", "p, x"]


def test_a_list_or_an_object_is_no_id(write):
    frame = pd.DataFrame({"winner": ["[1]", "{q}"], "loser": ["{q}", "r"]})
    for source in (write(frame.to_json()), frame.assign(winner=[["p"], ["q"]])):
        with pytest.raises(InputError, match="not an ID"):
            read_judgements(source)
    assert len(read_judgements(write(frame.to_json(orient="records"))).rows) == 2
