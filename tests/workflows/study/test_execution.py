"""The same figures however the work is done, and whatever befalls it."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cjlink import CheckError, run_study
from cjlink.model import Workers
from cjlink.workflows.preregistration.freezing import freeze_study
from cjlink.workflows.replication import run as runner
from cjlink.workflows.study.record import load_study_run
from tests.workflows.study.protocols import assert_same_fits, write


@pytest.fixture(scope="module")
def protocol(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("study"), arms__main__replications=8)
    freeze_study(folder)
    return folder


@pytest.fixture(scope="module")
def one_job(protocol):
    return run_study(protocol)


def test_two_jobs_agree_with_one_even_after_a_worker_dies(protocol, one_job, tmp_path):
    def kill_a_worker(what, done, total):
        if done and not killed:
            killed.append(next(iter(workers.pool._processes.values())))
            killed[0].kill()

    killed = []
    with pytest.raises(CheckError, match="process died"), Workers(2, kill_a_worker) as workers:
        run_study(protocol, tmp_path, jobs=workers)
    assert 0 < load_study_run(tmp_path).replications < 16
    assert_same_fits(run_study(protocol, tmp_path, jobs=2), one_job)
    assert_same_fits(load_study_run(tmp_path), one_job)


def test_a_killed_run_resumes_without_loss_or_repeats(protocol, one_job, tmp_path, monkeypatch):
    command = [sys.executable, "-m", "cjlink", "study", "run", protocol, "--out", tmp_path]
    with subprocess.Popen([*command, "--jobs", "1"]) as process:
        while process.poll() is None and not (tmp_path / "manifest.json").exists():
            time.sleep(0.01)
        process.kill()
    before = load_study_run(tmp_path)
    assert 0 < before.replications < 16
    asked, finishing = [], runner.finishing
    monkeypatch.setattr(
        runner,
        "finishing",
        lambda jobs, pool: asked.extend(map(len, jobs.values())) or finishing(jobs, pool),
    )
    after = run_study(protocol, tmp_path)
    assert_same_fits(after, one_job)
    assert set(before.fits["phase_a_seconds"]) <= set(after.fits["phase_a_seconds"])
    assert_same_fits(run_study(protocol, tmp_path), one_job)
    assert sum(asked) == 16 - before.replications


def test_ctrl_c_keeps_all_that_had_finished(protocol, one_job, tmp_path):
    def interrupt(what, done, total):
        seen.append(done)
        if len(seen) in (3, 6):
            raise KeyboardInterrupt

    seen = []
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            run_study(protocol, tmp_path, jobs=Workers(1, interrupt))
        assert load_study_run(tmp_path).replications == seen[-1]
    assert_same_fits(run_study(protocol, tmp_path), one_job)


def test_dask_agrees_with_one_job_though_a_worker_is_lost(protocol, one_job):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    options = {"dashboard": False, "port": 0} | local
    with distributed.SpecCluster(scheduler={"cls": distributed.Scheduler, "options": options}) as c:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", c.scheduler_address]
        command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
        command += ["--nthreads", "1", "--no-nanny", "--name"]
        processes = {name: subprocess.Popen([*command, name]) for name in ("one", "two")}
        lost = []

        def lose_a_busy_worker(what, done, total):
            busy = [w.name for w in list(c.scheduler.workers.values()) if w.processing]
            if done and busy and not lost:
                lost.append(busy[0])
                processes[busy[0]].kill()

        try:
            c.wait_for_workers(2, timeout=120)
            workers = Workers(1, lose_a_busy_worker)
            run = run_study(protocol, jobs=workers, scheduler=c.scheduler_address)
        finally:
            for process in processes.values():
                process.kill()
                process.wait()
    assert lost
    assert_same_fits(run, one_job)


def test_an_installed_estimator_joins_a_study_by_being_named(tmp_path):
    site = tmp_path / "site"
    (info := site / "cjlink_example-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: cjlink-example\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[cjlink]\nexample = cjlink_example\n")
    shutil.copy(Path(__file__).parents[3] / "plugins/example/cjlink_example.py", site)
    folder = write(tmp_path / "study", contract="own.yaml", estimators=["E1", "Grid"])
    (folder / "own.yaml").write_text(
        "id: own\nversion: 1\nextends: standard@1\nreason: One more.\n"
        "estimators: {Grid: {plugin: example_offset@1, nodes: 801}}\n"
    )
    command = [sys.executable, "-m", "cjlink", "study", "run", folder, "--out", tmp_path / "run"]
    environment = os.environ | {"PYTHONPATH": str(site)}
    printed = subprocess.check_output([*command, "--jobs", "1", "--json"], env=environment)
    assert json.loads(printed)["complete"]
    # It finds E1's posterior on a grid; and its run opens here, where it is not installed.
    found = load_study_run(tmp_path / "run").differences.query("metric == 'rmse'")
    assert found["estimator"].tolist() == ["Grid"] * 2 and found["n"].tolist() == [2, 2]
    assert found["value"].abs().max() < 1e-4
