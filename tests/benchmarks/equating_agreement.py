"""How well an equating's agreement does: in simulation, and on halves of published sessions."""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd

from cjlink.errors import InputError
from cjlink.workflows.equate.calibration import btl
from cjlink.workflows.equate.checks import checked
from cjlink.workflows.folders import load_contract
from tests.benchmarks.equating_simulation import Judging, equated, judged
from tests.workflows.equate.cases import named

OBJECTS, BIASED = 30, 0.8


def like(random, truth, correlation):
    """Another judge's true scores."""
    return correlation * truth + np.sqrt(1 - correlation**2) * random.normal(size=len(truth))


def compared(first, second, contract):
    return checked(equated([btl(rows, contract=contract) for rows in (first, second)], contract))


def agreement_of(result):
    return result.agreement.correlation if result.agreement else np.nan


def coverage(runs, correlation, rows, seed=2026):
    contract, held = load_contract(), []
    for run in range(runs):
        random = np.random.default_rng([seed, run])
        truth = named(random.normal(size=OBJECTS))
        first = judged(random, truth, Judging(), 0.5)
        second = judged(random, like(random, truth, correlation), Judging(1, rows), 0)
        if found := compared(first, second, contract).agreement:
            held.append(found.lower <= correlation <= found.upper)
    return {"given": len(held) / runs, "covered": np.mean(held)}


def ranking_of_judges(runs, seed=2026):
    """How often a correct judge of 150 rows is nearer to a panel than a biased one of 3,000."""
    contract, preferred = load_contract(), []
    for run in range(runs):
        random = np.random.default_rng([seed, run])
        truth = named(random.normal(size=OBJECTS))
        panel = judged(random, truth, Judging(), 0.5)
        correct = judged(random, truth, Judging(1, 150), 0)
        biased = judged(random, like(random, truth, BIASED), Judging(1, 3000), 0)
        with_correct, with_biased = (compared(panel, rows, contract) for rows in (correct, biased))
        preferred.append(
            {
                "observed": with_correct.observed_correlation > with_biased.observed_correlation,
                "allowing for error": agreement_of(with_correct) > agreement_of(with_biased),
            }
        )
    return pd.DataFrame(preferred).mean().to_dict()


def halves(file, splits, seed=2026):
    """Random halves of the judges. A split is left out if a half falls into separate groups."""
    contract, found = load_contract(), []
    rows = pd.read_csv(file, dtype=str)
    judges = rows["judge"].unique()
    for split in range(splits):
        chosen = np.random.default_rng([seed, split]).permutation(judges)[: len(judges) // 2]
        half = rows["judge"].isin(chosen)
        try:
            result = compared(rows[half], rows[~half], contract)
        except InputError:
            continue
        found.append(
            {
                "observed": result.observed_correlation,
                "allowing for error": agreement_of(result),
                "any drift": bool(result.drifting),
            }
        )
    return pd.DataFrame(found, dtype=float)


def sessions(folder, splits):
    published = pd.read_csv(folder / "published.csv", index_col="session")
    found = pd.concat({name: halves(folder / f"{name}.csv", splits) for name in published.index})
    print(f"{found['any drift'].mean():.1%} of {len(found)} splits find drift")
    table = found.groupby(level=0).mean().join(published[["mean_split_corr", "adaptivity"]])
    print(table.round(2).to_string())
    print(table.dropna().groupby("adaptivity").agg(["count", "median"]).round(2).T)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--splits", type=int, default=10)
    asked = parser.parse_args()
    for true_correlation, n_rows in ((0.3, 900), (0.8, 900), (0.8, 150), (1, 150)):
        print(true_correlation, n_rows, coverage(asked.runs, true_correlation, n_rows), flush=True)
    print("The correct judge is preferred:", ranking_of_judges(asked.runs), flush=True)
    if real_data := os.environ.get("CJLINK_REAL_DATA"):
        sessions(Path(real_data) / "sessions", asked.splits)
