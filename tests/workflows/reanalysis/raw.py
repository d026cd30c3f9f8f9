"""Small raw files, and each kind of folder built from them."""

import numpy as np
import pandas as pd
import yaml

from cjlink import freeze_study
from cjlink.cli import main
from cjlink.kernel.trees import nested
from tests.workflows.study import protocols
from tests.workloads import simulate

WORKLOAD = simulate(12, 100, 50, 0.6, seed=3)
KINDS = ["scale", "link", "cohort", "reference", "equating", "study"]


def run(*arguments):
    assert main([*map(str, arguments), "--jobs", "1", "--json"]) in (0, 3)


def write_files(folder):
    rows = WORKLOAD.frame
    rows.to_csv(folder / "rows.csv", index=False)
    rows[:100].to_csv(folder / "hub.csv", index=False)
    noisy = WORKLOAD.theta[:12] + np.random.default_rng(2).logistic(0, 0.5, 12)
    labels = WORKLOAD.items[:12].assign(label=pd.qcut(noisy, 3, labels=False))
    labels.to_csv(folder / "labels.csv", index=False)
    for side, seed in (("first", 1), ("second", 2)):
        rng = np.random.default_rng(seed)
        a, b = np.array([rng.choice(6, 2, replace=False) for _ in range(300)]).T
        won = rng.logistic((a - b) / 3 + (seed == 2) * (1.0 * (a == 0) - (b == 0))) > 0
        judges = [f"{side}{n % 6}" for n in range(300)]
        table = pd.DataFrame({"A_item": a, "B_item": b, "y_A": won.astype(int), "judge": judges})
        table.to_csv(folder / f"{side}.csv", index=False)


def write_contract(path, extends, values):
    heading = {"id": path.stem, "version": 1, "extends": extends, "reason": "A test."}
    path.write_text(yaml.safe_dump(heading | nested(values)), "utf-8")
    return path


def build(kind, files, contract, out, estimators=("E3-EP",)):
    """What a user would run, from the raw files, to get this kind of folder."""
    under = ["--contract", contract, "--out", out]
    named = [word for label in estimators for word in ("--estimator", label)]
    if kind == "scale":
        run("scale", files / "rows.csv", *under)
    elif kind == "link":
        run("link", files / "rows.csv", "--hub", "H", *named, *under)
    elif kind == "reference":
        run("rubric", "fit", files / "hub.csv", "--labels", files / "labels.csv", *under)
    elif kind == "cohort":
        reference = build("reference", files, contract, out.with_suffix(".reference"))
        run("link", files / "rows.csv", "--reference", reference, *named, *under)
    elif kind == "equating":
        run("equate", files / "first.csv", files / "second.csv", "--independent", *under)
    else:
        small = {
            "contract": str(contract),
            "estimators": list(estimators),
            "arms__main__grid__cross": [30],
        }
        freeze_study(protocol := protocols.write(out.with_suffix(".protocol"), **small))
        run("study", "run", protocol, "--out", out)
    return out
