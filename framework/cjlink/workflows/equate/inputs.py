"""All that the command's equating is made from."""

from typing import Literal, TypeAlias

import pandas as pd
from attrs import evolve, field, frozen

from cjlink.evidence.further import cluster_name, holds_prompts, without_words
from cjlink.model.columns import each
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

    def without_words(self) -> "SideInput":
        """With any prompts that stand for the judges as reading would give them."""
        if self.evidence is None or not holds_prompts(self.cluster):
            return self
        rows = self.evidence.rows
        judges = each(_as_prompt, rows["judge"].to_numpy(object))
        rows = rows.assign(judge=pd.Series(judges, rows.index, object))
        return evolve(self, evidence=self.evidence.with_rows(rows, self.evidence.items))


def _as_prompt(name: str) -> str:
    is_read_already = without_words(name) == name
    return name if is_read_already else cluster_name(name)


@frozen(eq=False)
class Inputs:
    sides: tuple[SideInput, SideInput]
    pairs: dict[str, str]
    """The second side's ID for each common object, by the first side's."""
    options: EquateOptions
    seed: int
