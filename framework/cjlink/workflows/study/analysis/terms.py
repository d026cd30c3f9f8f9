"""What every plan's `analysis` holds, and what each command must give a plan."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, ClassVar

from attrs import field, frozen
from attrs.validators import ge, gt, le, optional

from cjlink.evidence.decoding import decoded
from cjlink.evidence.options import Reading, texts
from cjlink.evidence.table_options import table_options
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
    """Those who are named. The lock holds the names, and the preregistration and the page do
    not."""
    judges_with_fewer_rows_than: int | None = field(default=None, validator=optional(ge(1)))
    """Those with fewer judgements."""
    judges_faster_than: float | None = field(default=None, validator=optional(gt(0)))
    """Those whose median time is less, in the file's own unit. Simulated judges have no times."""
    judges_who_disagree: bool = False
    """Those whom a scale of the judges who are left flags as `disagrees`."""
    judges_with_agreement_below: float | None = field(
        default=None, validator=optional([gt(0), le(1)])
    )
    """Those who, on that same scale, side with the rest in a smaller share of their judgements."""

    @property
    def needs_a_fit(self) -> bool:
        return self.judges_who_disagree or self.judges_with_agreement_below is not None


@frozen(kw_only=True)
class PlannedSample:
    """What must be left after the exclusions."""

    rows_at_least: int | None = field(default=None, validator=optional(ge(1)))
    """Judgements. Ties that the command drops do not count, nor rows that a link does not use."""
    judges_at_least: int | None = field(default=None, validator=optional(ge(1)))
    """Named judges."""
    items_at_least: int | None = field(default=None, validator=optional(ge(1)))
    """Judged items."""


@frozen(kw_only=True, slots=False)
class Planned(ABC):
    """A command with all its options. `given` stands for whatever that command has read."""

    further_files: ClassVar[tuple[str, ...]]
    """The options that name files."""
    command: str
    """`scale`, `link` or `equate`. The command's other options may follow, with `_` for `-`. A link
    needs `hub` and `estimator`, of which the first tests the hypotheses, and cannot use a
    reference. An equating needs `independent: true`."""
    judgements: OneOrMore
    """The files, within the folder that `--data` will give. An equating has two."""
    columns: dict[str, str] = field(factory=dict)
    """As `--columns`, as a mapping."""
    outcomes: dict[str, OneOrMore] = field(factory=dict)
    """As `--outcomes`, as a mapping."""
    where: dict[str, OneOrMore] = field(factory=dict)
    """As `--where`, as a mapping. The values could name judges, so the preregistration gives only
    their number: say in `notes` which rows they choose."""
    ordered: bool | None = None
    """Whether the columns give the order shown."""
    encoding: str | None = None
    """That of text files."""
    exclude: Exclude = field(factory=Exclude)
    """Judges to leave out. Each rule is applied once, in this order, to those who are left."""
    sample: PlannedSample = field(factory=PlannedSample)
    """What must be left after that."""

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
        table_options(Reading.of(self.reading))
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
