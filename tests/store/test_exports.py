"""Nothing of anyone's is lost from a folder, and no export is passed off as another result's."""

import errno
import io
import os
import shutil
import stat
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from attrs import evolve

import cjlink as package
from cjlink.kernel.files import SetAsideWarning, sha256
from cjlink.store import exports
from cjlink.store.folder import load
from cjlink.store.manifest import read_manifest
from cjlink.store.upgrades import FORMAT_VERSION
from cjlink.store.writer import writing
from cjlink.workflows.study.exports import write_summary
from tests.folders import SAMPLES, contents
from tests.workflows.study.protocols import write

pytestmark = pytest.mark.filterwarnings("error::cjlink.kernel.files.SetAsideWarning")


@pytest.fixture
def link(cjlink, tmp_path):
    """Link the example into a folder, with or without its further judgements."""
    cjlink("example", tmp_path)

    def run(name, *more, hub=2024, status=0):
        files = [tmp_path / file for file in ("judgements.csv", *more)]
        how = ["--items", tmp_path / "items.csv", "--hub", hub, "--estimator", "E1", "--jobs", 1]
        return cjlink("link", *files, *how, "--out", tmp_path / name, status=status)

    return run


def visible(folder):
    """Without the timings that stored links hold."""
    return {name: text for name, text in contents(folder).items() if name.endswith(".csv")}


def kept(folder):
    return sorted(path.name for path in folder.glob("*-kept*"))


def test_annotated_exports_are_set_aside_under_free_names(cjlink, link, tmp_path):
    link("c")
    offsets = tmp_path / "c/offsets.csv"
    made = offsets.read_bytes()
    for note, name, command in [
        (b"one", "offsets-kept.csv", ["status", offsets.parent, 2025, "frozen"]),
        (b"two", "offsets-kept-2.csv", ["report", offsets.parent]),
    ]:
        offsets.write_bytes(made + note)
        assert f"kept as {name}" in cjlink(*command).err
        assert (offsets.with_name(name).read_bytes(), offsets.read_bytes()) == (made + note, made)
    (tmp_path / "c/report.html").write_text("mine")
    with pytest.warns(SetAsideWarning, match="report-kept.html"):
        package.set_spoke_status(offsets.parent, "2025", "probe")
    assert kept(offsets.parent) == ["offsets-kept-2.csv", "offsets-kept.csv", "report-kept.html"]


def test_a_folder_copied_onto_another_shows_only_its_own_result(cjlink, link, tmp_path):
    link("c", hub=2025)
    link("e")
    c, e = tmp_path / "c", tmp_path / "e"
    with writing(c, "link") as writer:
        writer.export({"grades.csv": "of the other result"})
    whole = contents(e)
    (e / "report.html").unlink()
    shutil.copytree(e, c, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    assert "Left from another result: grades.csv and report.html" in cjlink("show", c).err
    assert "kept" not in link("c").err
    assert (c / "report.html").read_bytes() == whole["report.html"]
    assert visible(c) == visible(e)


@pytest.mark.parametrize("written", range(4))
def test_the_same_command_restores_what_a_kill_left_unwritten(link, tmp_path, monkeypatch, written):
    link("whole", "more.csv")
    link("c")
    allowed = iter(range(written))
    replace = exports.replace_file

    def killed(path, *rest):
        if path.suffix in (".csv", ".html") and next(allowed, None) is None:
            raise KeyboardInterrupt
        replace(path, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(exports, "replace_file", killed)
        link("c", "more.csv", status=130)
    assert visible(tmp_path / "c").items() <= visible(tmp_path / "whole").items()
    assert not (tmp_path / "c/report.html").exists()
    link("c", "more.csv")
    assert visible(tmp_path / "c") == visible(tmp_path / "whole")
    assert (tmp_path / "c/report.html").exists()


def test_python_restores_a_table_though_nothing_is_new(link, tmp_path):
    link("c")
    before = visible(tmp_path / "c")
    (tmp_path / "c/items.csv").unlink()
    package.resume_link_session(tmp_path / "c", package.load_result(tmp_path / "c").run.input)
    assert visible(tmp_path / "c") == before


@pytest.mark.parametrize("note", [b"", b"mine"])
def test_a_table_that_is_open_in_excel(cjlink, link, tmp_path, monkeypatch, note):
    link("whole", "more.csv")
    link("c")
    held = tmp_path / "c/offsets.csv"
    old = held.read_bytes() + note
    held.write_bytes(old)
    with monkeypatch.context() as patch:
        for name in ("unlink", "rename", "replace"):

            def refusing(*paths, usual=getattr(Path, name), **options):  # noqa: B008
                if held in paths:
                    raise PermissionError(errno.EACCES, "It is being used by another process")
                return usual(*paths, **options)

            patch.setattr(Path, name, refusing)
        for _ in range(2):
            said = link("c", "more.csv", status=3).err
            assert "The result is stored, but offsets.csv could not be replaced" in said
    assert held.read_bytes() == old
    assert len(package.load_result(held.parent).ledger.history) == 2
    assert "Left from another result: offsets.csv" in cjlink("show", held.parent).err
    link("c", "more.csv")
    theirs = {"offsets-kept.csv": old} if note else {}
    assert visible(held.parent) == visible(tmp_path / "whole") | theirs


@pytest.mark.parametrize("ignored", ["", ".*"])
def test_a_folder_of_format_1_loses_nothing(cjlink, tmp_path, ignored):
    folder = tmp_path / "c"
    shutil.copytree(SAMPLES / "cohort", folder, ignore=shutil.ignore_patterns(ignored))
    (folder / "report.html").write_text("annotated")
    (folder / "notes.csv").write_text("mine")
    before = {path.read_bytes() for path in folder.glob("*.*") if path.suffix in (".csv", ".html")}
    cjlink("status", folder, package.load_result(folder).run.input.spokes[0], "frozen")
    assert before <= set(contents(folder).values())
    assert kept(folder) == ["judges-kept.csv", "report-kept.html"]
    assert "kept" not in cjlink("report", folder).err


@pytest.mark.parametrize("edited", [[], ["offsets"]])
def test_a_folder_of_format_2_sets_aside_only_what_was_edited(cjlink, tmp_path, edited):
    folder = shutil.copytree(SAMPLES / "session-2", tmp_path / "c")
    for name in edited:
        (folder / f"{name}.csv").write_text("mine")
    cjlink("status", folder, package.load_result(folder).run.input.spokes[0], "probe")
    assert read_manifest(folder).version == FORMAT_VERSION
    assert kept(folder) == [f"{name}-kept.csv" for name in edited]


def test_a_folder_of_format_2_knows_its_tables_only_by_their_digests(tmp_path):
    no_lists = shutil.ignore_patterns("*.exports")
    folder = shutil.copytree(SAMPLES / "session-2", tmp_path / "c", ignore=no_lists)
    with writing(folder, None) as writer:
        writer.recognise_exports(lambda _: {"offsets.csv": (folder / "offsets.csv").read_text()})
        assert writer.exports.current == {}


def test_a_teachers_grades_are_kept_and_never_confused_with_ours(cjlink, tmp_path):
    folder = shutil.copytree(SAMPLES / "cohort", tmp_path / "c")
    session = package.load_result(folder)
    grades = folder / "grades.csv"
    link, *_ = session.links
    level = session.run.input.reference.rubric.levels[0]
    theirs = "item,label\n" + "".join(f"{x},{level}\n" for x in link.spoke_items)
    grades.write_text(theirs)
    apply = ["rubric", "apply", folder, "--labels"]
    assert "kept as grades-kept.csv" in cjlink(*apply, grades).err
    assert (folder / "grades-kept.csv").read_text() == theirs
    assert "cjlink wrote" in cjlink(*apply, grades, status=2).err
    copy = tmp_path / "again.csv"
    copy.write_bytes(grades.read_bytes().replace(b"\n", b"\r\n"))
    assert "cjlink wrote" in cjlink(*apply, copy, status=2).err
    assert "kept as" not in cjlink(*apply, folder / "grades-kept.csv").err


def test_a_list_of_exports_reaches_no_other_file(cjlink, link, tmp_path):
    link("c")
    names = {"../items.csv": tmp_path / "items.csv", "manifest.json": tmp_path / "c/manifest.json"}
    listed = exports._ExportList("other", {k: sha256(v.read_bytes()) for k, v in names.items()})
    (tmp_path / f"c/objects/{sha256(listed.to_bytes())}.exports").write_bytes(listed.to_bytes())
    cjlink("report", tmp_path / "c")
    assert all(path.exists() for path in names.values())


def test_what_systems_leave_in_a_folder_does_not_make_it_taken(link, tmp_path):
    (tmp_path / "c").mkdir()
    left = dict.fromkeys(("desktop.ini", ".DS_Store", "Thumbs.db", ".gitkeep"), b"x")
    for name, content in left.items():
        (tmp_path / "c" / name).write_bytes(content)
    link("c")
    assert left.items() < contents(tmp_path / "c").items()


def test_commands_that_only_print_write_nothing(cjlink, tmp_path):
    c = shutil.copytree(SAMPLES / "cohort", tmp_path / "cohort")
    study = shutil.copytree(SAMPLES / "study", tmp_path / "study")
    link = package.load_result(c).links[0]
    pairs = tmp_path / "pairs.csv"
    pairs.write_text(f"A_item,B_item\n{link.hub_items[0]},{link.spoke_items[0]}\n")
    # The superuser may write anywhere, so a folder's time shows a file that came and went.
    for folder in (c, study):
        os.utime(folder, (0, 0))
        folder.chmod(0o555)
    before = contents(tmp_path)
    cjlink("show", c)
    cjlink("predict", c, pairs)
    cjlink("study", "report", study)
    cjlink("verify", c, "--jobs", 1)
    cjlink("reanalyse", c, "--set", "priors.offset.sd=1", "--jobs", 1)
    assert contents(tmp_path) == before
    assert c.stat().st_mtime == study.stat().st_mtime == 0


def test_freezing_keeps_a_preregistration_that_someone_wrote(cjlink, tmp_path):
    write(tmp_path / "p")
    (tmp_path / "p/study-preregistration.txt").write_text("mine")
    assert "kept as" in cjlink("study", "freeze", tmp_path / "p").err
    assert (tmp_path / "p/study-preregistration-kept.txt").read_text() == "mine"


def test_a_summary_replaces_only_what_is_as_it_was_written(tmp_path):
    run = package.load_study_run(SAMPLES / "study")
    for fits in (4, 8):
        write_summary(evolve(run, fits=run.fits[:fits]), tmp_path)
    for name in ("partial-summary.csv", "partial-summary.json"):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes() + b" ")
    with pytest.warns(SetAsideWarning):
        write_summary(evolve(run, fits=run.fits[:4]), tmp_path)
    assert kept(tmp_path) == ["partial-summary-kept.csv", "partial-summary-kept.json"]


@pytest.mark.parametrize("sample", ["study", "study-2"])
def test_old_parts_never_get_a_new_version(tmp_path, sample):
    folder = shutil.copytree(SAMPLES / sample, tmp_path / "run")
    with writing(folder, "study") as writer, pytest.raises(ValueError, match="saved whole"):
        writer.save({"more": [1]}, keep=True)
    assert read_manifest(folder) == read_manifest(SAMPLES / sample)


@pytest.mark.parametrize("sample", ["study", "study-2"])
def test_an_unfinished_run_of_an_older_format_is_resumed(tmp_path, sample):
    no_tables = shutil.ignore_patterns("*.csv")
    folder = shutil.copytree(SAMPLES / sample, tmp_path / "run", ignore=no_tables)
    whole = package.load_study_run(folder)
    old = read_manifest(folder)
    fits = load(folder).get("fits", pd.DataFrame)
    with writing(tmp_path / "part", "study") as writer:
        writer.save({"fits": fits[fits["replication"] == fits["replication"].min()]})
    shutil.copytree(tmp_path / "part/objects", folder / "objects", dirs_exist_ok=True)
    unfinished = evolve(old, parts=old.parts | read_manifest(tmp_path / "part").parts)
    (folder / "manifest.json").write_bytes(unfinished.to_bytes())
    assert package.load_study_run(folder).replications < whole.replications

    package.run_study(SAMPLES / sample, folder)

    assert read_manifest(folder).version == FORMAT_VERSION
    resumed = package.load_study_run(folder).fits
    np.testing.assert_allclose(resumed["score_rmse"], whole.fits["score_rmse"], rtol=1e-6)


def test_line_ends_that_git_changed_are_named(cjlink, link, tmp_path):
    link("c")
    assert b"\n* -text\n" in (tmp_path / "c/.gitattributes").read_bytes()
    manifest = tmp_path / "c/manifest.json"
    manifest.write_bytes(manifest.read_bytes().replace(b"\n", b"\r\n"))
    assert "line ends were changed" in cjlink("show", tmp_path / "c", status=3).err


def test_a_directory_that_cannot_be_synced_is_no_failure(tmp_path, monkeypatch):
    def sync(handle):
        if stat.S_ISDIR(os.fstat(handle).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", sync)
    with writing(tmp_path, "any") as writer:
        writer.save({"part": [1]})
    assert load(tmp_path).get("part", list[int]) == [1]


def test_the_stray_array_of_numpy_2_0_is_passed_over(cjlink, tmp_path):
    folder = shutil.copytree(SAMPLES / "cohort", tmp_path / "c")
    manifest = read_manifest(folder)
    for names in (names for names in manifest.parts.values() if len(names) > 1):
        with np.load(folder / "objects" / names[1]) as archive:
            packed = io.BytesIO()
            np.savez(packed, *archive.values())
        with (
            zipfile.ZipFile(packed, "a") as archive,
            archive.open("allow_pickle.npy", "w") as stray,
        ):
            np.save(stray, False)
        names[1] = f"{sha256(packed.getvalue())}.npz"
        (folder / "objects" / names[1]).write_bytes(packed.getvalue())
    (folder / "manifest.json").write_bytes(manifest.to_bytes())
    assert cjlink("show", folder).out == cjlink("show", SAMPLES / "cohort").out
