"""`command: scale` in a plan."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve, field, frozen

from cjlink.errors import InputError
from cjlink.evidence.item_columns import heading_among
from cjlink.evidence.options import texts
from cjlink.kernel.contract import Contract
from cjlink.kernel.typed import OneOrMore
from cjlink.model import Workers
from cjlink.model.evidence import Evidence
from cjlink.report.provenance import Methods
from cjlink.workflows.scale.display import ESTIMATE
from cjlink.workflows.scale.inputs import ScaleInput, scale_input
from cjlink.workflows.scale.keys import chosen_method, scale_section
from cjlink.workflows.scale.options import ELO, LOGIT, ScaleOptions, unit_name
from cjlink.workflows.scale.report.methods import scale_methods
from cjlink.workflows.scale.result import Scale
from cjlink.workflows.scale.run import fitted_scale
from cjlink.workflows.scale.selectors import keyed
from cjlink.workflows.scale.traits import refuse_switched_off, with_headings
from cjlink.workflows.study.analysis.hypotheses import Estimate, Hypothesis
from cjlink.workflows.study.analysis.terms import Planned
from cjlink.workflows.wording import Wording


@frozen(kw_only=True, slots=False)
class PlannedScale(Planned):
    further_files = ("items",)
    items: str = ""
    distinct_files: bool = False
    origin: str | None = None
    cluster: OneOrMore = field(factory=list)
    by: str = ""
    covariate: str = ""
    nested: str = ""
    adjust: OneOrMore = field(factory=list)
    top_response: int | None = None
    method: str | None = None
    title: str = ""
    higher: str | None = None
    unit: str = LOGIT

    def options(self, method: str, seed: int) -> ScaleOptions:
        return ScaleOptions(
            method=method,
            origin=self.origin,
            clusters=texts(self.cluster),
            top_response=self.top_response,
            by=self.by,
            covariate=self.covariate,
            nested=self.nested,
            seed=seed,
            distinct_files=self.distinct_files,
        ).with_given(self.reading | {"adjust": self.adjust})

    def faults(self) -> Iterator[tuple[str, str, str]]:
        yield from super().faults()
        unit_name(self.unit)
        for option in self.options("", 0).item_columns if not self.items else ():
            yield option, "names a column of the items, and there are none", "Add `items: FILE`."

    def _keys(self, hypothesis: Hypothesis) -> list[set[str]]:
        """What each of its selectors chooses by, beside the set."""
        return [
            keyed(text).keys() - {"set", "part"} for text in (hypothesis.first, hypothesis.second)
        ]

    def _names_one(self, hypothesis: Hypothesis) -> bool:
        keys = set.union(*self._keys(hypothesis))
        return "item" in keys or bool(self.nested and heading_among(self.nested, keys))

    def hypothesis_faults(self, hypothesis: Hypothesis) -> Iterator[tuple[str, str]]:
        if hypothesis.of or not (hypothesis.first and hypothesis.second):
            yield "needs `first` and `second`", "Name two sets, groups or items."
        first, second = (keyed(text) for text in (hypothesis.first, hypothesis.second))
        if first == second:
            yield "compares a thing with itself", "Give two that differ."
        if not all(all(x.values()) and x.keys() - {"part"} for x in (first, second)):
            yield "must name a set, a group or an item", 'Write it like "set=2025,grade=B".'
        known = ["item", *self.options("", 0).item_columns.values(), *["group"] * bool(self.by)]
        for key in sorted(set.union(*self._keys(hypothesis))):
            if not heading_among(key, known):
                yield f"chooses by {key!r}, which the model does not hold", f"Add `by: {key}`."
        if hypothesis.about == "population" and self._names_one(hypothesis):
            yield "names one piece of work, which is no population", "Write `about: judged`."

    def about(self, hypothesis: Hypothesis) -> str:
        of_groups = any(self._keys(hypothesis)) and not self._names_one(hypothesis)
        return hypothesis.about or ("population" if of_groups else "judged")

    def contract_keys(self) -> dict[str, Any]:
        return {"scale.method": self.method} if self.method else {}

    def under(self, contract: Contract) -> Contract:
        contract, label = chosen_method(contract, self.method)
        refuse_switched_off(self.options(label, 0), scale_section(contract))
        return contract

    def read(self, folder: Path, seed: int) -> ScaleInput:
        items = folder / self.items if self.items else None
        return scale_input([folder / x for x in self.sources], items, self.options("", seed))

    def bodies(self, given: ScaleInput) -> list[Evidence]:
        return [given.evidence]

    def with_bodies(self, given: ScaleInput, bodies: Sequence[Evidence]) -> ScaleInput:
        """An item that has lost its rows stays listed, as one that is not judged."""
        return evolve(given, evidence=evolve(bodies[0], items=given.evidence.items))

    def fit(self, given: ScaleInput, contract: Contract, seed: int, workers: Workers) -> Scale:
        contract, label = chosen_method(contract, self.method)
        choices = with_headings(self.options(label, seed), given)
        scale = fitted_scale(given, contract, choices, workers)
        return scale.worded(Wording(self.title or None, self.higher)).in_unit(self.unit)

    def given_to(self, result: Scale) -> ScaleInput:
        return result.input

    def other_digests(self, result: Scale) -> list[str]:
        return [result.stamp.digests.get("traits", "")]

    def estimate(self, result: Scale, hypothesis: Hypothesis) -> Estimate:
        try:
            found = result.compare(hypothesis.first, hypothesis.second)
        except InputError as error:
            return Estimate.lacking(error.cause)
        chosen = found if self.about(hypothesis) == "judged" else found.population
        if chosen is None:
            return Estimate(flags=tuple(found.flags))
        figures = {name: getattr(chosen, name) for name in ESTIMATE}
        return Estimate(**figures, flags=tuple(found.flags))

    def methods(self, result: Scale) -> Methods:
        return scale_methods(result)

    @property
    def unit_name(self) -> str:
        return {LOGIT: "logits", ELO: "Elo points"}.get(unit_name(self.unit), "points")
