import csv
import io

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from cjlink.evidence import csv_text, read_draws, read_points
from cjlink.evidence.export import escaped, unescaped

AWKWARD = [
    *("=1+1", "+1", "-x", "-1", "-1+2", "@SUM(A1)", "'=1", "'tis", '\'"x"', "\t=1", " =2", "x\r"),
    *("\x1b[31mred", "\x9b2J", "\u202eabc", "<script>", "[red]x", "$x^$", "../x", 'a"b', "a;=1"),
    *("a,b", "a|b", "two\nlines", "NA", "007", "é", "e\u0301", "`x`"),
]


def test_awkward_ids_are_inert_and_read_back_exactly(write):
    text = csv_text(pd.DataFrame({"item_id": AWKWARD, "theta": -0.1}))
    for cell, theta in list(csv.reader(io.StringIO(text)))[1:]:
        assert cell == "-1" or cell[0] not in "=+-@ "
        assert cell.isprintable()
        assert theta == "-0.1"
    assert list(read_points(write(text))["item_id"]) == AWKWARD
    assert list(read_draws(write(csv_text(pd.DataFrame(0.5, [0, 1], AWKWARD))))) == AWKWARD


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text("'\"=-1\\u \n\x1b\x7fé", max_size=6))
def test_escaping_loses_nothing(text):
    assert unescaped(escaped(text)) == text


def test_users_apostrophes_are_left_alone(write):
    names = ["'tis", "'007", "O'Neil", "'", "=1+1"]
    assert list(read_points(write("item,theta\n" + ",1\n".join(names) + ",1"))["item_id"]) == names


def test_numbers_stay_numbers_and_missing_is_blank():
    frame = pd.DataFrame(
        {
            "x": [-(0.1 + 0.2), np.nan],
            "n": pd.array([-3, None], dtype="Int64"),
            "mixed": [-1e-20, None],
            "ok": [True, False],
        }
    )
    assert csv_text(frame) == "x,n,mixed,ok\n-0.30000000000000004,-3,-1e-20,True\n,,,False\n"
