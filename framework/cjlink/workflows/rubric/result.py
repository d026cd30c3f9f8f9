"""One linked cohort's grades."""

import pandas as pd
from attrs import frozen

from cjlink.kernel.contract import Contract
from cjlink.model import RubricCalibration
from cjlink.model.stamp import Stamp
from cjlink.workflows.interface import Result
from cjlink.workflows.link.link import Caution
from cjlink.workflows.link.reference_rubric import Agreement, CalibratedRubric


@frozen(eq=False, kw_only=True)
class LabelCheck:
    """Spoke items that were graded, against what was predicted for those same items."""

    agreement: Agreement
    shares: pd.DataFrame
    """As `Transport.shares`, with `observed` and `observed_at_or_above`."""
    level_gap: float
    """The mean level that was given, less the mean that was expected."""
    level_gap_lower: float
    level_gap_upper: float

    @property
    def consistent(self) -> bool | None:
        """Whether the gap's interval holds zero. None if the method gives no interval."""
        if pd.isna(self.level_gap_lower):
            return None
        return self.level_gap_lower <= 0 <= self.level_gap_upper


@frozen(eq=False, repr=False, kw_only=True)
class Transport(Result):
    kind = "reference"
    hub_id: str
    spoke_id: str
    estimator: str
    trait: str
    items: pd.DataFrame
    """One row a spoke item: `grade` (the hard score), `p_<level>`, `extrapolated` and more."""
    shares: pd.DataFrame
    """One row a level: `share` and `at_or_above`, each with `_lower` and `_upper`, or NaN."""
    confidence: float | None
    """Of those intervals, if the method gives any."""
    item_uncertainty: bool
    """Whether each item's own posterior was integrated over."""
    takes_as_known: tuple[str, ...]
    check: LabelCheck | None
    warnings: tuple[Caution, ...]
    rubric: CalibratedRubric
    calibration_method: str
    """Which of the rubric's saved calibrations was applied."""
    stamp: Stamp
    contract: Contract

    @property
    def calibration(self) -> RubricCalibration:
        return self.rubric.calibrations[self.calibration_method]

    def __repr__(self) -> str:
        pairs = zip(self.shares["level"], self.shares["share"], strict=True)
        shares = ", ".join(f"{level} {share:.0%}" for level, share in pairs)
        return (
            f"<Transport to {self.spoke_id!r} by {self.estimator}, {self.stamp.plugin}: {shares}>"
        )
