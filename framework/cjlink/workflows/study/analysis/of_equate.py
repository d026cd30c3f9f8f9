"""`command: equate` in a plan."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import evolve, frozen
from scipy.special import stdtrit

from cjlink.kernel.contract import Contract
from cjlink.kernel.digests import digest
from cjlink.model import Workers
from cjlink.model.evidence import Evidence
from cjlink.report.provenance import Methods
from cjlink.workflows.equate.anchors import SIDES
from cjlink.workflows.equate.inputs import Inputs
from cjlink.workflows.equate.methods import equating_methods
from cjlink.workflows.equate.options import EquateOptions
from cjlink.workflows.equate.result import Equating
from cjlink.workflows.equate.run import run_equating
from cjlink.workflows.study.analysis.hypotheses import Estimate, Hypothesis
from cjlink.workflows.study.analysis.terms import Planned

_OBJECT = "object="


@frozen(kw_only=True, slots=False)
class PlannedEquating(EquateOptions, Planned):
    further_files = ("anchors", "objects", "covariance")

    def faults(self) -> Iterator[tuple[str, str, str]]:
        yield from super().faults()
        if len(self.sources) != 2:
            yield "judgements", "must name the two sides", "Write [first.csv, second.csv]."
        if not self.independent:
            mend = "Write `independent: true` if the sides will share no judges and no comparisons."
            yield "independent", "is not true, so no hypothesis could be tested", mend

    def hypothesis_faults(self, hypothesis: Hypothesis) -> Iterator[tuple[str, str]]:
        known = hypothesis.of == "shift" or hypothesis.of.startswith(_OBJECT)
        if not known or hypothesis.first or hypothesis.second or hypothesis.about:
            mend = "Write `of: shift`, or `of: object=ID` for that object's drift."
            yield "must say what it is `of`, with no `first`, `second` or `about`", mend

    def under(self, contract: Contract) -> Contract:
        return contract.amended(self.contract_keys())

    def read(self, folder: Path, seed: int) -> Inputs:
        first, second = (folder / name for name in self.sources)
        return self.inputs((first, second), seed, folder, **self.reading)

    def bodies(self, given: Inputs) -> list[Evidence]:
        return [side.evidence for side in given.sides if side.evidence]

    def with_bodies(self, given: Inputs, bodies: Sequence[Evidence]) -> Inputs:
        each = iter(bodies)
        one, other = (evolve(x, evidence=next(each)) if x.evidence else x for x in given.sides)
        return evolve(given, sides=(one, other))

    def fit(self, given: Inputs, contract: Contract, seed: int, workers: Workers) -> Equating:
        return run_equating(evolve(given, seed=seed), self.under(contract), workers)

    def given_to(self, result: Equating) -> Inputs | None:
        return result.inputs

    def used(self, result: Equating) -> list[Evidence]:
        """Not the ties that a side has dropped."""
        sides = zip(result.sides, result.inputs.sides if result.inputs else (), strict=True)
        return [
            evolve(body, rows=body.rows[body.rows["outcome"] != "tie"])
            if "ties" in summary.left_out
            else body
            for summary, side in sides
            if (body := side.evidence)
        ]

    def other_digests(self, result: Equating) -> list[str]:
        sides = [*zip(SIDES, result.inputs.sides if result.inputs else (), strict=True)]
        banks = [result.stamp.digests[name] for name, side in sides if side.bank]
        anchors = [digest(side.anchors) for _, side in sides if side.anchors]
        return [*banks, *anchors, result.stamp.digests["design"]]

    def estimate(self, result: Equating, hypothesis: Hypothesis) -> Estimate:
        mean, se, df = result.shift, result.shift_se, result.shift_df
        if hypothesis.of != "shift":
            name = hypothesis.of.removeprefix(_OBJECT)
            own = result.table[result.table["object"] == name]
            if own.empty:
                return Estimate.lacking(f"No common object has the ID {name!r} on the first side.")
            mean, se, df = map(float, own[["shifted_difference", "se_diff", "df"]].iloc[0])
        half = se * float(stdtrit(df, 0.975)) if se > 0 else math.nan
        return Estimate(mean=mean, sd=se, lower=mean - half, upper=mean + half, df=df)

    def methods(self, result: Equating) -> Methods:
        yield from equating_methods(result)
        yield "A statement's probability came from the t distribution, as under a flat prior."
