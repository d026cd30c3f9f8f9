"""How often the intervals of a simulated cohort's shares hold the shares that it really got.

python -m tests.benchmarks.rubric_coverage [RUNS]
"""

import sys

import numpy as np
import pandas as pd

from cjlink import start_link_session
from cjlink.workflows.link.reading import prepare_link_input
from cjlink.workflows.rubric.cohort import transport_rubric
from cjlink.workflows.rubric.run import prepare_linked_rubric_reference
from tests.workflows.rubric.cohorts import LEVELS, simulated

METHODS = ["ordinal_linear@1", "ordinal_marginal@1"]


def one_run(seed):
    for name, spoke_rows in {"equal": 1500, "thin": 300}.items():
        data = simulated(seed, size=150, hub_rows=1500, spoke_rows=spoke_rows, cross_rows=300)
        if name == "equal":
            reference = prepare_linked_rubric_reference(
                data.hub_rows, data.hub_labels, levels=LEVELS, draws=False
            )
        link_input = prepare_link_input(data.new_rows, reference=reference, items=data.items)
        for link in start_link_session(link_input, ["E1", "E3-EP"]).links:
            for method in METHODS if link.status == "linked" else ():
                changes = {"rubric.plugin": method}
                graded = transport_rubric(link, labels=data.spoke_labels, overrides=changes)
                cuts = graded.check.shares[1:]
                true, error = (
                    cuts["observed_at_or_above"],
                    cuts["at_or_above"] - cuts["observed_at_or_above"],
                )
                covered = true.between(cuts["at_or_above_lower"], cuts["at_or_above_upper"])
                yield {
                    "spoke": name,
                    "estimator": link.estimator,
                    "method": method,
                    "top grade bias": error.iloc[-1],
                    "miss": error.abs().mean(),
                    "covered": covered.mean() if graded.confidence else np.nan,
                }


def main(runs=100):
    found = pd.DataFrame(row for seed in range(runs) for row in one_run(seed))
    groups = found.groupby(["spoke", "estimator", "method"], sort=False)
    print(groups.mean().assign(runs=groups.size()).round(3).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
