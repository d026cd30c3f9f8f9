"""A result's history: its updates, the analyses that led to it, and the code that worked on it."""

import math
from collections.abc import Iterable
from typing import Any, Self

from attrs import evolve, field, frozen

from cjlink.kernel.contract import Contract
from cjlink.model.caveat import Caveat
from cjlink.model.personal import Text
from cjlink.model.stamp import Build, Change
from cjlink.store.codec import record, record_options
from cjlink.store.folder import Stored
from cjlink.store.upgrades import UPDATE
from cjlink.workflows.wording import Wording

UNAVAILABLE = "not available"
"""The verdict of a finding that cannot be worked out today, and so is not compared."""


@frozen
class Conclusion:
    """One thing that a result found, in a form that any two analyses can be compared on."""

    name: str
    aliases: tuple[str, ...] = ()
    """What else finds it in another analysis, where the name does not. The closest comes first."""
    unit: str = ""
    estimate: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    verdict: str = ""
    """What a reader would conclude, in words that are equal only if that is."""
    figures: dict[str, float] = field(factory=dict, hash=False)
    """Whatever else its workflow keeps of it, such as an SD."""
    flags: tuple[str, ...] = ()
    """Why it is not to be relied on, if its workflow keeps that."""


def direction(lower: float, upper: float) -> str:
    """The verdict on a difference, from its interval."""
    if math.isnan(lower + upper):
        return "no interval"
    return "above zero" if lower > 0 else "below zero" if upper < 0 else "may be zero"


@frozen(kw_only=True)
class Update:
    """One fit of a result's evidence as it then stood. A result keeps them all, oldest first."""

    judgements: int
    items: int = 0
    evidence_digest: str
    options: dict[str, Any] = field(factory=dict)
    """Those that shaped the fit, as JSON values."""
    changes: tuple[Change, ...] = ()
    """How it departed from a plan."""
    departures: tuple[Caveat, ...] = ()
    """Deviations from a plan that only the run itself could see, such as what its sources held."""
    read: int = 0
    """For a plan: the judgements before any exclusion, by which its looks are told apart."""
    ran_at: str = ""
    """Only a plan records the time, so that any other run gives the same folder again."""
    conclusions: tuple[Conclusion, ...]


@frozen(kw_only=True)
class Analysis:
    """What one analysis of some evidence used, and what it found."""

    contract: Contract
    seed: int | None
    reads: tuple[str, ...]
    """The keys, or sections, of the contract that can affect it."""
    conclusions: tuple[Conclusion, ...]
    reference: str = ""
    """The digest of the rubric reference that it is, or that it was linked to."""
    folder_digest: str | None = None
    options: dict[str, Any] = field(factory=dict, hash=False)
    """A plan's exclusions and options, by dotted key."""
    in_observable_unit: bool = False
    """Whether its logits are those in which leads are won, before any judge and on any prompt."""


@frozen
class PlanRun:
    """What is remembered of a plan's run by whatever is fitted from it."""

    name: str
    digest: str
    """That of the plan, as in its lock."""
    deviations: tuple[Caveat, ...]
    goes_on: bool = False
    """Whether it was a look after which the plan wants another."""


@frozen
class Lineage:
    analyses: tuple[Analysis, ...] = ()
    """For a reanalysis: the original, then each step in turn, with this result last."""
    builds: tuple[Build, ...] = ()
    """Beside those that it is stamped with: builds that were shown to give the same numbers."""
    software: dict[str, str] = field(factory=dict)
    """What last stored it."""
    plans: tuple[PlanRun, ...] = ()
    """The runs of plans that it was fitted from, however indirectly. They make it exploratory."""
    inherited: dict[str, Text] = field(factory=dict)
    """What the run in hand took over from earlier results, in words. It is not stored."""

    def with_builds(self, builds: Iterable[Build]) -> Self:
        return evolve(self, builds=tuple(dict.fromkeys([*self.builds, *builds])))


def lineage_in(stored: Stored) -> Lineage:
    return stored.get_or("lineage", Lineage())


def wording_in(stored: Stored | None) -> Wording:
    return stored.get_or("wording", Wording()) if stored else Wording()


record_options(Wording)
record(Conclusion, "name aliases unit estimate lower upper verdict figures flags")
record(
    Update,
    "judgements items evidence_digest options changes departures read ran_at conclusions",
    UPDATE,
)
record(
    Analysis, "contract seed reads conclusions reference folder_digest options in_observable_unit"
)
record(PlanRun, "name digest deviations goes_on")
record(Lineage, "analyses builds software plans")
