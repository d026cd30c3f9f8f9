import errno
import hashlib
import io
import json
import os
import pickle
import shutil
import signal
import time

import numpy as np
import pytest
from attrs import evolve

from cjlink import (
    CheckError,
    InputError,
    load_link_session,
    resume_link_session,
    set_spoke_status,
    start_link_session,
    verify_link_session,
)
from cjlink.store.folder import object_files
from cjlink.store.manifest import read_manifest
from cjlink.store.upgrades import FORMAT_VERSION
from cjlink.store.writer import writing
from cjlink.workflows.folders import save_result
from cjlink.workflows.link.record import session_parts
from tests.folders import SAMPLES, contents
from tests.workloads import brought, given_judge, simulate

WORKLOAD = simulate(5, 20, 40, 0.5)
EARLY = brought(WORKLOAD, WORKLOAD.frame[:60])
LATE = brought(WORKLOAD, WORKLOAD.frame[:80])
OLD = start_link_session(EARLY, ["E1", "E3-MAP"], contract=given_judge())
NEW = resume_link_session(OLD, LATE)


def save(folder, session):
    with writing(folder, "link") as writer:
        save_result(session, writer)


def offsets(session):
    return [link.offset for link in session.links]


@pytest.fixture
def folder(tmp_path):
    save(tmp_path / "session", OLD)
    return tmp_path / "session"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_moment_leaves_the_old_session_or_the_new(folder):
    versions = [session_parts(NEW), session_parts(OLD)]
    rng = np.random.default_rng(0)
    seen = []
    started = time.perf_counter()
    save(folder, NEW)
    duration = time.perf_counter() - started
    for _ in range(100):
        ready, tell_ready = os.pipe()
        child = os.fork()
        if child == 0:
            try:
                with writing(folder, "link") as writer:
                    os.write(tell_ready, b".")
                    for parts in versions * 1000:
                        writer.save(parts)
            finally:
                os._exit(1)
        os.close(tell_ready)
        os.read(ready, 1)
        os.close(ready)
        time.sleep(rng.uniform(0, duration))
        os.kill(child, signal.SIGKILL)
        assert os.WIFSIGNALED(os.waitpid(child, 0)[1])
        seen.append([offsets(OLD), offsets(NEW)].index(offsets(load_link_session(folder))))
    assert set(seen) == {0, 1}


@pytest.mark.parametrize("first_save", [False, True])
def test_a_disk_that_fills_at_any_write_leaves_a_whole_session_or_none(
    tmp_path, monkeypatch, first_save
):
    for writes in range(100):
        folder = tmp_path / str(writes)
        if not first_save:
            save(folder, OLD)
        allowed = iter(range(writes))

        def sync(handle, allowed=allowed):
            if next(allowed, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", sync)
            try:
                save(folder, NEW)
                break
            except InputError as error:
                assert "No space left" in str(error)
        if folder.exists() or not first_save:
            assert offsets(load_link_session(folder)) in (offsets(OLD), offsets(NEW))
        save(folder, NEW)
    assert 5 < writes < 99


def test_a_second_writer_is_refused_and_a_stale_one_loses_nothing(folder):
    stale = load_link_session(folder)
    with writing(folder, "link"), pytest.raises(InputError, match="Another cjlink is writing"):
        resume_link_session(folder, LATE)
    resume_link_session(folder, LATE)
    assert offsets(set_spoke_status(stale, "S", "probe")) == offsets(NEW)


@pytest.mark.parametrize("harm", ["truncate", "flip", "remove", "link"])
def test_harm_to_any_stored_file_is_caught(folder, harm, cjlink, tmp_path):
    for path in [folder / "manifest.json", *object_files(folder)]:
        whole = path.read_bytes()
        path.unlink()
        if harm == "link":
            (tmp_path / "outside").write_bytes(whole)
            path.symlink_to(tmp_path / "outside")
        elif harm != "remove":
            at = len(whole) // 2
            path.write_bytes(
                whole[:-1]
                if harm == "truncate"
                else whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
            )
        assert path.name in cjlink("verify", folder, status=3).out
        (warning,) = cjlink("verify", folder, "--json", status=3).json["warnings"]
        assert (warning["code"], path.name in warning["message"]) == ("verification_failed", True)
        assert path.name in cjlink("show", folder, status=3).err
        with pytest.raises(CheckError):
            save(folder, NEW)
        path.unlink(missing_ok=True)
        path.write_bytes(whole)
    cjlink("verify", folder)


def replace_part(folder, part, names):
    manifest = read_manifest(folder)
    (folder / "manifest.json").write_bytes(
        evolve(manifest, parts=manifest.parts | {part: names}).to_bytes()
    )


def test_a_folder_can_neither_run_code_nor_point_outside(folder, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    text, _ = read_manifest(folder).parts["link_0"]
    archive = io.BytesIO()
    np.savez(archive, np.array([Payload()]))
    for content in (archive.getvalue(), pickle.dumps(Payload())):
        name = hashlib.sha256(content).hexdigest() + ".npz"
        (folder / "objects" / name).write_bytes(content)
        replace_part(folder, "link_0", [text, name])
        with pytest.raises(CheckError, match="link_0"):
            load_link_session(folder)
    assert not (tmp_path / "ran").exists()
    replace_part(folder, "link_0", [f"../objects/{text}"])
    with pytest.raises(CheckError, match="manifest"):
        load_link_session(folder)


def test_verify_names_a_number_that_does_not_follow(folder):
    first, second = OLD.links
    nudged = evolve(
        second, offset=evolve(second.offset, delta_mean=second.offset.delta_mean + 1e-4)
    )
    save(folder, evolve(OLD, links=(first, nudged)).checked())
    (difference,) = verify_link_session(folder)
    assert difference.startswith("S by E3-MAP: the mean of the offset differs")

    save(folder, evolve(OLD, run=NEW.run))
    assert verify_link_session(folder)[0].startswith("S by E1: the cross digest differs")


def test_a_sampler_is_verified_within_its_monte_carlo_error(tmp_path):
    one = start_link_session(LATE, "E3-MCMC", contract=given_judge(), seed=1)
    other = start_link_session(LATE, "E3-MCMC", contract=given_judge(), seed=2)
    swapped = evolve(other.links[0], provenance=one.links[0].provenance)
    assert swapped.offset != one.links[0].offset
    save(tmp_path, evolve(one, links=(swapped,)).checked())
    assert verify_link_session(tmp_path) == []


def test_a_newer_format_is_refused_by_name(folder, cjlink):
    manifest = {"format": "cjlink-store", "format_version": FORMAT_VERSION + 1}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert "Upgrade cjlink" in cjlink("show", folder, status=2).err


def test_a_saved_anchored_joint_state_is_refused(tmp_path, cjlink):
    state = tmp_path / "state.rds"
    state.write_bytes(b"X\n")
    assert "removed anchored-joint method" in cjlink("show", state, status=2).err
    with pytest.raises(InputError, match="removed anchored-joint method"):
        load_link_session(state)


@pytest.mark.parametrize("name", ["thesis.docx", "manifest.json", "objects/chair.txt"])
def test_somebody_elses_folder_is_refused_and_untouched(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="not a cjlink result folder"):
        save(tmp_path, OLD)
    assert contents(tmp_path) == {name: b"{}"}


def test_the_saved_sample_shows_predicts_verifies_and_reanalyses(tmp_path, cjlink):
    moved = shutil.copytree(SAMPLES / "session", tmp_path / "moved")
    (tmp_path / "pairs.csv").write_text("A_item,B_item\ns00004,h00000\n")

    shown = cjlink("show", moved, "--json").json

    assert [link["estimator"] for link in shown["links"]] == [
        "E1",
        "E2",
        "E3-MAP",
        "E3-EP",
        "E3-MCMC",
    ]
    assert (len(shown["history"]), len(shown["probes"]), shown["statuses"]) == (
        5,
        5,
        {"S": "frozen"},
    )
    assert len(cjlink("predict", moved, tmp_path / "pairs.csv", "--json").json["predictions"]) == 5
    verified = cjlink("verify", moved, "--json", "--jobs", 1).json
    assert (verified["verified"], verified["differences"]) == (True, [])
    again = cjlink(
        "reanalyse", moved, "--set", "priors.offset.sd=0.1", "--estimator", "E1", "--json"
    )
    assert abs(again.json["links"][0]["offset"]["delta_mean"]) < abs(
        shown["links"][0]["offset"]["delta_mean"]
    )
