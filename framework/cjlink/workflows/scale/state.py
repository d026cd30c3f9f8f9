"""All that a scale holds, and the tables that it gives."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from attrs import field, frozen

from cjlink.evidence.item_columns import free_name
from cjlink.kernel.contract import Contract
from cjlink.model import ScaleProblem
from cjlink.model.stamp import Stamp
from cjlink.workflows.judges.run import judges_numbers
from cjlink.workflows.lineage import Conclusion, Lineage
from cjlink.workflows.scale.choices import Choices
from cjlink.workflows.scale.display import ESTIMATE, Display
from cjlink.workflows.scale.exclusion import Exclusion
from cjlink.workflows.scale.inputs import ScaleInput
from cjlink.workflows.scale.keys import scale_section
from cjlink.workflows.scale.part_fit import PartFit
from cjlink.workflows.scale.problems import Part
from cjlink.workflows.scale.tables import NOT_JUDGED, PartTables, flag_lists
from cjlink.workflows.wording import Wording

_WHOLE = ["part", "rank", "rank_lower", "rank_upper"]


@frozen
class Update:
    """One fit of a folder, as its history keeps it. The conclusions are in logits."""

    judgements: int
    items: int
    choices: Choices
    evidence_digest: str
    conclusions: tuple[Conclusion, ...]


@frozen(eq=False, repr=False, kw_only=True, slots=False)
class ScaleState:
    input: ScaleInput
    contract: Contract
    choices: Choices
    stamp: Stamp
    fits: tuple[PartFit, ...]
    exclusions: tuple[Exclusion, ...] = ()
    display: Display = field(factory=Display)
    history: tuple[Update, ...] = ()
    lineage: Lineage = field(factory=Lineage)
    wording: Wording = field(factory=Wording)
    folder: Path | None = None

    @cached_property
    def by_part(self) -> list[PartTables]:
        evidence, origin = self.input.evidence, self.choices.origin
        ids = evidence.items["item_id"].to_numpy(object)
        alone = len(self.fits) == 1 == len(evidence.sets)
        return [PartTables(each, ids, origin, self.display, alone) for each in self.fits]

    @cached_property
    def placed_items(self) -> pd.DataFrame:
        """The table of items, in the evidence's order, without the columns of `--items`."""
        items, table = self.input.evidence.items, pd.concat([x.items() for x in self.by_part])
        if len(idle := items.drop(index=table.index)):
            flags = pd.Series(flag_lists(len(idle), **{NOT_JUDGED: True}), idle.index)
            table = pd.concat([table, idle.assign(judgements=0, flags=flags)])
        return table.sort_index().astype(dict.fromkeys(_WHOLE, "Int64"))

    @cached_property
    def items(self) -> pd.DataFrame:
        """Each item's estimate, rank and rank range, by part and from the highest down."""
        table = self.placed_items.copy()
        for name, column in self.input.item_columns.items():
            table[free_name(str(name), list(table.columns))] = column
        return table.sort_values(["part", "rank"], kind="stable", ignore_index=True)

    @cached_property
    def sets(self) -> pd.DataFrame:
        """The mean of each set's items, and their spread. A set has a row for each of its parts."""
        table = pd.concat([x.sets() for x in self.by_part], ignore_index=True)
        idle = self.placed_items[self.placed_items["part"].isna()]["set_id"]
        if len(sizes := idle[idle != ""].value_counts(sort=False)):
            flags = flag_lists(len(sizes), **{NOT_JUDGED: True})
            rows = {"set_id": pd.Series(sizes.index, dtype=object), "items": sizes.to_numpy()}
            table = pd.concat([table, pd.DataFrame(rows | {"flags": flags})], ignore_index=True)
        return table.astype({"part": "Int64"})

    @cached_property
    def groups(self) -> pd.DataFrame:
        """The mean of the judged items of each group of `by`, within each set."""
        names = self.input.item_columns.get(self.choices.by, self.input.evidence.items["item_id"])
        return pd.concat(
            [x.groups(names.to_numpy(object)) for x in self.by_part], ignore_index=True
        )

    @cached_property
    def adjustments(self) -> pd.DataFrame:
        """What one unit of each thing that is adjusted for is worth, in each part."""
        names = [each.name for each in self.choices.adjust]
        return pd.concat([x.adjustments(names) for x in self.by_part], ignore_index=True)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """First − second, for each two sets of a part. A part of over 50 sets has none."""
        tables = [x.differences() for x in self.by_part]
        table = pd.concat([x for x in tables if len(x)] or tables[:1], ignore_index=True)
        return table.astype(dict.fromkeys([*ESTIMATE, "win_chance", "from_judges"], float))

    @cached_property
    def judges(self) -> pd.DataFrame:
        """Each named judge of each part, with the number by which a page calls them."""
        table = pd.concat([x.judges() for x in self.by_part], ignore_index=True)
        return table.assign(number=judges_numbers(table.rename(columns={"rows": "judgements"})))

    def problem_of(self, part: Part) -> ScaleProblem:
        return part.problem(scale_section(self.contract), self.choices.origin, self.choices.seed)

    @cached_property
    def parts(self) -> list[dict[str, Any]]:
        """Each part's size, reliability and fitted constants."""
        return [x.facts() for x in self.by_part]

    @property
    def rows(self) -> dict[str, Any]:
        """How many rows were read and used, and how many were left out for each reason."""
        reading = self.input.evidence.reading
        read = reading.input_rows or 0
        return {
            "read": read,
            "used": read - sum(reading.left_out.values()),
            "left_out": reading.left_out,
            "judgements": sum(part["judgements"] for part in self.parts),
        }
