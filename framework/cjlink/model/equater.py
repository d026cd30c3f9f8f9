"""The interface of a plugin that puts a second calibration on the first one's scale."""

import math
from abc import ABC, abstractmethod

import pandas as pd
from attrs import field, frozen

from cjlink.model.arrays import Floats, Ints, Mask
from cjlink.model.calibrator import Note, Panel
from cjlink.model.plugin import Plugin, SettingsT
from cjlink.model.workers import Workers


@frozen(eq=False, kw_only=True)
class Side:
    """The estimated objects of a fit or a bank. An unknown SE is NaN, as is its covariance row."""

    objects: tuple[str, ...]
    location: Floats
    se: Floats
    covariance: Floats | None
    df: float
    """Infinite for a normal reference, and NaN where inference is withheld."""
    fixed: Mask
    """A fit's anchors, or a bank's objects whose SE is 0."""
    arbitrary_origin: bool = False
    conditional: bool = False
    panel: Panel | None = None


@frozen(eq=False, kw_only=True)
class EquatingProblem:
    sides: tuple[Side, Side]
    common: tuple[Ints, Ints]
    """The positions of the common objects on each side."""
    independent: bool | None
    from_command: bool = False
    seed: int = 0
    workers: Workers = field(factory=Workers)


@frozen
class UnitCheck:
    """The spread of the common objects on each side, less measurement error, and their ratio."""

    spread_1: float
    spread_2: float
    ratio: float
    """Second over first."""
    lower: float
    upper: float
    differs: bool
    any_dependence: bool
    """Whether the interval was widened to hold however the two sides depend on each other."""


@frozen
class Resampling:
    method: str
    judges: tuple[int, ...]
    """For each side; 0 where it kept its own covariance."""
    shared_judges: int
    """Those resampled on both sides together."""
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
    """An equated location is `scale` × location + `shift`. NaN marks what is withheld."""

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


class Equater(Plugin[SettingsT], ABC):
    kind = "equater"

    @abstractmethod
    def equate(self, problem: EquatingProblem, settings: SettingsT) -> tuple[Comparison, Side]:
        """The comparison of the common objects, and the second side on the first one's scale."""
