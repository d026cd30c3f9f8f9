"""How often a plan supports a false hypothesis, and whether its predicted power comes true.

The fresh studies come from the tests' own simulator, and are run from files, as a user's are.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

import cjlink
from tests.scale_designs import simulate
from tests.units import observable_unit
from tests.workflows.study import protocols

SIZE, ROWS, JUDGES, EFFECT = 30, 900, 10, 0.35
PANEL = {"taste_sd": 0.3, "judge_slope_log_sd": 0.3, "careless": 0.1, "epsilon": 0.03}
SIMULATOR = {"plugin": "many_sets@1", "sets": ["S0", "S1"], "items": SIZE, "rows": ROWS} | PANEL
RULES = {"judges_with_fewer_rows_than": 20, "judges_who_disagree": True}
GROUPS = {"first": "set=S1,label=B", "second": "set=S0,label=B"}


def plan(folder, runs, grouped):
    subject = GROUPS if grouped else {"first": "S1", "second": "S0"}
    simulator = SIMULATOR | ({"groups": {"A": 0.5, "B": -0.5}} if grouped else {})
    grid = {"offset": [0, EFFECT * (1 + grouped)]}
    return protocols.write(
        folder,
        protocols.PLAN,
        analysis={"items": "items.csv", "exclude": RULES} | ({"by": "label"} if grouped else {}),
        hypotheses={"rose": subject | {"above": 0}, "fell": subject | {"below": 0}},
        power={"stated": {"simulator": simulator, "grid": grid, "replications": runs}},
    )


def fresh(folder, offset, seed):
    """The sets' judged items differ by just the offset, as the plan's simulator has them."""
    rng = np.random.default_rng([seed, 1])
    theta = rng.standard_normal((2, SIZE))
    theta = (theta - theta.mean(axis=1, keepdims=True) + [[0], [offset]]).ravel()
    design = simulate(size=SIZE, rows=ROWS, judges=JUDGES, seed=seed)
    rows = design.judgements.drop(columns="observation_id")
    judge, (a, b) = rows["judge"].str[1:].astype(int), (rows[x].str[1:].astype(int) for x in "ab")
    taste = PANEL["taste_sd"] * rng.standard_normal((JUDGES, 2))
    slopes = PANEL["judge_slope_log_sd"] * rng.standard_normal(JUDGES)
    lead, lean = theta[a] - theta[b], taste[judge, a // SIZE] - taste[judge, b // SIZE]
    sharpness = np.exp(slopes - slopes.mean())[judge]
    is_sound, epsilon = (judge > 0).to_numpy(), PANEL["epsilon"]

    def chance(stretch):
        return epsilon / 2 + (1 - epsilon) * expit(sharpness * (stretch * lead + lean))

    # A plan states its effects in the observable unit, which is that of the sound judges' wins.
    stretch = brentq(lambda x: observable_unit(lead[is_sound], chance(x)[is_sound]) - 1, 0.5, 4)
    rows = rows.assign(y_a=1 * (rng.random(ROWS) < np.where(is_sound, chance(stretch), 0.5)))
    rows.to_csv(folder / "judgements.csv", index=False)
    items = design.truth.rename(columns={"set_id": "set", "item_id": "item"})
    items[["item", "set"]].to_csv(folder / "items.csv", index=False)
    run = cjlink.run_study(folder)
    left_out = sum(len(rule.judges) for rule in run.exclusions)
    return {x.name: x.verdict == "supported" for x in run.hypotheses} | {"left out": left_out}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as name:
        for grouped in (False, True):
            folder = plan(Path(name, str(grouped)), runs, grouped)
            chances = cjlink.study_power(folder).chances.query("verdict == 'supported'")
            print("groups:" if grouped else "whole sets:")
            print(chances[["offset", "hypothesis", "chance", "mcse"]].to_string(), flush=True)
            for offset in () if grouped else (0, EFFECT):
                found = pd.DataFrame(fresh(folder, offset, seed) for seed in range(runs))
                print(f"fresh, offset {offset}: {found.mean().round(3).to_dict()}", flush=True)
