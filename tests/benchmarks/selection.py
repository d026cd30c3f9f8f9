"""The figures that the notes of estimator-selection@3 promise, from the tables of its run.

Run from the checkout: python -m tests.benchmarks.selection RUN
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

DECIDING = ["budget", "density", "sparse", "offset", "spread", "lapse", "panel", "taste", "ties"]
COVERAGES = ["coverage_valid", "item_coverage"]
LEAST_COVERAGE, MOST_FAILURES = 0.9, 0.05
AVERAGED = [
    *("rmse", "bias", "coverage", "coverage_reported", "item_coverage", "width"),
    *("item_rmse", "log_loss", "failure_rate", "warning_rate", "cpu_seconds"),
]


def table_in(path):
    """With each condition's `name`: its arm, and the levels that vary within that."""
    table = pd.read_csv(path, low_memory=False)
    levels = table.columns[1 : table.columns.get_loc("condition")]
    names = {}
    for arm, own in table.drop_duplicates("condition").set_index("condition").groupby("arm"):
        varied = own[levels].loc[:, own[levels].nunique() > 1]
        for condition, row in varied.iterrows():
            names[condition] = " ".join([arm, *(f"{key}={x}" for key, x in row.items())])
    return table.assign(name=table["condition"].map(names)).dropna(subset="value")


def less_scale(differences):
    """Each other method's paired differences from `scale`. The file has each pair one way round."""
    turned = differences.assign(
        estimator=differences["less"],
        less=differences["estimator"],
        value=-differences["value"],
        lower=-differences["upper"],
        upper=-differences["lower"],
    )
    both = pd.concat([differences, turned], ignore_index=True)
    return both[both["less"] == "scale"]


def mean_over_conditions(table):
    """The conditions are independent, and each has one weight."""
    groups = table[table["metric"].isin(AVERAGED)].groupby(["metric", "estimator"])
    mcse = groups["mcse"].agg(lambda errors: np.sqrt(np.sum(errors**2)) / len(errors))
    means = groups["value"].mean().map("{:.4f}".format) + mcse.map(" ({:.4f})".format)
    return means.unstack()


def standing(own):
    """Of one method in one condition."""
    covers, fails = own[own["metric"].isin(COVERAGES)], own[own["metric"] == "failure_rate"]
    if (covers["upper"] < LEAST_COVERAGE).any() or (fails["lower"] > MOST_FAILURES).any():
        return "falls short"
    if (covers["value"] >= LEAST_COVERAGE).all() and (fails["value"] <= MOST_FAILURES).all():
        return "holds"
    return "in doubt"


def against_scale(differences):
    """By the offset's error, or in a condition that has no offset by the items'."""
    of_offsets = differences[differences["metric"] == "rmse"]
    has_offset = differences["condition"].isin(of_offsets["condition"])
    errors = pd.concat([of_offsets, differences[~has_offset].query("metric == 'item_rmse'")])
    clear = [errors["upper"] < 0, errors["lower"] > 0]
    return errors.assign(more_accurate=np.select(clear, ["the other", "scale"], "neither"))


def show(title, table):
    print(f"\n{title}\n{table.to_string(na_rep='')}")


def main(run):
    figures = table_in(run / "figures.csv")
    differences = less_scale(table_in(run / "differences.csv"))
    for title, arms in (("The deciding conditions", DECIDING), ("Without ties", DECIDING[:-1])):
        show(title, mean_over_conditions(figures[figures["arm"].isin(arms)]))
        show("Less scale", mean_over_conditions(differences[differences["arm"].isin(arms)]))

    keys = ["condition", "name", "estimator"]
    for metric in ("rmse", "bias", "item_rmse", *COVERAGES, "width", "failure_rate"):
        values = figures[figures["metric"] == metric].set_index(keys)["value"]
        show(metric, values.unstack().round(3))

    standings = figures.groupby(keys)[["metric", "value", "lower", "upper"]].apply(standing)
    show("Where each method stands", standings.unstack())
    show("In all", standings.groupby("estimator").value_counts().unstack())
    errors = against_scale(differences)
    show("Which is the more accurate", pd.crosstab(errors["estimator"], errors["more_accurate"]))
    worse = errors[errors["more_accurate"] == "the other"].set_index(keys)["value"]
    show("Where scale is the less accurate, and by how much", worse.unstack().round(3))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
