"""Coverage and error of groups, equivalent marks, adjustments and grades, simulated and real."""

import argparse
import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import cjlink
from tests import trait_designs as designs

MARKS = np.array([35, 50, 65])


def holds(found, truth):
    return float(np.mean((found.lower <= truth) & (truth <= found.upper)))


def groups(seed):
    rows, items = designs.graded_scripts(seed, taste=0.2)
    scale = cjlink.fit_scale(rows, items=items, by="grade", nested="script")
    truth, found = items.groupby(["set", "grade"])[["theta", "level"]].mean(), {}
    truth *= designs.unit(rows, items, taste=0.2)
    for new, old in ("BE", "AA"):
        gap = scale.compare(f"set=new,grade={new}", f"set=old,grade={old}")
        judged, population = truth.loc["new", new] - truth.loc["old", old]
        found[f"{new} − {old}: judged covers"] = holds(gap, judged)
        found[f"{new} − {old}: population covers"] = holds(gap.population, population)
        found[f"{new} − {old}: error"] = gap.mean - judged
    return found


def by_regression(rows, items):
    """Benton's method, with a slope for each set."""
    mark, new = (items.set_index("item")[x] for x in ("mark", "set"))
    a_is_new = (new[rows["a"]] == "new").to_numpy()
    ends = np.array([mark[rows["a"]], mark[rows["b"]]])
    x = np.c_[np.ones(len(rows)), np.where(a_is_new, ends, ends[::-1]).T]
    y, beta = np.where(a_is_new, rows["y_a"], 1 - rows["y_a"]), np.zeros(3)
    for _ in range(20):
        p = expit(x @ beta)
        beta += np.linalg.solve(x.T * (p * (1 - p)) @ x, x.T @ (y - p))
    return -(beta[0] + beta[2] * MARKS) / beta[1]


def marks(seed, **design):
    rows, items = designs.marked_scripts(seed, **design)
    scale = cjlink.fit_scale(rows, items=items, covariate="mark")
    found, truth = scale.equivalent("old", "new", MARKS).marks, designs.true_equivalent(MARKS)
    error, curved = found["mean"] - truth, float("not_straight" in found["flags"][0])
    if design.get("bend") or error.isna().any():
        return {"called curved": curved, "refused": float(error.isna().any())}
    square, rival = np.mean(error**2), np.mean((by_regression(rows, items) - truth) ** 2)
    return {f"error at {mark}": x for mark, x in zip(MARKS, error, strict=True)} | {
        "covers": holds(found, truth),
        "squared error": square,
        "that of the regression": rival,
        "the first less the second": square - rival,
        "called curved": curved,
        "refused": 0.0,
    }


def lengths(seed):
    rows, items = designs.long_answers(seed)
    scale = cjlink.fit_scale(rows, adjust="length=length_1,length_2")
    found = scale.items.set_index("item_id").loc[items["item"]]
    truth = (items["theta"] - items["theta"].mean()).to_numpy()
    return {
        "models cover": holds(found, truth),
        "worth covers": holds(scale.adjustments, designs.WORTH),
    }


def chain(seed):
    rows, items = designs.graded_years(seed)
    scale = cjlink.fit_scale(rows, items=items[["item", "set"]])
    grades = cjlink.grade_scale(scale, items[items["set"] == "2020"][["item", "label"]])
    last = grades.shares[grades.shares["set_id"] == "2023"]
    truth = np.bincount(items["label"][items["set"] == "2023"], minlength=4) / last["size"].iloc[0]
    truth = truth[last["level"].astype(int)]
    return {
        "shares cover": np.mean(
            (last["share_lower"] <= truth + 1e-9) & (truth - 1e-9 <= last["share_upper"])
        ),
        "error in the top share": (last["share"] - truth).iloc[-1],
        "called picked": float(any(x.code == "picked_by_grade" for x in grades.warnings)),
    }


def real(name):
    return Path(os.environ["CJLINK_REAL_DATA"], name)


def splits(seed):
    """Real scripts, split at random, with 7 added to the marks of one half."""
    folder = real("maths-problem-solving")
    items = pd.read_csv(folder / "marks.csv").rename(columns={"individual": "item"})
    raised = np.random.default_rng(seed).permutation(len(items)) % 2
    items = items.assign(set=np.where(raised, "new", "old"), Mark=items["Mark"] + 7 * raised)
    scale = cjlink.fit_scale(folder / "judgements.csv", items=items, covariate="Mark")
    found, results = scale.equivalent("old", "new", [10, 20, 30]).marks, {}
    for row in found.itertuples():
        results[f"covers at {row.from_mark:g}"] = holds(row, row.from_mark + 7)
        results[f"error at {row.from_mark:g}"] = row.mean - row.from_mark - 7
    return results | {"called curved": float("not_straight" in found["flags"][0])}


def essays(seed):
    """Half of the graded essays set the standard, and the others are graded from them."""
    folder = real("icle-cefr")
    items = pd.read_csv(folder / "items.csv", dtype=str)
    labelled = items.dropna().replace({"A2": "B1"})[["item", "label"]]
    hub = labelled.sample(frac=0.5, random_state=seed)
    levels, held_out = ["B1", "B1+", "B2", "B2+", "C1", "C2"], labelled.drop(hub.index)
    items["set"] = np.where(items["item"].isin(hub["item"]), "hub", "rest")
    rows = cjlink.read_judgements(folder / "judgements.csv", items=items[["item", "set"]])
    reference = cjlink.prepare_linked_rubric_reference(rows, hub, levels=levels, hub="hub")
    link = cjlink.fit_link(cjlink.prepare_link_input(rows, reference=reference), "E3-EP")
    graded = {
        "link": cjlink.transport_rubric(link).items,
        "scale": cjlink.grade_scale(cjlink.fit_scale(rows), hub, levels=levels).items,
    }
    actual, found = held_out["label"].map(levels.index).to_numpy(), {}
    for name, table in graded.items():
        guess = table.set_index("item_id")["grade"][held_out["item"]].map(levels.index).to_numpy()
        by_chance = np.mean(np.subtract.outer(guess, actual) ** 2)
        found[f"kappa by {name}"] = 1 - np.mean((guess - actual) ** 2) / by_chance
    return found | {"the gain": found["kappa by scale"] - found["kappa by link"]}


STUDIES = {
    "groups": (groups, 300),
    "marks": (marks, 300),
    "marks-with-taste": (partial(marks, taste=0.35), 300),
    "unequal-slopes": (partial(marks, spread=8), 150),
    "often-seen": (partial(marks, size=60, rows=700), 100),
    "bent-marks": (partial(marks, bend=0.4), 50),
    "lengths": (lengths, 300),
    "chain": (chain, 300),
    "splits": (splits, 100),
    "essays": (essays, 5),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES), help=", ".join(STUDIES))
    parser.add_argument("--runs", type=int)
    asked = parser.parse_args()
    for name in asked.studies:
        study, runs = STUDIES[name]
        table = pd.DataFrame(map(study, range(asked.runs or runs)))
        print(name, table.agg(["mean", "sem", "count"]).T.round(3), sep="\n", flush=True)
