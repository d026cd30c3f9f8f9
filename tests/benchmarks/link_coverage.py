"""How often a link's 95% interval holds the true offset, in designs that can mislead it.

Run from the checkout: python -m tests.benchmarks.link_coverage [RUNS [ESTIMATORS [NAME…]]]
"""

import sys
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd

import cjlink


@dataclass(frozen=True)
class Design:
    """By default: two sets of 30, with 120 rows within each and 120 across, by one judge."""

    offset: float = 1.5
    within: int = 120
    across: int = 120
    judges: int = 1
    taste: float = 0.0
    views: float = 0.0
    """The SD of each judge's own view of each item."""
    lean_within: float = 0.0
    lean_across: float = 0.0
    spoke_first: bool = False
    by_id: bool = False
    """The lower ID is listed first, and IDs rise with quality."""
    tie: float = 0.0
    copies: int = 1
    unrelated: int = 0
    """Rows within a third set, whose judge leans."""
    coin_across: bool = False
    apart: int = 0
    """Rows within a weaker class of the spoke, which meets nothing else."""
    joins: int = 0
    """Rows between that class and the rest of the spoke, which then has it as a part."""
    bad: tuple[str, ...] = ()
    """What each of the first few judges does: guesses, left or worse."""
    points: bool = False
    size: int = 30


DESIGNS = {
    "clean": Design(),
    "five copies": Design(copies=5),
    "6,000 across": Design(-1.5, within=100, across=6000),
    "ties": Design(0.8, within=200, across=600, tie=1.0),
    "spoke first": Design(0.5, within=100, across=400, lean_across=0.9, spoke_first=True),
    "strong lean": Design(0.5, 100, 400, lean_within=1.8, lean_across=1.8, spoke_first=True),
    "lower ID first": Design(2.0, across=150, by_id=True),
    "unrelated set": Design(unrelated=900),
    "across only": Design(within=0, across=400),
    "coin across": Design(across=200, judges=5, coin_across=True),
    "class apart": Design(0.0, apart=120),
    "brought points": Design(0.6, points=True),
    "taste": Design(within=300, across=600, judges=12, taste=0.35),
    "one join": Design(1.0, apart=120, joins=1),
    "ten joins": Design(1.0, apart=120, joins=10),
    "bad workers": Design(1.0, 300, 300, judges=10, bad=("left", "left", "worse")),
    "left clicker": Design(1.0, 300, 300, judges=8, bad=("left",)),
    "guessers": Design(1.0, 300, 300, judges=8, bad=("guesses", "guesses")),
    "far apart": Design(3.0, within=300, across=50),
}


SCORES = ["refused", "flagged", "covered", "own", "error", "sd"]


def simulate(design, seed):
    """The rows, and the items with their true locations. The offset is exact."""
    rng, n = np.random.default_rng(seed), design.size
    shapes = rng.standard_normal((4, n))
    levels = np.array([[0], [design.offset], [0], [design.offset - 2]])
    theta = (shapes - shapes.mean(axis=1, keepdims=True) + levels).ravel()
    group = np.repeat(range(4), [design.within] * 2 + [design.unrelated, design.apart])
    one = rng.integers(n, size=len(group))
    within = n * group + [one, (one + rng.integers(1, n, size=len(group))) % n]
    across = rng.integers(n, size=(2, design.across)) + np.array([[n], [0]])
    across = np.where(design.spoke_first | (rng.random(design.across) < 0.5), across, across[::-1])
    joining = rng.integers(n, size=(2, design.joins)) + np.array([[n], [3 * n]])
    a, b = np.c_[within, across, joining]
    if design.by_id:
        a, b = np.where(theta[a] < theta[b], [a, b], [b, a])
    crosses, judge = a // n != b // n, rng.integers(design.judges, size=len(a))
    taste = design.taste * rng.standard_normal((design.judges, 4))
    lean = np.where(crosses, design.lean_across, np.where(a // n == 2, 1.5, design.lean_within))
    eta = theta[a] - theta[b] + taste[judge, a // n] - taste[judge, b // n] + lean
    if design.views:
        view = design.views * rng.standard_normal((design.judges, len(theta)))
        eta += view[judge, a] - view[judge, b]
    if design.coin_across:
        eta[crosses], judge[crosses] = 0, design.judges
    seen = eta + rng.logistic(size=len(a))
    for at, habit in enumerate(design.bad):
        instead = {"guesses": rng.logistic(size=len(a)), "left": 1.0, "worse": -seen}[habit]
        seen = np.where(judge == at, instead, seen)
    sets = np.repeat(["H", "S", "X", "S"], n)
    places = theta.argsort().argsort() if design.by_id else rng.permutation(len(theta))
    ids = np.array([f"p{place:03}" for place in places])
    rows = pd.DataFrame({"a_set": sets[a], "a": ids[a], "b_set": sets[b], "b": ids[b]})
    rows["y_a"] = np.where(abs(seen) < design.tie, 0.5, seen > 0)
    if design.judges > 1:
        rows["judge"] = [f"j{at}" for at in judge]
    rows = pd.concat([rows] * design.copies, ignore_index=True)
    items = pd.DataFrame({"set_id": sets, "item_id": ids, "theta": theta}).iloc[np.union1d(a, b)]
    return rows.assign(observation_id=np.arange(len(rows))), items


def one_run(design, labels, seed):
    """The `SCORES` of each estimator."""
    rows, items = simulate(design, seed)
    noise = np.random.default_rng([seed, 1]).normal(0, 0.4, len(items))
    points = items.assign(theta=items["theta"] + noise) if design.points else None
    given = cjlink.prepare_link_input(rows, hub="H", spoke="S", points=points)
    try:
        links = cjlink.start_link_session(given, labels, seed=seed).links
    except cjlink.InputError:
        if len(labels) > 1:
            return [one_run(design, [label], seed)[0] for label in labels]
        links = ()
    linked = {x.estimator: x for x in links if x.spoke_id == "S" and x.status == "linked"}
    # A class that is joined is half of the spoke, and lies 2 logits below the other half.
    truth = design.offset - 1 if design.joins else design.offset
    return [_scores(linked.get(label), truth) for label in labels]


def _scores(link, truth):
    if link is None:
        return [1, *[np.nan] * 5]
    offset, own = link.offset, link.own_offset or link.offset
    covered = [x.delta_lower <= truth <= x.delta_upper for x in (offset, own)]
    return [
        0,
        bool(link.diagnostics.warnings),
        *covered,
        offset.delta_mean - truth,
        offset.delta_sd,
    ]


def main(runs="200", estimators="E1,E2,E3-MAP,E3-EP", *names):
    print(
        "refused, flagged; covered if unflagged (in all, by its own interval); bias, RMSE, mean SD"
    )
    labels = estimators.split(",")
    for name in names or DESIGNS:
        started = time.process_time()
        found = np.array([one_run(DESIGNS[name], labels, seed) for seed in range(int(runs))], float)
        print(f"{name}: {(time.process_time() - started) / int(runs):.2f} s a run")
        for label, scores in zip(labels, found.transpose(1, 0, 2), strict=True):
            table = pd.DataFrame(
                scores, columns=["refused", "flagged", "covered", "own", "error", "sd"]
            )
            mean, unflagged = table.mean(), table["covered"][table["flagged"] == 0].mean()
            print(
                f"  {label}: {table['refused'].sum():.0f}, {table['flagged'].sum():.0f}; "
                f"{unflagged:.1%} ({mean['covered']:.1%}, {mean['own']:.1%}); "
                f"{mean['error']:+.2f}, "
                f"{(table['error'] ** 2).mean() ** 0.5:.2f}, {mean['sd']:.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
