"""A stamped equating."""

import math

import pandas as pd
from attrs import frozen

from cjlink.kernel.contract import Contract
from cjlink.model import Comparison
from cjlink.model.stamp import Stamp
from cjlink.workflows.equate.bank import Bank
from cjlink.workflows.equate.inputs import Inputs
from cjlink.workflows.interface import Result


@frozen(eq=False, kw_only=True)
class SideSummary:
    """One side as it was fitted or given, and where its judgements went."""

    name: str
    kind: str
    """`fit` or `bank`."""
    objects: pd.DataFrame
    m: int
    n_judges: int | None = None
    n_comparisons: int | None = None
    left_out: dict[str, int]
    unselected_rows: int = 0
    stamp: Stamp | None = None


@frozen(eq=False, kw_only=True, repr=False)
class Equating(Comparison, Result):
    """`table` compares the common objects; `equated` is the second side on the first's scale."""

    kind = "equating"
    equated: Bank
    independent: bool | None
    sides: tuple[SideSummary, SideSummary]
    stamp: Stamp
    contract: Contract
    inputs: Inputs | None = None
    """What the command read. `btl_equate` is given fits, and keeps none."""

    @property
    def n_common(self) -> int:
        return len(self.table)

    @property
    def n_inference(self) -> int:
        return int(self.table["p"].notna().sum())

    @property
    def inferential(self) -> bool:
        return self.n_inference > 0

    @property
    def drifting(self) -> list[str]:
        return list(self.table["object"][self.table["drifting"].fillna(False)])

    @property
    def notes(self) -> list[str]:
        return [note.text for note in self.messages]

    def __repr__(self) -> str:
        unit = ""
        if self.shift_method == "linear":
            unit = f"scale {self.scale:.3f}, "
        elif self.unit and self.unit.differs:
            unit = f"units differ (ratio {self.unit.ratio:.2f}), "
        se = "withheld" if math.isnan(self.shift_se) else f"{self.shift_se:.3f}"
        drift = f"{len(self.drifting):,} drifting" if self.inferential else "drift not tested"
        return (
            f"<Equating: {unit}shift {self.shift:+.3f} (SE {se}), {self.n_common:,} common "
            f"objects, {drift}; {self.stamp.contract}>"
        )
