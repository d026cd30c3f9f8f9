"""Each file of tests/inputs gives the right value through the commands."""

import numpy as np
import pandas as pd
import pytest

from cjlink import Bank, btl_equate
from cjlink.equating import read_bank, write_bank
from cjlink.errors import InputError

CLEAN, WINNER_FIRST = 1.95, 1.92
TIES_LEFT_OUT = "--contract", "standard@1"


def offset(found):
    return found["links"][0]["offset"]["delta_mean"]


def fates(found):
    return {fate["code"]: fate["judgements"] for fate in found["evidence"]["fates"]}


@pytest.mark.parametrize(
    ("file", "options", "expected", "left_out", "ties"),
    [
        ("clean.csv", (), CLEAN, {}, 0),
        ("winner-first.csv", (), WINNER_FIRST, {}, 0),
        ("joined-other-order.csv", (), WINNER_FIRST, {}, 0),
        ("marked-invalid.csv", (), CLEAN, {"marked_invalid": 40}, 0),
        ("marked-excluded.csv", (), CLEAN, {"marked_excluded": 40}, 0),
        ("frequency-is-no-count.csv", ("--columns", "count=none"), CLEAN, {}, 0),
        ("self-pairs.csv", (), CLEAN, {"self_pair": 3}, 0),
        ("zero-is-a-draw.csv", (), CLEAN, {}, 12),
        ("zero-is-a-draw.csv", ("--outcomes", "first=1,second=2,tie=0"), CLEAN, {}, 12),
        ("home-away-draw.csv", (), CLEAN, {}, 12),
        ("two-scores.csv", (), CLEAN, {}, 12),
    ],
)
def test_the_offset_and_every_row(linked, inputs, file, options, expected, left_out, ties):
    found = linked(inputs / file, *options, *TIES_LEFT_OUT)
    reading = found["evidence"]["reading"]
    assert offset(found) == pytest.approx(expected, abs=0.006)
    assert (reading["left_out"], fates(found).get("tie", 0)) == (left_out, ties)
    assert reading["input_rows"] == sum(fates(found).values()) + sum(left_out.values())


def test_exchanged_codes_reverse_the_offset(linked, inputs):
    found = linked(
        inputs / "home-away-draw.csv", "--outcomes", "first=A,second=H,tie=D", *TIES_LEFT_OUT
    )
    assert offset(found) == pytest.approx(-CLEAN, abs=0.006)


def test_what_is_refused(linked, inputs):
    assert "363 to 722 repeat" in linked(inputs / "pasted-twice.csv", status=2)
    assert "'frequency' a count" in linked(inputs / "frequency-is-no-count.csv", status=2)
    said = linked(inputs / "clean.csv", "--items", inputs / "items-disagree.csv", status=2)
    assert all(name in said for name in ("'s-0", "'S'", "'H'"))


def test_commas_in_names(linked, inputs):
    found = linked(inputs / "commas-in-names.csv", "--items", inputs / "commas-in-names-items.csv")
    assert offset(found) == pytest.approx(offset(linked(inputs / "winner-first.csv")), abs=0.006)


def test_cyrillic_is_read_and_its_encoding_named(linked, cjlink, inputs, tmp_path):
    found = linked(inputs / "cyrillic-windows.csv", "--out", tmp_path)
    assert "Сочинение 0" in [item["item_id"] for item in found["links"][0]["items"]]
    assert "cp1251" in cjlink("show", tmp_path).out
    assert "cyrillic-windows.csv was read as cp1251" in (tmp_path / "report.html").read_text(
        "utf-8"
    )


def test_ties_beside_counts(cjlink, inputs):
    file = inputs / "counts-with-ties.csv"
    side = cjlink("equate", file, file, "--jobs", 1, "--json").json["sides"][0]
    assert (side["n_comparisons"], side["left_out"]) == (33, {})
    side = cjlink("equate", file, file, "--ties=drop", "--jobs", 1, "--json").json["sides"][0]
    assert (side["n_comparisons"], side["left_out"]) == (24, {"ties": 9})


def test_only_ties(linked, cjlink, clean_rows, tmp_path):
    rows, file = clean_rows, tmp_path / "ties.csv"
    rows.assign(y_A=0.5).to_csv(file, index=False)
    assert "Every outcome is a tie" in linked(file, status=2)
    rows.assign(y_A=rows["y_A"].mask(rows["A_set"] != rows["B_set"], 0.5)).to_csv(file, index=False)
    assert "only ties" in cjlink("link", file, "--hub", "H", "--estimator", "E1").out


@pytest.mark.parametrize("name", ["bank.csv", "bank-german.csv", "bank-01.csv"])
def test_a_banks_flags(cjlink, inputs, name):
    files = inputs / "bank" / name, inputs / "bank/second.csv"
    found = cjlink("equate", *files, "--contract=standard@2", "--jobs", 1, "--json").json
    assert found["shift"] == pytest.approx(0.41, abs=0.005)
    side = found["sides"][0]
    reading = side["reading"]
    assert reading["input_rows"] == len(side["objects"]) + reading["left_out"]["extreme"]


def test_flags_of_a_bank_in_python():
    table = pd.DataFrame({"object": list("abc"), "location": 1.0, "extreme": ["WAHR", None, "no"]})
    assert list(Bank(table).table["object"]) == ["b", "c"]
    with pytest.raises(InputError, match="neither true nor false"):
        Bank(table.assign(extreme="perhaps"))


def test_a_reference_item_is_no_anchor(cjlink, inputs, tmp_path):
    files = inputs / "abilities-1.csv", inputs / "abilities-2.csv"
    found = cjlink("equate", *files, "--out", tmp_path / "out", "--json").json
    assert (found["shift"], found["shift_se"]) == (pytest.approx(7 * 0.6 / 8), None)
    assert "reference item" in found["notes"][1]
    cjlink("verify", tmp_path / "out", "--jobs", 1)
    write_bank(read_bank(files[0]), tmp_path / "again.csv")
    assert read_bank(tmp_path / "again.csv").reference_item == "a"
    assert btl_equate(*(Bank(read_bank(file).table) for file in files)).shift == 0


def test_which_item_is_the_reference_changes_no_test():
    random, names = np.random.default_rng(0), list("abcdef")
    locations, variances = random.normal(size=(2, 6)), random.uniform(0.02, 0.1, 6)

    def bank(location, reference):
        contrast = np.eye(6) - np.eye(6)[reference]
        covariance = pd.DataFrame(contrast * variances @ contrast.T, names, names)
        table = pd.DataFrame({"object": names, "location": contrast @ location})
        return read_bank(table, covariance=covariance)

    one, other = (btl_equate(bank(locations[0], at), bank(locations[1], 0)) for at in (0, 3))
    assert one.shift_se > 0
    assert list(one.table["p"]) == pytest.approx(list(other.table["p"]))


@pytest.mark.parametrize("digits", [20, 400])
def test_a_huge_m(cjlink, inputs, digits):
    files = inputs / "abilities-1.csv", inputs / "abilities-2.csv"
    assert "past the limit" in cjlink("equate", *files, "--m", "9" * digits, status=2).err


def test_write_bank_keeps_the_file_that_was_there(inputs, tmp_path):
    first, second = (read_bank(inputs / f"abilities-{n}.csv") for n in (1, 2))
    file = tmp_path / "bank.csv"
    for _ in range(2):
        write_bank(first, file)
    file.write_text(edited := file.read_text().replace("-0.4", "-0.5"))
    with pytest.warns(UserWarning, match="bank-kept.csv"):
        write_bank(second, file)
    assert read_bank(file).table.equals(second.table)
    assert (tmp_path / "bank-kept.csv").read_text() == edited
    with pytest.raises(InputError, match="not a file"):
        write_bank(first, tmp_path)


def test_a_recentred_reference_item_is_no_anchor(inputs):
    tables = [pd.read_csv(inputs / f"abilities-{n}.csv") for n in (1, 2)]
    banks = [read_bank(x.assign(ability=x["ability"] - x["ability"].mean())) for x in tables]
    assert [bank.reference_item for bank in banks] == ["a", "a"]
    assert btl_equate(*banks).shift == pytest.approx(0)


@pytest.fixture
def fit(cjlink, inputs, tmp_path):
    def run(labels, *options, status=0):
        grades = inputs / "grades"
        files = grades / "hub.csv", "--labels", grades / labels, "--out", tmp_path / labels
        found = cjlink("rubric", "fit", *files, "--no-draws", *options, "--json", status=status)
        return found.err if status else found.json

    return run


def test_two_columns_that_could_be_the_label(fit, inputs):
    file = "grade-and-rubric-score.csv"
    assert "--label-column" in fit(file, status=2)
    found = fit(file, "--label-column", "rubric_score")
    expected = pd.read_csv(inputs / "grades" / file, dtype=str).set_index("item")["rubric_score"]
    assert {item["item_id"]: item["label"] for item in found["items"]} == expected.to_dict()


def test_half_marks(fit):
    assert fit("half-marks.csv")["levels"] == ["1", "1.5", "2", "2.5"]


def test_a_code_for_absence(fit):
    coded, blank = fit("absent-99.csv", "--missing", 99, "--missing", -1), fit("absent-blank.csv")
    assert coded["reference_digest"] == blank["reference_digest"]
