"""A lock or a result folder stands alone, and tells nothing of the machine that made it."""

import shutil

import pytest

import cjlink as api
from cjlink.kernel.contract import freeze_contract
from cjlink.kernel.dispatch import dispatch
from tests.folders import contents
from tests.plugin_doubles import variant_of
from tests.workflows.reanalysis.raw import KINDS, build, write_contract
from tests.workflows.study import protocols


@pytest.fixture
def lock(tmp_path):
    path = write_contract(tmp_path / "mine.yaml", "standard@2", {"priors.offset.sd": 2})
    freeze_contract(path)
    path.unlink()
    return path.with_suffix(".lock")


def test_a_lock_alone_is_a_contract_and_a_parent(lock, cjlink):
    assert "# mine@1 (frozen)" in cjlink("contract", "show", lock).out
    child = write_contract(lock.with_name("child.yaml"), "mine@1", {"judge.beta": 0})
    assert freeze_contract(child).content["priors"]["offset"]["sd"] == 2
    assert (
        "lock of a contract"
        in cjlink("study", "run", lock, "--out", lock.parent / "x", status=2).err
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_folder_is_its_contract_and_holds_no_path(kind, lock, files, tmp_path):
    folder = build(kind, files, lock, tmp_path / kind)
    assert api.load_contract(folder) == api.load_contract(lock)
    assert (
        f"cjlink=={api.load_result(folder).lineage.software['cjlink']}\n"
        in (folder / "requirements.txt").read_text()
    )
    for name, content in contents(folder).items():
        assert tmp_path.parent.name.encode() not in content, name


def test_a_protocols_lock_or_run_is_the_protocol(lock, files, tmp_path):
    arm = {"files": {"judgements": str(files / "rows.csv"), "hub": "H", "spoke": "S"}}
    base = protocols.SMALL | {"arms": {"real": arm | {"split": {"cross": 20}, "replications": 2}}}
    protocol = protocols.write(tmp_path / "study", base, contract=str(lock))
    api.freeze_study(protocol)
    run = api.run_study(protocol, tmp_path / "run")
    for name, content in contents(protocol).items():
        assert name == "study.yaml" or tmp_path.parent.name.encode() not in content, name
    lock.unlink()
    alone = shutil.move(protocol / "study.lock", tmp_path / "deposit.lock")
    protocols.assert_same_fits(api.run_study(alone, data=files), run)
    protocols.assert_same_fits(api.run_study(tmp_path / "run"), run)
    for each in (api.load_result(tmp_path / "run"), api.reanalyse(tmp_path / "run")):
        assert any("has 250 rows. Left out in reading: none" in str(x) for x in each.summary())
    with pytest.raises(api.InputError, match=r"keeps only the rows.*amendment"):
        api.reanalyse(tmp_path / "run", overrides={"evidence.ties": "half"})


def test_a_respelt_path_is_no_change(lock, tmp_path):
    first = protocols.write(tmp_path / "first", contract="../mine.lock")
    frozen = api.freeze_study(first)
    protocols.write(first, contract=str(lock))
    assert api.freeze_study(first).digest == frozen.digest
    digests = set()
    for name, parent in (("second", "../first"), ("third", str(first / "study.lock"))):
        amendment = {"version": 2, "extends": parent, "reason": "More.", "seed": 8}
        study = api.freeze_study(protocols.write(tmp_path / name, amendment, contract=str(lock)))
        assert [change.key for change in study.pins.amendments[0].changes] == ["seed"]
        digests.add(study.digest)
    assert len(digests) == 1
    protocols.write(first, contract="standard@1")
    with pytest.raises(api.InputError, match=r"priors.offset.sd: 2.0 → 5.0"):
        api.run_study(first)


def test_two_contracts_of_one_name_are_pointed_out(lock, files, cjlink, tmp_path):
    (tmp_path / "other").mkdir()
    other = write_contract(tmp_path / "other/mine.yaml", "standard@1", {"priors.offset.sd": 3})
    said = "Different contracts are called mine@1"
    assert said in cjlink("contract", "diff", lock, other).err
    assert said in cjlink("contract", "diff", lock, other, "--json").json["warnings"][0]["message"]
    folder = build("link", files, lock, tmp_path / "link")
    assert said in cjlink("reanalyse", folder, "--contract", other).out
    assert said not in cjlink("reanalyse", folder, "--set", "priors.offset.sd=3").out
    impostor = write_contract(tmp_path / "standard.yaml", "adaptive-linking@1", {})
    assert "the first is the one that cjlink ships" in cjlink("contract", "show", impostor).err


@pytest.mark.parametrize("path", ["/home/Ann Lee/lib/x.so", r"C:\Users\Ann Lee\lib\x.so"])
def test_a_plugins_exception_is_stored_without_its_folders(path):
    def fail(_):
        raise ImportError(f"cannot load ({path}), 1/2 or a/b")

    with pytest.raises(api.CheckError, match=r"cannot load \(x.so\), 1/2 or a/b"):
        dispatch(variant_of("rmse@1", "broken", "describe", fail), "describe", None, {})
