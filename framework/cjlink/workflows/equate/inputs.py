"""All that the command's equating is made from."""

from attrs import field, frozen

from cjlink.model.evidence import Evidence, ReadingRecord
from cjlink.workflows.equate.bank import Bank


@frozen(eq=False)
class SideInput:
    """Judgements with their anchors, or else a bank."""

    name: str
    evidence: Evidence | None = None
    bank: Bank | None = None
    anchors: dict[str, float] = field(factory=dict)
    unselected_rows: int = 0
    bank_reading: ReadingRecord = field(factory=ReadingRecord)

    @property
    def reading(self) -> ReadingRecord:
        return self.bank_reading if self.evidence is None else self.evidence.reading

    @property
    def ids(self) -> list[str]:
        if self.evidence is not None:
            return list(self.evidence.items["item_id"])
        return [] if self.bank is None else list(self.bank.table["object"])


@frozen(eq=False)
class Inputs:
    sides: tuple[SideInput, SideInput]
    pairs: dict[str, str]
    independent: bool | None
    seed: int
