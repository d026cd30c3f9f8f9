"""The interface of a plugin that says how good an equating's sides are. It moves no fit."""

from abc import ABC, abstractmethod
from typing import ClassVar

from attrs import frozen

from cjlink.model.arrays import Floats, Ints, Mask
from cjlink.model.outputs import (
    require,
    require_finite,
    require_interval,
    require_sds,
    require_type,
)
from cjlink.model.plugin import OutputChecks, Plugin, SettingsT


@frozen(eq=False, kw_only=True)
class FittedSide:
    """A side that was fitted to wins and losses, with the rows that its fit used.

    Attributes
    ----------
    location : ndarray of float
        That of each estimated object, in logits.
    side_bias : float
        The advantage of being shown first, in logits, or NaN if none was fitted.
    a, b : ndarray of int
        The positions of each row's two objects.
    count : ndarray of float
        How many judgements the row stands for.
    tied : ndarray of bool
        Whether the row is a tie.
    se, prior_variance : ndarray of float, or None
        Those of each estimated object, as in a `Calibration`.
    """

    location: Floats
    side_bias: float
    a: Ints
    b: Ints
    count: Floats
    tied: Mask
    se: Floats | None = None
    prior_variance: Floats | None = None


@frozen(eq=False, kw_only=True)
class SideFindings:
    """What a check found of one side.

    Attributes
    ----------
    chance : ndarray of float
        For each row, the fitted chance that `a` wins. The judges are checked against it.
    reliability : float
        The scale separation reliability, from 0 to 1, or NaN if it cannot be found.
    """

    chance: Floats
    reliability: float


@frozen(eq=False, kw_only=True)
class Votes:
    """One side's judgements between common objects.

    Attributes
    ----------
    a, b : ndarray of int
        The positions of each row's two objects among the common ones.
    occasion : ndarray of int
        It is equal in any two rows, of either side, that agree in each column such as `prompt`
        that both sides have.
    share : ndarray of float
        The share of the points that `a` took, which is 0.5 in a tie.
    count : ndarray of float
        How many judgements the row stands for.
    """

    a: Ints
    b: Ints
    occasion: Ints
    share: Floats
    count: Floats


@frozen(eq=False, kw_only=True)
class ComparedObjects:
    """The common objects, as an equater left them. NaN marks a number that is withheld.

    Attributes
    ----------
    location, se : ndarray of float, of shape (2, objects)
        On the first side, and on the second before it was moved.
    shifted_difference, se_diff, df : ndarray of float
        The first location less the equated second, its standard error, and that error's degrees
        of freedom. They are those of the `drift`, if the equater gave one.
    confidence : float
        The level of the intervals.
    prior_variance : ndarray of float, of shape (2, objects), or 0
        As in a `Calibration`. It is 0 on a side that had no prior.
    shared_covariance : ndarray of float, or 0
        That of each object's two errors, where the equater found that the sides share prompts.
    votes : tuple of Votes, or None
        Each side's, if both have judgements.
    """

    location: Floats
    se: Floats
    shifted_difference: Floats
    se_diff: Floats
    df: Floats
    confidence: float
    prior_variance: Floats | float = 0.0
    shared_covariance: Floats | float = 0.0
    votes: tuple[Votes, Votes] | None = None


@frozen
class Agreement:
    """The correlation of the two sides' locations, and the ends of its interval."""

    correlation: float
    lower: float
    upper: float


@frozen
class VoteAgreement:
    """How often the two sides chose the same object, where both judged the same pair.

    Attributes
    ----------
    share : float
        The chance that a vote from each side, on one of those pairs, agree.
    lower, upper : float
        The ends of its interval.
    pairs : int
        The number of those pairs. A pair under another prompt is another pair.
    """

    share: float
    lower: float
    upper: float
    pairs: int


@frozen(eq=False, kw_only=True)
class CommonFindings:
    """What a check found of the common objects.

    Attributes
    ----------
    agreement : Agreement or None
        How well the sides agree on them, if that can be said.
    remark : str
        In full sentences: how to read the agreement, or why there is none.
    drift_lower, drift_upper : ndarray of float
        The ends of each shifted difference's own interval, or NaN.
    observed_correlation : float or None
        That of the locations as they stand, if the agreement allows for their errors.
    votes : VoteAgreement or None
        The agreement vote by vote, if it can be found.
    """

    agreement: Agreement | None
    remark: str
    drift_lower: Floats
    drift_upper: Floats
    observed_correlation: float | None = None
    votes: VoteAgreement | None = None


def _check_side(found: SideFindings, side: FittedSide, _: object) -> None:
    require_type(found, SideFindings)
    require_finite(found.chance, side.a.shape, "chances")
    require((found.chance >= 0) & (found.chance <= 1), "a chance outside 0 to 1")
    require_sds(found.reliability, (), "a reliability")
    require(not found.reliability > 1, "a reliability above 1")


def _check_common(found: CommonFindings, common: ComparedObjects, _: object) -> None:
    require_type(found, CommonFindings)
    require_type(found.remark, str)
    require_interval(found.drift_lower, found.drift_upper, common.df.shape, "drifts")
    if found.agreement is not None:
        require_type(found.agreement, Agreement)
        require_finite(found.agreement.correlation, (), "an agreement")
        require_interval(found.agreement.lower, found.agreement.upper, (), "an agreement")
    if found.observed_correlation is not None:
        require_finite(found.observed_correlation, (), "an observed correlation")
    if found.votes is not None:
        require_type(found.votes, VoteAgreement)
        require(0 <= found.votes.share <= 1, "a share of votes outside 0 to 1")
        require_interval(found.votes.lower, found.votes.upper, (), "a share of votes")


class EquatingCheck(Plugin[SettingsT], ABC):
    """The base class of a plugin that says how reliable each side is, and how well the two agree.

    It is asked after any calibrator and equater. `describe` receives no facts, and says how the
    agreement was found.
    """

    kind = "equating_check"
    output_checks: ClassVar[OutputChecks] = {
        "check_side": _check_side,
        "check_common": _check_common,
    }

    @abstractmethod
    def check_side(self, side: FittedSide, settings: SettingsT) -> SideFindings:
        """Find a side's reliability, and the chances that its fit gives.

        Parameters
        ----------
        side : FittedSide
            Its locations and rows.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        SideFindings
        """

    @abstractmethod
    def check_common(self, common: ComparedObjects, settings: SettingsT) -> CommonFindings:
        """Find how well the sides agree, on all the common objects and on each.

        Parameters
        ----------
        common : ComparedObjects
            Their locations and errors.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        CommonFindings
        """
