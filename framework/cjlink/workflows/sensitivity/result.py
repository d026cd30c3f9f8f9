"""A sensitivity analysis."""

import pandas as pd
from attrs import field, frozen

from cjlink.kernel.contract import Contract
from cjlink.model import Caveat
from cjlink.model.stamp import Stamp
from cjlink.report.blocks import Paragraph
from cjlink.report.text import counted
from cjlink.workflows.comparison import comparison_answer, comparison_table, comparison_warnings
from cjlink.workflows.interface import Result
from cjlink.workflows.lineage import Lineage
from cjlink.workflows.wording import Wording


@frozen(eq=False, repr=False, kw_only=True)
class Sensitivity(Result):
    """The findings of one result under each of several variants of its contract.

    Attributes
    ----------
    original : Result
        What was varied.
    variants : tuple of Contract
        As they were asked for.
    table : pandas.DataFrame
        A row for each finding under each analysis, as in `sensitivity.csv`.
    """

    kind = "sensitivity"
    original: Result
    variants: tuple[Contract, ...]
    seed: int | None
    estimators: tuple[str, ...]
    stamps: dict[str, Stamp]
    """Of the variants' plugins."""
    valid: bool
    lineage: Lineage
    wording: Wording = field(factory=Wording)

    @property
    def contract(self) -> Contract:
        return self.original.contract

    @property
    def subject(self) -> Result:
        return self.original

    @property
    def all_valid(self) -> bool:
        return self.valid

    @property
    def table(self) -> pd.DataFrame:
        return comparison_table(self.lineage.analyses)

    @property
    def answer(self) -> str:
        """Whether any conclusion changes, in a sentence."""
        table = self.table
        said: list[Paragraph | Caveat] = [*comparison_answer(table), *comparison_warnings(table)]
        return " ".join(str(each.text) for each in said)

    def __repr__(self) -> str:
        return f"<Sensitivity to {counted(len(self.variants), 'variant')}: {self.answer}>"
