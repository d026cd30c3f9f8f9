"""How often the joint scale's 95% intervals hold the truth.

Run from the checkout: python -m tests.benchmarks.scale_coverage [RUNS [NAME…]]
"""

import sys
import time

import numpy as np

import cjlink
from tests.scale_designs import Design, simulate

DESIGNS = {
    "4 judges": Design(judges=4),
    "12 judges": Design(),
    "40 judges": Design(judges=40),
    "4 judges, taste": Design(judges=4, taste=0.35),
    "12 judges, taste": Design(taste=0.35),
    "40 judges, taste": Design(judges=40, taste=0.35),
    "lapses": Design(taste=0.35, epsilon=0.1),
    "item SD 0.5": Design(taste=0.35, item_sd=0.5),
    "item SD 2.5": Design(taste=0.35, item_sd=2.5),
    "item SD 2.5, lapses": Design(taste=0.35, item_sd=2.5, epsilon=0.1),
    "chain of six": Design(tuple(0.4 * np.arange(6)), size=25, rows=2400, chain=True, taste=0.35),
    "40% ties": Design(taste=0.35, thresholds=(1.3,)),
    "opposite leans": Design(taste=0.35, lean=0.8),
    "sharpness": Design(taste=0.35, sharpness=0.4),
    "five copies": Design(taste=0.35, copies=5),
}


def one_run(design, seed):
    sample = simulate(design, seed)
    scale = cjlink.fit_scale(sample.judgements, ordered=bool(design.lean))
    sets, items = scale.differences, scale.items.merge(sample.truth, on=["set_id", "item_id"])
    truth = list(map(sample.difference, sets["first"], sets["second"]))
    return [
        scale.all_valid,
        sets["flags"].map(bool).mean(),
        ((sets["lower"] <= truth) & (truth <= sets["upper"])).mean(),
        items["theta"].between(items["lower"], items["upper"]).mean(),
        ((sets["mean"] - truth) ** 2).mean(),
        sets["sd"].mean(),
        scale.judges["flags"].map(lambda flags: "disagrees" in flags).any(),
    ]


def main(runs="300", *names):
    print("design: invalid, flagged; coverage of sets, of items; RMSE, mean SD; a judge disagrees")
    for name in names or DESIGNS:
        started = time.process_time()
        found = np.array([one_run(DESIGNS[name], seed) for seed in range(int(runs))], float)
        _, flagged, sets, items, error, sd, judges = found[found[:, 0] == 1].mean(axis=0)
        print(
            f"{name}: {(found[:, 0] == 0).sum()}, {flagged:.1%}; {sets:.1%}, {items:.1%}; "
            f"{error**0.5:.3f}, {sd:.3f}; {judges:.1%}; "
            f"{(time.process_time() - started) / int(runs):.2f} s a run",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
