"""How often an interval holds an item that was made to lie far below all the others.

Run from the checkout: python -m tests.benchmarks.attention_checks [RUNS] [FIRST_SEED]

Four of 100 items are attention checks, 1 to 4 logits below the worst of the rest. Each item is in
20 rows. The checks are first left among the others, and then given a set of their own.
"""

import sys

import pandas as pd

import cjlink
from tests.designs import draw, scoring

DESIGN = {"pairing": "outliers", "panel": "3 to 30", "outcome": "wins"}


def one_run(seed):
    design = draw(seed, items=(100, 100), seen=(20, 20), **DESIGN)
    theta, (rows,) = design.field.theta, design.tables()
    is_check = pd.Series(theta == theta.min(), design.items["item"])
    for where, own_set in (("among the others", "work"), ("in a set of their own", "checks")):
        sets = is_check.map({True: own_set, False: "work"}).rename("set").reset_index()
        items = scoring.truth(design, cjlink.fit_scale(rows, items=sets))
        held = items["true"].between(items["lower"], items["upper"])
        of_checks = items["item_id"].map(is_check)
        yield {"where": where, "checks": held[of_checks].mean(), "others": held[~of_checks].mean()}


def main(runs=200, first=950_000):
    seeds = range(int(first), int(first) + int(runs))
    found = pd.DataFrame(line for seed in seeds for line in one_run(seed))
    print(found.groupby("where").agg(["mean", "sem"]).round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
