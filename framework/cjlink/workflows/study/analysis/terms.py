"""What every plan's `analysis` holds, and what each command must give a plan."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, ClassVar

from attrs import field, frozen
from attrs.validators import ge, gt, le, optional

from cjlink.evidence.decoding import decoded
from cjlink.evidence.options import reading_options, texts
from cjlink.kernel.contract import Contract
from cjlink.kernel.typed import OneOrMore
from cjlink.model import Workers
from cjlink.model.evidence import Evidence
from cjlink.report.provenance import Methods
from cjlink.workflows.study.analysis.hypotheses import Estimate, Hypothesis


@frozen(kw_only=True)
class Exclude:
    """The rules, in the order in which they are applied."""

    judges: OneOrMore = field(factory=list)
    judges_with_fewer_rows_than: int | None = field(default=None, validator=optional(ge(1)))
    judges_faster_than: float | None = field(default=None, validator=optional(gt(0)))
    judges_who_disagree: bool = False
    judges_with_agreement_below: float | None = field(
        default=None, validator=optional([gt(0), le(1)])
    )

    @property
    def needs_a_fit(self) -> bool:
        return self.judges_who_disagree or self.judges_with_agreement_below is not None


@frozen(kw_only=True)
class PlannedSample:
    """What must be left after the exclusions."""

    rows_at_least: int | None = field(default=None, validator=optional(ge(1)))
    judges_at_least: int | None = field(default=None, validator=optional(ge(1)))
    items_at_least: int | None = field(default=None, validator=optional(ge(1)))


@frozen(kw_only=True, slots=False)
class Planned(ABC):
    """A command with all its options. `given` stands for whatever that command has read."""

    further_files: ClassVar[tuple[str, ...]]
    """The options that name files."""
    command: str
    judgements: OneOrMore
    columns: dict[str, str] = field(factory=dict)
    outcomes: dict[str, OneOrMore] = field(factory=dict)
    where: dict[str, OneOrMore] = field(factory=dict)
    ordered: bool | None = None
    encoding: str | None = None
    exclude: Exclude = field(factory=Exclude)
    sample: PlannedSample = field(factory=PlannedSample)

    @property
    def sources(self) -> list[str]:
        return [self.judgements] if isinstance(self.judgements, str) else self.judgements

    @property
    def files(self) -> list[str]:
        return [*self.sources, *filter(None, (getattr(self, x) for x in self.further_files))]

    @property
    def reading(self) -> dict[str, Any]:
        names = "columns", "outcomes", "where", "ordered", "encoding"
        return {name: getattr(self, name) for name in names}

    def faults(self) -> Iterator[tuple[str, str, str]]:
        """The key, cause and mend of whatever could not be run, whatever the data."""
        reading_options(self.columns, self.outcomes, self.where)
        decoded(b"  \r\n", self.encoding or "utf-8")  # These refuse what no file could satisfy.
        if not texts(self.judgements):
            yield "judgements", "names no file", "Name the files that the data will be in."
        for name in self.files:
            if (path := PureWindowsPath(name)).anchor or ".." in path.parts:
                mend = "Name it within the folder that --data will give."
                yield "judgements", f"has the path {name!r}, which leads elsewhere", mend

    @abstractmethod
    def hypothesis_faults(self, hypothesis: Hypothesis) -> Iterator[tuple[str, str]]:
        """The cause and mend of whatever could not be tested, whatever the data."""

    def about(self, hypothesis: Hypothesis) -> str:
        return "judged"

    def contract_keys(self) -> dict[str, Any]:
        """The values of the contract that the options overrule."""
        return {}

    @abstractmethod
    def under(self, contract: Contract) -> Contract:
        """The contract as the options amend it. One that lacks the analysis is refused."""

    @abstractmethod
    def read(self, folder: Path, seed: int) -> Any: ...

    @abstractmethod
    def bodies(self, given: Any) -> list[Evidence]:
        """Its judgements: one body, or one for each side that has any."""

    @abstractmethod
    def with_bodies(self, given: Any, bodies: Sequence[Evidence]) -> Any: ...

    @abstractmethod
    def fit(self, given: Any, contract: Contract, seed: int, workers: Workers) -> Any: ...

    @abstractmethod
    def given_to(self, result: Any) -> Any: ...

    def used(self, result: Any) -> list[Evidence]:
        """The judgements that count towards the planned sample: those that the fit rests on."""
        return self.bodies(self.given_to(result))

    @abstractmethod
    def other_digests(self, result: Any) -> list[str]:
        """Of what it read beside the judgements."""

    @abstractmethod
    def estimate(self, result: Any, hypothesis: Hypothesis) -> Estimate: ...

    @abstractmethod
    def methods(self, result: Any) -> Methods: ...

    @property
    def unit_name(self) -> str:
        return "logits"
