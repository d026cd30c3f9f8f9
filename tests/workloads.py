"""Simulated links for tests and benchmarks."""

import numpy as np
import pandas as pd
from attrs import frozen

from cjlink import load_contract, prepare_link_input
from cjlink.model import Comparisons, Judge, LinkProblem, NormalPrior

JUDGE = Judge(0.1, 0.05)


@frozen
class Workload:
    n: int
    theta: np.ndarray
    a: np.ndarray
    b: np.ndarray
    a_won: np.ndarray
    judge: Judge

    def _rows(self, which):
        return Comparisons.of(self.a[which], self.b[which], self.a_won[which])

    def problem(self, **given):
        crossing = (self.a < self.n) != (self.b < self.n)
        defaults = {
            "cross": self._rows(crossing),
            "within": self._rows(~crossing),
            "judge": self.judge,
            "offset_prior": NormalPrior(0, 5),
        }
        return LinkProblem(n_hub=self.n, n_spoke=self.n, **defaults | given)

    @property
    def items(self):
        ids = [f"{'hs'[i // self.n]}{i % self.n:05d}" for i in range(2 * self.n)]
        return pd.DataFrame({"set_id": np.repeat(["H", "S"], self.n), "item_id": ids})

    @property
    def frame(self):
        sets, ids = self.items["set_id"].to_numpy(), self.items["item_id"].to_numpy()
        return pd.DataFrame(
            {
                "observation_id": [f"r{i}" for i in range(len(self.a))],
                "A_set": sets[self.a],
                "A_item": ids[self.a],
                "B_set": sets[self.b],
                "B_item": ids[self.b],
                "y_A": self.a_won.astype(int),
            }
        )


def simulate(n, within, cross, delta, seed=0, judge=JUDGE, sd=1.0):
    """`within` rows in the hub, as many in the spoke, then `cross` rows. δ is exact."""
    rng = np.random.default_rng(seed)
    shapes = rng.normal(0, sd, (2, n))
    theta = (shapes - shapes.mean(axis=1, keepdims=True) + [[0], [delta]]).ravel()
    first = rng.integers(n, size=2 * within)
    second = (first + rng.integers(1, n, size=2 * within)) % n
    in_set = np.repeat([0, n], within)
    hub, spoke = rng.integers(n, size=cross), n + rng.integers(n, size=cross)
    hub_first = rng.random(cross) < 0.5
    a = np.r_[first + in_set, np.where(hub_first, hub, spoke)]
    b = np.r_[second + in_set, np.where(hub_first, spoke, hub)]
    p = judge.win_probability(1 / (1 + np.exp(theta[b] - theta[a] - judge.beta)))
    return Workload(n, theta, a, b, rng.random(len(a)) < p, judge)


def standard(n, seed=0, **options):
    return simulate(n, 10 * n, 200, 0.7, seed, **options)


def sparse(seed=0, **options):
    return simulate(150, 600, 600, -1.5, seed, **options)


def given_judge(judge=JUDGE, base="adaptive-linking@1", **overrides):
    """A contract that needs no Phase A for the judge. Write `a__b=1` for the key `a.b`."""
    keys = {key.replace("__", "."): value for key, value in overrides.items()}
    return load_contract(base, {"judge.beta": judge.beta, "judge.epsilon": judge.epsilon} | keys)


def brought(workload, rows=None, draws=200, **options):
    """A link input with the true shapes as its points, and draws scattered round them."""
    rng = np.random.default_rng(1)
    points = workload.items.assign(theta=workload.theta)
    tables = {
        name: pd.DataFrame(rng.normal(own["theta"], 0.3, (draws, len(own))), columns=own["item_id"])
        for name, own in points.groupby("set_id")
    }
    rows = workload.frame if rows is None else rows
    return prepare_link_input(rows, **{"hub": "H", "points": points, "draws": tables} | options)
