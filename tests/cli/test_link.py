import os
import shlex
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from cjlink import load_link_session, read_judgements
from cjlink.evidence import read_items
from tests.folders import contents

JUDGE = ("--set", "judge.beta=0", "--set", "judge.epsilon=0", "--set", "priors.shape.sd=1")
HEADER = "observation_id,A_set,A_item,B_set,B_item,y_A\n"
GOOD = HEADER + "1,H,a,H,b,1\n2,S,c,S,d,0\n3,H,a,S,c,1\n4,S,d,H,b,1\n"


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def link(cjlink, tmp_path):
    def run(text, *options, status=0):
        (tmp_path / "rows.csv").write_text(text, "utf-8")
        hub = () if "--hub" in options else ("--hub", "H")
        return cjlink(
            "link", "rows.csv", *hub, "--estimator", "E3-MAP", *JUDGE, *options, status=status
        )

    return run


def test_the_example_links_near_its_truth_and_resumes(cjlink, tmp_path):
    _, _, *files, _, _ = shlex.split(cjlink("example", "my demo").out)
    command = ["link", *files, "--hub", "2024", "--estimator", "E3-EP", "--out", "my demo/link"]
    first = cjlink(*command, "--json").json
    before = contents(tmp_path)

    assert (first["contract"]["status"], first["contract"]["changes"]) == ("frozen", [])
    offset = first["links"][0]["offset"]
    assert offset["delta_lower"] < 0.6 < offset["delta_upper"]
    assert cjlink("show", "my demo/link", "--json").json == first == cjlink(*command, "--json").json
    assert contents(tmp_path) == before
    more = cjlink(*command[:2], "my demo/more.csv", *command[2:])
    assert "Where the 1,700 judgements went" in more.out
    assert "Judged enough?" in more.out


def test_without_an_estimator_the_choices_are_listed(cjlink):
    message = cjlink("link", "rows.csv", "--hub", "H", status=2).err
    assert "no default" in message
    assert message.index("E3-EP") < message.index("E3-MCMC") < message.index("E1")


@pytest.mark.parametrize(
    "text, options, message",
    [
        (GOOD + "5,H,a,S,c,maybe\n", (), "rows.csv, row 6: .*'maybe'"),
        (GOOD + "4,H,a,S,c,1\n", (), "rows.csv, row 6: .*'4'"),
        (GOOD, ("--hub", "X"), "rows.csv: The hub 'X' .* 'H', 'S'"),
        (GOOD, ("--spoke", "H"), "both the hub and a spoke"),
        ("winner,loser\na,b\n", (), "rows.csv: .*--items"),
        ("", (), "rows.csv: .*empty"),
        (GOOD, ("--set", "priors.ofset.sd=1"), "priors.ofset .* 'offset'"),
        (GOOD, ("--estimator", "E3-mpa"), "Did you mean 'E3-MAP'"),
        (GOOD, ("--jobs", "0"), "--jobs"),
        (GOOD, ("--draws", "file.csv"), "SET=FILE"),
    ],
)
def test_bad_input_exits_2_and_stores_nothing(link, text, options, message, tmp_path):
    refusal = link(text, *options, "--out", "out", status=2)
    assert pd.Series([refusal.err]).str.contains(message).all(), refusal.err
    assert (refusal.out, (tmp_path / "out").exists()) == ("", False)


def test_an_invalid_fit_exits_3_with_nulls(link):
    found = link(GOOD, "--set", "estimators.E3-MAP.max_iterations=1", "--json", status=3).json[
        "links"
    ][0]
    assert found["offset"]["delta_sd"] is found["items"][0]["rank_link"] is None


def test_a_spoke_without_cross_rows_is_not_linked(link, cjlink, tmp_path):
    printed = link(HEADER + "1,H,a,H,b,1\n2,S,c,S,d,0\n", "--out", "out").out
    (tmp_path / "pairs.csv").write_text("A_item,B_item\na,c\n")

    assert "S is not linked to H" in printed
    assert pd.read_csv("out/items.csv")["rank_link"].isna().all()
    assert pd.read_csv("out/offsets.csv")["delta_mean"].isna().all()
    assert ',"not linked",,' in cjlink("predict", "out", "pairs.csv").out
    assert cjlink("show", "out", "--json").json["links"][0]["items"][0]["rank_link"] in (1, 1.5, 2)


@pytest.mark.parametrize("name", ["<script>x", "=1+1", "[red]x", "$x^$", "../x", "\x1b[2Jx", "007"])
def test_names_stay_text(link, name, tmp_path):
    shown = link(GOOD.replace(",S,", f",{name},").replace(",c,", f",{name},"), "--out", "out").out

    assert name.replace("\x1b", "\\x1b") in shown
    assert "\x1b" not in shown + (tmp_path / "out/items.csv").read_text("utf-8")
    assert not pd.read_csv("out/items.csv", dtype=str)["item_id"].str.startswith("=").any()
    assert [name, name] in read_items("out/items.csv")[["set_id", "item_id"]].to_numpy().tolist()
    assert name in load_link_session("out").links[0].spoke_items
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "rows.csv"]


def test_a_fixed_spread_that_the_data_contradict_is_pointed_out(link):
    from tests.workloads import standard

    for sd, warned in ((1, False), (2.5, True)):
        printed = link(standard(80, sd=sd).frame.to_csv(index=False)).out
        assert ("spread clearly more" in printed) == warned


def test_contract_commands(cjlink, tmp_path):
    text = cjlink("contract", "show", "standard@1").out.replace("id: standard", "id: copy")
    (tmp_path / "copy.yaml").write_text(text, "utf-8")

    assert (
        cjlink("contract", "freeze", "copy.yaml", "--json").json["contract"]["status"] == "frozen"
    )
    changes = cjlink("contract", "diff", "standard@1", "copy.yaml", "--json").json["changes"]
    assert changes == [{"key": "id", "old": "standard", "new": "copy"}]
    assert cjlink("contract", "list", "--json").json["default"] == "standard@3"
    assert "joint_offset@1" in cjlink("plugins", "list").out


def test_help_loads_no_numerics():
    code = "import sys, cjlink.cli; cjlink.cli.main(['--help']); assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_ctrl_c_stops_cleanly(jobs, tmp_path):
    (tmp_path / "rows.csv").write_text(GOOD)
    endless = [
        "--estimator",
        "E3-MCMC",
        "--set",
        "estimators.E3-MCMC.draws=5000000",
        "--jobs",
        jobs,
    ]
    command = [sys.executable, "-m", "cjlink", "link", "rows.csv", "--hub", "H", *JUDGE, *endless]
    with subprocess.Popen(
        [*command, "--out", "out"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A test run that was started in the background ignores Ctrl-C, and would pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (tmp_path / "out").exists() and process.poll() is None:
            time.sleep(0.05)
        time.sleep(4)
        os.killpg(process.pid, signal.SIGINT)
        message = process.communicate(timeout=120)[1]
    assert (process.returncode, "Traceback" in message) == (130, False), message
    assert not (tmp_path / "out").exists()
    assert len(read_judgements("rows.csv").rows) == 4


def test_a_closed_pipe_or_a_plain_terminal_loses_nothing(tmp_path):
    (tmp_path / "rows.csv").write_text(GOOD)
    command = [sys.executable, "-m", "cjlink", "link", "rows.csv", "--hub", "H", *JUDGE]
    command += ["--estimator", "E3-MAP", "--out", "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()
    assert (tmp_path / "out/report.html").exists()

    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    shown = subprocess.run(command, env=ascii_only, capture_output=True, check=True)
    assert b"bias \\u03b2" in shown.stdout
