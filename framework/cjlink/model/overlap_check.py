"""The interface of a plugin that finds whether the two fits of an equating share judgements."""

from abc import ABC, abstractmethod
from typing import ClassVar

from attrs import frozen

from cjlink.model.arrays import Floats
from cjlink.model.calibrator import CalibrationProblem
from cjlink.model.outputs import require, require_type
from cjlink.model.plugin import OutputChecks, Plugin, SettingsT


@frozen(eq=False, kw_only=True)
class CalibratedSide:
    """One side's judgements, and where its calibrator put the objects.

    Attributes
    ----------
    problem : CalibrationProblem
        What the calibrator was given.
    location : ndarray of float
        For each of the problem's objects, extreme ones included. It is NaN if there is none.
    side_bias : float
        The advantage of being shown first, in logits, or NaN if none was fitted.
    """

    problem: CalibrationProblem
    location: Floats
    side_bias: float


@frozen(eq=False, kw_only=True)
class OverlapProblem:
    """Two fits that may hold some of the same judgements, as two exports of one study do.

    Attributes
    ----------
    sides : tuple of CalibratedSide
        An object or a judge is the same on both if its name is.
    shared_ids : int
        The number of observation IDs that both files give.
    agreeing_ids : int
        How many of those name the same judge, objects and outcome in both.
    """

    sides: tuple[CalibratedSide, CalibratedSide]
    shared_ids: int = 0
    agreeing_ids: int = 0


@frozen
class Overlap:
    """What a check for shared judgements found.

    Attributes
    ----------
    shared : bool
        Whether the sides share judgements. They are then treated as dependent.
    reason : str
        If they do, what shows it. It ends a sentence of the warning, and has no full stop.
    """

    shared: bool
    reason: str = ""


def _check_overlap(found: Overlap, _problem: OverlapProblem, _settings: object) -> None:
    require_type(found, Overlap)
    require_type(found.shared, bool)
    require_type(found.reason, str)
    if found.shared:
        require(bool(found.reason), "an overlap with no reason")


class OverlapCheck(Plugin[SettingsT], ABC):
    """The base class of a plugin that finds whether two fits share judgements.

    It is asked before the equater, unless a side is a bank or the sides are known to be dependent.
    `describe` receives no facts.
    """

    kind = "overlap_check"
    output_checks: ClassVar[OutputChecks] = {"check": _check_overlap}

    @abstractmethod
    def check(self, problem: OverlapProblem, settings: SettingsT) -> Overlap:
        """Look for judgements that are on both sides.

        Parameters
        ----------
        problem : OverlapProblem
            The two sides' judgements and fits.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        Overlap
        """
