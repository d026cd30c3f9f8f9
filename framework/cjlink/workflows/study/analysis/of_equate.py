"""`command: equate` in a plan."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve, field, fields_dict, frozen, make_class
from scipy.special import stdtrit

from cjlink.evidence.options import Reading
from cjlink.kernel.contract import Contract
from cjlink.kernel.digests import digest
from cjlink.model import Workers
from cjlink.model.evidence import Evidence
from cjlink.report.provenance import Methods
from cjlink.workflows.equate.files import read_inputs
from cjlink.workflows.equate.inputs import Inputs
from cjlink.workflows.equate.methods import equating_methods
from cjlink.workflows.equate.options import EquateOptions
from cjlink.workflows.equate.result import Equating
from cjlink.workflows.equate.run import run_equating
from cjlink.workflows.study.analysis.hypotheses import Estimate, Hypothesis
from cjlink.workflows.study.analysis.terms import Planned

_OBJECT = "object="


def _own_keys() -> dict[str, Any]:
    """A key for each option of the command, but for those of reading, which every plan has."""
    keys = {}
    for each in EquateOptions.declared():
        if each.name not in fields_dict(Reading):
            default = fields_dict(EquateOptions)[each.name].default
            kind = each.form.in_plan | None if default is None else each.form.in_plan
            keys[each.keyword] = field(default=default, type=kind, kw_only=True)
    return keys


_WithOptions: Any = make_class("_WithOptions", _own_keys(), bases=(Planned,), frozen=True)


@frozen(kw_only=True, slots=False)
class PlannedEquating(_WithOptions):  # type: ignore[misc]
    further_files = EquateOptions.FILES

    @property
    def options(self) -> EquateOptions:
        return EquateOptions.of(vars(self))

    def contract_keys(self) -> dict[str, Any]:
        return self.options.contract_keys()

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
        return read_inputs(first, second, self.options.within(folder), seed)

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
        sides = list(result.given_sides())
        banks = [result.stamp.digests[title] for title, given, _ in sides if given.bank]
        anchors = [digest(given.anchors) for _, given, _ in sides if given.anchors]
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
