"""Judgements of items that have groups, marks or lengths, with their truth. No code is shared."""

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.units import observable_unit


def judged(items, a, b, rng, judges=12, taste=0.0, lead=0.0):
    """`items` has `item`, `set` and `theta`. `lead` is whatever else favours A."""
    judge, set_of = rng.integers(judges, size=len(a)), pd.factorize(items["set"])[0]
    liking, theta = taste * rng.standard_normal((judges, set_of.max() + 1)), items["theta"].values
    eta = theta[a] - theta[b] + liking[judge, set_of[a]] - liking[judge, set_of[b]] + lead
    ids, wins = items["item"].to_numpy(), eta + rng.logistic(size=len(a)) > 0
    rows = {"a": ids[a], "b": ids[b], "y_a": wins.astype(int), "judge": judge}
    return pd.DataFrame(rows).assign(observation_id=np.arange(len(a)))


def unit(rows, items, taste):
    """The observable one, in which tastes have shortened the leads."""
    a, b = (items.set_index("item").loc[rows[side]] for side in "ab")
    lead, crosses = a["theta"].values - b["theta"].values, a["set"].values != b["set"].values
    nodes, weights = np.polynomial.hermite_e.hermegauss(9)
    seen = lead[:, None] + np.sqrt(2) * taste * np.outer(crosses, nodes)
    return observable_unit(lead, expit(seen) @ weights / weights.sum())


def any_pairs(n, rows, rng):
    a = rng.integers(n, size=rows)
    return a, (a + rng.integers(1, n, rows)) % n


def across(first, second, rows, rng):
    """Each item is seen about equally often, and on either side."""
    ends = [np.resize(rng.permutation(each), rows) for each in (first, second)]
    return rng.permuted([ends[0], rng.permutation(ends[1])], axis=0)


LEVELS = {"old": {"A": 1.5, "B": 0.8, "E": -0.4}, "new": {"A": 0.6, "B": -0.3, "E": -1.4}}
MIXES = {"old": {"A": 3, "B": 5, "E": 10}, "new": {"A": 10, "B": 5, "E": 3}}


def graded_scripts(seed, answers=8, rows=2500, taste=0.0):
    """Two years with opposite mixes of grades. `level` is the truth for work like an item."""
    rng = np.random.default_rng(seed)
    scripts = [(s, g) for s, mix in MIXES.items() for g, size in mix.items() for _ in range(size)]
    items = pd.DataFrame(scripts, columns=["set", "grade"]).rename_axis("script").reset_index()
    items["level"] = [LEVELS[s][g] for s, g in scripts]
    items["theta"] = items["level"] + 0.5 * rng.standard_normal(len(items))
    items = items.loc[items.index.repeat(answers)].reset_index(drop=True)
    items["theta"] += rng.standard_normal(len(items))
    items["item"] = [f"i{at:04}" for at in items.index]
    return judged(items, *any_pairs(len(items), rows, rng), rng, taste=taste), items


def marked_scripts(seed, size=200, rows=400, taste=0.0, slope=0.08, bend=0.0, spread=13):
    """Marks out of 100. Work with the mark m in `old` is as good as `true_equivalent(m)`."""
    rng = np.random.default_rng(seed)
    marks = np.round(rng.normal([[50], [56]], [[15], [spread]], (2, size)).clip(0, 100))
    old = np.r_[marks[0], (marks[1] - 12) / 0.9]
    curve = slope * (old - 50) + bend * np.r_[np.zeros(size), ((old[size:] - 50) / 15) ** 2]
    items = pd.DataFrame({"set": np.repeat(["old", "new"], size), "mark": marks.ravel()})
    items["theta"] = curve + 0.6 * rng.standard_normal(2 * size)
    items["item"] = [f"i{at:04}" for at in rng.permutation(2 * size)]
    pairs = across(*np.arange(2 * size).reshape(2, size), rows, rng)
    return judged(items, *pairs, rng, taste=taste), items


def true_equivalent(mark):
    return 12 + 0.9 * mark


WORTH = 1e-3


def long_answers(seed, models=20, rows=4000):
    """One judge, to whom a character is worth `WORTH`. Better models tend to write more."""
    rng = np.random.default_rng(seed)
    theta = 0.7 * rng.standard_normal(models)
    usual = 1200 * np.exp(0.2 * theta + 0.4 * rng.standard_normal(models))
    items = pd.DataFrame({"item": [f"m{at:02}" for at in range(models)], "set": "", "theta": theta})
    a, b = any_pairs(models, rows, rng)
    one, two = np.round(usual[[a, b]] * rng.lognormal(0, 0.4, (2, rows)))
    table = judged(items, a, b, rng, judges=1, lead=WORTH * (one - two))
    return table.assign(length_1=one, length_2=two), items


def graded_years(seed, years=4, size=60, rows=(500, 200), taste=0.2):
    """A chain of years, with so many rows in each and between each two. All have true labels."""
    rng = np.random.default_rng(seed)
    year = np.repeat(np.arange(years), size)
    theta = 0.25 * year + 1.2 * rng.standard_normal(len(year))
    label = np.searchsorted([-2.5, 0, 2.5], 2 * theta + rng.logistic(size=len(year)))
    items = pd.DataFrame({"set": (2020 + year).astype(str), "theta": theta, "label": label})
    items["item"] = [f"i{at:04}" for at in items.index]
    members = np.arange(len(year)).reshape(years, size)
    pairs = [own[np.array(any_pairs(size, rows[0], rng))] for own in members]
    pairs += [across(*members[at : at + 2], rows[1], rng) for at in range(years - 1)]
    return judged(items, *np.hstack(pairs), rng, taste=taste), items
