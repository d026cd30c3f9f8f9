"""What choosing pairs gains over random ones with the same budget, simulated and replayed."""

import argparse
import os
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import expit

import cjlink
from tests.national import national

RANDOM = "random_pairs@1"


class World:
    """Items with a truth, and judges who decide any pair. With one judge, none is named."""

    def __init__(self, seed, sizes, gap=0.0, judges=1, taste=0.0):
        self.rng, sets = np.random.default_rng(seed), np.repeat(["H", "S"][: len(sizes)], sizes)
        self.items = pd.DataFrame(
            {"item": [f"i{x:03}" for x in self.rng.permutation(len(sets))], "set": sets}
        )
        theta = pd.Series(self.rng.normal(0, 1, len(sets)), self.items["item"])
        self.theta = theta - theta.groupby(sets).transform("mean") + gap * (sets == "S")
        self.judges = [f"j{at}" for at in range(judges)] if judges > 1 else []
        self.taste = taste * self.rng.standard_normal((1000, 2))

    def judged(self, pairs):
        judge = pairs["judge"].str[1:].astype(int).to_numpy() if "judge" in pairs else 0
        a, b = (
            self.theta[pairs[x]].to_numpy() + self.taste[judge, 1 * (pairs[f"{x}_set"] == "S")]
            for x in "ab"
        )
        return pairs.assign(y_a=1 * (a - b + self.rng.logistic(size=len(pairs)) > 0))

    def first(self, items, count):
        seed = int(self.rng.integers(2**31))
        return self.judged(cjlink.first_pairs(items, count, judges=self.judges, seed=seed).pairs)

    def within(self):
        return pd.concat(
            [self.first(own, 10 * len(own)) for _, own in self.items.groupby("set")],
            ignore_index=True,
        )

    def fit(self, rows):
        return cjlink.fit_scale(rows.assign(observation_id=range(len(rows))))

    def go_on(self, rows, scale, batches, choose=None, **how):
        for count in batches:
            seed = int(self.rng.integers(2**31))
            pairs = (
                choose(scale, count)
                if choose
                else scale.pairs(count, judges=self.judges, seed=seed, **how).pairs
            )
            rows = pd.concat([rows, self.judged(pairs)], ignore_index=True)
            scale = self.fit(rows)
        return rows, scale

    def of_items(self, scale):
        found = scale.items.set_index("item_id").loc[self.theta.index]
        error = found["mean"] - self.theta + self.theta.mean()
        true = np.corrcoef(found["mean"], self.theta)[0, 1] ** 2
        return {
            "items' squared error": np.mean(error**2),
            "items' squared error in the best unit": np.var(self.theta) * (1 - true),
            "items cover": np.mean(error.abs() < 1.96 * found["sd"]),
            "reliability less the true one": scale.parts[0]["reliability"] - true,
        }


def two_sets(seed, gap):
    world, found = World(seed, (50, 50), gap), {}
    start = world.fit(rows := world.within())
    for name, batches, selector in (("chosen", [50] * 4, None), ("random", [200], RANDOM)):
        scale = world.go_on(rows, start, batches, selector=selector)[1]
        offset = scale.compare("S", "H")
        own = {
            "squared error": (offset.mean - gap) ** 2,
            "covers": offset.lower < gap < offset.upper,
        }
        found |= {(name, key): float(x) for key, x in (own | world.of_items(scale)).items()}
    return found


def asap(scale, count):
    """The criterion of Mikhailiuk and others (2020), in its online form, on our posterior.

    A pair is worth the expected divergence of its two items' updated marginals from their present
    ones. A batch is the spanning tree of most worth, and then the best pairs that are left.
    """
    items = scale.placed_items
    mean, variance = items["mean"].to_numpy(), items["sd"].to_numpy() ** 2
    total, (nodes, weights) = (
        np.add.outer(variance, variance),
        np.polynomial.hermite_e.hermegauss(15),
    )
    wins, worth = (
        expit(np.subtract.outer(mean, mean)[..., None] + np.sqrt(total)[..., None] * nodes),
        0,
    )
    for p in (wins, 1 - wins):
        mass, first, second = (p @ (weights * nodes**k) / weights.sum() for k in range(3))
        for share in (variance[:, None] / total, variance / total):
            ratio = 1 + share * (second / mass - (first / mass) ** 2 - 1)
            worth += mass * (ratio + share * (first / mass) ** 2 - 1 - np.log(ratio)) / 2
    worth = np.triu(worth, 1)
    in_tree = minimum_spanning_tree(np.triu(1 / (worth + 1e-12), 1)).toarray() > 0
    a, b = np.unravel_index(np.argsort(-(worth + in_tree), axis=None)[:count], worth.shape)
    a, b = np.random.default_rng(0).permuted([a, b], axis=0)
    ids = items["item_id"].to_numpy()
    return pd.DataFrame({"a_set": "H", "a": ids[a], "b_set": "H", "b": ids[b]})


def one_set(seed):
    world, found = World(seed, (100,)), {}
    start = world.fit(rows := world.first(world.items, 100))
    arms = {
        "chosen": ([100] * 5, {}),
        "random": ([500], {"selector": RANDOM}),
        "ASAP": ([100] * 5, {"choose": asap}),
    }
    for name, (batches, how) in arms.items():
        scores = world.of_items(world.go_on(rows, start, batches, **how)[1])
        found |= {(name, key): x for key, x in scores.items()}
    return found


def targets(seed, gap=0.5, share=0.6, goal="sets", before=(60,), **panel):
    """Ask for a share of the present SD, and judge as many as are said to be needed."""
    world = World(seed, (50, 50) if goal == "sets" else (100,), gap, **panel)
    rows = world.within() if goal == "sets" else world.first(world.items, 300)
    rows, scale = world.go_on(rows, world.fit(rows), before)
    target = share * scale.pairs(1).sd
    need = scale.pairs(target_sd=target).need
    if need.judgements is None:
        world.judges = [f"j{at}" for at in range(need.enough_judges)]
    count = need.judgements or need.with_enough_judges
    ratio = world.go_on(rows, scale, [min(count, 20_000)])[1].pairs(1).sd / target
    found = {"reached ÷ asked": ratio, "within 15%": abs(ratio - 1) < 0.15, "judgements": count}
    return {
        ("chosen", key): float(x)
        for key, x in (found | {"more judges": need.judgements is None}).items()
    }


def replay(seed, name, start, batches):
    """Only rows that exist are chosen. The truth is the fit to all of them."""
    folder, rng = Path(os.environ["CJLINK_REAL_DATA"], name), np.random.default_rng(seed)
    items = folder / "items.csv" if (folder / "items.csv").exists() else None
    evidence = cjlink.read_judgements(folder / "judgements.csv", items=items)
    rows = evidence.rows.iloc[rng.permutation(len(evidence.rows))].reset_index(drop=True)
    key = pd.Series(
        map(
            frozenset,
            zip(rows["A_set"] + rows["A_item"], rows["B_set"] + rows["B_item"], strict=True),
        )
    )

    def fit(used):
        return cjlink.fit_scale(
            evidence.with_rows(rows[used].reset_index(drop=True), evidence.items)
        )

    if name not in TRUTHS:
        TRUTHS[name] = fit(rows.index >= 0).differences.set_index(["first", "second"])["mean"]
    first, found = fit(rows.index < start), {}
    for arm, selector in (("chosen", None), ("random", RANDOM)):
        used, scale = pd.Series(rows.index < start), first
        for count in batches:
            among = rows.loc[~used, ["A_set", "A_item", "B_set", "B_item"]]
            pairs = scale.pairs(count, among=among, selector=selector, seed=seed).pairs
            wanted = pd.Series(
                map(
                    frozenset,
                    zip(pairs["a_set"] + pairs["a"], pairs["b_set"] + pairs["b"], strict=True),
                )
            ).value_counts()
            left = key[~used]
            used[left.index[left.groupby(left, sort=False).cumcount() < left.map(wanted)]] = True
            scale = fit(used)
        gaps = scale.differences.set_index(["first", "second"])
        found[arm, "squared error"] = np.mean((gaps["mean"] - TRUTHS[name]) ** 2)
        found[arm, "reported variance"] = np.mean(gaps["sd"] ** 2)
    return found


def speed(seed):
    rows, items = national(10_000, seed)
    clock, scale = [time.process_time()], cjlink.fit_scale(rows, items=items)
    for goal in ("sets", "items"):
        clock.append(time.process_time())
        scale.pairs(1000, goal=goal)
    fit, *choices = np.diff([*clock, time.process_time()])
    return {
        (goal, "time ÷ the fit's"): x / fit
        for goal, x in zip(("sets", "items"), choices, strict=True)
    }


TRUTHS = {}
STUDIES = {
    "near": (partial(two_sets, gap=0.5), 300),
    "far": (partial(two_sets, gap=2), 300),
    "one-set": (one_set, 300),
    "target-near": (targets, 100),
    "target-far": (partial(targets, gap=2), 100),
    "target-far-later": (partial(targets, gap=2, share=0.75, before=(60, 60)), 100),
    "target-taste": (partial(targets, share=0.7, judges=8, taste=0.3), 100),
    "target-items": (partial(targets, share=0.7, goal="items"), 100),
    "ofqual": (partial(replay, name="ofqual-maths", start=7000, batches=[1000] * 2), 10),
    "light-fields": (partial(replay, name="light-fields", start=1500, batches=[500] * 2), 10),
    "speed": (speed, 2),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES), help=", ".join(STUDIES))
    parser.add_argument("--runs", type=int)
    asked = parser.parse_args()
    for name in asked.studies:
        study, runs = STUDIES[name]
        started, table = time.process_time(), pd.DataFrame(map(study, range(asked.runs or runs)))
        print(f"{name}: {len(table)} runs in {time.process_time() - started:.0f} s")
        print(table.agg(["mean", "sem"]).T.round(4).to_string(), flush=True)
        for arm, key in (
            x for x in table if x[0] != "random" and ("error" in x[1] or "variance" in x[1])
        ):
            own, base = table[arm, key], table["random", key]
            ratio = np.sqrt(own.mean() / base.mean())
            error = ratio * (own / own.mean() - base / base.mean()).sem() / 2
            print(f"{arm} ÷ random, root of {key}: {ratio:.3f} (SE {error:.3f})", flush=True)
