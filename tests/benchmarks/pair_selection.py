"""What choosing pairs gains over random ones with the same budget, simulated and replayed."""

import argparse
import os
import time
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import expit

import cjlink
from tests.national import national
from tests.units import observable_unit

RANDOM = "random_pairs@1"


class World:
    """Items with a truth, and judges who decide any pair. With one judge, none is named.

    Rows get one of the `prompts`, under which each item and set does better or worse. Once
    `new_prompts` is set, each gets a prompt of its own. The last of the judges are `guessers`.
    """

    def __init__(
        self, seed, sizes, gap=0.0, judges=1, taste=0.0, sd=1.0, view=0.0, prompts=0, guessers=0
    ):
        self.rng, size = np.random.default_rng(seed), sum(sizes)
        self.set_of = np.repeat(range(len(sizes)), sizes)
        sets = np.array(list("HSTUV"))[self.set_of]
        self.items = pd.DataFrame(
            {"item": [f"i{x:03}" for x in self.rng.permutation(size)], "set": sets}
        )
        theta = pd.Series(self.rng.normal(0, sd, size), self.items["item"])
        self.theta = theta - theta.groupby(sets).transform("mean") + gap * self.set_of
        self.judges = [f"j{at}" for at in range(judges)] if judges > 1 else []
        self.guessers = range(judges - guessers, judges)
        self.view, self.prompts, self.new_prompts = view, prompts, False
        self.liking = self._effects(1000, view, taste)
        self.showing = self._effects(prompts, 1.0, 0.3)

    def _effects(self, count, of_items, of_sets):
        by_set = of_sets * self.rng.standard_normal((count, self.set_of.max() + 1))
        own = of_items * self.rng.standard_normal((count, len(self.set_of)))
        return own + by_set[:, self.set_of]

    def judged(self, pairs):
        judge = pairs["judge"].str[1:].astype(int).to_numpy() if "judge" in pairs else 0
        a, b = (self.theta.index.get_indexer(pairs[x]) for x in "ab")
        theta = self.theta.to_numpy()
        lead = theta[a] - theta[b] + self.liking[judge, a] - self.liking[judge, b]
        if self.prompts:
            prompt = self.rng.integers(self.prompts, size=len(a))
            if self.new_prompts:
                prompt = len(self.showing) + np.arange(len(a))
                self.showing = np.r_[self.showing, self._effects(len(a), 1.0, 0.3)]
            lead += self.showing[prompt, a] - self.showing[prompt, b]
            pairs = pairs.assign(prompt=prompt)
        lead = np.where(np.isin(judge, self.guessers), 0, lead)
        return pairs.assign(y_a=1 * (lead + self.rng.logistic(size=len(pairs)) > 0))

    def at_random(self, count, among=None):
        """So many different pairs of these items, or of all, with no help from cjlink."""
        items = self.items if among is None else self.items[among]
        ends = np.array(np.triu_indices(len(items), 1))
        ends = self.rng.permuted(self.rng.choice(ends, count, replace=False, axis=1), axis=0)
        (a, a_set), (b, b_set) = (items.to_numpy()[end].T for end in ends)
        pairs = pd.DataFrame({"a_set": a_set, "a": a, "b_set": b_set, "b": b})
        if self.judges:
            pairs["judge"] = np.resize(self.judges, count)
        return self.judged(pairs)

    @cached_property
    def unit(self):
        """The c for which logistic(c·lead) best matches random pairs' chances, under views."""
        if not self.view:
            return 1.0
        lead = np.subtract.outer(*[self.theta.to_numpy()] * 2).ravel()
        nodes, weights = np.polynomial.hermite_e.hermegauss(15)
        chance = expit(lead[:, None] + np.sqrt(2) * self.view * nodes) @ weights / weights.sum()
        return observable_unit(lead, chance)

    def first(self, items, count):
        seed = int(self.rng.integers(2**31))
        return self.judged(cjlink.first_pairs(items, count, judges=self.judges, seed=seed).pairs)

    def within(self):
        return pd.concat(
            [self.first(own, 10 * len(own)) for _, own in self.items.groupby("set")],
            ignore_index=True,
        )

    def fit(self, rows, **options):
        rows = rows.assign(observation_id=range(len(rows)))
        return cjlink.fit_scale(rows, items=self.items, **options)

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

    def of_sets(self, scale):
        found, means = scale.differences, self.theta.groupby(self.items["set"].to_numpy()).mean()
        true = means[found["first"]].to_numpy() - means[found["second"]].to_numpy()
        return {
            "squared error": np.mean((found["mean"] - true) ** 2),
            "reported variance": np.mean(found["sd"] ** 2),
            "covers": np.mean((found["lower"] < true) & (true < found["upper"])),
        }

    def of_items(self, scale):
        found = scale.items.set_index("item_id").loc[self.theta.index]
        error = found["mean"] - self.unit * (self.theta - self.theta.mean())
        true = np.corrcoef(found["mean"], self.theta)[0, 1] ** 2
        return {
            "items' squared error": np.mean(error**2),
            "items' squared error in the best unit": np.var(self.theta) * (1 - true),
            "items cover": np.mean(error.abs() < 1.96 * found["sd"]),
            "reliability less the true one": scale.parts[0]["reliability"] - true,
        }


def scored(scales, *scores):
    return {
        (arm, key): float(value)
        for arm, scale in scales.items()
        for score in scores
        for key, value in score(scale).items()
    }


def two_sets(seed, gap):
    """Each set has been judged within itself."""
    world = World(seed, (50, 50), gap)
    start = world.fit(rows := world.within())
    scales = {
        "chosen": world.go_on(rows, start, [50] * 4)[1],
        "random": world.go_on(rows, start, [200], selector=RANDOM)[1],
    }
    return scored(scales, world.of_sets, world.of_items)


def from_none(seed, sizes, others=(), **kind):
    """Six pairs an item: a first batch and five chosen ones, or one first batch, or at random."""
    world, size = World(seed, sizes, **kind), sum(sizes)
    start = world.fit(rows := world.first(world.items, size))
    arms = {"chosen": {}, **{name: OTHERS[name] for name in others}}
    scales = {name: world.go_on(rows, start, [size] * 5, **how)[1] for name, how in arms.items()}
    scales["all at once"] = world.fit(world.first(world.items, 6 * size))
    scales["random"] = world.fit(world.at_random(6 * size))
    return scored(scales, world.of_sets if len(sizes) > 1 else world.of_items)


def from_some(seed, size, **kind):
    """Four random pairs an item, and then six more."""
    world = World(seed, (size,), **kind)
    start = world.fit(rows := world.at_random(4 * size))
    scales = {
        "chosen": world.go_on(rows, start, [2 * size] * 3)[1],
        "random": world.go_on(rows, start, [6 * size], selector=RANDOM)[1],
    }
    return scored(scales, world.of_items)


def in_schools(world, n_schools, across):
    """Rows for one set whose schools differ, and were judged apart but for a few."""
    school = np.arange(len(world.items)) % n_schools
    world.theta += world.rng.normal(0, 1, n_schools)[school]
    within = [world.at_random(6 * sum(school == at), school == at) for at in range(n_schools)]
    return pd.concat([*within, world.at_random(across)], ignore_index=True)


def schools(seed):
    world = World(seed, (120,))
    start = world.fit(rows := in_schools(world, 4, 12))
    scales = {
        "chosen": world.go_on(rows, start, [50] * 2)[1],
        "random": world.go_on(rows, start, [100], selector=RANDOM)[1],
    }
    return scored(scales, world.of_items)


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


def targets(seed, gap=0.5, share=0.6, goal="sets", before=(60,), **panel):
    """Ask for a share of the present SD, and judge as many as are said to be needed."""
    world = World(seed, (50, 50) if goal == "sets" else (100,), gap, **panel)
    if goal == "schools":
        rows = in_schools(world, 4, 24)
    else:
        rows = world.within() if goal == "sets" else world.first(world.items, 600)
    rows, scale = world.go_on(rows, world.fit(rows), before)
    world.new_prompts = True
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
OTHERS = {"version 1": {"selector": "variance_reduction@1"}, "ASAP": {"choose": asap}}
STUDIES = {
    "one-set": (partial(from_none, sizes=(100,), others=list(OTHERS)), 80),
    "one-set-large": (partial(from_none, sizes=(1200,), others=["version 1"]), 10),
    "one-set-later": (partial(from_some, size=60), 80),
    "one-set-panel": (partial(from_some, size=60, sd=2, judges=8, view=0.7), 40),
    "schools": (schools, 60),
    "three-sets": (partial(from_none, sizes=(25, 25, 25), gap=0.7), 50),
    "near": (partial(two_sets, gap=0.5), 50),
    "far": (partial(two_sets, gap=2), 40),
    "target-near": (targets, 12),
    "target-far": (partial(targets, gap=2), 12),
    "target-taste": (partial(targets, share=0.7, judges=8, taste=0.3), 12),
    "target-prompts": (partial(targets, prompts=10), 12),
    "target-items": (partial(targets, share=0.7, goal="items"), 12),
    "target-items-prompts": (partial(targets, share=0.7, goal="items", prompts=3), 12),
    "target-views": (partial(targets, share=0.8, goal="items", judges=8, view=0.7), 12),
    "target-schools": (partial(targets, share=0.7, goal="schools", before=()), 12),
    "ofqual": (partial(replay, name="ofqual-maths", start=7000, batches=[1000] * 2), 10),
    "light-fields": (partial(replay, name="light-fields", start=1500, batches=[500] * 2), 10),
    "speed": (speed, 2),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES), help=", ".join(STUDIES))
    parser.add_argument("--runs", type=int)
    parser.add_argument("--first-seed", type=int, default=0)
    asked = parser.parse_args()
    for name in asked.studies:
        study, runs = STUDIES[name]
        started, seeds = time.process_time(), asked.first_seed + np.arange(asked.runs or runs)
        table = pd.DataFrame(map(study, seeds.tolist()))
        print(f"{name}: {len(table)} runs in {time.process_time() - started:.0f} s")
        print(table.agg(["mean", "sem"]).T.round(4).to_string(), flush=True)
        for arm, key in (
            x for x in table if x[0] != "random" and ("error" in x[1] or "variance" in x[1])
        ):
            own, base = table[arm, key], table["random", key]
            ratio = np.sqrt(own.mean() / base.mean())
            error = ratio * (own / own.mean() - base / base.mean()).sem() / 2
            print(f"{arm} ÷ random, root of {key}: {ratio:.3f} (SE {error:.3f})", flush=True)
