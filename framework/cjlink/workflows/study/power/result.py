"""`Power`: a plan's simulated runs, finished or not."""

from functools import cached_property

import numpy as np
import pandas as pd
from attrs import frozen

from cjlink.report.terminal import as_text
from cjlink.workflows.study.figures import figure, with_levels
from cjlink.workflows.study.result import StudyRun

VERDICTS = ("supported", "contradicted", "undecided", "withheld")


@frozen(eq=False, repr=False)
class Power(StudyRun):
    """The chance of each verdict of a plan, in each design that it states. Print it for a table."""

    kind = "power"

    @cached_property
    def chances(self) -> pd.DataFrame:
        """For each design, hypothesis and verdict: the `chance`, with its `mcse` and limits."""
        rows, by_hypothesis = [], self.fits.groupby(["condition", "estimator"], sort=False)
        for (at, name), verdicts in by_hypothesis["status"]:
            for verdict in VERDICTS:
                found = figure(np.asarray(verdicts == verdict, float), "share")
                mcse = max(found.mcse, 1 / found.n)  # That of one run, where there was none.
                rows.append([at, name, verdict, found.value, mcse, *found.limits(), found.n])
        columns = ["condition", "hypothesis", "verdict", "chance", "mcse", "lower", "upper", "n"]
        table = with_levels(pd.DataFrame(rows, columns=columns), self.plan)
        return table.rename(columns={"arm": "scenario"})

    def __str__(self) -> str:
        return as_text(self.summary())

    def __repr__(self) -> str:
        return f"<Power: {self.replications:,} of {self.plan.replications:,} simulated studies>"
