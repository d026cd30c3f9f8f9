import gzip
import io
import json
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest

from cjlink.errors import InputError
from cjlink.evidence import read_judgements, read_labels, read_points, read_table
from cjlink.evidence.formats import json_records
from cjlink.model import limits


def formula_book(saved, settings=""):
    """A workbook whose cell C3 is a formula, with `saved` as the rest of its XML."""
    book = openpyxl.Workbook()
    for row in (["a", "b", "y_A"], ["p", "q", 1], ["q", "r", 77], ["r", "p", 0]):
        book.active.append(row)
    plain = io.BytesIO()
    book.save(plain)
    out = io.BytesIO()
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(out, "w") as new:
        for name in old.namelist():
            xml = old.read(name).decode().replace('t="n"><v>77</v>', saved)
            new.writestr(name, xml.replace('fullCalcOnLoad="1"', settings))
    return out.getvalue()


@pytest.mark.parametrize(
    "book",
    [
        formula_book("><f>C2</f><v/>"),
        formula_book("><f>C2</f>"),
        formula_book("><f>C2</f><v>0</v>", 'fullCalcOnLoad="1"'),
    ],
    ids=["empty", "absent", "placeholder"],
)
def test_a_formula_without_its_value_is_no_skipped_row(write, book):
    with pytest.raises(InputError, match=r"row 3.*formula that was saved without its value"):
        read_judgements(write(book))


@pytest.mark.parametrize(
    ("saved", "outcome"), [("><f>C4</f><v>0</v>", "win"), ('t="str"><f>""</f><v></v>', "skipped")]
)
def test_a_formula_with_its_value_is_read(write, saved, outcome):
    assert read_judgements(write(formula_book(saved))).rows["outcome"][1] == outcome


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "Rédaction de Zoë"),
        ("cp1251", "Сочинение"),
        ("cp1253", "Έκθεση μαθητή"),
        ("gb18030", "学生的作文"),
        ("cp932", "これは生徒が書いた作文です"),
        ("cp949", "학생의 작문"),
        ("utf-16", "µ"),
    ],
)
def test_encodings_are_detected_and_named(write, encoding, words):
    text = "item,theta\n" + "".join(f"{words} {i},{i}\n" for i in range(20))
    points = read_points(write(text.encode(encoding)))
    assert (points["item_id"][0], points.attrs) == (f"{words} 0", {"encoding": encoding})


def test_utf_8_is_found_however_late_it_shows(write):
    table = read_table(write("item,theta\n" + "p,1\n" * 60_000 + "µ1,2"))
    assert (table.cells[-1, 0], table.encoding) == ("µ1", "utf-8")


@pytest.mark.parametrize("marked", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_overrules_a_named_encoding(write, marked):
    file = write("won,lost\nЯ,Ю".encode("cp1251"))
    items = "item,set\nЯ,H\nЮ,S".encode(marked)
    evidence = read_judgements(file, items=write(items), encoding="cp1251")
    assert list(evidence.items["item_id"]) == ["Я", "Ю"]
    assert evidence.reading.encodings[0] == (file.name, "cp1251")


def test_control_characters_are_text(write):
    assert read_table(write("item,theta\n\x1b[2Jé,1\x1a")).cells.tolist() == [["\x1b[2Jé", "1"]]


def test_semicolons_win_over_commas_without_a_header(write):
    file = write("Ng, A;Li, B\nLi, B;Ng, A\nNg, A;Li, B")
    evidence = read_judgements(file, columns={"winner": "1", "loser": "2"})
    assert evidence.item_ids("") == ["Li, B", "Ng, A"]


@pytest.mark.parametrize("as_lines", [False, True])
def test_nested_json_counts_only_its_records(write, monkeypatch, as_lines):
    turns = [{"role": "user", "content": "{a, b} [c]\u2028"}] * 5
    records = [
        {"model_a": f"p{i}", "model_b": "q", "winner": "tie", "talk": turns} for i in range(9)
    ]
    lines = [json.dumps(record, ensure_ascii=False) for record in records]
    file = write("\n".join(lines) if as_lines else f"[{', '.join(lines)}]\n")
    monkeypatch.setattr(limits, "ROWS", 10)
    monkeypatch.setattr(limits, "CELLS", 50)
    monkeypatch.setattr(json_records, "CELL_CHARACTERS", 400)
    assert list(read_judgements(file).rows["A_item"]) == [f"p{i}" for i in range(9)]


def test_parquet(write, monkeypatch):
    pytest.importorskip("pyarrow")
    marks = pd.array([2**60 + 1, None], dtype="Int64")
    file = write(pd.DataFrame({"grade": marks}, index=["007", "q"]).to_parquet())
    assert read_labels(file).to_numpy().tolist() == [["", "007", str(2**60 + 1)]]
    monkeypatch.setattr(limits, "ROWS", 1)
    with pytest.raises(InputError, match="past the limit"):
        read_labels(file)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        read_labels(file)


def test_gzip_is_unpacked_only_up_to_the_limit(write, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    with pytest.raises(InputError, match="Unpacked"):
        read_table(write(gzip.compress(b"p,q\n" * 1000)))


def test_importing_the_readers_loads_no_detector_or_format():
    slow = {"chardet", "clevercsv", "openpyxl", "pyarrow.parquet"}
    code = f"import sys, cjlink.evidence; sys.exit(bool({slow} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
