"""Coverage, false drift and power of the command's equating, with judges who differ.

Each side has 30 objects, half of them common, and 900 rows. The truth is the fit to the outcomes
expected of the whole population of judges, every pair counting alike. With `--judges 0` the rows
name no judge, and are independent.
"""

import argparse

import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import expit

from cjlink.errors import InputError
from cjlink.model import Workers
from cjlink.workflows.equate.calibration import btl
from cjlink.workflows.equate.run import compare
from cjlink.workflows.folders import load_contract
from tests.workflows.equate.cases import judged, named

OBJECTS, ROWS, TASTE, DRIFTS = 30, 900, 0.5, (1.0, 1.5, 2.0, 3.0)


def population_fit(truth, taste):
    """Written apart from the plugin: minorisation–maximisation on expected wins."""
    nodes, weights = hermegauss(20)
    gaps = np.subtract.outer(truth.to_numpy(), truth.to_numpy())
    expected = expit(gaps[..., None] + taste * np.sqrt(2) * nodes) @ weights / weights.sum()
    strength = np.exp(truth.to_numpy())
    for _ in range(200):
        strength = expected.sum(axis=1) / (1 / np.add.outer(strength, strength)).sum(axis=1)
    return pd.Series(np.log(strength) - np.log(strength).mean(), truth.index)


def equated(fits, contract):
    common = set(fits[0].objects["object"]) & set(fits[1].objects["object"])
    return compare(fits, {name: name for name in common}, True, contract, 0, workers=Workers())


def one_run(random, judges, contract, drift, objects):
    truth = named(random.normal(size=2 * objects - objects // 2))
    sides, taste = (truth[:objects], truth[-objects:]), TASTE if judges else 0
    rows = [judged(random, side, ROWS, judges, taste) for side in sides]
    fits = tuple(btl(each, contract=contract) for each in rows)
    result = equated(fits, contract)
    first, second = (
        population_fit(side[fit.objects["object"][~fit.objects["extreme"]]], taste)
        for side, fit in zip(sides, fits, strict=True)
    )
    found = {
        "inference given": result.inferential,
        "shift covered": result.shift_lower <= (first - second).mean() <= result.shift_upper,
        "any false drift": bool(result.drifting),
        "false unit warning": bool(result.unit and result.unit.differs),
    }
    if drift:
        moved, name = sides[1].copy(), sides[1].index[0]
        moved[name] += drift * random.choice([-1, 1])
        drifted = btl(judged(random, moved, ROWS, judges, taste), contract=contract)
        found[f"drift of {drift} found"] = name in equated((fits[0], drifted), contract).drifting
    return found


def simulate(runs, judges=12, changes=(), power=True, seed=2026, objects=OBJECTS):
    contract, outcomes = load_contract(None, changes), []
    for run in range(runs):
        drift = DRIFTS[run % len(DRIFTS)] if power else 0
        try:
            random = np.random.default_rng([seed, run])
            outcomes.append(one_run(random, judges, contract, drift, objects))
        except InputError:
            outcomes.append({"inference given": False, "shift covered": False})
    return pd.DataFrame(outcomes).astype(float).agg(["mean", "count"]).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--judges", type=int, default=12)
    parser.add_argument("--objects", type=int, default=OBJECTS)
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--no-power", action="store_true")
    asked = parser.parse_args()
    options = asked.runs, asked.judges, asked.set, not asked.no_power
    print(simulate(*options, objects=asked.objects).round(3))
