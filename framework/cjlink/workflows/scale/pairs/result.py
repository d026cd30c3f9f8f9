"""`NextPairs`: a batch to be judged, and what it is expected to achieve."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd
from attrs import asdict, frozen

from cjlink.errors import some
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
_TYPICAL = {"items": "a typical item", "sets": "a typical difference between sets"}
_SPREADS = {
    "given": "as you said",
    "earlier": "as the earlier work did",
    "typical": "which is typical of published judging (--spread changes it)",
}


@frozen(kw_only=True)
class FirstForecast:
    """What a first batch should give, when it has been judged and fitted.

    Attributes
    ----------
    items : int
        How many new items there are.
    sets : tuple of str
        Their sets, if they have any.
    goal : {"sets", "items"}
        Whose SD is meant: that of a typical difference between sets, or of a typical new item.
    spread : float
        The SD that the items' true scores were taken to have, in logits.
    spread_is : str
        `"given"`, `"earlier"` if it is that of the anchors' scale, or `"typical"`.
    reliability, sd : float
        They are NaN if no batch was asked for.
    at_other_spreads : tuple
        With a target: some other spreads, each with the judgements that it would need.
    can_be_dealt : bool
        Whether the rules leave as many pairs or packs as the target needs.
    """

    items: int
    sets: tuple[str, ...]
    goal: str
    spread: float
    spread_is: str
    reliability: float = math.nan
    sd: float = math.nan
    at_other_spreads: tuple[tuple[float, int | None], ...] = ()
    can_be_dealt: bool = True


@frozen(eq=False, repr=False, kw_only=True)
class NextPairs:
    """The pairs or packs to judge next. Print it for what they should achieve.

    Attributes
    ----------
    pairs : DataFrame
        `a_set`, `a`, `b_set`, `b` and, if judges were named, `judge`. A is to be shown first. With
        the columns `to_add`, `fit_scale` reads it as it is. Packs have a row for each item, with
        `pack`, `item`, any `judge` and `set`, and a blank `rank` to fill in.
    pack : int
        How many items are judged together. It is 2 for pairs.
    moderating : int
        How many of the pairs or packs compare schools, before a judge who has no work in them.
    anchors : DataFrame or None
        In a first batch with anchors: the `set_id` and `item_id` of each, with its published score.
    forecast : FirstForecast or None
        For a first batch.
    to_add : tuple of str
        The outcome's column, `y_a`, `response` or `rank`, and then any others that the model uses.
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
        If a target was given. A pack counts as one judgement.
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
        The plugin that chose the pairs from a fit, if any did.
    contract : ContractStamp or None
        The scale's, or for a first batch the default.
    seed : int
        The one that was used.
    """

    pairs: pd.DataFrame
    pack: int = 2
    moderating: int = 0
    anchors: pd.DataFrame | None = None
    forecast: FirstForecast | None = None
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

    @property
    def _noun(self) -> str:
        return "pair" if self.pack == 2 else "pack"

    @property
    def _found(self) -> int:
        return len(self.pairs) if self.pack == 2 else len(self.pairs) // self.pack

    def summary(self) -> Iterator[Block]:
        found, noun = self._found, self._noun
        batch = counted(found, noun) + ("" if self.pack == 2 else f" of {self.pack}")
        if self.need:
            yield Paragraph(self._need_text(self.need), "answer")
        elif found:
            yield Paragraph(f"The batch to judge has {batch}.", "answer")
        if self.goal:
            yield Paragraph("Any forecast is rough, so ask again after each batch.", "trust")
            yield Paragraph(self._present_sd())
        if not math.isnan(self.expected_sd):
            yield Paragraph(f"With {batch} more, it should be about {self.expected_sd:.3g}.")
        if self.forecast:
            yield from self._first_forecast(self.forecast, batch)
        if self.moderating:
            yield Paragraph(self._schools())
        if self.anchors is not None:
            ids = self.anchors["item_id"]
            yield Paragraph(f"Mix in {counted(len(ids), 'anchor')}: {', '.join(ids)}.")
        if self.unmeasured:
            items = counted(self.unmeasured, "listed item")
            yield Paragraph(f"The SDs leave out {items} that nobody has judged yet.", "aside")
        if found:
            yield Paragraph(self._instructions(), "aside")
        elif self.forecast and self.forecast.can_be_dealt and self.need and self.need.judgements:
            yield Paragraph(f"For the batch itself, add --count {self.need.judgements}.", "aside")
        if found < self.asked:
            yield Caveat(
                "too_few_pairs",
                f"Only {found:,} of the {self.asked:,} {noun}s could be given, since no judge may "
                f"meet a {noun} twice, and an item may be shown only so often. Name more --judges, "
                "raise --max-per-item, or lengthen the list if you gave --among.",
            )
        if self.without_say:
            yield Caveat(
                "pairs_for_judge_without_say",
                f"The batch gives {counted(self.without_say, noun)} to judges who have no say in "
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
        what = _TYPICAL[self.goal]
        if self.between:
            what = " − ".join(self.between)
        now = f"is {self.sd:.3g} {self.units}"
        if math.isnan(self.sd):
            now = "cannot be given yet, since not all is linked"
        return f"The SD of {what} {now}. The margin of error is about two SDs."

    def _first_forecast(self, forecast: FirstForecast, batch: str) -> Iterator[Block]:
        if not math.isnan(forecast.sd):
            yield Paragraph(
                f"With {batch}, the reliability should be about {forecast.reliability:.2f}, and "
                f"the SD of {_TYPICAL[forecast.goal]} about {forecast.sd:.3g} {self.units}. The "
                "margin of error is about two SDs."
            )
        work = counted(forecast.items, "item")
        if forecast.sets:
            work += f" of {some(forecast.sets)}"
        said = (
            f"Nothing has been judged, so this takes the {work} to spread with an SD of "
            f"{forecast.spread:.2f} logits, {_SPREADS[forecast.spread_is]}."
        )
        for spread, judgements in forecast.at_other_spreads:
            needed = "no number would do" if judgements is None else f"it takes {judgements:,}"
            said += f" At {spread:.2f}, {needed}."
        yield Paragraph(said)
        if not forecast.sets:
            yield Paragraph(
                f"The new items are all taken as one set. To balance the {self._noun}s between "
                "years or papers, name each item's in a column headed 'set'.",
                "aside",
            )
        if not forecast.can_be_dealt:
            yield Caveat(
                "too_few_pairs",
                f"There are not that many {self._noun}s, since no judge may meet one twice, and an "
                "item may be shown only so often. Name more --judges, or raise --max-per-item.",
            )

    def _schools(self) -> str:
        said = (
            f"Of the {self._noun}s, {self.moderating:,} moderate across schools, before a judge "
            "who has no work in them."
        )
        if own := self._found - self.moderating:
            said += f" The other {own:,} are of a judge's own school."
        loads = self.pairs["judge"].value_counts() // (1 if self.pack == 2 else self.pack)
        if loads.max() > loads.min():
            said += f" The judges have {loads.min():,} to {loads.max():,} each."
        return said

    def _instructions(self) -> str:
        outcome, *further = self.to_add
        if outcome == "rank":
            said = "Fill in `rank`, with 1 for the best item of each pack. Equal ranks are ties. "
        else:
            said = f"Show the item `a` first. Add a column {outcome}, with {_OUTCOMES[outcome]}. "
        if further:
            said += f"Add {', '.join(further)} too, as in the earlier rows. "
        where = ", after the folder" if self.goal else ""
        if self.anchors is not None:
            where = ", with the same --anchors and --items"
        return f"{said}Then give the file to `cjlink scale`{where}."

    def _need_text(self, need: Need) -> str:
        target = f"an SD of {need.target_sd:g}"
        best = f"the least is about {need.least_sd:.3g}"
        if need.target_reliability is not None:
            target = f"a reliability of {need.target_reliability:g}"
            best = f"the least SD is about {need.least_sd:.3g}"
        noun = "judgement" if self.pack == 2 else "pack"
        if need.judgements == 0:
            return f"It has {target} already."
        if need.judgements is not None and self.forecast:
            return f"About {counted(need.judgements, self._noun)} would give {target}."
        if need.judgements is not None:
            more = counted(need.judgements, f"more {noun}")
            return f"About {more}, chosen by `cjlink pairs`, would give {target}."
        if self.forecast:
            more = "judges" if self.anchors is None else "anchors or more judges"
            return f"No number of {self._noun}s can give {target}: {best}. It takes more {more}."
        said = (
            f"With {counted(need.judges, 'judge')}, no number of {noun}s can give {target}: {best}."
        )
        if need.enough_judges is None:
            return (
                f"{said} Nor could any panel of a likely size, so choose an easier target. On a "
                "scale with anchors, their own errors set a floor, which more anchors would lower."
            )
        more = counted(need.with_enough_judges or 0, f"more {noun}")
        return f"{said} {need.enough_judges:,} judges in all could, with about {more} among them."

    def __str__(self) -> str:
        return as_text(self.summary())

    def __repr__(self) -> str:
        return f"<NextPairs: {counted(self._found, self._noun)}>"
