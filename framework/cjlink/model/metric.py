"""The interface of a study's metric. It scores one fit; the study averages the scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, Literal, TypeAlias

from attrs import frozen

from cjlink.model.arrays import Floats
from cjlink.model.comparisons import Pairs
from cjlink.model.estimator import Summary
from cjlink.model.plugin import Plugin, SettingsT
from cjlink.model.simulator import Sample

Form: TypeAlias = Literal["mean", "root", "share"]
Better: TypeAlias = Literal["lower", "higher", "neither"]


@frozen(eq=False, kw_only=True)
class Trial:
    """One estimator's fit of one sample. If it is not `valid`, all that it estimates is NaN."""

    sample: Sample
    valid: bool
    offset: Summary
    items: Summary
    predict: Callable[[Pairs], Floats]
    cpu_seconds: float
    phase_a_seconds: float
    """CPU time in Phase A, which the replication's estimators share."""


class Metric(Plugin[SettingsT], ABC):
    kind = "metric"
    form: ClassVar[Form] = "mean"
    """The figure is the scores' mean, the root of their mean, or the share of them that are 1."""
    better: ClassVar[Better] = "lower"
    timed: ClassVar[bool] = False
    """Whether it reads a clock, and so differs from run to run."""
    ideal: ClassVar[tuple[float, str] | None] = None
    """The figure that a perfect estimator would have, and words for it, for the plots."""

    @abstractmethod
    def score(self, trial: Trial, settings: SettingsT) -> float:
        """NaN if this fit has no score. It is then left out of the figure and of its count."""
