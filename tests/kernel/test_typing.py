"""A contract or protocol never freezes another number than was typed."""

import shutil
from pathlib import Path

import pytest

from cjlink.errors import InputError
from cjlink.kernel.contract import freeze_contract
from cjlink.kernel.typed import typed
from cjlink.kernel.yaml_text import parse_yaml, read_yaml
from cjlink.workflows.folders import load_contract
from cjlink.workflows.preregistration.inputs import load_study

TYPING = Path(__file__).parents[1] / "inputs/typing"
HEAD = "id: w\nversion: 1\nextends: standard@1\n"


@pytest.fixture
def write(tmp_path):
    def save(text):
        (tmp_path / "mine.yaml").write_text(text)
        return tmp_path / "mine.yaml"

    return save


@pytest.mark.parametrize(
    ("name", "line", "says"),
    [
        ("protocol-no-space", 13, "`items: 25`"),
        ("protocol-decimal-comma", 13, "decimals with a point"),
        ("protocol-grid", 14, "its comma would make two values"),
        ("protocol-thousands", 15, "could be 2 or 2000"),
        ("contract-thousands", 7, "could be 1 or 1000"),
        ("contract-swallowed", 6, "`priors:` is indented under reason"),
        ("contract-tab", 7, "no tab at column 10"),
    ],
)
def test_a_slip_is_refused_at_its_line(tmp_path, name, line, says):
    path = Path(shutil.copy(TYPING / f"{name}.yaml", tmp_path))
    with pytest.raises(InputError, match=says) as refusal:
        freeze_contract(path) if "contract" in name else load_study(path, tmp_path)
    assert (refusal.value.file, refusal.value.row) == (path, line)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "value",
    [
        *("[500, 1,000]", "[1,000]", "[500, 1,500]", "[0,5, 1,5]", "[0,25]", "[0,05,0,1]"),
        *("{sd:1}", "{mean: 0, sd: 2,5}", "{about: one, two}", '"\\ud800"'),
        *("|\n  Why.\n  seed: 3", ">\n  Why.\n    grid: {cross: [1, 2]}  # new"),
        *(">-\n  Why.\n  priors:{offset:{sd:1}}", ">-\n  Why.\n  Priors:", "|\n  Why.\n  seed:3"),
    ],
)
def test_other_slips_are_refused(write, value):
    with pytest.raises(InputError) as refusal:
        read_yaml(write(f"id: w\nkey: {value}\n"))
    assert refusal.value.row == 2 + value.count("\n")


@pytest.mark.parametrize(
    ("value", "read"),
    [
        ("[50,150]", ["50", "150"]),
        ("[0,0.5,1]", ["0", "0.5", "1"]),
        ("[0, 5]", ["0", "5"]),
        ("[E1,E2, E3]", ["E1", "E2", "E3"]),
        ("{items: , plugin: 'a:b'}", {"items": "", "plugin": "a:b"}),
        (">-\n  See\n  doi:10.1/x", "See doi:10.1/x"),
        ('{"sd":1}', {"sd": "1"}),
        (">-\n  Note: a new\n  design: two sets of 25", "Note: a new design: two sets of 25"),
    ],
)
def test_what_is_typed_rightly_is_read(write, value, read):
    assert read_yaml(write(f"key: {value}\n")) == {"key": read}


def test_a_frozen_file_is_not_doubted(write):
    path = write("grid: [0,5]\nreason: >-\n  It is as\n  follows:\n")
    path.with_suffix(".lock").touch()
    assert read_yaml(path) == {"grid": ["0", "5"], "reason": "It is as follows:"}
    assert parse_yaml("[0,5]", "--set") == ["0", "5"]


def test_whole_numbers_may_have_a_point(write):
    assert [typed(text, int) for text in ("5", "5.0", "5.00", "5e0")] == [5] * 4
    assert [typed(text, float) for text in ("1.010", "0.000", "1000.000")] == [1.01, 0, 1000]
    text = HEAD + "reason: test\npriors: {offset: {sd: 5}}\n"
    frozen = freeze_contract(write(text))
    for spelling in ("5.0", "5.000"):
        assert load_contract(write(text.replace("5}", spelling + "}"))).digest == frozen.digest


def test_a_wrong_value_or_key_names_its_line(write):
    for fault in ("sd: 0,2", "sdd: 2", "sd: -1"):
        with pytest.raises(InputError) as refusal:
            load_contract(write(HEAD + f"reason: test\npriors:\n  offset:\n    {fault}\n"))
        assert refusal.value.row == 7
