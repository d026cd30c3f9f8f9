"""A sensitivity analysis."""

from functools import cached_property
from typing import Any

import pandas as pd
from attrs import field, frozen

from cjlink.kernel.contract import Contract
from cjlink.model import Caveat
from cjlink.model.personal import with_names
from cjlink.model.stamp import Stamp
from cjlink.report.blocks import Paragraph
from cjlink.report.sections import Section
from cjlink.report.text import counted
from cjlink.workflows.choices import values_of
from cjlink.workflows.comparison import (
    comparison_answer,
    comparison_table,
    comparison_warnings,
)
from cjlink.workflows.interface import Result
from cjlink.workflows.lineage import Analysis, Lineage
from cjlink.workflows.sensitivity.influence import influence_table
from cjlink.workflows.sensitivity.multiverse import multiverse_sections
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
    keys : tuple of str
        Those that were varied. Each has a column in `table`.
    crossed : bool
        Whether it is a multiverse, with every combination of those keys' values.
    table : pandas.DataFrame
        A row for each finding under each analysis, as in `sensitivity.csv`.
    influence : pandas.DataFrame
        For a multiverse, how far each key moves each finding, as in `influence.csv`.
    """

    kind = "sensitivity"
    original: Result
    variants: tuple[Contract, ...]
    options: tuple[dict[str, Any], ...] = ()
    """For each variant, what it changes in a plan's `analysis`."""
    keys: tuple[str, ...] = ()
    crossed: bool = False
    seed: int | None
    estimators: tuple[str, ...]
    stamps: dict[str, Stamp] = field(factory=dict)
    """Of the variants' plugins."""
    valid: bool = True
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

    @cached_property
    def table(self) -> pd.DataFrame:
        return comparison_table(self.compared, self.keys, self.crossed)

    @property
    def comparison(self) -> pd.DataFrame:
        return self.table

    @property
    def compared(self) -> tuple[Analysis, ...]:
        """The original first. A multiverse leaves out any steps between that and its variants."""
        analyses = self.lineage.analyses
        return (analyses[0], *analyses[-len(self.variants) :]) if self.crossed else analyses

    @cached_property
    def influence(self) -> pd.DataFrame:
        return influence_table(self.table if self.crossed else self.table[:0], self.keys)

    def comparison_sections(self) -> list[Section]:
        if not self.crossed:
            return super().comparison_sections()
        unnamed = {}
        for key in self.keys:
            shown = {with_names(x): str(x) for x in values_of(key, self.compared)}
            unnamed[key] = self.table[key].map(shown)
        table = self.table.assign(**unnamed)
        return multiverse_sections(self.compared, table, self.influence, self.keys)

    @property
    def answer(self) -> str:
        """Whether any conclusion changes, in a sentence."""
        table = self.table
        said: list[Paragraph | Caveat] = [*comparison_answer(table), *comparison_warnings(table)]
        return " ".join(str(each.text) for each in said)

    def __repr__(self) -> str:
        return f"<Sensitivity to {counted(len(self.variants), 'variant')}: {self.answer}>"
