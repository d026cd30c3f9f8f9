"""The interface of a Phase A plugin, which scores each set from its own rows."""

from abc import ABC, abstractmethod
from typing import Any

from attrs import field, frozen

from cjlink.model.arrays import Floats
from cjlink.model.comparisons import Comparisons
from cjlink.model.plugin import Plugin, SettingsT
from cjlink.model.priors import BetaPrior, LogNormalPrior, NormalPrior
from cjlink.model.sampler import SamplerDiagnostics
from cjlink.model.workers import Workers


@frozen(eq=False, kw_only=True)
class RankingProblem:
    """Sets laid end to end. A number is held fixed; a prior asks for an estimate."""

    sizes: tuple[int, ...]
    rows: Comparisons
    beta: float | NormalPrior
    epsilon: float | BetaPrior
    shape_sd: float | LogNormalPrior
    min_draws: int = 0
    seed: int = 0
    workers: Workers = field(factory=Workers)


@frozen
class Moments:
    """A posterior mean and SD. A value that was held fixed has no SD."""

    mean: float
    sd: float | None = None


@frozen(eq=False, kw_only=True)
class Ranking:
    """Scores centred within each set. Asking for more draws must not move the summaries."""

    points: Floats
    sd: Floats
    draws: Floats
    """One row a joint draw, at least `min_draws` of them."""
    beta: Moments
    epsilon: Moments
    shape_sd: tuple[Moments, ...]
    sampler: SamplerDiagnostics | None = None
    diagnostics: dict[str, Any] = field(factory=dict)


class Ranker(Plugin[SettingsT], ABC):
    kind = "ranker"

    @abstractmethod
    def fit(self, problem: RankingProblem, settings: SettingsT) -> Ranking:
        """Score the sets and the shared judge, or raise `FitFailure`."""
