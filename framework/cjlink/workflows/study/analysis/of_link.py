"""`command: link` in a plan."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from attrs import evolve, field, frozen

from cjlink.evidence.options import texts
from cjlink.kernel.contract import Contract
from cjlink.kernel.digests import digest_arrays
from cjlink.kernel.typed import OneOrMore
from cjlink.model import Workers
from cjlink.model.evidence import Evidence
from cjlink.report.provenance import Methods
from cjlink.workflows.link.estimators import choose_estimators
from cjlink.workflows.link.inputs import LinkInput, prepare_link_input
from cjlink.workflows.link.methods import link_methods
from cjlink.workflows.link.session import LinkSession
from cjlink.workflows.link.sessions import start_link_session
from cjlink.workflows.study.analysis.hypotheses import Estimate, Hypothesis
from cjlink.workflows.study.analysis.terms import Planned

_FLAGS = ("conditional_interval", "class_thinly_joined")
"""The warnings that say that the offset's interval does not hold."""


@frozen(kw_only=True, slots=False)
class PlannedLink(Planned):
    further_files = ("items", "points")
    hub: str
    estimator: OneOrMore
    """The first tests the hypotheses."""
    spoke: OneOrMore = field(factory=list)
    items: str = ""
    distinct_files: bool = False
    points: str = ""
    draws: dict[str, str] = field(factory=dict)

    @property
    def files(self) -> list[str]:
        return [*super().files, *self.draws.values()]

    def hypothesis_faults(self, hypothesis: Hypothesis) -> Iterator[tuple[str, str]]:
        sets, spokes = [hypothesis.first, hypothesis.second], texts(self.spoke)
        if hypothesis.of or sets.count(self.hub) != 1 or not all(sets):
            mend = "Name it and a spoke as `first` and `second`, or use `command: scale`."
            yield f"must compare the hub, {self.hub}, with one spoke", mend
        elif spokes and not set(sets) & set(spokes):
            yield "names a set that is not linked", "Add it to `spoke`."
        if hypothesis.about == "population":
            yield "is about a population, and a link's offset is not", "Use `command: scale`."

    def under(self, contract: Contract) -> Contract:
        return choose_estimators(contract, texts(self.estimator))[0]

    def read(self, folder: Path, seed: int) -> LinkInput:
        return prepare_link_input(
            [folder / name for name in self.sources],
            hub=self.hub,
            spoke=self.spoke or None,
            items=folder / self.items if self.items else None,
            points=folder / self.points if self.points else None,
            draws={set_id: folder / name for set_id, name in self.draws.items()},
            distinct_files=self.distinct_files,
            **self.reading,
        )

    def bodies(self, given: LinkInput) -> list[Evidence]:
        return [given.evidence]

    def with_bodies(self, given: LinkInput, bodies: Sequence[Evidence]) -> LinkInput:
        """Items that a file lists stay in their sets, as they do under --exclude-judge."""
        listed = self.items or self.points or self.draws or bodies[0].sets != given.evidence.sets
        items = given.evidence.items if listed else bodies[0].items
        return evolve(given, evidence=evolve(bodies[0], items=items))

    def fit(self, given: LinkInput, contract: Contract, seed: int, workers: Workers) -> LinkSession:
        labels = texts(self.estimator)
        return start_link_session(given, labels, contract=contract, seed=seed, jobs=workers)

    def given_to(self, result: LinkSession) -> LinkInput:
        return result.run.given

    def used(self, result: LinkSession) -> list[Evidence]:
        """Not those of other sets or between spokes, nor ties unless a fit took them."""
        given, selection = result.run.input, result.run.selection
        rows = np.any([selection.among([given.hub, spoke]) for spoke in given.spokes], axis=0)
        if not any(fate.code.startswith("tie_") for fate in result.ledger.fates):
            rows &= selection.usable
        return [evolve(given.evidence, rows=given.evidence.rows[rows])]

    def other_digests(self, result: LinkSession) -> list[str]:
        given = result.run.given
        return [digest_arrays(x[name]) for x in (given.points, given.draws) for name in sorted(x)]

    def estimate(self, result: LinkSession, hypothesis: Hypothesis) -> Estimate:
        sign = -1 if hypothesis.first == self.hub else 1
        spoke = hypothesis.first if sign == 1 else hypothesis.second
        if spoke not in result.run.input.spokes:
            return Estimate.lacking(f"There is no spoke {spoke!r}.")
        link = result.link(spoke, result.run.estimators[0])
        if link.status != "linked":
            return Estimate(flags=(link.status.replace(" ", "_"),))
        found, flags = link.offset, tuple(filter(link.diagnostics.warns_of, _FLAGS))
        lower, upper = (sign * found.delta_lower, sign * found.delta_upper)[::sign]
        mean = sign * found.delta_mean
        return Estimate(mean=mean, sd=found.delta_sd, lower=lower, upper=upper, flags=flags)

    def methods(self, result: LinkSession) -> Methods:
        yield from link_methods(result)
        if len(labels := result.run.estimators) > 1:
            yield f"The hypotheses were tested by {labels[0]}."
