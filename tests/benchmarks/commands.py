"""CPU seconds of every command, and of its Python form, on a small input and a large one."""

import os
import shlex
import tempfile
import time
from pathlib import Path

import numpy as np

import cjlink
from cjlink.workflows.folders import write_page
from tests.benchmarks.national import command_seconds
from tests.scale_designs import simulate

PROTOCOL = """\
schema: 1
id: timing
version: 1
question: How long does a study take?
contract: standard@3
seed: 1
estimators: [E3-MAP, E3-EP]
metrics: {rmse: {plugin: rmse@1}}
arms:
  only: {simulator: {plugin: two_sets@1}, grid: {cross: [100]}, replications: %d}
"""
ROWS, ITEMS = "rows.csv", "items.csv"


def linked(estimator, out):
    return cjlink.start_link_session(cjlink.prepare_link_input(ROWS, hub="S0"), estimator, out=out)


JOBS = {
    f"scale {ROWS} --items {ITEMS} --covariate mark --out s": lambda: cjlink.fit_scale(
        ROWS, items=ITEMS, covariate="mark", out="ps"
    ),
    "compare s S0 S1": lambda: cjlink.load_result("s").compare("S0", "S1"),
    "equivalent s --from S0 --to S1 --mark 50": lambda: cjlink.load_result("s").equivalent(
        "S0", "S1", 50
    ),
    "pairs s --count 200": lambda: cjlink.load_result("s").pairs(200),
    "rubric apply s --labels labels.csv": lambda: cjlink.grade_scale("s", "labels.csv"),
    "verify s": lambda: cjlink.verify("s"),
    "reanalyse s --set scale.priors.epsilon.b=10 --out r": lambda: cjlink.reanalyse(
        "s", overrides=["scale.priors.epsilon.b=10"], out="pr"
    ),
    "report s": lambda: write_page("s", tables=True),
    f"link {ROWS} --hub S0 --estimator E3-EP --out e": lambda: linked("E3-EP", "pe"),
    f"link {ROWS} --hub S0 --estimator E3-MAP --out m": lambda: linked("E3-MAP", "pm"),
    "equate first.csv second.csv --independent": lambda: cjlink.btl_equate(
        cjlink.btl("first.csv"), cjlink.btl("second.csv"), independent=True
    ),
    f"rubric fit {ROWS} --hub S0 --labels labels.csv --no-draws --out f": lambda: (
        cjlink.prepare_linked_rubric_reference(ROWS, "labels.csv", hub="S0", draws=False, out="pf")
    ),
    "study run study.yaml --out t": lambda: cjlink.run_study("study.yaml", out="pt"),
}


def write_input(size):
    """Two sets of this size, with twelve judgements for each item, by twenty judges."""
    made = simulate(
        size=size, rows=24 * size, judges=20, across=0.2, taste=0.2, item_sd=1.3, seed=7
    )
    rows, items = made.judgements.drop(columns="observation_id"), made.truth
    rows.to_csv(ROWS, index=False)
    noisy = items["theta"] + np.random.default_rng(0).normal(0, 0.6, len(items))
    items.assign(mark=(50 + 10 * noisy).round()).to_csv(ITEMS, index=False)
    labels = items.assign(label=np.digitize(noisy, [-0.5, 0.5, 1.5])).query("set_id == 'S0'")
    labels[["item_id", "label"]].to_csv("labels.csv", index=False)
    own = rows.query("a_set == b_set == 'S0'").drop(columns=["a_set", "b_set"])
    for name, side in zip(
        ("first", "second"), (own["judge"] < "j10", own["judge"] >= "j10"), strict=True
    ):
        own[side].to_csv(f"{name}.csv", index=False)
    Path("study.yaml").write_text(PROTOCOL % (size // 25))
    cjlink.freeze_study("study.yaml")


def seconds(size):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_input(size)
        for command, function in JOBS.items():
            whole, started = command_seconds(*shlex.split(command)), time.process_time()
            function()
            own = time.process_time() - started
            print(f"{2 * size:,} items | {command} | {whole:.2f} | {own:.2f}", flush=True)


if __name__ == "__main__":
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    for size in (50, 1500):
        seconds(size)
