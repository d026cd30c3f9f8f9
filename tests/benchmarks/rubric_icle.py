"""Grade half of the ICLE essays from a link to the other half, and compare with their real levels.

CJLINK_REAL_DATA=DIR python -m tests.benchmarks.rubric_icle [SPLITS]
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from cjlink import start_link_session
from cjlink.workflows.link.reading import prepare_link_input
from cjlink.workflows.rubric.cohort import transport_rubric
from cjlink.workflows.rubric.run import prepare_linked_rubric_reference

LEVELS = ["B1", "B1+", "B2", "B2+", "C1", "C2"]
ESTIMATORS = ["E1", "E3-MAP", "E3-EP"]
METHODS = ["ordinal_linear@1", "ordinal_marginal@1"]


def read_icle(folder):
    essays = pd.read_csv(folder / "items.csv", dtype=str).replace({"label": {"A2": "B1"}})
    return essays[["item", "label"]], pd.read_csv(folder / "judgements.csv", dtype=str)


def halved(essays, rng):
    """The labelled essays in two at random, and the unlabelled ones likewise."""
    shuffled = essays.sample(frac=1, random_state=rng)
    turn = shuffled.groupby(shuffled["label"].isna()).cumcount() % 2
    return shuffled.assign(set=np.where(turn == 0, "hub", "spoke"))


def measured(transport):
    check, shares = transport.check, transport.check.shares.set_index("level")
    observed = shares["observed_at_or_above"][1:]
    cuts = shares[1:]
    covered = (cuts["at_or_above_lower"] <= observed) & (observed <= cuts["at_or_above_upper"])
    return {
        "exact": check.agreement.exact,
        "adjacent": check.agreement.adjacent,
        "kappa": check.agreement.quadratic_kappa,
        "C1+ bias": cuts["at_or_above"]["C1"] - observed["C1"],
        "C1+ miss": abs(cuts["at_or_above"]["C1"] - observed["C1"]),
        "any cut miss": (cuts["at_or_above"] - observed).abs().mean(),
        "covered": covered.mean() if transport.confidence else np.nan,
        **shares["share"],
        **shares["observed"].add_prefix("true "),
    }


def one_split(essays, rows, seed):
    rng = np.random.default_rng(seed)
    essays = halved(essays, rng)
    items, labels = essays[["item", "set"]], essays[["item", "label"]]
    reference = prepare_linked_rubric_reference(
        rows, labels, levels=LEVELS, items=items, hub="hub", draws=False
    )
    for method, found in reference.rubric.agreement.items():
        hub = {"exact": found.exact, "adjacent": found.adjacent, "kappa": found.quadratic_kappa}
        yield {"rows": "hub", "estimator": "cross-validated", "method": method} | hub
    in_hub = essays["item"][essays["set"] == "hub"]
    new = rows[~(rows["chosen"].isin(in_hub) & rows["notChosen"].isin(in_hub))]
    for name, kept in {"all": new, "a fifth": new.sample(frac=0.2, random_state=rng)}.items():
        link_input = prepare_link_input(kept, reference=reference, items=items)
        for link in start_link_session(link_input, ESTIMATORS).links:
            for method in METHODS:
                graded = transport_rubric(link, labels=labels, overrides={"rubric.plugin": method})
                yield {"rows": name, "estimator": link.estimator, "method": method} | measured(
                    graded
                )


def main(splits=10):
    essays, rows = read_icle(Path(os.environ["CJLINK_REAL_DATA"], "icle-cefr"))
    found = pd.DataFrame(row for seed in range(splits) for row in one_split(essays, rows, seed))
    groups = found.groupby(["rows", "estimator", "method"], sort=False)
    print(f"Means over {splits} splits")
    print(groups.mean().assign(kappa_sd=groups["kappa"].std()).round(3).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
