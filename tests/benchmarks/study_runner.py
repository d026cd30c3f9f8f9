"""A study's wall time with one job and with two, and the runner's own share of its CPU time.

The runner's cost is all that is not Phase A or an estimator's fit: simulating, digests, scoring
(with the predictions of held-out rows), saving, and the tables. The ratio needs two idle cores.
"""

import sys
import tempfile
import time
from pathlib import Path

from cjlink import run_study
from tests.workflows.study.protocols import SMALL, assert_same_fits, write

METRICS = ["bias", "interval_width", "item_rmse", "rank_correlation"]


def main(replications=80):
    with tempfile.TemporaryDirectory() as scratch:
        arm = {
            "simulator": {"plugin": "two_sets@1"},
            "grid": {"items": [50, 150]},
            "replications": replications,
        }
        protocol = write(
            Path(scratch, "study"),
            SMALL | {"arms": {"main": arm}},
            estimators=["E1", "E2", "E3-MAP", "E3-EP"],
            **{f"metrics__{name}__plugin": f"{name}@1" for name in METRICS},
        )
        run_study(protocol, pilot=2)  # Imports are no cost of either the runner or a fit.
        runs, seconds = [], []
        for jobs in (1, 2):
            wall, cpu = time.perf_counter(), time.process_time()
            runs.append(run := run_study(protocol, Path(scratch, f"run{jobs}"), jobs=jobs))
            seconds.append(time.perf_counter() - wall)
            print(f"--jobs {jobs}: {run.replications} replications in {seconds[-1]:.1f} s")
            if jobs == 1:
                shared = run.fits.drop_duplicates(["condition", "replication"])["phase_a_seconds"]
                fits = shared.sum() + run.fits["cpu_seconds"].sum()
                own = time.process_time() - cpu - fits
                print(
                    f"fits {fits:.1f} CPU s; the runner {own:.1f} CPU s, {own / fits:.1%} of that"
                )
        assert_same_fits(*runs)
        print(f"Two jobs are {seconds[0] / seconds[1]:.2f} times as fast, starting them included.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
