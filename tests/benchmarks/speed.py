"""Time and peak memory of every estimator, and the ratios that cjlink aims at.

    python -m tests.benchmarks.speed [--sizes 50 200] [--estimators E1 E3-EP] [--no-ratios]

Each figure comes from a fresh process with one BLAS thread. Time is CPU time, the least of up to
five runs. Memory is the rise in peak resident size during the first of them (Linux only).
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy.linalg import lapack

from cjlink import fit_link, load_contract, prepare_link_input
from cjlink.kernel.dispatch import plugin_for
from cjlink.kernel.gates import audit
from cjlink.model import limits
from cjlink.workflows.link.keys import LinkKeys
from tests.benchmarks.contestants import resident
from tests.workloads import given_judge, simulate, standard

SIZES = [50, 200, 500, 2000, 5000]
ESTIMATORS = ["E1", "E2", "E3-MAP", "E3-EP", "E3-MCMC", "choix"]


def cost(run, prepare=tuple):
    """CPU seconds and bytes. Slow work is run once."""
    times, memory = [], None
    while len(times) < 5 and sum(times) < 8:
        arguments = prepare()
        Path("/proc/self/clear_refs").write_text("5")
        before, started = resident("VmRSS"), time.process_time()
        run(*arguments)
        times.append(time.process_time() - started)
        memory = resident("VmHWM") - before if memory is None else memory
    return min(times), memory


def fitter(label, n):
    workload, contract = standard(n), load_contract("standard@1")
    if label == "choix":
        import choix

        ends = np.where(workload.a_won, [workload.a, workload.b], [workload.b, workload.a])
        pairs = list(map(tuple, ends.T.tolist()))
        return lambda: choix.opt_pairwise(2 * n, pairs, alpha=0.5)
    plugin, settings = plugin_for(contract, f"estimators.{label}")
    shapes = workload.theta.reshape(2, n) - [[0], [0.7]]
    given = {"points": shapes.ravel()}
    if plugin.needs == "draws":
        draws = min(25 * n, limits.DRAW_CELLS // (2 * n))
        given["draws"] = tuple(np.random.default_rng(0).normal(z, 0.5, (draws, n)) for z in shapes)
    problem = workload.problem(**given)

    def fit():
        sampler = plugin.fit(problem, settings).sampler
        if (
            sampler
            and n >= 50
            and not audit(sampler, contract.typed(LinkKeys).gates.mcmc_audit)["passed"]
        ):
            print(f"{label} failed its gate at {n} items a set", flush=True)

    return fit


def fit_cost(label, n):
    fitter(label, 20)()  # Imports are not part of a fit.
    return cost(fitter(label, n))


def floor_cost(n):
    """One Cholesky factorisation and inverse: the least that all SDs can cost."""
    size = 2 * n - 1

    def invert(matrix):
        lapack.dpotri(lapack.dpotrf(matrix, overwrite_a=True)[0], overwrite_c=True)

    return cost(invert, lambda: [(np.full((size, size), 0.5) + np.eye(size)).T])


def file_cost(path):
    def link(rows):
        fit_link(prepare_link_input(rows, hub="H"), "E3-MAP", contract=given_judge())

    link(standard(20).frame)
    return cost(lambda: link(path))


@cache
def apart(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def command_seconds(*commands):
    """The least CPU time of each over seven rounds, run in turn."""

    def once(command):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return np.min([[once(command) for command in commands] for _ in range(7)], axis=0)


def ratios():
    def seconds(label, n):
        return apart(fit_cost, label, n)[0]

    yield (
        "E3-MAP ÷ the floor, 2,000 a set",
        seconds("E3-MAP", 2000) / apart(floor_cost, 2000)[0],
        "≤ 1.5",
    )
    yield "choix ÷ E3-MAP, 2,000 a set", seconds("choix", 2000) / seconds("E3-MAP", 2000), "≥ 4"
    yield "E3-MCMC ÷ E3-EP, 500 a set", seconds("E3-MCMC", 500) / seconds("E3-EP", 500), "≥ 50"
    yield (
        "E3-MAP's memory ÷ one dense matrix, 5,000 a set",
        apart(fit_cost, "E3-MAP", 5000)[1] / (8 * 9999**2),
        "≤ 3",
    )
    with tempfile.TemporaryDirectory() as folder:
        costs = []
        for rows in (35_000, 350_000):
            simulate(1075, rows * 2 // 5, rows // 5, 0.7).frame.to_csv(
                path := f"{folder}/{rows}.csv", index=False
            )
            costs.append(apart(file_cost, path))
    for what, few, many in zip(("Time", "Memory"), *costs, strict=True):
        yield f"{what} to read and link 350,000 rows ÷ 35,000", many / few, "≤ 10"
    if "CJLINK_REAL_DATA" in os.environ:
        data = Path(os.environ["CJLINK_REAL_DATA"], "alevel-maths")
        link = ["-m", "cjlink", "link", data / "judgements.csv", "--items", data / "items.csv"]
        link += ["--hub", "1968", "--estimator", "E3-EP"]
        whole, imports = command_seconds(link, ["-c", "import numpy, scipy.linalg, pandas"])
        yield (
            "`cjlink link` on the A-level data ÷ importing numpy, scipy.linalg and pandas",
            whole / imports,
            "≤ 3",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--estimators", nargs="*", default=ESTIMATORS)
    parser.add_argument("--no-ratios", action="store_true")
    options = parser.parse_args()
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    print("| items a set |", " | ".join(f"{n:,}" for n in options.sizes), "|")
    print("| --- " * (len(options.sizes) + 1) + "|")
    for label in options.estimators:
        costs = [apart(fit_cost, label, n) for n in options.sizes]
        print(
            f"| {label} |",
            " | ".join(f"{s:.3g} s, {b / 1e6:,.0f} MB" for s, b in costs),
            "|",
            flush=True,
        )
    if not options.no_ratios:
        print("\n| ratio | measured | aim |\n| --- | --- | --- |")
        for what, ratio, aim in ratios():
            print(f"| {what} | {ratio:.3g} | {aim} |", flush=True)


if __name__ == "__main__":
    main()
