"""The interface of a plugin that puts a second calibration on the first one's scale."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import pandas as pd
from attrs import field, frozen

from cjlink.model.arrays import Floats, Ints, Mask
from cjlink.model.calibrator import ColumnEffects, Note, OwnVariance, Panel
from cjlink.model.outputs import (
    require,
    require_finite,
    require_interval,
    require_sds,
    require_type,
)
from cjlink.model.plugin import OutputChecks, Plugin, SettingsT
from cjlink.model.workers import Workers


@frozen(eq=False, kw_only=True)
class Side:
    """One of the two scales in an equating: the estimated objects of a fit or of a bank.

    Attributes
    ----------
    objects : tuple of str
        The objects' IDs. The arrays follow their order.
    location : ndarray of float
        In logits.
    se : ndarray of float
        The standard errors. One that is unknown is NaN, as is its row of the covariance.
    covariance : ndarray of float or None
        The covariance matrix of the locations, if it is known.
    df : float
        The degrees of freedom of the errors. They are infinite for a Normal reference, and NaN
        where inference is withheld.
    fixed : ndarray of bool
        A fit's anchors, or a bank's objects whose SE is 0.
    arbitrary_origin : bool
        Whether the side is a fit with no anchors.
    conditional : bool
        Whether the errors are conditional on a frame model, and so cannot support tests.
    panel : Panel or None
        The side's judges, if they can be resampled.
    prior_variance : ndarray of float or None
        As in a `Calibration`.
    own_variance : callable or None
        As in a `Calibration`.
    effects : dict of str to ColumnEffects
        As in a `Calibration`.
    is_bank : bool
        Whether the locations were brought, so that nothing vouches for their unit.
    file : str
        The name of the file that held a bank, for an error to give, or "".
    """

    objects: tuple[str, ...]
    location: Floats
    se: Floats
    covariance: Floats | None
    df: float
    fixed: Mask
    arbitrary_origin: bool = False
    conditional: bool = False
    panel: Panel | None = None
    prior_variance: Floats | None = None
    own_variance: OwnVariance | None = None
    effects: dict[str, ColumnEffects] = field(factory=dict)
    is_bank: bool = False
    file: str = ""


@frozen(eq=False, kw_only=True)
class EquatingProblem:
    """Two scales and the objects that they share, as an equater receives them.

    Attributes
    ----------
    sides : tuple of Side
        The first side, whose scale is kept, and the second, which is moved.
    common : tuple of ndarray of int
        The positions of the common objects on each side, in matching order.
    independent : bool or None
        Whether the two sides' errors are independent, or None if that is not known.
    from_command : bool
        Whether `cjlink equate` is the caller, in which case `resampling: auto` may resample.
    seed : int
        The seed for anything random.
    workers : Workers
        Runs tasks in parallel, and shows progress.
    """

    sides: tuple[Side, Side]
    common: tuple[Ints, Ints]
    independent: bool | None
    from_command: bool = False
    seed: int = 0
    workers: Workers = field(factory=Workers)


@frozen
class UnitCheck:
    """A check of whether the two scales have the same unit.

    Attributes
    ----------
    spread_1, spread_2 : float
        The SD of the common objects on each side, less measurement error.
    ratio : float
        The second spread over the first.
    lower, upper : float
        The ends of the ratio's confidence interval.
    differs : bool
        Whether the interval leaves out 1.
    any_dependence : bool
        Whether the interval was widened to hold however the two sides depend on each other.
    """

    spread_1: float
    spread_2: float
    ratio: float
    lower: float
    upper: float
    differs: bool
    any_dependence: bool


@frozen
class Resampling:
    """An account of how the judges were resampled.

    Attributes
    ----------
    method : str
        Either `jackknife` or `bootstrap`.
    judges : tuple of int
        The number of judges on each side. It is 0 where a side kept its own covariance.
    shared_judges : int
        The number that were resampled on both sides together.
    resamples, failed : int
        How many resamples were tried, and how many of them had no estimate.
    withheld : bool
        Whether the resampled errors could not be used.
    """

    method: str
    judges: tuple[int, ...]
    shared_judges: int
    resamples: int
    failed: int
    withheld: bool


@frozen
class PurificationStep:
    """An object that left the link, its test at that point, and the shift before and after."""

    object: str
    t: float
    p_adj: float
    shift_before: float
    shift_after: float
    remaining: int


@frozen(eq=False, kw_only=True, repr=False)
class Comparison:
    """What an equater found: an equated location is `scale` × location + `shift`.

    NaN marks a number that is withheld.

    Attributes
    ----------
    table : DataFrame
        One row for each common object. It must have the columns `object`, `location_1`, `se_1`,
        `location_2`, `se_2` and `shifted_difference` (the first location less the equated second),
        and those of the drift test: `se_diff`, `df`, `p`, `p_adj` and `drifting` (a nullable
        boolean). The built-in equaters add `difference` and `t`. One that tests something other
        than the shifted difference gives that as `drift`, with `se_drift`. It may add
        `shared_covariance`, that of each object's two errors.
    shift, shift_se, shift_df : float
        The shift of origin, its standard error, and that error's degrees of freedom.
    shift_lower, shift_upper : float
        The ends of the shift's confidence interval.
    shift_method : str
        How the shift was found, such as `precision-weighted`.
    shift_setting : str
        What was asked for, such as `mean`, `none` or `linear`.
    scale, scale_se : float
        The change of unit, and its standard error.
    alpha : float
        The level of the drift tests.
    p_adjust : str
        The adjustment for multiple tests, such as `holm`.
    confidence : float
        The level of the intervals.
    unit : UnitCheck or None
        The check of the unit, if one could be made.
    resampling : Resampling or None
        How the judges were resampled, if they were.
    purification : tuple of PurificationStep
        The drifting objects that were dropped from the link, in order.
    messages : tuple of Note
        What the user should know of this equating.
    """

    table: pd.DataFrame
    shift: float
    shift_se: float
    shift_df: float
    shift_lower: float
    shift_upper: float
    shift_method: str
    shift_setting: str
    scale: float = 1.0
    scale_se: float = math.nan
    alpha: float
    p_adjust: str
    confidence: float
    unit: UnitCheck | None = None
    resampling: Resampling | None = None
    purification: tuple[PurificationStep, ...] = ()
    messages: tuple[Note, ...] = ()

    @property
    def allows_for_unit(self) -> bool:
        """Whether drift was measured from another line than the equating's."""
        table = self.table
        return "drift" in table and not table["drift"].equals(table["shifted_difference"])


_COMPARED = {"object", "location_1", "se_1", "location_2", "se_2", "shifted_difference"}
_TESTED = {"se_diff", "df", "p", "p_adj", "drifting"}


def _check_equating(found: tuple[Comparison, Side], problem: EquatingProblem, _: object) -> None:
    comparison, moved = found
    require_type(comparison, Comparison)
    require_finite([comparison.shift, comparison.scale], (2,), "a shift and scale")
    require_sds([comparison.shift_se, comparison.scale_se], (2,), "a shift and scale")
    require_interval(comparison.shift_lower, comparison.shift_upper, (), "a shift")
    table, common = comparison.table, problem.common[0].shape
    require(set(table) >= _COMPARED | _TESTED, "a table that lacks a column")
    for column in ("se_1", "se_2", "se_diff", "p", "p_adj"):
        require_sds(table[column].to_numpy(), common, f"a column {column}")
    require(~(table[["p", "p_adj"]].to_numpy() > 1), "a p value above 1")
    if moved.covariance is not None:
        require(
            moved.covariance.shape == moved.location.shape * 2, "a covariance of the wrong shape"
        )
    require_finite(moved.location, problem.sides[1].location.shape, "equated locations")
    require_sds(moved.se, moved.location.shape, "equated locations")


def _check_recentred(moved: Side | None, side: Side, _: object) -> None:
    if moved is not None:
        require_type(moved, Side)
        require_sds(moved.se, side.location.shape, "recentred locations")


class Equater(Plugin[SettingsT], ABC):
    """The base class of a plugin that puts a second calibration on the first one's scale.

    `describe` receives one fact: `comparison`, the result, which has the fields of a `Comparison`.
    """

    kind = "equater"
    output_checks: ClassVar[OutputChecks] = {
        "equate": _check_equating,
        "about_the_mean": _check_recentred,
    }

    def about_the_mean(self, side: Side, settings: SettingsT) -> Side | None:
        """Restate the errors of a bank that gives them as those of differences from one object.

        Parameters
        ----------
        side : Side
            The bank, in which that object has an SE of 0.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        Side or None
            The bank with its errors taken about the mean of its objects, or with none if they
            cannot be. None, the default, leaves this to the plugin with the role `banks`.
        """
        return None

    @abstractmethod
    def equate(self, problem: EquatingProblem, settings: SettingsT) -> tuple[Comparison, Side]:
        """Estimate the transformation between the scales, and test the common objects for drift.

        Parameters
        ----------
        problem : EquatingProblem
            The two sides and their common objects.
        settings : Settings
            The plugin's section of the contract.

        Returns
        -------
        comparison : Comparison
            Its shift and scale must be finite, and its table must have every required column.
        equated : Side
            The second side on the first one's scale, with a finite location for each of its
            objects. Here and in `comparison`, an SE must be NaN, or finite and not negative.

        Raises
        ------
        cjlink.errors.InputError
            If these sides cannot be equated by this method.
        FitFailure
            If the numerics fail.
        """
