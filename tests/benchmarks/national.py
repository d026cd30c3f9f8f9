"""The joint scale at national size, beside its peers. Times are CPU seconds, on one thread.

`peers` also needs `Rscript`, with the package sirt.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import cjlink
from tests.national import national

PEERS = "choix", "sklearn", "arena_rank"


@cache
def run(name, workload, size, seed=0, times=1):
    python = asked.peers if name in PEERS else sys.executable
    words = ["-m", "tests.benchmarks.contestants", name, workload, size, seed, times]
    ran = subprocess.run([python, *map(str, words)], check=True, capture_output=True)
    found = pd.Series(json.loads(ran.stdout))
    shown = found.mask(found.index.isin(["rise", "peak"]), found / 1e6).round(3).to_dict()
    print(f"    {name}, {workload}, {size:,}: {shown}", flush=True)
    return found


def peers():
    for workload in ("hard", "plain"):
        ours, choix = run("cjlink", workload, 10_000, times=2), run("choix", workload, 10_000)
        yield f"{workload}: choix's time ÷ ours", choix.seconds / ours.seconds
        yield f"{workload}: choix's memory ÷ ours", choix.rise / ours.rise
        yield f"{workload}: our RMSE ÷ choix's, for items", ours.item_rmse / choix.item_rmse
        yield f"{workload}: our RMSE ÷ choix's, for sets", ours.set_rmse / choix.set_rmse
    yield (
        "our time ÷ scikit-learn's",
        ours.seconds / run("sklearn", "plain", 10_000, times=3).seconds,
    )
    for peer in ("arena_rank", "sirt"):
        theirs, ours = run(peer, "hard", 5000), run("cjlink", "hard", 5000, times=2)
        yield f"{peer}'s time ÷ ours, at 5,000", theirs.seconds / ours.seconds
        yield f"our RMSE ÷ {peer}'s, for items", ours.item_rmse / theirs.item_rmse
        yield f"{peer}'s coverage of items", theirs.items_cover
    yield "our coverage of items", ours.items_cover


def growth():
    for workload in ("plain", "hard"):
        few, many = run("cjlink", workload, 10_000, times=2), run("cjlink", workload, 100_000)
        yield f"{workload}: time, 100,000 ÷ 10,000", many.seconds / few.seconds
        yield f"{workload}: peak memory, 100,000 ÷ 10,000", many.peak / few.peak
        pooled = pd.DataFrame([few, *(run("cjlink", workload, 10_000, x) for x in range(1, 10))])
        for name in ("items_cover", "sets_cover"):
            yield f"{workload}: {name} at 100,000", many[name]
            yield f"{workload}: {name}, ten seeds of 10,000", pooled[name].mean()


def arena():
    ours, theirs = (run(x, "arena", 2_000_000, times=2) for x in ("cjlink", "arena_rank"))
    yield "arena-rank's second call ÷ ours", theirs.seconds / ours.seconds
    ours, theirs = (run(x, "arena", 2_000_000) for x in ("read_judgements", "read_csv"))
    yield "read_judgements ÷ pandas.read_csv", ours.seconds / theirs.seconds


def styled():
    ours = run("cjlink", "styled", 2_000_000)
    theirs = run("arena_rank", "styled", 2_000_000, times=2)
    yield "arena-rank's second call with style control ÷ ours", theirs.seconds / ours.seconds
    yield "our RMSE ÷ arena-rank's", ours.item_rmse / theirs.item_rmse


def prompts():
    yield "peak memory with 20,000 prompts, in MB", run("cjlink", "prompts", 20_000).peak / 1e6


def engines():
    cases = {"hard": national(2500, hard=True), "ε = 0.1": national(2500, epsilon=0.1)}
    if data := os.environ.get("CJLINK_REAL_DATA"):
        cases["Ofqual"] = [Path(data, "ofqual-maths", x) for x in ("judgements.csv", "items.csv")]
    for name, (rows, items) in cases.items():
        large, dense = (
            cjlink.fit_scale(rows, items=items, overrides={"scale.methods.EP.dense_up_to": most})
            for most in (0, 12_000)
        )
        for table, share in (("placed_items", 0.99), ("differences", 1)):
            one, other = getattr(large, table), getattr(dense, table)
            gaps = abs(one["mean"] - other["mean"]) / other["sd"], abs(one["sd"] / other["sd"] - 1)
            for what, gap in zip(("means, in SDs", "SDs, as a share"), gaps, strict=True):
                yield (
                    f"{name}: {share:.0%} of {table} agree to this in their {what}",
                    np.quantile(gap, share),
                )


def command_seconds(*words):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, "-m", "cjlink", *map(str, words)], check=True, capture_output=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def folder():
    with tempfile.TemporaryDirectory() as name:
        rows, items, out = (Path(name, x) for x in ("rows.csv", "items.csv", "out"))
        judgements, truth = national(100_000)
        judgements.to_csv(rows, index=False)
        truth[["item", "set"]].to_csv(items, index=False)
        command = "scale", rows, "--items", items, "--jobs", 1
        yield "seconds for the command", (fit := command_seconds(*command))
        yield "what --out adds to that", command_seconds(*command, "--out", out) / fit - 1
        yield "the page, in MB", (out / "report.html").stat().st_size / 1e6
        yield "compare ÷ the fit", command_seconds("compare", out, "school0001", "school0002") / fit


if __name__ == "__main__":
    parts = {x.__name__: x for x in (peers, growth, arena, styled, prompts, engines, folder)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--peers", default=sys.executable, help="a Python that has the peers")
    asked = parser.parse_args()
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    for part in asked.parts:
        for what, figure in parts[part]():
            print(f"{what}: {figure:.3g}", flush=True)
