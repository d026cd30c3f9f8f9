"""The commands freeze what was typed, and show it."""

import json
import re
import shutil

import pandas as pd
import pytest

CONTRACT = "id: w\nversion: 1\nextends: standard@1\nreason: A test.\n"


@pytest.fixture
def protocol(inputs):
    return (inputs / "typing/protocol-no-space.yaml").read_text().replace(":25", ": 25")


@pytest.fixture
def freeze(cjlink, tmp_path):
    def run(kind, text, name="mine.yaml", status=0):
        (tmp_path / name).write_text(text)
        found = cjlink(kind, "freeze", tmp_path / name, "--json", status=status)
        assert (tmp_path / name).with_suffix(".lock").exists() == (status == 0)
        return (
            found.err if status else {x["key"]: (x["old"], x["new"]) for x in found.json["changes"]}
        )

    return run


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("protocol-no-space", 13),
        ("protocol-decimal-comma", 13),
        ("protocol-grid", 14),
        ("protocol-thousands", 15),
        ("contract-thousands", 7),
        ("contract-swallowed", 6),
        ("contract-tab", 7),
    ],
)
def test_a_slip_is_refused_at_its_line(freeze, inputs, name, line):
    text = (inputs / f"typing/{name}.yaml").read_text()
    assert f"row {line}:" in freeze("study" if "protocol" in name else "contract", text, status=2)


@pytest.mark.parametrize("size", ["1.500", "1.250", "2.000"])
def test_a_sample_size_with_a_point_for_thousands(freeze, size):
    text = f"{CONTRACT}gates:\n  mcmc_audit: {{min_ess_bulk: {size}}}\n"
    assert "row 6:" in freeze("contract", text, status=2)


def test_a_contract_shows_what_differs_from_its_parent(freeze, cjlink, tmp_path):
    text = f"{CONTRACT}gates:\n  mcmc_audit: {{min_ess_bulk: 1500, max_rhat: 1.015}}\n"
    changes = freeze("contract", text)
    assert changes.pop("gates.mcmc_audit.min_ess_bulk") == (1000, 1500)
    assert list(changes) == ["gates.mcmc_audit.max_rhat"]
    child = "id: w\nversion: 2\nextends: w@1\nreason: Again.\nevidence: {ties: half}\n"
    assert freeze("contract", child, "child.yaml") == {"evidence.ties": ("drop", "half")}
    assert "evidence.ties" in cjlink("contract", "freeze", tmp_path / "child.yaml").out


def test_a_protocol_shows_what_differs_from_the_defaults(freeze, protocol):
    changes = freeze("study", protocol)
    assert changes["arms.classes.simulator.items"] == (50, 25)
    assert changes["arms.classes.grid.cross"] == (None, [50, 150])
    assert changes["decision.estimator.prefer.0.margin"] == (0, 0.01)
    assert "arms.classes.simulator.epsilon" not in changes
    child = (
        "version: 2\nextends: mine.yaml\nreason: Again.\nseed: 2\narms:\n  classes:\n    about:\n"
    )
    assert freeze("study", child, "child.yaml")["seed"] == (1, 2)


def test_an_unknown_key_with_no_value(freeze, protocol):
    said = freeze("study", protocol.replace("items: 25", "itms: "), status=2)
    assert "row 13: arms.classes.simulator.itms" in said


def test_a_real_arm_is_filtered(cjlink, freeze, clean_rows, protocol, tmp_path):
    def arm(files):
        real = f"files: {{{files}, hub: H, spoke: S}}\n    split: {{}}"
        text = protocol.replace("simulator: {plugin: two_sets@1, items: 25}", real)
        return text.replace("[50, 150]", "[10]").partition("decision:")[0]

    def locked(name):
        return json.loads((tmp_path / f"{name}.lock").read_text())["content"]

    clean = clean_rows.assign(judge="Bo", task="essay")
    rows = pd.concat([clean, clean[:5].assign(judge="Ann"), clean[5:9].assign(task="poem")])
    rows.assign(y_A=rows["y_A"].map({1: "L", 0: "R"})).to_csv(tmp_path / "all.csv", index=False)
    clean.to_csv(tmp_path / "clean.csv", index=False)
    options = "outcomes: {first: L, second: [R]}, where: {task: essay}, exclude_judges: [Ann]"
    for _ in range(2):
        freeze("study", arm(f"judgements: all.csv, {options}"))
    freeze("study", arm("judgements: clean.csv"), "clean.yaml")
    assert locked("mine")["pinned"]["data"] == locked("clean")["pinned"]["data"]
    assert not {"outcomes", "where", "exclude_judges"} & set(
        locked("clean")["arms"]["classes"]["files"]
    )

    shutil.copy(tmp_path / "all.csv", tmp_path / "clean.csv")
    child = "version: 2\nextends: clean.yaml\nreason: Again.\n"
    child += f"arms: {{classes: {{files: {{{options}}}}}}}"
    assert freeze("study", child, "child.yaml")["arms.classes.files.exclude_judges"] == (
        None,
        ["Ann"],
    )
    again = "version: 3\nextends: child.yaml\nreason: Again.\n"
    again += "arms: {classes: {files: {exclude_judges: [], where: {judge: Bo}}}}"
    changes = freeze("study", again, "again.yaml")
    assert changes["arms.classes.files.exclude_judges"] == (["Ann"], None)
    deposited = " ".join((tmp_path / "child-preregistration.txt").read_text().split())
    assert "first=L, second=R. Rows were chosen by 1 value of task. 1 judge was" in deposited

    run, names = tmp_path / "run", re.compile(r"\b(Ann|Bo)\b")
    assert not names.search((tmp_path / "again-preregistration.txt").read_text())
    said = cjlink("study", "run", tmp_path / "again.yaml", "--out", run, "--jobs", 1).out
    assert set(names.findall(said)) == {"Ann", "Bo"}
    assert not names.search((run / "report.html").read_text("utf-8"))
    cjlink("report", run, "--name-judges")
    assert set(names.findall((run / "report.html").read_text("utf-8"))) == {"Ann", "Bo"}

    clean.drop(columns="y_A").assign(p_a=0.3).to_csv(tmp_path / "soft.csv", index=False)
    soft = arm("judgements: soft.csv, columns: {p_a: p_a}")
    assert "soft outcomes" in freeze("study", soft, "soft.yaml", status=2)


def test_a_bad_level_or_a_blank_setting_names_its_line(freeze, protocol):
    assert "row 14:" in freeze("study", protocol.replace("50, 150", "1.500, 2.500"), status=2)
    assert "row 13:" in freeze("study", protocol.replace("items: 25", "items: "), status=2)
