"""A stamped equating."""

import math
from collections.abc import Iterator

import pandas as pd
from attrs import field, frozen

from cjlink.kernel.contract import Contract
from cjlink.model import Agreement, Caveat, CommonFindings, Comparison, VoteAgreement
from cjlink.model.evidence import ReadingRecord
from cjlink.model.stamp import Stamp
from cjlink.workflows.equate.bank import Bank
from cjlink.workflows.equate.inputs import Inputs, SideInput
from cjlink.workflows.equate.objects import SIDES
from cjlink.workflows.interface import Result
from cjlink.workflows.lineage import Lineage
from cjlink.workflows.wording import Wording

LOGITS, BANK_UNITS = "logits", "bank units"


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
    reading: ReadingRecord = field(factory=ReadingRecord)
    soft_judgements: int = 0
    cluster: str = ""
    """The heading of the column that `n_judges` counts, if one was asked for."""
    clusters: tuple[str, ...] = ()
    """The further columns that its errors allow for."""
    firth: bool = False
    side_bias: float = math.nan
    side_bias_se: float = math.nan


@frozen(eq=False, kw_only=True)
class SideChecks:
    """The checks on the judging behind a side of wins and losses."""

    separation_reliability: float
    """NaN where it cannot be found."""
    judges: pd.DataFrame
    """Their numbers run on through both sides."""
    warnings: tuple[Caveat, ...] = ()
    """Where the judges could not be checked."""


@frozen(eq=False, kw_only=True)
class Checks:
    """What was found once the sides had been equated."""

    common: CommonFindings
    sides: dict[str, SideChecks]
    """By `first` and `second`, for those whose judgements the result holds."""
    stamps: dict[str, Stamp]
    """Of each plugin behind them, by its job."""


@frozen(eq=False, kw_only=True, repr=False)
class Equating(Comparison, Result):
    """Two calibrations on one scale. What is withheld is NaN.

    An equated location is `scale` × the second side's location + `shift`.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each common object, with its two locations, their difference after equating, and
        its test of drift.
    shift, shift_se, shift_df, shift_lower, shift_upper : float
        The shift, with its standard error, degrees of freedom and interval.
    shift_method, shift_setting : str
        How the shift was found, and what was asked for.
    scale, scale_se : float
        The factor of a linear equating, with its standard error. Otherwise the factor is 1.
    alpha : float
        The significance level of the drift tests.
    p_adjust : str
        Their adjustment for multiple testing.
    confidence : float
        The level of the intervals.
    unit : UnitCheck or None
        The comparison of the common objects' spread on the two sides.
    resampling : Resampling or None
        How the judges were resampled, if they were.
    purification : tuple of PurificationStep
        The objects that were dropped from the link, in order.
    messages : tuple of Note
        The notes and warnings, each with its code.
    equated : Bank
        The second side, on the first side's scale.
    independent : bool or None
        Whether the sides were treated as independent, or None if that was left open.
    sides : tuple of SideSummary
        Each side as it was fitted or given.
    contract : Contract
        The contract that was followed, with any amendments.
    stamp : Stamp
        The contract, plugin, input digests and software behind the result.
    inputs : Inputs or None
        What the command read. `btl_equate` is given fits, and keeps none.
    """

    kind = "equating"
    equated: Bank
    independent: bool | None
    sides: tuple[SideSummary, SideSummary]
    stamp: Stamp
    contract: Contract
    inputs: Inputs | None = None
    overlap_stamp: Stamp | None = None
    stored_checks: Checks | None = None
    caveats: tuple[Caveat, ...] = ()
    lineage: Lineage = field(factory=Lineage)
    wording: Wording = field(factory=Wording)

    @property
    def checks(self) -> Checks:
        assert self.stored_checks, "only an equating that is still being made has none"
        return self.stored_checks

    def given_sides(self) -> Iterator[tuple[str, SideInput, SideSummary]]:
        """Each side's title, input and summary, if the result holds its input."""
        if self.inputs:
            yield from zip(SIDES, self.inputs.sides, self.sides, strict=True)

    def unit_of(self, position: int) -> str:
        """The word for a side's unit. A linear equating takes a bank in any, and learns none."""
        is_any = self.shift_method == "linear" and self.sides[position].kind == "bank"
        return BANK_UNITS if is_any else LOGITS

    @property
    def n_common(self) -> int:
        """The number of common objects."""
        return len(self.table)

    @property
    def n_inference(self) -> int:
        """The number of common objects that were tested for drift."""
        return int(self.table["p"].notna().sum())

    @property
    def inferential(self) -> bool:
        """Whether any object was tested for drift."""
        return self.n_inference > 0

    @property
    def drifting(self) -> list[str]:
        """The IDs of the objects that drift, as the first side names them."""
        return list(self.table["object"][self.table["drifting"].fillna(False)])

    @property
    def drift_table(self) -> pd.DataFrame:
        """The table, with the difference that was tested as `drift`, and its SE as `se_drift`."""
        table = self.table
        if "drift" in table:
            return table
        return table.assign(drift=table["shifted_difference"], se_drift=table["se_diff"])

    @property
    def agreement(self) -> Agreement | None:
        """The correlation of the common objects' locations, or None if it has no interval.

        Under the default contract, it allows for measurement error.
        """
        return self.checks.common.agreement

    @property
    def observed_correlation(self) -> float | None:
        """That of the locations as they stand, where `agreement` allows for their errors."""
        return self.checks.common.observed_correlation

    @property
    def vote_agreement(self) -> VoteAgreement | None:
        """How often the sides chose alike, or None without a pair that both judged."""
        return self.checks.common.votes

    @property
    def notes(self) -> list[str]:
        """The text of each of the `messages`."""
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
