"""One linked cohort's grades."""

from typing import TYPE_CHECKING

import pandas as pd
from attrs import frozen

from cjlink.kernel.contract import Contract
from cjlink.model import Caveat, RubricCalibration
from cjlink.model.stamp import Stamp
from cjlink.workflows.link.reference_rubric import Agreement, CalibratedRubric
from cjlink.workflows.reported import Reported

if TYPE_CHECKING:
    from cjlink.report.sections import Report


@frozen(eq=False, kw_only=True)
class LabelCheck:
    """Spoke items that were graded, against what was predicted for those same items.

    Attributes
    ----------
    agreement : Agreement
        How well the predicted grades agree with the labels.
    shares : pandas.DataFrame
        As `Transport.shares`, with `observed` and `observed_at_or_above`.
    level_gap, level_gap_lower, level_gap_upper : float
        The mean level that was given less the mean that was expected, with its interval.
    """

    agreement: Agreement
    shares: pd.DataFrame
    level_gap: float
    level_gap_lower: float
    level_gap_upper: float

    @property
    def consistent(self) -> bool | None:
        """Whether the gap's interval holds zero. None if the method gives no interval."""
        if pd.isna(self.level_gap_lower):
            return None
        return self.level_gap_lower <= 0 <= self.level_gap_upper


@frozen(eq=False, repr=False, kw_only=True)
class Transport(Reported):
    """The grades of one linked cohort, on the standard of a reference.

    `items` is also `grades.csv`. Its `grade` is the median level, or the mode if the contract
    says so, and `median_label` and `modal_label` give both. `expected_category` is the mean
    level, from 1. `theta` is the score, and `z` that standardised. An `unjudged` item has no
    judgement behind its score (for E1, none within its set), so its grade says nothing of its
    own work.

    Attributes
    ----------
    hub_id, spoke_id : str
        The reference's set, and the set that was graded.
    estimator : str
        The estimator that linked them.
    trait : str
        What was graded.
    items : pandas.DataFrame
        A row for each spoke item, with its `grade`, its probability `p_<level>` of each level, and
        whether it is `extrapolated` beyond the labelled scores.
    shares : pandas.DataFrame
        A row for each level, with `share` and `at_or_above`. Each has an interval, in columns that
        end in `_lower` and `_upper`, which are NaN if the method gives none.
    confidence : float or None
        The level of those intervals.
    item_uncertainty : bool
        Whether each item's own posterior was integrated over.
    takes_as_known : tuple of str
        What the stated uncertainty leaves out.
    check : LabelCheck or None
        The comparison with the spoke's own labels, if any were given.
    warnings : tuple of Caveat
        The warnings of the link, the reference and the grading.
    rubric : CalibratedRubric
        The reference's rubric.
    calibration_method : str
        Which of the rubric's saved calibrations was applied.
    contract : Contract
        The contract that was followed, with any amendments.
    stamp : Stamp
        The contract, plugin, input digests and software behind the result.
    """

    hub_id: str
    spoke_id: str
    estimator: str
    trait: str
    items: pd.DataFrame
    shares: pd.DataFrame
    confidence: float | None
    item_uncertainty: bool
    takes_as_known: tuple[str, ...]
    check: LabelCheck | None
    warnings: tuple[Caveat, ...]
    rubric: CalibratedRubric
    calibration_method: str
    stamp: Stamp
    contract: Contract

    @property
    def calibration(self) -> RubricCalibration:
        """The saved calibration that was applied."""
        return self.rubric.calibrations[self.calibration_method]

    def report(self) -> "Report":
        """The parts of its page."""
        from cjlink.workflows.rubric.page import rubric_report

        return rubric_report(self)

    def __repr__(self) -> str:
        pairs = zip(self.shares["level"], self.shares["share"], strict=True)
        shares = ", ".join(f"{level} {share:.0%}" for level, share in pairs)
        return (
            f"<Transport to {self.spoke_id!r} by {self.estimator}, {self.stamp.plugin}: {shares}>"
        )
