"""Judgements simulated from the joint scale's model, with their truth. No code is shared."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Design:
    """By default: two sets of 50 that are 1.2 apart, and 2,000 rows by 12 judges who are alike."""

    levels: tuple = (0.0, -1.2)
    size: int = 50
    rows: int = 2000
    across: float = 0.5
    chain: bool = False
    judges: int = 12
    item_sd: float = 1.0
    taste: float = 0.0
    sharpness: float = 0.0
    lean: float = 0.0
    """With a lean, the order is recorded, and half of the judges lean each way."""
    epsilon: float = 0.0
    thresholds: tuple = ()
    """Those above zero. One makes ties, and more make a graded response."""
    prompts: int = 0
    prompt_sd: float = 0.0
    copies: int = 1
    repeats: int = 1
    """Unlike copies, repeats are decided afresh."""


@dataclass(frozen=True)
class Simulated:
    judgements: pd.DataFrame
    truth: pd.DataFrame
    """`set_id`, `item_id` and `theta`, whose mean is zero."""

    def difference(self, first, second):
        means = self.truth.groupby("set_id")["theta"].mean()
        return means[first] - means[second]


def simulate(design=None, seed=0, **changes):
    design = Design(**vars(design or Design()) | changes)
    rng, n_sets, size = np.random.default_rng(seed), len(design.levels), design.size
    set_of = np.repeat(np.arange(n_sets), size)
    theta = np.array(design.levels)[set_of] + design.item_sd * rng.standard_normal(len(set_of))
    a, b = _pairs(design, rng)
    judge = rng.integers(design.judges, size=len(a))
    prompt = rng.integers(max(design.prompts, 1), size=len(a))
    a, b, judge, prompt = (np.tile(each, design.repeats) for each in (a, b, judge, prompt))

    taste = design.taste * rng.standard_normal((design.judges, n_sets))
    showing = design.prompt_sd * rng.standard_normal((max(design.prompts, 1), len(theta)))
    log_sharpness = design.sharpness * rng.standard_normal(design.judges)[judge]
    seen = [theta[x] + taste[judge, set_of[x]] + showing[prompt, x] for x in (a, b)]
    eta = np.exp(log_sharpness - log_sharpness.mean()) * (seen[0] - seen[1])
    eta += design.lean * (-1.0) ** judge
    cuts = np.unique(
        np.r_[design.thresholds, np.negative(design.thresholds)] if design.thresholds else 0
    )
    level = np.searchsorted(cuts, eta + rng.logistic(size=len(a)))
    lapse = np.where(
        rng.random(len(a)) < 0.5, rng.permutation(level), len(cuts) - rng.permutation(level)
    )
    level = np.where(rng.random(len(a)) < design.epsilon, lapse, level)

    sets = np.array([f"S{at}" for at in range(n_sets)])[set_of]
    ids = np.array([f"i{at:05}" for at in range(len(theta))])
    table = pd.DataFrame({"a_set": sets[a], "a": ids[a], "b_set": sets[b], "b": ids[b]})
    table = table.assign(response=level) if len(cuts) > 2 else table.assign(y_a=level / len(cuts))
    table["judge"] = [f"j{at:02}" for at in judge]
    if design.prompts:
        table["prompt"] = prompt
    table = pd.concat([table] * design.copies, ignore_index=True)
    truth = pd.DataFrame({"set_id": sets, "item_id": ids, "theta": theta - theta.mean()})
    return Simulated(table.assign(observation_id=np.arange(len(table))), truth)


def _pairs(design, rng):
    n_sets, size, n = len(design.levels), design.size, design.rows
    across = (rng.random(n) < design.across) & (n_sets > 1)
    first = np.where(
        across & design.chain,
        rng.integers(max(n_sets - 1, 1), size=n),
        rng.integers(n_sets, size=n),
    )
    step = 1 if design.chain else 1 + rng.integers(max(n_sets - 1, 1), size=n)
    one = rng.integers(size, size=n)
    other = (one + rng.integers(1 - across, max(size, 2), size=n)) % size
    ends = np.array([first * size + one, (first + across * step) % n_sets * size + other])
    return np.where(rng.random(n) < 0.5, ends, ends[::-1])
