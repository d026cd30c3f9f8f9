"""The reference cases, and small simulated studies."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from cjlink.workflows.equate.bank import Bank
from cjlink.workflows.equate.calibration import btl

GOLDEN = Path(__file__).parents[2] / "golden" / "equate"
PUBLISHED = "adaptive-linking@1"
CASES = sorted(path.name for path in GOLDEN.iterdir() if path.is_dir())


def options_of(case):
    return json.loads((GOLDEN / case / "options.json").read_text())


def expected_of(case):
    return json.loads((GOLDEN / case / "expected.json").read_text())


def rows_of(case, side):
    return pd.read_csv(GOLDEN / case / f"comparisons_{side}.csv")


def sides_of(case):
    options, folder = options_of(case), GOLDEN / case
    first = btl(rows_of(case, 1), contract=PUBLISHED, **options["fit_1"])
    if options["fit_2"]:
        return first, btl(rows_of(case, 2), contract=PUBLISHED, **options["fit_2"])
    path = folder / "bank_cov.csv"
    covariance = pd.read_csv(path, index_col=0) if path.exists() else None
    return first, Bank(pd.read_csv(folder / "bank.csv"), covariance=covariance, **options["bank"])


def wins(*lines):
    """Rows from (winner, loser, count)."""
    return pd.DataFrame(lines, columns=["winner", "loser", "count"])


def named(locations, start=0):
    return pd.Series(locations, [f"o{at:04}" for at in range(start, start + len(locations))])


def judged(random, truth, n_rows, judges=12, taste=0.0, prefix="j", side_bias=0.0):
    """Random pairs. Each judge sees each object off by a normal amount with SD `taste`."""
    n = len(truth)
    a = random.integers(n, size=n_rows)
    b = (a + random.integers(1, n, size=n_rows)) % n
    judge = np.arange(n_rows) % (judges or 1)
    seen = truth.to_numpy() + taste * random.normal(size=(judges or 1, n))
    won = random.random(n_rows) < expit(seen[judge, a] - seen[judge, b] + side_bias)
    rows = pd.DataFrame({"a": truth.index[a], "b": truth.index[b], "y_A": won.astype(int)})
    return rows.assign(judge=[f"{prefix}{at:02}" for at in judge]) if judges else rows


def design_of(rows, fit):
    """The dense design matrix: a column for each object, and a last one for the side bias."""
    objects = pd.Index(fit.objects["object"])
    first, second = (np.eye(len(objects))[objects.get_indexer(rows[side])] for side in "ab")
    return np.column_stack([first - second, np.ones(len(rows))])
