"""The interface of a linking estimator. Items are numbered hub first, then spoke."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, Self, TypeAlias, TypeVar

import numpy as np
from attrs import field, frozen

from cjlink.model.arrays import Arrays, Floats
from cjlink.model.comparisons import Comparisons, Judge, Pairs
from cjlink.model.plugin import Plugin, SettingsT
from cjlink.model.priors import LogNormalPrior, NormalPrior
from cjlink.model.sampler import SamplerDiagnostics
from cjlink.model.workers import Workers

Needs: TypeAlias = Literal["points", "draws", "rows"]
OFFSET_ONLY = "offset_only_conditional_on_fixed_shapes"
JOINT = "joint_shapes_and_offset"
Z_95 = 1.959963984540054

REPORTED = {
    "convergence_code": int,
    "finite_objective": bool,
    "finite_gradient": bool,
    "hessian_pd": bool,
    "covariance_jitter": float,
    "mode_to_mean": float,
}
"""The diagnostics that a link has fields for. Any others go into its `details`."""

_Given = TypeVar("_Given")


@frozen(eq=False, kw_only=True)
class LinkProblem:
    """One hub and one spoke, with only the part of Phase A that the estimator `needs`."""

    n_hub: int
    n_spoke: int
    cross: Comparisons
    judge: Judge
    judge_sd: Judge = field(factory=Judge)
    """Phase A's posterior SDs of β and ε; 0 for one that the contract takes as known."""
    offset_prior: NormalPrior
    _points: Floats | None = None
    _draws: tuple[Floats, Floats] | None = None
    _within: Comparisons | None = None
    shape_sd: tuple[float, float] = (1.0, 1.0)
    """The prior SD of the hub's scores and of the spoke's, for estimators that need rows."""
    shape_sd_prior: LogNormalPrior | None = None
    """The prior under which Phase A estimated those SDs, if it did."""
    seed: int = 0
    workers: Workers = field(factory=Workers)

    @property
    def n_items(self) -> int:
        return self.n_hub + self.n_spoke

    @property
    def informative(self) -> bool:
        """Whether the cross rows say anything of the offset."""
        return len(self.cross) > 0 and self.judge.epsilon < 1

    @property
    def points(self) -> Floats:
        """Phase A's scores, each set centred."""
        return _given(self._points, "points")

    @property
    def draws(self) -> tuple[Floats, Floats]:
        """Phase A's joint draws for the hub and for the spoke, one row a draw."""
        return _given(self._draws, "draws")

    @property
    def within(self) -> Comparisons:
        """The rows within the hub and within the spoke."""
        return _given(self._within, "rows")


def _given(part: _Given | None, needs: Needs) -> _Given:
    if part is None:
        raise LookupError(f"only an estimator with needs = {needs!r} is given Phase A's {needs}")
    return part


def _floats(values: Floats | float) -> Floats:
    return np.asarray(values, np.float64)


@frozen(eq=False)
class Summary:
    """Centres, SDs and 95% interval ends. NaN marks uncertainty that is not available."""

    mean: Floats = field(converter=_floats)
    sd: Floats = field(converter=_floats)
    lower: Floats = field(converter=_floats)
    upper: Floats = field(converter=_floats)

    @classmethod
    def normal(cls, mean: Floats | float, sd: Floats | float) -> Self:
        return cls(mean, sd, mean - Z_95 * sd, mean + Z_95 * sd)


@frozen(eq=False, kw_only=True)
class Estimate:
    """The numbers of one link. The kernel adds identities, ranks, gates and provenance."""

    offset: Summary
    items: Summary
    state: Arrays
    """All that `predict` and `contrast_covariance` need."""
    diagnostics: dict[str, Any] = field(factory=dict)
    """Plain JSON values, and numeric arrays, which are stored but not printed."""
    sampler: SamplerDiagnostics | None = None


class Estimator(Plugin[SettingsT], ABC):
    kind = "estimator"
    needs: ClassVar[Needs]
    uncertainty_scope: ClassVar[str] = JOINT
    tolerance: ClassVar[float] = 1e-5
    covers: ClassVar[bool] = False
    """Whether its 95% intervals are known to cover on sparse designs."""

    @abstractmethod
    def fit(self, problem: LinkProblem, settings: SettingsT) -> Estimate:
        """Estimate the link, or raise `FitFailure`."""

    @abstractmethod
    def predict(self, state: Arrays, pairs: Pairs, judge: Judge) -> Floats:
        """The posterior probability that `a` beats `b`, for each pair."""

    @abstractmethod
    def contrast_covariance(self, state: Arrays, pairs: Pairs) -> Floats:
        """The posterior covariance matrix of θ[a] − θ[b] over the pairs."""
