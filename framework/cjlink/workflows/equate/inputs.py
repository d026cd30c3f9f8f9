"""All that the command's equating is made from."""

from typing import Literal, TypeAlias

from attrs import field, frozen

from cjlink.model.evidence import Evidence, ReadingRecord
from cjlink.workflows.equate.bank import Bank
from cjlink.workflows.equate.options import EquateOptions

Order: TypeAlias = Literal["unknown", "layout", "stated"]
"""On whose word a side's columns give the order of presentation."""


@frozen(eq=False)
class SideInput:
    """Judgements with their anchors, or else a bank."""

    name: str
    evidence: Evidence | None = None
    bank: Bank | None = None
    anchors: dict[str, float] = field(factory=dict)
    unselected_rows: int = 0
    bank_reading: ReadingRecord = field(factory=ReadingRecord)
    cluster: str = ""
    """The heading of the column that was asked to stand for the judges."""
    order: Order = "unknown"
    """It stands apart from the evidence, whose digest is the same under every contract."""

    @property
    def reading(self) -> ReadingRecord:
        return self.bank_reading if self.evidence is None else self.evidence.reading

    @property
    def ids(self) -> list[str]:
        if self.evidence is not None:
            return list(self.evidence.items["item_id"])
        assert self.bank is not None
        return list(self.bank.table["object"])


@frozen(eq=False)
class Inputs:
    sides: tuple[SideInput, SideInput]
    pairs: dict[str, str]
    """The second side's ID for each common object, by the first side's."""
    options: EquateOptions
    seed: int
