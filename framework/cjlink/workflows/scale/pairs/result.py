"""`NextPairs`: a batch to be judged, and what it is expected to achieve."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd
from attrs import asdict, frozen

from cjlink.evidence import csv_text
from cjlink.model import Caveat, Need
from cjlink.model.stamp import ContractStamp
from cjlink.report.blocks import Block, Paragraph
from cjlink.report.terminal import as_text
from cjlink.report.text import counted

_OUTCOMES = {
    "y_a": "1 where `a` wins, 0 where `b` wins and 0.5 for a tie",
    "response": "the same grades as before, high where `a` is better",
}


@frozen(eq=False, repr=False, kw_only=True)
class NextPairs:
    """The pairs to judge next. Print it for what they should achieve.

    Attributes
    ----------
    pairs : DataFrame
        `a_set`, `a`, `b_set`, `b` and, if judges were named, `judge`. A is to be shown first. With
        the columns `to_add`, `fit_scale` reads it as it is.
    to_add : tuple of str
        The outcome's column, `y_a` or `response`, and then any others that the scale's model uses.
    asked : int
        How many were asked for. There are fewer only if the rules leave no more.
    goal : str
        `"sets"` or `"items"`, or "" for a first batch.
    between : tuple of str
        The two sets of the goal, if it has only two.
    sd, expected_sd : float
        The root mean square SD of the differences between sets, or of the items, now and after
        these pairs, in the unit that the scale is shown in. `sd` is NaN while any part is unjoined.
    need : Need or None
        If a `target_sd` was given.
    repeats : int
        How many of the pairs have been judged before, or stand twice in the batch. It is 0 where
        the judges' names alone tell all such rows apart.
    without_say : int
        How many of the pairs go to judges who have no say, and so are expected to add nothing.
    unmeasured : int
        How many listed items the SDs leave out, since nobody has judged them yet.
    units : str
        Those of the SDs, such as logits.
    selector : str or None
        The plugin that chose the pairs. A first batch has none.
    contract : ContractStamp or None
        The scale's.
    seed : int
        The one that was used.
    """

    pairs: pd.DataFrame
    to_add: tuple[str, ...] = ("y_a",)
    asked: int
    goal: str = ""
    between: tuple[str, ...] = ()
    sd: float = math.nan
    expected_sd: float = math.nan
    need: Need | None = None
    repeats: int = 0
    without_say: int = 0
    unmeasured: int = 0
    units: str = "logits"
    selector: str | None = None
    contract: ContractStamp | None = None
    seed: int

    def to_csv(self) -> str:
        """The pairs as CSV, in which an ID that looks like a formula stays text."""
        return csv_text(self.pairs)

    def as_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        return asdict(self, recurse=False)

    def summary(self) -> Iterator[Block]:
        found = len(self.pairs)
        if self.need:
            yield Paragraph(_need_text(self.need), "answer")
        elif found:
            yield Paragraph(f"The batch to judge has {counted(found, 'pair')}.", "answer")
        if self.goal:
            yield Paragraph("Any forecast is rough, so ask again after each batch.", "trust")
            yield Paragraph(self._present_sd())
        if not math.isnan(self.expected_sd):
            more = counted(found, "pair")
            yield Paragraph(f"With {more} more, it should be about {self.expected_sd:.3g}.")
        if self.unmeasured:
            items = counted(self.unmeasured, "listed item")
            yield Paragraph(f"The SDs leave out {items} that nobody has judged yet.", "aside")
        if found:
            yield Paragraph(self._instructions(), "aside")
        if found < self.asked:
            yield Caveat(
                "too_few_pairs",
                f"Only {found:,} of the {self.asked:,} pairs could be given, since no judge may "
                "meet a pair twice, and an item may be shown only so often. Name more --judges, "
                "raise --max-per-item, or lengthen the list if you gave --among.",
            )
        if self.without_say:
            yield Caveat(
                "pairs_for_judge_without_say",
                f"The batch gives {counted(self.without_say, 'pair')} to judges who have no say in "
                "this scale, and the forecast expects nothing of those. Leave out of --judges "
                "anyone whom `cjlink scale` gave no say.",
            )
        if self.repeats:
            yield Paragraph(
                f"{self.repeats:,} of them repeat a pair. Give each to a judge who has not met it, "
                "or under a new prompt, and add --distinct-files when you read them in.",
                "aside",
            )

    def _present_sd(self) -> str:
        what = "a typical item" if self.goal == "items" else "a typical difference between sets"
        if self.between:
            what = " − ".join(self.between)
        now = f"is {self.sd:.3g} {self.units}"
        if math.isnan(self.sd):
            now = "cannot be given yet, since not all is linked"
        return f"The SD of {what} {now}. The margin of error is about two SDs."

    def _instructions(self) -> str:
        outcome, *further = self.to_add
        said = f"Show the item `a` first. Add a column {outcome}, with {_OUTCOMES[outcome]}. "
        if further:
            said += f"Add {', '.join(further)} too, as in the earlier rows. "
        where = ", after the folder" if self.goal else ""
        return f"{said}Then give the file to `cjlink scale`{where}."

    def __str__(self) -> str:
        return as_text(self.summary())

    def __repr__(self) -> str:
        return f"<NextPairs: {counted(len(self.pairs), 'pair')}>"


def _need_text(need: Need) -> str:
    target, panel = f"an SD of {need.target_sd:g}", counted(need.judges, "judge")
    if need.judgements == 0:
        return f"It has {target} already."
    if need.judgements is not None:
        more = counted(need.judgements, "more judgement")
        return f"About {more}, chosen by `cjlink pairs`, would give {target}."
    said = f"With {panel}, no number of judgements can give {target}: "
    said += f"the least is about {need.least_sd:.3g}."
    if need.enough_judges is None:
        return f"{said} Nor could any panel of a likely size."
    more = counted(need.with_enough_judges or 0, "more judgement")
    return f"{said} {need.enough_judges:,} judges in all could, with about {more} among them."
