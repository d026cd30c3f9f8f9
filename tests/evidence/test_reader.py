import gzip
import io
import unicodedata
import zipfile

import openpyxl
import pandas as pd
import pytest

from cjlink.errors import InputError
from cjlink.evidence import read_judgements, read_points, read_table
from cjlink.evidence.formats import lines
from cjlink.model import limits

CLEAN = "item,set,theta\nZoë,H,-0.25\n007,H,1.5\nNA,S,2\n"
POINTS = [["H", "Zoë", -0.25], ["H", "007", 1.5], ["S", "NA", 2.0]]
ROWS = [["item", "set", "theta"], ["Zoë", "H", -0.25], ["007", "H", 1.5], ["NA", "S", 2]]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("-0.25", '"-0,25"').replace("1.5", '"1,5"'),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "padded": CLEAN.replace(",", "  ,"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "minus sign": CLEAN.replace("-", "−"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "titles": "Scores, summer; final\nBy,me,today\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "headings": CLEAN.replace("item,set,theta", " Item ID ,SET,Theta"),
    "joined exports": CLEAN.replace("NA", "\ufeffitem,set,theta\nNA"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "write.csv": '"","item","set","theta"\n"1","Zoë","H",-0.25\n"2","007","H",1.5\n"3","NA","S",2',
    "write.table": '"item" "set" "theta"\n"1" "Zoë" "H" -0.25\n"2" "007" "H" 1.5\n"3" "NA" "S" 2',
    "json lines": pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_json(orient="records", lines=True),
    "json array": pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_json(orient="records", indent=1),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "one padded cell": CLEAN.replace("007,H", ' "007",H '),
    "excel": workbook(notes=[["Read me"]], data=[["Title"], [], *([None, *r] for r in ROWS)]),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_everyday_variants_give_the_clean_result(write, name):
    assert read_points(write(VARIANTS[name])).to_numpy().tolist() == POINTS


def test_rows_are_numbered_as_a_spreadsheet_shows_them(write):
    assert list(read_table(write('Title\n\nx,y,z\n1,"two\nlines",3\n\n4,5,6')).rows) == [4, 6]
    assert list(read_table(write('{"x": 1}\n\n{"y": 2.0}')).rows) == [1, 3]


def test_an_encoding_can_be_named(write):
    file = write("item,theta\n作文,1".encode("shift_jis"))
    assert list(read_points(file, encoding="shift_jis")["item_id"]) == ["作文"]
    for encoding, says in [("utf-8", "not utf-8"), ("klingon", "no encoding")]:
        with pytest.raises(InputError, match=says):
            read_points(file, encoding=encoding)


@pytest.mark.parametrize(
    ("content", "row", "says"),
    [
        ("item;theta\np;1,234\nq;2", 2, "decimal or thousands"),
        ("item;theta\np;1.5\nq;2,5", 3, "comma among decimal points"),
        ("item,theta\np,1\nq,2,5", 3, "3 cells"),
        ("item,theta\np,inf", 2, "not a finite number"),
        ('item,theta\np,1\n"q,2\nr,3', 3, "quotation mark"),
        ('{"item": "p"}\n{"item"', 2, "JSON object"),
        ('{"item": ' + "[" * 100_000, 1, "JSON object"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\0", None, "Save it as"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], None, "cut short"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504), None, "Save it as"),
        (bytes(4096), None, "only NUL bytes"),
        (CLEAN.encode() * 50 + bytes(3), None, "NUL bytes"),
        (b"PAR1\0broken", None, "damaged"),
        ('[{"item": "p", "theta": 1}, 7]', 2, "JSON object"),
        ('[{"item": "p", "theta": 1}', 2, "JSON object"),
        ('{"item": "p", "theta": 1}\n{"item": "q\\ud83d", "theta": 2}', 2, "lone surrogate"),
        (b"PK\x03\x04broken", None, "damaged"),
        (workbook(one=ROWS, two=ROWS), None, "'one', 'two'"),
    ],
    ids=range(18),
)
def test_what_cannot_be_read_says_why(write, content, row, says):
    file = write(content)
    with pytest.raises(InputError, match=says) as refusal:
        read_points(file)
    assert (refusal.value.file, refusal.value.row) == (str(file), row)


def test_what_is_not_a_file_says_so(tmp_path):
    for source, says in [(tmp_path, "folder"), (tmp_path / "x", "no such file"), (7, "DataFrame")]:
        with pytest.raises(InputError, match=says):
            read_judgements(source)


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (limits, "FILE_BYTES"),
        (limits, "ROWS"),
        (limits, "ITEMS"),
        (limits, "CELLS"),
        (lines, "LINES"),
    ],
)
def test_each_limit_is_held(write, monkeypatch, module, limit):
    file = write("won,lost" + "".join(f"\np{i},q" for i in range(20)))
    monkeypatch.setattr(module, limit, 10)
    with pytest.raises(InputError, match="past the limit") as refusal:
        read_judgements(file)
    assert refusal.value.file == str(file)


def test_a_workbook_is_measured_before_it_is_parsed(write, monkeypatch):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", b"<row></row>" * (limits.ROWS + 100))
    with pytest.raises(InputError, match="rows is past the limit"):
        read_table(write(stream.getvalue()))
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacked bytes"):
        read_table(write(stream.getvalue()))


def test_line_ends_within_cells_are_not_counted_as_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("cjlink.evidence.formats.delimited.LINES", 4)
    monkeypatch.setattr("cjlink.model.limits.ROWS", 3)
    path = tmp_path / "long.csv"
    path.write_text("item,essay\n" + 'p,"one\ntwo\nthree"\n' * 3)
    assert len(read_table(path)) == 3
    path.write_text("item,essay\n" + 'p,"one\ntwo"\n' * 6)
    with pytest.raises(InputError, match="6 rows is past the limit"):
        read_table(path)
