"""The interface of a plugin that places one side's objects from its judgements."""

from abc import ABC, abstractmethod
from typing import Any, Self

from attrs import frozen
from numpy.typing import NDArray

from cjlink.model.arrays import Floats, Ints, Mask
from cjlink.model.plugin import Plugin, SettingsT


@frozen
class Note:
    """A note on a result. A `warning` says what is withheld or doubtful, and what to do."""

    code: str
    text: str
    warning: bool = False


@frozen(eq=False)
class ScoredRows:
    """Object `a` took `score` of m points from `b`, `count` times. A binary tie scores 0.5."""

    a: Ints
    b: Ints
    score: Floats
    count: Floats
    judge: Ints

    def __getitem__(self, kept: NDArray[Any]) -> Self:
        columns = (self.a, self.b, self.score, self.count, self.judge)
        return type(self)(*(column[kept] for column in columns))

    @property
    def total(self) -> int:
        return round(float(self.count.sum()))


@frozen(eq=False, kw_only=True)
class CalibrationProblem:
    objects: tuple[str, ...]
    judges: tuple[str, ...]
    """Just "" if the rows name none."""
    rows: ScoredRows
    m: int
    """The number of score steps: 1 for wins and losses."""
    anchors: Floats
    """Each object's fixed location, or NaN."""


class Panel(ABC):
    """A calibration's judges, for resampling. Arrays run over its estimated objects."""

    judges: tuple[str, ...]
    information_variance: Floats

    @abstractmethod
    def without(self, judge: int) -> Floats:
        """How far each location moves without this judge; NaN where it is lost."""

    @abstractmethod
    def repeated(self, times: Ints) -> Floats | None:
        """How far each moves when the judges count so many times; None if the refit fails."""


@frozen(eq=False, kw_only=True)
class Calibration:
    """Arrays run over the problem's objects, and `covariance` over those that are `estimated`."""

    location: Floats
    se: Floats
    estimated: Mask
    """Anchors included."""
    extreme: Mask
    covariance: Floats | None
    df: float
    """NaN when the covariance is withheld."""
    thresholds: Floats
    threshold_se: Floats
    threshold_structure: str
    loglik: float
    left_out: dict[str, int]
    """The judgements that were not used, by reason."""
    panel: Panel | None = None
    messages: tuple[Note, ...] = ()


class Calibrator(Plugin[SettingsT], ABC):
    kind = "calibrator"

    @abstractmethod
    def fit(self, problem: CalibrationProblem, settings: SettingsT) -> Calibration:
        """Place the objects, or raise `InputError` naming those with no finite estimate."""
