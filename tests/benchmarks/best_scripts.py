"""Two years that are joined by a few of the first one's scripts, with and without their marks.

Run from the checkout: python -m tests.benchmarks.best_scripts [RUNS] [SEED]

Each year has 100 scripts, each in 20 rows. The second year is half a logit better, but was marked
to the same mean. The 14 scripts that join them have the best marks, or are picked at random.
"""

import sys

import numpy as np
import pandas as pd

import cjlink
from tests.trait_designs import any_pairs

SIZE, JOINING, ROWS_A_SCRIPT, RISE, SPREAD = 100, 14, 20, 0.5, 1.2


def judged(rng, theta, pool):
    a, b = (pool[at] for at in any_pairs(len(pool), len(pool) * ROWS_A_SCRIPT // 2, rng))
    return pd.DataFrame({"a": a, "b": b, "y_a": 1 * (rng.logistic(theta[a] - theta[b]) > 0)})


def one_run(rng):
    year = np.repeat([0, 1], SIZE)
    own = SPREAD * rng.standard_normal(2 * SIZE)
    theta, marks = own + RISE * year, 50 + 10 * rng.normal(own, SPREAD / 2)
    items = pd.DataFrame({"item": range(2 * SIZE), "set": np.array(["old", "new"])[year]})
    true = theta[SIZE:].mean() - theta[:SIZE].mean()
    picks = {"the best": np.argsort(marks[:SIZE]), "random": rng.permutation(SIZE)}
    for pick, order in picks.items():
        pools = np.arange(SIZE), np.r_[SIZE : 2 * SIZE, order[-JOINING:]]
        rows = pd.concat([judged(rng, theta, pool) for pool in pools], ignore_index=True)
        for given in (None, "mark"):
            scale = cjlink.fit_scale(rows, items=items.assign(mark=marks), covariate=given)
            found = scale.compare("new", "old")
            yield {
                "scripts": pick,
                "marks given": bool(given),
                "bias": found.mean - true,
                "covered": found.lower <= true <= found.upper,
                "flagged": bool(found.flags),
            }


def main(runs=200, seed=2031):
    rngs = (np.random.default_rng([int(seed), run]) for run in range(int(runs)))
    found = pd.DataFrame(line for rng in rngs for line in one_run(rng))
    print(found.groupby(["scripts", "marks given"]).agg(["mean", "sem"]).round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
